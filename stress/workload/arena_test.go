package workload_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

func TestAnArenaPacksTheLanesOfAThread(t *testing.T) {
	const streams = 16
	calls := map[hipc.Op]int{}
	next := hipc.Ptr(1 << 40)
	runtime := hipc.DoerFunc(func(c *hipc.Call) error {
		calls[c.Op]++
		if c.Op == hipc.OpMalloc || c.Op == hipc.OpHostAlloc {
			c.Dst = next
			next += c.Bytes
		}
		return nil
	})
	var arena workload.Arena
	var lanes []*workload.Lane
	var buffers [][2]uint64
	for range streams {
		l := workload.NewLane(
			&workload.Workload{},
			&workload.Setup{Streams: streams},
			hipc.Device{Arch: "cpu"},
			runtime,
		)
		l.Arena = &arena
		for _, bytes := range []uint64{1, 300 << 10, 56} {
			m := l.NewMirror(bytes)
			buffers = append(buffers, [2]uint64{m.Device, m.Device + bytes}, [2]uint64{m.Host, m.Host + bytes})
		}
		lanes = append(lanes, l)
	}
	slices.SortFunc(buffers, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	for i, b := range buffers {
		if b[0]%256 != 0 || i > 0 && b[0] < buffers[i-1][1] {
			t.Fatalf("the buffer %x is misplaced", b)
		}
	}
	for _, l := range lanes {
		if calls[hipc.OpFree]+calls[hipc.OpHostFree] > 0 {
			t.Fatal("memory was freed while a lane still used it")
		}
		l.Close()
	}
	if calls[hipc.OpMalloc] > 2 || calls[hipc.OpFree] != calls[hipc.OpMalloc] ||
		calls[hipc.OpHostAlloc] != 1 || calls[hipc.OpHostFree] != 1 ||
		calls[hipc.OpHostRegister] != 1 || calls[hipc.OpHostUnregister] != 1 {
		t.Errorf("calls: %v", calls)
	}
}

func TestOnlyALongWaitMakesTheNextOneSleep(t *testing.T) {
	var ops []hipc.Op
	runtime := hipc.DoerFunc(func(c *hipc.Call) error {
		ops = append(ops, c.Op)
		if c.Op == hipc.OpStreamSync {
			time.Sleep(time.Millisecond)
		}
		return nil
	})
	l := workload.NewLane(&workload.Workload{}, &workload.Setup{}, hipc.Device{Arch: "sm_90"}, runtime)
	l.SyncAsleep()
	l.SyncAsleep()
	want := []hipc.Op{hipc.OpStreamSync, hipc.OpEventCreate, hipc.OpEventRecord, hipc.OpEventSync, hipc.OpStreamSync}
	if !slices.Equal(ops, want) {
		t.Errorf("calls %v, want %v", ops, want)
	}
}

func TestLanesShareALoanOnlyOnceItIsReturned(t *testing.T) {
	const bytes = 1000
	runtime := hipc.DoerFunc(func(c *hipc.Call) error {
		c.Dst = 1 << 40
		return nil
	})
	var arena workload.Arena
	newLoan := func() *workload.Loan {
		l := workload.NewLane(&workload.Workload{}, &workload.Setup{Streams: 3}, hipc.Device{Arch: "cpu"}, runtime)
		l.Arena = &arena
		return l.NewLoan(bytes)
	}
	first := newLoan()
	second := newLoan()
	third := newLoan()
	start := first.Take()
	if first.Take() != start || second.Take() < start+bytes {
		t.Fatalf("the loans are at %x and %x, after %x", first.Take(), second.Take(), start)
	}
	first.Return()
	first.Return()
	if third.Take() != start || first.Take() < second.Take()+bytes {
		t.Errorf("after a return of %x, the loans are at %x and %x", start, third.Take(), first.Take())
	}
}
