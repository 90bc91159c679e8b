package cli

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"hipstress/stress/plan"
	"hipstress/stress/scenario"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "judge the node by its links, error counts and logs, without loading it",
		ArgsUsage: "[SCENARIO]",
		Description: "It makes no context on any GPU, so it is safe beside a job. " +
			"A scenario gives only its limits and expectations.\n" + exitCodes,
		Flags: slices.Concat(
			workerFlags("backend", "devices"), settingFlags(inspectSettings()), outputFlags(reportFormats)),
		Action: inspect,
	}
})

// inspectSettings returns those of a run's flags that mean something without a load.
func inspectSettings() []scenario.Flag {
	named := func(names ...string) func(scenario.Flag) bool {
		return func(f scenario.Flag) bool { return slices.Contains(names, f.Name) }
	}
	ofRun := slices.DeleteFunc(scenario.RunFlags(), func(f scenario.Flag) bool {
		return !named("expect-devices", "timeout")(f)
	})
	ofHealth := slices.DeleteFunc(scenario.HealthFlags(), named("max-slowdown", "slow", "leave-busy", "no-health"))
	return append(ofRun, ofHealth...)
}

func inspect(c *cli.Context) error {
	p, out, err := planAndOutputs(c, planOfInspection)
	if err != nil {
		return err
	}
	return carryOut(c, &p, out)
}

func planOfInspection(c *cli.Context) (plan.Plan, error) {
	s, err := scenarioOfRun(c)
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := s.Inspection(givenFlags(c, inspectSettings()))
	if err != nil {
		return p, err
	}
	if p.Health.Off {
		return p, errors.New("the scenario sets no-health, which leaves nothing to inspect")
	}
	err = readDeviceFlags(c, &p, 0)
	return p, err
}
