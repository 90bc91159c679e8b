package instruction

import (
	"math/bits"
	"reflect"
)

// An integer operation takes its types from the Go function that defines it.
type (
	word = uint32
	long = uint64
	// A shift is from 0 to 31, where the vendors agree on what it does.
	shift uint32
	// A selector picks one of eight bytes for each byte of a result: in PTX with each nibble, on AMD with each byte.
	nibbleSelector uint32
	byteSelector   uint32

	integer interface {
		~uint16 | ~int16 | ~uint32 | ~int32 | ~uint64 | ~int64
	}
)

var shiftType = limited(31)

func limited(mask uint64) dataType {
	t := u32
	t.limit = mask
	return t
}

func typeOf[T integer]() dataType {
	return map[reflect.Type]dataType{
		reflect.TypeFor[uint16](): u16, reflect.TypeFor[int16](): i16,
		reflect.TypeFor[uint32](): u32, reflect.TypeFor[int32](): i32,
		reflect.TypeFor[uint64](): u64, reflect.TypeFor[int64](): i64,
		reflect.TypeFor[shift]():          shiftType,
		reflect.TypeFor[nibbleSelector](): limited(0x7777),
		reflect.TypeFor[byteSelector]():   limited(0x07070707),
	}[reflect.TypeFor[T]()]
}

func of1[D, A integer](f func(A) D) operation {
	return scalar(typeOf[D](), []dataType{typeOf[A]()}, func(a, _, _, _ uint64) uint64 { return uint64(f(A(a))) })
}

func of2[D, A, B integer](f func(A, B) D) operation {
	operands := []dataType{typeOf[A](), typeOf[B]()}
	return scalar(typeOf[D](), operands, func(a, b, _, _ uint64) uint64 { return uint64(f(A(a), B(b))) })
}

func of3[D, A, B, C integer](f func(A, B, C) D) operation {
	operands := []dataType{typeOf[A](), typeOf[B](), typeOf[C]()}
	return scalar(typeOf[D](), operands, func(a, b, c, _ uint64) uint64 { return uint64(f(A(a), B(b), C(c))) })
}

func plus[T integer](a, b T) T    { return a + b }
func minus[T integer](a, b T) T   { return a - b }
func times[T integer](a, b T) T   { return a * b }
func lesser[T integer](a, b T) T  { return min(a, b) }
func greater[T integer](a, b T) T { return max(a, b) }
func and(a, b word) word          { return a & b }
func or(a, b word) word           { return a | b }
func xor(a, b word) word          { return a ^ b }
func second(_, b word) word       { return b }

func shiftLeft[T integer](a T, b shift) T  { return a << b }
func shiftRight[T integer](a T, b shift) T { return a >> b }
func funnelLeft(a, b word, c shift) word   { return b<<c | a>>(32-c) }
func funnelRight(a, b word, c shift) word  { return a>>c | b<<(32-c) }

func highProduct(a, b word) word             { return word(long(a) * long(b) >> 32) }
func highSignedProduct(a, b int32) int32     { return int32(int64(a) * int64(b) >> 32) }
func wideMultiplyAdd(a, b word, c long) long { return long(a)*long(b) + c }
func product24(a, b word) word               { return (a & 0xffffff) * (b & 0xffffff) }
func saturatedSum(a, b int32) int32          { return int32(min(max(int64(a)+int64(b), -1<<31), 1<<31-1)) }
func absoluteDifference(a, b, c word) word   { return max(a, b) - min(a, b) + c }
func blend(a, b, c word) word                { return a&b | ^a&c }

func highLongProduct(a, b long) long {
	high, _ := bits.Mul64(a, b)
	return high
}

// oddQuotient and oddRemainder make the divisor odd, since division by zero is not specified.
func oddQuotient(a, b word) word  { return a / (b | 1) }
func oddRemainder(a, b word) word { return a % (b | 1) }

func ones(a word) word                 { return word(bits.OnesCount32(a)) }
func leadingZeros(a word) word         { return word(bits.LeadingZeros32(a | 1)) }
func trailingZeros(a word) word        { return word(bits.TrailingZeros32(a | 1<<31)) }
func bitField(a word, b, c shift) word { return a >> b & (1<<c - 1) }

func signExtended(a int32, b shift) int32 {
	if b == 0 {
		return 0
	}
	return a << (32 - b) >> (32 - b)
}

func insertedField(a, b word, c shift) word {
	mask := word(0x7ff) << c
	return a<<c&mask | b&^mask
}

// permute picks bytes from the eight of high and low, by selectors that are `stride` bits apart.
func permute(high, low, selectors word, stride int) (result word) {
	for i := range 4 {
		choice := selectors >> (stride * i) & 7
		result |= word((long(high)<<32|long(low))>>(8*choice)) & 0xff << (8 * i)
	}
	return result
}

func permuteByNibbles(a, b word, c nibbleSelector) word { return permute(b, a, word(c), 4) }
func permuteByBytes(a, b word, c byteSelector) word     { return permute(a, b, word(c), 8) }

// dot adds the products of the elements of a and b to c. If b's are narrower than a's, only its low ones count.
func dot(ofA, ofB dataType) operation {
	return of3(func(a, b, c word) word {
		for i := range 32 / ofA.bits {
			c += word(ofA.integer(uint64(a>>(i*ofA.bits))) * ofB.integer(uint64(b>>(i*ofB.bits))))
		}
		return c
	})
}

func byteDifferences(a, b, c word) word {
	for at := 0; at < 32; at += 8 {
		c = absoluteDifference(a>>at&0xff, b>>at&0xff, c)
	}
	return c
}

// packBytes clamps a and b to bytes, and shifts them into c.
func packBytes(a, b, c int32) int32 {
	clamp := func(x int32) int32 { return min(max(x, -128), 127) & 0xff }
	return c<<16 | clamp(a)<<8 | clamp(b)
}

// chooseInteger gives a if a is below b, and otherwise c.
func chooseInteger[T integer](a, b, c T) T {
	if a < b {
		return a
	}
	return c
}

func compareAndSwap(a, b, c word) word {
	// Only two bits of the comparand can differ, so that a quarter of the swaps happen.
	if c&3 == 0 {
		return b
	}
	return a
}

// The rest are the functions of the same names in kernels/instructions_warp.h.

func divergeInFour(a, b, c word) word {
	switch a >> 30 {
	case 0:
		return a*b + c
	case 1:
		return bits.Reverse32(a) ^ b
	case 2:
		return a - c
	default:
		return a>>3 + b
	}
}

func loopUnevenly(a, b, c word) word {
	for outer := a >> 30; outer < 4; outer++ {
		for range 1 + b>>30 {
			c = c*5 + a
			if c>>29 == 0 {
				return c ^ b
			}
			if c>>29 == 1 {
				break
			}
			b += c >> 8
		}
		c ^= b >> 1
	}
	return c
}

func callInSome(a, b, c word) word {
	if a>>31 == 0 {
		return a ^ c
	}
	return a*b + c>>1
}

func localWord(a, b, c word) word {
	if b>>28 == c>>28 {
		return ^a
	}
	return a * (2*(c>>28) + 1)
}

func constantWord(a word) word { return (a>>22 + 1) * 0x9e3779b1 }
