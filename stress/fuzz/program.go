// Package fuzz looks for runtime bugs with stream programs, in worker processes. It runs a scenario's
// program, searches among generated ones, and shrinks those that fail.
package fuzz

import (
	"fmt"
	"time"

	"hipstress/stress"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/execute"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// programJob names the job, the section of a scenario, and the plan's extra that holds its task.
const programJob = plan.JobProgram

var _ = stress.RegisterJob(programJob, stress.Job{Cold: true, Run: runProgram})

type task = plan.Program

// progress is what the program job emits: before rounds 0, 1, 2, 4 and so on, and at its end with Counts.
type progress struct {
	Round, Shift int
	// Timing counts from 1 through the program's timings, once its own rounds are over.
	Timing int
	Counts *report.Counts `json:",omitempty"`
}

// ScheduleOf returns the prediction for a plan's program, or nil if the plan has none.
func ScheduleOf(p *plan.Plan) (*oracle.Schedule, error) {
	if p.Program == nil {
		return nil, nil
	}
	return oracle.Predict(p.Program.Program)
}

// Fit adapts a run to its program. It returns a function that adds the work done to the finished report.
func Fit(s *oracle.Schedule, p *plan.Plan, o *supervise.Options) (finish func(*report.Report), err error) {
	if p.SingleProcess && s.Program.Processes > 1 {
		return nil, fmt.Errorf(
			"the program has %d processes, which --single-process or a tracer rules out",
			s.Program.Processes,
		)
	}
	// After a fault a process is in no known state, and the others have nothing to add.
	p.FailFast = true
	p.Timeout = s.Patience(p.Timeout)
	o.Processes = s.Program.Processes
	var counts report.Counts
	o.Result = supervise.Results(func(at progress) {
		if at.Counts != nil {
			counts.Add(*at.Counts)
		}
	})
	return func(r *report.Report) {
		r.Workloads = []report.Workload{workload(r, counts)}
		for i := range r.Faults {
			explain(r.Backend, s.Program, &r.Faults[i])
		}
	}, nil
}

// workload sums up the work of programs as a report's one workload.
func workload(r *report.Report, counts report.Counts) report.Workload {
	c := report.Case{Name: "rounds", Status: report.CasePassed, Mode: report.Native, Checks: counts.Iterations}
	if r.Emulated() {
		c.Mode = report.Portable
		c.Reason = report.EmulatedCase
	}
	c.Failures = r.FaultCount()
	if c.Failures > 0 {
		c.Status = report.CaseFailed
		c.Checks += c.Failures
	} else if c.Checks == 0 {
		c.Status = report.CaseNotRun
	}
	return report.Workload{Name: execute.Workload, Counts: counts, Cases: []report.Case{c}}
}

func runProgram(w *stress.Worker) error {
	t := w.Plan.Program
	if err := w.Open(); err != nil {
		return err
	}
	s, err := oracle.Predict(t.Program)
	if err != nil {
		return err
	}
	m := execute.New(w)
	if err := m.Fits(s); err != nil {
		return err
	}
	m.NoteExpiry = true
	first := 0
	count := len(w.Selected)
	if t.Shift != nil {
		first = *t.Shift
		count = 1
	}
	for shift := first; shift < first+count && err == nil && !w.Stopping(); shift++ {
		err = runRounds(w, m.Start(s, shift), t.Duration/time.Duration(count), func(round int) {
			if round&(round-1) == 0 {
				w.Emit(progress{Round: round, Shift: shift})
			}
		})
		if err == nil {
			err = runTimings(w, m, t.Variants, shift)
		}
	}
	w.Emit(progress{Counts: &m.Counts})
	return nil
}

// runTimings runs each of a valid program's timings once. The only error is [execute.ErrStopped].
func runTimings(w *stress.Worker, m *execute.Machine, variants []*program.Program, shift int) error {
	for i, variant := range variants {
		s, _ := oracle.Predict(variant) // Delays order nothing.
		w.Emit(progress{Shift: shift, Timing: i + 1})
		if err := m.Start(s, shift).Round(); err != nil {
			return err
		}
	}
	return nil
}

// runRounds runs all of a program's rounds, or as many as fit in a time if one is given. It calls before
// ahead of each. The only error is [execute.ErrStopped].
func runRounds(w *stress.Worker, run *execute.Run, limit time.Duration, before func(round int)) error {
	began := time.Now()
	for round := range max(run.Program.Rounds, 1) {
		if round > 0 && w.Stopping() {
			return nil
		}
		if round > 0 && limit > 0 && time.Since(began) >= limit {
			break
		}
		before(round)
		if err := run.Round(); err != nil {
			return err
		}
	}
	return run.Finish()
}
