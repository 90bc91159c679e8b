package health

import (
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/internal/robust"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// A cohort is a set of devices that should have done a phase's work at the same rate.
type cohort struct{ peers, phase, load string }

// member is one device's part in a cohort.
type member struct {
	device int
	work   report.Mix
}

// findSlow fails each device whose rate in a phase was more than percent below the median of its
// peers. It leaves out devices that something else used, or whose work a fault may have disturbed. It returns the
// devices that it has compared.
func findSlow(r *report.Report, percent float64) map[int]bool {
	var order []cohort
	cohorts := map[cohort][]member{}
	for i := range r.Devices {
		d := &r.Devices[i]
		if d.Shared() || r.DeviceFaults(d.Index) != nil {
			continue
		}
		for _, work := range d.Mixes() {
			if !work.Firm() {
				continue
			}
			key := cohort{d.PeerKey(), work[0].Phase, r.Load(d.Index, work)}
			if cohorts[key] == nil {
				order = append(order, key)
			}
			cohorts[key] = append(cohorts[key], member{d.Index, work})
		}
	}
	compared := map[int]bool{}
	for _, key := range order {
		members := cohorts[key]
		if len(members) < 2 {
			continue
		}
		judgeCohort(r, key, members, percent)
		for _, m := range members {
			compared[m.device] = true
		}
	}
	return compared
}

// judgeEvictions sets apart the rates of a phase in which the driver kept the run's queues off the GPU.
func (j judge) judgeEvictions() {
	const mostPercent = 5
	for i := range j.device.Work {
		w := &j.device.Work[i]
		if w.Seconds < report.SustainedSeconds {
			continue
		}
		percent := 100 * j.phaseEvicted[w.Phase] / w.Seconds
		if percent <= mostPercent || !(report.Mix{*w}).Firm() {
			continue
		}
		w.Metrics = append(
			slices.Clip(w.Metrics),
			report.Metric{Name: report.MetricKeptWaiting, Value: percent, Unit: "%"},
		)
		j.flagAs(
			report.RuleBusyHost,
			"evicted queues",
			"the driver evicted its queues for over %d%% of a phase, so its "+
				"rate there is not compared; the usual cause is NUMA balancing or a lack of host memory",
			mostPercent,
		)
	}
}

// judgeRates finds the slow devices. If the user has set the limit, a sound device with sound peers has to be compared.
func (m *Monitor) judgeRates(r *report.Report) {
	compared := findSlow(r, m.settings.SlowPercent)
	if m.settings.SlowPercent == plan.DefaultHealth().SlowPercent || m.inspecting() {
		return
	}
	faulty := r.FaultyDevices()
	soundPeers := map[string]int{}
	for _, d := range r.Devices {
		if !faulty[d.Index] {
			soundPeers[d.PeerKey()]++
		}
	}
	for _, d := range r.Devices {
		if !compared[d.Index] && !faulty[d.Index] && soundPeers[d.PeerKey()] > 1 {
			f := report.RuleUncheckedLimit.Breach(
				d.Index,
				"slow needs a phase of %d s whose rate depends on the GPU alone, and it had none",
				report.SustainedSeconds,
			)
			f.Title = "a rate that cannot be compared"
			r.Flag(f)
		}
	}
}

// judgeCohort blames a device only if it is slow in every workload of the mix.
func judgeCohort(r *report.Report, key cohort, members []member, percent float64) {
	medians := make([][]float64, len(members[0].work))
	for k := range medians {
		rates := make([]float64, len(members))
		for i := range members {
			rates[i] = members[i].work[k].PeerRate()
		}
		medians[k] = robust.PeerMedians(rates)
	}
	for i, m := range members {
		slow := true
		for k := range m.work {
			slow = slow && m.work[k].PeerRate() < medians[k][i]*(1-percent/100)
		}
		if !slow {
			continue
		}
		w := &m.work[0]
		median := medians[0][i]
		f := report.RuleSlow.Breach(
			m.device,
			"%s ran at %s, %.1f%% below the %s of %s (%s); the limit is %g%%",
			w.Workload,
			display.Quantity(w.PeerRate(), w.Unit+"/s"),
			100*(1-w.PeerRate()/median),
			display.Quantity(median, w.Unit+"/s"),
			display.Plural(len(members)-1, "peer"),
			key.peers,
			percent,
		)
		f.Kind = report.KindSlow
		f.Title += " in " + w.Workload
		f.Phase = w.Phase
		f.Workload = w.Workload
		f.Seconds = r.WallSeconds
		r.Flag(f)
	}
}
