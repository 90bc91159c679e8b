package problem

import "math/bits"

// Format is the type of a matrix instruction's operands.
type Format struct {
	bytes int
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
	FP16 = Format{bytes: 2, precision: 11, bias: 15, top: 30, window: 24}
	BF16 = Format{bytes: 2, precision: 8, bias: 127, top: 254, window: 24}
	Int8 = Format{bytes: 1}
	FP8  = Format{bytes: 1, precision: 4, bias: 7, bottom: 1, top: 14, window: 13}
)

// Form is how a device multiplies a format. The kernel check_forms writes one for each of FP16, BF16,
// Int8 and FP8.
type Form uint64

// Intact reports whether the form arrived as the kernel writes it.
func (f Form) Intact() bool { return uint32(f) == ^uint32(f>>32) && f.Lanes() > 0 && f.rowBytes() > 0 }

// Native reports whether the form uses matrix cores.
func (f Form) Native() bool { return f&1 != 0 }

// Lanes counts the threads of a team.
func (f Form) Lanes() int { return int(uint8(f >> 8)) }

// Threads is the size of a block: eight warps, or four teams where that is more.
func (f Form) Threads() int { return max(256, 4*f.Lanes()) }

// TeamBytes is the room for one team's results.
func (f Form) TeamBytes() uint64 { return uint64(4 * rows * f.columns()) }

func (f Form) columns() int  { return 16 * int(uint8(f)>>1) }
func (f Form) rowBytes() int { return int(uint8(f >> 16)) }
func (f Form) fp8Bias() int  { return int(uint8(f >> 24)) }

// encode returns the bits of n * 2^scale, which must be zero or a normal number of the format.
func (f *Format) encode(n int32, scale int) uint16 {
	if f.precision == 0 || n == 0 {
		return uint16(n)
	}
	sign := uint16(0)
	magnitude := uint16(max(n, -n))
	if n < 0 {
		sign = 1 << (8*f.bytes - 1)
	}
	length := bits.Len16(magnitude)
	fraction := magnitude << (f.precision - length) &^ (1 << (f.precision - 1))
	return sign | uint16(scale+length-1+f.bias)<<(f.precision-1) | fraction
}

// repeat fills a word with copies of one operand's bits.
func (f *Format) repeat(operand int) uint64 {
	return uint64(operand) * (^uint64(0) / (1<<(8*f.bytes) - 1))
}
