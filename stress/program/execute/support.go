package execute

import (
	"math/bits"
	"unsafe"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// result is ProgramResult in kernels/program.cpp.
type result struct {
	found      uint64
	ran, wrong uint32
}

// A logged is the base and slope that one run of a replayed check found.
type logged struct{ base, slope uint32 }

// An area is host memory that only ever grows.
type area struct {
	start hipc.Ptr
	bytes uint64
}

func sizeOf[T any](n int) uint64 { return uint64(n) * uint64(unsafe.Sizeof(*new(T))) }

// layout places what a program keeps in pinned memory. The results of checks come first.
type layout struct {
	flags []oracle.Slot
	// These are offsets: of the flags, of the stand-ins' marks, of each replayed check's log, and of the end.
	flagsAt, marksAt uint64
	logsAt           map[*oracle.Step]uint64
	bytes            uint64
}

func newLayout(s *oracle.Schedule) layout {
	l := layout{flagsAt: sizeOf[result](s.Checks), logsAt: map[*oracle.Step]uint64{}}
	for slot, o := range s.Objects {
		if o.Class == program.Flag {
			l.flags = append(l.flags, oracle.Slot(slot))
		}
	}
	l.marksAt = l.flagsAt + sizeOf[flag](len(l.flags))
	l.bytes = l.marksAt
	if s.StandIns > 0 {
		l.bytes += sizeOf[uint32](1 + s.StandIns)
	}
	for step, runs := range s.Replays {
		l.logsAt[step] = l.bytes
		l.bytes += sizeOf[logged](len(runs))
	}
	return l
}

func (r *round) results() []result { return hipc.View[result](r.pinned.start, uint64(r.Checks)) }

func (r *round) standInMarks() []uint32 {
	return hipc.View[uint32](r.pinned.start+r.layout.marksAt, uint64(1+r.StandIns))
}

func (r *round) logOf(check *oracle.Step) []logged {
	return hipc.View[logged](r.pinned.start+r.layout.logsAt[check], uint64(len(r.Replays[check])))
}

// counterBytes is the room before the first host task.
const counterBytes = 64

func (r *round) counter() *uint64 { return &hipc.View[uint64](r.tasks.start, 1)[0] }

func (r *round) taskBytes() uint64 { return counterBytes + sizeOf[hipc.HostTask](r.Stamps) }

func (r *round) hostTasks() []hipc.HostTask {
	return hipc.View[hipc.HostTask](r.tasks.start+counterBytes, uint64(r.Stamps))
}

// unloaded returns the devices that still need the default module.
func (r *round) unloaded() (devices []*hipc.Device) {
	for left := r.process().KernelDevices; left != 0; left &= left - 1 {
		if d := r.device(bits.TrailingZeros64(left)); r.kernels[d.Index] == nil {
			devices = append(devices, d)
		}
	}
	return devices
}

func (r *round) needsPrologue() bool {
	return r.unloaded() != nil || r.layout.bytes > r.pinned.bytes || r.taskBytes() > r.tasks.bytes
}

// prologue makes the only calls that a program does not name, and only if it has kernels or flags: it
// loads their module, and pins the memory in which checks and flags meet the host.
func (t *thread) prologue() {
	const least = 64 << 10
	for _, d := range t.unloaded() {
		t.SetDevice(d.Index)
		t.kernels[d.Index] = findKernels(
			func(name string) *hipc.Kernel { return t.w.Kernel(t.Thread.Thread, d, module, name) },
		)
	}
	if need := t.layout.bytes; need > t.pinned.bytes {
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

// reset clears what the last round left.
func (r *round) reset() {
	clear(hipc.View[byte](r.pinned.start, r.layout.bytes))
	clear(hipc.View[byte](r.tasks.start, r.taskBytes()))
	for i, slot := range r.layout.flags {
		r.values[slot] = r.pinned.start + r.layout.flagsAt + sizeOf[flag](i)
	}
	if r.StandIns > 0 {
		r.standInMarks()[0] = markEnded
	}
	if r.hasRoles() && r.role == 0 {
		clear(hipc.View[byte](r.peers.space, boardBytes(r.Schedule)))
	}
}
