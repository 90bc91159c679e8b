package oracle

import "slices"

// A span is the range of a buffer that a step works on.
type span struct {
	*buffer
	offset, bytes uint64
}

// extentsOf splits the buffer's extents at the ends of the span, and returns those within it.
func (m *model) extentsOf(s span) []extent {
	m.spend(mapEffort * len(s.extents))
	cut := func(at uint64) int {
		if at == 0 {
			return 0
		}
		i := slices.IndexFunc(s.extents, func(e extent) bool { return e.end >= at })
		if front := s.extents[i]; front.end != at {
			front.end = at
			front.guard.reads = slices.Clone(front.guard.reads)
			s.extents = slices.Insert(s.extents, i, front)
		}
		return i + 1
	}
	first := cut(s.offset)
	last := cut(s.offset + s.bytes)
	return s.extents[first:last]
}

// load reads a span. The ends and data of the result are as seen from the span's start.
func (m *model) load(s span, a action) []extent {
	m.need(&s.resource, a)
	if m.withoutWaits {
		return nil
	}
	var found []extent
	for i, within := 0, m.extentsOf(s); i < len(within); i++ {
		e := &within[i]
		m.read(&e.guard, a, s.buffer)
		found = append(found, extent{end: e.end - s.offset, data: e.data.At(s.offset), writer: e.writer})
	}
	return found
}

// store writes a span, given extents as load returns them.
func (m *model) store(s span, a action, pieces []extent) {
	m.need(&s.resource, a)
	if m.withoutWaits {
		return
	}
	for i, within := 0, m.extentsOf(s); i < len(within); i++ {
		m.write(&within[i].guard, a, s.buffer)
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
	first := slices.IndexFunc(s.extents, func(e extent) bool { return e.end > s.offset })
	last := slices.IndexFunc(s.extents, func(e extent) bool { return e.end == s.offset+s.bytes })
	s.extents = slices.Replace(s.extents, first, last+1, pieces...)
}

// readyBy demands that a span is ready by an action that comes before the copy's turn on its stream.
func (m *model) readyBy(s span, by action, written bool) {
	if m.withoutWaits {
		return
	}
	for _, e := range m.extentsOf(s) {
		m.ordered(e.guard.write, by, s.buffer)
		for i := 0; written && i < len(e.guard.reads); i++ {
			m.ordered(e.guard.reads[i], by, s.buffer)
		}
	}
}
