package instruction

import (
	"math/rand/v2"

	"hipstress/kernels/instruction/softfloat"
)

// A dataType is the type of an operand or a result. The zero value stands for an operand that is not used.
type dataType struct {
	// bits is the size of the whole, which holds `count` elements side by side.
	bits, count int
	// format is nil for integers. A float lies in the top bits of its element, which matters only for tf32.
	format *softfloat.Format
	signed bool
	// limit, if set, is a mask that the operand has to stay within.
	limit uint64
	// name is the type in the kernel's code.
	name string
}

var (
	f64  = dataType{bits: 64, count: 1, format: softfloat.Double, name: "double"}
	f32  = dataType{bits: 32, count: 1, format: softfloat.Single, name: "float"}
	tf32 = dataType{bits: 32, count: 1, format: softfloat.TF32, name: "u32"}
	f16  = dataType{bits: 16, count: 1, format: softfloat.Half, name: "f16"}
	bf16 = dataType{bits: 16, count: 1, format: softfloat.BFloat, name: "u16"}
	e4m3 = dataType{bits: 8, count: 1, format: softfloat.E4M3, name: "u8"}
	e5m2 = dataType{bits: 8, count: 1, format: softfloat.E5M2, name: "u8"}

	u64 = dataType{bits: 64, count: 1, name: "u64"}
	i64 = dataType{bits: 64, count: 1, signed: true, name: "i64"}
	u32 = dataType{bits: 32, count: 1, name: "u32"}
	i32 = dataType{bits: 32, count: 1, signed: true, name: "i32"}
	u16 = dataType{bits: 16, count: 1, name: "u16"}
	i16 = dataType{bits: 16, count: 1, signed: true, name: "short"}
	u8  = dataType{bits: 8, count: 1, name: "u8"}
	i8  = dataType{bits: 8, count: 1, signed: true, name: "i8"}
	u4  = dataType{bits: 4, count: 1}
)

// pair is two of a type in one operand.
func pair(t dataType) dataType {
	if t.bits == 0 {
		return t
	}
	names := map[string]string{"float": "f32x2", "f16": "f16x2", "u16": "u32", "short": "u32", "u8": "u16"}
	t.name = names[t.name]
	t.bits *= 2
	t.count *= 2
	return t
}

func lowBits(n int) uint64 { return ^uint64(0) >> (64 - n) }

func (t *dataType) elementBits() int { return t.bits / t.count }

// padding is the number of unused bits below a float.
func (t *dataType) padding() int {
	return t.elementBits() - 1 - t.format.ExponentBits - t.format.FractionBits
}

// value returns the number in a scalar of this type.
func (t *dataType) value(pattern uint64) softfloat.Value {
	if t.format == softfloat.TF32 {
		return t.format.Unpack(pattern >> t.padding())
	}
	if t.format != nil {
		return t.format.Unpack(pattern)
	}
	if n := t.integer(pattern); t.signed && n < 0 {
		return softfloat.Integer(uint64(-n), true)
	}
	return softfloat.Integer(pattern&lowBits(t.bits), false)
}

func (t *dataType) integer(pattern uint64) int64 {
	if t.signed {
		return int64(pattern) << (64 - t.bits) >> (64 - t.bits)
	}
	return int64(pattern & lowBits(t.bits))
}

// rounded returns what v rounds to in a scalar float. Chips differ in which NaN they give, so if v is one and so is
// got, it returns got.
func (t *dataType) rounded(v softfloat.Value, mode softfloat.Rounding, got uint64) uint64 {
	if t.format == softfloat.TF32 {
		// A NaN may keep its payload in the padding alone.
		if v.Kind == softfloat.NaN {
			return got
		}
		return t.format.Round(v, mode) << t.padding()
	}
	if v.Kind == softfloat.NaN && t.format.IsNaN(got) {
		return got
	}
	return t.format.Round(v, mode)
}

// A Shape turns random bits into an operand, as bits & Keep ^ Set. It is Shape in kernels/instructions.h, where the
// low half applies to even words and the high half to odd ones.
type Shape struct{ Keep, Set uint64 }

// A style is a kind of operand. One is drawn for each step, and applies to all of its operands.
type style int

const (
	// anyBits gives every bit pattern the same chance.
	anyBits style = iota
	// related floats have exponents that suit each other and the operation, so that every digit counts.
	related
	// fewBits gives long runs of zeros or ones, and so ties, exact results, equal operands and long carries.
	fewBits
	// extremes gives some operands zeros, subnormal numbers, infinities and NaNs, and makes integers small.
	extremes
)

// drawStyle favours the styles whose results are most varied, since those find rare defects.
func drawStyle(r *rand.Rand) style {
	styles := [...]style{
		related, related, related, related, related, related, related, related, related, related,
		related, related, anyBits, anyBits, fewBits, extremes,
	}
	return styles[r.IntN(len(styles))]
}

// shape returns the shape of one element. The exponent is the size that the operation would like, or 0 for any integer.
func (t *dataType) shape(r *rand.Rand, s style, exponent int) Shape {
	all := lowBits(t.elementBits())
	if t.limit != 0 {
		return Shape{Keep: t.limit}
	}
	if s == extremes && r.IntN(2) == 0 {
		s = related
	}
	if t.format != nil {
		shape := floatShape(t.format, r, s, exponent)
		return Shape{shape.Keep << t.padding(), shape.Set << t.padding()}
	}
	switch s {
	case fewBits:
		return sparseShape(r, all)
	case extremes:
		return Shape{Keep: all >> r.IntN(t.elementBits()), Set: all * uint64(r.IntN(2))}
	case related:
		if exponent > 0 && t.signed {
			return Shape{Keep: all & lowBits(exponent+1), Set: all * uint64(r.IntN(2))}
		} else if exponent > 0 {
			return Shape{Keep: all & lowBits(exponent+1)}
		}
	case anyBits:
	}
	return Shape{Keep: all}
}

// sparseShape lets about one bit in eight vary, and makes the others all zeros or all ones.
func sparseShape(r *rand.Rand, mask uint64) Shape {
	keep := mask
	for range 3 {
		keep &= r.Uint64()
	}
	return Shape{Keep: keep, Set: mask * uint64(r.IntN(2))}
}

func floatShape(f *softfloat.Format, r *rand.Rand, s style, exponent int) Shape {
	fraction := f.LeastNormal() - 1
	topField := uint64(1)<<f.ExponentBits - 1
	// The exponent varies over an aligned window of 1 to 8 values.
	window := lowBits(r.IntN(4))
	field := uint64(min(max(exponent+f.Bias, 0), int(topField)-1))
	shape := Shape{Keep: fraction}
	switch s {
	case anyBits:
		window = topField
	case related:
	case fewBits:
		shape = sparseShape(r, fraction)
	case extremes:
		window = uint64(r.IntN(2))
		field = topField * uint64(r.IntN(2))
		// With one free bit, half of the operands are zero or infinite.
		choices := [...]uint64{fraction, fraction >> r.IntN(f.FractionBits), 1 << r.IntN(f.FractionBits)}
		shape.Keep = choices[r.IntN(len(choices))]
	}
	shape.Keep |= f.SignBit() | window<<f.FractionBits
	shape.Set |= field << f.FractionBits
	return shape
}
