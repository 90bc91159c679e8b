package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/suggest"
)

// arrange puts the command first and its flags before its other arguments, which is the only order that
// the parser takes. Without a command, it is run.
func arrange(app *cli.App, args []string) ([]string, error) {
	program := args[0]
	if len(args) > 1 {
		switch args[1] {
		case "help", "-h", "--help":
			return helpArguments(app, args)
		case "version", "-v", "--version":
			return []string{program, "--version"}, nil
		}
	}
	line, err := splitWords(app, args[1:])
	if err != nil {
		return nil, err
	}
	if slices.Contains(line.flags, "--help") || slices.Contains(line.flags, "--h") {
		return []string{program, line.command.Name, "--help"}, nil
	}
	if err := line.check(); err != nil {
		return nil, err
	}
	return slices.Concat([]string{program, line.command.Name}, line.flags, []string{"--"}, line.arguments), nil
}

// commandLine is the words of a command line, sorted by their part.
type commandLine struct {
	command *cli.Command
	// flags has each flag as one word: --name or --name=value.
	flags     []string
	arguments []string
}

func splitWords(app *cli.App, words []string) (commandLine, error) {
	var line commandLine
	// Until the command is known, any command's flag will do to tell whether a value follows.
	candidates := app.Commands
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		switch {
		case word == "--":
			line.arguments = append(line.arguments, words...)
			words = nil
		case len(word) > 1 && word[0] == '-':
			flag := "--" + strings.TrimLeft(word, "-")
			if f := findFlag(word, candidates...); f != nil && f.TakesValue() && !strings.Contains(word, "=") {
				if len(words) == 0 || strings.HasPrefix(words[0], "--") {
					return line, fmt.Errorf("%s needs a value", word)
				}
				flag += "=" + words[0]
				words = words[1:]
			}
			line.flags = append(line.flags, flag)
		case line.command == nil && line.arguments == nil && app.Command(word) != nil:
			line.command = app.Command(word)
			candidates = []*cli.Command{line.command}
		default:
			line.arguments = append(line.arguments, word)
		}
	}
	if line.command == nil {
		line.command = app.Command("run")
	}
	return line, nil
}

// check refuses what the parser would, and also what it would silently drop.
func (line *commandLine) check() error {
	if slices.Contains(line.arguments, "") {
		return errors.New("an argument is empty; is a variable of the shell not set?")
	}
	given := map[string]string{}
	for _, flag := range line.flags {
		if err := checkFlag(line.command, flag); err != nil {
			return err
		}
		definition := findFlag(flag, line.command)
		if _, isList := definition.(*cli.StringSliceFlag); isList || !definition.TakesValue() {
			continue
		}
		name := definition.Names()[0]
		_, value, _ := strings.Cut(flag, "=")
		if earlier, repeated := given[name]; repeated && earlier != value {
			return fmt.Errorf("--%s takes one value, but is given both %q and %q", name, earlier, value)
		}
		given[name] = value
	}
	return nil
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
