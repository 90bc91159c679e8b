package expect

import (
	"fmt"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// A measurement is the rate of a workload, or of one of its cases, in one phase.
type measurement struct {
	plan.Rate
	work  *report.Work
	value float64
}

// measurements returns the rates that a device is held to. Workloads that share a device take from each other, so a
// workload counts only in the phases that it has to itself, if there are any.
func (g gpu) measurements() []measurement {
	mixes := g.Mixes()
	runsAlone := map[string]bool{}
	for _, mix := range mixes {
		if len(mix) == 1 {
			runsAlone[mix[0].Workload] = true
		}
	}
	var all []measurement
	for _, mix := range mixes {
		for i := range mix {
			w := &mix[i]
			if w.Rate() == 0 || len(mix) > 1 && runsAlone[w.Workload] {
				continue
			}
			all = append(all, measurement{plan.Rate{Workload: w.Workload, Unit: w.Unit + "/s"}, w, w.Rate()})
			for _, c := range w.CaseRates() {
				all = append(all, measurement{plan.Rate{Workload: w.Workload, Case: c.Case, Unit: c.Unit}, w, c.Value})
			}
		}
	}
	return all
}

// doubt says why a low rate or a low power in some work need not be the GPU's doing. It is empty if it must be.
func (g gpu) doubt(w *report.Work) string {
	switch {
	case g.Shared():
		return "another process used the GPU"
	case slices.ContainsFunc(w.Metrics, func(m report.Metric) bool { return m.Name == report.MetricKeptWaiting }):
		return "a busy host kept the GPU waiting"
	case w.Seconds < report.SustainedSeconds:
		return fmt.Sprintf("the load lasted under %d s", report.SustainedSeconds)
	}
	return ""
}

func (g gpu) hadSustainedLoad() bool {
	return slices.ContainsFunc(g.Work, func(w report.Work) bool { return w.DeviceBound && g.doubt(&w) == "" })
}

func (j *judge) checkRates() {
	all := j.gpu().measurements()
	for _, want := range j.sheet.Rates {
		if isRouteRate(&want) {
			continue
		}
		measured := false
		for _, m := range all {
			if m.Name() == want.Name() {
				measured = true
				j.checkRate(&want, &m)
			}
		}
		if !measured {
			j.untested("expect has a rate for %s, which was not measured", want.Name())
		}
	}
}

func (j *judge) checkRate(want *plan.Rate, m *measurement) {
	if !report.SameRateUnit(want.Unit, m.Unit) {
		j.untested("expect has %s in %s, and it is measured in %s", want.Name(), want.Unit, m.Unit)
		return
	}
	if m.value >= want.Least {
		return
	}
	shortfall := fmt.Sprintf("%s reached %s in phase %s, and expect has at least %s",
		want.Name(), display.Quantity(m.value, m.Unit), m.work.Phase, display.Quantity(want.Least, m.Unit))
	if doubt := j.gpu().doubt(m.work); doubt != "" {
		j.untested("%s; but %s", shortfall, doubt)
		return
	}
	if m.value*m.work.PeerRate()/m.work.Rate() >= want.Least {
		j.untested("%s; but it chose a slower load for its power, so give the options that fix the load", shortfall)
		return
	}
	f := newFault(j.report, "the rate of "+want.Name(), report.ActionRetest, shortfall)
	f.Kind = report.KindSlow
	f.Device = j.device.Index
	f.Retest = j.retest
	f.Phase = m.work.Phase
	f.Workload = want.Workload
	f.Case = want.Case
	j.report.AddFault(f)
}

func (j *judge) checkPower() {
	g := j.gpu()
	power := minPower.read(g)
	if power > 0 && power < j.sheet.MinPowerWatts {
		// Any phase in doubt may be the one that would have drawn the power. A brief one beside others is not.
		for i := range g.Work {
			brief := g.Work[i].Seconds < report.SustainedSeconds
			if doubt := g.doubt(&g.Work[i]); doubt != "" && (!brief || !g.hadSustainedLoad()) {
				j.untested(
					"it drew %.0f W, and expect has at least %.0f W; but %s",
					power,
					j.sheet.MinPowerWatts,
					doubt,
				)
				return
			}
		}
	}
	minPower.check(j)
}
