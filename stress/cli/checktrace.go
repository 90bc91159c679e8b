package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/render/output"
	"hipstress/stress/scenario"
	"hipstress/stress/trace"
	"hipstress/stress/trace/check"
)

var checkFormats = []format[*check.Result]{
	{"json", "the result as JSON", output.TraceCheckJSON, check.WriteJSON},
	{"junit", "the result as JUnit XML", output.JUnit, check.WriteJUnit},
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "check-trace",
		Usage:     "check a tracer's output against the ledger of the run",
		ArgsUsage: "TRACE...",
		Description: "A TRACE is a file or a folder from rocprofv3 (CSV, JSON, rocpd), Nsight Systems (SQLite) " +
			"or `ncu --csv`.",
		Flags: append([]cli.Flag{
			textFlag("ledger", "the `FILE` that the traced run wrote with --ledger"),
			textFlag("order-tolerance", fmt.Sprintf(
				"work may seem to overlap what it follows by `TIME` (default: %v)", check.DefaultTolerances.Order)),
			textFlag("clock-tolerance", fmt.Sprintf(
				"host and device clocks may disagree by `TIME` (default: %v)", check.DefaultTolerances.Clock)),
		}, formatFlags(checkFormats)...),
		Action: checkTrace,
	}
})

func checkTrace(c *cli.Context) error {
	if !c.IsSet("ledger") || c.NArg() == 0 {
		return errors.New("check-trace needs a ledger and a trace: hipstress check-trace --ledger FILE TRACE")
	}
	tolerances := check.DefaultTolerances
	err := readFlags(c, map[string]scenario.Shape{
		"order-tolerance": scenario.Time(&tolerances.Order, 0, time.Hour),
		"clock-tolerance": scenario.Time(&tolerances.Clock, 0, time.Hour),
	})
	if err != nil {
		return err
	}
	set := newOutputSet(c, c.String("ledger"))
	set.Searched = c.Args().Slice()
	out, err := openOutputs(c, set, checkFormats, check.WriteText)
	if err != nil {
		return err
	}
	result, err := judge(out, checkWithError, func() (*check.Result, error) { return readAndCheck(c, set, tolerances) })
	if err != nil {
		return err
	}
	return exit(result.Verdict)
}

func readAndCheck(c *cli.Context, outputs *output.Set, tolerances check.Tolerances) (*check.Result, error) {
	// Most of the heap is arrays without pointers, so collecting often is cheap, and it halves the peak.
	debug.SetGCPercent(20)
	processes, err := readLedger(c.String("ledger"))
	if err != nil {
		return nil, err
	}
	traces, skipped, err := trace.Read(c.Args().Slice()...)
	if err != nil {
		return nil, err
	}
	result, err := check.Run(processes, traces, tolerances)
	if err != nil {
		return nil, cannotTest(err)
	}
	skipped = slices.DeleteFunc(skipped, outputs.Has)
	if len(skipped) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("passed over %s in which there is no trace, such as %s",
			display.Plural(len(skipped), "file"), skipped[0]))
	}
	return result, nil
}

func checkWithError(result *check.Result, err error) *check.Result {
	amended := *cmp.Or(result, &check.Result{SchemaVersion: check.SchemaVersion, Traces: []*check.Outcome{}})
	amended.Verdict = notPassed(amended.Verdict)
	amended.Errors = append(slices.Clip(amended.Errors), err.Error())
	return &amended
}
