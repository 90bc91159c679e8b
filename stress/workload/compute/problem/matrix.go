package problem

import (
	"math/rand/v2"
	"unsafe"
)

// A matrix problem is a header, a tile C, and then slices. A slice has the rows of A and the columns of B, each as long
// as one instruction takes. The header is Header in kernels/compute_matrix.cpp, which explains it.
type header struct {
	fresh, kept, centre         uint32
	scaleA, scaleB, scaleSpread uint32
	_                           [26]uint32
}

const (
	headerBytes = int(unsafe.Sizeof(header{}))
	allBits     = ^uint32(0)
	// fp32Bias is that of the results, and of a block's scale.
	fp32Bias = 127
)

// Matrix makes problems for one format on one device.
type Matrix struct {
	format                  Format
	rows, columns, rowBytes int
	scaled, flipsHalf       bool
}

// NewMatrix returns the maker for a format in a form.
func NewMatrix(format Format, form Form) *Matrix {
	if format == FP8 {
		format.bias = form.fp8Bias()
	}
	return &Matrix{format, form.rows(), form.columns(), form.rowBytes(), form.scaled(), form.flipsHalf()}
}

func (m *Matrix) terms() int      { return 8 * m.rowBytes / m.format.width }
func (m *Matrix) tileWords() int  { return m.rows * m.columns }
func (m *Matrix) sliceBytes() int { return (m.rows + m.columns) * m.rowBytes }

// MaxBytes is the most that a problem of that depth takes.
func (m *Matrix) MaxBytes(depth int) int { return headerBytes + 4*m.tileWords() + depth*m.sliceBytes() }

// layOut returns a problem and its parts. The header leaves sums alone, and lets a pass change any bit.
func (m *Matrix) layOut(buf []byte, depth int) (p Problem, h *header, tile []uint32, slices []byte) {
	p = Problem{
		Input:      buf[:m.MaxBytes(depth)],
		Depth:      depth,
		Operations: uint64(2 * m.tileWords() * m.terms() * depth),
		Count:      m.tileWords(),
		WordBytes:  4,
		Float:      m.format.precision > 0,
		loops:      depth,
	}
	h = (*header)(unsafe.Pointer(unsafe.SliceData(p.Input)))
	*h = header{fresh: allBits, kept: allBits}
	tile, _ = words[uint32](buf[headerBytes:], m.tileWords())
	return p, h, tile, p.Input[headerBytes+4*m.tileWords():]
}

// flip changes the rows of A as a pass of the kernel does.
func (m *Matrix) flip(a []uint32, bits uint32, pass int) {
	rowWords := m.rowBytes / 4
	for i := range a {
		if !m.flipsHalf || i%rowWords/(rowWords/2) == pass%2 {
			a[i] ^= bits
		}
	}
}

// drawBlockScales returns the exponent fields of the operands' scales. Where the form has scales, the fields are
// multiples of 4, which leaves their low bits for lanes to differ in.
func (m *Matrix) drawBlockScales(r *rand.Rand) (a, b int) {
	if !m.scaled {
		return fp32Bias, fp32Bias
	}
	return 4 * between(r, 22, 40), 4 * between(r, 22, 40)
}

// safeExponent reports whether sums of products of about that exponent stay normal and finite.
func safeExponent(exponent int) bool { return -120 <= exponent && exponent <= 100 }

// Random is a [Maker] of problems with full mantissas, whose results only a vote can judge. Each lies somewhere else in
// the format's range.
func (m *Matrix) Random(buf []byte, r *rand.Rand, depth int) Problem {
	f := &m.format
	p, h, tile, slices := m.layOut(buf, depth)
	scaleA, scaleB := m.drawBlockScales(r)
	exponent := scaleA + scaleB - 2*fp32Bias
	h.scaleA = uint32(scaleA)
	h.scaleB = uint32(scaleB)
	h.scaleSpread = 3
	random := ^uint64(0)
	var baseA, baseB uint64
	if !f.anyBits() {
		const spread = 3 // Two bits of each exponent are random.
		var fieldA, fieldB int
		for ok := false; !ok; ok = safeExponent(exponent + fieldA + fieldB + spread - 2*f.bias) {
			fieldA = between(r, f.bottom, f.top-spread)
			fieldB = between(r, f.bottom, f.top-spread)
		}
		exponent += fieldA + fieldB + spread - 2*f.bias
		random = f.signs() | f.repeat((spread+1)<<(f.precision-1)-1)
		baseA = f.repeat(fieldA << (f.precision - 1))
		baseB = f.repeat(fieldB << (f.precision - 1))
		h.fresh = uint32(f.signs() | f.repeat(1<<(f.precision-1)-1))
	}
	if p.Float {
		const signAndFraction = 0x807fffff
		h.kept = signAndFraction
		h.centre = uint32(exponent+3+fp32Bias) << 23
	}
	for i := range tile {
		tile[i] = r.Uint32()&h.kept | h.centre
	}
	for slice := range depth {
		operands, _ := words[uint64](slices[slice*m.sliceBytes():], m.sliceBytes()/8)
		endOfA := m.rows * m.rowBytes / 8
		for i := range endOfA {
			operands[i] = r.Uint64()&random + baseA
		}
		for i := endOfA; i < len(operands); i++ {
			operands[i] = r.Uint64()&random + baseB
		}
	}
	return p
}
