package importer

import (
	"fmt"
	"math"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/program"
)

// unknownDuration is how long a kernel runs if the recording does not say.
const unknownDuration = 20 * time.Microsecond

// guessedKernel is the index of a kernel of which nothing is known.
const guessedKernel = -1

// shapeKernel gives a stand-in the geometry, the mean duration and the name of a recorded kernel.
func (b *builder) shapeKernel(op *program.Op, index int32) {
	const longestName = 60
	op.Delay = unknownDuration
	if index == guessedKernel {
		return
	}
	k := &b.kernels[index]
	if k.timed > 0 {
		mean := k.total / time.Duration(k.timed)
		op.Delay = min(max(mean.Round(time.Microsecond), time.Microsecond), program.MaxDelay)
	}
	detail := op.Edit()
	if fitsEveryGPU(k.shape) {
		detail.Shape = k.shape
		detail.Shape.SharedBytes = min(k.shape.SharedBytes, program.MaxSharedBytes)
	}
	if k.name != "" {
		detail.Beside = "# " + display.Clip(display.Line(k.name), longestName)
	}
}

func trimComment(comment string) string {
	if comment == "" {
		return ""
	}
	return comment[len("# "):]
}

func fitsEveryGPU(s program.Shape) bool {
	const deepestBlock = 64
	gridFits := s.Grid.Count() > 0 && s.Grid[0] <= math.MaxInt32 && max(s.Grid[1], s.Grid[2]) <= math.MaxUint16
	return gridFits && s.Block.Count() > 0 && s.Block.Count() <= program.MaxBlockThreads && s.Block[2] <= deepestBlock
}

// countKernelGuesses notes what is not known of a launch.
func (b *builder) countKernelGuesses(c *call) {
	k := &b.kernels[c.number]
	if k.timed == 0 {
		b.account.guess(fmt.Sprintf("how long a kernel ran: %v", unknownDuration))
	}
	if !fitsEveryGPU(k.shape) {
		b.account.guess("a kernel's grid and block")
	} else if k.shape.SharedBytes > program.MaxSharedBytes {
		b.account.guess("a kernel's shared memory, as it had more than the " +
			display.Bytes(program.MaxSharedBytes) + " that every GPU allows")
	}
}
