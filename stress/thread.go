package stress

import (
	"errors"
	"fmt"
	"runtime"

	"hipstress/hipc"
	"hipstress/stress/inject"
	"hipstress/stress/report"
	"hipstress/stress/watch"
)

// A Tap sees a worker's calls as the runtime gets them.
type Tap interface {
	// Thread is called on each locked thread, before its first call.
	Thread(index, device int) ThreadTap
	// Close is called after the job. An error means that the run could not test.
	Close() error
}

// ThreadTap is a tap's part for one thread.
type ThreadTap interface {
	Wrap(next hipc.Doer) hipc.Doer
	// Begin and End enclose a named range: a phase, or a workload's turn within it.
	Begin(name string)
	End()
	Close()
}

var tapOpeners []func(*Worker) (Tap, error)

// RegisterTap adds a tap, for a package's initialisation. Each worker calls open once its back end is
// open, and takes a nil Tap to mean that this run needs none.
func RegisterTap(open func(*Worker) (Tap, error)) struct{} {
	tapOpeners = append(tapOpeners, open)
	return struct{}{}
}

// Thread is a goroutine that is locked to its OS thread. Its calls are watched and tapped, and may have
// a fault planted in them.
type Thread struct {
	*hipc.Thread
	// Doer is what the calls go to.
	Doer hipc.Doer
	slot *watch.Slot
	taps []ThreadTap
}

// Thread locks the calling goroutine to its OS thread for good, and runs f there. It makes no runtime
// call itself: device only places the thread in reports until f selects one. A panic becomes an error.
func (w *Worker) Thread(index, device int, target inject.Target, f func(*Thread) error) error {
	runtime.LockOSThread()
	t := &Thread{Doer: w.Backend, slot: w.board.Take(index, device)}
	if t.slot == nil {
		return errors.New("one process cannot watch so many threads; ask for fewer")
	}
	defer t.slot.Release()
	for _, tap := range w.taps {
		own := tap.Thread(index, device)
		defer own.Close()
		t.taps = append(t.taps, own)
		t.Doer = own.Wrap(t.Doer)
	}
	if w.kind != nil && w.kind.Wrap != nil {
		t.Doer = w.kind.Wrap(&inject.Site{Planter: w.planter, Thread: index, Device: device, Target: target}, t.Doer)
	}
	watched := watch.Wrap(t.Doer, t.slot, &w.latency)
	defer watched.Flush()
	t.Doer = watched
	t.Thread = hipc.NewThread(watched)
	return guarded(func() error { return f(t) })
}

// OnDevice runs f on a new [Worker.Thread] that has selected the device, waits for that thread to end, and
// returns its error.
func (w *Worker) OnDevice(index, device int, target inject.Target, f func(*Thread)) error {
	result := make(chan error)
	go func() {
		result <- w.Thread(index, device, target, func(t *Thread) error {
			t.SetDevice(device)
			f(t)
			return t.Err()
		})
	}()
	return <-result
}

// Idle runs f, which waits for other threads, without that counting as a hang of this one.
func (t *Thread) Idle(f func()) {
	t.slot.Doing(watch.Idle)
	f()
	t.slot.Doing(watch.Computing)
}

// Beat marks progress in host work.
func (t *Thread) Beat() { t.slot.Doing(watch.Computing) }

// Note sets a short line that reports of hangs and crashes show with the thread.
func (t *Thread) Note(text string) { t.slot.Note(text) }

// Begin opens a named range for tracers.
func (t *Thread) Begin(name string) {
	for _, tap := range t.taps {
		tap.Begin(name)
	}
}

// End closes the innermost range.
func (t *Thread) End() {
	for _, tap := range t.taps {
		tap.End()
	}
}

// Blame records the error that stopped a thread or a lane. One from the runtime is a fault at the given
// place, unless it shows only that the device cannot be used for the test. Blame ignores nil.
func (w *Worker) Blame(err error, place func(report.Fault) report.Fault) {
	if err == nil {
		return
	}
	e, fromRuntime := errors.AsType[*hipc.Error](err)
	if !fromRuntime || cannotTest(e.Code) {
		w.Problem(place(report.NewFault("", "", "")).Device, err)
		return
	}
	w.Fault(
		place(
			report.NewFault(report.KindAPIError, fmt.Sprintf("%s failed with error %d", e.Call, e.Code), err.Error()),
		),
	)
}

// cannotTest reports whether an error is about the host or its set-up, and says nothing against the device.
func cannotTest(code hipc.Code) bool {
	const (
		deviceInUse, invalidPTX, noCompiler, newerPTX    = 46, 218, 221, 222
		codeNotLoaded, systemCallFailed, daemonsNotReady = 303, 304, 802
		noMPS, mpsNotReady, mpsClients, mpsConnections   = 805, 807, 808, 809
	)
	switch code {
	case hipc.CodeOutOfMemory, hipc.CodeNotSupported, hipc.CodeNoBinaryForGPU, hipc.CodeInvalidImage,
		deviceInUse, invalidPTX, noCompiler, newerPTX, codeNotLoaded, systemCallFailed, daemonsNotReady,
		noMPS, mpsNotReady, mpsClients, mpsConnections:
		return true
	default:
		return false
	}
}
