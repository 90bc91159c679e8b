package gemm

import (
	"math"

	"hipstress/kernels"
)

// patterns is the number of different rows in an operand. It is PATTERNS in kernels/gemm.cpp.
const patterns = 64

// An operand is a matrix of whole numbers whose magnitudes have at most so many bits, times 2^scale.
type operand struct {
	key         uint32
	bits, scale int
}

func (o operand) patternOf(row uint64) uint32 {
	return (uint32(row) + kernels.Mix(^o.key+uint32(row/patterns))) % patterns
}

func (o operand) element(pattern, place uint32) int64 {
	most := int64(1)<<o.bits - 1
	random := kernels.Mix(o.key ^ (place*patterns+pattern)*0x9e3779b1)
	return int64(random)*(2*most+1)>>32 - most
}

// A product is one multiplication, with all that the host needs to work out any element of its result.
type product struct {
	a, b   operand
	size   uint64
	result format
	// scale is the exponent of the power of two that the sums are multiplied by.
	scale int
	slack int64
	// probes number the bits of the result that are flipped to test the check, and expected has their elements.
	probes   [probes]uint64
	expected [probes]expectation
}

// An expectation is the right value of an element, and the range that passes.
type expectation struct{ exact, low, high float64 }

func (p *product) expect(index uint64) expectation {
	patternA := p.a.patternOf(index % p.size)
	patternB := p.b.patternOf(index / p.size)
	var sum int64
	for place := range uint32(p.size) {
		sum += p.a.element(patternA, place) * p.b.element(patternB, place)
	}
	round := func(n int64) float64 { return p.result.round(math.Ldexp(float64(n), p.scale)) }
	return expectation{exact: round(sum), low: round(sum - p.slack), high: round(sum + p.slack)}
}

func (p *product) passes(e expectation, word uint64) bool {
	value := p.result.decode(word)
	return e.low <= value && value <= e.high
}

// round returns the format's nearest value, for one in its normal range.
func (f format) round(value float64) float64 {
	if f.precision == 0 {
		return value
	}
	fraction, exponent := math.Frexp(value)
	return math.Ldexp(math.RoundToEven(math.Ldexp(fraction, f.precision)), exponent-f.precision)
}

// decode returns a word's value. It reads infinity and NaN as numbers beyond the format's range, which no check passes.
func (f format) decode(word uint64) float64 {
	if f.precision == 0 {
		return float64(int64(word) << (64 - f.width) >> (64 - f.width))
	}
	hidden := uint64(1) << (f.precision - 1)
	mantissa := word % hidden
	field := int(word &^ (1 << (f.width - 1)) / hidden)
	if field > 0 {
		mantissa += hidden
	}
	value := math.Ldexp(float64(mantissa), max(field, 1)-f.bias-(f.precision-1))
	if word>>(f.width-1) != 0 {
		return -value
	}
	return value
}

// encode returns the word for zero or a normal value of the format.
func (f format) encode(value float64) uint64 {
	if f.precision == 0 || value == 0 {
		return uint64(int64(value)) << (64 - f.width) >> (64 - f.width)
	}
	fraction, exponent := math.Frexp(math.Abs(value))
	mantissa := uint64(math.Ldexp(fraction-0.5, f.precision))
	word := uint64(exponent-1+f.bias)<<(f.precision-1) | mantissa
	if value < 0 {
		word |= 1 << (f.width - 1)
	}
	return word
}
