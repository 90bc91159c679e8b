package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/job"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run a scenario: a built-in name or a YAML file",
		ArgsUsage: "[SCENARIO]",
		Description: "Flags override the scenario, and the defaults below hold where it sets nothing. " +
			"`hipstress list` shows the\nscenarios and workloads. " +
			"With none named, the scenario is `default`, which takes a few seconds.\n" + exitCodes,
		Flags:  slices.Concat(planFlags(), []cli.Flag{ledgerFlag()}, outputFlags(reportFormats)),
		Action: run,
	}
})

// run is the run command: it makes a plan from the flags and the scenario, and carries it out.
func run(c *cli.Context) error {
	p, out, err := planAndOutputs(c, planOfRun)
	if err != nil {
		return err
	}
	notes := suitTracer(c, &p)
	if inHost {
		if err := suitHost(&p); err != nil {
			return err
		}
	}
	if p.Job == plan.JobMatrix && c.IsSet("ledger") {
		return errors.New("--ledger records one run, and a matrix has many; choose one with --cell N")
	}
	if p.Job == plan.JobMatrix && p.SingleProcess {
		return errors.New(
			"each cell of a matrix needs a fresh process, which --single-process or a tracer rules out; " +
				"choose one with --cell N",
		)
	}
	if c.IsSet("ledger") {
		out.ledger, err = openLedgerOutput(out.Set, c.String("ledger"))
		if err != nil {
			return err
		}
		p.Ledger = out.ledger.path
	}
	return carryOut(c, &p, out, notes...)
}

// planAndOutputs prepares a command that reads a scenario.
func planAndOutputs(c *cli.Context, makePlan func(*cli.Context) (plan.Plan, error)) (plan.Plan, *runOutputs, error) {
	out, err := openRunOutputs(c, reportFormats, inputsOfRun(c)...)
	if err != nil {
		return plan.Plan{}, nil, err
	}
	p, err := makePlan(c)
	if _, badFile := errors.AsType[*scenario.Error](err); badFile {
		// A scheduled run whose scenario or sheet has been broken must not go on showing its last pass.
		out.Abandon(reportWithError(nil, err))
	}
	return p, out, err
}

// carryOut runs a plan under the supervisor, which delivers the report to the outputs. Every command that tests
// devices ends here. It returns what the command's action is to return.
func carryOut(c *cli.Context, p *plan.Plan, out *runOutputs, known ...report.Finding) error {
	work, err := job.New(p)
	if err != nil {
		return err
	}
	ctx, options := supervised()
	options.Replay = replayCommand(c, p.Seed)
	options.Findings = known
	options.Progress = out.Progress
	options.Deliver = out.Deliver
	options.Print = func(line string) { _, _ = fmt.Fprintln(out.Text(), line) }
	options.Say = progressLines(c)

	// Up to here no file has changed, so bad flags cost no earlier result.
	if err := out.Begin(report.New(p, version, options.Replay)); err != nil {
		return err
	}
	r, err := supervise.Run(ctx, p, work, options)
	if err != nil {
		out.Abandon(r)
		return err
	}
	if p.SingleProcess &&
		slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Kind == report.KindHang }) {
		// The thread that is stuck in the runtime may hold a lock that the runtime's exit handler wants.
		exitAfter(p.Timeout, r.Verdict)
	}
	return exit(r.Verdict)
}

// progressLines returns the function that prints a job's own lines of progress, unless --quiet is given.
func progressLines(c *cli.Context) func(format string, args ...any) {
	return func(format string, args ...any) {
		if !c.Bool("quiet") {
			fmt.Fprintln(os.Stderr, display.Line(fmt.Sprintf(format, args...)))
		}
	}
}
