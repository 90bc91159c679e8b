// Package worker is the worker process: it opens a back end, runs a job's work on locked threads and their
// lanes, and tells the supervisor what happens. It reaches no verdict.
package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/worker/inject"
	"hipstress/stress/worker/watch"
)

// Worker is one process's part in a run. Its methods are safe for concurrent use.
type Worker struct {
	Plan *plan.Plan
	// Process numbers the workers of a job that runs several alike.
	Process int
	// Backend and Opened are set by Open.
	Backend hipc.Backend
	Opened
	// Intercept, if set before the first thread starts, comes between each thread and the back end. With it a test
	// can see or change the calls of a real run.
	Intercept func(thread int, next hipc.Doer) hipc.Doer

	order   *Order
	board   *watch.Board
	latency watch.Latencies
	streams *watch.Streams
	// injected is the kind of fault to plant, or nil, and planter what its wrappers share.
	injected *inject.Kind
	planter  *inject.Planter
	tracing  tracing
	modules  modules

	mu           sync.Mutex
	out          *json.Encoder
	sentFindings map[findingKey]bool
	floods       map[floodKey]*flood
}

// errReported ends a job whose trouble the supervisor has been told of.
var errReported = errors.New("reported already")

// Serve carries out an order, and writes messages to out. Run is the work of the order's job.
func Serve(order *Order, run func(*Worker) error, board *watch.Board, out io.Writer) {
	w := &Worker{
		Plan:         &order.Plan,
		Process:      order.Process,
		order:        order,
		board:        board,
		streams:      watch.NewStreams(board),
		out:          json.NewEncoder(out),
		sentFindings: map[findingKey]bool{},
		floods:       map[floodKey]*flood{},
	}
	if order.Probe {
		run = (*Worker).Open
	}
	stopFlushing := every(time.Second, w.flush)
	w.CannotTest(report.Nowhere, guarded(func() error { return run(w) }))
	board.Main().Doing(watch.Exiting)
	if err := w.tracing.close(); err != nil {
		w.CannotTest(report.Nowhere, causedError{report.CauseOutput, err})
	}
	stopFlushing()
	w.send(Message{Done: true})
}

// every calls f at intervals, and a last time when it is stopped.
func every(interval time.Duration, f func()) (stop func()) {
	ticker := time.NewTicker(interval)
	quit := make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				f()
			case <-quit:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		quit <- struct{}{}
		f()
	}
}

// guarded turns a panic into an error, so that a bug in hipstress is never blamed on a device.
func guarded(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			bug := fmt.Errorf("hipstress panicked, which is its own bug: %v\n%s", p, debug.Stack())
			err = causedError{report.CauseInternal, bug}
		}
	}()
	return f()
}

// Open loads the back end and selects the devices. From then on the calling goroutine counts as idle.
func (w *Worker) Open() error {
	w.send(Message{Loading: true})
	if w.order.Probe {
		return w.openBackend()
	}
	if err := w.startInjection(); err != nil {
		return err
	}
	if err := w.openBackend(); err != nil {
		return err
	}
	if w.injected != nil {
		w.planter.Emulated = w.Backend.Name() == "cpu"
		if w.injected.EmulatorOnly && !w.planter.Emulated {
			return w.misuse(fmt.Errorf("--inject %s could harm a real GPU; use it with --backend cpu", w.injected.Name))
		}
	}
	if err := w.tracing.open(w.Plan, w.System); err != nil {
		return causedError{report.CauseOutput, err}
	}
	w.board.Main().Doing(watch.Idle)
	return nil
}

// startInjection prepares the plan's planted fault, if it has one. Some kinds must start before the runtime does.
func (w *Worker) startInjection() error {
	if w.Plan.Inject == "" {
		return nil
	}
	kind, err := inject.Find(w.Plan.Inject)
	if err != nil {
		return err
	}
	if kind.AtExit && w.Plan.SingleProcess {
		return w.misuse(fmt.Errorf("--inject %s strikes after the report when there is a single process; "+
			"leave out --single-process or the tracer", kind.Name))
	}
	w.injected = kind
	w.planter = &inject.Planter{
		Seed:     w.Plan.Seed,
		Announce: func(detail string) { w.send(Message{Planted: detail}) },
	}
	if kind.Start != nil {
		kind.Start(w.planter)
	}
	return nil
}

func (w *Worker) openBackend() (err error) {
	if w.order.Opened != nil {
		w.Opened = *w.order.Opened
		w.Backend, err = loadBackend(w.System.Backend)
		return err
	}
	w.Backend, w.System, err = w.findBackend()
	if _, hasCause := errors.AsType[causedError](err); hasCause {
		return err
	}
	if err != nil {
		return causedError{report.CauseNoDevice, err}
	}
	enough := w.expectDevices(len(w.System.Devices))
	w.Selected, err = SelectDevices(w.Plan, w.System.Devices)
	switch {
	case err != nil && !enough:
		return causedError{report.CauseNoDevice, err} // The device that was named may be the one that is missing.
	case err != nil:
		return w.misuse(err)
	}
	w.send(Message{Opened: &w.Opened})
	return nil
}

// misuse tells the supervisor that a flag is wrong, and returns the error that ends the job.
func (w *Worker) misuse(err error) error {
	w.send(Message{Usage: err.Error()})
	return errReported
}

// Stopping reports whether the job is to finish what it has queued, and end.
func (w *Worker) Stopping() bool { return w.board.Stopping(report.Nowhere) }
