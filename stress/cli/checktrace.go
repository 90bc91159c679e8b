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
	"hipstress/stress/internal/quantity"
	"hipstress/stress/render/output"
	"hipstress/stress/scenario"
	"hipstress/stress/trace"
	"hipstress/stress/trace/check"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/overhead"
)

var checkFormats = []format[*check.Result]{
	{"json", "the result as JSON", output.TraceCheckJSON, check.WriteJSON},
	{"html", "the result as one HTML page", output.HTML, check.WriteHTML},
	{"junit", "the result as JUnit XML", output.JUnit, check.WriteJUnit},
	{"timeline", "the ledger, the trace and the findings, for Perfetto,", output.Timeline, check.WriteTimeline},
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "check-trace",
		Usage:     "check a tracer's output against the ledger of the run, and measure the tracer's cost",
		ArgsUsage: "TRACE...",
		Description: "A TRACE is a file or a folder from PyTorch's profiler, Nsight Systems (SQLite), `ncu --csv`, " +
			"rocprofv3\n(CSV, JSON, rocpd) or rocprof (JSON), or in hipstress's open format. " +
			"With --baseline it may be left out.",
		Flags: append([]cli.Flag{
			textFlag("ledger", "the `FILE` that the traced run wrote with --ledger"),
			textFlag("order-tolerance", fmt.Sprintf(
				"work may seem to overlap what it follows by `TIME` (default: %v)", check.DefaultTolerances.Order)),
			textFlag("clock-tolerance", fmt.Sprintf(
				"host and device clocks may disagree by `TIME` (default: %v)", check.DefaultTolerances.Clock)),
			textFlag("duration-tolerance", "every timed kernel may seem longer by `TIME` (default: by the device)"),
			textFlag("baseline", "measure the tracer's cost against the ledger `FILE` of an untraced run"),
			textFlag(overhead.MaxCallOverhead, "fail if a call that queues work takes `TIME` longer"),
			textFlag(overhead.MaxLaunchRateLoss, "fail if the launch rate falls by more than `PERCENT`"),
			textFlag(overhead.MaxKernelStretch, "fail if a kernel takes `TIME` longer"),
			textFlag(overhead.MaxSlowdown, "fail if the run takes more than `PERCENT` longer"),
		}, formatFlags(checkFormats)...),
		Action: checkTrace,
	}
})

// traceCheck is what the flags of check-trace ask for.
type traceCheck struct {
	*cli.Context
	tolerances check.Tolerances
	limits     overhead.Limits
	outputs    *output.Set
}

func checkTrace(c *cli.Context) error {
	if !c.IsSet("ledger") || c.NArg() == 0 && !c.IsSet("baseline") {
		return errors.New("check-trace needs a ledger and a trace: hipstress check-trace --ledger FILE TRACE")
	}
	t := traceCheck{Context: c, tolerances: check.DefaultTolerances}
	if err := t.readFlags(); err != nil {
		return err
	}
	t.outputs = newOutputSet(c, c.String("ledger"))
	if c.IsSet("baseline") {
		t.outputs.Inputs = append(t.outputs.Inputs, c.String("baseline"))
	}
	t.outputs.Searched = c.Args().Slice()
	out, err := openOutputs(c, t.outputs, checkFormats, check.WriteText)
	if err != nil {
		return err
	}
	result, err := judge(out, checkWithError, t.run)
	if err != nil {
		return err
	}
	return exit(result.Verdict)
}

func (t *traceCheck) readFlags() error {
	timeLimit := func(limit **time.Duration) scenario.Shape {
		return scenario.Parsed(limit, func(text string) (*time.Duration, error) {
			value, err := quantity.Time(text, 0, time.Hour)
			return &value, err
		})
	}
	percentLimit := func(limit **float64, most float64) scenario.Shape {
		return scenario.Parsed(limit, func(text string) (*float64, error) {
			value, err := quantity.Number(text, quantity.Percent, 0, most)
			return &value, err
		})
	}
	err := readFlags(t.Context, map[string]scenario.Shape{
		"order-tolerance":          scenario.Time(&t.tolerances.Order, 0, time.Hour),
		"clock-tolerance":          scenario.Time(&t.tolerances.Clock, 0, time.Hour),
		"duration-tolerance":       scenario.Time(&t.tolerances.Duration, time.Nanosecond, time.Second),
		overhead.MaxCallOverhead:   timeLimit(&t.limits.CallTime),
		overhead.MaxKernelStretch:  timeLimit(&t.limits.KernelStretch),
		overhead.MaxLaunchRateLoss: percentLimit(&t.limits.LaunchRateLoss, 100),
		overhead.MaxSlowdown:       percentLimit(&t.limits.Slowdown, 1e9),
	})
	if err == nil && t.limits != (overhead.Limits{}) && !t.IsSet("baseline") {
		return errors.New("a limit on the tracer's cost needs --baseline, the ledger of the same run with no tracer")
	}
	return err
}

func (t *traceCheck) run() (*check.Result, error) {
	// Most of the heap is arrays without pointers, so collecting often is cheap, and it halves the peak.
	debug.SetGCPercent(20)
	processes, err := readLedger(t.String("ledger"))
	if err != nil {
		return nil, err
	}
	cost, err := t.measureCost(processes)
	if err != nil {
		return nil, err
	}
	var traces []*trace.Trace
	var skipped []string
	if t.NArg() > 0 {
		traces, skipped, err = trace.Read(t.Args().Slice()...)
		if err != nil {
			return nil, err
		}
	}
	result, err := check.RunWithOverhead(processes, traces, t.tolerances, cost)
	if err != nil {
		return nil, cannotTest(err)
	}
	skipped = slices.DeleteFunc(skipped, t.outputs.Has)
	if len(skipped) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("passed over %s in which there is no trace, such as %s",
			display.Plural(len(skipped), "file"), skipped[0]))
	}
	return result, nil
}

// measureCost returns nil if there is no baseline.
func (t *traceCheck) measureCost(traced []*ledger.Process) (*overhead.Overhead, error) {
	if !t.IsSet("baseline") {
		return nil, nil
	}
	baseline, err := readLedger(t.String("baseline"))
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	cost, err := overhead.Compare(traced, baseline, t.limits)
	if err != nil {
		return nil, fmt.Errorf("--baseline %s: %w", t.String("baseline"), err)
	}
	return cost, nil
}

func checkWithError(result *check.Result, err error) *check.Result {
	amended := *cmp.Or(result, &check.Result{SchemaVersion: check.SchemaVersion, Traces: []*check.Outcome{}})
	amended.Verdict = notPassed(amended.Verdict)
	amended.Errors = append(slices.Clip(amended.Errors), err.Error())
	return &amended
}
