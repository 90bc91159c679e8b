package supervise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress"
	"hipstress/stress/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// conclude reaches the verdicts. A pass needs proof that the work was done, not only the absence of faults.
func (s *Supervisor) conclude() {
	r := s.Report
	s.refresh()
	phase := func(t report.Thread) int {
		return slices.IndexFunc(s.Plan.Phases, func(p plan.Phase) bool { return p.Name == t.Phase })
	}
	slices.SortStableFunc(r.Threads, func(a, b report.Thread) int { return cmp.Or(phase(a)-phase(b), a.Index-b.Index) })

	// Whatever cut the run short is explanation enough for the work that is missing.
	explained := s.interrupted || len(r.Faults) > 0 || len(r.Errors) > 0
	for i := range r.Devices {
		d := &r.Devices[i]
		missing := s.missingWork(d.Index)
		if missing != "" && !explained {
			s.problem(d.Index, missing)
		}
		faulty := slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Device == d.Index })
		d.Verdict = report.Judge(faulty, s.interrupted, s.untested[d.Index] || missing != "" && !s.interrupted)
		if missing == "" && !s.interrupted {
			d.Progress = 1
		}
	}
	if in := r.Injection; in != nil && !explained {
		if !in.Fired {
			s.problem(report.Nowhere, fmt.Sprintf("--inject %s found nowhere to strike in this run", in.Kind))
		} else if s.Plan.Job == "" {
			s.problem(report.Nowhere, in.Unnoticed().Error())
		}
	}
	if s.opened == nil && !explained {
		s.problem(report.Nowhere, "the worker opened no device")
	}
	r.Verdict = report.Judge(len(r.Faults) > 0, s.interrupted, len(r.Errors) > 0)
}

// missingWork says what a device was to do and did not. It is empty if nothing is missing.
func (s *Supervisor) missingWork(device int) string {
	served := false
	for _, w := range s.workers {
		if w.drives(device) {
			served = !w.order.Probe
			if !w.clean {
				return "its worker did not finish"
			}
		}
	}
	if !served || len(s.layouts) < len(s.Plan.Phases) || s.Plan.Job == "" && len(s.layouts) == 0 {
		return "no work was done"
	}
	for phase, l := range s.layouts {
		for _, part := range l.Mix {
			lanes, _ := l.LanesOn(part, device)
			if lanes == 0 && l.SpareDevices {
				continue
			}
			i, found := s.find(phase, part.Name, device)
			if !found {
				return part.Name + " did not run"
			}
			if missing := s.shortfall(&s.tallies[i], lanes); missing != "" {
				return part.Name + " " + missing
			}
		}
	}
	return ""
}

func (s *Supervisor) shortfall(t *stress.Tally, lanes uint64) string {
	var skipReasons []string
	for _, c := range t.Report(t.Workload).Cases {
		if c.Status == report.CaseNotRun {
			return "never checked its case " + c.Name
		} else if c.Status == report.CaseSkipped && c.Reason != workload.NotChosen {
			skipReasons = report.AppendNew(skipReasons, c.Reason)
		}
	}
	switch {
	case t.BytesVerified == 0:
		return display.Join(": ", "checked nothing", strings.Join(skipReasons, "; "))
	case t.Iterations < lanes || s.phaseShare(t) < 1 && (s.stopping || s.Plan.Phases[t.Phase].Duration == 0):
		return "stopped early"
	default:
		return ""
	}
}
