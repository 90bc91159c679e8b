package softfloat

import (
	"math"
	"math/bits"
)

// The operations here take values of at most 53 digits, as [Format.Unpack] gives them.

// wide is a 128-bit number.
type wide struct{ high, low uint64 }

func (w wide) halves() (high, low uint64) { return w.high, w.low }

func (w wide) less(other wide) bool {
	return w.high < other.high || w.high == other.high && w.low < other.low
}

// shiftedRight sets the lowest bit if any bit that is set falls off.
func (w wide) shiftedRight(n int) wide {
	switch {
	case n >= 128:
		return wide{0, sticky(w.high | w.low)}
	case n >= 64:
		return wide{0, w.high>>(n-64) | sticky(w.high<<(128-n)|w.low)}
	default:
		return wide{w.high >> n, w.high<<(64-n) | w.low>>n | sticky(w.low<<(64-n))}
	}
}

func sticky(lost uint64) uint64 { return min(lost, 1) }

// value returns w * 2^exponent.
func (w wide) value(exponent int, negative bool) Value {
	if w.high == 0 {
		return finite(w.low, exponent, negative)
	}
	shift := bits.LeadingZeros64(w.high)
	digits := w.high<<shift | w.low>>(64-shift) | sticky(w.low<<shift)
	return Value{Finite, negative, digits, exponent + 64 - shift}
}

func product(a, b uint64) wide {
	high, low := bits.Mul64(a, b)
	return wide{high, low}
}

// Multiply returns a * b.
func Multiply(a, b Value) Value {
	negative := a.Negative != b.Negative
	switch {
	case a.Kind == Finite && b.Kind == Finite:
		return product(a.digits, b.digits).value(a.exponent+b.exponent, negative)
	case a.Kind == NaN || b.Kind == NaN || min(a.Kind, b.Kind) == Zero && max(a.Kind, b.Kind) == Infinite:
		return Value{Kind: NaN}
	case a.Kind == Zero || b.Kind == Zero:
		return Value{Kind: Zero, Negative: negative}
	default:
		return Value{Kind: Infinite, Negative: negative}
	}
}

// MultiplyAdd returns a * b + c. It needs the rounding mode only for the sign of a sum that is zero.
func MultiplyAdd(a, b, c Value, mode Rounding) Value {
	if a.Kind != Finite || b.Kind != Finite || c.Kind != Finite {
		return addSpecial(Multiply(a, b), c, mode)
	}
	// Both terms leave the top bit free for a carry.
	x := product(a.digits>>1, b.digits)
	y := wide{c.digits >> 1, 0}
	xExponent := a.exponent + b.exponent + 1
	yExponent := c.exponent - 63
	exponent := max(xExponent, yExponent)
	x = x.shiftedRight(exponent - xExponent)
	y = y.shiftedRight(exponent - yExponent)

	negative := a.Negative != b.Negative
	if negative == c.Negative {
		low, carry := bits.Add64(x.low, y.low, 0)
		return wide{x.high + y.high + carry, low}.value(exponent, negative)
	}
	if x == y {
		return Value{Kind: Zero, Negative: mode == Down}
	}
	if x.less(y) {
		x, y = y, x
		negative = c.Negative
	}
	low, borrow := bits.Sub64(x.low, y.low, 0)
	return wide{x.high - y.high - borrow, low}.value(exponent, negative)
}

// addSpecial adds two values of which at least one is zero, infinite or a NaN.
func addSpecial(a, b Value, mode Rounding) Value {
	opposed := a.Kind == b.Kind && a.Negative != b.Negative
	switch {
	case opposed && a.Kind == Infinite:
		return Value{Kind: NaN}
	case opposed && a.Kind == Zero:
		return Value{Kind: Zero, Negative: mode == Down}
	case a.Kind > b.Kind:
		return a
	default:
		return b
	}
}

// Divide returns a / b.
func Divide(a, b Value) Value {
	negative := a.Negative != b.Negative
	switch {
	case a.Kind == Finite && b.Kind == Finite:
		quotient, remainder := bits.Div64(a.digits>>1, 0, b.digits)
		v := finite(quotient, a.exponent-b.exponent-63, negative)
		v.digits |= sticky(remainder)
		return v
	case a.Kind == NaN || b.Kind == NaN || a.Kind == b.Kind:
		return Value{Kind: NaN}
	case a.Kind < b.Kind:
		return Value{Kind: Zero, Negative: negative}
	default:
		return Value{Kind: Infinite, Negative: negative}
	}
}

// SquareRoot returns the root of a.
func SquareRoot(a Value) Value {
	switch {
	case a.Kind != Zero && a.Negative:
		return Value{Kind: NaN}
	case a.Kind != Finite:
		return a
	}
	// The square is scaled to 112 or 113 bits with an even exponent, so that its root has 56 or 57.
	scale := 48 + a.exponent&1
	square := wide{a.digits >> (64 - scale), a.digits << scale}
	root := uint64(math.Sqrt(float64(a.digits) * float64(uint64(1)<<scale)))
	for square.less(product(root, root)) {
		root--
	}
	for !square.less(product(root+1, root+1)) {
		root++
	}
	v := finite(root, (a.exponent-scale)/2, false)
	if product(root, root) != square {
		v.digits |= 1
	}
	return v
}
