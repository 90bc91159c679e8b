package problem

import "math/bits"

// Format is the type of a matrix instruction's operands.
type Format struct {
	// width counts an element's bits.
	width int
	// precision counts a float's significant bits, the hidden one included. It is 0 for integers.
	precision int
	bias      int
	// Exponent fields from bottom to top hold only finite numbers, in every variant of the format.
	bottom, top int
	// window is how many bits of a sum all hardware keeps. Some adds fp8 products with only 14.
	window int
}

// The formats.
var (
	FP16 = Format{width: 16, precision: 11, bias: 15, top: 30, window: 24}
	BF16 = Format{width: 16, precision: 8, bias: 127, top: 254, window: 24}
	Int8 = Format{width: 8}
	FP8  = Format{width: 8, precision: 4, bias: 7, bottom: 1, top: 14, window: 13}
	FP6  = Format{width: 6, precision: 4, bias: 1, top: 3, window: 13}
	FP4  = Format{width: 4, precision: 2, bias: 1, top: 3, window: 13}
)

// Form is how a device multiplies a format. The kernel check_forms writes one for each format.
type Form uint64

// Intact reports whether the form arrived as the kernel writes it.
func (f Form) Intact() bool { return uint32(f) == ^uint32(f>>32) && f.Lanes() > 0 && f.rowBytes() > 0 }

// Native reports whether the form uses matrix cores.
func (f Form) Native() bool { return f&1 != 0 }

// Lanes counts the threads of a team.
func (f Form) Lanes() int { return int(uint8(f >> 8)) }

// TeamBytes is the room for one team's results.
func (f Form) TeamBytes() uint64 { return uint64(4 * f.rows() * f.columns()) }

// flipsHalf reports whether a pass changes only one half of each row of A, the first and the second in turn.
func (f Form) flipsHalf() bool { return f&4 != 0 }

// scaled reports whether operands come with the scale of their block.
func (f Form) scaled() bool  { return f&2 != 0 }
func (f Form) columns() int  { return 16 * int(uint8(f)>>3) }
func (f Form) rowBytes() int { return int(uint8(f >> 16)) }
func (f Form) fp8Bias() int  { return int(f >> 24 & 15) }
func (f Form) rows() int     { return 16 * int(f>>28&15) }

// anyBits reports whether every pattern of bits is a number that is safe to multiply, exactly or not.
func (f *Format) anyBits() bool { return f.precision == 0 || f.width < 8 }

// encode returns the bits of n * 2^scale, which must be zero or a normal number of the format.
func (f *Format) encode(n int32, scale int) uint32 {
	if f.precision == 0 || n == 0 {
		return uint32(uint8(n))
	}
	sign := uint32(0)
	magnitude := uint32(max(n, -n))
	if n < 0 {
		sign = 1 << (f.width - 1)
	}
	length := bits.Len32(magnitude)
	fraction := magnitude << (f.precision - length) &^ (1 << (f.precision - 1))
	return sign | uint32(scale+length-1+f.bias)<<(f.precision-1) | fraction
}

// decode returns the n for which an element is n * 2^scale.
func (f *Format) decode(element uint32, scale int) int32 {
	if f.precision == 0 {
		return int32(int8(element))
	}
	hidden := uint32(1) << (f.precision - 1)
	field := int(element &^ (1 << (f.width - 1)) >> (f.precision - 1))
	digits := int32(element & (hidden - 1))
	if field > 0 {
		digits += int32(hidden)
	}
	shift := max(field, 1) - f.bias - (f.precision - 1) - scale
	n := digits << max(shift, 0) >> max(-shift, 0)
	if element>>(f.width-1) != 0 {
		return -n
	}
	return n
}

// put writes element i among words that start as zeros.
func (f *Format) put(words []uint32, i int, element uint32) {
	first := i * f.width
	words[first/32] |= element << (first % 32)
	if first%32+f.width > 32 {
		words[first/32+1] |= element >> (32 - first%32)
	}
}

// get returns element i.
func (f *Format) get(words []uint32, i int) uint32 {
	first := i * f.width
	element := words[first/32] >> (first % 32)
	if first%32+f.width > 32 {
		element |= words[first/32+1] << (32 - first%32)
	}
	return element & (1<<f.width - 1)
}

// repeat fills a word with copies of the bits of one element, which has 8 or 16.
func (f *Format) repeat(element int) uint64 {
	return uint64(element) * (^uint64(0) / (1<<f.width - 1))
}

func (f *Format) signs() uint64 { return f.repeat(1 << (f.width - 1)) }
