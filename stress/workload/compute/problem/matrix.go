package problem

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// A matrix problem is a tile C, and then slices. A slice has the rows of A, the columns of B, and the
// columns of -B, each as long as one instruction takes.
const (
	rows       = 64
	maxColumns = 64
	// Deeper exact problems would cost the host more time than the device.
	maxExactTerms = 256
)

// Matrix makes problems for one format on one device.
type Matrix struct {
	format            Format
	columns, rowBytes int
}

// NewMatrix returns the maker for a format in a form.
func NewMatrix(format Format, form Form) *Matrix {
	if format == FP8 {
		format.bias = form.fp8Bias()
	}
	return &Matrix{format, form.columns(), form.rowBytes()}
}

func (m *Matrix) terms() int     { return m.rowBytes / m.format.bytes }
func (m *Matrix) tileWords() int { return rows * m.columns }
func (m *Matrix) tileBytes() int { return 4 * m.tileWords() }
func (m *Matrix) sliceRows() int { return rows + 2*m.columns }

// MaxBytes is the most that a problem of that depth takes.
func (m *Matrix) MaxBytes(depth int) int { return m.tileBytes() + depth*m.sliceRows()*m.rowBytes }

func (m *Matrix) problem(buf []byte, depth int) Problem {
	return Problem{
		Input: buf[:m.MaxBytes(depth)], Depth: depth,
		Operations: uint64(2 * m.tileWords() * m.terms() * depth),
		Count:      m.tileWords(), WordBytes: 4, Float: m.format.precision > 0,
	}
}

// Random is a [Maker] of floating-point problems with full mantissas, whose results only a vote can judge.
// Each lies somewhere else in the format's range.
func (m *Matrix) Random(buf []byte, r *rand.Rand, depth int) Problem {
	f := &m.format
	p := m.problem(buf, depth)
	const spread = 3 // Two bits of each exponent are random.
	var fieldA, fieldB, exponent int
	for ok := false; !ok; ok = -120 <= exponent && exponent <= 100 {
		fieldA = between(r, f.bottom, f.top-spread)
		fieldB = between(r, f.bottom, f.top-spread)
		exponent = fieldA + fieldB + spread - 2*f.bias
	}
	tile, _ := words[uint32](buf, m.tileWords())
	for i := range tile {
		tile[i] = r.Uint32()&0x83ffffff + uint32(exponent+127)<<23
	}
	signs := f.repeat(1 << (8*f.bytes - 1))
	random := signs | f.repeat((spread+1)<<(f.precision-1)-1)
	baseA := f.repeat(fieldA << (f.precision - 1))
	baseB := f.repeat(fieldB << (f.precision - 1))
	rowWords := m.rowBytes / 8
	slices, _ := words[uint64](buf[m.tileBytes():], depth*m.sliceRows()*rowWords)
	for ; len(slices) > 0; slices = slices[m.sliceRows()*rowWords:] {
		for i := range rows * rowWords {
			slices[i] = r.Uint64()&random + baseA
		}
		for i := rows * rowWords; i < (rows+m.columns)*rowWords; i++ {
			slices[i] = r.Uint64()&random + baseB
			slices[i+m.columns*rowWords] = slices[i] ^ signs
		}
	}
	return p
}

// shape describes exact operands: integers of so many bits, times a power of two.
type shape struct {
	bitsA, bitsB   int
	scaleA, scaleB int
	// terms counts the values in a column of B that are not zero, over all slices.
	terms int
}

// exactShape shares out the bits that a sum can hold. In turn it gives A a full mantissa, B, or both as
// far as they fit, and spends what is left on more terms.
func (m *Matrix) exactShape(r *rand.Rand, depth int) shape {
	f := &m.format
	most := min(depth*m.terms(), maxExactTerms)
	if f.precision == 0 {
		return shape{bitsA: 7, bitsB: 7, terms: most}
	}
	budget := f.window - 3
	s := shape{bitsA: f.precision, bitsB: between(r, 1, min(f.precision, budget-f.precision))}
	if r.IntN(2) == 0 {
		s.bitsA, s.bitsB = s.bitsB, s.bitsA
	}
	s.terms = min(1<<(budget-s.bitsA-s.bitsB), most)
	// Some chips flush subnormal numbers, so operands and sums all stay normal.
	for ok := false; !ok; ok = -120 <= s.scaleA+s.scaleB && s.scaleA+s.scaleB <= 100 {
		s.scaleA = between(r, 1, f.top+1-s.bitsA) - f.bias
		s.scaleB = between(r, 1, f.top+1-s.bitsB) - f.bias
	}
	return s
}

// Exact is a [Maker] of problems that need no rounding.
//
// Being representable is not enough: RDNA 3 is off by up to a quarter of the accumulator's last place
// for negative terms, and rounds that away only if the sum does not shrink. So a float C starts in the
// middle of a binade, and its products together cannot take it out. That also makes all of its mantissa count.
func (m *Matrix) Exact(buf []byte, r *rand.Rand, depth int) Problem {
	f := &m.format
	s := m.exactShape(r, depth)
	terms := m.terms()
	p := m.problem(buf, (s.terms+terms-1)/terms)

	sums := make([]int32, m.tileWords())
	unit := float32(math.Ldexp(1, s.scaleA+s.scaleB))
	word := func(sum int32) uint32 {
		if p.Float {
			return math.Float32bits(float32(sum) * unit)
		}
		return uint32(sum)
	}
	total := func() (t uint32) {
		for _, sum := range sums {
			t += word(sum)
		}
		return t
	}
	tile, _ := words[uint32](buf, m.tileWords())
	for i := range sums {
		sums[i] = signed(r, 30)
		if p.Float {
			sums[i] = (3<<(f.window-2) + signed(r, f.window-3)) * int32(1-2*r.IntN(2))
		}
		tile[i] = word(sums[i])
	}

	values := make([]int32, m.sliceRows()*terms)
	before := total()
	a := values[:rows*terms]
	b := values[rows*terms : (rows+m.columns)*terms]
	for slice := range p.Depth {
		m.drawSlice(values, r, s)
		m.encodeSlice(buf[m.tileBytes()+slice*m.sliceRows()*m.rowBytes:], values, s)
		for i := range rows {
			for j := range m.columns {
				sums[i*m.columns+j] += dot(a[i*terms:][:terms], b[j*terms:][:terms])
			}
		}
		after := total()
		p.trail += before
		p.pairTrail = p.pairTrail + before + after
		before = after
	}
	p.Results = make([]uint64, m.tileWords())
	for i, sum := range sums {
		p.Results[i] = uint64(word(sum))
	}
	return p
}

func (m *Matrix) drawSlice(values []int32, r *rand.Rand, s shape) {
	terms := m.terms()
	a := values[:rows*terms]
	b := values[rows*terms:]
	minusB := values[(rows+m.columns)*terms:]
	for i := range a {
		a[i] = signed(r, s.bitsA)
	}
	clear(b)
	stride := max(terms/s.terms, 1)
	for j := range m.columns {
		for i := j*terms + r.IntN(stride); i < (j+1)*terms; i += stride {
			b[i] = signed(r, s.bitsB)
			minusB[i] = -b[i]
		}
	}
}

func (m *Matrix) encodeSlice(buf []byte, values []int32, s shape) {
	scale := s.scaleA
	startOfB := rows * m.terms()
	for i, v := range values {
		if i == startOfB {
			scale = s.scaleB
		}
		operand := m.format.encode(v, scale)
		buf[i*m.format.bytes] = byte(operand)
		if m.format.bytes == 2 {
			buf[2*i+1] = byte(operand >> 8)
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
