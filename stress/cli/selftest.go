package cli

import (
	"errors"

	"hipstress/stress/plan"

	"github.com/urfave/cli/v2"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "selftest", Usage: "check that hipstress works on these devices; its output is a complete bug report",
		Flags:  append(workerFlags("backend", "devices", "seed", "timeout", "inject"), outputFlags(reportFormats)...),
		Action: runSelftest,
	}
})

func runSelftest(c *cli.Context) error {
	p := plan.Plan{Scenario: "selftest", Job: plan.JobSelftest}
	if err := errors.Join(noArguments(c), readWorkerFlags(c, &p)); err != nil {
		return err
	}
	out, err := openRunOutputs(c, reportFormats)
	if err != nil {
		return err
	}
	return carryOut(c, &p, out)
}
