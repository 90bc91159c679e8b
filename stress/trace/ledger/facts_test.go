package ledger

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
)

func TestFactsComeFromTheKernelsCode(t *testing.T) {
	for _, c := range []struct {
		chip                 target.Target
		module, kernel, want string
	}{
		// The kernel declares 750 shared words and 70 of its own, to which the compiler adds 8 bytes of stack.
		{"gfx942", "tracer", "tracer_resources", `{"shared_bytes":3000,"scratch_bytes":288}`},
		{"gfx942", "tracer", "tracer_burst", `{"shared_bytes":0,"scratch_bytes":0}`},
		{"sm_90a", "tracer", "tracer_resources", `{"shared_bytes":3000}`},
		{"sm_90a", "tracer", "tracer_timed", `{"shared_bytes":0}`},
		{"sm_90a", "tracer", "no_such_kernel", `{}`},
		{target.Host, "tracer", "tracer_resources", `{}`},
	} {
		image, err := kernels.Image(c.module, c.chip)
		must(t, err)
		p := readOne(t, record(t, filepath.Join(t.TempDir(), "l"), func(w *Writer) {
			// One thread loads the kernel, and another launches it.
			loader := w.Recorder("")
			defer loader.Close()
			thread := hipc.NewThread(loader.Wrap(reuser))
			kernel := thread.ModuleKernel(thread.ModuleLoad(image), c.kernel)
			launcher := w.Recorder("")
			defer launcher.Close()
			hipc.NewThread(launcher.Wrap(reuser)).Launch(kernel, hipc.Linear(1, 1), 0)
		}))
		calls := callsOf(p)
		if got, _ := json.Marshal(calls[len(calls)-1].Facts); string(got) != c.want {
			t.Errorf("%s for %s: got %s, want %s", c.kernel, c.chip, got, c.want)
		}
	}
}

func TestRangesAndPauses(t *testing.T) {
	geometry := hipc.Geometry{
		Grid:        hipc.Dim{X: 2, Y: 3},
		Block:       hipc.Dim{X: 5, Y: 6},
		GridZ:       4,
		BlockZ:      7,
		SharedBytes: 8,
	}
	p := readOne(t, record(t, filepath.Join(t.TempDir(), "l"), func(w *Writer) {
		r := w.Recorder("")
		defer r.Close()
		r.SetPosixThread(1 << 40)
		r.Begin("nested")
		first := r.Start("first")
		second := r.Start("second")
		r.End()
		r.Stop(first)
		r.Pause()
		hipc.NewThread(r.Wrap(reuser)).Launch(&hipc.Kernel{Name: "k"}, geometry, 0)
		r.Resume()
		r.Stop(second)
	}))
	thread := p.Threads[0]
	ranges := thread.Ranges
	launch := callsOf(p)[0]
	times := []int64{
		ranges[0].Start, ranges[1].Start, ranges[2].Start, ranges[0].End, ranges[1].End,
		thread.Pauses[0].Start, launch.Start, launch.End, thread.Pauses[0].End, ranges[2].End,
	}
	if !slices.IsSorted(times) || ranges[0].Overlaps || !ranges[2].Overlaps {
		t.Errorf("the times are %v, of the ranges %+v", times, ranges)
	}
	if thread.PosixID != 1<<40 || launch.Geometry != geometry {
		t.Errorf("thread %x launched %+v", thread.PosixID, launch.Geometry)
	}
}
