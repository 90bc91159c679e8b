package cli

import (
	"github.com/urfave/cli/v2"

	"hipstress/stress/supervise"
)

var _ = registerCommand(func() *cli.Command {
	flags := planFlags()
	for _, f := range features {
		flags = append(flags, f.flags...)
	}
	return &cli.Command{
		Name:      "run",
		Usage:     "run a scenario: a built-in name or a YAML file",
		ArgsUsage: "[SCENARIO]",
		Description: "Flags override the scenario, and the defaults below hold where it sets nothing. `hipstress list` shows the\n" +
			"scenarios and workloads. With none named, the scenario is `default`, which takes a few seconds.\n" + exitCodes,
		Flags:  flags,
		Action: run,
	}
})

// A feature is a part of the run command that lives in a file of its own. Features change the session as
// they start, in the order of their files' names.
type feature struct {
	flags []cli.Flag
	// output is set if the flags only say where results go, so that a replay leaves them out.
	output bool
	// start, if set, is called once there is a plan, before anything runs. An error is bad usage.
	start func(*session) error
}

var features []feature

func registerFeature(f feature) struct{} { //nolint:unparam // The result lets a declaration make the call.
	features = append(features, f)
	return struct{}{}
}

func run(c *cli.Context) error {
	s := newSession(c, supervise.Run)
	var err error
	if s.plan, err = planOfRun(c); err != nil {
		return err
	}
	s.outputs.Inputs = c.Args().Slice()
	for _, f := range features {
		if f.start != nil {
			if err := f.start(s); err != nil {
				return err
			}
		}
	}
	return s.finish()
}
