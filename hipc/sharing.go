package hipc

// Flags of [Thread.MemCreate] and [Thread.MemSetAccess].
const (
	// MemShareable lets [Thread.MemExport] take the memory.
	MemShareable uint32 = 1
	// AccessHost gives access to the host, in place of a device.
	AccessHost uint32 = 1
)

// Granularity returns the number of bytes of which the sizes and addresses of a device's mappings are multiples.
func (t *Thread) Granularity(device int) uint64 {
	return t.do(Call{Op: OpGranularity, Device: device}).Bytes
}

// AddressReserve reserves addresses with no memory behind them.
func (t *Thread) AddressReserve(bytes uint64) Ptr {
	return t.do(Call{Op: OpAddressReserve, Bytes: bytes}).Dst
}

// AddressFree gives back a whole reservation, in which nothing is mapped.
func (t *Thread) AddressFree(p Ptr, bytes uint64) {
	t.do(Call{Op: OpAddressFree, Dst: p, Bytes: bytes})
}

// MemCreate allocates device memory with no address.
func (t *Thread) MemCreate(device int, bytes uint64, flags uint32) Physical {
	return t.do(Call{Op: OpMemCreate, Device: device, Bytes: bytes, Flags: flags}).Physical
}

// MemRelease releases the memory once its last mapping has gone.
func (t *Thread) MemRelease(memory Physical) { t.do(Call{Op: OpMemRelease, Physical: memory}) }

// MemMap puts memory behind reserved addresses. Nothing can use it there before [Thread.MemSetAccess].
func (t *Thread) MemMap(p Ptr, bytes uint64, memory Physical) {
	t.do(Call{Op: OpMemMap, Dst: p, Bytes: bytes, Physical: memory})
}

// MemUnmap undoes one whole mapping. It need not wait for work that uses it.
func (t *Thread) MemUnmap(p Ptr, bytes uint64) { t.do(Call{Op: OpMemUnmap, Dst: p, Bytes: bytes}) }

// MemSetAccess lets a device, or the host, read and write mapped memory.
func (t *Thread) MemSetAccess(p Ptr, bytes uint64, device int, flags uint32) {
	t.do(Call{Op: OpMemSetAccess, Dst: p, Bytes: bytes, Device: device, Flags: flags})
}

// MemExport returns a file descriptor for shareable memory. The caller closes it.
func (t *Thread) MemExport(memory Physical) int {
	return int(t.do(Call{Op: OpMemExport, Physical: memory}).Value)
}

// MemImport is the inverse of [Thread.MemExport], in any process. The descriptor stays the caller's.
func (t *Thread) MemImport(descriptor int) Physical {
	return t.do(Call{Op: OpMemImport, Value: uint32(descriptor)}).Physical
}

// IPCHandle names an allocation or an event to other processes.
type IPCHandle [8]uint64

// IPCHandle is the part of [Call.Args] that holds a handle.
func (c *Call) IPCHandle() *IPCHandle { return (*IPCHandle)(c.Args[:]) }

func (t *Thread) open(op Op, handle IPCHandle) *Call {
	c := Call{Op: op}
	*c.IPCHandle() = handle
	return t.do(c)
}

// IPCMemGet returns the handle of an allocation from [Thread.Malloc].
func (t *Thread) IPCMemGet(p Ptr) IPCHandle { return *t.do(Call{Op: OpIPCMemGet, Dst: p}).IPCHandle() }

// IPCMemOpen maps another process's allocation.
func (t *Thread) IPCMemOpen(handle IPCHandle) Ptr { return t.open(OpIPCMemOpen, handle).Dst }

// IPCMemClose undoes [Thread.IPCMemOpen].
func (t *Thread) IPCMemClose(p Ptr) { t.do(Call{Op: OpIPCMemClose, Dst: p}) }

// IPCEventGet returns the handle of an event that was created with [EventInterprocess].
func (t *Thread) IPCEventGet(e Event) IPCHandle {
	return *t.do(Call{Op: OpIPCEventGet, Event: e}).IPCHandle()
}

// IPCEventOpen opens another process's event. [Thread.EventDestroy] closes it.
func (t *Thread) IPCEventOpen(handle IPCHandle) Event { return t.open(OpIPCEventOpen, handle).Event }
