package check

import (
	"slices"

	"hipstress/stress/trace"
)

// correlate finds the call of each record of work, and joins the pieces of one copy or memset.
func (c *checker) correlate(work *pool) {
	c.findRepeatedDispatches(work)
	calls := c.callsByID()
	// Records that share an id are pieces only if there are more of their kind than were submitted.
	var surplus [trace.NumKinds]int
	for _, i := range work.freeRecords {
		surplus[c.shapeOfRecord(i).Kind]++
	}
	for _, i := range work.freeExpected {
		if !c.expected[i].is(optional) {
			surplus[c.expected[i].kind]--
		}
	}
	for rest := work.freeRecords; len(rest) > 0; {
		first := &c.trace.Records[rest[0]]
		n := 1
		for n < len(rest) && c.trace.Records[rest[n]].Correlation == first.Correlation {
			n++
		}
		sameID := rest[:n]
		rest = rest[n:]
		if !c.trace.Has(first, trace.HasCorrelation) {
			continue
		}
		if call, found := calls[first.Correlation]; found {
			for _, i := range sameID {
				c.states[i].call = call
				if call != none && c.expected[call].is(graphLaunch) && c.trace.BareNodes {
					c.states[i].shape = c.trace.Intern(bare(c.shapeOfRecord(i)))
				}
			}
		}
		if n > 1 && first.Correlation != 0 && surplus[c.shapeOfRecord(sameID[0]).Kind] > 0 && c.arePieces(sameID) {
			c.joinPieces(sameID)
		}
	}
	work.freeRecords = slices.DeleteFunc(work.freeRecords, func(i int32) bool {
		return c.states[i].shape == none || c.states[i].copyOf != none
	})
}

// findRepeatedDispatches sets aside the runtime's own kernels that have the dispatch id of another like them. They
// have nothing else to show that they are not a further piece of the same copy.
func (c *checker) findRepeatedDispatches(work *pool) {
	first := map[uint32]int32{}
	work.freeRecords = slices.DeleteFunc(work.freeRecords, func(i int32) bool {
		r := &c.trace.Records[i]
		if !c.shapeOfRecord(i).ByRuntime || r.Dispatch == 0 {
			return false
		}
		original, seen := first[r.Dispatch]
		if seen && c.trace.Records[original].Shape == r.Shape {
			c.states[i].copyOf = original
			return true
		}
		first[r.Dispatch] = i
		return false
	})
}

// callsByID gives the expected record of the call that has each correlation id. Where two calls have one id,
// neither tells whose the work is, so it gives none.
func (c *checker) callsByID() map[int64]int32 {
	calls := map[int64]int32{}
	for i, state := range c.states {
		if state.expected == none || c.expected[state.expected].kind != trace.Call {
			continue
		}
		id := c.trace.Records[i].Correlation
		if _, repeated := calls[id]; repeated {
			calls[id] = none
		} else {
			calls[id] = state.expected
		}
	}
	return calls
}

// arePieces reports whether records that share a call are of work that a runtime is known to split. HIP stages
// pageable memory in chunks and fills unaligned memory in parts, and both runtimes go through the host between
// devices that cannot reach each other.
func (c *checker) arePieces(records []int32) bool {
	var call expected
	if index := c.states[records[0]].call; index != none {
		call = c.expected[index]
	}
	staged := call.is(peer)
	if call.is(graphLaunch) || !c.trace.SplitsCopies && !staged {
		return false
	}
	kind := c.shapeOfRecord(records[0]).Kind
	stream := c.trace.Records[records[0]].Stream
	return kind != trace.Kernel && !slices.ContainsFunc(records, func(i int32) bool {
		return c.shapeOfRecord(i).Kind != kind || c.trace.Records[i].Stream != stream && !staged
	})
}

// runsAlongside reports whether a record repeats most of an earlier one on the same stream. Pieces follow each other.
func (c *checker) runsAlongside(earlier, later int32) bool {
	a := &c.trace.Records[earlier]
	b := &c.trace.Records[later]
	return c.hasSoundTimes(a) && a.Shape == b.Shape && a.Stream == b.Stream && b.Start < a.Start+(a.End-a.Start)/2
}

// joinPieces makes the first of the records stand for all, but for those that cannot be pieces and so are doubled.
func (c *checker) joinPieces(records []int32) {
	whole := c.shapeOfRecord(records[0])
	first := &c.trace.Records[records[0]]
	call := c.states[records[0]].call
	previous := records[0]
	joined := false
	for _, i := range records[1:] {
		if call != none && c.expected[call].is(onePiece) || c.runsAlongside(previous, i) {
			c.states[i].copyOf = previous
			continue
		}
		previous = i
		joined = true
		piece := c.shapeOfRecord(i)
		if !c.trace.RepeatsCopySize {
			whole.Bytes += piece.Bytes
		}
		if piece.Name != whole.Name || piece.ByRuntime {
			whole.Name = ""
			whole.ByRuntime = true
		}
		first.End = max(first.End, c.trace.Records[i].End)
		c.states[i].shape = none
	}
	c.states[records[0]].shape = c.trace.Intern(whole)
	if joined && (whole.Bytes == 0 || c.trace.RepeatsCopySize) {
		c.notCheckable(checkDoubled,
			"copies and memsets in several pieces: their sizes do not add up, so a piece too many may not show")
	}
}

// verifyCorrelation demands that work has the id of its call. Where the call has no record, the id
// must at least rise from one call of a thread to the next, and be no other call's.
func (c *checker) verifyCorrelation() {
	if c.rangeIDs != nil {
		c.verifyRangeIDs()
		return
	}
	owners := map[int64]*expected{}
	latest := map[int32]*expected{}
	for e, r := range c.paired {
		if e.kind == trace.Marker || e.is(onlyCounted) || !c.trace.Has(r, trace.HasCorrelation) {
			continue
		}
		c.count(e.kind, checkCorrelation)
		if e.kind.OnDevice() && e.call != none && c.expected[e.call].record != none {
			c.verifyHasIDOfCall(e, r)
			continue
		}
		c.verifyIDIsNew(e, r, owners[r.Correlation], latest[e.thread])
		owners[r.Correlation] = e
		latest[e.thread] = e
	}
}

func (c *checker) verifyHasIDOfCall(e *expected, r *trace.Record) {
	call := c.expected[e.call].record
	if want := c.trace.Records[call].Correlation; r.Correlation != want {
		c.report(WrongCorrelation, about(e).and(call), "the record has correlation id %d, and its call at %s has %d",
			r.Correlation, c.locate(call), want)
	}
}

// verifyIDIsNew compares an id with owner, which last had it, and with previous, its thread's latest. Both may be nil.
func (c *checker) verifyIDIsNew(e *expected, r *trace.Record, owner, previous *expected) {
	ordered := previous != nil && !e.is(ambiguous) && !previous.is(ambiguous)
	switch {
	case r.Correlation == 0:
		c.report(NoCorrelation, about(e), "the record has no correlation id")
	case owner != nil && owner.order != e.order:
		c.report(RepeatedCorrelation, about(e).and(owner.record),
			"the record has correlation id %d, as does %s of another call", r.Correlation, c.locate(owner.record))
	case ordered && r.Correlation < c.trace.Records[previous.record].Correlation:
		c.report(FallingCorrelation, about(e).and(previous.record),
			"the record has correlation id %d, below that of %s, which its thread submitted earlier",
			r.Correlation, c.locate(previous.record))
	}
}
