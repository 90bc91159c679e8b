package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/suggest"
	"hipstress/stress/scenario"
	"hipstress/stress/worker"
	"hipstress/stress/workload/catalog"
)

// The scripts hold their words, and never call the program: a key press must not be able to load a GPU.
var _ = registerCommand(func() *cli.Command {
	shells := map[string]func(*cli.App) string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for a shell", ArgsUsage: "bash|zsh|fish",
		Action: func(c *cli.Context) error {
			script, ok := shells[c.Args().First()]
			if !ok || c.NArg() != 1 {
				return suggest.Unknown("shell", strings.Join(c.Args().Slice(), " "), slices.Sorted(maps.Keys(shells)))
			}
			_, err := fmt.Fprint(c.App.Writer, script(c.App))
			return cannotTest(err)
		},
	}
})

// words is what the shells complete. All of it is the program's own names, which need no quoting.
type words struct {
	commands, scenarios string
	// flags has an offer for each command, and values for each flag whose values are known.
	flags, values []offer
}

// An offer is the words, with spaces between them, that may follow a command or a flag.
type offer struct{ after, words string }

func completionWords(app *cli.App) words {
	var commands, scenarios []string
	var w words
	for _, c := range app.VisibleCommands() {
		commands = append(commands, c.Name)
		var flags []string
		for _, f := range c.VisibleFlags() {
			flags = append(flags, "--"+f.Names()[0])
		}
		w.flags = append(w.flags, offer{after: c.Name, words: strings.Join(flags, " ")})
	}
	for _, s := range scenario.Builtin() {
		scenarios = append(scenarios, s.Name)
	}
	w.commands = strings.Join(commands, " ")
	w.scenarios = strings.Join(scenarios, " ")
	w.values = []offer{
		{after: "backend", words: strings.Join(worker.Backends, " ")},
		{after: "workload", words: strings.Join(catalog.Names(), " ")},
	}
	return w
}

// shellCases renders the branches of a case statement that sets $offer.
func shellCases(prefix string, cases []offer) string {
	var b strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&b, "\t\t%s%s) offer='%s' ;;\n", prefix, c.after, c.words)
	}
	return b.String()
}

// chooseOffer is the part that bash and zsh share. From $first, $previous, $current and $position it sets $offer.
func chooseOffer(w words) string {
	return `	local command=run offer=
	[[ $position -gt 1 && " ` + w.commands + ` " == *" $first "* ]] && command=$first
	if [[ $current == -* ]]; then
		case $command in
` + shellCases("", w.flags) + `		esac
	else
		case $previous in
` + shellCases("--", w.values) + `		run | show) offer='` + w.scenarios + `' ;;
		completion) offer='bash zsh fish' ;;
		esac
		[[ $position -eq 1 ]] && offer='` + w.commands + " " + w.scenarios + `'
	fi
`
}

func bashCompletion(app *cli.App) string {
	return `_hipstress() {
	local first=${COMP_WORDS[1]} previous=$3 current=$2 position=$COMP_CWORD
` + chooseOffer(completionWords(app)) + `	mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current")
}
complete -o default -F _hipstress hipstress
`
}

func zshCompletion(app *cli.App) string {
	return `#compdef hipstress
	local first=${words[2]} previous=${words[CURRENT-1]} current=$PREFIX position=$((CURRENT - 1))
` + chooseOffer(completionWords(app)) + "\tcompadd -- ${=offer} || _files\n"
}

func fishCompletion(app *cli.App) string {
	w := completionWords(app)
	var b strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&b, "complete -c hipstress "+format+"\n", args...) }
	add("-n __fish_is_first_arg -a '%s %s'", w.commands, w.scenarios)
	add("-n '__fish_seen_subcommand_from run show' -a '%s'", w.scenarios)
	for _, c := range w.flags {
		condition := "__fish_seen_subcommand_from " + c.after
		if c.after == "run" {
			condition = "not __fish_seen_subcommand_from" + strings.TrimPrefix(w.commands, "run")
		}
		if c.words != "" {
			add("-n '%s' %s", condition, strings.ReplaceAll(c.words, "--", "-l "))
		}
	}
	for _, v := range w.values {
		add("-l %s -x -a '%s'", v.after, v.words)
	}
	return b.String()
}
