package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/display"
	"hipstress/stress/output"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/trace"
	"hipstress/stress/trace/check"
)

var checkFormats = []format[*check.Result]{
	{"json", "the result as JSON", check.WriteJSON},
	{"junit", "the result as JUnit XML", check.WriteJUnit},
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:        "check-trace",
		Usage:       "check a tracer's output against the ledger of the run",
		ArgsUsage:   "TRACE...",
		Description: "A TRACE is a file or a folder from rocprofv3 (CSV, JSON, rocpd), Nsight Systems (SQLite) or `ncu --csv`.",
		Flags: append([]cli.Flag{
			textFlag("ledger", "the `FILE` that the traced run wrote with --ledger"),
			textFlag(
				"order-tolerance",
				fmt.Sprintf(
					"work may seem to overlap what it follows by `TIME` (default: %v)",
					check.DefaultTolerances.Order,
				),
			),
			textFlag(
				"clock-tolerance",
				fmt.Sprintf(
					"host and device clocks may disagree by `TIME` (default: %v)",
					check.DefaultTolerances.Clock,
				),
			),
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
		"order-tolerance": scenario.Parsed(&tolerances.Order, parseTolerance),
		"clock-tolerance": scenario.Parsed(&tolerances.Clock, parseTolerance),
	})
	if err != nil {
		return err
	}
	outputs := output.Set{Inputs: append(c.Args().Slice(), c.String("ledger"))}
	formats, err := openFormats(c, &outputs, checkFormats)
	if err != nil {
		return err
	}

	// Most of the heap is arrays without pointers, so collecting often is cheap, and it halves the peak.
	debug.SetGCPercent(20)
	processes, err := readLedger(c.String("ledger"))
	if err != nil {
		return err
	}
	traces, skipped, err := trace.Read(c.Args().Slice()...)
	if err != nil {
		return err
	}
	result, err := check.Run(processes, traces, tolerances)
	if err != nil {
		return cannotTest(err)
	}
	if len(skipped) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("passed over %s in which there is no trace, such as %s",
			display.Plural(len(skipped), "file"), skipped[0]))
	}
	err = errors.Join(check.WriteText(outputs.Text(), result), saveFormats(formats, result))
	if err != nil && result.Verdict != report.Fail {
		return cannotTest(err)
	}
	return &exitError{verdict: result.Verdict, cause: err}
}

func parseTolerance(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > time.Hour {
		return 0, fmt.Errorf("expected a time from 0 to 1h, such as 500ns or 5us, found %q", text)
	}
	return d, nil
}
