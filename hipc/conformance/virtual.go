package conformance

import (
	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

func virtualChecks() []Check {
	return []Check{
		{"memory/virtual", func(p *probe) { keepsDataAcrossMappings(p, 0) }},
		{"memory/exported", func(p *probe) { keepsDataAcrossMappings(p, hipc.MemShareable) }},
	}
}

// keepsDataAcrossMappings writes memory through one mapping, and reads it through another. If the memory is
// shareable, the second mapping is of an imported handle.
func keepsDataAcrossMappings(p *probe, flags uint32) {
	step := p.stepper()
	s := p.stream()
	source := p.buffer(pattern(1))
	size := p.Granularity(p.Device.Index)
	addresses := own(p, p.AddressReserve(2*size), func(start hipc.Ptr) { p.AddressFree(start, 2*size) })
	memory := own(p, p.MemCreate(p.Device.Index, size, flags), p.MemRelease)
	p.MemMap(addresses, size, memory)
	p.MemSetAccess(addresses, size, p.Device.Index, 0)
	step(addresses, source, 1, s)
	p.StreamSync(s)
	p.MemUnmap(addresses, size)

	if flags == hipc.MemShareable {
		descriptor := own(p, p.MemExport(memory), func(descriptor int) { p.Fail(unix.Close(descriptor)) })
		memory = own(p, p.MemImport(descriptor), p.MemRelease)
	}
	p.MemMap(addresses+size, size, memory)
	second := own(p, addresses+size, func(start hipc.Ptr) { p.MemUnmap(start, size) })
	p.MemSetAccess(second, size, p.Device.Index, 0)
	p.expect("memory that was mapped again", second, s, stepped(pattern(1), 1))
}
