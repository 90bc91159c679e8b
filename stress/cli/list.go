package cli

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/scenario"
	"hipstress/stress/worker/inject"
	"hipstress/stress/workload/catalog"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list the scenarios, workloads, options and faults that can be planted",
		Flags: []cli.Flag{boolFlag("cases", "also list each workload's cases")}, Action: list,
	}
})

func list(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	scenarios := display.NewTable("Scenarios: hipstress NAME", "name", "what it is")
	patterns := display.NewTable("Patterns of known runtime bugs: hipstress NAME", "name", "what it is")
	for _, s := range scenario.Builtin() {
		if s.Pattern {
			patterns.Add(s.Name, s.Description)
		} else {
			scenarios.Add(s.Name, s.Description)
		}
	}
	workloads := display.NewTable("Workloads: --workload NAME,NAME", "name", "cases", "what it does")
	options := display.NewTable("Options: --option NAME=VALUE", "name", "default", "what it sets")
	cases := display.NewTable("Cases", "workload", "cases")
	for _, w := range catalog.All() {
		workloads.Add(w.Name, display.Count(len(w.Cases)), w.Summary)
		for _, o := range w.Options {
			options.Add(w.Name+"."+o.Name, o.Default, o.Help)
		}
		if c.Bool("cases") {
			cases.Add(w.Name, strings.Join(w.Cases, " "))
		}
	}
	kinds := display.NewTable("Faults to plant: --inject KIND", "kind", "what it does")
	bugs := display.NewTable("Runtime bugs to plant: hipstress fuzz --inject KIND", "kind", "what it does")
	for _, k := range inject.All() {
		summary := k.Summary
		if k.EmulatorOnly {
			summary += " (emulator only)"
		}
		if k.Runtime {
			bugs.Add(k.Name, summary)
		} else {
			kinds.Add(k.Name, summary)
		}
	}
	out := display.NewPrinter(os.Stdout)
	for _, t := range []display.Table{scenarios, patterns, workloads, cases, options, kinds, bugs} {
		out.Table(t)
	}
	return cannotTest(out.Flush())
}
