package workload_test

import (
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
)

func TestOnlyAFirstClusterLaunchMayBeRefused(t *testing.T) {
	refuse := func(c *hipc.Call, next hipc.Doer) error {
		if c.Cluster != 0 {
			return &hipc.Error{Call: "the launch", Code: hipc.CodeInvalidValue}
		}
		return next.Do(c)
	}
	r, _ := runTapped(t, "smoke", oneLane("cluster", 2), inIteration(0, refuse))
	if c := r.Workloads[0].Cases[15]; len(r.Faults) > 0 || c.Checks != 2 || !strings.Contains(c.Reason, "refused") {
		t.Errorf("refused at once: %s, %+v", r.Verdict, c)
	}
	r, _ = runTapped(t, "smoke", oneLane("cluster", 2), inIteration(1, refuse))
	if r.Verdict != report.Fail {
		t.Errorf("refused later: %s", r.Verdict)
	}
}

func TestClusterJudgesRanks(t *testing.T) {
	const broadcast, late = 4, 1 << 31
	for ranks, want := range map[[2]uint32]report.Kind{
		{1, 0}: "", {0, 0}: report.KindMismatch, {0, 2}: report.KindMismatch, {0, late | 1}: report.KindHang,
	} {
		r, _ := runTapped(
			t,
			"smoke",
			oneLane("cluster", 1),
			atLaunch(broadcast, func(c *hipc.Call, next hipc.Doer) error {
				_ = next.Do(c)
				defer copy(hipc.View[uint32](c.Args[1], 2), ranks[:])
				return next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
			}),
		)
		if want == "" && len(r.Faults) > 0 || want != "" && (len(r.Faults) != 1 || r.Faults[0].Kind != want) {
			t.Errorf("ranks %x: %s, %+v", ranks, r.Verdict, r.Faults)
		}
	}
}
