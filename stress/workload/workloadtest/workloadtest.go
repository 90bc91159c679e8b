// Package workloadtest drives one lane of a workload on the emulator, for tests that tamper with its calls.
package workloadtest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/kernels"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// Elements is the size of a workload whose work follows [workload.Setup.Elements]. It is more than one block, and no
// multiple of a vector's width.
const Elements = 4099

// Host stands in for the runner, and keeps what a lane tells it.
type Host struct {
	Faults   []report.Fault
	Warnings []string

	// doer takes the calls of the threads that the lane spawns.
	doer  hipc.Doer
	image func(module string) (*hipc.Image, error)
}

// Kernel loads a kernel for the emulator.
func (h *Host) Kernel(t *hipc.Thread, device *hipc.Device, module, name string) *hipc.Kernel {
	if h.image == nil {
		handle, _ := kernels.Load(t, module, device.Arch)
		return t.ModuleKernel(handle, name)
	}
	image, err := h.image(module)
	t.Fail(err)
	return t.ModuleKernel(t.ModuleLoad(image), name)
}

// Fault keeps a fault.
func (h *Host) Fault(f report.Fault) { h.Faults = append(h.Faults, f) }

// Warn keeps a warning.
func (h *Host) Warn(text string) { h.Warnings = append(h.Warnings, text) }

// Note drops a note.
func (*Host) Note(string) {}

// Print drops a line.
func (*Host) Print(string) {}

// Pace lets every iteration run to its end.
func (*Host) Pace() bool { return true }

// Spawn runs f on the caller's own thread.
func (h *Host) Spawn(f func(*hipc.Thread)) error {
	t := hipc.NewThread(h.doer)
	f(t)
	return t.Err()
}

// A Tamper stands between a lane and the emulator, which is next.
type Tamper func(next hipc.Doer, c *hipc.Call) error

// Untouched passes a call on.
func Untouched(next hipc.Doer, c *hipc.Call) error { return next.Do(c) }

// A Trial is a run of one lane on the emulator's first device.
type Trial struct {
	Workload   *workload.Workload
	Options    map[string]string
	Seed       uint64
	Iterations int
	// Elements, if set, replaces the constant of that name.
	Elements uint64
	// StopAtFault ends the run with the first iteration that has a fault.
	StopAtFault bool
	Tamper      Tamper
	// Image, if set, supplies the modules in place of the program's own.
	Image func(module string) (*hipc.Image, error)
}

// Result is what came of a [Trial].
type Result struct {
	Faults []report.Fault
	Tally  workload.Tally
	Err    error
}

// Run runs the trial.
func (t Trial) Run() Result {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	backend, err := cpu.Open()
	if err != nil {
		return Result{Err: err}
	}
	system, _ := backend.System()
	setup := t.Workload.NewSetup(t.Options)
	setup.Seed = t.Seed
	setup.Elements = cmp.Or(t.Elements, Elements)
	setup.Devices = system.Devices
	if t.Workload.Together {
		setup.Devices = system.Devices[:1]
	}
	setup.Lanes = len(setup.Devices)
	setup.Threads = 1
	setup.Streams = 1
	host := &Host{image: t.Image, doer: hipc.DoerFunc(func(c *hipc.Call) error { return t.Tamper(backend, c) })}
	l := workload.NewLane(t.Workload, setup, system.Devices[0], host.doer)
	l.Host = host
	l.Stream = l.StreamCreate(hipc.StreamNonBlocking, 0)
	if t.Workload.Prepare != nil {
		l.Shared, err = t.Workload.Prepare(setup)
		if err != nil {
			return Result{Err: err}
		}
		defer l.Shared.Close()
	}
	runner := t.Workload.Open(l)
	goOn := func() bool { return l.Err() == nil && (!t.StopAtFault || len(host.Faults) == 0) }
	for ; goOn() && l.Iteration < uint64(t.Iterations); l.Iteration++ {
		runner.Submit()
		if l.Err() == nil {
			runner.Check()
		}
	}
	l.Close()
	return Result{Faults: host.Faults, Tally: l.Tally, Err: l.Err()}
}

// Run runs a [Trial], and returns its faults and its error.
func Run(
	t *testing.T, w *workload.Workload, options map[string]string, iterations int, tamper Tamper,
) ([]report.Fault, error) {
	t.Helper()
	result := Trial{Workload: w, Options: options, Iterations: iterations, Tamper: tamper}.Run()
	return result.Faults, result.Err
}

// Nth applies tamper to the call of that number, counted from 0, among those that match. Once there has been such a
// call, struck describes it.
func Nth(n int, match func(*hipc.Call) bool, tamper Tamper) (_ Tamper, struck *string) {
	struck = new(string)
	return func(next hipc.Doer, c *hipc.Call) error {
		if match(c) {
			n--
			if n == -1 {
				*struck = fmt.Sprintf("%v of %d bytes, %v", c.Op, c.Bytes, c.Kernel)
				return tamper(next, c)
			}
		}
		return next.Do(c)
	}, struck
}

// Drop accepts a call and does nothing.
func Drop(hipc.Doer, *hipc.Call) error { return nil }

// Resize makes a copy longer by so many bytes.
func Resize(by int) Tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		other := *c
		other.Bytes += uint64(by)
		return next.Do(&other)
	}
}

// MustPass runs a workload as it is, and shows each call to `see`.
func MustPass(t *testing.T, w *workload.Workload, options map[string]string, iterations int, see func(*hipc.Call)) {
	t.Helper()
	faults, err := Run(t, w, options, iterations, func(next hipc.Doer, c *hipc.Call) error {
		see(c)
		return next.Do(c)
	})
	if len(faults) > 0 || err != nil {
		t.Fatalf("%s with %v: faults %v, error %v", w.Name, options, faults, err)
	}
}

// FirstFault runs one iteration, in which tamper strikes a launch of a kernel, counted from 0.
func FirstFault(
	t *testing.T, w *workload.Workload, options map[string]string, kernel string, n int, tamper Tamper,
) report.Fault {
	t.Helper()
	tamper, _ = Nth(n, LaunchOf(kernel), tamper)
	faults, err := Run(t, w, options, 1, tamper)
	if len(faults) == 0 || err != nil {
		t.Fatalf("%s with launch %d of %s struck: faults %v, error %v", w.Name, n, kernel, faults, err)
	}
	return faults[0]
}

// LaunchOf matches the launches of a kernel.
func LaunchOf(kernel string) func(*hipc.Call) bool {
	return func(c *hipc.Call) bool { return c.Op == hipc.OpLaunch && c.Kernel.Name == kernel }
}

// WithArgs changes a launch's arguments.
func WithArgs(change func(args []uint64)) Tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		change(c.Args[:c.NumArgs])
		return next.Do(c)
	}
}

// FlipBit flips a bit of the buffer in one of a launch's arguments, just before the launch runs.
func FlipBit(argument int, bit uint64) Tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		err := next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
		hipc.View[byte](c.Args[argument]+bit/8, 1)[0] ^= 1 << (bit % 8)
		return errors.Join(err, next.Do(c))
	}
}

// Shortfall counts as a warning.
func (h *Host) Shortfall(_ *report.Rule, text string) { h.Warn(text) }
