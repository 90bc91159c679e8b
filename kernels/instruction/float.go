package instruction

import (
	"math"
	"math/rand/v2"
	"slices"

	"hipstress/kernels/instruction/softfloat"
)

type (
	value    = softfloat.Value
	rounding = softfloat.Rounding
)

const (
	nearest    = softfloat.Nearest
	up         = softfloat.Up
	down       = softfloat.Down
	towardZero = softfloat.TowardZero
)

// roundingNames are PTX's.
var roundingNames = [...]string{nearest: "rn", up: "rp", down: "rm", towardZero: "rz"}

func between(r *rand.Rand, low, high int) int { return low + r.IntN(high-low+1) }

// anywhere draws an exponent from a type's whole range.
func anywhere(r *rand.Rand, t dataType) int { return between(r, -t.format.Bias, t.format.Bias) }

// near draws a difference of exponents that lets two terms overlap.
func near(r *rand.Rand, t dataType) int {
	reach := t.format.FractionBits >> r.IntN(3)
	return between(r, -reach, reach)
}

// factors draws the exponents of two numbers whose product has an exponent of sum.
func factors(r *rand.Rand, t dataType, sum int) (a, b int) {
	bias := t.format.Bias
	sum = min(max(sum, -2*bias), 2*bias)
	a = between(r, max(-bias, sum-bias), min(bias, sum+bias))
	return a, sum - a
}

// within draws every operand's exponent from a range.
func within(low, high int) func(*rand.Rand) [3]int {
	return func(r *rand.Rand) [3]int {
		e := between(r, low, high)
		return [3]int{e, e, e}
	}
}

// floating returns an operation on `count` floats of one type, whose exponents are all near each other.
func floating(t dataType, count int, correct func(a, b, c, got uint64) uint64) operation {
	op := scalar(t, slices.Repeat([]dataType{t}, count), correct)
	op.exponents = func(r *rand.Rand) [3]int {
		e := anywhere(r, t)
		return [3]int{e, e + near(r, t), e}
	}
	return op.weighedByRange()
}

// weighedByRange gives an operation that can have billions of results enough work to try many of them.
func (op operation) weighedByRange() operation {
	if op.RangeBits() >= 32 {
		op.Weight = variedWeight * float64(op.wordsPerResult())
	} else {
		op.Weight = plainWeight / 3
	}
	return op
}

// exact returns an operation whose result is the correctly rounded value of f.
func exact(t dataType, count int, mode rounding, f func(a, b, c value) value) operation {
	format := t.format
	op := floating(t, count, func(a, b, c, got uint64) uint64 {
		return t.rounded(f(format.Unpack(a), format.Unpack(b), format.Unpack(c)), mode, got)
	})
	op.rounding = mode
	return op
}

func add(t dataType, mode rounding) operation {
	return exact(t, 2, mode, func(a, b, _ value) value { return softfloat.MultiplyAdd(a, softfloat.One, b, mode) })
}

func subtract(t dataType, mode rounding) operation {
	return exact(t, 2, mode, func(a, b, _ value) value {
		return softfloat.MultiplyAdd(a, softfloat.One, b.Negated(), mode)
	})
}

func productExponents(t dataType) func(*rand.Rand) [3]int {
	return func(r *rand.Rand) [3]int {
		e := anywhere(r, t)
		a, b := factors(r, t, e)
		return [3]int{a, b, e + near(r, t)}
	}
}

func multiply(t dataType, mode rounding) operation {
	op := exact(t, 2, mode, func(a, b, _ value) value { return softfloat.Multiply(a, b) })
	op.exponents = productExponents(t)
	return op
}

func multiplyAdd(t dataType, mode rounding) operation {
	op := exact(t, 3, mode, func(a, b, c value) value { return softfloat.MultiplyAdd(a, b, c, mode) })
	op.exponents = productExponents(t)
	return op
}

func quotientExponents(t dataType) func(*rand.Rand) [3]int {
	return func(r *rand.Rand) [3]int {
		a, b := factors(r, t, anywhere(r, t))
		return [3]int{a, -b}
	}
}

func divide(t dataType, mode rounding) operation {
	op := exact(t, 2, mode, func(a, b, _ value) value { return softfloat.Divide(a, b) })
	op.exponents = quotientExponents(t)
	return op
}

func reciprocal(t dataType, mode rounding) operation {
	return exact(t, 1, mode, func(a, _, _ value) value { return softfloat.Divide(softfloat.One, a) })
}

func squareRoot(t dataType, mode rounding) operation {
	op := exact(t, 1, mode, func(a, _, _ value) value { return softfloat.SquareRoot(a) })
	op.positive = true
	return op
}

func negate(t dataType) operation {
	return exact(t, 1, nearest, func(a, _, _ value) value { return a.Negated() })
}

func absolute(t dataType) operation {
	return exact(t, 1, nearest, func(a, _, _ value) value {
		a.Negative = false
		return a
	})
}

// scale is a * 2^b, for a b from 0 to 31.
func scale(t dataType) operation {
	op := floating(t, 2, func(a, b, _, got uint64) uint64 { return t.rounded(t.value(a).Scaled(int(b)), nearest, got) })
	op.operands[1] = shiftType
	return op
}

// significand is what frexp gives. Chips differ on infinities.
func significand(t dataType) operation {
	return floating(t, 1, func(a, _, _, got uint64) uint64 {
		if t.value(a).Kind != softfloat.Finite {
			return got
		}
		fraction, _ := math.Frexp(t.value(a).Float64())
		return t.format.Round(softfloat.FromFloat64(fraction), nearest)
	})
}

// extreme is a minimum or maximum. Chips and modes differ on NaNs and on the order of the two zeros, so those results
// are left to the vote.
func extreme(t dataType, count int, pick func(x, y float64) float64) operation {
	return floating(t, count, func(a, b, c, got uint64) uint64 {
		if count == 2 {
			c = b
		}
		best := pick(pick(t.value(a).Float64(), t.value(b).Float64()), t.value(c).Float64())
		if t.format.IsNaN(a) || t.format.IsNaN(b) || t.format.IsNaN(c) || best == 0 && t.format.Magnitude(got) == 0 {
			return got
		}
		return t.format.Round(softfloat.FromFloat64(best), nearest)
	})
}

func minimum(t dataType) operation { return extreme(t, 2, math.Min).heavier(1.5) }
func maximum(t dataType) operation { return extreme(t, 2, math.Max).heavier(1.5) }

// choose gives a if a and b pass a test, and otherwise c.
func choose(t dataType, test func(a, b float64) bool) operation {
	return floating(t, 3, func(a, b, c, got uint64) uint64 {
		if test(t.value(a).Float64(), t.value(b).Float64()) {
			c = a
		}
		// A compiler may select with an instruction that quiets a NaN.
		if t.format.IsNaN(c) && t.format.IsNaN(got) {
			return got
		}
		return c
	}).weighing(plainWeight)
}

// indicate gives 1.0 if a and b pass a test, and otherwise 0.
func indicate(t dataType, test func(a, b float64) bool) operation {
	one := t.format.Round(softfloat.One, nearest)
	return floating(t, 2, func(a, b, _, _ uint64) uint64 {
		if test(t.value(a).Float64(), t.value(b).Float64()) {
			return one
		}
		return 0
	}).weighing(plainWeight / 3)
}

func less(a, b float64) bool      { return a < b }
func above(a, b float64) bool     { return a > b }
func differs(a, b float64) bool   { return a != b }
func notLess(a, b float64) bool   { return !(a < b) }
func atLeast(a, b float64) bool   { return a >= b }
func equal(a, b float64) bool     { return a == b }
func unordered(a, b float64) bool { return math.IsNaN(a) || math.IsNaN(b) }

func positiveNormal(t dataType) func(a, b float64) bool {
	least := t.format.Unpack(t.format.LeastNormal()).Float64()
	return func(a, _ float64) bool { return a >= least && !math.IsInf(a, 1) }
}

// flushing treats subnormal operands and results as zero. Whether a result that rounds up to the least normal number
// is flushed is not documented, so both are accepted.
func flushing(op operation) operation {
	inner := op.correct
	in := op.operands[0].format
	out := op.result.format
	flush := func(f *softfloat.Format, x uint64) uint64 {
		if f != nil && f.Magnitude(x) < f.LeastNormal() {
			return x & f.SignBit()
		}
		return x
	}
	op.correct = func(a, b, c, got uint64) uint64 {
		want := inner(flush(in, a), flush(in, b), flush(in, c), got)
		if out != nil && out.Magnitude(want) == out.LeastNormal() && got == want&out.SignBit() {
			return got
		}
		return flush(out, want)
	}
	return op
}

// unlessTiny leaves results to the vote where a number is subnormal, for instructions that flush on some chips only.
func unlessTiny(op operation) operation {
	inner := op.correct
	tiny := func(t dataType, x uint64) bool {
		return t.format != nil && t.format.Magnitude(x) <= t.format.LeastNormal()
	}
	op.correct = func(a, b, c, got uint64) uint64 {
		want := inner(a, b, c, got)
		if tiny(op.operands[0], a) || tiny(op.operands[1], b) || tiny(op.operands[2], c) || tiny(op.result, want) {
			return got
		}
		return want
	}
	return op
}

// rectified turns negative results into zero, of either sign.
func rectified(op operation) operation {
	inner := op.correct
	f := op.result.format
	op.correct = func(a, b, c, got uint64) uint64 {
		want := inner(a, b, c, got)
		switch {
		case f.IsNaN(want) || want&f.SignBit() == 0:
			return want
		case f.Magnitude(got) == 0:
			return got
		default:
			return 0
		}
	}
	return op
}

// clamped keeps results between 0 and 1, and turns a NaN into 0.
func clamped(op operation) operation {
	inner := rectified(op).correct
	f := op.result.format
	one := f.Round(softfloat.One, nearest)
	op.correct = func(a, b, c, got uint64) uint64 {
		want := inner(a, b, c, got)
		if f.IsNaN(want) {
			return 0
		}
		return min(f.Magnitude(want), one) | want&f.SignBit()
	}
	op.exponents = within(-f.Bias/2, 0)
	return op
}

// packed does an operation on both halves of its operands.
func packed(op operation) operation {
	inner := op.correct
	in := op.operands[0].bits
	out := op.result.bits
	op.correct = func(a, b, c, got uint64) uint64 {
		low := inner(a&lowBits(in), b&lowBits(in), c&lowBits(in), got&lowBits(out))
		return inner(a>>in, b>>in, c>>in, got>>out)<<out | low&lowBits(out)
	}
	op.result = pair(op.result)
	for i, t := range op.operands {
		op.operands[i] = pair(t)
	}
	if op.result.format == nil {
		return op
	}
	return op.weighedByRange()
}
