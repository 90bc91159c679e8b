// Package supervise runs a plan in worker processes and makes its report. Nothing interrupts a stuck
// runtime call, so the watchdog has to be another process, and that process never loads the runtime.
package supervise

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress"
	"hipstress/stress/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/watch"
)

const (
	tick = 100 * time.Millisecond
	// longestTick is the most that one tick counts towards a hang. More means that the run was suspended.
	longestTick = 500 * time.Millisecond
	// killWait is how long a killed worker may take to die before the run goes on without it.
	killWait = time.Second
)

// Options are the parts of a run that are not in its plan. The zero value runs quietly.
type Options struct {
	// Version and Replay go into the report.
	Version, Replay string
	Observers       []Observer
	// Processes, if more than 1, is the number of workers that all run the same job.
	Processes int
	// Result receives what a job emits, in order for each process.
	Result func(process int, result json.RawMessage)
	// Print receives the lines that workloads print.
	Print func(line string)
	// Stderr receives what workers and their runtime write to either stream.
	Stderr io.Writer
	// Abort ends the run at once when it is closed.
	Abort <-chan struct{}
}

// Results makes an [Options.Result] that decodes what a job emits. A result that cannot be read is dropped,
// so the receiver has to take a missing one for work that was not done.
func Results[T any](receive func(T)) func(int, json.RawMessage) {
	return func(_ int, data json.RawMessage) {
		var result T
		if json.Unmarshal(data, &result) == nil {
			receive(result)
		}
	}
}

// Observer follows a run. Its functions are called on the watchdog's goroutine, so they must be quick,
// and they may add to the report. Any may be nil.
type Observer struct {
	// Start is called once the devices are known. In a burn-in, no work has begun on them yet.
	Start func(*Supervisor)
	// Tick is called as the run begins, and then ten times a second.
	Tick func(*Supervisor)
	// End is called when the workers are gone, before the verdict is reached.
	End func(*Supervisor)
}

// UsageError is a plan that turned out to be wrong once the devices were known. Nothing ran.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Supervisor is a run in progress.
type Supervisor struct {
	Plan   *plan.Plan
	Report *report.Report

	options Options
	events  chan event
	// over is closed when nothing reads events any more.
	over    chan struct{}
	workers []*worker
	record
	usage                 error
	interrupted, stopping bool
	dropped               map[int]bool
}

// Runner runs one plan, with the contract of [Run].
type Runner func(context.Context, plan.Plan, Options) (*report.Report, error)

// Run carries out a plan. Cancelling ctx drains the work and ends the run as interrupted. The only error
// is a [UsageError]. Runs may be concurrent, unless they are SingleProcess.
func Run(ctx context.Context, p plan.Plan, options Options) (*report.Report, error) {
	s := &Supervisor{
		Plan: &p, Report: newReport(&p, &options), options: options,
		events: make(chan event, 64), over: make(chan struct{}), dropped: map[int]bool{},
	}
	defer close(s.over)
	probe := p.BurnIn || stress.FindJob(p.Job).Cold || options.Processes > 1
	s.start(&stress.Order{Plan: p, Probe: probe})
	s.watch(ctx)
	if probe && s.opened != nil && !s.stopping && s.workers[0].clean {
		s.startWorkers()
		s.watch(ctx)
	}
	s.interrupted = s.interrupted || ctx.Err() != nil
	s.notify(func(o *Observer) func(*Supervisor) { return o.End })
	if s.usage != nil {
		return nil, s.usage
	}
	s.conclude()
	return s.Report, nil
}

func (s *Supervisor) startWorkers() {
	// A device that an observer has dropped is not even a peer, since that would put a context on it.
	s.opened.Selected = slices.DeleteFunc(s.opened.Selected, func(d hipc.Device) bool { return s.dropped[d.Index] })
	if len(s.opened.Selected) == 0 {
		return
	}
	s.layOut()
	if s.Plan.BurnIn && !s.Plan.SingleProcess {
		for _, d := range s.opened.Selected {
			s.start(&stress.Order{Plan: *s.Plan, Opened: s.opened, Own: &d.Index})
		}
		return
	}
	for i := range max(s.options.Processes, 1) {
		s.start(&stress.Order{Plan: *s.Plan, Opened: s.opened, Process: i})
	}
}

// watch returns when every worker has ended or been given up.
func (s *Supervisor) watch(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	interrupt := ctx.Done()
	abort := s.options.Abort
	last := time.Now()
	s.notify(func(o *Observer) func(*Supervisor) { return o.Tick })
	for slices.ContainsFunc(s.workers, func(w *worker) bool { return !w.ended }) {
		select {
		case e := <-s.events:
			s.handle(ctx, e)
		case <-interrupt:
			interrupt = nil
			s.interrupted = true
			s.stop()
		case <-abort:
			abort = nil
			s.interrupted = true
			s.warnOfStalls()
			s.killAll(0)
		case <-ticker.C:
			elapsed := min(time.Since(last), longestTick)
			last = time.Now()
			s.look(elapsed)
			s.notify(func(o *Observer) func(*Supervisor) { return o.Tick })
		}
	}
}

func (s *Supervisor) handle(ctx context.Context, e event) {
	switch w := e.worker; {
	case w.ended:
	case e.message != nil:
		w.done = w.done || e.message.Done
		s.fold(w, e.message)
	default:
		// A signal to the whole process group can reach a worker before it has learnt to ignore it.
		if !w.killed && (ctx.Err() == nil || !e.death.byInterrupt()) {
			s.mourn(w, e.death)
		}
		w.end()
	}
}

func (s *Supervisor) look(elapsed time.Duration) {
	for _, w := range s.workers {
		switch {
		case w.ended:
		case w.killed && time.Now().After(w.giveUp):
			if w.process != nil && !s.interrupted {
				s.Report.Warnings = append(
					s.Report.Warnings,
					fmt.Sprintf(
						"worker process %d has not died of SIGKILL; the driver may be holding it",
						w.process.Pid,
					),
				)
			}
			w.end()
		case !w.killed && !w.log.heldUp() && w.watchdog.Look(elapsed):
			s.hang(w)
			w.kill(killWait)
		}
	}
	if limit := s.Plan.Deadline; limit > 0 && time.Since(s.Report.Started) > limit && s.killAll(killWait) {
		s.problem(report.Nowhere, "the run had not finished at its deadline of "+display.Seconds(limit.Seconds()))
	}
}

func (s *Supervisor) notify(which func(*Observer) func(*Supervisor)) {
	s.refresh()
	for i := range s.options.Observers {
		if f := which(&s.options.Observers[i]); f != nil {
			f(s)
		}
	}
	if s.Plan.FailFast && len(s.Report.Faults) > 0 {
		s.stop()
	}
}

// stop lets every worker finish what it has queued, and end.
func (s *Supervisor) stop() {
	s.stopping = true
	s.eachBoard((*watch.Board).Stop)
}

func (s *Supervisor) eachBoard(f func(*watch.Board)) {
	for _, w := range s.workers {
		if !w.ended {
			f(w.board)
		}
	}
}

// killAll reports whether any worker was left to kill.
func (s *Supervisor) killAll(wait time.Duration) (left bool) {
	s.stopping = true
	for _, w := range s.workers {
		if !w.ended && !w.killed {
			w.kill(wait)
			left = true
		}
	}
	return left
}

// Drop takes the load off a device for the rest of the run, or keeps it from starting. The device is then
// untested for the given reason, unless it has a fault. It is for observers.
func (s *Supervisor) Drop(device int, reason string) {
	s.dropped[device] = true
	s.problem(device, reason)
	s.eachBoard(func(b *watch.Board) { b.Drop(device) })
}
