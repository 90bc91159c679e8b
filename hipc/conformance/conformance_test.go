package conformance

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/hipc/gpu"
	"hipstress/kernels/target"
)

// subject is a back end's first device, with its last as the peer.
func subject(t *testing.T, b hipc.Backend, wrap func(c *hipc.Call) error) Subject {
	t.Helper()
	system, err := b.System()
	if err != nil {
		t.Skip(err)
	}
	return Subject{system.Devices[0], system.Devices[len(system.Devices)-1], func(work func(hipc.Doer)) error {
		work(hipc.DoerFunc(wrap))
		return nil
	}}
}

func emulator(t *testing.T) hipc.Backend {
	t.Helper()
	b, err := cpu.Open()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func skipped(err error) bool {
	_, ok := errors.AsType[Skipped](err)
	return ok
}

func runSuite(t *testing.T, s Subject) {
	t.Helper()
	for _, c := range append(Checks(), ProgramChecks()...) {
		t.Run(c.Name, func(t *testing.T) {
			if err := c.Run(s); skipped(err) && s.Device.Arch != "cpu" {
				t.Skip(err)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestEmulator(t *testing.T) {
	for _, wave := range []string{"32", "64"} {
		t.Run("wave"+wave, func(t *testing.T) {
			t.Setenv(cpu.WaveVariable, wave)
			b := emulator(t)
			var used sync.Map
			runSuite(t, subject(t, b, func(c *hipc.Call) error {
				used.Store(c.Op, true)
				return b.Do(c)
			}))
			for _, op := range hipc.Ops() {
				if op.IsCollective() {
					continue // The collective workload is what tests this optional library.
				}
				// These take a second process, so the patterns and the fuzzer are what tests them.
				needsProcess := strings.HasPrefix(op.String(), "hipIpc")
				// These go to optional libraries, which the gemm and tracer workloads test.
				needsLibrary := strings.HasPrefix(op.String(), "hipblasLt") || op == hipc.OpRegisteredKernel
				if _, ok := used.Load(op); !ok && !needsProcess && !needsLibrary {
					t.Errorf("no check calls %v", op)
				}
			}
		})
	}
}

func TestGPUs(t *testing.T) {
	for name, open := range map[string]func() (hipc.Backend, error){"hip": gpu.OpenHIP, "cuda": gpu.OpenCUDA} {
		t.Run(name, func(t *testing.T) {
			b, err := open()
			if err != nil {
				t.Skip(err)
			}
			runSuite(t, subject(t, b, b.Do))
		})
	}
}

func TestTheSuiteFailsABrokenBackEnd(t *testing.T) {
	type breakage func(b hipc.Backend, c *hipc.Call) error
	on := func(op hipc.Op, change func(c *hipc.Call)) breakage {
		return func(b hipc.Backend, c *hipc.Call) error {
			if c.Op == op {
				change(c)
			}
			return b.Do(c)
		}
	}
	drop := func(op hipc.Op) breakage {
		return func(b hipc.Backend, c *hipc.Call) error {
			if c.Op == op {
				c.Done = true
				return nil
			}
			return b.Do(c)
		}
	}
	broken := map[string]breakage{
		"memory/copies":               drop(hipc.OpCopy),
		"memory/async-copies":         on(hipc.OpCopyAsync, func(c *hipc.Call) { c.Bytes-- }),
		"memory/unaligned":            on(hipc.OpMemset, func(c *hipc.Call) { c.Bytes++ }),
		"kernel/arguments":            on(hipc.OpLaunch, func(c *hipc.Call) { c.Args[hipc.MaxArgs-1] &= 1<<32 - 1 }),
		"kernel/indices":              on(hipc.OpLaunch, func(c *hipc.Call) { c.Grid.Y = 1 }),
		"kernel/cluster-ranks":        on(hipc.OpLaunch, func(c *hipc.Call) { c.Cluster = 2 }),
		"kernel/ieee-floats":          drop(hipc.OpLaunch),
		"stream/in-order":             drop(hipc.OpMemsetAsync),
		"stream/queries":              drop(hipc.OpStreamQuery),
		"stream/event-sync":           drop(hipc.OpEventSync),
		"stream/wait-for-event":       drop(hipc.OpStreamWait),
		"stream/null-orders-blocking": on(hipc.OpStreamCreate, func(c *hipc.Call) { c.Flags = hipc.StreamNonBlocking }),
		"stream/host-functions":       drop(hipc.OpHostFunc),
		"graph/replays":               drop(hipc.OpGraphLaunch),
		"graph/built-from-nodes":      drop(hipc.OpGraphLaunch),
		"graph/disabled-node":         drop(hipc.OpNodeSetEnabled),
		"graph/update":                drop(hipc.OpGraphExecUpdate),
		"stream/values":               drop(hipc.OpWaitValue),
		"stream/callback":             drop(hipc.OpStreamCallback),
		"memory/2d-copy":              on(hipc.OpCopy2D, func(c *hipc.Call) { c.Rows.SrcPitch = c.Bytes }),
		"memory/batched-copy":         on(hipc.OpCopyBatch, func(c *hipc.Call) { c.Rows.Count-- }),
		"refusal/no-such-device":      drop(hipc.OpSetDevice),
	}
	for _, c := range append(Checks(), ProgramChecks()...) {
		breakage := broken[c.Name]
		if breakage == nil {
			continue
		}
		delete(broken, c.Name)
		b := emulator(t)
		s := subject(t, b, func(call *hipc.Call) error { return breakage(b, call) })
		// On a loaded machine, unordered work may not get its turn within the head start.
		caught := false
		for try := 0; try < 200 && !caught; try++ {
			err := c.Run(s)
			caught = err != nil && !skipped(err)
		}
		if !caught {
			t.Errorf("%s passed a broken back end", c.Name)
		}
	}
	for name := range broken {
		t.Errorf("there is no check %s", name)
	}
}

func TestAnOlderTargetSkipsClusters(t *testing.T) {
	t.Setenv(target.Variable, "sm_80")
	b := emulator(t)
	s := subject(t, b, b.Do)
	s.Device.Arch = "sm_90"
	if err := (Check{run: clusterRanks}).Run(s); !skipped(err) {
		t.Errorf("kernels without clusters on a device with them: %v", err)
	}
}
