package cli

import (
	"hipstress/stress/health"
	"hipstress/stress/plan"
	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{start: startHealth})

func startHealth(s *session) error {
	s.options.Observers = append(s.options.Observers, healthObserver(*s.plan.Health))
	return nil
}

// healthObserver follows any number of runs, one after another.
func healthObserver(settings plan.Health) supervise.Observer {
	var current *health.Monitor
	monitor := func(s *supervise.Supervisor) *health.Monitor {
		if current == nil {
			current = health.NewMonitor(s.Plan, settings)
		}
		return current
	}
	return supervise.Observer{
		Start: func(s *supervise.Supervisor) {
			if s.Plan.BurnIn {
				monitor(s).Admit(s.Report, s.Drop)
			}
		},
		Tick: func(s *supervise.Supervisor) { monitor(s).Observe(s.Report, s.Drop) },
		End: func(s *supervise.Supervisor) {
			monitor(s).Finish(s.Report)
			current = nil
		},
	}
}
