package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/program/export"
	"hipstress/stress/program/oracle"
	"hipstress/stress/scenario"
)

// loadProgram reads the scenario that is a command's one argument, which has to hold a program.
func loadProgram(c *cli.Context) (*scenario.Scenario, plan.Plan, *oracle.Schedule, error) {
	if c.NArg() != 1 {
		return nil, plan.Plan{}, nil, fmt.Errorf(
			"%s takes one scenario that has a program: a YAML file, or a pattern's name",
			c.Command.Name,
		)
	}
	s, err := scenario.Load(c.Args().First())
	if err != nil {
		return nil, plan.Plan{}, nil, err
	}
	p, err := s.Plan(scenario.Overrides{})
	if err != nil {
		return nil, p, nil, err
	}
	if p.Program == nil {
		return nil, p, nil, fmt.Errorf("%s runs workloads, and %s needs a scenario with a `program:` section",
			c.Args().First(), c.Command.Name)
	}
	schedule, err := oracle.Predict(p.Program.Program)
	return s, p, schedule, err
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "print a scenario's program as one standalone C++ file", ArgsUsage: "SCENARIO",
		Flags:  []cli.Flag{textFlag("lang", "write for the runtime `NAME`: hip (the default) or cuda")},
		Action: exportProgram,
	}
})

func exportProgram(c *cli.Context) error {
	language := string(export.HIP)
	s, p, schedule, err := loadProgram(c)
	if err = errors.Join(err, readFlags(c, map[string]scenario.Shape{
		"lang": scenario.Choice(&language, string(export.HIP), string(export.CUDA)),
	})); err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(export.Source(schedule, export.Options{
		Language: export.Language(language),
		Title:    display.Join(": ", s.Name, s.Description),
		Timeout:  p.Timeout,
		Env:      p.Env,
	}))
	return cannotTest(err)
}
