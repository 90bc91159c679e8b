package workload_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
)

func TestLaunchNamesWhatALaunchDid(t *testing.T) {
	const length = 7
	for _, name := range []string{"direct", "graph", "event-chain"} {
		// A graph's launches are made first, when it is captured.
		elementOf := []uint64{0, 1, 2, 3, 4, 5, 6}
		if name == "graph" {
			elementOf = []uint64{1, 2, 3, 4, 5, 0, 6}
		}
		for n, element := range elementOf {
			for title, strike := range map[string]func(*hipc.Call, hipc.Doer) error{
				"a launch never ran": func(*hipc.Call, hipc.Doer) error { return nil },
				"a launch ran twice": func(c *hipc.Call, next hipc.Doer) error { _ = next.Do(c); return next.Do(c) },
			} {
				r, _ := runTapped(t, "smoke",
					oneLane("launch", 1, "launch.cases="+name, fmt.Sprint("launch.length=", length)),
					atLaunch(n, strike))
				if len(r.Faults) != 1 || r.Faults[0].Title != title || r.Faults[0].Case != name ||
					r.Faults[0].Mismatch.Element != element || r.Faults[0].Mismatch.Wrong != 1 {
					t.Errorf("%s, launch %d: want only %q at element %d, got %+v", name, n, title, element, r.Faults)
				}
			}
		}
	}
}

func TestLaunchNoticesOvertaking(t *testing.T) {
	for _, name := range []string{"direct", "graph"} {
		r, _ := runTapped(
			t,
			"smoke",
			oneLane("launch", 1, "launch.cases="+name, "launch.length=8"),
			func(_ int, next hipc.Doer) hipc.Doer {
				var held hipc.Call
				hold := atLaunch(2, func(c *hipc.Call, _ hipc.Doer) error { held = *c; return nil })
				release := atLaunch(2,
					func(c *hipc.Call, next hipc.Doer) error { _ = next.Do(c); return next.Do(&held) })
				return hold(0, release(0, next))
			},
		)
		if len(r.Faults) != 1 || r.Faults[0].Kind != report.KindOrder {
			t.Errorf("%s: %+v", name, r.Faults)
		}
	}
}

func TestLaunchChainCrossesStreamsAtEveryLaunch(t *testing.T) {
	for _, length := range []int{6, 7} {
		var calls []hipc.Call
		r, _ := runTapped(
			t,
			"smoke",
			oneLane("launch", 1, "launch.cases=event-chain", fmt.Sprint("launch.length=", length)),
			func(_ int, next hipc.Doer) hipc.Doer {
				return hipc.DoerFunc(func(c *hipc.Call) error {
					if c.Op == hipc.OpLaunch {
						calls = append(calls, *c)
					}
					return next.Do(c)
				})
			},
		)
		// With an even number between the first and the last, the last has no stream to leave.
		turns := len(slices.CompactFunc(calls, func(a, b hipc.Call) bool { return a.Stream == b.Stream }))
		if turns != length-1+length%2 || len(r.Faults) > 0 {
			t.Errorf("%d launches took %d turns: %+v", length, turns, r.Faults)
		}
	}
}

// A lane that fails in mid-capture must leave its stream fit for the other workloads.
func TestLaunchEndsACaptureThatFails(t *testing.T) {
	o := oneLane("launch", 2, "launch.length=8")
	o.Workloads = append(o.Workloads, "cluster")
	r, _ := runTapped(t, "smoke", o, atLaunch(1, func(*hipc.Call, hipc.Doer) error {
		return &hipc.Error{Call: "planted", Code: hipc.CodeLaunchFailure}
	}))
	if len(r.Faults) != 1 || !strings.HasPrefix(r.Faults[0].Title, "planted") || r.Workloads[1].Iterations != 2 {
		t.Errorf("%+v\n%+v", r.Faults, r.Workloads)
	}
}

// The runner, its wrappers and the workload are the real ones. The emulator allocates, so a tap does its
// part, and hipc/gpu tests its own.
func TestLaunchAllocatesNothing(t *testing.T) {
	const iterations = 50
	allocated := make([]uint64, 0, iterations)
	var stats runtime.MemStats
	r, _ := runTapped(
		t,
		"smoke",
		oneLane("launch", iterations, "launch.cases=direct,graph,event-chain"),
		func(_ int, next hipc.Doer) hipc.Doer {
			var graph []hipc.Ptr
			capturing := false
			link := func(word hipc.Ptr) { w := hipc.View[uint64](word-8, 2); w[1] += w[0] }
			return hipc.DoerFunc(func(c *hipc.Call) error {
				//exhaustive:ignore // The test is about these calls only.
				switch c.Op {
				case hipc.OpLaunch:
					if capturing {
						graph = append(graph, c.Args[0])
					} else {
						link(c.Args[0])
					}
				case hipc.OpGraphLaunch:
					for _, word := range graph {
						link(word)
					}
				case hipc.OpCopyAsync:
					copy(hipc.View[byte](c.Dst, c.Bytes), hipc.View[byte](c.Src, c.Bytes))
					if c.Kind == hipc.HostToDevice {
						before := stats.Mallocs
						runtime.ReadMemStats(&stats)
						allocated = append(allocated, stats.Mallocs-before)
					}
				case hipc.OpMemsetAsync:
					hipc.Fill(hipc.View[byte](c.Dst, c.Bytes), c.Byte)
				case hipc.OpStreamSync, hipc.OpStreamWait, hipc.OpEventRecord:
				default:
					capturing = c.Op == hipc.OpCaptureBegin
					return next.Do(c)
				}
				return nil
			})
		},
	)
	if len(r.Faults) > 0 || r.Workloads[0].Launches != iterations*3*1024 {
		t.Fatalf("%+v\n%+v", r.Faults, r.Workloads)
	}
	// The count is the whole process's, and the supervisor allocates at its ticks.
	if slices.Min(allocated) > 0 {
		t.Errorf("every iteration allocated: %v", allocated)
	}
}
