// Package conformance is the one suite that every back end passes. Its checks are plain values, so that
// both go test and the selftest command run them.
//
// The suite is safe on a shared GPU: it uses a few megabytes, makes no invalid access, and every wait on
// the device has a deadline. No verdict depends on how fast the machine is.
package conformance

import (
	"cmp"
	"errors"
	"runtime"
	"slices"

	"hipstress/hipc"
)

// A Check is one promise of the [hipc] API.
type Check struct {
	Name string
	run  func(p *probe)
}

// Checks returns the suite, with what the others depend on first.
func Checks() []Check {
	return slices.Concat(memoryChecks(), kernelChecks(), streamChecks(), graphChecks(), refusalChecks())
}

// ProgramChecks returns the checks of the calls that only stream programs make. Runtimes get some of those wrong on
// healthy devices, so they are no part of testing a device.
func ProgramChecks() []Check { return slices.Concat(nodeChecks(), valueChecks(), virtualChecks()) }

// A Subject is a device to check.
type Subject struct {
	Device hipc.Device
	// Peer is another device that the checks may use, or the same one.
	Peer hipc.Device
	// Thread is called on each new locked thread, and calls work with the back end for that thread.
	Thread func(work func(hipc.Doer)) error
}

// Skipped is the reason why a check does not apply to its subject.
type Skipped string

func (s Skipped) Error() string { return string(s) }

// Broken says how a subject broke a check's promise.
type Broken string

func (b Broken) Error() string { return string(b) }

// Run carries out the check on a thread of its own. An error is a [Skipped], a [Broken], a call that the
// runtime should not have refused, or a reason why the check could not run.
func (c Check) Run(s Subject) error {
	err := s.onNewThread(func(t *hipc.Thread) {
		p := &probe{Thread: t, Device: s.Device, Peer: s.Peer, subject: s}
		p.SetDevice(s.Device.Index)
		defer p.close()
		c.run(p)
	})
	if refusal, ok := errors.AsType[*hipc.Error](err); ok && refusal.Code == hipc.CodeNotSupported {
		return Skipped(refusal.Error())
	}
	return err
}

func (s Subject) onNewThread(work func(*hipc.Thread)) (err error) {
	var trouble error
	done := make(chan struct{})
	go func() {
		defer close(done)      // Deferred, as work may end the goroutine.
		runtime.LockOSThread() // The thread ends with it, and so does its current device.
		trouble = s.Thread(func(d hipc.Doer) {
			t := hipc.NewThread(d)
			defer func() { err = t.Err() }()
			work(t)
		})
	}()
	<-done
	return cmp.Or(trouble, err)
}
