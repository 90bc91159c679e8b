package check

import (
	"iter"
	"math"
	"slices"
	"sync"

	"hipstress/stress/trace"
)

// matchOnDevice pairs kernels, copies, memsets and graphs.
func (c *checker) matchOnDevice(p *pool) {
	by := c.keys()
	streams := c.streamTracks(p, by.outline)
	p.findMisplaced(trace.HasStream, func(r *trace.Record) int64 { return r.Stream })
	c.pairCopiesByCount(p)
	likenesses := c.likenesses()

	// These rounds need no streams, and their pairs show which stream is which.
	for _, alike := range likenesses {
		p.withMisplaced = true
		p.round(by.call, alike, c.pairIfComplete)
		p.round(by.anything, alike, c.pairIfAlone)
		p.withMisplaced = false
		p.round(by.submitter, alike, c.pairIfComplete)
	}
	c.mapStreams(streams)
	for _, alike := range likenesses {
		p.withMisplaced = false
		p.round(by.stream, alike, c.pairIfComplete)
		// What is left has a record too few or too many, so the neighbours in its thread must show where.
		for _, withMisplaced := range []bool{false, true} {
			p.withMisplaced = withMisplaced
			p.round(by.stream, alike, c.pairBetweenNeighbours(by.thread))
			p.round(by.submitter, alike, c.pairBetweenNeighbours(by.thread))
		}
	}
	for _, alike := range likenesses {
		p.round(by.stream, alike, c.pairInOrder)
		p.round(by.submitter, alike, c.pairInOrder)
	}
	p.round(by.call, by.kind, c.pairInOrder)
	c.matchByShapeAlone(p)
	c.matchWrongShapes(p)
}

// likenesses lists the keys by which work is alike, the stricter first.
func (c *checker) likenesses() []key {
	by := c.keys()
	switch {
	case !c.trace.RuntimeKernels:
		return []key{by.shape}
	case c.fields[trace.Copy]&trace.HasSize != 0:
		return []key{by.shape, by.outline}
	default:
		// A direction without a size does not say whether a copy has a record of its own or a kernel's.
		return []key{by.outline}
	}
}

// matchByShapeAlone pairs records whose stream or thread is wrong or unknown.
func (c *checker) matchByShapeAlone(p *pool) {
	by := c.keys()
	// Only a stream puts work in an order that its records must share.
	onOneStream := func(entries []int32) bool {
		stream := c.expected[entries[0]].stream
		return !slices.ContainsFunc(entries, func(i int32) bool { return c.expected[i].stream != stream })
	}
	betweenNeighbours := c.pairBetweenNeighbours(by.stream)
	p.round(by.anything, by.shape, func(entries, records []int32) {
		if len(entries) != len(records) && onOneStream(entries) {
			betweenNeighbours(entries, records)
		}
	})
	p.round(by.anything, by.shape, func(entries, records []int32) {
		if len(entries) > 1 && (len(entries) != len(records) || !onOneStream(entries)) {
			c.addFlags(entries, ambiguous)
		}
		c.pairInOrder(entries, records)
	})
}

// matchWrongShapes pairs records that are in the right place, with a wrong name, size or geometry.
func (c *checker) matchWrongShapes(p *pool) {
	by := c.keys()
	p.round(by.stream, by.kind, c.pairBetweenNeighbours(by.stream))
	p.round(by.submitter, by.kind, c.pairBetweenNeighbours(by.thread))
	if c.trace.RuntimeKernels {
		p.round(by.anything, by.outline, c.pairIfAlone)
	}
	p.round(by.anything, by.kind, func(entries, records []int32) {
		if c.expected[entries[0]].is(anyStream) {
			c.pairIfAlone(entries, records)
		}
	})
}

func (c *checker) addFlags(entries []int32, f flags) {
	for _, i := range entries {
		c.expected[i].flags |= f
	}
}

// pairCopiesByCount pairs copies by number alone where their records have nothing to tell them apart by, as
// in the first releases of rocprofv3.
func (c *checker) pairCopiesByCount(p *pool) {
	if c.fields[trace.Copy]&(trace.HasStream|trace.HasCorrelation) != 0 {
		return
	}
	by := c.keys()
	for _, alike := range []key{by.shape, by.outline} {
		p.round(by.anything, alike, func(entries, records []int32) {
			if c.expected[entries[0]].kind != trace.Copy {
				return
			}
			for _, id := range []checkID{checkInvented, checkName, checkThread} {
				c.notCheckable(id, "copies: they have no correlation id, so they are only counted")
			}
			c.addFlags(entries, ambiguous|onlyCounted)
			c.pairInOrder(entries, records)
		})
	}
}

// pairBetweenNeighbours returns the rule that a record lies between the paired work before and after it, and that it
// starts between its submission and its known end. Ids rise along the given track, a thread or a stream. A record
// without an id is placed by its start, which rises only along its stream.
func (c *checker) pairBetweenNeighbours(track key) rule {
	idOf := func(r *trace.Record) (int64, bool) {
		return r.Correlation, c.serial() || c.trace.Has(r, trace.HasCorrelation) && r.Correlation != 0
	}
	startOf := func(r *trace.Record) (int64, bool) { return r.Start, c.hasSoundTimes(r) }
	byID := sync.OnceValue(func() bounds { return c.boundsOf(track, idOf) })
	byStart := sync.OnceValue(func() bounds { return c.boundsOf(c.keys().stream, startOf) })
	place := func(entry, record int32) int {
		e := &c.expected[entry]
		r := &c.trace.Records[record]
		at := 0
		if c.trace.Has(r, trace.HasCorrelation) || c.serial() {
			at = byID().place(entry, r.Correlation)
		} else if c.hasSoundTimes(r) && !e.is(anyStream) {
			at = byStart().place(entry, r.Start)
		}
		if at != 0 || !c.clock.known() || !c.trace.Has(r, trace.HasTime) {
			return at
		}
		slack := int64(c.tolerances.Clock)
		return placeInRange(r.Start, c.clock.at(e.start, -slack), c.clock.at(e.done, slack))
	}
	return func(entries, records []int32) { c.pairByPlace(entries, records, place) }
}

// A position is a number that rises along a track, if the record has it.
type position func(*trace.Record) (value int64, known bool)

// bounds holds, for each unpaired entry, the range in which its neighbours leave room for its position.
type bounds struct{ lowest, highest []int64 }

func (b bounds) place(entry int32, value int64) int {
	return placeInRange(value, b.lowest[entry], b.highest[entry])
}

func (c *checker) boundsOf(track key, positionOf position) bounds {
	return bounds{
		lowest:  c.boundsOnOneSide(track, positionOf, slices.All(c.expected), 1),
		highest: c.boundsOnOneSide(track, positionOf, slices.Backward(c.expected), -1),
	}
}

// boundsOnOneSide bounds each unpaired entry by the last paired work before it in its track, in the order given. The
// bound lies a step further, unless both are of one call and so share an id.
func (c *checker) boundsOnOneSide(
	track key,
	positionOf position,
	entries iter.Seq2[int, expected],
	step int64,
) []int64 {
	type neighbour struct {
		position int64
		order    int32
	}
	limits := make([]int64, len(c.expected))
	latest := map[int32]neighbour{}
	for i, e := range entries {
		if !e.kind.OnDevice() || e.is(onlyCounted) {
			continue
		}
		id := track.ofExpected(&c.expected[i])
		before, found := latest[id]
		switch {
		case e.record != none:
			if value, known := positionOf(&c.trace.Records[e.record]); known && !c.states[e.record].misplaced {
				latest[id] = neighbour{value, e.order}
			}
		case !found:
			limits[i] = -step * math.MaxInt64
		case before.order == e.order && !c.serial():
			limits[i] = before.position
		default:
			limits[i] = before.position + step
		}
	}
	return limits
}
