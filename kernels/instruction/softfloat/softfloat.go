// Package softfloat is IEEE 754 arithmetic in integers, for any binary format of up to 64 bits and every rounding
// mode. Go itself has only two formats, and rounds only to nearest.
package softfloat

import (
	"math"
	"math/bits"
)

// A Format is a sign bit, an exponent field and a fraction.
type Format struct {
	ExponentBits, FractionBits, Bias int
	// NoInfinity is set for 8-bit formats whose top exponent holds ordinary numbers, and one NaN.
	NoInfinity bool
}

// The formats that GPUs compute in.
var (
	Double = &Format{ExponentBits: 11, FractionBits: 52, Bias: 1023}
	Single = &Format{ExponentBits: 8, FractionBits: 23, Bias: 127}
	TF32   = &Format{ExponentBits: 8, FractionBits: 10, Bias: 127}
	Half   = &Format{ExponentBits: 5, FractionBits: 10, Bias: 15}
	BFloat = &Format{ExponentBits: 8, FractionBits: 7, Bias: 127}
	E5M2   = &Format{ExponentBits: 5, FractionBits: 2, Bias: 15}
	E4M3   = &Format{ExponentBits: 4, FractionBits: 3, Bias: 7, NoInfinity: true}
)

// Rounding is a rounding mode. The first four have the numbers of AMD's MODE register.
type Rounding uint32

// The rounding modes. Nearest breaks ties to even, and Away breaks them away from zero.
const (
	Nearest Rounding = iota
	Up
	Down
	TowardZero
	Away
)

// Kind is the kind of a [Value].
type Kind uint8

// The kinds.
const (
	Zero Kind = iota
	Finite
	Infinite
	NaN
)

// A Value is a number that has not been rounded yet. A finite one is digits * 2^exponent, with the top bit of digits
// set. Its lowest bit is also set if any digits were lost, which is all that rounding needs to know of them.
type Value struct {
	Kind     Kind
	Negative bool
	digits   uint64
	exponent int
}

// One is the number 1.
var One = Integer(1, false)

// Integer returns a whole number.
func Integer(magnitude uint64, negative bool) Value { return finite(magnitude, 0, negative) }

func finite(digits uint64, exponent int, negative bool) Value {
	if digits == 0 {
		return Value{Kind: Zero, Negative: negative}
	}
	shift := bits.LeadingZeros64(digits)
	return Value{Kind: Finite, Negative: negative, digits: digits << shift, exponent: exponent - shift}
}

// Negated returns -v.
func (v Value) Negated() Value {
	v.Negative = !v.Negative
	return v
}

// Scaled returns v * 2^n.
func (v Value) Scaled(n int) Value {
	v.exponent += n
	return v
}

// Float64 returns the nearest float64.
func (v Value) Float64() float64 { return math.Float64frombits(Double.Round(v, Nearest)) }

// FromFloat64 returns the value of x.
func FromFloat64(x float64) Value { return Double.Unpack(math.Float64bits(x)) }

// SignBit is the mask of the sign.
func (f *Format) SignBit() uint64 { return 1 << (f.ExponentBits + f.FractionBits) }

// LeastNormal is the bit pattern of the least positive number that is not subnormal.
func (f *Format) LeastNormal() uint64 { return 1 << f.FractionBits }

// Greatest is the bit pattern of the greatest finite number.
func (f *Format) Greatest() uint64 {
	if f.NoInfinity {
		return f.SignBit() - 2
	}
	return f.SignBit() - f.LeastNormal() - 1
}

// Magnitude clears the sign of a bit pattern. Magnitudes compare as their numbers do.
func (f *Format) Magnitude(pattern uint64) uint64 { return pattern & (f.SignBit() - 1) }

// IsNaN reports whether a bit pattern is a NaN.
func (f *Format) IsNaN(pattern uint64) bool {
	if f.NoInfinity {
		return f.Magnitude(pattern) > f.Greatest()
	}
	return f.Magnitude(pattern) > f.Greatest()+1
}

// Unpack returns the value of a bit pattern.
func (f *Format) Unpack(pattern uint64) Value {
	negative := pattern&f.SignBit() != 0
	magnitude := f.Magnitude(pattern)
	switch {
	case magnitude < f.LeastNormal():
		return finite(magnitude, 1-f.Bias-f.FractionBits, negative)
	case magnitude <= f.Greatest():
		digits := magnitude<<(63-f.FractionBits) | 1<<63
		return Value{Finite, negative, digits, int(magnitude>>f.FractionBits) - f.Bias - 63}
	case f.IsNaN(pattern):
		return Value{Kind: NaN, Negative: negative}
	default:
		return Value{Kind: Infinite, Negative: negative}
	}
}

// Round returns the bit pattern that v rounds to. In a format with no infinity, an overflow gives a NaN.
func (f *Format) Round(v Value, mode Rounding) uint64 {
	var sign uint64
	if v.Negative {
		sign = f.SignBit()
	}
	switch v.Kind {
	case Zero:
		return sign
	case NaN:
		return f.SignBit() - 1
	case Infinite:
		return sign | (f.Greatest() + 1)
	case Finite:
	}
	// Subnormal numbers have the scale of field 1. Adding the digits carries their leading bit into the field.
	field := max(v.exponent+63+f.Bias, 1)
	if field < 1<<f.ExponentBits {
		magnitude := uint64(field-1)<<f.FractionBits + v.roundedAt(field-f.Bias-f.FractionBits, mode)
		if magnitude <= f.Greatest() {
			return sign | magnitude
		}
	}
	if truncates(mode, v.Negative) {
		return sign | f.Greatest()
	}
	return sign | (f.Greatest() + 1)
}

func truncates(mode Rounding, negative bool) bool {
	return mode == TowardZero || mode == Up && negative || mode == Down && !negative
}

// roundedAt returns the magnitude of v in units of 2^place, where place is above v's exponent.
func (v Value) roundedAt(place int, mode Rounding) uint64 {
	const half = 1 << 63
	whole, rest := wide{v.digits, 0}.shiftedRight(place - v.exponent).halves()
	switch {
	case rest == 0 || truncates(mode, v.Negative):
		return whole
	case mode == Up || mode == Down || rest > half:
		return whole + 1
	case rest == half && (mode == Away || whole%2 == 1):
		return whole + 1
	default:
		return whole
	}
}

// Whole rounds v to a whole number.
func (v Value) Whole(mode Rounding) Value {
	if v.Kind != Finite || v.exponent >= 0 {
		return v
	}
	return Integer(v.roundedAt(0, mode), v.Negative)
}

// Saturated returns a whole number in two's complement, clamped to the range of an integer type.
func (v Value) Saturated(width int, signed bool) uint64 {
	limit := ^uint64(0) >> (64 - width)
	switch {
	case v.Kind == Zero || v.Negative && !signed:
		return 0
	case signed && v.Negative:
		limit = limit/2 + 1
	case signed:
		limit /= 2
	}
	magnitude := limit
	if v.Kind == Finite && v.exponent <= 0 {
		magnitude = min(v.digits>>-v.exponent, limit)
	}
	if v.Negative {
		return -magnitude
	}
	return magnitude
}
