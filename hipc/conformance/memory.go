package conformance

import (
	"math"
	"slices"
	"unsafe"

	"hipstress/hipc"
)

func memoryChecks() []Check {
	return []Check{
		{"device/loads-kernels", func(p *probe) { p.kernel("step") }},
		{"device/describes-itself", describesItself},
		{"memory/copies", func(p *probe) { roundTrip(p, p.Copy) }},
		{"memory/async-copies", asyncCopies},
		{"memory/large-copies", largeCopies},
		{"memory/unaligned", unaligned},
		{"memory/registered", registered},
		{"memory/kernels-reach-pinned", kernelsReachPinned},
		{"memory/default-pool", func(p *probe) { pooled(p, func() hipc.Pool { return 0 }) }},
		{"memory/own-pool", func(p *probe) {
			pooled(p, func() hipc.Pool { return own(p, p.PoolCreate(p.Device.Index), p.PoolDestroy) })
		}},
		{"memory/peer-copies", peerCopies},
		{"memory/peer-access", peerAccess},
	}
}

func describesItself(p *probe) {
	d := p.Device
	p.require(
		d.Name != "" && d.Arch != "" && d.Units > 0 && d.MemoryBytes > 0 && (d.WarpSize == 32 || d.WarpSize == 64),
		"the description is incomplete: %+v",
		d,
	)
	free, total := p.MemInfo()
	p.require(free > 0 && total > 0, "%d of %d bytes are free", free, total)
}

// roundTrip passes data through every direction of copy, and through pinned and pageable memory.
func roundTrip(p *probe, move func(dst, src hipc.Ptr, bytes uint64, kind hipc.CopyKind)) {
	source := p.staged(pattern(1))
	first := p.buffer(pattern(2))
	second := p.buffer(pattern(3))
	pageable := p.pageable(bytes)
	pinned := p.pinned(bytes)
	move(first, source, bytes, hipc.HostToDevice)
	move(second, first, bytes, hipc.DeviceToDevice)
	move(pageable, second, bytes, hipc.DeviceToHost)
	p.DeviceSync()
	p.expectHost("up, across and down", pageable, pattern(1))
	p.expectOnDevice("up", first, pattern(1))
	p.expectOnDevice("up and across", second, pattern(1))
	move(pinned, pageable, bytes, hipc.HostToHost)
	p.DeviceSync()
	p.expectHost("within the host", pinned, pattern(1))
	copy(hipc.View[uint32](pageable, words), pattern(4))
	move(first, pageable, bytes, hipc.HostToDevice)
	move(pinned, first, bytes, hipc.DeviceToHost)
	p.DeviceSync()
	p.expectHost("up from pageable memory", pinned, pattern(4))
	p.expectOnDevice("up from pageable memory", first, pattern(4))
}

func asyncCopies(p *probe) {
	s := p.stream()
	roundTrip(p, func(dst, src hipc.Ptr, bytes uint64, kind hipc.CopyKind) { p.CopyAsync(dst, src, bytes, kind, s) })
}

// unaligned fills and copies ranges with odd ends, which must leave their neighbours alone.
func unaligned(p *probe) {
	memory := p.buffer(pattern(1))
	source := p.staged(pattern(2))
	model := pattern(1)
	want := bytesOf(model)
	p.Memset(memory+1, 0xa5, 70)
	hipc.Fill(want[1:71], 0xa5)
	p.MemsetAsync(memory+101, 0x3c, 1, hipc.NullStream)
	want[101] = 0x3c
	p.CopyAsync(memory+203, source+6, 333, hipc.HostToDevice, hipc.NullStream)
	copy(want[203:203+333], bytesOf(pattern(2))[6:])
	p.CopyAsync(memory+601, memory+50, 259, hipc.DeviceToDevice, hipc.NullStream)
	copy(want[601:], want[50:50+259])
	p.expect("after odd fills and copies", memory, hipc.NullStream, model)
}

func registered(p *probe) {
	const size = 64 << 10
	memory := p.pageable(size)
	device := p.buffer(pattern(1))
	s := p.stream()
	p.HostRegister(memory, size)
	own(p, memory, p.HostUnregister)
	copy(hipc.View[uint32](memory+4096, words), pattern(2))
	p.CopyAsync(device, memory+4096, bytes, hipc.HostToDevice, s)
	p.CopyAsync(memory+size-bytes, device, bytes, hipc.DeviceToHost, s)
	p.StreamSync(s)
	p.expectHost("through registered memory", memory+size-bytes, pattern(2))
	p.expectOnDevice("up from registered memory", device, pattern(2))
}

func kernelsReachPinned(p *probe) {
	step := p.stepper()
	in := p.pinned(bytes)
	out := p.pinned(bytes)
	s := p.stream()
	for seed := range uint32(2) { // The second round shows a stale cache.
		copy(hipc.View[uint32](in, words), pattern(seed))
		step(out, in, 7, s)
		p.StreamSync(s)
		p.expectHost("a kernel's write to pinned memory", out, stepped(pattern(seed), 7))
	}
}

// pooled allocates, uses and frees in stream order, on two streams that must never share a block.
func pooled(p *probe, newPool func() hipc.Pool) {
	p.skipFor(p.Device.NoPools)
	const rounds = 4
	pool := newPool()
	step := p.stepper()
	streams := []hipc.Stream{p.stream(), p.stream()}
	source := p.staged(pattern(1))
	results := p.pinned(rounds * bytes)
	p.PoolThreshold(pool, math.MaxUint64)
	defer p.PoolThreshold(pool, 0)
	var want []uint32
	for round := range uint32(rounds) {
		s := streams[round%2]
		a := p.MallocFromPool(pool, bytes, s)
		b := p.MallocFromPool(pool, bytes, s)
		p.require(a+bytes <= b || b+bytes <= a, "two live allocations overlap, at %#x and %#x", a, b)
		p.CopyAsync(a, source, bytes, hipc.HostToDevice, s)
		step(b, a, round, s)
		p.FreeAsync(a, s)
		p.CopyAsync(results+uint64(round)*bytes, b, bytes, hipc.DeviceToHost, s)
		p.FreeAsync(b, s)
		want = slices.Concat(want, stepped(pattern(1), round))
	}
	p.DeviceSync()
	p.expectHost("results in pool memory", results, want)
}

// peerBuffer is [probe.buffer] on the other device.
func (p *probe) peerBuffer(data []uint32) hipc.Ptr {
	p.SetDevice(p.Peer.Index)
	defer p.SetDevice(p.Device.Index)
	return p.buffer(data)
}

func peerCopies(p *probe) {
	here := p.buffer(pattern(1))
	there := p.peerBuffer(pattern(2))
	back := p.buffer(pattern(3))
	s := p.stream()
	p.CopyPeer(there, p.Peer.Index, here, p.Device.Index, bytes)
	p.DeviceSync()
	p.CopyPeerAsync(back, p.Device.Index, there, p.Peer.Index, bytes, s)
	p.expect("to the peer and back", back, s, pattern(1))
	p.SetDevice(p.Peer.Index)
	defer p.SetDevice(p.Device.Index)
	p.expect("to the peer", there, hipc.NullStream, pattern(1))
}

func peerAccess(p *probe) {
	if p.Peer.Index == p.Device.Index {
		p.skipFor("there is one device")
	}
	if !p.CanAccessPeer(p.Device.Index, p.Peer.Index) {
		p.skipFor("the devices cannot address each other")
	}
	p.EnablePeer(p.Peer.Index)
	p.EnablePeer(p.Peer.Index)
	here := p.buffer(pattern(1))
	there := p.peerBuffer(pattern(2))
	s := p.stream()
	p.stepper()(here, there, 7, s)
	p.expect("a kernel's read of the peer's memory", here, s, stepped(pattern(2), 7))

	p.PeerLink(p.Device.Index, p.Peer.Index)
	p.DisablePeer(p.Peer.Index)
	p.EnablePeer(p.Peer.Index)
	p.stepper()(here, there, 9, s)
	p.expect("the same once access was taken away and given again", here, s, stepped(pattern(2), 9))
}

func bytesOf(data []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 4*len(data))
}
