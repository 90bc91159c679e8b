package supervise

import (
	"context"
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// Series is a [SeriesJob] in progress. Its methods belong to the job's Run.
type Series struct {
	// Record is that of the whole run.
	*Record
	job     SeriesJob
	options Options
}

// Step is one supervised run within a series.
type Step struct {
	Plan *plan.Plan
	Job  Job
	// Replay, if set, is the command that runs the step alone.
	Replay string
	// Done counts the steps before this one, out of Total. Total is zero where it is not known.
	Done, Total int
	// NeedsCatch is set if the step fails to pass when a planted fault is not caught in it. Otherwise it is enough
	// that the fault is caught in any step.
	NeedsCatch bool
}

func runSeries(ctx context.Context, record *Record, job SeriesJob, options Options) (evidence, error) {
	s := &Series{Record: record, job: job, options: options}
	s.Publish()
	err := job.Run(ctx, s)
	record.WallSeconds = time.Since(record.Started).Seconds()
	return gather(record.Report, func(device int) string { return job.Missing(record, device) }), err
}

// Step runs a step in view of the user, gives its finished report to the job's Fold, and returns that report too.
// After an error, which is bad usage, nothing has run or been folded.
func (s *Series) Step(ctx context.Context, step Step) (*report.Report, error) {
	options := Options{
		Version:  s.options.Version,
		Replay:   s.options.Replay,
		Print:    s.options.Print,
		Stderr:   s.options.Stderr,
		Abort:    s.options.Abort,
		Progress: func(running *report.Report) { s.publish(s.soFar(running, &step)) },
	}
	if step.Replay != "" {
		options.Replay = step.Replay
	}
	finished, err := run(ctx, step.Plan, step.Job, options, step.NeedsCatch)
	if err != nil {
		return finished, err
	}
	s.job.Fold(s.Record, finished)
	s.Publish()
	return finished, nil
}

// Trial runs a plan out of the user's view, as an experiment whose faults are not those of the series.
func (s *Series) Trial(ctx context.Context, p *plan.Plan, job Job) (*report.Report, error) {
	return Trial(ctx, p, job, Options{
		Version:  s.options.Version,
		Replay:   s.options.Replay,
		Abort:    s.options.Abort,
		Progress: func(*report.Report) { s.Publish() },
	})
}

// Trial is [Run] for an experiment, in which a planted fault may go uncaught.
func Trial(ctx context.Context, p *plan.Plan, job Job, options Options) (*report.Report, error) {
	return run(ctx, p, job, options, false)
}

// Say shows a line of progress.
func (s *Series) Say(format string, args ...any) {
	if s.options.Say != nil {
		s.options.Say(format, args...)
	}
}

// Publish shows and saves the record as it now is. A job calls it after a change that a kill must not lose.
func (s *Series) Publish() {
	s.WallSeconds = time.Since(s.Started).Seconds()
	s.publish(s.Report)
}

func (s *Series) publish(r *report.Report) {
	if s.options.Progress != nil {
		s.options.Progress(r)
	}
}

// soFar is the report of a running step with the clock, the progress, the faults and the findings of the whole
// series, so that a copy that is saved in mid-run loses nothing that has been found.
func (s *Series) soFar(running *report.Report, step *Step) *report.Report {
	r := *running
	r.Scenario = s.Scenario
	r.Settings = s.Settings
	r.Replay = s.Replay
	r.Started = s.Started
	r.WallSeconds = time.Since(s.Started).Seconds()
	r.PlannedSeconds = 0
	r.Matrix = s.Matrix
	r.Faults = slices.Concat(s.Faults, running.Faults)
	r.Findings = slices.Concat(s.Findings, running.Findings)
	r.Devices = slices.Clone(running.Devices)
	if len(r.Devices) == 0 {
		r.Devices = slices.Clone(s.Devices)
	}
	for i := range r.Devices {
		if d := &r.Devices[i]; step.Total > 0 {
			d.Progress = (float64(step.Done) + d.Progress) / float64(step.Total)
		}
	}
	return &r
}
