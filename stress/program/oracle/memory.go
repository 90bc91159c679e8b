package oracle

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

type buffer struct {
	resource
	memory     Memory
	bytes      uint64
	registered bool
	// extents cover the buffer in order.
	extents []extent
}

// An extent is a range of a buffer with one history.
type extent struct {
	end   uint64
	guard guard
	// data is as seen from the start of the buffer. It is unknown while writer is nil.
	data   Content
	writer *Step
}

// staged reports whether the runtime may copy the buffer at any time from the call onwards.
func (b *buffer) staged() bool { return b.memory == PageableMemory && !b.registered }

// side indexes [thread.held].
func (b *buffer) side() uint32 {
	if b.memory.onHost() {
		return 0
	}
	return program.OfDevice
}

type pool struct{ device int }

func (m *model) memoryOp(kind program.Kind) {
	switch kind {
	case program.Malloc:
		m.forbiddenCall()
		m.possible()
		m.allocate(DeviceMemory, m.now)
	case program.MallocPinned:
		m.unsafeCall()
		m.possible()
		m.allocate(PinnedMemory, m.now)
	case program.MallocPageable:
		m.allocate(PageableMemory, m.now)
	case program.MallocAsync:
		m.pool()
		s := m.poolStream()
		m.possible()
		m.allocate(PoolMemory, m.mark(s, nil))
	case program.Free, program.FreeAsync:
		m.free(kind == program.FreeAsync)
	case program.Register, program.Unregister:
		m.register(kind == program.Register)
	case program.PoolCreate:
		m.unsafeCall()
		m.create(program.Pool, &pool{m.t.device})
	case program.PoolDestroy:
		m.unsafeCall()
		destroy[pool](m, program.Pool)
	case program.PoolThreshold:
		m.unsafeCall()
		m.pool()
	default:
		m.growth(kind == program.MemoryMark)
	}
}

func (m *model) pool() {
	if m.step.Slots[program.Pool] != NoSlot {
		m.local(program.Pool, use[pool](m, program.Pool).device)
	}
}

func (m *model) poolStream() *stream {
	s := m.localStream()
	if s.capture != nil {
		m.refuse("the model does not cover memory that a graph owns")
	}
	m.unsafeCall()
	return s
}

// No device has this much memory, so asking for it is a sure way to be refused.
const impossible = 16 << 40

func (m *model) possible() {
	if m.step.Op.Bytes >= impossible {
		m.fails(hipc.CodeOutOfMemory, "no device has so much memory")
	}
}

func (m *model) allocate(memory Memory, a action) {
	bytes := m.step.Op.Bytes
	if bytes > program.MaxBytes {
		m.refuse("a buffer holds at most %s; ask for %s or more to provoke an error",
			program.FormatSize(program.MaxBytes), program.FormatSize(impossible))
	}
	b := &buffer{
		resource: resource{Object: m.handle(program.Buffer).Object, device: m.t.device, life: guard{write: a.moment}},
		memory:   memory, bytes: bytes, extents: []extent{{end: bytes}},
	}
	m.create(program.Buffer, b)
	m.step.Memory = memory
	m.step.Bytes = bytes
	m.t.held[b.side()] += int64(bytes)
}

// free takes no wait for granted: HIP's free waits for the device, but CUDA's only may.
func (m *model) free(async bool) {
	b := destroy[buffer](m, program.Buffer)
	a := m.now
	switch {
	case b.registered:
		m.refuse("the buffer is still registered")
	case async && b.memory != PoolMemory:
		m.refuse("only a buffer from malloc-async can be freed on a stream")
	case async:
		m.local(program.Buffer, b.device)
		a = m.snapshot(m.poolStream())
	case b.memory != PageableMemory:
		m.unsafeCall()
	}
	m.release(&b.resource, a)
	m.step.Memory = b.memory
	m.step.Bytes = b.bytes
	m.t.held[b.side()] -= int64(b.bytes)
}

func (m *model) release(r *resource, a action) {
	m.write(&r.life, a, r)
	r.ended = m.step
}

// need keeps a resource alive for an action. Only a graph can still refer to one that has gone.
func (m *model) need(r *resource, a action) {
	if r.ended != nil {
		m.refuse("%s needs %s, which no longer exists after %s", m.Describe(a.step), r, m.Describe(r.ended))
	}
	m.read(&r.life, a, r)
}

func (m *model) register(on bool) {
	m.unsafeCall()
	b := change[buffer](m, program.Buffer)
	if b.memory != PageableMemory || b.registered == on {
		m.refuse("register and unregister take turns, on a buffer from malloc-pageable")
	}
	m.write(&b.life, m.now, b)
	b.registered = on
	m.step.Bytes = b.bytes
}

func (m *model) growth(mark bool) {
	side := m.step.Op.Flags
	if side == program.OfDevice {
		m.unsafeCall()
	}
	held := int64(0)
	for _, t := range m.threads {
		held += t.held[side]
	}
	m.spend(len(m.threads))
	switch since := m.t.marks[side]; {
	case mark:
		m.t.marks[side] = &usage{held, m.t.device}
	case since == nil || since.device != m.t.device:
		m.refuse("the thread has made no memory-mark to compare with, on its current device")
	case held > since.held:
		m.refuse("the program itself holds %d bytes more than at the mark", held-since.held)
	}
}

// usage is how much the program itself had allocated at a memory-mark.
type usage struct {
	held   int64
	device int
}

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
		p.end, p.data, p.guard = p.end+s.offset, p.data.At(-s.offset), guard{write: a.moment}
		if p.writer != nil {
			p.writer = a.step
		}
	}
	first := slices.IndexFunc(s.extents, func(e extent) bool { return e.end > s.offset })
	last := slices.IndexFunc(s.extents, func(e extent) bool { return e.end == s.offset+s.bytes })
	s.extents = slices.Replace(s.extents, first, last+1, pieces...)
}

// settled demands that a span is ready by an action that comes before the copy's turn on its stream.
func (m *model) settled(s span, by action, written bool) {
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
