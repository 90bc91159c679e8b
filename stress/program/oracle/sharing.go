package oracle

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// pageBytes divides the granularity of every runtime's mappings. CUDA's is 2 MiB.
const pageBytes = 4 << 10

type addresses struct {
	bytes    uint64
	mappings []*mapping
}

type physical struct {
	*storage
	bytes     uint64
	device    device
	shareable bool
	// users counts the handles and mappings that keep the memory. It is nil for imported memory.
	users *int
}

type mapping struct {
	addresses *addresses
	offset    uint64
	physical  *physical
}

func (m *model) wholePages(bytes uint64) {
	if bytes%pageBytes != 0 {
		m.fails(hipc.CodeInvalidValue, "a size or an offset of virtual memory is no multiple of a page")
	}
}

func (m *model) virtualSize() uint64 {
	m.unsafeCall()
	bytes := m.step.Op.Bytes
	if bytes == 0 {
		m.fails(hipc.CodeInvalidValue, "the size is zero")
	}
	m.wholePages(bytes)
	m.step.Bytes = bytes
	return bytes
}

func (m *model) addressReserve() { m.create(program.Addresses, &addresses{bytes: m.virtualSize()}) }

func (m *model) addressFree() {
	m.unsafeCall()
	a := change[addresses](m, program.Addresses)
	if len(a.mappings) > 0 {
		m.refuse("memory is still mapped there")
	}
	m.forget(program.Addresses)
	m.step.Bytes = a.bytes
}

func (m *model) physicalCreate() {
	bytes := m.virtualSize()
	m.failIfTooLarge()
	p := &physical{storage: m.newStorage(bytes), bytes: bytes, device: m.t.device, users: new(1)}
	p.shareable = m.step.Op.Flags&hipc.MemShareable != 0
	m.create(program.Physical, p)
	m.held[program.OfDevice] += int64(bytes)
}

func (m *model) physicalRelease() {
	m.unsafeCall()
	m.addUsers(destroy[physical](m, program.Physical), -1)
}

func (m *model) addUsers(p *physical, change int) {
	if p.users == nil {
		return
	}
	*p.users += change
	if *p.users == 0 {
		m.held[program.OfDevice] -= int64(p.bytes)
	}
}

func (m *model) mapMemory() {
	m.unsafeCall()
	a := change[addresses](m, program.Addresses)
	p := use[physical](m, program.Physical)
	m.local(program.Physical, p.device)
	offset := m.step.Op.Ref(program.Addresses).Offset
	m.step.Bytes = p.bytes
	m.wholePages(offset)
	if offset+p.bytes > a.bytes {
		m.refuse("the memory does not fit in the reserved addresses")
	}
	m.spend(len(a.mappings))
	for _, other := range a.mappings {
		if other.offset < offset+p.bytes && offset < other.offset+other.physical.bytes {
			m.refuse("other memory is mapped there already")
		}
	}
	b := m.newBuffer(MappedMemory, p.bytes, p.storage)
	b.inaccessible = true
	b.mapping = &mapping{a, offset, p}
	a.mappings = append(a.mappings, b.mapping)
	m.addUsers(p, 1)
}

// mapped returns the step's buffer, which has to be a mapping.
func (m *model) mapped() *buffer {
	m.unsafeCall()
	b := change[buffer](m, program.Buffer)
	if b.mapping == nil {
		m.refuse("%s does not come from map", b)
	}
	m.local(program.Buffer, b.device)
	m.step.Bytes = b.bytes
	return b
}

func (m *model) setAccess() {
	b := m.mapped()
	m.write(&b.life, m.now, &b.resource)
	if m.step.Op.Flags&hipc.AccessHost == 0 {
		b.inaccessible = false
		return
	}
	if m.Program.Runtime != program.HIP {
		m.refuse("only HIP lets the host into a device's memory: put `runtime hip` above the first thread")
	}
	if b.inaccessible {
		m.refuse("give the device access first")
	}
	b.hostAccess = true
}

// unmap waits for nothing, in either runtime's documents.
func (m *model) unmap() {
	b := m.mapped()
	m.release(&b.resource, m.now)
	m.forget(program.Buffer)
	a := b.mapping.addresses
	a.mappings = slices.DeleteFunc(a.mappings, func(other *mapping) bool { return other == b.mapping })
	m.addUsers(b.mapping.physical, -1)
}

// An export is what a handle stands for. One of its fields is set.
type export struct {
	physical *physical
	buffer   *buffer
	event    *event
}

func (m *model) physicalExport() {
	m.unsafeCall()
	p := use[physical](m, program.Physical)
	if !p.shareable {
		m.refuse("the memory has to come from physical-create with the option shareable")
	}
	m.create(program.Handle, &export{physical: p})
	m.addUsers(p, 1) // The handle stays open until the round ends.
}

func (m *model) physicalImport() {
	m.unsafeCall()
	p := use[export](m, program.Handle).physical
	if p == nil {
		m.refuse("the handle does not come from physical-export")
	}
	m.sameDevice(p.device)
	m.create(program.Physical, &physical{storage: p.storage, bytes: p.bytes, device: m.t.device})
}

func (m *model) sameDevice(exporter device) {
	if exporter.number != m.t.device.number {
		m.refuse("the handle comes from %s, and the thread is on %s", exporter, m.t.device)
	}
}

func (m *model) otherProcess(exporter device) {
	m.sameDevice(exporter)
	if exporter.process == m.t.device.process {
		m.refuse("a process cannot open its own handle: give the threads `process` lines")
	}
}

// exportedBuffer is what other processes have done with a buffer.
type exportedBuffer struct {
	// openIn holds the processes that have it open.
	openIn map[int]bool
	// uses counts opening and closing as reads, and the exporter's free as a write.
	uses guard
}

func (m *model) ipcExport() {
	m.unsafeCall()
	b := change[buffer](m, program.Buffer)
	if b.memory != DeviceMemory || b.bytes == 0 {
		m.refuse("only a buffer from malloc can be exported")
	}
	m.local(program.Buffer, b.device)
	if b.exported == nil {
		b.exported = &exportedBuffer{openIn: map[int]bool{}}
	}
	m.create(program.Handle, &export{buffer: b})
}

func (m *model) ipcOpen() {
	m.unsafeCall()
	source := use[export](m, program.Handle).buffer
	if source == nil {
		m.refuse("the handle does not come from ipc-export")
	}
	m.otherProcess(source.device)
	m.need(&source.resource, m.now)
	if source.exported.openIn[m.t.device.process] {
		m.refuse("the process has that buffer open already")
	}
	b := m.newBuffer(OpenedMemory, source.bytes, source.storage)
	b.made = source.made
	b.exported = source.exported
	b.exported.openIn[m.t.device.process] = true
}

func (m *model) ipcClose() {
	m.unsafeCall()
	b := change[buffer](m, program.Buffer)
	if b.memory != OpenedMemory {
		m.refuse("%s does not come from ipc-open", b)
	}
	m.local(program.Buffer, b.device)
	m.release(&b.resource, m.now)
	m.forget(program.Buffer)
	m.read(&b.exported.uses, m.now, &b.resource)
	delete(b.exported.openIn, m.t.device.process)
}

// withdraw models the free of a buffer that has been exported.
func (m *model) withdraw(b *buffer, a action) {
	if len(b.exported.openIn) > 0 {
		m.refuse("another process may still have the buffer open")
	}
	m.write(&b.exported.uses, a, &b.resource)
}

func (m *model) ipcExportEvent() {
	m.unsafeCall()
	e := use[event](m, program.Event)
	if !e.interprocess || e.opened {
		m.refuse("the event has to come from event-create with the option interprocess")
	}
	m.create(program.Handle, &export{event: e})
}

func (m *model) ipcOpenEvent() {
	m.unsafeCall()
	source := use[export](m, program.Handle).event
	if source == nil {
		m.refuse("the handle does not come from ipc-export-event")
	}
	m.otherProcess(source.device)
	m.useShared(source)
	m.create(program.Event, &event{device: m.t.device, interprocess: true, opened: true, record: source.record})
}
