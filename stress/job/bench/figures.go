package bench

import (
	"slices"

	"hipstress/stress/internal/robust"
	"hipstress/stress/report"
	"hipstress/stress/workload/catalog"
)

// summarise works out a benchmark's figures from its trials.
func summarise(b *report.Benchmark) {
	if len(b.Trials) == 0 {
		return
	}
	column := func(of func(*report.Trial) float64) (values []float64) {
		for i := range b.Trials {
			values = append(values, of(&b.Trials[i]))
		}
		return values
	}
	// Some cases tune their length to a time, so it is the rate that varies.
	varying := column(func(t *report.Trial) float64 { return t.Seconds })
	b.Seconds = robust.Median(varying)
	for _, rate := range b.Trials[0].Rates {
		varying = column(func(t *report.Trial) float64 { return rateOf(t.Rates, rate.Name) })
		rate.Value = robust.Median(varying)
		b.Rates = append(b.Rates, rate)
	}
	if median := robust.Median(varying); median > 0 {
		b.Spread = robust.Spread(varying) / median
	}
}

// rateOf returns the rate of that name, or zero.
func rateOf(rates []report.Metric, name string) float64 {
	if i := slices.IndexFunc(rates, func(m report.Metric) bool { return m.Name == name }); i >= 0 {
		return rates[i].Value
	}
	return 0
}

// relate compares a benchmark with its ceiling, and with its workload's last variant.
func relate(b *report.Benchmark, all []report.Benchmark) {
	find := func(name string) *report.Benchmark {
		for i := range all {
			if o := &all[i]; o != b && o.Device == b.Device && len(o.Rates) > 0 && len(b.Rates) > 0 &&
				fullName(o) == name {
				return o
			}
		}
		return nil
	}
	if ceiling := find(name(catalog.Ceilings.Name, b.Ceiling, "")); ceiling != nil {
		b.Share = rateOf(b.Rates, ceiling.Rates[0].Name) / ceiling.Rates[0].Value
	}
	if w, err := catalog.Find(b.Workload); err == nil && b.Variant != "" {
		if base := find(name(b.Workload, b.Case, w.Bench.Variants[len(w.Bench.Variants)-1].Name)); base != nil {
			b.Against = base.Variant
			b.Speedup = base.Seconds / b.Seconds
		}
	}
}
