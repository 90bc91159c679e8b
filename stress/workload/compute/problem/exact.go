package problem

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// Deeper exact problems would cost the host more time than the device.
const maxExactTerms = 128

// shape describes exact operands: integers of so many bits, times a power of two.
type shape struct {
	bitsA, bitsB   int
	scaleA, scaleB int
	// terms counts the values in a column of B that are not zero, over all slices.
	terms int
}

// exactShape shares out the bits that a sum can hold. In turn it gives A a full mantissa, B, or both as
// far as they fit, and spends what is left on more terms.
func (m *Matrix) exactShape(r *rand.Rand, depth, blockExponent int) shape {
	f := &m.format
	most := min(depth*m.terms(), max(maxExactTerms, 2*m.terms()))
	if f.precision == 0 {
		return shape{bitsA: 7, bitsB: 7, terms: most}
	}
	// Three bits keep a sum in its binade, and one is for the second pass.
	budget := f.window - 4
	s := shape{bitsA: f.precision, bitsB: between(r, 1, min(f.precision, budget-f.precision))}
	if f.anyBits() {
		// A takes any value, in steps of the smallest subnormal number, and B whole numbers.
		s.bitsA = f.width
		s.scaleA = 1 - f.bias - (f.precision - 1)
		s.bitsB = min(f.precision, f.top)
	} else {
		if r.IntN(2) == 0 {
			s.bitsA, s.bitsB = s.bitsB, s.bitsA
		}
		// Some chips flush subnormal numbers, so operands and sums all stay normal.
		for ok := false; !ok; ok = safeExponent(s.scaleA + s.scaleB + blockExponent) {
			s.scaleA = between(r, 1, f.top+1-s.bitsA) - f.bias
			s.scaleB = between(r, 1, f.top+1-s.bitsB) - f.bias
		}
	}
	s.terms = min(1<<(budget-s.bitsA-s.bitsB), most)
	return s
}

// Exact is a [Maker] of problems that need no rounding in [CheckedPasses] passes, which is all that they may get.
//
// Being representable is not enough: RDNA 3 is off by up to a quarter of the accumulator's last place
// for negative terms, and rounds that away only if the sum does not shrink. So a float C starts in the
// middle of a binade, and its products together cannot take it out. That also makes all of its mantissa count.
func (m *Matrix) Exact(buf []byte, r *rand.Rand, depth int) Problem {
	f := &m.format
	scaleA, scaleB := m.drawBlockScales(r)
	blockExponent := scaleA + scaleB - 2*fp32Bias
	s := m.exactShape(r, depth, blockExponent)
	terms := m.terms()
	p, h, tile, slices := m.layOut(buf, (s.terms+terms-1)/terms)
	h.scaleA = uint32(scaleA)
	h.scaleB = uint32(scaleB)
	if !f.anyBits() {
		h.fresh = uint32(f.signs())
	}

	unit := float32(math.Ldexp(1, s.scaleA+s.scaleB+blockExponent))
	word := func(sum int32) uint32 {
		if p.Float {
			return math.Float32bits(float32(sum) * unit)
		}
		return uint32(sum)
	}
	sums := make([]int32, len(tile))
	for i := range sums {
		sums[i] = signed(r, 30)
		if p.Float {
			sums[i] = (3<<(f.window-2) + signed(r, f.window-3)) * int32(1-2*r.IntN(2))
		}
		tile[i] = word(sums[i])
	}

	var passes keys
	changing := make([]uint32, m.rows*m.rowBytes/4)
	a := make([]int32, m.rows*terms)
	b := make([]int32, m.columns*terms)
	for slice := range p.Depth {
		operands, _ := words[uint32](slices[slice*m.sliceBytes():], m.sliceBytes()/4)
		m.drawSlice(operands, b, r, s)
		// B is the same in each pass, so the passes' values of A can be added up first.
		clear(a)
		copy(changing, operands)
		for pass := range CheckedPasses {
			m.flip(changing, passes.next()&h.fresh, pass)
			for i := range a {
				a[i] += f.decode(f.get(changing, i), s.scaleA)
			}
		}
		for i := range sums {
			sums[i] += dot(a[i/m.columns*terms:][:terms], b[i%m.columns*terms:][:terms])
		}
	}
	p.Results = make([]uint64, len(sums))
	for i, sum := range sums {
		p.Results[i] = uint64(word(sum))
	}
	return p
}

// drawSlice writes a slice's operands, and the whole numbers of B to b.
func (m *Matrix) drawSlice(operands []uint32, b []int32, r *rand.Rand, s shape) {
	f := &m.format
	terms := m.terms()
	clear(operands)
	for i := range m.rows * terms {
		if f.anyBits() {
			f.put(operands, i, r.Uint32()>>(32-f.width))
			continue
		}
		// A has no zeros, because a pass may flip the sign, and minus zero is NaN in gfx942's fp8.
		n := signed(r, s.bitsA)
		if n == 0 {
			n = 1
		}
		f.put(operands, i, f.encode(n, s.scaleA))
	}
	clear(b)
	stride := max(terms/s.terms, 1)
	for j := range m.columns {
		for i := j*terms + r.IntN(stride); i < (j+1)*terms; i += stride {
			b[i] = signed(r, s.bitsB)
			f.put(operands, m.rows*terms+i, f.encode(b[i], s.scaleB))
		}
	}
}

// signed returns a number whose magnitude has at most n bits.
func signed(r *rand.Rand, n int) int32 {
	v, _ := bits.Mul64(r.Uint64(), 2<<n-1)
	return int32(v) - (1<<n - 1)
}

func dot(a, b []int32) (sum int32) {
	for k, v := range a {
		sum += v * b[k]
	}
	return sum
}
