package check

import (
	"sort"
	"time"

	"hipstress/stress/trace"
)

// malformed says what is wrong with a record's two timestamps in themselves, or returns "".
func malformed(r *trace.Record) string {
	switch {
	case r.Start <= 0:
		return "has no start time"
	case r.End <= 0:
		return "has no end time"
	case r.End < r.Start:
		return "ends " + span(r.Start-r.End) + " before it starts"
	default:
		return ""
	}
}

// hasSoundTimes reports whether a record has timestamps that can be compared with others.
func (c *checker) hasSoundTimes(r *trace.Record) bool {
	return c.trace.Has(r, trace.HasTime) && malformed(r) == ""
}

// outlastsRun reports whether a tolerance is so wide that no time within the run could fail a comparison.
func (c *checker) outlastsRun(tolerance time.Duration) bool { return int64(tolerance) > c.process.last }

// isOfItsCall reports whether a record surely belongs to the expected one's call. Nodes that look alike may have
// each other's records, and still all have the id of their graph's launch.
func (c *checker) isOfItsCall(e *expected) bool {
	return !e.is(ambiguous) || e.is(anyStream) && e.call != none && c.states[e.record].call == e.call
}

// overdue returns by how much a record ends after the host had seen it end, beyond the tolerance.
func (c *checker) overdue(e *expected, r *trace.Record) int64 {
	limit := e.end
	if e.kind.OnDevice() {
		limit = e.done
	}
	if !c.clock.known() || limit == never || !c.isOfItsCall(e) {
		return 0
	}
	return r.End - c.clock.at(limit, int64(c.tolerances.Clock))
}

// verifyTimes demands that a record lies between its submission and the moment when the host knew it to be over.
func (c *checker) verifyTimes() {
	if c.outlastsRun(c.tolerances.Clock) {
		c.notCheckable(checkTimestamps, "times against the host's: --clock-tolerance is longer than the run")
	}
	// Markers come last, so these lists are complete by the first of them.
	callsOfThread := map[int32][]*expected{}
	for e, r := range c.paired {
		if e.kind != trace.Marker && c.covers[trace.Marker] {
			callsOfThread[e.thread] = append(callsOfThread[e.thread], e)
		}
		if c.trace.Has(r, trace.HasTime) {
			c.count(e.kind, checkTimestamps)
			c.verifyTimesOf(e, r, callsOfThread[e.thread])
		}
	}
}

func (c *checker) verifyTimesOf(e *expected, r *trace.Record, callsOfThread []*expected) {
	slack := int64(c.tolerances.Clock)
	problem := malformed(r)
	switch {
	case e.end == never && r.End <= 0: // The process died in the call.
	case problem != "":
		c.report(MalformedTimes, about(e), "the record %s", problem)
	case !c.clock.known():
		c.notCheckable(checkTimestamps,
			"times against the host's: too few API calls agree with the ledger to set the clock by")
	case !c.isOfItsCall(e):
	case r.Start < c.clock.at(e.start, -slack):
		early := span(c.clock.at(e.start, 0) - r.Start)
		c.report(StartsTooEarly, about(e), "the record starts %s before the call was made", early)
	case c.overdue(e, r) > 0:
		late := span(c.overdue(e, r) + slack)
		c.report(EndsTooLate, about(e), "the record ends %s after the host had seen it end", late)
	case e.kind == trace.Marker && e.end != never:
		c.verifyEncloses(e, r, callsOfThread)
	}
}

// verifyEncloses demands that a marker's record encloses the calls that its range encloses.
func (c *checker) verifyEncloses(e *expected, r *trace.Record, calls []*expected) {
	slack := int64(c.tolerances.Clock)
	first := sort.Search(len(calls), func(i int) bool { return calls[i].start >= e.start })
	last := sort.Search(len(calls), func(i int) bool { return calls[i].end > e.end }) - 1
	switch {
	case first > last:
	case r.Start > c.clock.at(calls[first].start, slack):
		late := span(r.Start - c.clock.at(calls[first].start, 0))
		c.report(RangeLeavesOutCalls, about(e), "the record starts %s after the first call in its range", late)
	case r.End < c.clock.at(calls[last].end, -slack):
		early := span(c.clock.at(calls[last].end, 0) - r.End)
		c.report(RangeLeavesOutCalls, about(e), "the record ends %s before the last call in its range", early)
	}
}
