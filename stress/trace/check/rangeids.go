package check

import (
	"cmp"
	"slices"

	"hipstress/stress/trace"
)

// When rocprofv3 traces ranges and not calls, all work that is submitted within a range has that range's correlation
// id. Such ids say nothing of order, so this file sets them aside for a check of their own.

// setRangeIDsAside gives kernels their dispatch ids as correlation ids, if the trace's are those of ranges.
func (c *checker) setRangeIDsAside() {
	if !c.hasRangeIDs() {
		return
	}
	t := c.trace
	c.rangeIDs = make([]int64, len(t.Records))
	var work []int32
	for i := range t.Records {
		r := &t.Records[i]
		c.rangeIDs[i] = r.Correlation
		if t.Shapes[r.Shape].Kind.OnDevice() {
			work = append(work, int32(i))
		}
	}
	// A copy has no dispatch id. It takes that of the kernel before it in its stream, which sorts it into its place.
	slices.SortFunc(work, func(i, j int32) int { return cmp.Compare(t.Records[i].Start, t.Records[j].Start) })
	latest := map[int64]int64{}
	t.Tables = slices.Clone(t.Tables)
	for _, i := range work {
		r := &t.Records[i]
		if t.Has(r, trace.HasDispatch) {
			latest[r.Stream] = int64(r.Dispatch)
		} else {
			t.Tables[r.Table].Fields &^= trace.HasCorrelation
		}
		r.Correlation = latest[r.Stream]
	}
}

// hasRangeIDs reports whether kernels share their ids far more than the nodes of graphs would. Older releases of
// the tool give each kernel its own.
func (c *checker) hasRangeIDs() bool {
	t := c.trace
	if !t.InheritsRangeIDs || t.Covers[trace.Call] || c.process.Markers == "" || c.process.requested(trace.Call) {
		return false
	}
	ids := map[int64]bool{}
	kernels := 0
	for i := range t.Records {
		if r := &t.Records[i]; t.Has(r, trace.HasCorrelation|trace.HasDispatch) {
			ids[r.Correlation] = true
			kernels++
		}
	}
	return len(ids) < min(kernels, c.process.submissions)
}

// verifyRangeIDs demands that work which was submitted within a range has the id of one that was open on its thread.
func (c *checker) verifyRangeIDs() {
	advice := c.advise(trace.Call)
	c.notCheckable(checkCorrelation, "the tie of work to its call: it has the id of the open range%s", advice)
	ranges := map[int64]*expected{}
	for e := range c.paired {
		if e.kind == trace.Marker {
			ranges[c.rangeIDs[e.record]] = e
		}
	}
	for e := range c.paired {
		id := c.rangeIDs[e.record]
		owner := ranges[id]
		if !e.kind.OnDevice() || e.is(ambiguous) || owner == nil && id != 0 {
			continue // Outside any range, work gets a new id.
		}
		c.count(e.kind, checkCorrelation)
		if id == 0 {
			c.report(NoCorrelation, about(e), "the record has no correlation id")
		} else if owner.thread != e.thread || e.start < owner.start || e.start > owner.end {
			c.report(WrongCorrelation, about(e).and(owner.record),
				"the record has correlation id %d, of the range at %s, in which it was not submitted",
				id, c.locate(owner.record))
		}
	}
}
