package execute

import (
	"math/bits"
	"sync"
	"unsafe"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

const (
	module     = "program"
	waitKernel = "program_wait"
)

// A kernelSet is the kernels of kernels/program.cpp, in one module.
type kernelSet struct{ fill, transform, check, wait *hipc.Kernel }

func findKernels(find func(name string) *hipc.Kernel) kernelSet {
	return kernelSet{find("program_fill"), find("program_transform"), find("program_check"), find(waitKernel)}
}

// result and flag are ProgramResult and ProgramFlag there.
type (
	result struct {
		found      uint64
		ran, wrong uint32
	}
	flag struct{ set, expired uint32 }
)

// An area is host memory that only ever grows.
type area struct {
	start hipc.Ptr
	bytes uint64
}

func sizeOf[T any](n int) uint64 { return uint64(n) * uint64(unsafe.Sizeof(*new(T))) }

// flagSlots lists the program's flags.
func (r *round) flagSlots() (slots []oracle.Slot) {
	for slot, o := range r.Objects {
		if o.Class == program.Flag {
			slots = append(slots, oracle.Slot(slot))
		}
	}
	return slots
}

func (r *round) pinnedBytes() uint64 {
	return sizeOf[result](r.Checks) + sizeOf[flag](len(r.flagSlots()))
}

func (r *round) results() []result { return hipc.View[result](r.pinned.start, uint64(r.Checks)) }

// counterBytes is the room before the first host task.
const counterBytes = 64

func (r *round) taskBytes() uint64 { return counterBytes + sizeOf[hipc.HostTask](r.Stamps) }

func (r *round) hostTasks() []hipc.HostTask {
	return hipc.View[hipc.HostTask](r.tasks.start+counterBytes, uint64(r.Stamps))
}

// unloaded returns the devices that still need the default module.
func (r *round) unloaded() (devices []*hipc.Device) {
	for left := r.KernelDevices; left != 0; left &= left - 1 {
		if d := r.device(bits.TrailingZeros64(left)); r.kernels[d.Index] == nil {
			devices = append(devices, d)
		}
	}
	return devices
}

func (r *round) needsPrologue() bool {
	return r.unloaded() != nil || r.pinnedBytes() > r.pinned.bytes || r.taskBytes() > r.tasks.bytes
}

// prologue makes the only calls that a program does not name, and only if it has kernels or flags: it
// loads their module, and pins the memory in which checks and flags meet the host.
func (t *thread) prologue() {
	const least = 64 << 10
	for _, d := range t.unloaded() {
		t.SetDevice(d.Index)
		find := func(name string) *hipc.Kernel { return t.w.Kernel(t.Thread.Thread, d, module, name) }
		t.kernels[d.Index] = new(findKernels(find))
	}
	if need := t.pinnedBytes(); need > t.pinned.bytes {
		if t.pinned.bytes > 0 {
			t.HostFree(t.pinned.start)
		}
		t.pinned = area{t.HostAlloc(max(need, least)), max(need, least)}
	}
	if need := t.taskBytes(); need > t.tasks.bytes {
		if t.tasks.bytes > 0 {
			t.Fail(hipc.UnmapHost(t.tasks.start, t.tasks.bytes))
		}
		start, err := hipc.MapHost(max(need, least))
		t.Fail(err)
		t.tasks = area{start, max(need, least)}
	}
}

// reset clears what the last round's checks, flags and host functions left.
func (r *round) reset() {
	clear(hipc.View[byte](r.pinned.start, r.pinnedBytes()))
	clear(hipc.View[byte](r.tasks.start, r.taskBytes()))
	for i, slot := range r.flagSlots() {
		r.values[slot] = r.pinned.start + sizeOf[result](r.Checks) + sizeOf[flag](i)
	}
}

// loadModule loads the kernels anew.
func (t *thread) loadModule() {
	slot := t.step.Slots[program.Module]
	image, err := t.image(t.current().Arch)
	t.Fail(err)
	handle := t.ModuleLoad(image)
	t.values[slot] = uint64(handle)
	*t.modules[slot] = findKernels(func(name string) *hipc.Kernel { return t.ModuleKernel(handle, name) })
}

// image returns the module's code, which has to outlive every module made from it.
func (m *Machine) image(arch string) (*hipc.Image, error) {
	load, _ := m.images.LoadOrStore(arch, sync.OnceValues(func() (*hipc.Image, error) {
		chip, err := target.For(arch)
		if err != nil {
			return nil, err
		}
		return kernels.Image(module, chip)
	}))
	return load.(func() (*hipc.Image, error))()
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
