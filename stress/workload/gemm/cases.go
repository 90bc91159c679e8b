package gemm

import (
	"strings"

	"hipstress/hipc"
	"hipstress/kernels/target"
)

// A format is how a matrix's elements are stored.
type format struct {
	number hipc.Number
	// width counts an element's bits. precision counts a float's significant bits, and is 0 for an integer.
	width, precision int
	bias             int
}

var (
	fp16     = format{hipc.Float16, 16, 11, 15}
	bf16     = format{hipc.BFloat16, 16, 8, 127}
	fp32     = format{hipc.Float32, 32, 24, 127}
	fp64     = format{hipc.Float64, 64, 53, 1023}
	e4m3     = format{hipc.E4M3, 8, 4, 7}
	e5m2     = format{hipc.E5M2, 8, 3, 15}
	e4m3FNUZ = format{hipc.E4M3FNUZ, 8, 4, 8}
	e5m2FNUZ = format{hipc.E5M2FNUZ, 8, 3, 16}
	e2m3     = format{hipc.E2M3, 6, 4, 1}
	e2m1     = format{hipc.E2M1, 4, 2, 1}
	integer8 = format{number: hipc.Int8, width: 8}
	integer  = format{number: hipc.Int32, width: 32}
)

// A kind is one of the workload's cases. Its result has the type that real jobs ask for.
type kind struct {
	name    string
	a, b, d format
	tf32    bool
	scaling hipc.Scaling
	// magnitudes are the bits that the whole numbers in A and B may have. Iterations take them in turn, so that each
	// operand gets its longest mantissa some of the time. They keep every partial sum exact, in any order of adding.
	magnitudes [][2]int
	// An operand is multiplied by a power of two, whose exponent is drawn from this range.
	scales [2]int
	// products is how many are made in an iteration.
	products int
	// slow halves the default size, for types that run at a small part of the matrix cores' best rate.
	slow bool
}

// Hopper adds products of 8-bit floats with 14 bits, and the library moves those sums to fp32 every few steps.
var (
	magnitudes8  = [][2]int{{3, 3}, {4, 2}, {2, 4}}
	magnitudes11 = [][2]int{{8, 7}, {11, 4}, {4, 11}}
	wideScales   = [2]int{-40, 30}
	byteScales   = [2]int{-6, 4}
)

var kinds = []kind{
	{name: "fp16", a: fp16, b: fp16, d: fp16, magnitudes: magnitudes11, scales: [2]int{-7, -5}, products: 8},
	{name: "bf16", a: bf16, b: bf16, d: bf16, magnitudes: [][2]int{{8, 7}, {7, 8}}, scales: wideScales, products: 8},
	{name: "tf32", a: fp32, b: fp32, d: fp32, tf32: true, magnitudes: magnitudes11, scales: wideScales, products: 4},
	{
		name: "fp32", a: fp32, b: fp32, d: fp32,
		magnitudes: [][2]int{{8, 7}, {14, 1}, {1, 14}}, scales: wideScales, products: 2, slow: true,
	},
	{
		name: "fp64", a: fp64, b: fp64, d: fp64,
		magnitudes: [][2]int{{22, 21}, {30, 13}, {13, 30}}, scales: [2]int{-400, 400}, products: 2, slow: true,
	},
	{name: "int8", a: integer8, b: integer8, d: integer, magnitudes: [][2]int{{7, 7}}, products: 12},
	{name: "fp8", a: e4m3, b: e4m3, d: bf16, magnitudes: magnitudes8, scales: byteScales, products: 12},
	// cuBLASLt takes e5m2 for only one of the operands.
	{name: "bf8", a: e5m2, b: e4m3, d: bf16, magnitudes: [][2]int{{3, 3}, {2, 4}}, scales: byteScales, products: 12},
	{
		name: "mxfp8", a: e4m3, b: e4m3, d: bf16, scaling: hipc.E8M0Per32,
		magnitudes: magnitudes8, scales: byteScales, products: 12,
	},
	{name: "mxfp6", a: e2m3, b: e2m3, d: bf16, scaling: hipc.E8M0Per32, magnitudes: [][2]int{{3, 3}}, products: 12},
	{name: "mxfp4", a: e2m1, b: e2m1, d: bf16, scaling: hipc.E8M0Per32, magnitudes: [][2]int{{2, 2}}, products: 12},
	{name: "nvfp4", a: e2m1, b: e2m1, d: bf16, scaling: hipc.E4M3Per16, magnitudes: [][2]int{{2, 2}}, products: 12},
}

func caseNames() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// on returns the kind as a chip has it. It reports false for types that the chip is known to lack, where a library
// might quietly run something else. Of any other chip, it is the library that knows.
func (k kind) on(arch string) (_ kind, possible bool) {
	if arch == "gfx942" {
		variants := map[format]format{e4m3: e4m3FNUZ, e5m2: e5m2FNUZ}
		if variant, differs := variants[k.a]; differs {
			k.a = variant
			k.b = variants[k.b]
		}
	}
	sm := target.Target(arch).SM()
	if k.scaling != hipc.Unscaled {
		lacking := sm > 0 && sm < 100 || isRDNA(arch) || hasAnyPrefix(arch, "gfx90", "gfx94")
		return k, !lacking
	}
	if k.tf32 {
		lacking := sm > 0 && sm < 80 || isRDNA(arch) || hasAnyPrefix(arch, "gfx90")
		return k, !lacking
	}
	return k, true
}

func isRDNA(arch string) bool { return hasAnyPrefix(arch, "gfx10", "gfx11", "gfx120") }

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// slack is how far a sum may be from the exact one before it is rounded. RDNA 3's matrix cores can be off by part of
// the sum's last place at every step even where no rounding is needed, and nothing says that later RDNA is exact.
func (k kind) slack(arch string, size uint64) int64 {
	if !isRDNA(arch) || k.a.precision == 0 || k.a.width > 16 {
		return 0
	}
	// The widest magnitudes fill an fp32, whose last place is then 1.
	const termsInStep, widest = 16, 15
	bits := k.magnitudes[0][0] + k.magnitudes[0][1]
	return max(int64(size/termsInStep)>>(widest-bits), 1)
}

// scaleByte returns a block's factor of 2^exponent.
func scaleByte(scaling hipc.Scaling, exponent int) byte {
	if scaling == hipc.E4M3Per16 {
		return byte(e4m3.bias+exponent) << (e4m3.precision - 1)
	}
	return byte(fp32.bias + exponent)
}
