package workload_test

import (
	"strings"
	"testing"

	"hipstress/hipc"
)

// Nothing is poisoned after the first iteration, so it is the sliding inputs that must expose a lost stage.
func TestResidentVectorsNoticeALostStageInAnyIteration(t *testing.T) {
	for _, iteration := range []int{1, 2, 256, 257} {
		for stage, kernel := range []string{"addition_kernel", "subtract_kernel", "multiply_kernel", "divide_kernel"} {
			o := oneLane("vector-ops", uint64(iteration)+1, "vector-ops.resident=true")
			o.Flags["elements"] = "1"
			const uploadChecks, launches = 2, 8
			r, _ := runTapped(t, "smoke", o,
				atLaunch(uploadChecks+launches*iteration+2*stage, func(*hipc.Call, hipc.Doer) error { return nil }))
			if len(r.Faults) != 1 || r.Faults[0].Mismatch.Kernel != kernel ||
				r.Faults[0].Mismatch.Iteration != uint64(iteration) ||
				stage > 0 && !strings.HasPrefix(r.Faults[0].Mismatch.Looks, "stale") {
				t.Errorf("%s, iteration %d: %+v", kernel, iteration, r.Faults)
			}
		}
	}
}
