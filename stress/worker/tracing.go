package worker

import (
	"fmt"
	"sync"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/marker"
)

// tracing is what a worker does for tracers: it names threads, marks ranges, and writes the ledger.
type tracing struct {
	// ledger is nil unless the run has one.
	ledger *ledger.Writer
	// runNamed marks the one range that tells which run a trace is of.
	runNamed sync.Once
}

func (t *tracing) open(p *plan.Plan, system hipc.System) (err error) {
	if p.Ledger == "" {
		return nil
	}
	tracer := marker.Detect()
	t.ledger, err = ledger.Open(p.Ledger, ledger.Process{
		Scenario:  p.Scenario,
		Seed:      p.Seed,
		System:    system,
		Tracer:    tracer.Name,
		Requested: tracer.Requested,
		Markers:   marker.Library(),
		InHost:    p.InHost,
	})
	return err
}

func (t *tracing) close() error {
	if t.ledger == nil {
		return nil
	}
	return t.ledger.Close()
}

// attach names the calling OS thread, and makes the ledger record its calls.
func (t *tracing) attach(thread *Thread, index, device int) {
	name := fmt.Sprintf("stress-%d-gpu%d", index, device)
	marker.NameThread(name)
	if t.ledger == nil {
		return
	}
	thread.recorder = t.ledger.Recorder(name)
	thread.recorder.SetPosixThread(marker.PosixThread())
	thread.Doer = thread.recorder.Wrap(thread.Doer)
	t.runNamed.Do(func() {
		thread.Begin(ledger.RunName())
		thread.End()
	})
}

// Begin opens a named range: a phase, or a workload's turn within it. A tracer's range lies within the ledger's.
func (t *Thread) Begin(name string) {
	if t.recorder != nil {
		t.recorder.Begin(name)
	}
	marker.Push(name)
}

// End closes the innermost range.
func (t *Thread) End() {
	marker.Pop()
	if t.recorder != nil {
		t.recorder.End()
	}
}

// StartRange makes the host a [workload.Traced].
func (h laneHost) StartRange(name string) (stop func()) {
	recorder := h.lane.driver.Thread.recorder
	var number uint64
	if recorder != nil {
		number = recorder.Start(name)
	}
	id := marker.Start(name)
	return func() {
		marker.Stop(id)
		if recorder != nil {
			recorder.Stop(number)
		}
	}
}

// PauseTracer makes the host a [workload.Traced]. The tracer's pause lies within the ledger's.
func (h laneHost) PauseTracer() (resume func()) {
	if !marker.CanPause() {
		return nil
	}
	recorder := h.lane.driver.Thread.recorder
	if recorder != nil {
		recorder.Pause()
	}
	marker.Pause()
	return func() {
		marker.Resume()
		if recorder != nil {
			recorder.Resume()
		}
	}
}
