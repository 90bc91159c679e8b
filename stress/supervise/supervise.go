// Package supervise runs a job in worker processes, and is the only place where a run's verdict is reached.
// Nothing interrupts a stuck runtime call, so the watchdog has to be another process than the workers, and that
// process never loads the runtime.
package supervise

import (
	"context"
	"io"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// Options are the parts of a run that are not in its plan. The zero value runs quietly.
type Options struct {
	// Version and Replay go into the report.
	Version, Replay string
	// Findings are known before the run starts.
	Findings []report.Finding
	// Progress is called with the unfinished report as the run begins, and then ten times a second. It runs on the
	// watchdog's goroutine, so it must be quick. It must neither change the report nor keep it.
	Progress func(*report.Report)
	// Deliver saves and shows the finished report. If it returns an error, an output is lost, which is no pass: the
	// verdict is reached again with that finding, and Deliver is called with the new report.
	Deliver func(*report.Report) error
	// Print receives the lines that workloads print.
	Print func(line string)
	// Say receives the lines of progress that a series has beside its report.
	Say func(format string, args ...any)
	// Stderr receives what workers and their runtime write to either stream.
	Stderr io.Writer
	// Abort ends the run at once when it is closed.
	Abort <-chan struct{}
}

// UsageError is a plan that turned out to be wrong once the devices were known. Nothing ran.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Run carries out a plan with its job, and returns the finished report, which nobody may change. Cancelling ctx
// drains the work and ends the run as interrupted. Runs may be concurrent, unless they are SingleProcess.
//
// An error is bad usage. The report then says so, and has not been delivered.
func Run(ctx context.Context, p *plan.Plan, job Job, options Options) (*report.Report, error) {
	return run(ctx, p, job, options, true)
}

// run is [Run], where needsCatch says whether a planted fault has to be caught in this very run.
func run(ctx context.Context, p *plan.Plan, job Job, options Options, needsCatch bool) (*report.Report, error) {
	record := &Record{Report: report.New(p, options.Version, options.Replay)}
	record.Add(options.Findings...)

	var facts evidence
	var usageErr error
	if job.Series != nil {
		facts, usageErr = runSeries(ctx, record, job.Series, options)
	} else {
		facts, usageErr = runWorkers(ctx, p, record, job.Worker, options)
	}
	facts.interrupted = facts.interrupted || ctx.Err() != nil
	facts.needsCatch = needsCatch
	if usageErr != nil {
		record.Add(report.Untested(report.Nowhere, report.CauseUsage, "%v", usageErr))
		return conclude(record.Report, facts), usageErr
	}

	for {
		finished := conclude(record.Report, facts)
		if options.Deliver == nil {
			return finished, nil
		}
		lost := options.Deliver(finished)
		if lost == nil {
			return finished, nil
		}
		facts.lostOutputs = append(facts.lostOutputs, lost)
	}
}
