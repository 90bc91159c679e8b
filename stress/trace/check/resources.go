package check

import (
	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// verifyResources compares each kernel's sizes of shared and scratch memory with those in its code.
func (c *checker) verifyResources() {
	for e, r := range c.paired {
		if e.kind != trace.Kernel || c.shapeOfRecord(e.record).Name != c.trace.Shapes[e.shape].Name {
			continue // A record with a wrong name has been reported once already.
		}
		if c.trace.Has(r, trace.HasShared) {
			c.verifySharedBytes(e, r)
		}
		if c.trace.Has(r, trace.HasScratch) {
			c.verifyScratchBytes(e, r)
		}
	}
}

func (c *checker) verifySharedBytes(e *expected, r *trace.Record) {
	l := &c.launches[e.launch]
	if l.facts.SharedBytes == nil {
		c.notCheckable(checkResources, "kernels whose shared memory the ledger does not give")
		return
	}
	c.count(e.kind, checkResources)
	want := *l.facts.SharedBytes + l.dynamicShared
	step := max(c.trace.SharedStep, 1)
	rounded := func(bytes uint32) uint32 { return (bytes + step - 1) / step * step }
	// The formats that round a size take it from the kernel's symbol, and so leave out what the launch adds.
	ofSymbol := step > 1 && r.SharedBytes == rounded(*l.facts.SharedBytes)
	if r.SharedBytes != want && r.SharedBytes != rounded(want) && !ofSymbol {
		c.report(WrongSharedBytes, about(e), "the record has %s of shared memory, and the kernel %s",
			display.Plural(int(r.SharedBytes), "byte"), display.Count(int(want)))
	}
}

func (c *checker) verifyScratchBytes(e *expected, r *trace.Record) {
	want := c.launches[e.launch].facts.ScratchBytes
	if want == nil {
		c.notCheckable(checkResources, "kernels whose scratch memory the ledger does not give")
		return
	}
	c.count(e.kind, checkResources)
	if r.ScratchBytes != *want {
		c.report(WrongScratchBytes, about(e), "the record has %s of scratch memory, and the kernel %s",
			display.Plural(int(r.ScratchBytes), "byte"), display.Count(int(*want)))
	}
}

// verifyDispatchIDs demands that kernels are numbered from 1, with no number twice, and rising within each stream.
func (c *checker) verifyDispatchIDs() {
	if c.fields[trace.Kernel]&trace.HasDispatch == 0 || !c.trace.Covers[trace.Kernel] {
		return
	}
	owners := c.dispatchOwners()
	// The runtime's own kernels and those that the trace lost have numbers too. A host program may have used any.
	highest := uint32(len(c.trace.Records) + len(c.expected))
	latest := map[int32]int32{}
	for e, r := range c.paired {
		if !c.trace.Has(r, trace.HasDispatch) {
			continue
		}
		c.count(e.kind, checkDispatch)
		previous, follows := latest[e.stream]
		ordered := !e.is(anyStream | ambiguous)
		switch other := owners[r.Dispatch]; {
		case r.Dispatch == 0 || r.Dispatch > highest && !c.process.InHost:
			c.report(WrongDispatchID, about(e), "the record has dispatch id %d, which the run cannot have", r.Dispatch)
		case other != e.record:
			c.report(WrongDispatchID, about(e).and(other), "the record has dispatch id %d, as does %s",
				r.Dispatch, c.locate(other))
		case ordered && follows && r.Dispatch < c.trace.Records[previous].Dispatch:
			c.report(WrongDispatchID, about(e).and(previous),
				"the record has dispatch id %d, below that of %s, which precedes it in its stream",
				r.Dispatch, c.locate(previous))
			latest[e.stream] = e.record
		case ordered:
			latest[e.stream] = e.record
		}
	}
}

// dispatchOwners gives the first record that has each dispatch id. One that is doubled or invented has been reported
// already, and owns none.
func (c *checker) dispatchOwners() map[uint32]int32 {
	owners := map[uint32]int32{}
	for i, state := range c.states {
		r := &c.trace.Records[i]
		isRuntimes := isRuntimeKernel(c.trace.Shapes[r.Shape]) && state.copyOf == none
		if _, taken := owners[r.Dispatch]; !taken && (state.expected != none || isRuntimes) {
			owners[r.Dispatch] = int32(i)
		}
	}
	return owners
}
