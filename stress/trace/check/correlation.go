package check

import (
	"slices"

	"hipstress/stress/trace"
)

// correlate finds the call of each record of work, and joins the pieces of one copy or memset.
func (c *checker) correlate(work *pool) {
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
			}
		}
		if n > 1 && first.Correlation != 0 && surplus[c.shapeOfRecord(sameID[0]).Kind] > 0 && c.arePieces(sameID) {
			c.joinPieces(sameID)
		}
	}
	work.freeRecords = slices.DeleteFunc(work.freeRecords, func(i int32) bool { return c.states[i].shape == none })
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

// joinPieces makes the first of the records stand for all.
func (c *checker) joinPieces(records []int32) {
	whole := c.shapeOfRecord(records[0])
	first := &c.trace.Records[records[0]]
	for _, i := range records[1:] {
		piece := c.shapeOfRecord(i)
		whole.Bytes += piece.Bytes
		if piece.Name != whole.Name || piece.ByRuntime {
			whole.Name = ""
			whole.ByRuntime = true
		}
		first.End = max(first.End, c.trace.Records[i].End)
		c.states[i].shape = none
	}
	c.states[records[0]].shape = c.trace.Intern(whole)
	if whole.Bytes == 0 {
		c.notCheckable(checkDoubled,
			"copies and memsets in several pieces: they have no sizes, so a piece too many does not show")
	}
}

// verifyCorrelation demands that work has the id of its call. Where the call has no record, the id
// must at least rise from one call of a thread to the next, and be no other call's.
func (c *checker) verifyCorrelation() {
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
