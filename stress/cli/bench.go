package cli

import (
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"hipstress/stress/job/bench"
	"hipstress/stress/plan"
	"hipstress/stress/render"
	"hipstress/stress/render/output"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/workload/catalog"
)

var benchFormats = slices.Concat(reportFormats, []format[*report.Report]{
	{"benchstat", "every trial in Go's benchmark format", output.Benchstat, bench.WriteGo},
})

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "bench", Usage: "time every workload's cases, checked, beside the device's own ceilings",
		Flags: slices.Concat([]cli.Flag{
			listFlag("workload", "time the workloads in `LIST` (default: all)"),
			textFlag(
				"filter",
				"time the cases in whose name, WORKLOAD/CASE, the regular expression `PATTERN` finds a match",
			),
			textFlag(
				"elements",
				"use `N` elements, such as 1000000 or 64Mi (default: 32Mi for warp-exchange, 8Mi for vectors)",
			),
			textFlag("trials", fmt.Sprintf("take the median of `N` trials (default: %d)", bench.DefaultTrials)),
			listFlag("option", "set a workload's option: `WORKLOAD.NAME=VALUE`"),
		}, workerFlags(), outputFlags(benchFormats)),
		Action: runBench,
	}
})

func runBench(c *cli.Context) error {
	request, err := readBenchRequest(c)
	if err != nil {
		return err
	}
	var p plan.Plan
	if err := readWorkerFlags(c, &p); err != nil {
		return err
	}
	if err := bench.Plan(&p, request); err != nil {
		return err
	}
	out, err := openRunOutputs(c, benchFormats)
	if err != nil {
		return err
	}
	out.writeText = writeBenchText
	return carryOut(c, &p, out)
}

// writeBenchText shows all workloads as one line, since the benchmarks' tables say how each case went.
func writeBenchText(w io.Writer, r *report.Report) error {
	brief := *r
	if len(r.Workloads) > 0 {
		brief.Workloads = []report.Workload{{Name: "checked", Counts: r.Total()}}
	}
	return render.WriteText(w, &brief)
}

func readBenchRequest(c *cli.Context) (bench.Request, error) {
	r := bench.Request{Trials: bench.DefaultTrials}
	if err := noArguments(c); err != nil {
		return r, fmt.Errorf("%w; choose with --workload or --filter", err)
	}
	err := readFlags(c, map[string]scenario.Shape{
		"elements": scenario.Int(&r.Size, 1, plan.MaxElements),
		"trials":   scenario.Int(&r.Trials, 1, bench.MaxTrials),
		"filter": scenario.Parsed(&r.Filter, func(text string) (*regexp.Regexp, error) {
			if _, err := regexp.Compile(text); err != nil {
				return nil, err
			}
			return regexp.Compile("(?i)" + text)
		}),
	})
	if err != nil {
		return r, err
	}
	// The run command's own logic checks the names and deals out the options.
	o := scenario.Overrides{Workloads: commaList(c, "workload"), Options: c.StringSlice("option")}
	if o.Workloads == nil {
		o.Workloads = catalog.Names()
	}
	base, err := scenario.Load("default")
	if err != nil {
		return r, err
	}
	p, err := base.Plan(o)
	if err == nil {
		r.Workloads = p.Phases[0].Workloads
	}
	return r, err
}
