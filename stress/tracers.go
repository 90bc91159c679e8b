package stress

import (
	"fmt"
	"sync"

	"hipstress/hipc"
	"hipstress/stress/ledger"
	"hipstress/stress/marker"
)

var _ = RegisterTap(func(w *Worker) (Tap, error) {
	path := w.Plan.Ledger
	if path == "" {
		return &tracerTap{}, nil
	}
	tracer := marker.Detect()
	writer, err := ledger.Open(path, ledger.Process{
		Scenario: w.Plan.Scenario, Seed: w.Plan.Seed, System: w.System,
		Tracer: tracer.Name, Requested: tracer.Requested, Markers: marker.Library(),
	})
	return &tracerTap{ledger: writer}, err
})

// tracerTap names threads and sends ranges to a tracer, and writes the ledger if the run has one.
type tracerTap struct {
	ledger *ledger.Writer
	named  sync.Once
}

func (t *tracerTap) Thread(index, device int) ThreadTap {
	name := fmt.Sprintf("stress-%d-gpu%d", index, device)
	marker.NameThread(name)
	if t.ledger == nil {
		return markedThread{}
	}
	thread := recordedThread{t.ledger.Recorder(name)}
	t.named.Do(func() {
		thread.Begin(ledger.RunName())
		thread.End()
	})
	return thread
}

func (t *tracerTap) Close() error {
	if t.ledger == nil {
		return nil
	}
	return t.ledger.Close()
}

type markedThread struct{}

func (markedThread) Wrap(next hipc.Doer) hipc.Doer { return next }
func (markedThread) Begin(name string)             { marker.Push(name) }
func (markedThread) End()                          { marker.Pop() }
func (markedThread) Close()                        {}

// recordedThread keeps a tracer's range within the ledger's.
type recordedThread struct{ *ledger.Recorder }

func (t recordedThread) Begin(name string) {
	t.Recorder.Begin(name)
	marker.Push(name)
}

func (t recordedThread) End() {
	marker.Pop()
	t.Recorder.End()
}
