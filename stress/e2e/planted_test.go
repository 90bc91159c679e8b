package e2e

import (
	"fmt"
	"strings"
	"testing"

	"hipstress/stress/report"
)

// Each seed picks another call to strike, and each size meets another edge of the kernels.
func TestPlantedFaultsAreFoundAndPlaced(t *testing.T) {
	slow(t)
	for _, workload := range []string{"vector-ops", "prefetch", "cluster"} {
		for _, kind := range []string{"flip", "drop-launch", "short-copy", "api-error"} {
			for seed, elements := range []int{1, 3, 1025, 4096, 12289} {
				args := fmt.Sprintf(
					"--workload %s --inject %s --seed %d --elements %d --iterations 1 --threads 2 --streams 1",
					workload,
					kind,
					seed,
					elements,
				)
				r := startProgram(t, args).finish(report.Fail)
				for _, f := range r.Faults {
					at := fmt.Sprintf("device %d, thread %d,", f.Device, f.Thread)
					if !strings.HasPrefix(r.Injection.Detail, at) || f.Stream != 0 || f.Workload != workload {
						t.Errorf("%s: planted at %s, found %+v", args, r.Injection.Detail, f)
					}
				}
				checkExplanation(t, args, kind, r)
			}
		}
	}
}

func checkExplanation(t *testing.T, args, kind string, r *report.Report) {
	t.Helper()
	f := r.Faults[0]
	if !strings.Contains(f.Replay, "--inject "+kind) || !strings.HasSuffix(f.Replay, fmt.Sprint("--seed ", r.Seed)) {
		t.Errorf("%s: replay is %q", args, f.Replay)
	}
	m := f.Mismatch
	var right bool
	switch kind {
	case "api-error":
		right = f.Kind == report.KindAPIError && strings.Contains(f.Message, "hipErrorLaunchFailure")
	case "flip":
		right = len(r.Faults) == 1 && m.Wrong == 1 && m.Looks == "flipped bits: 1" &&
			strings.HasPrefix(m.SecondRead, "agrees") &&
			strings.Contains(r.Injection.Detail, m.Kernel)
	case "drop-launch":
		right = m.Wrong == m.Elements && strings.Contains(m.Looks, "never written")
		right = right && strings.Contains(r.Injection.Detail, m.Kernel)
	default:
		right = f.Kind == report.KindMismatch
	}
	if !right {
		t.Errorf("%s: planted at %s, explained as %+v %+v", args, r.Injection.Detail, f, m)
	}
}

func TestFailFastStopsALongRun(t *testing.T) {
	slow(t)
	startProgram(t, "--workload cluster --duration 1h --inject flip --fail-fast").finish(report.Fail)
}

func TestOtherLanesGoOnAfterAnAPIError(t *testing.T) {
	slow(t)
	r := startProgram(t, "--workload vector-ops --elements 9 --iterations 5 --inject api-error").finish(report.Fail)
	if got := r.Workloads[0].Iterations; got != 15*5 {
		t.Errorf("the 15 sound lanes made %d iterations", got)
	}
}

func TestFaultThatNeverStrikesIsNoPass(t *testing.T) {
	slow(t)
	r := startProgram(t, "--workload cluster --iterations 1 --inject bad-unit").finish(report.Error)
	if r.Injection.Fired || !strings.Contains(r.Errors()[0], "nowhere to strike") {
		t.Errorf("injection %+v, errors %v", r.Injection, r.Errors())
	}
}
