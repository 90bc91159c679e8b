package bench

import (
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// An outcome is what came of a series on one device. It is what the worker emits.
type outcome struct {
	Device   int
	Workload string
	Tally    workload.Tally
	// Benchmarks have their trials, and no figures yet.
	Benchmarks []report.Benchmark
}

// outcome gives each case that was asked for its status, and its trials if nothing went wrong.
func (m *measurement) outcome() outcome {
	o := outcome{Device: m.device.Index, Workload: m.workload.Name}
	for _, l := range m.lanes {
		o.Tally.Take(&l.Tally)
	}
	add := func(index int, c report.Case, samples []sample) {
		b := report.Benchmark{
			Device:   o.Device,
			Workload: o.Workload,
			Variant:  m.series.Variant,
			Status:   report.CaseNotRun,
			Mode:     c.Mode,
			Reason:   c.Reason,
		}
		if index != wholeIteration {
			b.Case = m.workload.Cases[index]
		}
		if m.workload.Bench.Elements > 0 {
			b.Size = m.setup.Elements
		}
		switch {
		case c.Failures > 0:
			b.Status = report.CaseFailed
		case c.Status == report.CaseSkipped:
			b.Status = c.Status
		case !m.failed() && len(samples) > 0 && (c.Checks > 0 || m.workload == catalog.Ceilings):
			b.Status = report.CasePassed
			b.Ceiling = string(samples[0].Ceiling)
			for _, s := range samples {
				b.Trials = append(b.Trials, s.trial())
			}
		}
		o.Benchmarks = append(o.Benchmarks, b)
	}
	for _, index := range m.series.Cases {
		c := report.Case{Mode: report.Native}
		if o.Tally.Cases != nil {
			c = o.Tally.Cases[index]
		}
		whole := m.samples[wholeIteration]
		switch {
		case whole == nil:
			add(index, c, m.samples[index])
		case len(m.workload.Cases) == 1 || m.series.Options[workload.CasesOption] != "":
			add(index, c, whole)
		case o.Benchmarks == nil && c.Status != report.CaseSkipped:
			add(wholeIteration, c, whole)
		}
	}
	return o
}
