package worker

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/worker/inject"
	"hipstress/stress/worker/watch"
)

// Thread is a goroutine that is locked to its OS thread. Its calls are watched and recorded, and may have
// a fault planted in them.
type Thread struct {
	*hipc.Thread
	// Doer is what the calls go to.
	Doer hipc.Doer
	slot *watch.Slot
	// recorder is nil unless the run has a ledger.
	recorder *ledger.Recorder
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
	if w.Intercept != nil {
		t.Doer = w.Intercept(index, t.Doer)
	}
	w.tracing.attach(t, index, device)
	if t.recorder != nil {
		defer t.recorder.Close()
	}
	if w.injected != nil && w.injected.Wrap != nil {
		t.Doer = w.injected.Wrap(
			&inject.Site{Planter: w.planter, Thread: index, Device: device, Target: target},
			t.Doer,
		)
	}
	watched := watch.Wrap(t.Doer, t.slot, &w.latency, w.streams)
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

// AtBarrier is [Thread.Idle] for a wait at a program's barrier, which reports then show as such.
func (t *Thread) AtBarrier(wait func()) {
	t.slot.Doing(watch.AtBarrier)
	wait()
	t.slot.Doing(watch.Computing)
}

// Beat marks progress in host work.
func (t *Thread) Beat() { t.slot.Doing(watch.Computing) }

// Note sets a short line that reports of hangs and crashes show with the thread.
func (t *Thread) Note(text string) { t.slot.Note(text) }

// Blame records the error that stopped a thread or a lane, and reports whether that is a fault. An error of the
// runtime's is a fault at the given place, unless it shows only that the device cannot be used for the test.
// Blame ignores nil.
func (w *Worker) Blame(err error, place func(report.Fault) report.Fault) (isFault bool) {
	if err == nil {
		return false
	}
	f := place(report.NewFault(report.KindAPIError, "", err.Error()))
	failed, fromRuntime := errors.AsType[*hipc.Error](err)
	if !fromRuntime || isHostTrouble(failed.Code) {
		w.CannotTest(f.Device, err)
		return false
	}
	f.Title = fmt.Sprintf("%s failed with error %d", failed.Call, failed.Code)
	w.Fault(f)
	return true
}

// Error codes that are about the host or its set-up. HIP and CUDA agree on their numbers.
const (
	codeDeviceInUse      = 46
	codeInvalidPTX       = 218
	codeNoCompiler       = 221
	codeNewerPTX         = 222
	codeNotLoaded        = 303
	codeSystemCallFailed = 304
	codeDaemonsNotReady  = 802
	codeNoMPS            = 805
	codeMPSNotReady      = 807
	codeMPSClients       = 808
	codeMPSConnections   = 809
)

var hostTroubles = []hipc.Code{
	hipc.CodeOutOfMemory, hipc.CodeNotSupported, hipc.CodeNoBinaryForGPU, hipc.CodeInvalidImage,
	codeDeviceInUse, codeInvalidPTX, codeNoCompiler, codeNewerPTX, codeNotLoaded, codeSystemCallFailed,
	codeDaemonsNotReady, codeNoMPS, codeMPSNotReady, codeMPSClients, codeMPSConnections,
}

// isHostTrouble reports whether an error is about the host or its set-up, and says nothing against the device.
func isHostTrouble(code hipc.Code) bool { return slices.Contains(hostTroubles, code) }
