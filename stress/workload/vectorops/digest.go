package vectorops

import (
	"math"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// The host computes every result of every step once, when it makes a phase's data. It keeps only running totals of
// their digests, from which it gets the digest of any window by subtraction. So each result of each iteration is
// checked against the host's own arithmetic, at a cost that does not grow with the length of the vectors.

// digestSpan is the number of elements from one running total to the next.
const digestSpan = 256

// digests has the [workload.Digest] of some elements' results for each step.
type digests [stepCount]uint64

func (d *digests) add(other *digests) {
	for step := range d {
		d[step] += other[step]
	}
}

func (d *digests) subtract(other *digests) {
	for step := range d {
		d[step] -= other[step]
	}
}

// computeDigests works through the elements [from, to), of which the first is a multiple of four.
func (d *vectorData) computeDigests(from, to uint64) (sums digests) {
	bs := hipc.View[float32](d.b+4*from, to-from)
	cs := hipc.View[float32](d.c+4*from, to-from)
	for i := 0; i < len(bs); i += 4 {
		weights := workload.DigestWeights(uint32(d.position(from + uint64(i))))
		for k, b := range bs[i:min(i+4, len(bs))] {
			weight := uint64(weights[k%4])
			c := cs[i+k]
			product := vectorMultiply(b, c)
			sums[uploadOfB] += weight * uint64(math.Float32bits(b))
			sums[uploadOfC] += weight * uint64(math.Float32bits(c))
			sums[addition] += weight * uint64(math.Float32bits(vectorAdd(b, c)))
			sums[subtraction] += weight * uint64(math.Float32bits(vectorSubtract(b, c)))
			sums[multiplication] += weight * uint64(math.Float32bits(product))
			sums[division] += weight * uint64(math.Float32bits(vectorDivide(product, c)))
		}
	}
	return sums
}

// digestsBefore returns the digests of all the elements before one.
func (d *vectorData) digestsBefore(element uint64) digests {
	sums := d.computeDigests(element/digestSpan*digestSpan, element)
	sums.add(&d.totals[element/digestSpan])
	return sums
}

// digestsOf returns the digests of n elements.
func (d *vectorData) digestsOf(first, n uint64) digests {
	sums := d.digestsBefore(first + n)
	before := d.digestsBefore(first)
	sums.subtract(&before)
	return sums
}
