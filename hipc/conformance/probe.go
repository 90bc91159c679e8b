package conformance

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"hipstress/hipc"
	"hipstress/kernels"
)

const (
	// threads is THREADS in conformance.cpp.
	threads = 128
	// words is the length of most buffers. It ends inside a block.
	words = 2*threads + 3
	bytes = 4 * words
)

// A probe is a check's thread. What it creates is released when the check ends, and the first failure
// ends the check at the next step that would use a result.
type probe struct {
	*hipc.Thread
	Device, Peer hipc.Device
	subject      Subject
	module       hipc.Module
	gates        []gate
	cleanups     []func()
}

func (p *probe) stopIfFailed() {
	if p.Err() != nil {
		runtime.Goexit()
	}
}

func (p *probe) require(ok bool, format string, args ...any) {
	if !ok {
		p.Fail(Broken(fmt.Sprintf(format, args...)))
	}
	p.stopIfFailed()
}

func (p *probe) skipFor(reason string) {
	if reason != "" {
		p.Fail(Skipped(reason))
	}
	p.stopIfFailed()
}

// refused requires that the last call failed, and with one of the codes if any are given.
func (p *probe) refused(what string, codes ...hipc.Code) {
	err := p.TakeErr()
	p.require(err != nil, "%s was accepted", what)
	p.require(
		len(codes) == 0 || slices.Contains(codes, hipc.CodeOf(err)),
		"%s should give error %v, but: %v",
		what,
		codes,
		err,
	)
}

// own returns a new resource, having arranged its release.
func own[T any](p *probe, resource T, release func(T)) T {
	p.stopIfFailed()
	p.cleanups = append(p.cleanups, func() { release(resource) })
	return resource
}

func (p *probe) close() {
	first := p.TakeErr()
	for _, g := range p.gates {
		g.open()
	}
	p.DeviceSync()
	// If that failed, work may be pending, and the sticky error keeps its memory from being released.
	for _, release := range slices.Backward(p.cleanups) {
		release()
	}
	if first != nil {
		_ = p.TakeErr()
		p.Fail(first)
	}
}

func (p *probe) stream() hipc.Stream {
	return own(p, p.StreamCreate(hipc.StreamNonBlocking, 0), p.StreamDestroy)
}

func (p *probe) event(flags uint32) hipc.Event { return own(p, p.EventCreate(flags), p.EventDestroy) }

func (p *probe) pinned(size uint64) hipc.Ptr {
	memory := own(p, p.HostAlloc(size), p.HostFree)
	clear(hipc.View[byte](memory, size))
	return memory
}

func (p *probe) pageable(size uint64) hipc.Ptr {
	memory, err := hipc.MapHost(size)
	p.Fail(err)
	return own(p, memory, func(memory hipc.Ptr) {
		if p.Err() == nil {
			p.Fail(hipc.UnmapHost(memory, size))
		}
	})
}

// staged returns pinned memory that holds data.
func (p *probe) staged(data []uint32) hipc.Ptr {
	memory := p.pinned(4 * uint64(len(data)))
	copy(hipc.View[uint32](memory, uint64(len(data))), data)
	return memory
}

// buffer returns device memory that holds data.
func (p *probe) buffer(data []uint32) hipc.Ptr {
	size := 4 * uint64(len(data))
	memory := own(p, p.Malloc(size), p.Free)
	p.Copy(memory, p.staged(data), size, hipc.HostToDevice)
	p.StreamSync(hipc.NullStream)
	return memory
}

// expect compares device memory with want, after the work on a stream.
func (p *probe) expect(what string, memory hipc.Ptr, s hipc.Stream, want []uint32) {
	size := 4 * uint64(len(want))
	got := p.pinned(size)
	p.CopyAsync(got, memory, size, hipc.DeviceToHost, s)
	p.StreamSync(s)
	p.expectHost(what, got, want)
}

func (p *probe) expectHost(what string, memory hipc.Ptr, want []uint32) {
	p.stopIfFailed()
	for i, got := range hipc.View[uint32](memory, uint64(len(want))) {
		p.require(got == want[i], "%s: word %d is %#08x, expected %#08x", what, i, got, want[i])
	}
}

func (p *probe) load() hipc.Module {
	if p.module == 0 {
		module, image := kernels.Load(p.Thread, "conformance", p.Device.Arch)
		p.module = own(p, module, func(m hipc.Module) {
			p.ModuleUnload(m)
			runtime.KeepAlive(image)
		})
	}
	return p.module
}

func (p *probe) kernel(name string) *hipc.Kernel {
	k := p.ModuleKernel(p.load(), "conformance_"+name)
	p.stopIfFailed()
	return k
}

// A stepper queues the kernel that [stepped] describes, on a buffer of the usual length.
type stepper func(out, in hipc.Ptr, key uint32, s hipc.Stream)

func (p *probe) stepper() stepper {
	k := p.kernel("step")
	return func(out, in hipc.Ptr, key uint32, s hipc.Stream) {
		p.Launch(k, hipc.Linear(words/threads+1, threads), s, out, in, words, uint64(key))
	}
}

func sequence(n int, seed uint32) []uint32 {
	data := make([]uint32, n)
	for i := range data {
		data[i] = kernels.Mix(seed<<16 + uint32(i))
	}
	return data
}

// pattern is a buffer's worth of words that differ for each seed.
func pattern(seed uint32) []uint32 { return sequence(words, seed) }

// stepped is data after one step with each of the keys, in order.
func stepped(data []uint32, keys ...uint32) []uint32 {
	data = slices.Clone(data)
	for _, key := range keys {
		for i, v := range data {
			data[i] = kernels.Mix(v + key)
		}
	}
	return data
}

// A gate is a kernel that holds up a stream until the host opens it, which makes it certain that the
// work behind it is still pending. It gives up by itself after gateLimit.
type gate struct {
	kernel *hipc.Kernel
	state  hipc.Ptr
}

const (
	gateLimit = 2 * time.Second
	// headStart is how long wrongly unordered work gets to overtake a gate. A longer one would catch
	// more; no length fails a correct runtime.
	headStart = 5 * time.Millisecond
)

// gate prepares a gate. Loading and allocating may wait for the device, so they come before [probe.hold].
func (p *probe) gate() gate {
	g := gate{p.kernel("gate"), p.pinned(16)}
	p.gates = append(p.gates, g)
	return g
}

func (p *probe) hold(g gate, s hipc.Stream, limit time.Duration) {
	p.Launch(g.kernel, hipc.Linear(1, 1), s, g.state, g.state+8, uint64(limit))
}

func (g gate) open() { atomic.StoreUint64(&hipc.View[uint64](g.state, 2)[1], 1) }

// openSoon opens the gate while its caller goes on to wait.
func (p *probe) openSoon(g gate) {
	opened := make(chan struct{})
	time.AfterFunc(headStart, func() {
		g.open()
		close(opened)
	})
	p.cleanups = append(p.cleanups, func() { <-opened })
}

// passed reports whether the gate's kernel has run to its end.
func (g gate) passed() bool { return atomic.LoadUint64(&hipc.View[uint64](g.state, 2)[0]) != 0 }

// hostCopy returns a task for a host function, which copies one new pinned buffer to another.
func (p *probe) hostCopy() (task []hipc.HostTask, from, to hipc.Ptr) {
	from = p.pinned(bytes)
	to = p.pinned(bytes)
	task = hipc.View[hipc.HostTask](p.pinned(64), 1)
	task[0] = hipc.HostTask{Dst: to, Src: from, Bytes: bytes}
	return task, from, to
}
