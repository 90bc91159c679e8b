// Package bench times the workloads' cases with device events, beside the device's own ceilings. It runs
// their ordinary iterations, so everything that it times is also checked.
package bench

import (
	"context"
	"fmt"
	"slices"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/robust"
	"hipstress/stress/supervise"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// Plan makes p the plan of a request. An error is bad usage.
func Plan(p *plan.Plan, r Request) error {
	all, err := r.series()
	if err != nil {
		return err
	}
	p.Scenario = jobName
	p.Job = jobName
	p.Bench = &plan.Bench{Size: r.Size, Trials: r.Trials}
	for _, s := range all {
		p.Bench.Series = append(p.Bench.Series, plan.BenchSeries(s))
	}
	return nil
}

// Run carries out a plan from [Plan]. It has the contract of [supervise.Run].
func Run(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
	o := p.Bench
	var outcomes []outcome
	options.Result = supervise.Results(func(next outcome) { outcomes = append(outcomes, next) })
	progress := supervise.Observer{Tick: func(s *supervise.Supervisor) {
		for i := range s.Report.Devices {
			d := &s.Report.Devices[i]
			done := seriesDone(outcomes, d.Index)
			d.Phase = catalog.Ceilings.Name
			d.Progress = float64(done) / float64(len(o.Series)+1)
			if done < len(o.Series) {
				d.Phase = o.Series[done].Workload
			}
		}
	}}
	options.Observers = append([]supervise.Observer{progress}, options.Observers...)
	r, err := supervise.Run(ctx, p, options)
	if err != nil {
		return nil, err
	}
	record(r, outcomes)
	if r.Verdict == report.Pass {
		r.AddError(shortfall(r, outcomes, len(o.Series)))
	}
	return r, nil
}

func seriesDone(outcomes []outcome, device int) (done int) {
	for _, o := range outcomes {
		if o.Device == device && o.Workload != catalog.Ceilings.Name {
			done++
		}
	}
	return done
}

// shortfall says why a run without a fault is no pass, if it is not.
func shortfall(r *report.Report, outcomes []outcome, series int) error {
	for _, d := range r.Devices {
		if done := seriesDone(outcomes, d.Index); done < series {
			return fmt.Errorf("device %d: only %d of %d series of trials ran", d.Index, done, series)
		}
	}
	var skipped *report.Benchmark
	timed := false
	for i := range r.Benchmarks {
		switch b := &r.Benchmarks[i]; {
		case b.Status == report.CaseNotRun:
			return fmt.Errorf("device %d: %s was not timed and checked", b.Device, fullName(b))
		case b.Status == report.CaseSkipped:
			skipped = b
		case b.Workload != catalog.Ceilings.Name:
			timed = true
		}
	}
	switch {
	case !timed && skipped != nil:
		return fmt.Errorf("every chosen case was skipped; %s: %s", fullName(skipped), skipped.Reason)
	case r.Injection != nil:
		return r.Injection.Unnoticed()
	}
	return nil
}

func fullName(b *report.Benchmark) string { return name(b.Workload, b.Case, b.Variant) }

// record puts the outcomes into the report, as counts, figures and tables.
func record(r *report.Report, outcomes []outcome) {
	var sums workload.Sums
	for _, o := range outcomes {
		r.Benchmarks = append(r.Benchmarks, o.Benchmarks...)
		if o.Workload != catalog.Ceilings.Name {
			sums.Add(o.Workload, o.Tally)
		}
	}
	r.Workloads = sums.Report()
	for i := range r.Benchmarks {
		summarise(&r.Benchmarks[i])
	}
	for i := range r.Benchmarks {
		relate(&r.Benchmarks[i], r.Benchmarks)
	}
	for i := range r.Devices {
		r.Devices[i].Phase = ""
		r.Tables = append(r.Tables, tables(r, r.Devices[i].Index)...)
	}
}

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
