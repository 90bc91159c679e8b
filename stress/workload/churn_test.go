package workload_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

var churnAlone = scenario.Overrides{
	Workloads: []string{"churn"},
	Flags:     scenario.Flags{"threads": "2", "streams": "1", "elements": "1000", "iterations": "3"},
}

func TestChurnDestroysAllThatItCreates(t *testing.T) {
	var calls [hipc.NumOps]int
	everyCase := churnAlone
	everyCase.Options = []string{"busy-pools=true"}
	r, _ := runTapped(t, "smoke", everyCase, func(thread int, next hipc.Doer) hipc.Doer {
		return hipc.DoerFunc(func(c *hipc.Call) error {
			if thread == 0 {
				calls[c.Op]++
			}
			return next.Do(c)
		})
	})
	if r.Verdict != report.Pass {
		t.Fatal(r.Summary())
	}
	for _, pair := range []struct {
		create, destroy hipc.Op
		want            int
	}{
		{hipc.OpStreamCreate, hipc.OpStreamDestroy, 1 + 3*4},
		{hipc.OpPoolCreate, hipc.OpPoolDestroy, 3 * 2},
		{hipc.OpEventCreate, hipc.OpEventDestroy, 3 * 8},
		{hipc.OpMallocAsync, hipc.OpFreeAsync, 3 * 15},
	} {
		if calls[pair.create] != pair.want || calls[pair.destroy] != pair.want {
			t.Errorf("%d of %v and %d of %v; want %d", calls[pair.create], pair.create, calls[pair.destroy],
				pair.destroy, pair.want)
		}
	}
}

func TestChurnDestroysOnlyIdlePoolsByDefault(t *testing.T) {
	var destroyed atomic.Int32
	r, _ := runTapped(t, "churn", churnAlone, func(thread int, next hipc.Doer) hipc.Doer {
		queued := false
		return hipc.DoerFunc(func(c *hipc.Call) error {
			//exhaustive:ignore // The test is about these calls only.
			switch c.Op {
			case hipc.OpMallocAsync, hipc.OpStreamSync:
				queued = c.Op == hipc.OpMallocAsync
			case hipc.OpPoolDestroy:
				destroyed.Add(1)
				if queued {
					t.Errorf("thread %d destroyed a pool without waiting for its work", thread)
				}
			default:
			}
			return next.Do(c)
		})
	})
	if r.Verdict != report.Pass || destroyed.Load() == 0 {
		t.Errorf("%d pools destroyed; %s", destroyed.Load(), r.Summary())
	}
}

// A runtime might discard the work on a stream that is destroyed, and with it the check of that work.
func TestChurnNoticesWorkThatIsLostWithItsStream(t *testing.T) {
	r, _ := runTapped(t, "smoke", churnAlone, func(_ int, next hipc.Doer) hipc.Doer {
		// After the lane's own stream and the three of a sound iteration, this is the one of busy-stream.
		const doomedNumber = 1 + 3 + 2
		created := 0
		return hipc.DoerFunc(func(c *hipc.Call) error {
			if c.Op == hipc.OpStreamCreate {
				created++
			}
			if created == doomedNumber &&
				slices.Contains([]hipc.Op{hipc.OpLaunch, hipc.OpCopyAsync, hipc.OpMemsetAsync}, c.Op) {
				return nil
			}
			return next.Do(c)
		})
	})
	if !slices.ContainsFunc(r.Faults,
		func(f report.Fault) bool { return f.Case == "busy-stream" && f.Kind == report.KindMismatch }) {
		t.Errorf("%s: %+v", r.Summary(), r.Faults)
	}
}
