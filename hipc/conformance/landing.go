package conformance

import "hipstress/hipc"

// A fault that strikes the copy there and the copy back may undo itself. So the checks of copies also look at the data
// where each copy leaves it, by another path than a copy.

// expectOnDevice compares memory of the probe's device with want, once all work has ended. A kernel reads it, and
// writes to pinned memory.
func (p *probe) expectOnDevice(what string, memory hipc.Ptr, want []uint32) {
	const key = 1
	count := uint64(len(want))
	seen := p.pinned(4 * count)
	step := p.kernel("step")
	p.DeviceSync()
	p.Launch(step, hipc.Linear(uint32(count/threads+1), threads), hipc.NullStream, seen, memory, count, key)
	p.DeviceSync()
	p.expectHost(what+", as a kernel reads and hashes it", seen, stepped(want, key))
}

// largeCopies checks each direction alone, with copies of many pages, which a runtime gives to other engines than
// small ones.
func largeCopies(p *probe) {
	const count = 1<<18 + 3
	const size = 4 * count
	data := sequence(count, 1<<8)
	first := own(p, p.Malloc(size), p.Free)
	second := own(p, p.Malloc(size), p.Free)
	s := p.stream()
	p.CopyAsync(first, p.staged(data), size, hipc.HostToDevice, s)
	p.expectOnDevice("a large upload", first, data)
	p.CopyAsync(second, first, size, hipc.DeviceToDevice, s)
	p.expectOnDevice("a large copy within the device", second, data)
	p.expect("a large download", second, s, data)
}
