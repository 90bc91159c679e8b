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
	// CheckedPasses is how many passes of a launch the host works out. No launch makes fewer.
	CheckedPasses = 2
	// TeamBytes is the most that such a team's results take, and MaxTeamBytes the most that any team's do.
	TeamBytes    = (CheckedPasses + 1) * (width + 1) * Threads * 8
	MaxTeamBytes = 4 * 64 * 128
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
	// Results holds the first of the results, as far as the host knows them. It is nil where the hardware's rounding is
	// not specified, so that the teams must vote on all.
	Results []uint64

	// loops is how often a kernel goes through the passes: once, or once for each slice.
	loops int
}

// Digest returns the right digest of the problem's Results.
func (p *Problem) Digest() (digest uint64) {
	for i, v := range p.Results {
		x := v + uint64(i+1)*0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		digest += x ^ x>>31
	}
	return digest
}

// keys gives the bits with which each pass changes its operands, as Member::next_pass does in kernels/compute.h.
type keys uint32

func (k *keys) next() uint32 {
	*k = *k*747796405 + 2891336453
	return uint32(*k)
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
