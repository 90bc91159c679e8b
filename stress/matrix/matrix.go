// Package matrix runs several plans one after another, each in fresh processes, and makes one report of them.
package matrix

import (
	"context"
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// Cell is one of the runs.
type Cell = plan.Cell

// Run runs at least one cell. It goes on after a cell that fails, unless that cell's plan is FailFast, and
// stops when ctx is cancelled. The result is a pass only if every cell ran and passed.
//
// The observers in options follow each cell as a run of its own. The Tick of each onlooker sees the whole
// matrix so far, and must change nothing. Run returns an error only if the first cell does, when nothing
// has run.
func Run(
	ctx context.Context,
	cells []Cell,
	options supervise.Options,
	run supervise.Runner,
	onlookers ...supervise.Observer,
) (*report.Report, error) {
	rows := make([]report.Cell, len(cells))
	for i, c := range cells {
		rows[i] = report.Cell{Name: c.Name, Settings: c.Settings, Replay: c.Replay, Verdict: report.Incomplete}
	}
	var sum *report.Report
	for i, c := range cells {
		o := options
		o.Replay = c.Replay
		o.Observers = append(slices.Clip(o.Observers), supervise.Observer{Tick: func(s *supervise.Supervisor) {
			whole := &supervise.Supervisor{Plan: s.Plan, Report: soFar(sum, s.Report, rows, i)}
			whole.Report.Replay = options.Replay
			for _, onlooker := range onlookers {
				if onlooker.Tick != nil {
					onlooker.Tick(whole)
				}
			}
		}})
		r, err := run(ctx, c.Plan, o)
		if err != nil && i == 0 {
			return nil, err
		} else if err != nil {
			r = &report.Report{Verdict: report.Error, Errors: []string{err.Error()}, Started: time.Now()}
		}
		rows[i].Verdict, rows[i].WallSeconds, rows[i].Reason = r.Verdict, r.WallSeconds, r.Reason()
		if sum == nil {
			sum = header(r, options.Replay)
		}
		add(sum, r, &c)
		if ctx.Err() != nil || c.Plan.FailFast && r.Verdict == report.Fail {
			break
		}
	}
	sum.Matrix = rows
	conclude(sum, ctx.Err() != nil)
	return sum, nil
}

// soFar is the running cell's report with the clock, the progress and the findings of the whole matrix, so
// that a copy saved in mid-run loses no fault. The sum is nil during the first cell.
func soFar(sum, running *report.Report, rows []report.Cell, done int) *report.Report {
	r := *running
	r.Matrix = rows
	r.PlannedSeconds = 0
	r.Devices = slices.Clone(r.Devices)
	for i := range r.Devices {
		r.Devices[i].Progress = (float64(done) + r.Devices[i].Progress) / float64(len(rows))
	}
	if sum != nil {
		r.Started, r.WallSeconds = sum.Started, r.WallSeconds+r.Started.Sub(sum.Started).Seconds()
		r.Faults = slices.Concat(sum.Faults, r.Faults)
		r.Errors = slices.Concat(sum.Errors, r.Errors)
	}
	return &r
}

// conclude reaches the verdicts. No device passes a matrix that has a cell left to run.
func conclude(sum *report.Report, interrupted bool) {
	floor := report.Pass
	for i := range sum.Matrix {
		row := &sum.Matrix[i]
		if row.Verdict == report.Incomplete {
			row.Reason = "not run"
			floor = report.Error
			if interrupted {
				floor = report.Interrupted
			}
		} else {
			sum.Verdict = report.Worse(sum.Verdict, row.Verdict)
		}
	}
	sum.Verdict = report.Worse(sum.Verdict, floor)
	for i := range sum.Devices {
		sum.Devices[i].Verdict = report.Worse(sum.Devices[i].Verdict, floor)
	}
}
