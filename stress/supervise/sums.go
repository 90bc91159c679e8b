package supervise

import (
	"time"

	"hipstress/stress"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// refresh brings the report's times and sums up to date.
func (s *Supervisor) refresh() {
	r := s.Report
	r.WallSeconds = time.Since(r.Started).Seconds()
	if !s.changed {
		return
	}
	s.changed = false
	r.Latency = s.latency.Summary()
	for i := range r.Devices {
		r.Devices[i].Work = nil
	}
	var sums workload.Sums
	for _, t := range s.tallies {
		w, err := catalog.Find(t.Workload)
		if err != nil {
			continue
		}
		d := r.Device(t.Device)
		d.Progress = max(d.Progress, s.progress(&t))
		d.Work = append(d.Work, report.Work{
			Phase:       s.Plan.Phases[t.Phase].Name,
			Workload:    w.Name,
			Counts:      t.Counts,
			Seconds:     t.Seconds,
			Amount:      t.Amount,
			Unit:        w.Unit,
			DeviceBound: w.DeviceBound && s.Plan.Phases[t.Phase].Pulse == 0,
			Metrics:     t.Metrics,
		})
		sums.Add(w.Name, t.Tally)
	}
	r.Workloads = sums.Report()
}

// progress says how far through the plan a tally puts its device.
func (s *Supervisor) progress(t *stress.Tally) float64 {
	weight := func(p *plan.Phase) float64 {
		if s.Report.PlannedSeconds > 0 {
			return p.Duration.Seconds() / s.Report.PlannedSeconds
		}
		return 1 / float64(len(s.Plan.Phases))
	}
	var before float64
	for i := range t.Phase {
		before += weight(&s.Plan.Phases[i])
	}
	return min(1, before+weight(&s.Plan.Phases[t.Phase])*min(1, s.phaseShare(t)))
}

// phaseShare is the greater of the shares of its phase's iterations and duration that a tally has done.
func (s *Supervisor) phaseShare(t *stress.Tally) (share float64) {
	l := s.layouts[t.Phase]
	if l.Duration > 0 {
		share = t.Seconds / l.Duration.Seconds()
	}
	for _, part := range l.Mix {
		if l.Iterations > 0 && part.Name == t.Workload {
			lanes, _ := l.LanesOn(part, t.Device)
			share = max(share, float64(t.Iterations)/(float64(lanes)*float64(l.Iterations)))
		}
	}
	return share
}
