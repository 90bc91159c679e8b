package cli

import (
	"context"
	"io"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{
	flags:  outputFlags(reportFormats),
	output: true,
	start:  startOutputs,
})

func startOutputs(s *session) error { return startFormats(s, reportFormats) }

// startFormats makes a session show its progress, and keep the chosen formats current until it ends.
func startFormats(s *session, formats []format[*report.Report]) error {
	show := s.show
	opened, err := openOutputs(s.Context, s.outputs, formats, func(_ io.Writer, r *report.Report) error {
		return show(r)
	})
	if err != nil {
		return err
	}
	out := &runOutputs{outputs: opened, quiet: s.Bool("quiet")}
	s.options.Observers = append(s.options.Observers, supervise.Observer{Tick: func(sv *supervise.Supervisor) {
		out.Progress(sv.Report)
	}})
	execute := s.execute
	s.execute = func(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
		opening := openingReport(&p, &options)
		if err := out.Begin(opening); err != nil {
			return nil, err
		}
		r, err := execute(ctx, p, options)
		if err != nil {
			out.Abandon(reportWithError(opening, err))
			return nil, err
		}
		r.Settings = opening.Settings
		return r, nil
	}
	s.show = func(r *report.Report) error {
		deliverRun(out, r)
		return nil
	}
	return nil
}

func deliverRun(out *runOutputs, r *report.Report) {
	for lost := out.Deliver(r); lost != nil; lost = out.Deliver(r) {
		r.AddError(lost)
	}
}

// openingReport is what is known of a run before any worker has started.
func openingReport(p *plan.Plan, options *supervise.Options) *report.Report {
	return &report.Report{
		Version: options.Version, Host: report.HostName(), Scenario: p.Scenario, Settings: p.Settings,
		Seed: p.Seed, Replay: options.Replay, Started: time.Now(),
	}
}
