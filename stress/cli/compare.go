package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/compare"
	"hipstress/stress/internal/hostlist"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/render/output"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

var fleetFormats = []format[*compare.Fleet]{
	{"json", "the comparison as JSON, which is also a baseline,", output.ComparisonJSON, compare.WriteJSON},
	{"html", "the comparison as one HTML page", output.HTML, compare.WriteHTML},
	{"junit", "each node and GPU as a test in JUnit XML", output.JUnit, compare.WriteJUnit},
	{"prometheus", "the comparison as Prometheus metrics", output.Prometheus, compare.WritePrometheus},
	{"summary", "the verdict and its reason, on one line,", output.Summary, compare.WriteSummary},
}

var _ = registerCommand(func() *cli.Command {
	limits := compare.DefaultLimits()
	return &cli.Command{
		Name:      "compare",
		Usage:     "find failed, missing and slow GPUs across saved runs",
		ArgsUsage: "RUN.json|FOLDER...",
		Flags: append([]cli.Flag{
			listFlag("expect-hosts", "the nodes in `LIST`, such as gpu[01-16], must have left a report"),
			textFlag("expect-nodes", "`N` nodes must have left a report"),
			textFlag("expect-devices", "each node must have `N` GPUs"),
			textFlag("max-age", "a node whose newest report ended more than `TIME` ago is untested "+
				"(default: a day before the latest run, or before now if nodes are expected)"),
			textFlag("baseline", "also hold each GPU to `PATH`: a saved comparison, or reports of good runs"),
			textFlag("slow", fmt.Sprintf(
				"a rate more than `PERCENT` below the usual is slow (default: %g)", limits.SlowPercent)),
			textFlag("hot", fmt.Sprintf(
				"a temperature more than `DEGREES` above the usual is hot (default: %g)", limits.HotDegrees)),
			textFlag("power", fmt.Sprintf(
				"power more than `PERCENT` from the usual stands out (default: %g)", limits.PowerPercent)),
			listFlag("may-differ", "GPUs of one model may differ in the traits in `LIST`, such as power-cap,firmware"),
			boolFlag("strict", "let no warning pass"),
			boolFlag("allow-emulated", "let the result be a pass when every run was on the emulator"),
		}, formatFlags(fleetFormats)...),
		Action: compareSaved,
	}
})

func compareSaved(c *cli.Context) error {
	if c.NArg() == 0 {
		return errors.New("compare takes files that runs saved with --json, or folders of them")
	}
	opts, err := compareOptions(c)
	if err != nil {
		return err
	}
	set := newOutputSet(c, c.String("baseline"))
	set.Searched = c.Args().Slice()
	out, err := openOutputs(c, set, fleetFormats, compare.WriteText)
	if err != nil {
		return err
	}
	fleet, err := judge(out, fleetWithError, func() (*compare.Fleet, error) { return readAndCompare(c, opts) })
	if err != nil {
		return err
	}
	return exit(fleet.Verdict)
}

func readAndCompare(c *cli.Context, opts compare.Options) (*compare.Fleet, error) {
	baseline := map[string]scenario.Shape{"baseline": scenario.Parsed(&opts.Baseline, compare.LoadBaseline)}
	if err := readFlags(c, baseline); err != nil {
		return nil, err
	}
	inputs := compare.Load(c.Args().Slice())
	if len(inputs.Runs) > 0 || opts.ExpectsNodes() {
		return compare.Compare(inputs, opts), nil
	}
	errs := []error{errors.New("found no report to compare; a run saves one with --json FILE.json")}
	for _, finding := range inputs.Unreadable {
		errs = append(errs, fmt.Errorf("  %q: %s", finding.File, finding.Message))
	}
	return nil, errors.Join(errs...)
}

func fleetWithError(fleet *compare.Fleet, err error) *compare.Fleet {
	amended := *cmp.Or(fleet, &compare.Fleet{SchemaVersion: compare.SchemaVersion})
	amended.Verdict = notPassed(amended.Verdict)
	amended.Errors = append(slices.Clip(amended.Errors), err.Error())
	return &amended
}

func compareOptions(c *cli.Context) (compare.Options, error) {
	opts := compare.Options{
		Limits:        compare.DefaultLimits(),
		Now:           time.Now(),
		Strict:        c.Bool("strict"),
		AllowEmulated: c.Bool("allow-emulated"),
	}
	for _, list := range c.StringSlice("expect-hosts") {
		hosts, err := hostlist.Parse(list)
		if err != nil {
			return opts, fmt.Errorf("--expect-hosts: %w", err)
		}
		opts.Hosts = append(opts.Hosts, hosts...)
	}
	for _, name := range commaList(c, "may-differ") {
		var trait report.Trait
		if err := scenario.Choice(&trait, report.Traits()...).ReadFlag("may-differ", name); err != nil {
			return opts, err
		}
		opts.MayDiffer = append(opts.MayDiffer, trait)
	}
	var maxAge time.Duration
	err := readFlags(c, map[string]scenario.Shape{
		"max-age":        scenario.Duration(&maxAge),
		"expect-nodes":   scenario.Int(&opts.Nodes, 1, math.MaxInt32),
		"expect-devices": scenario.Int(&opts.Devices, 1, math.MaxInt32),
		"slow":           scenario.Number(&opts.Limits.SlowPercent, quantity.Percent, 1, 99),
		"hot":            scenario.Number(&opts.Limits.HotDegrees, quantity.Degrees, 1, 100),
		"power":          scenario.Number(&opts.Limits.PowerPercent, quantity.Percent, 1, 100),
	})
	if maxAge > 0 {
		opts.Since = opts.Now.Add(-maxAge)
	}
	return opts, err
}
