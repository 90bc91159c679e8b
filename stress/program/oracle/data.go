package oracle

import (
	"fmt"
	"slices"
	"sort"

	"hipstress/stress/program"
)

// Content is predicted data: word j holds Base + Slope*j. Fills make a slope of 1 and memsets one of 0.
type Content struct {
	Base, Slope uint32
	// Phase is the byte of word 0 at which the range starts.
	Phase uint8
}

// At returns the same data as seen from a byte offset.
func (c Content) At(offset uint64) Content {
	if c.Slope == 0 && c.Base == c.Base&0xff*0x01010101 {
		return c // All its bytes are alike.
	}
	offset += uint64(c.Phase)
	return Content{c.Base + c.Slope*uint32(offset/program.WordBytes), c.Slope, uint8(offset % program.WordBytes)}
}

// Byte returns the first byte.
func (c Content) Byte() byte { return byte(c.Base >> (8 * c.Phase)) }

// storage is memory with its history. Several buffers share one if they map the same memory.
type storage struct {
	// number counts the allocations before this one.
	number int
	// extents cover the memory in order.
	extents []extent
}

func (m *model) newStorage(bytes uint64) *storage {
	m.races.allocations++
	return &storage{number: m.races.allocations, extents: []extent{{end: bytes}}}
}

// An extent is a range of a buffer with one history.
type extent struct {
	end   uint64
	guard guard
	// data is as seen from the start of the buffer. It is unknown while writer is nil.
	data   Content
	writer *Step
}

// A span is the range of a buffer that a step works on.
type span struct {
	*buffer
	offset, bytes uint64
}

// split makes sure that an extent ends at an offset, and returns the position of the one after it.
func (m *model) split(s *storage, at uint64) int {
	if at == 0 {
		return 0
	}
	i := sort.Search(len(s.extents), func(i int) bool { return s.extents[i].end >= at })
	if front := s.extents[i]; front.end != at {
		m.spend(len(s.extents) - i)
		front.end = at
		front.guard.reads = slices.Clone(front.guard.reads)
		s.extents = slices.Insert(s.extents, i, front)
	}
	return i + 1
}

// bounds returns the positions of the extents that make up a span.
func (m *model) bounds(s span) (first, end int) {
	first = m.split(s.storage, s.offset)
	end = m.split(s.storage, s.offset+s.bytes)
	m.spend(mapEffort * (end - first))
	return first, end
}

// load reads a span. The ends and data of the result are as seen from the span's start.
func (m *model) load(s span, a action) []extent {
	m.needBuffer(s.buffer, a)
	if m.withoutData {
		return nil
	}
	first, end := m.bounds(s)
	found := make([]extent, 0, end-first)
	for i := first; i < end; i++ {
		e := &s.extents[i]
		m.read(&e.guard, a, s.buffer)
		found = append(found, extent{end: e.end - s.offset, data: e.data.At(s.offset), writer: e.writer})
	}
	if m.unpredictable[s.number] {
		return []extent{{end: s.bytes}}
	}
	return found
}

// store writes a span, given extents as load returns them.
func (m *model) store(s span, a action, pieces []extent) {
	m.needBuffer(s.buffer, a)
	if m.withoutData {
		return
	}
	first, end := m.bounds(s)
	for i := first; i < end; i++ {
		m.write(&s.extents[i].guard, a, s.buffer)
	}
	for i := range pieces {
		p := &pieces[i]
		p.end += s.offset
		p.data = p.data.At(-s.offset)
		p.guard = guard{write: a.moment}
		if p.writer != nil {
			p.writer = a.step
		}
	}
	if len(pieces) != end-first {
		m.spend(len(s.extents) - first)
	}
	s.extents = slices.Replace(s.extents, first, end, pieces...)
}

// readyBy demands that a span is ready by an action that comes before the copy's turn on its stream.
func (m *model) readyBy(s span, by action, written bool) {
	if m.withoutData {
		return
	}
	first, end := m.bounds(s)
	for _, e := range s.extents[first:end] {
		m.ordered(e.guard.write, by, s.buffer)
		for i := 0; written && i < len(e.guard.reads); i++ {
			m.ordered(e.guard.reads[i], by, s.buffer)
		}
	}
}

// addToWords turns what a transform reads into what it writes. Data that does not lie in whole words gets lost.
func addToWords(pieces []extent, addend uint32) []extent {
	var joined []extent
	for _, p := range pieces {
		if last := len(
			joined,
		) - 1; last >= 0 && joined[last].data == p.data &&
			(joined[last].writer == nil) == (p.writer == nil) {
			joined[last].end = p.end
		} else {
			joined = append(joined, p)
		}
	}
	start := uint64(0)
	for i := range joined {
		p := &joined[i]
		p.data.Base += addend
		if p.data.Phase != 0 || start%program.WordBytes != 0 || p.end%program.WordBytes != 0 {
			p.writer = nil
		}
		start = p.end
	}
	return joined
}

// Expectation is the data that one run of a check must find, and the step that wrote it.
type Expectation struct {
	Data   Content
	Writer *Step
}

// A replay is the runs so far of a check in a graph.
type replay struct {
	runs []Expectation
	last moment
	// overlaps is set if two runs may overlap, and varies if two find different data.
	overlaps, varies bool
}

func (m *model) check(w work, a action) {
	step := w.step
	var want Expectation
	for i, e := range m.load(w.to, a) {
		switch {
		case e.writer == nil:
			m.cannotCheck(step, "checks data that nothing has defined")
			return
		case i == 0:
			want = Expectation{e.data, e.writer}
		case e.data != want.Data:
			const format = "finds data of both %s and %s: check each part by itself"
			m.cannotCheck(step, format, m.Describe(want.Writer), m.Describe(e.writer))
			return
		}
	}
	if step.Writer == nil {
		step.Data = want.Data
		step.Writer = want.Writer
	}
	if step != m.step {
		m.checkAgain(step, want, a)
	}
}

// checkAgain notes one run of a check in a graph, which may find other data at each launch.
func (m *model) checkAgain(step *Step, want Expectation, a action) {
	r := m.replays[step]
	if r == nil {
		r = &replay{}
		m.replays[step] = r
	}
	r.overlaps = r.overlaps || !a.follows(r.last)
	r.varies = r.varies || want.Data != step.Data
	r.last = a.moment
	r.runs = append(r.runs, want)
	if !r.varies {
		return
	}
	m.Replays[step] = r.runs
	if r.overlaps || !step.InWords() || want.Data.Phase != 0 {
		m.cannotCheck(
			step,
			"finds other data at each launch, so it takes whole words, and launches that do not overlap",
		)
	}
}

func (m *model) cannotCheck(step *Step, format string, args ...any) {
	switch why := fmt.Sprintf(format, args...); {
	case m.Program.AllowRaces:
		step.Unchecked = true
	case step == m.step:
		m.refuse("it %s", why)
	default:
		m.refuse("%s %s", m.Describe(step), why)
	}
}
