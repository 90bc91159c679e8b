package instruction

import (
	"strings"

	"hipstress/kernels/target"
)

// Threads is the size of a full block, and Schedulers the number of its warps that get the same work.
const (
	Threads    = 256
	Schedulers = 4
)

// SlotBytes is the size of one slot of storage, which has 16 bytes for each thread of a block.
const SlotBytes = 16 * Threads

// A Kernel runs the instructions of some classes in any order. Classes share one unless they need other operands, or
// so much of a unit that little else could run beside them.
type Kernel struct {
	Module string
	// Stem is the kernel's name after "instructions_".
	Stem string
	// FillsUnit is set for a kernel that takes all of a unit's registers or shared memory.
	FillsUnit bool
	// Uniform is set for the kernel of the scalar unit. NVIDIA's compiler uses that only for values that come from
	// kernel parameters, so all lanes and streams work on operands that are made from one: see [Step.Salt].
	Uniform bool
	// Cluster is the size of its clusters, or 0.
	Cluster uint32
	layout  func(t target.Target) Layout
}

// Name is the kernel's name in its module.
func (k *Kernel) Name() string { return "instructions_" + k.Stem }

// A Layout is what a lane takes and gives in one repetition of an instruction.
type Layout struct {
	// Operands has the number of 32-bit words in a, b and c.
	Operands [3]int
	Results  int
	// Flip spreads the lanes of a warp differently for each scheduler: lane l of scheduler s takes the operands of
	// lane l ^ s*Flip. All then do the same work, yet a lane number meets four times as many operands.
	Flip int
	// Unflipped, if not -1, is the matrix operand that stays in place, so that the results move with the other two.
	Unflipped int
	// MatrixLanes is how many lanes have an a and b of their own. The others repeat those, as gfx11 requires.
	MatrixLanes int
	SharedBytes int
	// Slots is the depth of a kernel's storage, if that is fixed when it is compiled.
	Slots int
}

// LayoutOn returns the kernel's layout for a target.
func (k *Kernel) LayoutOn(t target.Target) *Layout {
	l := k.layout(t)
	return &l
}

func plainLayout(operands [3]int, results, flip, sharedBytes int) Layout {
	return Layout{
		Operands:    operands,
		Results:     results,
		Flip:        flip,
		Unflipped:   -1,
		MatrixLanes: 64,
		SharedBytes: sharedBytes,
	}
}

func storageLayout(sharedBytes, slots int) Layout {
	l := plainLayout([3]int{4, 0, 0}, 8, 8, sharedBytes)
	l.Slots = slots
	return l
}

// mostWords is the most words in an operand, and results in a repetition. The loop around an instruction costs as
// much as some twenty results, so the more the better, as far as registers allow.
const mostWords = 16

// ticketBytes is the shared memory that every kernel needs, to tell a block's threads which work they have.
const ticketBytes = 16

var (
	// laneKernel has the instructions whose lanes are independent. The results take turns at the two words of b and c.
	laneKernel = &Kernel{Module: "instructions", Stem: "lane", layout: func(target.Target) Layout {
		return plainLayout([3]int{mostWords, 2, 2}, mostWords, 8, ticketBytes)
	}}
	uniformKernel = &Kernel{Module: "instructions", Stem: "uniform", Uniform: true, layout: func(target.Target) Layout {
		return plainLayout([3]int{4, 2, 2}, 4, 0, ticketBytes)
	}}
	// warpKernel has those that involve other lanes or memory.
	warpKernel = &Kernel{Module: "instructions", Stem: "warp", layout: warpLayout}
	// tensorKernel is in a module of its own, since it needs a newer driver than the others.
	tensorKernel = &Kernel{Module: "instructions_tensor", Stem: "tensor", Cluster: 2, layout: warpLayout}
	matrixKernel = &Kernel{Module: "instructions_matrix", Stem: "matrix", layout: matrixLayout}
	cacheKernel  = &Kernel{Module: "instructions_storage", Stem: "caches", layout: func(target.Target) Layout {
		return storageLayout(ticketBytes, 0)
	}}
	registerKernel = &Kernel{Module: "instructions_storage", Stem: "registers", FillsUnit: true, layout: registerLayout}
	sharedKernel   = &Kernel{Module: "instructions_storage", Stem: "shared", FillsUnit: true, layout: sharedLayout}
)

// warpLayout has two slots of shared memory, and a barrier for each warp.
func warpLayout(target.Target) Layout { return plainLayout([3]int{4, 2, 2}, 4, 0, 2*SlotBytes+64) }

func matrixLayout(t target.Target) Layout {
	if t.SM() > 0 {
		// Rows go by lane / 4, so a and c move. Each warpgroup stages one b for wgmma.
		l := plainLayout([3]int{8, 4, 8}, mostWords, 8, 2*512)
		l.Unflipped = 1
		return l
	}
	// Columns go by lane % 16, so b and c move.
	l := plainLayout([3]int{8, 8, mostWords}, mostWords, 1, ticketBytes)
	l.Unflipped = 0
	if strings.HasPrefix(string(t), "gfx11") {
		l.MatrixLanes = 16
	}
	if t == target.Host {
		l.Operands = [3]int{2, 2, mostWords}
		l.SharedBytes = SlotBytes
	}
	return l
}

// emulatedSlots keeps the emulator's storage small, since it has none to test.
const emulatedSlots = 4

// registerLayout leaves a thread just the registers that the loop around the instruction needs.
func registerLayout(t target.Target) Layout {
	if t == target.Host {
		return storageLayout(ticketBytes, emulatedSlots)
	}
	if t == "sm_89" || t == "gfx9-generic" {
		return storageLayout(ticketBytes, 52)
	}
	return storageLayout(ticketBytes, 55)
}

// sharedLayout takes the most that a block can declare, or else a size of which up to four blocks fill a unit.
func sharedLayout(t target.Target) Layout {
	kibibytes := 64
	switch {
	case t == target.Host:
		kibibytes = emulatedSlots*SlotBytes>>10 + 1
	case t == "sm_90a":
		kibibytes = 227
	case t == "sm_75":
		kibibytes = 32
	case t == "sm_80":
		kibibytes = 40
	case t.SM() > 0:
		kibibytes = 48
	case t == "gfx950":
		kibibytes = 160
	case strings.HasPrefix(string(t), "gfx125"):
		kibibytes = 320
	}
	return storageLayout(kibibytes<<10, kibibytes<<10/SlotBytes)
}
