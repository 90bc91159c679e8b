package check

import (
	"maps"
	"slices"
	"sort"

	"hipstress/stress/display"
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

// overdue returns by how much a record ends after the host had seen it end, beyond the tolerance.
func (c *checker) overdue(o *op, r *trace.Record) int64 {
	limit := o.end
	if o.kind.OnDevice() {
		limit = o.done
	}
	if !c.clock.known() || limit == never || o.flags&unsure != 0 {
		return 0
	}
	return r.End - c.clock.at(limit, int64(c.tolerances.Clock))
}

// verifyTimes demands that a record lies between its submission and the moment when the host knew it to be over.
func (c *checker) verifyTimes() {
	slack := int64(c.tolerances.Clock)
	byThread := map[int32][]*op{}
	for o, r := range c.paired {
		if o.kind != trace.Marker && c.covers[trace.Marker] {
			byThread[o.thread] = append(byThread[o.thread], o)
		}
		if !c.trace.Has(r, trace.HasTime) {
			continue
		}
		problem := malformed(r)
		switch {
		case problem != "":
			if o.end == never && r.End <= 0 {
				problem = ""
			}
		case !c.clock.known():
			c.Checks[testTimestamps].cannot(
				"times against the host's: too few API calls agree with the ledger to set the clock by",
			)
		case o.flags&unsure != 0:
		case r.Start < c.clock.at(o.start, -slack):
			problem = "starts " + span(c.clock.at(o.start, 0)-r.Start) + " before the call was made"
		case c.overdue(o, r) > 0:
			problem = "ends " + span(c.overdue(o, r)+slack) + " after the host had seen it end"
		case o.kind == trace.Marker:
			problem = c.leavesOut(o, r, byThread[o.thread])
		}
		if t := testOf(o.kind, testTimestamps); c.failed(t, problem == "") {
			c.find(t, o, o.record, "the record %s", problem)
		}
	}
}

// leavesOut says how a marker's record fails to enclose the calls that its range encloses, or returns "".
func (c *checker) leavesOut(o *op, r *trace.Record, calls []*op) string {
	slack := int64(c.tolerances.Clock)
	first := sort.Search(len(calls), func(i int) bool { return calls[i].start >= o.start })
	last := sort.Search(len(calls), func(i int) bool { return calls[i].end > o.end }) - 1
	switch {
	case first > last || o.end == never:
		return ""
	case r.Start > c.clock.at(calls[first].start, slack):
		return "starts " + span(r.Start-c.clock.at(calls[first].start, 0)) + " after the first call in its range"
	case r.End < c.clock.at(calls[last].end, -slack):
		return "ends " + span(c.clock.at(calls[last].end, 0)-r.End) + " before the last call in its range"
	default:
		return ""
	}
}

// verifyOrder demands that work starts after the end of what it had to wait for.
// Nsight Compute runs one kernel at a time, so there its numbering stands in for time.
func (c *checker) verifyOrder() {
	serial := c.trace.Format == trace.Ncu
	end := func(o int32) int64 {
		if r := &c.trace.Records[c.ops[o].record]; !serial {
			return r.End
		}
		return c.trace.Records[c.ops[o].record].Correlation
	}
	later := func(a, b int32) int32 {
		if a == none || b != none && end(b) > end(a) {
			return b
		}
		return a
	}
	// For each op, the paired op at or before it that ends last: on its own stream, and beyond an event.
	// Only the nearest count, so that one wrong record does not put the blame on all that follow.
	type frontier struct{ own, other int32 }
	frontiers := make([]frontier, len(c.ops))
	unsures := 0
	for i := range c.ops {
		o := &c.ops[i]
		f := frontier{none, none}
		if o.after[0] != none {
			f = frontiers[o.after[0]]
		}
		if o.after[1] != none {
			f.other = later(f.other, later(frontiers[o.after[1]].own, frontiers[o.after[1]].other))
		}
		frontiers[i] = f
		if !o.kind.OnDevice() || o.record == none {
			continue
		}
		r := &c.trace.Records[o.record]
		if o.flags&unsure != 0 {
			unsures++
		} else if serial || c.trace.Has(r, trace.HasTime) && malformed(r) == "" {
			c.verifyFollows(o, r, f.own, serial)
			if f.other != f.own {
				c.verifyFollows(o, r, f.other, serial)
			}
			if c.overdue(o, r) <= 0 {
				frontiers[i] = frontier{int32(i), none}
			}
		}
	}
	if unsures > 0 {
		for _, t := range []test{testDevice, testStreamOrder, testEventOrder, testTimestamps} {
			c.Checks[t].cannot("%s that cannot be told from others like them", display.Plural(unsures, "record"))
		}
	}
}

func (c *checker) verifyFollows(o *op, r *trace.Record, earlier int32, serial bool) {
	if earlier == none {
		return
	}
	e := &c.ops[earlier]
	t := testStreamOrder
	how := "which precedes it in its stream"
	tolerance := c.tolerances.Order
	if e.order == o.order {
		how = "which precedes it in its graph"
	} else if e.stream != o.stream {
		t = testEventOrder
		how = "which it waits for through an event"
		if serial && (c.guessed[e.stream] || c.guessed[o.stream]) {
			c.Checks[t].cannot("events between streams whose kernels look alike")
			return
		}
	}
	if e.device != o.device || (e.flags|o.flags)&peer != 0 {
		tolerance = max(tolerance, c.tolerances.Clock)
	}
	switch before := &c.trace.Records[e.record]; {
	case serial:
		if c.failed(t, r.Correlation > before.Correlation) {
			c.find(t, o, o.record, "the record is listed before %s, %s", c.locate(e.record), how)
		}
	case c.failed(t, before.End-r.Start <= int64(tolerance)):
		c.find(
			t,
			o,
			o.record,
			"the record starts %s before the end of %s, %s",
			span(before.End-r.Start),
			c.locate(e.record),
			how,
		)
	}
}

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
	ncuTimes := slices.ContainsFunc(c.trace.Records, func(r trace.Record) bool { return r.End != 0 })
	hasDuration := func(r *trace.Record) bool {
		if c.trace.Has(r, trace.HasTime) {
			return malformed(r) == ""
		}
		return ncuTimes && c.trace.Format == trace.Ncu
	}
	if !ncuTimes {
		c.Checks[testDurations].cannot("the trace has no durations")
	}
	for o, r := range c.paired {
		bytes := c.trace.Shapes[o.shape].Bytes
		if o.kind.OnDevice() && o.flags&optional == 0 && hasDuration(r) &&
			c.failed(testDurations, r.End-r.Start > int64(bytes/fastestMemory)) {
			c.find(testDurations, o, o.record, "the record lasts %d ns, which is too short for any GPU", r.End-r.Start)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(c.timed)) {
		o := &c.ops[i]
		t := c.timed[i]
		if o.record == none || o.flags&unsure != 0 || !hasDuration(&c.trace.Records[o.record]) {
			continue
		}
		r := &c.trace.Records[o.record]
		margin := timerSlack + int64(float64(t.told)*(timerError+c.trace.Rounding))
		if t.measured > 0 && t.measured < t.told-margin {
			c.Checks[testDurations].cannot(
				"timed kernels that the runtime's own events found too short: the device's timer is off",
			)
			continue
		}
		// A kernel that the device set aside for a while lasts longer, and so does the time between its events.
		most := t.told + launchSlack
		if c.trace.Format != trace.Ncu {
			most = max(most, t.measured)
		}
		if took := r.End - r.Start; c.failed(testDurations, took >= t.told-margin && took <= most+margin) {
			c.find(
				testDurations,
				o,
				o.record,
				"the record lasts %s, and the kernel ran for %s",
				span(took),
				span(t.told),
			)
		}
	}
}
