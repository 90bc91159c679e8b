package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"hipstress/stress/health"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{flags: healthFlags(), start: startHealth})

func healthFlags() (flags []cli.Flag) {
	for _, o := range health.Defaults().Options() {
		if o.Switch {
			flags = append(flags, boolFlag(o.Name, o.Usage))
		} else {
			flags = append(flags, textFlag(o.Name, o.Usage))
		}
	}
	return flags
}

func startHealth(s *session) error {
	settings, err := health.SettingsOf(&s.plan)
	if err != nil {
		return err
	}
	shapes := map[string]scenario.Shape{}
	for _, o := range settings.Options() {
		shapes[o.Name] = o.Shape
	}
	switch err := readFlags(s.Context, shapes); {
	case err != nil:
		return err
	case settings.LeaveBusy && !s.plan.BurnIn:
		return errors.New(
			"leave-busy needs a scenario with `burn-in: true`, since others start their load without waiting",
		)
	case settings.Off && settings.LeaveBusy:
		return errors.New("no-health cannot see which GPUs are busy; add --leave-busy=false to test them regardless")
	case settings.Off && settings.MaxTemp > 0:
		return errors.New("no-health cannot enforce max-temp; give only one of them")
	}
	s.options.Observers = append(s.options.Observers, healthObserver(*settings))
	return nil
}

// healthObserver follows any number of runs, one after another.
func healthObserver(settings health.Settings) supervise.Observer {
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
