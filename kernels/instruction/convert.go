package instruction

import (
	"math"
	"math/rand/v2"

	"hipstress/kernels/instruction/softfloat"
)

// convert turns a float or an integer into a float.
func convert(to, from dataType, mode rounding) operation {
	op := scalar(to, []dataType{from}, func(a, _, _, got uint64) uint64 { return to.rounded(from.value(a), mode, got) })
	if from.format != nil {
		// The range reaches down through the result's subnormal numbers, and just past its greatest.
		lowest := -min(to.format.Bias+to.format.FractionBits, from.format.Bias)
		op.exponents = within(lowest, min(to.format.Bias+1, from.format.Bias))
	} else {
		// Nearly all random integers have one of the top few sizes, so the size is drawn from all that need rounding.
		op.exponents = within(min(to.format.FractionBits, from.bits-1), from.bits-1)
	}
	return op.weighedByRange()
}

// toInteger turns a float into the nearest integer of a type. What a NaN gives differs between types and chips.
func toInteger(to, from dataType, mode rounding) operation {
	op := scalar(to, []dataType{from}, func(a, _, _, got uint64) uint64 {
		if from.format.IsNaN(a) {
			return got
		}
		return from.value(a).Whole(mode).Saturated(to.bits, to.signed)
	})
	// Small numbers have few results, so the upper part of the range gets most of the work.
	op.exponents = within(min(from.format.FractionBits-3, to.bits-8), min(to.bits-2, from.format.Bias))
	op.positive = !to.signed
	return op.weighedByRange().heavier(1.5)
}

// toWhole rounds a float to a whole number, and keeps its type.
func toWhole(t dataType, mode rounding) operation {
	op := exact(t, 1, nearest, func(a, _, _ value) value { return a.Whole(mode) })
	op.exponents = within(2, t.format.FractionBits+12)
	return op
}

// finiteOnly clamps the result of a conversion to the greatest finite number.
func finiteOnly(op operation) operation {
	inner := op.correct
	from := op.operands[0].format
	to := op.result.format
	op.correct = func(a, b, c, got uint64) uint64 {
		want := inner(a, b, c, got)
		if from.IsNaN(a) {
			return want
		}
		return want&to.SignBit() | min(to.Magnitude(want), to.Greatest())
	}
	return op
}

// unlessHuge leaves to the vote what a conversion gives for a NaN, or beyond the greatest finite number.
func unlessHuge(op operation) operation {
	inner := op.correct
	to := op.result.format
	op.correct = func(a, b, c, got uint64) uint64 {
		if want := inner(a, b, c, got); to.Magnitude(want) <= to.Greatest() {
			return want
		}
		return got
	}
	return op
}

// twoInto converts a and b, and packs the results with b's in the low half, as PTX does.
func twoInto(op operation) operation {
	inner := op.correct
	width := op.result.bits
	op.correct = func(a, b, _, got uint64) uint64 {
		return inner(a, 0, 0, got>>width)<<width | inner(b, 0, 0, got&lowBits(width))
	}
	op.operands[1] = op.operands[0]
	op.result = pair(op.result)
	return op.weighedByRange()
}

// An accuracy is a function, and the error that the vendors document for their approximation of it.
type accuracy struct {
	of func(a, b float64) float64
	// These are logarithms to base 2. A result may be off by the sum of both errors, and 0 means no error of that kind.
	relative, absolute float64
	// domain is the greatest operand for which the error is documented, or 0 for any.
	domain float64
}

// approximate returns an operation that may be off by twice the documented error. The margin is for chips that are
// newer than the documents. Results at the ends of the range are left to the vote, since chips flush them or not.
func approximate(t dataType, count int, acc accuracy) operation {
	power := func(logarithm float64) float64 {
		if logarithm == 0 {
			return 0
		}
		return 2 * math.Exp2(logarithm)
	}
	relative := power(acc.relative)
	absolute := power(acc.absolute)
	least := 2 * t.format.Unpack(t.format.LeastNormal()).Float64()
	ordinary := func(x float64) bool { return math.Abs(x) >= least && math.Abs(x) <= 1/least }
	return floating(t, count, func(a, b, _, got uint64) uint64 {
		x := t.value(a).Float64()
		y := t.value(b).Float64()
		if !ordinary(x) || count == 2 && !ordinary(y) || acc.domain > 0 && math.Abs(x) > acc.domain {
			return got
		}
		want := acc.of(x, y)
		if !ordinary(want) || math.Abs(t.value(got).Float64()-want) <= relative*math.Abs(want)+absolute {
			return got
		}
		return t.format.Round(softfloat.FromFloat64(want), nearest)
	})
}

func unary(f func(float64) float64) func(a, b float64) float64 {
	return func(a, _ float64) float64 { return f(a) }
}

// exponential has operands up to the format's greatest exponent. Random bits would nearly always give 0, 1 or infinity.
func exponential(t dataType, relative float64) operation {
	op := approximate(t, 1, accuracy{of: unary(math.Exp2), relative: relative})
	op.exponents = within(-3, t.format.ExponentBits-2)
	return op.heavier(2)
}

// logarithm has operands near 1 as often as far from it, since each gives results of other sizes.
func logarithm(t dataType, documented float64) operation {
	op := approximate(t, 1, accuracy{of: unary(math.Log2), relative: documented, absolute: documented})
	op.exponents = func(r *rand.Rand) [3]int { return [3]int{anywhere(r, t) >> r.IntN(t.format.ExponentBits)} }
	op.positive = true
	return op.heavier(1.5)
}

// periodic is a sine or cosine, with the error that is documented up to one turn.
func periodic(f func(float64) float64, turn, absolute float64) operation {
	radians := func(a, _ float64) float64 { return f(a * (2 * math.Pi / turn)) }
	op := approximate(f32, 1, accuracy{of: radians, absolute: absolute, domain: turn})
	op.exponents = within(math.Ilogb(turn)-5, math.Ilogb(turn)+1)
	return op.heavier(1.5)
}

func hyperbolicTangent(t dataType, relative, absolute float64) operation {
	op := approximate(t, 1, accuracy{of: unary(math.Tanh), relative: relative, absolute: absolute})
	op.exponents = within(-min(t.format.Bias, 12), 1)
	if t.format.FractionBits > 16 {
		return op.heavier(2) // Fewer of its results are distinct than those of the other functions.
	}
	return op
}

func roughReciprocal(t dataType, relative float64) operation {
	return approximate(t, 1, accuracy{of: func(a, _ float64) float64 { return 1 / a }, relative: relative})
}

func roughRoot(t dataType, relative float64) operation {
	op := approximate(t, 1, accuracy{of: unary(math.Sqrt), relative: relative})
	op.positive = true
	return op
}

func roughInverseRoot(t dataType, relative float64) operation {
	op := approximate(t, 1, accuracy{of: func(a, _ float64) float64 { return 1 / math.Sqrt(a) }, relative: relative})
	op.positive = true
	return op
}

func roughQuotient(relative float64) operation {
	op := approximate(f32, 2, accuracy{of: func(a, b float64) float64 { return a / b }, relative: relative})
	op.exponents = quotientExponents(f32)
	return op
}
