package execute

import (
	"fmt"
	"math/bits"
	"os"
	"runtime/debug"
	"sync"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// size is that of the step's allocation. One that depends on the device is at least what the program uses of it.
func (t *thread) size() uint64 {
	share := t.op.Detail().Share
	switch {
	case share.OfFree:
		free, _ := t.MemInfo()
		return max(free-min(free, t.op.Bytes), t.step.Bytes)
	case share.Percent > 0:
		return max(uint64(share.Percent/100*float64(t.current().MemoryBytes)), t.step.Bytes)
	default:
		return t.op.Bytes
	}
}

func (t *thread) mallocPageable() {
	start, err := t.pageable.allocate(t.op.Bytes)
	t.Fail(err)
	keep(t, program.Buffer, start)
}

func (t *thread) mallocAsync() {
	keep(t, program.Buffer, t.MallocFromPool(t.pool(), t.size(), t.stream()))
}

func (t *thread) nodeMalloc() {
	n, start := t.AddMallocNode(t.position(), t.current().Index, t.size())
	t.keepNode(n)
	keep(t, program.Buffer, start)
}

func (t *thread) free() {
	switch t.step.Memory {
	case oracle.PinnedMemory:
		t.HostFree(t.to())
	case oracle.PageableMemory:
		t.Fail(t.pageable.free(t.to(), t.step.Bytes))
	case oracle.DeviceMemory, oracle.PoolMemory, oracle.MappedMemory, oracle.OpenedMemory:
		t.Free(t.to())
	}
}

func (t *thread) physicalCreate() {
	keep(t, program.Physical, t.MemCreate(t.current().Index, t.op.Bytes, t.op.Flags))
}

func (t *thread) mapMemory() {
	start := t.address(program.Addresses)
	t.MemMap(start, t.step.Bytes, t.physical())
	keep(t, program.Buffer, start)
}

// physicalExport keeps the descriptor open until the round's objects are released.
func (t *thread) physicalExport() {
	descriptor := t.MemExport(t.physical())
	if t.Err() != nil {
		return
	}
	*t.handle() = hipc.IPCHandle{uint64(t.role), uint64(descriptor)}
	if t.hasRoles() {
		t.peers.offered.Store(int32(descriptor), descriptor)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exported = append(t.exported, descriptor)
}

func (t *thread) physicalImport() {
	handle := t.handle()
	descriptor := int(handle[1])
	if exporter := int(handle[0]); exporter != t.role {
		var err error
		if descriptor, err = t.peers.fetch(exporter, int32(descriptor)); err != nil {
			t.Fail(err)
			return
		}
		defer unix.Close(descriptor)
	}
	keep(t, program.Physical, t.MemImport(descriptor))
}

// explainError looks again at a failed call, where its error alone does not say whose fault it is.
func (t *thread) explainError() {
	kind := t.op.Kind
	allocates := kind == program.Malloc || kind == program.MallocAsync || kind == program.PhysicalCreate
	virtual := kind == program.AddressReserve || kind == program.PhysicalCreate || kind == program.Map
	switch code := hipc.CodeOf(t.Err()); {
	case code == hipc.CodeOutOfMemory && t.op.Expect == program.Success:
		t.faultf(report.KindAPIError, kind.String()+" is out of memory where it must succeed", "%v", t.TakeErr())
	case code == hipc.CodeOutOfMemory && allocates && !t.op.Relative():
		t.checkOutOfMemory(t.TakeErr())
	case code == hipc.CodeInvalidValue && virtual:
		t.checkGranularity(t.TakeErr())
	}
}

// checkOutOfMemory makes a refusal a fault if the device has plenty of memory free, and a second try is refused too.
// A refusal that does not last may have come from another user of the device.
func (t *thread) checkOutOfMemory(refusal error) {
	const margin = 512 << 20
	plenty := t.op.Bytes + t.op.Bytes/4 + margin
	free, _ := t.MemInfo()
	if t.TakeErr() != nil || free < plenty || !hostCanMap(plenty) {
		t.Fail(refusal)
		return
	}
	t.perform()
	if hipc.CodeOf(t.Err()) != hipc.CodeOutOfMemory {
		return
	}
	refusal = t.TakeErr()
	freeAgain, _ := t.MemInfo()
	if t.TakeErr() != nil || freeAgain < plenty {
		t.Fail(refusal)
		return
	}
	t.faultf(report.KindAPIError, t.op.Kind.String()+" is out of memory, with memory free",
		"it was refused twice, with %s free: %v", display.Bytes(free), refusal)
}

// hostCanMap tells a device's refusal from a limit on the process's addresses.
func hostCanMap(bytes uint64) bool {
	start, err := hipc.MapHost(bytes)
	return err == nil && hipc.UnmapHost(start, bytes) == nil
}

func (t *thread) checkGranularity(refusal error) {
	granularity := t.Granularity(t.current().Index)
	sizes := t.step.Bytes | t.op.Ref(program.Addresses).Offset
	if t.TakeErr() == nil && granularity != 0 && sizes%granularity != 0 {
		const format = "the program cannot run here: line %d needs sizes and offsets that are multiples of %s"
		refusal = fmt.Errorf(format, t.op.Line, display.Bytes(granularity))
	}
	t.Fail(refusal)
}

// usedOf allows for a runtime whose figure for free memory exceeds its total.
func usedOf(free, total uint64) uint64 { return total - min(free, total) }

func grewPast(bound, before, after uint64) bool { return after > before && after-before > bound }

func (t *thread) memoryInUse() uint64 {
	if t.op.Flags == program.OfDevice {
		return usedOf(t.MemInfo())
	}
	debug.FreeOSMemory() // Go's garbage is no leak.
	var size, resident uint64
	statm, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(statm), &size, &resident)
	}
	t.Fail(err)
	return resident * uint64(os.Getpagesize())
}

func (t *thread) checkGrowth(before, after uint64) {
	if !grewPast(t.op.Bytes, before, after) {
		return
	}
	side := [...]string{"host", "device"}[t.op.Flags]
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leak = new(t.placed(report.NewFault(report.KindLeak, side+" memory grows",
		fmt.Sprintf("%s memory grew by %s, and past the bound in every round", side, display.Bytes(after-before)))))
}

// pageableMemory is an allocator that, like the C library's, keeps small blocks for reuse and unmaps large ones.
type pageableMemory struct {
	mu   sync.Mutex
	idle map[uint64][]hipc.Ptr
}

const largestKept = 4 << 20

// blockSize rounds up small sizes, so that there are few of them.
func blockSize(bytes uint64) uint64 {
	if bytes > largestKept {
		return bytes
	}
	return 1 << bits.Len64(bytes-1)
}

func (p *pageableMemory) allocate(bytes uint64) (hipc.Ptr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	size := blockSize(bytes)
	if idle := p.idle[size]; len(idle) > 0 {
		p.idle[size] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	return hipc.MapHost(size)
}

func (p *pageableMemory) free(start hipc.Ptr, bytes uint64) error {
	if bytes > largestKept {
		return hipc.UnmapHost(start, bytes)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[uint64][]hipc.Ptr{}
	}
	p.idle[blockSize(bytes)] = append(p.idle[blockSize(bytes)], start)
	return nil
}
