package bench

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"hipstress/hipc"
	"hipstress/kernels/target"
	"hipstress/stress/display"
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

type series plan.BenchSeries

// name is what filters match and tables show: "prefetch/scalar-float/on".
func name(workloadName, caseName, variant string) string {
	return display.Join("/", workloadName, caseName, variant)
}

const casesOption = "cases"

// series cuts the request into what the worker runs. It is an error if that is nothing.
func (r *Request) series() ([]series, error) {
	var all []series
	for _, use := range r.Workloads {
		w, err := catalog.Find(use.Name)
		if err != nil {
			return nil, err
		}
		variants := w.Bench.Variants
		if variants == nil {
			variants = []workload.Variant{{}}
		}
		for option := range use.Options {
			if _, varied := variants[0].Options[option]; varied || option == casesOption {
				return nil, fmt.Errorf("--option %s.%s: bench sets that itself; choose with --filter", w.Name, option)
			}
		}
		for _, v := range variants {
			s := series{Workload: w.Name, Variant: v.Name, Options: merged(use.Options, v.Options)}
			for i, c := range w.Cases {
				if r.Filter == nil || r.Filter.MatchString(name(w.Name, c, v.Name)) {
					s.Cases = append(s.Cases, i)
				}
			}
			all = append(all, s.split(w)...)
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

// split gives each case a series of its own, if the workload can run one alone.
func (s series) split(w *workload.Workload) (parts []series) {
	if len(s.Cases) > 0 && !w.HasOption(casesOption) {
		return []series{s}
	}
	for _, c := range s.Cases {
		parts = append(
			parts,
			series{s.Workload, s.Variant, []int{c}, merged(s.Options, map[string]string{casesOption: w.Cases[c]})},
		)
	}
	return parts
}

func merged(under, over map[string]string) map[string]string {
	m := map[string]string{}
	maps.Copy(m, under)
	maps.Copy(m, over)
	return m
}

type order plan.Bench

func emulated(d *hipc.Device) bool { return d.Arch == string(target.Host) }

// setup is that of a workload with a device to itself.
func (o *order) setup(w *workload.Workload, s *series, d *hipc.Device) *workload.Setup {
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
