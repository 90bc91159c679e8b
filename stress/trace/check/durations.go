package check

import (
	"maps"
	"slices"

	"hipstress/stress/trace"
)

const (
	// timerSlack covers the steps of a device's timer, and timerError its rate against the host's clock.
	timerSlack = 2_000
	timerError = 0.01
	// launchSlack covers what a tracer counts before a kernel's first instruction and after its last.
	launchSlack = 25_000
	// fastestMemory is in bytes per nanosecond, several times that of any GPU.
	fastestMemory = 100_000
)

// verifyDurations demands that all work takes time, and that timed kernels take theirs.
func (c *checker) verifyDurations() {
	if !slices.ContainsFunc(c.trace.Records, func(r trace.Record) bool { return r.End != 0 }) {
		c.notCheckable(checkDurations, "the trace has no durations")
		return
	}
	for e, r := range c.paired {
		if !e.kind.OnDevice() || e.is(optional) || !c.hasDuration(r) {
			continue
		}
		c.count(e.kind, checkDurations)
		shortest := int64(c.trace.Shapes[e.shape].Bytes / fastestMemory)
		if took := r.End - r.Start; took+c.trace.TimeStep <= shortest {
			c.report(ImpossibleDuration, about(e), "the record lasts %d ns, which is too short for any GPU", took)
		}
	}
	var kernels, nodes timedSamples
	for _, i := range slices.Sorted(maps.Keys(c.timed)) {
		e := &c.expected[i]
		if e.record == none || e.is(ambiguous) || !c.hasDuration(&c.trace.Records[e.record]) {
			continue
		}
		if e.is(anyStream) {
			c.verifyTimedKernel(e, c.timed[i], &nodes)
		} else {
			c.verifyTimedKernel(e, c.timed[i], &kernels)
		}
	}
	c.verifyFit("kernels", &kernels)
	c.verifyFit("graph nodes", &nodes)
}

func (c *checker) hasDuration(r *trace.Record) bool { return c.serial() || c.hasSoundTimes(r) }

func (c *checker) verifyTimedKernel(e *expected, known timing, samples *timedSamples) {
	margin := timerSlack + c.trace.TimeStep + int64(float64(known.told)*(timerError+c.trace.Rounding))
	if known.measured > 0 && known.measured < known.told-margin {
		c.notCheckable(checkDurations,
			"timed kernels that the runtime's own events found too short: the device's timer is off")
		return
	}
	// A kernel that the device set aside for a while lasts longer, and so does the time between its events. Under a
	// profiler that replays kernels, the events measure all the replays, so they say nothing.
	longest := known.told + launchSlack
	if !c.serial() {
		longest = max(longest, known.measured)
	}
	c.count(e.kind, checkDurations)
	r := &c.trace.Records[e.record]
	took := r.End - r.Start
	samples.add(known.told, took, c.offsetTolerance(e))
	if took < known.told-margin || took > longest+margin {
		c.report(WrongDuration, about(e), "the record lasts %s, and the kernel ran for %s",
			span(took), span(known.told))
	}
}
