package oracle

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/program"
)

type buffer struct {
	resource
	*storage
	memory Memory
	bytes  uint64
	// made is the step that allocated the buffer.
	made       *Step
	registered bool
	// inaccessible is set for a mapping before set-access, and hostAccess once that has let the host in.
	inaccessible, hostAccess bool
	// graph is set for memory that a graph allocates, mapping for a mapping, and exported once another process can
	// open the buffer.
	graph    *graphMemory
	mapping  *mapping
	exported *exportedBuffer
}

// staged reports whether the runtime may copy the buffer at any time from the call onwards.
func (b *buffer) staged() bool { return b.memory == PageableMemory && !b.registered }

// side indexes [model.held].
func (b *buffer) side() uint32 {
	if b.memory.onHost() {
		return 0
	}
	return program.OfDevice
}

type pool struct{ device device }

func (m *model) malloc() {
	m.forbiddenCall()
	m.failIfTooLarge()
	m.allocate(DeviceMemory, m.now)
}

func (m *model) mallocPinned() {
	m.unsafeCall()
	m.failIfTooLarge()
	m.allocate(PinnedMemory, m.now)
}

func (m *model) mallocPageable() {
	if m.step.Op.Bytes == 0 || m.step.Op.Bytes >= impossible {
		m.refuse("pageable memory is no runtime's, so there is no point in asking for none or for too much")
	}
	m.allocate(PageableMemory, m.now)
}

func (m *model) mallocAsync() {
	m.usePool()
	s := m.localStream()
	if s.capture != nil {
		m.capture(s, node{allocates: m.graphAllocation(&s.capture.graph)})
		return
	}
	m.unsafeCall()
	m.failIfTooLarge()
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

// No device has this much memory, so asking for it is a sure way to be refused.
const impossible = 16 << 40

// failIfTooLarge models an allocation that cannot succeed. The model does not know the device, so it also takes
// the program's word for one that may be too large.
func (m *model) failIfTooLarge() {
	op := m.step.Op
	share := op.Detail().Share
	if op.Bytes >= impossible && !share.OfFree || share.Percent > 100 {
		m.fails(hipc.CodeOutOfMemory, "no device has so much memory")
	}
	if !op.MustFail() || share.OfFree {
		return
	}
	percent := share.Percent
	tooLarge := op.Bytes > program.MaxBytes
	for _, b := range m.relative {
		if held := b.made.Op; b.device.number == m.t.device.number {
			percent += held.Detail().Share.Percent
			tooLarge = tooLarge || held.Detail().Share.OfFree && (op.Bytes > held.Bytes || op.Relative())
		}
	}
	if tooLarge || percent >= 100 {
		m.fails(hipc.CodeOutOfMemory, "the device has too little memory left")
	}
}

// newBuffer names a buffer of the step's size.
func (m *model) newBuffer(memory Memory, bytes uint64, s *storage) *buffer {
	b := &buffer{storage: s, memory: memory, bytes: bytes, made: m.step}
	b.resource = resource{Object: m.handle(program.Buffer).Object, device: m.t.device, life: guard{write: m.now.moment}}
	m.create(program.Buffer, b)
	m.step.Memory = memory
	m.step.Bytes = bytes
	return b
}

// newAllocation is like newBuffer, with memory of its own. One whose size depends on the device is made at least
// as large as the ranges that the program uses.
func (m *model) newAllocation(memory Memory) *buffer {
	if !m.step.Op.Relative() {
		return m.newBuffer(memory, m.step.Op.Bytes, m.newStorage(m.step.Op.Bytes))
	}
	b := m.newBuffer(memory, impossible, m.newStorage(impossible))
	m.step.Bytes = 1
	return b
}

func (m *model) allocate(memory Memory, a action) {
	b := m.newAllocation(memory)
	b.life.write = a.moment
	m.countAllocation(b)
}

func (m *model) countAllocation(b *buffer) {
	m.held[b.side()] += int64(b.bytes)
	if b.made.Op.Relative() {
		m.relative = append(m.relative, b)
	}
}

// free does not release memory under work that was queued before it, as both runtimes wait for the device. Only HIP
// promises that wait, so only there does it order anything else. Neither waits for pool memory.
func (m *model) free() {
	if m.step.Slots[program.Buffer] == NoSlot {
		m.unsafeCall()
		return
	}
	b := change[buffer](m, program.Buffer)
	switch {
	case b.registered:
		m.refuse("the buffer is still registered")
	case b.memory == MappedMemory:
		m.refuse("a mapping ends with unmap")
	case b.memory == OpenedMemory:
		m.refuse("another process's buffer is closed with ipc-close")
	case b.memory != PageableMemory:
		m.unsafeCall()
	}
	a := m.now
	waits := (b.memory == DeviceMemory || b.memory == PinnedMemory) && b.bytes > 0 && !m.withoutWaits
	if waits {
		a.clock = m.join(a.clock, m.t.issued[b.device])
	}
	if waits && m.Program.Runtime == program.HIP {
		m.learn(a.clock)
	}
	m.releaseBuffer(b, a)
}

func (m *model) freeAsync() {
	s := m.localStream()
	if m.step.Slots[program.Buffer] == NoSlot && s.capture == nil {
		m.unsafeCall()
		return
	}
	b := change[buffer](m, program.Buffer)
	if b.memory != PoolMemory {
		m.refuse("only a buffer from malloc-async or node-malloc can be freed on a stream")
	}
	m.local(program.Buffer, b.device)
	if s.capture != nil {
		m.capture(s, node{frees: m.graphFree(&s.capture.graph, b)})
		return
	}
	m.unsafeCall()
	m.releaseBuffer(b, m.snapshot(s))
}

// releaseBuffer frees the step's buffer. One that a graph allocates keeps its name, for the graph's next launch.
func (m *model) releaseBuffer(b *buffer, a action) {
	if b.dormant() {
		m.refuse("no launch of its graph has allocated %s", b)
	}
	if b.graph == nil {
		m.forget(program.Buffer)
	}
	m.step.Memory = b.memory
	m.step.Bytes = b.made.Bytes
	m.endBuffer(b, a)
}

func (m *model) endBuffer(b *buffer, a action) {
	if b.exported != nil {
		m.withdraw(b, a)
	}
	m.release(&b.resource, a)
	m.held[b.side()] -= int64(b.bytes)
	m.relative = slices.DeleteFunc(m.relative, func(other *buffer) bool { return other == b })
}

// A resource is memory or code that work on the device needs until it is complete.
type resource struct {
	Object
	device device
	// life counts allocation and release as writes, and every use as a read.
	life guard
	// ended is the step that released it.
	ended *Step
}

func (m *model) release(r *resource, a action) {
	m.write(&r.life, a, r)
	r.ended = a.step
}

// need keeps a resource alive for an action. Only a graph can still refer to one that has gone.
func (m *model) need(r *resource, a action) {
	if r.ended != nil {
		m.refuse("%s needs %s, which no longer exists after %s", m.Describe(a.step), r, m.Describe(r.ended))
	}
	m.read(&r.life, a, r)
}

func (m *model) needBuffer(b *buffer, a action) {
	if b.ended == b.made {
		m.refuse("%s needs %s, which no launch of its graph has allocated", m.Describe(a.step), b)
	}
	if b.inaccessible {
		m.refuse("%s needs %s, which has had no set-access", m.Describe(a.step), b)
	}
	m.need(&b.resource, a)
}

func (m *model) register() {
	on := m.step.Op.Kind == program.Register
	m.unsafeCall()
	b := change[buffer](m, program.Buffer)
	if b.memory != PageableMemory || b.registered == on {
		m.refuse("register and unregister take turns, on a buffer from malloc-pageable")
	}
	m.write(&b.life, m.now, &b.resource)
	b.registered = on
	m.step.Bytes = b.bytes
}

// usage is how much the program itself had allocated at a memory-mark.
type usage struct {
	held   int64
	device device
}

func (m *model) memoryMark() { m.t.marks[m.step.Op.Flags] = &usage{m.heldNow(), m.t.device} }

func (m *model) memoryCheck() {
	held := m.heldNow()
	mark := m.t.marks[m.step.Op.Flags]
	if mark == nil || mark.device != m.t.device {
		m.refuse("the thread has made no memory-mark to compare with, on its current device")
	}
	if held > mark.held {
		m.refuse("the program itself holds %s more than at the mark", quantity.FormatSize(uint64(held-mark.held)))
	}
}

// heldNow models the step's question about memory in use, and returns how much the program itself holds.
func (m *model) heldNow() int64 {
	side := m.step.Op.Flags
	if side == program.OfDevice {
		m.unsafeCall()
	}
	return m.held[side]
}
