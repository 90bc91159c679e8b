package oracle

import (
	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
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

func (m *model) malloc() {
	m.forbiddenCall()
	m.failIfImpossible()
	m.allocate(DeviceMemory, m.now)
}

func (m *model) mallocPinned() {
	m.unsafeCall()
	m.failIfImpossible()
	m.allocate(PinnedMemory, m.now)
}

func (m *model) mallocPageable() { m.allocate(PageableMemory, m.now) }

func (m *model) mallocAsync() {
	m.usePool()
	s := m.poolStream()
	m.failIfImpossible()
	m.allocate(PoolMemory, m.mark(s, nil))
}

func (m *model) poolCreate() {
	m.unsafeCall()
	m.create(program.Pool, &pool{m.t.device})
}

func (m *model) poolDestroy() {
	m.unsafeCall()
	destroy[pool](m, program.Pool)
}

func (m *model) poolThreshold() {
	m.unsafeCall()
	m.usePool()
}

func (m *model) usePool() {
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

func (m *model) failIfImpossible() {
	if m.step.Op.Bytes >= impossible {
		m.fails(hipc.CodeOutOfMemory, "no device has so much memory")
	}
}

func (m *model) allocate(memory Memory, a action) {
	bytes := m.step.Op.Bytes
	if bytes > program.MaxBytes {
		m.refuse("a buffer holds at most %s; ask for %s or more to provoke an error",
			quantity.FormatSize(program.MaxBytes), quantity.FormatSize(impossible))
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
func (m *model) free() {
	b := destroy[buffer](m, program.Buffer)
	if b.registered {
		m.refuse("the buffer is still registered")
	}
	if b.memory != PageableMemory {
		m.unsafeCall()
	}
	m.releaseBuffer(b, m.now)
}

func (m *model) freeAsync() {
	b := destroy[buffer](m, program.Buffer)
	if b.memory != PoolMemory {
		m.refuse("only a buffer from malloc-async can be freed on a stream")
	}
	m.local(program.Buffer, b.device)
	m.releaseBuffer(b, m.snapshot(m.poolStream()))
}

func (m *model) releaseBuffer(b *buffer, a action) {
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

func (m *model) register() {
	on := m.step.Op.Kind == program.Register
	m.unsafeCall()
	b := change[buffer](m, program.Buffer)
	if b.memory != PageableMemory || b.registered == on {
		m.refuse("register and unregister take turns, on a buffer from malloc-pageable")
	}
	m.write(&b.life, m.now, b)
	b.registered = on
	m.step.Bytes = b.bytes
}

func (m *model) memoryMark() { m.t.marks[m.step.Op.Flags] = &usage{m.heldNow(), m.t.device} }

func (m *model) memoryCheck() {
	held := m.heldNow()
	mark := m.t.marks[m.step.Op.Flags]
	if mark == nil || mark.device != m.t.device {
		m.refuse("the thread has made no memory-mark to compare with, on its current device")
	}
	if held > mark.held {
		m.refuse("the program itself holds %d bytes more than at the mark", held-mark.held)
	}
}

// heldNow models the step's question about memory in use, and returns how much the program itself holds.
func (m *model) heldNow() int64 {
	side := m.step.Op.Flags
	if side == program.OfDevice {
		m.unsafeCall()
	}
	m.spend(len(m.threads))
	held := int64(0)
	for _, t := range m.threads {
		held += t.held[side]
	}
	return held
}

// usage is how much the program itself had allocated at a memory-mark.
type usage struct {
	held   int64
	device int
}
