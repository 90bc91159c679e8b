package workload

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/report"
)

// This file is the harness for tests that drive one lane themselves, and so can see inside the package.

// fakeHost stands in for the runner.
type fakeHost struct {
	Host
	faults   []report.Fault
	warnings []string
}

func (b *fakeHost) Warn(text string) { b.warnings = append(b.warnings, text) }

func (b *fakeHost) Kernel(t *hipc.Thread, _ *hipc.Device, module, name string) *hipc.Kernel {
	image, err := kernels.Image(module, target.Host)
	t.Fail(err)
	return t.ModuleKernel(t.ModuleLoad(image), name)
}

func (b *fakeHost) Fault(f report.Fault) { b.faults = append(b.faults, f) }
func (*fakeHost) Pace() bool             { return true }

type tamper func(next hipc.Doer, c *hipc.Call) error

func runTampered(
	t *testing.T,
	name string,
	options map[string]string,
	iterations int,
	f tamper,
) ([]report.Fault, error) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	backend, err := cpu.Open()
	if err != nil {
		t.Fatal(err)
	}
	system, _ := backend.System()
	w, _ := Find(name)
	setup := w.NewSetup(options)
	host := &fakeHost{}
	setup.Devices = system.Devices
	setup.Lanes = len(system.Devices)
	l := NewLane(w, setup, system.Devices[0], hipc.DoerFunc(func(c *hipc.Call) error { return f(backend, c) }))
	l.Host, l.Stream = host, l.StreamCreate(hipc.StreamNonBlocking, 0)
	runner := w.Open(l)
	for ; l.Err() == nil && l.Iteration < uint64(iterations); l.Iteration++ {
		runner.Submit()
		if l.Err() == nil {
			runner.Check()
		}
	}
	l.Close()
	return host.faults, l.Err()
}

// nth applies f to the call of that number among those that match, and says whether there was one.
func nth(n int, match func(*hipc.Call) bool, f tamper) (_ tamper, struck *string) {
	struck = new(string)
	return func(next hipc.Doer, c *hipc.Call) error {
		if match(c) {
			n--
			if n == -1 {
				*struck = fmt.Sprintf("%v of %d bytes, %v", c.Op, c.Bytes, c.Kernel)
				return f(next, c)
			}
		}
		return next.Do(c)
	}, struck
}

func dropped(hipc.Doer, *hipc.Call) error { return nil }

func resized(by int) tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		other := *c
		other.Bytes += uint64(by)
		return next.Do(&other)
	}
}

// mustPass runs a workload as it is, and shows each call to `see`.
func mustPass(t *testing.T, name string, options map[string]string, iterations int, see func(*hipc.Call)) {
	t.Helper()
	faults, err := runTampered(t, name, options, iterations, func(next hipc.Doer, c *hipc.Call) error {
		see(c)
		return next.Do(c)
	})
	if len(faults) > 0 || err != nil {
		t.Fatalf("%s with %v: faults %v, error %v", name, options, faults, err)
	}
}

// firstFault runs one iteration, in which f strikes a launch of a kernel, counted from 0.
func firstFault(t *testing.T, name string, options map[string]string, kernel string, n int, f tamper) report.Fault {
	t.Helper()
	f, _ = nth(n, launchOf(kernel), f)
	faults, err := runTampered(t, name, options, 1, f)
	if len(faults) == 0 || err != nil {
		t.Fatalf("%s with launch %d of %s struck: faults %v, error %v", name, n, kernel, faults, err)
	}
	return faults[0]
}

func launchOf(kernel string) func(*hipc.Call) bool {
	return func(c *hipc.Call) bool { return c.Op == hipc.OpLaunch && c.Kernel.Name == kernel }
}

// withArgs changes a launch's arguments.
func withArgs(change func(args []uint64)) tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		change(c.Args[:c.NumArgs])
		return next.Do(c)
	}
}

// flipping flips a bit of the buffer in one of a launch's arguments, just before the launch runs.
func flipping(argument int, bit uint64) tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		err := next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
		hipc.View[byte](c.Args[argument]+bit/8, 1)[0] ^= 1 << (bit % 8)
		return errors.Join(err, next.Do(c))
	}
}
