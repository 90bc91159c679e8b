// Package problem makes the compute workload's seeded arithmetic problems, and works out their answers on
// the host. It shares no code with the kernels that solve them, and knows no device.
package problem

import (
	"math/rand/v2"
	"unsafe"
)

// Constants that the kernels share.
const (
	// Threads is the size of a team, and of a block, for all but the matrix problems.
	Threads = 128
	// TeamBytes is the room for such a team's results.
	TeamBytes = 8 << 10
	// MaxTeamBytes is the most that any team has.
	MaxTeamBytes = 4 * rows * maxColumns
	// AnswerBytes is the size of an [Answer].
	AnswerBytes = uint64(unsafe.Sizeof(Answer{}))
	// Every stands for any team or unit, in the parameters that plant a fault.
	Every = ^uint64(0)
)

// A Problem is the input of one launch, and what every team of threads should make of it.
type Problem struct {
	// Input is the start of the buffer that the problem was written to. Its length is a multiple of 16.
	Input []byte
	// Depth counts the slices of operands.
	Depth int
	// Operations counts what a team does in one pass over the slices. A multiply-add is two.
	Operations uint64

	// Count is the number of a team's results, and WordBytes the size of each.
	Count, WordBytes int
	// Float is set if the results are floating-point numbers.
	Float bool
	// Results is nil where the hardware's rounding is not specified, so that the teams must vote.
	Results []uint64

	// The trail of a launch with no pairs of extra passes, and what each pair adds.
	trail, pairTrail uint32
}

// Answer is what a team says of its work. It is Answer in kernels/compute.h.
type Answer struct {
	Summary
	Threads       uint32
	Unit, NotUnit uint32
}

// Summary changes with any one wrong result, whether final or intermediate.
type Summary struct {
	DigestLow, DigestHigh uint32
	Trail                 uint32
}

// Summary returns the right summary of 2*pairs + 1 passes. The problem must have Results.
func (p *Problem) Summary(pairs uint64) Summary {
	var digest uint64
	for i, v := range p.Results {
		x := (v + uint64(i+1)*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
		digest += x ^ x>>32
	}
	return Summary{uint32(digest), uint32(digest >> 32), p.trail + uint32(pairs)*p.pairTrail}
}

// A Maker writes a problem of at most `depth` slices into buf, which is 16-byte aligned and holds
// [MaxBytes] or [Matrix.MaxBytes] for that depth.
type Maker func(buf []byte, r *rand.Rand, depth int) Problem

// MaxBytes is the most that a problem of that depth takes, unless it is a matrix problem.
func MaxBytes(depth int) int {
	return max(4*(tableWords+depth+4), (1+2*chainDepth(depth))*width*Threads*8)
}

// words returns the first n words of buf, and the bytes that they take.
func words[T uint32 | uint64](buf []byte, n int) ([]T, []byte) {
	buf = buf[:n*int(unsafe.Sizeof(T(0)))]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(buf))), n), buf
}

// between returns a number from low to high, both included.
func between(r *rand.Rand, low, high int) int { return low + r.IntN(high-low+1) }
