package watch

import (
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
)

func TestPendingWorkIsWhatNoThreadHasSeenFinish(t *testing.T) {
	board := new(Board)
	streams := NewStreams(board)
	created := hipc.Stream(100)
	newThread := func(index int) *hipc.Thread {
		runtime := hipc.DoerFunc(func(c *hipc.Call) error {
			if c.Op == hipc.OpStreamCreate {
				created++
				c.Stream = created
			}
			return nil
		})
		return hipc.NewThread(Wrap(runtime, board.Take(index, 0), new(Latencies), streams))
	}
	expect := func(when string, want ...report.PendingWork) {
		t.Helper()
		if got := board.PendingWork(); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
	}
	first := newThread(0)
	second := newThread(1)
	a := first.StreamCreate(hipc.StreamNonBlocking, 0)
	b := first.StreamCreate(hipc.StreamNonBlocking, 0)
	kernel := &hipc.Kernel{Name: "storm"}

	first.MemsetAsync(1, 0, 1, a)
	for range 1000 {
		first.Launch(kernel, hipc.Linear(1, 1), a)
	}
	second.MemsetAsync(1, 0, 1, b)
	onB := report.PendingWork{Stream: 1, Calls: 1, Oldest: "hipMemsetAsync", Latest: "hipMemsetAsync"}
	expect("after a storm", report.PendingWork{Calls: 1001, Oldest: "hipMemsetAsync", Latest: "storm"}, onB)

	second.StreamSync(a)
	expect("after another thread's wait", onB)

	second.DeviceSync()
	expect("after a wait for the device")

	second.StreamDestroy(b)
	c := second.StreamCreate(hipc.StreamNonBlocking, 0)
	first.Launch(kernel, hipc.Linear(1, 1), c)
	expect("on a stream with a reused entry",
		report.PendingWork{Thread: 1, Calls: 1, Oldest: "storm", Latest: "storm"})
}
