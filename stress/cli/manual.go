package cli

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"hipstress/stress/scenario"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "manual", Usage: "print the man page, for `man -l -`", Hidden: true,
		Action: func(c *cli.Context) error {
			if err := noArguments(c); err != nil {
				return err
			}
			_, err := fmt.Fprint(c.App.Writer, manual(c.App))
			return cannotTest(err)
		},
	}
})

// manual renders the help texts in roff, so that the man page cannot drift from them.
func manual(app *cli.App) string {
	var b strings.Builder
	request := func(name, argument string) { fmt.Fprintf(&b, ".%s \"%s\"\n", name, roff(argument)) }
	text := func(s string) { fmt.Fprintf(&b, "\\&%s\n", roff(s)) }
	entry := func(term, meaning string) {
		b.WriteString(".TP\n")
		request("B", term)
		text(meaning)
	}
	fmt.Fprintf(&b, ".TH HIPSTRESS 1 \"\" \"hipstress %s\"\n", roff(app.Version))
	fmt.Fprintf(&b, ".SH NAME\nhipstress \\- %s\n", roff(app.Usage))
	request("SH", "SYNOPSIS")
	text(app.UsageText)
	request("SH", "DESCRIPTION")
	text(app.Description)
	request("SH", "COMMANDS")
	for _, c := range app.VisibleCommands() {
		if c.Name == "help" {
			continue
		}
		request("SS", strings.TrimSpace(c.Name+" "+c.ArgsUsage))
		text(strings.TrimSpace(c.Usage + "\n" + c.Description))
		for _, f := range c.VisibleFlags() {
			if name := f.Names()[0]; name != "help" {
				term, meaning, _ := strings.Cut(f.String(), "\t")
				entry(term, meaning)
			}
		}
	}
	request("SH", "SCENARIOS")
	for _, s := range scenario.Builtin() {
		entry(s.Name, s.Description)
	}
	request("SH", "FILES")
	entry("/usr/share/doc/hipstress/docs/", "The full manual.")
	entry("/usr/share/hipstress/", "Scripts for Slurm, and manifests for Kubernetes.")
	return b.String()
}

// roff escapes text, so that none of it is taken for a request or set as other characters.
func roff(text string) string {
	var b strings.Builder
	for _, c := range text {
		switch {
		case c == '`':
		case c == '\n':
			b.WriteString("\n.br\n\\&")
		case c == '\\':
			b.WriteString(`\e`)
		case c == '-':
			b.WriteString(`\-`)
		case c == '"':
			b.WriteString(`\(dq`)
		case c == '\'':
			b.WriteString(`\(aq`)
		case c > unicode.MaxASCII:
			fmt.Fprintf(&b, `\[u%04X]`, c)
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}
