package e2e

import (
	"strings"
	"testing"

	"hipstress/stress/report"
)

func TestAnOptionalWorkloadNeedsTheLibraryThatTheUserNamed(t *testing.T) {
	slow(t)
	const args = "scenario.yaml --iterations 1 --workload vector-ops,gemm --option gemm.optional=true"
	environment := append(h100(1).Install(t), "HIPSTRESS_BLAS_LIBRARY=/missing/library.so")
	run := runOnNode(t, environment, nodeScenario, args)
	if run.Verdict != report.Error || !strings.Contains(run.output, "/missing/library.so") {
		t.Error(run.output)
	}
}
