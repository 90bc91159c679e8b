package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"hipstress/stress/job/programjob"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// Lab runs programs in fresh processes.
type Lab struct {
	// Plan gives the back end, devices, environment, seed, hang timeout and planted fault.
	Plan plan.Plan
	// Version is that of hipstress, for saved findings.
	Version string
	// Comment holds the lines of comment that a saved finding keeps from the file that it came from.
	Comment string
	// Trial runs a plan as [supervise.Trial] does.
	Trial func(context.Context, *plan.Plan, supervise.Job) (*report.Report, error)
	// Say receives lines of progress.
	Say func(format string, args ...any)

	// trials counts the runs, each of which has a seed of its own.
	trials uint64
	// backend is the one that the runs have found.
	backend string
}

// ErrWedged says that the device no longer runs even a trivial program.
var ErrWedged = errors.New("the device stays wedged: it no longer runs a trivial program")

// A trial is one run of a program.
type trial struct {
	task    plan.Program
	timeout time.Duration
	env     map[string]string
	// healthy leaves out the planted fault.
	healthy bool
}

// An outcome is what a trial showed.
type outcome struct {
	*report.Report
	// at is the last round that was announced, which is at least half of the last that ran.
	at programjob.Position
	// began is set if the program got as far as its first round.
	began bool
}

// fault returns the fault that has a title, or with no title the first.
func (o *outcome) fault(title string) *report.Fault {
	if i := slices.IndexFunc(o.Faults, func(f report.Fault) bool { return title == "" || f.Title == title }); i >= 0 {
		return &o.Faults[i]
	}
	return nil
}

// untested reports whether something other than a fault kept the program from running to its end.
func (o *outcome) untested() bool {
	return o.Verdict == report.Error &&
		(!o.began || slices.ContainsFunc(o.Devices, func(d report.Device) bool { return d.Verdict == report.Error }))
}

// try runs a trial. Its only errors are bad usage.
func (l *Lab) try(ctx context.Context, t trial) (outcome, error) {
	l.trials++
	p := l.Plan
	p.Job = plan.JobProgram
	p.Program = &t.task
	p.Health = nil
	p.Seed += l.trials
	p.Timeout = t.timeout
	p.Env = map[string]string{}
	maps.Copy(p.Env, l.Plan.Env)
	maps.Copy(p.Env, t.env)
	if t.healthy {
		p.Inject = ""
	}
	job, err := programjob.New(&p)
	if err != nil {
		return outcome{}, err
	}
	finished, err := l.Trial(ctx, &p, supervise.Job{Worker: job})
	if err != nil {
		return outcome{}, err
	}
	l.backend = cmp.Or(finished.Backend, l.backend)
	o := outcome{Report: finished, began: job.Latest != nil}
	if o.began {
		o.at = *job.Latest
	}
	return o, nil
}

const canary = `thread canary
  malloc b 4KiB
  fill b null
  check b null
  device-sync`

// awaitHealth waits until the devices run a trivial program, and returns how long that run took.
func (l *Lab) awaitHealth(ctx context.Context) (time.Duration, error) {
	const attempts = 3
	p, err := program.Parse(canary)
	for attempt := 0; attempt < attempts && err == nil; attempt++ {
		select {
		case <-time.After(time.Duration(attempt) * l.Plan.Timeout / 2):
		case <-ctx.Done():
		}
		var o outcome
		o, err = l.try(ctx, trial{task: plan.Program{Program: p}, timeout: l.Plan.Timeout, healthy: true})
		if err == nil && (o.Verdict == report.Pass || ctx.Err() != nil) {
			return time.Duration(o.WallSeconds * float64(time.Second)), nil
		}
	}
	if err == nil {
		err = ErrWedged
	}
	return 0, err
}

// mayWedge reports whether a run met a fault that can leave a device stuck, or that a stuck one shows.
func mayWedge(faults ...report.Fault) bool {
	return slices.ContainsFunc(faults, func(f report.Fault) bool {
		return f.Kind == report.KindHang || f.Kind == report.KindCrash || f.Kind == report.KindAPIError
	})
}

// test runs a trial where the finding failed, updates its fault on a hit, and sees that the device is well
// afterwards. It also learns how short a hang timeout can be.
func (l *Lab) test(ctx context.Context, f *Finding, t trial) (o outcome, hit bool, err error) {
	const shortest, margin = 300 * time.Millisecond, 3
	t.task.Shift = f.shift
	t.timeout = cmp.Or(t.timeout, f.timeout, l.Plan.Timeout)
	if o, err = l.try(ctx, t); err != nil {
		return outcome{Report: &report.Report{}}, false, err
	}
	if mayWedge(o.Faults...) && !o.began && t.timeout < l.Plan.Timeout {
		// The short timeout is for the program's calls, and a busy host can take longer to start a process.
		t.timeout = l.Plan.Timeout
		return l.test(ctx, f, t)
	}
	if mayWedge(o.Faults...) && !o.began {
		return o, false, fmt.Errorf("%w (%s)", ErrWedged, o.Reason())
	}
	// Until a failure has been seen, a run that cannot test more likely has no device than has lost it.
	if mayWedge(o.Faults...) || o.untested() && f.Fault.Title != "" {
		var took time.Duration
		took, err = l.awaitHealth(ctx)
		if f.timeout == 0 && o.fault("") != nil && o.fault("").Kind == report.KindHang {
			f.timeout = min(max(shortest, margin*took), l.Plan.Timeout)
		}
	}
	if fault := o.fault(f.Fault.Title); fault != nil && (err == nil || f.Fault.Title == "") {
		f.Fault = *fault
		f.shift = &o.at.Shift
		hit = true
	}
	return o, hit, err
}

// A rate is how often fresh processes showed a failure. Runs that could not test are no tries.
type rate struct {
	Hits, Tries int
	// instead is the heading of a different fault that a run had, or why one could not test.
	instead string
}

// measure repeats a trial of a finding's program.
func (l *Lab) measure(ctx context.Context, f *Finding, t trial, runs int) (r rate, err error) {
	t.task.Program = f.Program
	for range runs {
		o, hit, err := l.test(ctx, f, t)
		switch {
		case err != nil || ctx.Err() != nil:
			return r, err
		case hit:
			r.Hits++
		case o.untested():
			r.instead = "could not run: " + o.Reason()
			continue
		case o.fault("") != nil:
			r.instead = "fails another way: " + o.fault("").Heading()
		}
		r.Tries++
	}
	return r, nil
}
