package workload_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

// What one iteration leaves behind, or another stream makes, must never pass for the result.

func streamWorkloads(iterations uint64) []scenario.Overrides {
	return []scenario.Overrides{
		oneLane("vector-ops", iterations),
		oneLane("vector-ops", iterations, "resident=true"),
		oneLane("prefetch", iterations, "blocks=1", "fill=1"),
		oneLane("cluster", iterations),
		oneLane("warp-exchange", iterations),
		oneLane("launch", iterations, "length=4"),
	}
}

func isDownload(c *hipc.Call) bool { return c.Op == hipc.OpCopyAsync && c.Kind == hipc.DeviceToHost }

func TestAnyCallLostInALaterIterationIsAFault(t *testing.T) {
	for _, o := range streamWorkloads(2) {
		for victim := 0; ; victim++ {
			var lost hipc.Call
			seen := 0
			r, _ := runTapped(t, "smoke", o, inIteration(1, func(c *hipc.Call, next hipc.Doer) error {
				if c.Op == hipc.OpLaunch || c.Op == hipc.OpCopyAsync || c.Op == hipc.OpGraphLaunch {
					seen++
					if seen == victim+1 {
						lost = *c
						return nil
					}
				}
				return next.Do(c)
			}))
			if lost.Op == hipc.OpNone {
				if victim < 6 || len(r.Faults) > 0 {
					t.Errorf("%v: %d calls, and %s with none lost", o.Workloads, victim, r.Verdict)
				}
				break
			}
			if r.Verdict != report.Fail {
				t.Errorf("%v: %s after losing call %d, a %s", o.Workloads, r.Verdict, victim, lost.Op)
				continue
			}
			m := r.Faults[0].Mismatch
			if isDownload(&lost) && !strings.HasPrefix(m.Got, "0xa5a5a5a5") && !strings.HasPrefix(m.Looks, "stale") {
				t.Errorf("%v: download %d was lost, and its buffer looks like %s", o.Workloads, victim, m.Looks)
			}
		}
	}
}

func TestNoTwoIterationsOrStreamsGiveTheSameResults(t *testing.T) {
	for _, o := range streamWorkloads(3) {
		var mu sync.Mutex
		var results []string
		o.Flags["threads"] = "2"
		r, _ := runTapped(t, "smoke", o, func(_ int, next hipc.Doer) hipc.Doer {
			return hipc.DoerFunc(func(c *hipc.Call) error {
				err := next.Do(c)
				if isDownload(c) && err == nil {
					err = next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
					mu.Lock()
					defer mu.Unlock()
					results = append(results, string(hipc.View[byte](c.Dst, c.Bytes)))
				}
				return err
			})
		})
		all := len(results)
		slices.Sort(results)
		if r.Verdict != report.Pass || all < 6 || len(slices.Compact(results)) != all {
			t.Errorf("%v %v: %s, and the %d downloads are not all different", o.Workloads, o.Options, r.Verdict, all)
		}
	}
}
