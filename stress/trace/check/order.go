package check

import (
	"time"

	"hipstress/stress/internal/display"
)

// frontier holds the paired work that ends last among what an entry comes after: on its own stream, and beyond an
// event. Only the nearest paired work counts, so that one wrong record does not put the blame on all that follow.
type frontier struct{ own, other int32 }

// verifyOrder demands that work starts after the end of what it had to wait for.
func (c *checker) verifyOrder() {
	if !c.serial() && c.outlastsRun(c.tolerances.Order) {
		c.notCheckable(checkStreamOrder, "--order-tolerance is longer than the run")
		c.notCheckable(checkEventOrder, "--order-tolerance is longer than the run")
		return
	}
	frontiers := make([]frontier, len(c.expected))
	unknown := 0
	for i := range c.expected {
		e := &c.expected[i]
		before := c.frontierOf(e, frontiers)
		frontiers[i] = before
		if !e.kind.OnDevice() || e.record == none {
			continue
		}
		r := &c.trace.Records[e.record]
		if e.is(ambiguous) {
			unknown++
			continue
		}
		if !c.serial() && !c.hasSoundTimes(r) {
			continue
		}
		c.verifyFollows(e, before.own)
		if before.other != before.own {
			c.verifyFollows(e, before.other)
		}
		if c.overdue(e, r) <= 0 {
			frontiers[i] = frontier{int32(i), none}
		}
	}
	if unknown > 0 {
		for _, id := range []checkID{checkDevice, checkStreamOrder, checkEventOrder, checkTimestamps} {
			c.notCheckable(id, "%s that cannot be told from others like them", display.Plural(unknown, "record"))
		}
	}
}

func (c *checker) frontierOf(e *expected, frontiers []frontier) frontier {
	f := frontier{none, none}
	if e.after[0] != none {
		f = frontiers[e.after[0]]
	}
	if e.after[1] != none {
		beyond := frontiers[e.after[1]]
		f.other = c.endsLater(f.other, c.endsLater(beyond.own, beyond.other))
	}
	return f
}

// endsLater returns the one of two paired entries whose record ends later. Either may be none.
func (c *checker) endsLater(a, b int32) int32 {
	end := func(entry int32) int64 {
		r := &c.trace.Records[c.expected[entry].record]
		if c.serial() {
			return r.Correlation
		}
		return r.End
	}
	if a == none || b != none && end(b) > end(a) {
		return b
	}
	return a
}

func (c *checker) verifyFollows(e *expected, earlierIndex int32) {
	if earlierIndex == none {
		return
	}
	earlier := &c.expected[earlierIndex]
	cause := OvertakesInStream
	how := "which precedes it in its stream"
	if earlier.order == e.order {
		cause = OvertakesInGraph
		how = "which precedes it in its graph"
	} else if earlier.stream != e.stream {
		cause = OvertakesEvent
		how = "which it waits for through an event"
	}
	if cause == OvertakesEvent && c.serial() && (c.guessed[earlier.stream] || c.guessed[e.stream]) {
		c.notCheckable(checkEventOrder, "events between streams whose kernels look alike")
		return
	}
	tolerance := c.tolerances.Order
	if earlier.device != e.device || earlier.is(peer) || e.is(peer) {
		tolerance = max(tolerance, c.tolerances.Clock)
	}
	tolerance += time.Duration(2 * c.trace.TimeStep)
	c.count(e.kind, causes[cause].check)
	first := &c.trace.Records[earlier.record]
	second := &c.trace.Records[e.record]
	both := about(e).and(earlier.record)
	if c.serial() && second.Correlation <= first.Correlation {
		c.report(cause, both, "the record is listed before %s, %s", c.locate(earlier.record), how)
	}
	if overlap := first.End - second.Start; !c.serial() && overlap > int64(tolerance) {
		c.report(cause, both, "the record starts %s before the end of %s, %s",
			span(overlap), c.locate(earlier.record), how)
	}
}
