package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/suggest"
)

// arrange puts the command first and its flags before its other arguments, which is the only order that
// the parser takes. Without a command, it is run.
func arrange(app *cli.App, args []string) ([]string, error) {
	if len(args) > 1 {
		switch args[1] {
		case "help", "-h", "--help":
			return helpArguments(app, args)
		case "version", "-v", "--version":
			return []string{args[0], "--version"}, nil
		}
	}
	command := app.Command("run")
	var flags, others []string
	named := false
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			others = append(others, rest[1:]...)
			rest = rest[:1]
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, "--"+strings.TrimLeft(arg, "-"))
			// Until the command is known, any command's flag will do to tell whether a value follows.
			candidates := app.Commands
			if named {
				candidates = []*cli.Command{command}
			}
			if f := findFlag(arg, candidates...); f != nil && f.TakesValue() && !strings.Contains(arg, "=") {
				if len(rest) == 1 || strings.HasPrefix(rest[1], "--") {
					return nil, fmt.Errorf("%s needs a value", arg)
				}
				rest = rest[1:]
				flags[len(flags)-1] += "=" + rest[0]
			}
		case !named && others == nil && app.Command(arg) != nil:
			command = app.Command(arg)
			named = true
		default:
			others = append(others, arg)
		}
	}
	if slices.Contains(flags, "--help") || slices.Contains(flags, "--h") {
		return []string{args[0], command.Name, "--help"}, nil
	}
	for _, arg := range flags {
		if err := checkFlag(command, arg); err != nil {
			return nil, err
		}
	}
	return slices.Concat([]string{args[0], command.Name}, flags, []string{"--"}, others), nil
}

func helpArguments(app *cli.App, args []string) ([]string, error) {
	switch {
	case len(args) == 2:
		return []string{args[0], "--help"}, nil
	case app.Command(args[2]) == nil:
		return nil, suggest.Unknown("command", args[2], commandNames(app))
	default:
		return []string{args[0], args[2], "--help"}, nil
	}
}

func commandNames(app *cli.App) (names []string) {
	for _, c := range app.VisibleCommands() {
		names = append(names, c.Name)
	}
	return names
}

func flagName(arg string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

func findFlag(arg string, commands ...*cli.Command) cli.DocGenerationFlag {
	for _, c := range commands {
		for _, f := range c.Flags {
			if documented, ok := f.(cli.DocGenerationFlag); ok && slices.Contains(f.Names(), flagName(arg)) {
				return documented
			}
		}
	}
	return nil
}

// checkFlag refuses all that the parser would, in words that say what to do.
func checkFlag(c *cli.Command, arg string) error {
	name := flagName(arg)
	f := findFlag(arg, c)
	if f == nil {
		return unknownFlag(c, name)
	}
	if _, value, given := strings.Cut(arg, "="); given && !f.TakesValue() {
		if _, err := strconv.ParseBool(value); errors.Is(err, strconv.ErrSyntax) {
			return fmt.Errorf("--%[1]s is a switch; write --%[1]s or --%[1]s=false, not %[2]q", name, value)
		}
	}
	return nil
}

func unknownFlag(c *cli.Command, name string) error {
	var names []string
	for _, f := range c.Flags {
		names = append(names, f.Names()...)
	}
	hint := fmt.Sprintf("`hipstress %s --help` shows its flags", c.Name)
	if closest := suggest.Closest(name, names); closest != "" {
		hint = "did you mean --" + closest + "?"
	}
	return fmt.Errorf("%s has no flag --%s; %s", c.Name, name, hint)
}
