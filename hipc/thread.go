package hipc

import "time"

// Thread makes calls for one goroutine, which must be locked to its OS thread.
//
// Errors are sticky, so a sequence of calls needs one check: after a call fails, later ones do nothing
// and return zero values until [Thread.TakeErr]. Calls allocate nothing.
type Thread struct {
	doer Doer
	call Call
	err  error
}

// NewThread returns a thread that sends its calls to d.
func NewThread(d Doer) *Thread { return &Thread{doer: d} }

// Err returns the error that stopped the thread, if any.
func (t *Thread) Err() error { return t.err }

// TakeErr returns the error that stopped the thread, and lets the thread go on.
func (t *Thread) TakeErr() error {
	err := t.err
	t.err = nil
	return err
}

// Fail stops the thread with an error of the caller's own, unless it is stopped already or err is nil.
func (t *Thread) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *Thread) do(c Call) *Call {
	t.call = c
	return t.send()
}

func (t *Thread) send() *Call {
	if t.err == nil {
		t.err = t.doer.Do(&t.call)
	}
	if t.err != nil {
		t.call = Call{}
	}
	return &t.call
}

// SetDevice selects the device for this OS thread.
func (t *Thread) SetDevice(device int) { t.do(Call{Op: OpSetDevice, Device: device}) }

// DeviceSync waits for all work on the current device.
func (t *Thread) DeviceSync() { t.do(Call{Op: OpDeviceSync}) }

// MemInfo returns the current device's free and total memory, in bytes.
func (t *Thread) MemInfo() (free, total uint64) {
	c := t.do(Call{Op: OpMemInfo})
	return c.Bytes, c.Total
}

// CanAccessPeer reports whether device can address peer's memory.
func (t *Thread) CanAccessPeer(device, peer int) bool {
	return t.do(Call{Op: OpCanAccessPeer, Device: device, SrcDevice: peer}).Done
}

// EnablePeer lets the current device address peer's memory.
func (t *Thread) EnablePeer(peer int) { t.do(Call{Op: OpEnablePeer, Device: peer}) }

// PriorityRange returns the lowest and highest stream priority. A smaller number is a higher priority.
func (t *Thread) PriorityRange() (lowest, highest int) {
	c := t.do(Call{Op: OpPriorityRange})
	return c.LowPriority, c.Priority
}

// StreamCreate creates a stream on the current device. The runtime clamps the priority to its range.
func (t *Thread) StreamCreate(flags uint32, priority int) Stream {
	return t.do(Call{Op: OpStreamCreate, Flags: flags, Priority: priority}).Stream
}

// StreamDestroy releases a stream once its pending work is done.
func (t *Thread) StreamDestroy(s Stream) { t.do(Call{Op: OpStreamDestroy, Stream: s}) }

// StreamSync waits for a stream's work.
func (t *Thread) StreamSync(s Stream) { t.do(Call{Op: OpStreamSync, Stream: s}) }

// StreamQuery reports whether a stream's work is done.
func (t *Thread) StreamQuery(s Stream) bool { return t.do(Call{Op: OpStreamQuery, Stream: s}).Done }

// StreamWait holds later work on s until the latest record of e is reached.
func (t *Thread) StreamWait(s Stream, e Event) { t.do(Call{Op: OpStreamWait, Stream: s, Event: e}) }

// EventCreate creates an event on the current device.
func (t *Thread) EventCreate(flags uint32) Event {
	return t.do(Call{Op: OpEventCreate, Flags: flags}).Event
}

// EventDestroy releases an event.
func (t *Thread) EventDestroy(e Event) { t.do(Call{Op: OpEventDestroy, Event: e}) }

// EventRecord makes e stand for the work now on s.
func (t *Thread) EventRecord(e Event, s Stream) { t.do(Call{Op: OpEventRecord, Event: e, Stream: s}) }

// EventSync waits for an event.
func (t *Thread) EventSync(e Event) { t.do(Call{Op: OpEventSync, Event: e}) }

// EventQuery reports whether an event has been reached.
func (t *Thread) EventQuery(e Event) bool { return t.do(Call{Op: OpEventQuery, Event: e}).Done }

// EventElapsed returns the device time between two events that have been reached.
func (t *Thread) EventElapsed(start, end Event) time.Duration {
	return t.do(Call{Op: OpEventElapsed, Event: start, EndEvent: end}).Elapsed
}

// Malloc allocates device memory.
func (t *Thread) Malloc(bytes uint64) Ptr { return t.do(Call{Op: OpMalloc, Bytes: bytes}).Dst }

// Free releases device memory. It may wait for the whole device.
func (t *Thread) Free(p Ptr) { t.do(Call{Op: OpFree, Dst: p}) }

// MallocAsync allocates from the default pool, in stream order.
func (t *Thread) MallocAsync(bytes uint64, s Stream) Ptr { return t.MallocFromPool(0, bytes, s) }

// MallocFromPool allocates from a pool, in stream order.
func (t *Thread) MallocFromPool(pool Pool, bytes uint64, s Stream) Ptr {
	return t.do(Call{Op: OpMallocAsync, Pool: pool, Bytes: bytes, Stream: s}).Dst
}

// FreeAsync returns memory to its pool, in stream order.
func (t *Thread) FreeAsync(p Ptr, s Stream) { t.do(Call{Op: OpFreeAsync, Dst: p, Stream: s}) }

// PoolCreate creates a pool of a device's memory.
func (t *Thread) PoolCreate(device int) Pool {
	return t.do(Call{Op: OpPoolCreate, Device: device}).Pool
}

// PoolDestroy releases a pool once its allocations are freed.
func (t *Thread) PoolDestroy(pool Pool) { t.do(Call{Op: OpPoolDestroy, Pool: pool}) }

// PoolThreshold sets how many bytes a pool may keep across a synchronisation.
func (t *Thread) PoolThreshold(pool Pool, bytes uint64) {
	t.do(Call{Op: OpPoolThreshold, Pool: pool, Bytes: bytes})
}

// HostAlloc allocates pinned host memory that kernels can address.
func (t *Thread) HostAlloc(bytes uint64) Ptr { return t.do(Call{Op: OpHostAlloc, Bytes: bytes}).Dst }

// HostFree releases memory from HostAlloc. It may wait for the whole device.
func (t *Thread) HostFree(p Ptr) { t.do(Call{Op: OpHostFree, Dst: p}) }

// HostRegister pins memory from [MapHost], for copies.
func (t *Thread) HostRegister(p Ptr, bytes uint64) {
	t.do(Call{Op: OpHostRegister, Dst: p, Bytes: bytes})
}

// HostUnregister undoes HostRegister.
func (t *Thread) HostUnregister(p Ptr) { t.do(Call{Op: OpHostUnregister, Dst: p}) }

// Copy copies on the null stream. Only a copy to the host is sure to be complete on return.
func (t *Thread) Copy(dst, src Ptr, bytes uint64, kind CopyKind) {
	t.do(Call{Op: OpCopy, Dst: dst, Src: src, Bytes: bytes, Kind: kind})
}

// CopyAsync copies in stream order.
func (t *Thread) CopyAsync(dst, src Ptr, bytes uint64, kind CopyKind, s Stream) {
	t.do(Call{Op: OpCopyAsync, Dst: dst, Src: src, Bytes: bytes, Kind: kind, Stream: s})
}

// CopyPeer copies between devices on the null stream. It need not be complete on return.
func (t *Thread) CopyPeer(dst Ptr, dstDevice int, src Ptr, srcDevice int, bytes uint64) {
	t.do(Call{Op: OpCopy, Kind: PeerToPeer, Dst: dst, Device: dstDevice, Src: src, SrcDevice: srcDevice, Bytes: bytes})
}

// CopyPeerAsync copies between devices in stream order.
func (t *Thread) CopyPeerAsync(dst Ptr, dstDevice int, src Ptr, srcDevice int, bytes uint64, s Stream) {
	t.do(Call{
		Op: OpCopyAsync, Kind: PeerToPeer, Dst: dst, Device: dstDevice, Src: src, SrcDevice: srcDevice,
		Bytes: bytes, Stream: s,
	})
}

// Memset fills device memory on the null stream. It need not be complete on return.
func (t *Thread) Memset(dst Ptr, v byte, bytes uint64) {
	t.do(Call{Op: OpMemset, Dst: dst, Byte: v, Bytes: bytes})
}

// MemsetAsync fills device memory in stream order.
func (t *Thread) MemsetAsync(dst Ptr, v byte, bytes uint64, s Stream) {
	t.do(Call{Op: OpMemsetAsync, Dst: dst, Byte: v, Bytes: bytes, Stream: s})
}

// ModuleLoad loads code on the current device.
func (t *Thread) ModuleLoad(image *Image) Module {
	return t.do(Call{Op: OpModuleLoad, Image: image}).Module
}

// ModuleUnload releases a module.
func (t *Thread) ModuleUnload(m Module) { t.do(Call{Op: OpModuleUnload, Module: m}) }

// ModuleKernel finds a kernel by name. The result is never nil.
func (t *Thread) ModuleKernel(m Module, name string) *Kernel {
	k := &Kernel{Name: name}
	t.do(Call{Op: OpModuleKernel, Module: m, Kernel: k})
	return k
}

// RegisteredKernel finds a kernel as a compiled program does: it registers the image with the runtime API, for the
// life of the process. Where there is no such API the error is [CodeNotSupported]. The result is never nil.
func (t *Thread) RegisteredKernel(image *Image, name string) *Kernel {
	k := &Kernel{Name: name}
	t.do(Call{Op: OpRegisteredKernel, Image: image, Kernel: k})
	return k
}

// Launch queues a kernel with at most [MaxArgs] arguments.
func (t *Thread) Launch(k *Kernel, g Geometry, s Stream, args ...uint64) {
	t.call = Call{Op: OpLaunch, Kernel: k, Geometry: g, Stream: s, NumArgs: len(args)}
	copy(t.call.Args[:len(args)], args)
	t.send()
}

// HostFunc queues the [HostTask] at task. It holds up the stream while it runs.
func (t *Thread) HostFunc(task Ptr, s Stream) { t.do(Call{Op: OpHostFunc, Dst: task, Stream: s}) }

// CaptureBegin starts recording a stream's work in place of running it.
func (t *Thread) CaptureBegin(s Stream, mode uint32) {
	t.do(Call{Op: OpCaptureBegin, Stream: s, Flags: mode})
}

// CaptureEnd returns the recorded work.
func (t *Thread) CaptureEnd(s Stream) Graph { return t.do(Call{Op: OpCaptureEnd, Stream: s}).Graph }

// CaptureMode sets which captures forbid this OS thread's unsafe calls, and returns the mode that it had.
// A thread starts with [CaptureGlobal].
func (t *Thread) CaptureMode(mode uint32) uint32 {
	return t.do(Call{Op: OpCaptureMode, Flags: mode}).Flags
}

// GraphInstantiate makes a graph ready to launch.
func (t *Thread) GraphInstantiate(g Graph) GraphExec {
	return t.do(Call{Op: OpGraphInstantiate, Graph: g}).Exec
}

// GraphDestroy releases a graph. Its instances live on.
func (t *Thread) GraphDestroy(g Graph) { t.do(Call{Op: OpGraphDestroy, Graph: g}) }

// GraphLaunch queues a graph.
func (t *Thread) GraphLaunch(g GraphExec, s Stream) {
	t.do(Call{Op: OpGraphLaunch, Exec: g, Stream: s})
}

// GraphExecDestroy releases an instance once its launches are done.
func (t *Thread) GraphExecDestroy(g GraphExec) { t.do(Call{Op: OpGraphExecDestroy, Exec: g}) }
