package worker

import (
	"testing"
	"testing/synctest"
	"time"

	"hipstress/stress/plan"
)

// The wave depends on the wall clock alone, so workers that start at different times are in step.
func TestPulseIsOffForTheSecondHalfOfEachPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // Its clock starts at a midnight.
		r := &phaseThread{phase: &phase{Layout: &Layout{Phase: &plan.Phase{Pulse: 4 * time.Second}}}}
		for second, want := range []time.Duration{0, 0, 2, 1, 0, 0, 2} {
			if got := r.pulseOff(); got != want*time.Second {
				t.Errorf("at %d s the load is off for %v, want %d s", second, got, want)
			}
			time.Sleep(time.Second)
		}
	})
}
