package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"hipstress/stress/trace"
)

// DurationFit is the line through a tracer's errors for kernels of known duration. A single kernel can be delayed,
// so its own tolerance is wide, but an error that all of them share shows here.
type DurationFit struct {
	// Of is "kernels" or "graph nodes".
	Of      string `json:"of"`
	Samples int    `json:"samples"`
	// A record lasts Offset + (1 + Slope) * the true duration.
	Offset time.Duration `json:"offset_ns"`
	Slope  float64       `json:"slope"`
	// Tolerance is the most that Offset may be.
	Tolerance time.Duration `json:"tolerance_ns"`
}

func (f DurationFit) String() string {
	return fmt.Sprintf("%+.2f us and %+.3f%% of their true duration", float64(f.Offset)/1000, 100*f.Slope)
}

const (
	// A kernel cannot last less than it spins. leastOffset allows for the steps of the timers.
	leastOffset = -500 * time.Nanosecond
	// mostSlope is the most by which the rate of a tracer's clock may differ from that of the device's timer.
	mostSlope = 0.005
	// fewestSamples is how many kernels of the shortest duration it takes to tell an error from a delay.
	fewestSamples = 3
)

// offsetTolerance is the most that a sound tracer adds to every kernel, for the time that the device takes to start
// and to end it. That has been measured only on sm_90, so other devices get room for several times as much.
func (c *checker) offsetTolerance(e *expected) time.Duration {
	switch {
	case c.tolerances.Duration > 0:
		return c.tolerances.Duration
	case c.deviceOf(e).Arch != "sm_90":
		return 10 * time.Microsecond
	case c.serial():
		return 3200 * time.Nanosecond // A profiler of single kernels starts each with cold caches.
	default:
		return 2500 * time.Nanosecond
	}
}

// timedSamples holds the errors of the records of timed kernels, by their true duration.
type timedSamples struct {
	errors    map[int64][]int64
	count     int
	tolerance time.Duration
}

func (s *timedSamples) add(told, took int64, tolerance time.Duration) {
	if s.errors == nil {
		s.errors = map[int64][]int64{}
	}
	s.errors[told] = append(s.errors[told], took-told)
	s.count++
	s.tolerance = max(s.tolerance, tolerance)
}

// usualError is the lower quartile of a duration's errors, since other work only ever makes a kernel longer.
func (s *timedSamples) usualError(told int64) float64 {
	errors := s.errors[told]
	slices.Sort(errors)
	return float64(errors[len(errors)/4])
}

// verifyFit draws the line through the usual errors of the shortest and the longest duration.
func (c *checker) verifyFit(of string, s *timedSamples) {
	if s.count == 0 {
		return
	}
	durations := slices.Sorted(maps.Keys(s.errors))
	shortest := durations[0]
	longest := durations[len(durations)-1]
	fit := DurationFit{Of: of, Samples: s.count, Tolerance: s.tolerance}
	if longest > shortest {
		fit.Slope = (s.usualError(longest) - s.usualError(shortest)) / float64(longest-shortest)
	}
	fit.Offset = time.Duration(s.usualError(shortest) - fit.Slope*float64(shortest))
	c.Fits = append(c.Fits, fit)
	if len(s.errors[shortest]) < fewestSamples {
		c.notCheckable(checkDurations, "a steady error in timed %s: that takes %d of each duration", of, fewestSamples)
		return
	}
	c.count(trace.Kernel, checkDurations)
	rounding := time.Duration(float64(shortest)*c.trace.Rounding) + time.Duration(c.trace.TimeStep)
	// An offset that is within its bounds at both ends can still tilt the line.
	tilt := float64(fit.Tolerance-leastOffset) / float64(max(longest-shortest, 1))
	offsetFits := fit.Offset >= leastOffset-rounding && fit.Offset <= fit.Tolerance+rounding
	if !offsetFits || abs(fit.Slope) > mostSlope+c.trace.Rounding+tilt {
		c.report(SteadyDurationError, aboutTrace(), "the records of %d timed %s are off by %v; "+
			"a sound tracer adds from 0 to %s, and %.1f%%", s.count, of, fit, span(int64(fit.Tolerance)), 100*mostSlope)
	}
}
