package check

import (
	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// verifyNoneMissing looks for expected records that the trace lacks.
func (c *checker) verifyNoneMissing() {
	unfinished := 0
	for i := range c.expected {
		e := &c.expected[i]
		switch {
		case e.kind == join || !c.covers[e.kind]:
		case e.record != none:
			c.count(e.kind, checkMissing)
		case e.is(optional):
		case e.kind.OnDevice() && e.done == never:
			unfinished++
		default:
			c.count(e.kind, checkMissing)
			c.report(NoRecord, about(e), "no record of %s", c.describe(e))
		}
	}
	if unfinished > 0 {
		c.notCheckable(checkMissing, "%s that the run never waited for", display.Plural(unfinished, "operation"))
	}
}

// verifyNoneExtra looks for records that stand for nothing. One that looks like a paired record is doubled, and any
// other is invented.
func (c *checker) verifyNoneExtra() {
	originals := c.findOriginals()
	for i, state := range c.states {
		if state.shape == none {
			continue
		}
		record := int32(i)
		shape := c.trace.Shapes[state.shape]
		paired := state.expected != none
		if !paired && state.copyOf == none && shape.ByRuntime {
			c.notCheckable(checkInvented,
				"further copies and memsets by the runtime's own kernels, which it also uses for its own ends")
			continue
		}
		if paired && shape.Kind == trace.Marker {
			continue // It has been counted once already, as not missing.
		}
		c.count(shape.Kind, checkDoubled)
		c.count(shape.Kind, checkInvented)
		if paired {
			continue
		}
		if original := originals.of(record); original != none {
			c.report(RepeatedRecord, c.aboutRecord(record).and(original), "%s repeats %s",
				describeShape(shape), c.locate(original))
		} else {
			c.report(UnknownRecord, c.aboutRecord(record), "%s stands for nothing in the ledger", describeShape(shape))
		}
	}
}

// originals finds the paired record that an unpaired one repeats.
type originals struct {
	*checker
	// byIdentity holds a paired record for each correlation id and shape that an unpaired one has too.
	byIdentity map[recordIdentity]int32
	// uses counts the expected records of each shape, and byShape holds the record of the last.
	uses, byShape []int32
}

type recordIdentity struct {
	correlation int64
	shape       int32
}

func (c *checker) identityOf(record int32) recordIdentity {
	return recordIdentity{c.trace.Records[record].Correlation, c.states[record].shape}
}

func (c *checker) findOriginals() *originals {
	o := &originals{
		checker:    c,
		byIdentity: map[recordIdentity]int32{},
		uses:       make([]int32, len(c.trace.Shapes)),
		byShape:    make([]int32, len(c.trace.Shapes)),
	}
	for i := range c.expected {
		if e := &c.expected[i]; e.kind != join && c.covers[e.kind] {
			o.uses[e.shape]++
			o.byShape[e.shape] = e.record
		}
	}
	for i, state := range c.states {
		if id := c.identityOf(int32(i)); state.shape != none && state.expected == none && id.correlation != 0 {
			o.byIdentity[id] = none
		}
	}
	for i, state := range c.states {
		if id := c.identityOf(int32(i)); state.expected != none && o.byIdentity[id] == none {
			o.byIdentity[id] = int32(i)
		}
	}
	return o
}

// of returns the record that an unpaired one repeats, or none.
func (o *originals) of(record int32) int32 {
	state := o.states[record]
	if state.copyOf != none {
		return state.copyOf
	}
	if twin, found := o.byIdentity[o.identityOf(record)]; found && twin != none {
		return twin
	}
	if o.uses[state.shape] == 1 {
		return o.byShape[state.shape]
	}
	return none
}
