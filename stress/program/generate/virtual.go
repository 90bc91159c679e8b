package generate

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

// pageBytes is a multiple of every runtime's granularity.
const pageBytes = 2 << 20

// A mapping is the virtual memory behind a buffer. Its addresses have room for it twice.
type mapping struct {
	addresses, physical program.Operand
	bytes               uint64
	// upper is set while the memory lies in the second half of the addresses.
	upper bool
}

func (g *generator) createMapping(t *thread, b *buffer, bytes uint64) {
	m := &mapping{addresses: program.Addresses.Named(g.name("r")), physical: program.Physical.Named(g.name("p"))}
	m.bytes = (bytes + pageBytes - 1) / pageBytes * pageBytes
	b.mapping = m
	g.emit(t, program.AddressReserve, m.addresses).Bytes = 2 * m.bytes
	create := g.emit(t, program.PhysicalCreate, m.physical)
	create.Bytes = m.bytes
	// An exported handle stays open until the round ends, which would look like a leak.
	if !g.looping && g.oneIn(3) {
		create.Flags = hipc.MemShareable
		handle := program.Handle.Named(g.name("h"))
		g.emit(t, program.PhysicalExport, handle, m.physical)
		original := m.physical
		m.physical = program.Physical.Named(g.name("p"))
		g.emit(t, program.PhysicalImport, m.physical, handle)
		g.emit(t, program.PhysicalRelease, original)
	}
	g.mapBuffer(t, b)
}

func (g *generator) mapBuffer(t *thread, b *buffer) {
	place := b.mapping.addresses
	if b.mapping.upper {
		place.Offset = b.mapping.bytes
	}
	g.emit(t, program.Map, program.Buffer.Named(b.name), place, b.mapping.physical)
	g.emit(t, program.SetAccess, program.Buffer.Named(b.name))
}

// remap unmaps a buffer and maps it again, mostly elsewhere. It has to keep its data.
func (g *generator) remap(b *buffer) {
	t := b.views[0].thread
	for _, v := range b.views {
		g.bring(v, place{thread: t})
		v.checked = false
	}
	g.emit(g.on(t, b.device), program.Unmap, program.Buffer.Named(b.name))
	b.mapping.upper = b.mapping.upper == g.oneIn(4)
	g.mapBuffer(t, b)
}

func (g *generator) destroyMapping(t *thread, b *buffer) {
	g.emit(g.on(t, b.device), program.Unmap, program.Buffer.Named(b.name))
	g.emit(t, program.PhysicalRelease, b.mapping.physical)
	g.emit(t, program.AddressFree, b.mapping.addresses)
}
