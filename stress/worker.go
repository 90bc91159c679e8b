// Package stress is the worker: it opens a back end and runs a job on locked threads, telling the
// supervisor as it goes. The main job runs a plan's phases.
package stress

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"hipstress/hipc"
	"hipstress/stress/inject"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/watch"
)

// Job is something that a worker can do, named by [plan.Plan.Job].
type Job struct {
	// Cold is set if the job's own calls must be the first that its process makes.
	Cold bool
	// Run calls [Worker.Open], and does the work on threads from [Worker.Thread]. It records what it
	// finds as faults. An error means that it could not test.
	Run func(w *Worker) error
}

var jobs = map[plan.Job]Job{"": {Run: runPhases}}

// RegisterJob adds a job. It is for a package's initialisation, and returns the name.
func RegisterJob(name plan.Job, j Job) plan.Job {
	jobs[name] = j
	return name
}

// FindJob returns the job of that name.
func FindJob(name plan.Job) Job { return jobs[name] }

// Worker is one process's part in a run. Its methods are safe for concurrent use.
type Worker struct {
	Plan *plan.Plan
	// Process numbers the workers of a job that runs several alike.
	Process int
	// Backend and Opened are set by Open.
	Backend hipc.Backend
	Opened

	order   *Order
	board   *watch.Board
	latency watch.Latencies
	planter *inject.Planter
	kind    *inject.Kind
	taps    []Tap
	modules modules

	mu     sync.Mutex
	out    *json.Encoder
	said   map[Problem]bool
	faults map[faultKey]*repeats
}

// errReported ends a job whose trouble the supervisor has been told of.
var errReported = errors.New("reported already")

// Serve carries out an order, and writes messages to out.
func Serve(order *Order, board *watch.Board, out io.Writer) {
	w := &Worker{
		Plan: &order.Plan, Process: order.Process, order: order, board: board,
		out: json.NewEncoder(out), said: map[Problem]bool{}, faults: map[faultKey]*repeats{},
	}
	run := jobs[w.Plan.Job].Run
	if order.Probe {
		run = (*Worker).Open
	}
	stop := every(time.Second, w.flush)
	w.Problem(report.Nowhere, guarded(func() error { return run(w) }))
	board.Main().Doing(watch.Exiting)
	for _, tap := range w.taps {
		w.Problem(report.Nowhere, tap.Close())
	}
	stop()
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
			err = fmt.Errorf("hipstress panicked, which is its own bug: %v\n%s", p, debug.Stack())
		}
	}()
	return f()
}

// Open loads the back end and selects the devices. From then on the calling goroutine counts as idle.
func (w *Worker) Open() error {
	if w.Plan.Inject != "" && !w.order.Probe {
		var err error
		if w.kind, err = inject.Find(w.Plan.Inject); err != nil {
			return err
		}
		if w.kind.AtExit && w.Plan.SingleProcess {
			return w.misuse(
				fmt.Errorf(
					"--inject %s strikes after the report when there is a single process; leave out --single-process or the tracer",
					w.kind.Name,
				),
			)
		}
		w.planter = &inject.Planter{
			Seed:     w.Plan.Seed,
			Announce: func(detail string) { w.send(Message{Planted: detail}) },
		}
		if w.kind.Start != nil {
			w.kind.Start(w.planter)
		}
	}
	if err := w.openBackend(); err != nil || w.order.Probe {
		return err
	}
	if w.kind != nil {
		w.planter.Emulated = w.Backend.Name() == "cpu"
		if w.kind.EmulatorOnly && !w.planter.Emulated {
			return w.misuse(fmt.Errorf("--inject %s could harm a real GPU; use it with --backend cpu", w.kind.Name))
		}
	}
	for _, open := range tapOpeners {
		tap, err := open(w)
		if err != nil {
			return err
		}
		if tap != nil {
			w.taps = append(w.taps, tap)
		}
	}
	w.board.Main().Doing(watch.Idle)
	return nil
}

func (w *Worker) openBackend() (err error) {
	if w.order.Opened != nil {
		w.Opened = *w.order.Opened
		w.Backend, err = loadBackend(w.System.Backend)
		return err
	}
	if w.Backend, w.System, err = w.findBackend(); err != nil {
		return err
	}
	enough := w.expectDevices(len(w.System.Devices))
	if w.Selected, err = selectDevices(w.Plan, w.System.Devices); err != nil {
		if !enough {
			return err // The device may be the one that is missing.
		}
		return w.misuse(err)
	}
	w.send(Message{Opened: &w.Opened})
	return nil
}

func (w *Worker) misuse(err error) error {
	w.send(Message{Usage: err.Error()})
	return errReported
}

// Owns reports whether this worker drives a selected device.
func (w *Worker) Owns(device int) bool { return w.order.Own == nil || *w.order.Own == device }

// Stopping reports whether the job is to finish what it has queued, and end.
func (w *Worker) Stopping() bool { return w.board.Stopping(report.Nowhere) }
