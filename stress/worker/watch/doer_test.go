package watch

import (
	"runtime"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/hipc/gpu"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/report"
)

// storming makes n launches of one kernel, and calls between before each and during inside it.
func storming(t *testing.T, n int, between, during func(i int, s *Slot)) report.Latency {
	var latency Latencies
	slot := newScene(t).board.Take(0, 0)
	kernel := &hipc.Kernel{}
	i := 0
	d := Wrap(
		hipc.DoerFunc(func(*hipc.Call) error { during(i, slot); return nil }),
		slot,
		&latency,
		NewStreams(new(Board)),
	)
	for thread := hipc.NewThread(d); i < n; i++ {
		between(i, slot)
		thread.Launch(kernel, hipc.Linear(1, 1), 1)
	}
	d.Flush()
	if l := latency.Summary(); len(l) != 1 || l[0].Count != uint64(n) {
		t.Fatalf("%d launches gave %+v", n, l)
	}
	return latency.Summary()[0]
}

func TestEveryOperationIsShownAndTimed(t *testing.T) {
	var latency Latencies
	slot := newScene(t).board.Take(0, 0)
	d := Wrap(hipc.DoerFunc(func(c *hipc.Call) error {
		if shown, _, _ := slot.read(); shown.String() != c.Op.String() {
			t.Errorf("the board shows %v during %v", shown, c.Op)
		}
		return nil
	}), slot, &latency, NewStreams(new(Board)))
	for _, op := range hipc.Ops() {
		if err := d.Do(&hipc.Call{Op: op, Kernel: &hipc.Kernel{}}); err != nil {
			t.Error(err)
		}
	}
	d.Flush()
	if timed := latency.Summary(); len(timed) != len(hipc.Ops()) {
		t.Errorf("only these calls were timed: %+v", timed)
	}
	if err := d.Do(&hipc.Call{Op: hipc.NumOps}); err == nil {
		t.Error("an unknown operation was passed on")
	}
}

func TestStormKeepsItsStallsAndLeavesOutItsWaits(t *testing.T) {
	const n = stormLength + 2*stormStride
	nothing := func(int, *Slot) {}
	passAnHour := func() { began = began.Add(-time.Hour) }
	for at := stormLength - 1; at < n; at++ {
		stalled := storming(t, n, nothing, func(i int, _ *Slot) {
			if i == at {
				passAnHour()
			}
		})
		waited := storming(t, n, func(i int, s *Slot) {
			if i == at {
				s.Doing(Idle)
				passAnHour()
			}
		}, nothing)
		if stalled.MaxSeconds < 3599 || stalled.P50Seconds > 1000 || waited.MaxSeconds > 1000 {
			t.Errorf("at launch %d, a stall gave %+v and a wait %+v", at, stalled, waited)
		}
	}
}

func TestStormShowsEachLaunchOnTheBoard(t *testing.T) {
	doing := func(want Activity) func(int, *Slot) {
		return func(i int, s *Slot) {
			if a, stream, _ := s.read(); i > 0 && (a != want || stream != 0) {
				t.Fatalf("launch %d: the slot shows %s on stream %d", i, a, stream)
			}
		}
	}
	storming(t, 2*stormLength, doing(Computing), doing(Activity(hipc.OpLaunch)))
}

// BenchmarkWatchedLaunch gives what supervision takes from one thread's launch rate on a GPU.
func BenchmarkWatchedLaunch(b *testing.B) {
	runtime.LockOSThread()
	backend, image := openGPU(b)
	bare := hipc.NewThread(backend)
	watched := hipc.NewThread(Wrap(backend, newScene(b).board.Take(0, 0), &Latencies{}, NewStreams(new(Board))))
	kernel := bare.ModuleKernel(bare.ModuleLoad(image), "launch_empty")
	stream := bare.StreamCreate(hipc.StreamNonBlocking, 0)
	var took [2]time.Duration
	for b.Loop() {
		for i, t := range []*hipc.Thread{bare, watched} {
			start := time.Now()
			for range 2048 {
				t.Launch(kernel, hipc.Linear(1, 1), stream, 0)
			}
			took[i] += time.Since(start)
			t.StreamSync(stream)
			if t.Err() != nil {
				b.Fatal(t.Err())
			}
		}
	}
	b.ReportMetric(2048*float64(b.N)/took[0].Seconds(), "launches/s")
	b.ReportMetric(100*(1-took[0].Seconds()/took[1].Seconds()), "%lost")
}

func openGPU(b *testing.B) (hipc.Backend, *hipc.Image) {
	for _, open := range []func() (hipc.Backend, error){gpu.OpenHIP, gpu.OpenCUDA} {
		backend, err := open()
		if err != nil {
			continue
		}
		system, err := backend.System()
		if err != nil {
			continue
		}
		chip, err := target.For(system.Devices[0].Arch)
		if err != nil {
			b.Fatal(err)
		}
		image, err := kernels.Image("launch", chip)
		if err != nil {
			b.Fatal(err)
		}
		return backend, image
	}
	b.Skip("no GPU works")
	return nil, nil
}
