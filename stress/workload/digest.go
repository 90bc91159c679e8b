package workload

import (
	"slices"

	"hipstress/hipc"
	"hipstress/kernels"
)

// Digest returns the digest of words of which the first has that position, a multiple of four. It is digest_of in
// kernels/digest.h.
//
// Each word is multiplied by an odd, 32-bit weight that is a hash of its position, and the 64-bit products are added
// up. So the digest of an array is the sum of those of its parts. One wrong word always changes it. Several wrong or
// misplaced words leave it as it was with a chance of about 2^-31.
func Digest(position uint32, words []uint32) (digest uint64) {
	for vector := range slices.Chunk(words, 4) {
		weights := DigestWeights(position)
		for k, word := range vector {
			digest += uint64(word) * uint64(weights[k])
		}
		position += 4
	}
	return digest
}

// DigestWeights returns the weights of the four words at a position, which is a multiple of four.
func DigestWeights(position uint32) [4]uint32 {
	weight := kernels.Mix(position>>2) | 1
	// With equal steps between the four weights, the errors +d, -d, -d and +d would cancel.
	return [4]uint32{weight, weight + 0x9e3779b8, weight + 0x85ebca6a, weight + 0xc2b2ae34}
}

// DigestKernel is the kernel that a [Digester] launches.
const DigestKernel = "digest_bytes"

// A Digester tells whether device memory holds what it should, with no copy to the host. A copy back would hide a
// fault of the upload, if it had the same fault.
type Digester struct {
	lane   *Lane
	kernel *hipc.Kernel
	// parts is pinned memory with a digest for each block.
	parts  hipc.Ptr
	blocks uint64
}

// NewDigester returns a digester that lasts as long as the lane.
func (l *Lane) NewDigester() *Digester {
	blocks := uint64(l.Device.Units)
	return &Digester{lane: l, kernel: l.Load("digest", DigestKernel), parts: l.PinnedBuffer(8 * blocks), blocks: blocks}
}

// Queue starts on a digest, in the order of the lane's stream.
func (d *Digester) Queue(data hipc.Ptr, bytes uint64) {
	if d.lane.Err() == nil {
		FillPoison(hipc.View[byte](d.parts, 8*d.blocks))
		d.lane.Run(d.kernel, hipc.Linear(uint32(d.blocks), partThreads), d.parts, data, bytes)
	}
}

// Matches reports whether the memory held these bytes. The stream must have reached the end of [Digester.Queue].
func (d *Digester) Matches(want []byte) bool { return d.Result() == DigestBytes(want) }

// Result is the digest that the device took, for a caller that has worked out the right one in advance.
func (d *Digester) Result() (digest uint64) {
	for _, part := range hipc.View[uint64](d.parts, d.blocks) {
		digest += part
	}
	return digest
}

// DigestBytes returns the digest that a [Digester] takes of these bytes.
func DigestBytes(data []byte) uint64 {
	whole := len(data) &^ 15
	var rest [16]byte
	copy(rest[:], data[whole:])
	return Digest(0, ViewAs[uint32](data[:whole])) + Digest(uint32(whole/4), ViewAs[uint32](rest[:]))
}

// DeviceHolds takes a digest and waits for it. It reports whether the memory holds these bytes. It is for explaining a
// fault, and loads nothing until then.
func (l *Lane) DeviceHolds(data hipc.Ptr, want []byte) bool {
	if l.digester == nil {
		l.digester = l.NewDigester()
	}
	l.digester.Queue(data, uint64(len(want)))
	return l.Sync() && l.digester.Matches(want)
}

// ExpectedDigest works out the digest that [Lane.Verify] needs from an output's Value. It suits a short digest.
func (l *Lane) ExpectedDigest(out *Output, c Check) uint64 {
	words := make([]uint32, c.DigestTo-c.DigestFrom)
	for i := range words {
		words[i] = uint32(out.Value(l.Origin, out.First+c.DigestFrom+uint64(i)).Low)
	}
	return Digest(uint32(c.DigestFrom), words)
}
