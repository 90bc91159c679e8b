package bench

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"hipstress/hipc"
	"hipstress/kernels/target"
	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// The default and the limit of [Request.Trials]. Benchstat needs six for a confidence interval.
const (
	DefaultTrials = 10
	MaxTrials     = 1000
)

// Request says what to time.
type Request struct {
	Workloads []plan.Use
	// Filter, if set, keeps the cases in whose full name it finds a match.
	Filter *regexp.Regexp
	// Size, if set, replaces each workload's own number of elements.
	Size   uint64
	Trials int
}

// Plan makes p the plan of a request. An error is bad usage.
func Plan(p *plan.Plan, r Request) error {
	series, err := r.series()
	if err != nil {
		return err
	}
	p.Scenario = "bench"
	p.Job = plan.JobBench
	p.Bench = &plan.Bench{Series: series, Size: r.Size, Trials: r.Trials}
	return nil
}

// name is what filters match and tables show: "prefetch/scalar-float/on".
func name(workloadName, caseName, variant string) string {
	return display.Join("/", workloadName, caseName, variant)
}

// series cuts the request into what the worker runs. It is an error if that is nothing.
func (r *Request) series() ([]plan.BenchSeries, error) {
	var all []plan.BenchSeries
	for _, use := range r.Workloads {
		w, err := catalog.Find(use.Name)
		if err != nil {
			return nil, err
		}
		// These time themselves, between devices, and a benchmark has one device at a time.
		if w.Together || w.PairCase != "" {
			continue
		}
		variants := w.Bench.Variants
		if variants == nil {
			variants = []workload.Variant{{}}
		}
		for option := range use.Options {
			if _, varied := variants[0].Options[option]; varied || option == workload.CasesOption {
				return nil, fmt.Errorf("--option %s.%s: bench sets that itself; choose with --filter", w.Name, option)
			}
		}
		for _, v := range variants {
			s := plan.BenchSeries{Workload: w.Name, Variant: v.Name, Options: merged(use.Options, v.Options)}
			for i, c := range w.Cases {
				if r.Filter == nil || r.Filter.MatchString(name(w.Name, c, v.Name)) {
					s.Cases = append(s.Cases, i)
				}
			}
			all = append(all, splitByCase(s, w)...)
		}
	}
	if all == nil {
		return nil, fmt.Errorf(
			"--filter %q matches no case; names are WORKLOAD/CASE, as `hipstress list --cases` shows them",
			strings.TrimPrefix(r.Filter.String(), "(?i)"),
		)
	}
	return all, nil
}

// splitByCase gives each case a series of its own, if the workload can run one alone.
func splitByCase(s plan.BenchSeries, w *workload.Workload) []plan.BenchSeries {
	if len(s.Cases) > 0 && !w.HasOption(workload.CasesOption) {
		return []plan.BenchSeries{s}
	}
	var parts []plan.BenchSeries
	for _, c := range s.Cases {
		part := s
		part.Cases = []int{c}
		part.Options = merged(s.Options, map[string]string{workload.CasesOption: w.Cases[c]})
		parts = append(parts, part)
	}
	return parts
}

func merged(under, over map[string]string) map[string]string {
	m := map[string]string{}
	maps.Copy(m, under)
	maps.Copy(m, over)
	return m
}

func emulated(d *hipc.Device) bool { return d.Arch == string(target.Host) }

// newSetup returns the setup of a workload with a device to itself.
func newSetup(o *plan.Bench, w *workload.Workload, s *plan.BenchSeries, d *hipc.Device) *workload.Setup {
	const emulatedSize = 1 << 14
	options := merged(w.Bench.Options, s.Options)
	size := cmp.Or(w.Bench.Elements, plan.DefaultElements)
	if emulated(d) {
		options = s.Options
		size = emulatedSize
	}
	setup := w.NewSetup(options)
	setup.Elements = cmp.Or(o.Size, size)
	setup.Threads = 1
	setup.Streams = 1
	setup.Lanes = 1
	setup.Mix = []string{w.Name}
	return setup
}
