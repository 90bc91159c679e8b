package instruction

import (
	"fmt"
	"math"
	"slices"

	"hipstress/kernels/instruction/softfloat"
)

// table has every instruction. Its integer and warp classes go on in the files beside this one.
//
// Only instructions whose results the instruction set makes repeatable belong here: none that reads a clock or an
// identifier, and no sum of floats whose order depends on timing.
func table() []*Class {
	return []*Class{
		{"float", laneKernel, floatRows()},
		{"half", laneKernel, halfRows()},
		{"double", laneKernel, doubleRows()},
		{"special", laneKernel, specialRows()},
		{"convert", laneKernel, convertRows()},
		{"compare", laneKernel, compareRows()},
		{"integer", laneKernel, integerRows()},
		{"uniform", uniformKernel, uniformRows()},
		{"lanes", warpKernel, laneRows()},
		{"atomics", warpKernel, atomicRows()},
		{"branches", warpKernel, branchRows()},
		{"copies", warpKernel, copyRows()},
		{"local", warpKernel, localRows()},
		{"constant", warpKernel, constantRows()},
		{"matrix", matrixKernel, matrixRows()},
		{"tensor-copies", tensorKernel, tensorRows()},
		{"l1", cacheKernel, storageRow(slotsInL1, "ld.global.ca", "global_load_b128", "cycle_l1")},
		{"l2", cacheKernel, storageRow(slotsInL2, "ld.global.cg", "global_load_b128", "cycle_l2")},
		{"registers", registerKernel, storageRow(allSlots, "mov", "v_mov_b32", "cycle")},
		{"shared", sharedKernel, storageRow(allSlots, "ld.shared", "ds_load_b128", "cycle")},
	}
}

// compiled starts PTX that only names the instruction that the compiler makes of a row's code.
const compiled = "compiled "

// unconfirmed starts an AMD mnemonic that AMD's emulator gives other results for than the instruction set guide. No
// chip has settled that, so the host leaves it to the vote, and cannot blame a healthy one.
const unconfirmed = "unconfirmed "

// The sets of chips that a spelling can start with.
const (
	sm80  = `sm_(8|9|1\d).*` + chipsEnd
	sm90  = `sm_(9|1\d).*` + chipsEnd
	sm90a = `sm_90a` + chipsEnd
	// fp8MMA leaves out Hopper, which has wgmma for that, and would need a newer driver for it.
	fp8MMA = `sm_(89|90|1\d\d)` + chipsEnd
	// int4MMA have matrix cores for 4-bit integers. Later chips unpack them in software.
	int4MMA = `sm_(75|8.)` + chipsEnd

	gfx9     = `gfx9.*` + chipsEnd
	rdna     = `gfx1.*` + chipsEnd
	gfx908   = `gfx908` + chipsEnd
	gfx942   = `gfx942` + chipsEnd
	gfx950   = `gfx950` + chipsEnd
	gfx11    = `gfx11.*` + chipsEnd
	gfx120   = `gfx12(0.|-generic)` + chipsEnd
	gfx125   = `gfx125.` + chipsEnd
	gfx12    = `gfx12.*` + chipsEnd
	cdna     = `gfx9(08|0a|42|50|-4-generic)` + chipsEnd
	cdna12   = `gfx9(08|0a)` + chipsEnd
	cdna2Up  = `gfx9(0a|42|50|-4-generic)` + chipsEnd
	cdna3Up  = `gfx9(42|50|-4-generic)` + chipsEnd
	rdna3Up  = `gfx1[12].*` + chipsEnd
	withDot  = `gfx(9(08|0a|42|50|-4.*)|10-?3.*|1[12].*)` + chipsEnd
	withMix  = `gfx(9(08|0a|42|50|-4.*)|1.*)` + chipsEnd
	withDot2 = `gfx(9(08|0a|42|50|-4.*)|10-?3.*|11.*|120.|12-.*)` + chipsEnd
	// signedDot have the older form of the signed dot product.
	signedDot    = `gfx(9(08|0a|42|50|-4.*)|10-?3.*)` + chipsEnd
	withFP8      = `gfx(950|12.*)` + chipsEnd
	withBF16     = `gfx(950|125.)` + chipsEnd
	withBitop    = withBF16
	withoutBitop = `gfx(9(0.|4.|-.*)|1[01].*|120.|12-.*)` + chipsEnd

	// emulatorOnly gives a name to code that no GPU runs.
	emulatorOnly = `cpu` + chipsEnd
)

// inEachMode returns a row for each rounding mode. In the PTX, %s stands for the mode.
func inEachMode(op func(mode rounding) operation, ptx, amd, code string) (rows []row) {
	for mode, name := range roundingNames {
		rows = append(rows, row{op(rounding(mode)), fmt.Sprintf(ptx, name), amd, code})
	}
	return rows
}

func on(t dataType, op func(dataType, rounding) operation) func(rounding) operation {
	return func(mode rounding) operation { return op(t, mode) }
}

func converting(to, from dataType) func(rounding) operation {
	return func(mode rounding) operation {
		if to.format == nil {
			return toInteger(to, from, mode)
		}
		return convert(to, from, mode)
	}
}

// favouringNearest gives the first of four rounding modes another weight. Real work spends most of its time there.
func favouringNearest(weight float64, rows []row) []row {
	rows[0].Weight = weight
	return rows
}

func floatRows() []row {
	return slices.Concat(
		favouringNearest(40, inEachMode(on(f32, multiplyAdd), "fma.%s.f32", "v_fma_f32", "multiply_add(a, b, c)")),
		favouringNearest(14, inEachMode(on(f32, add), "add.%s.f32", "v_add_f32", "a + b")),
		favouringNearest(14, inEachMode(on(f32, multiply), "mul.%s.f32", "v_mul_f32", "a * b")),
		[]row{
			{subtract(f32, nearest), "sub.rn.f32", "v_sub_f32", "a - b"},
			{flushing(multiplyAdd(f32, nearest)), "fma.rn.ftz.f32", "", ""},
			{flushing(add(f32, nearest)), "add.rn.ftz.f32", "", ""},
			{flushing(multiply(f32, nearest)), "mul.rn.ftz.f32", "", ""},
			{clamped(multiplyAdd(f32, nearest)), "fma.rn.sat.f32", "", ""},
			{divide(f32, nearest), "div.rn.f32", unconfirmed + "v_div_fixup_f32", "a / b"},
			{divide(f32, towardZero), "div.rz.f32", "", ""},
			{reciprocal(f32, nearest), "rcp.rn.f32", "", ""},
			{squareRoot(f32, nearest), "sqrt.rn.f32", "", ""},
			{minimum(f32), "min.f32", "v_min_f32", "float_min(a, b)"},
			{maximum(f32), "max.f32", "v_max_f32", "float_max(a, b)"},
			{maximum(f32), sm80 + "max.NaN.f32", "", ""},
			{extreme(f32, 3, math.Max), "", "v_max3_f32", "float_max(float_max(a, b), c)"},
			{absolute(f32), "abs.f32", "", ""},
			{negate(f32), "neg.f32", "", ""},
			{scale(f32), "", "v_ldexp_f32", "amdgcn.ldexpf(a, b)"},
			{significand(f32), "", "v_frexp_mant_f32", "amdgcn.frexp_mantf(a)"},
			{packed(multiplyAdd(f32, nearest)), "", cdna2Up + "v_pk_fma_f32", "amd_multiply_add(a, b, c)"},
			{packed(add(f32, nearest)), "", cdna2Up + "v_pk_add_f32", "amd_add(a, b)"},
			{packed(multiply(f32, nearest)), "", cdna2Up + "v_pk_mul_f32", "amd_multiply(a, b)"},
		},
	)
}

func halfRows() []row {
	rows := []row{
		{packed(multiplyAdd(f16, nearest)), "fma.rn.f16x2", "v_pk_fma_f16", "amd_multiply_add(a, b, c)"},
		{packed(add(f16, nearest)), "add.rn.f16x2", "v_pk_add_f16", "a + b"},
		{packed(multiply(f16, nearest)), "mul.rn.f16x2", "v_pk_mul_f16", "a * b"},
		{packed(subtract(f16, nearest)), "sub.rn.f16x2", "", ""},
		{packed(rectified(multiplyAdd(f16, nearest))), sm80 + "fma.rn.relu.f16x2", "", ""},
		{packed(minimum(f16)), sm80 + "min.f16x2", "v_pk_min_f16", "amd_min(a, b)"},
		{packed(maximum(f16)), sm80 + "max.f16x2", "v_pk_max_f16", "amd_max(a, b)"},
		{packed(multiplyAdd(bf16, nearest)), sm80 + "fma.rn.bf16x2", "", ""},
		{packed(add(bf16, nearest)), sm90 + "add.rn.bf16x2", "", ""},
		{packed(multiply(bf16, nearest)), sm90 + "mul.rn.bf16x2", "", ""},
		{packed(minimum(bf16)), sm80 + "min.bf16x2", "", ""},
		{packed(maximum(bf16)), sm80 + "max.bf16x2", "", ""},
		{add(f16, nearest), "add.rn.f16", "v_add_f16", "a + b"},
		{multiply(f16, nearest), "mul.rn.f16", "v_mul_f16", "a * b"},
		{multiplyAdd(f16, nearest), "", "v_fma_f16", "amd_multiply_add(a, b, c)"},
		{mixedMultiplyAdd(), "", withMix + "v_fma_mix_f32", "amd_multiply_add(float(a), float(b), c)"},
		{halfDot(), "", withDot2 + "v_dot2_f32_f16", "amdgcn.fdot2(a, b, c, false)"},
	}
	// PTX rounds halves only to nearest.
	for _, mode := range []rounding{up, down, towardZero} {
		rows = append(rows, row{packed(multiplyAdd(f16, mode)), "", "v_pk_fma_f16", "amd_multiply_add(a, b, c)"})
	}
	return rows
}

// mixedMultiplyAdd multiplies two halves, and adds a float.
func mixedMultiplyAdd() operation {
	op := scalar(f32, []dataType{f16, f16, f32}, func(a, b, c, got uint64) uint64 {
		return f32.rounded(softfloat.MultiplyAdd(f16.value(a), f16.value(b), f32.value(c), nearest), nearest, got)
	})
	op.exponents = productExponents(f16)
	return unlessTiny(op).weighedByRange()
}

// halfDot adds two products of halves to a float, with a rounding that AMD does not specify.
func halfDot() operation {
	op := byVoteAlone(mixedMultiplyAdd())
	op.operands = [3]dataType{pair(f16), pair(f16), f32}
	return op
}

func doubleRows() []row {
	return slices.Concat(
		inEachMode(on(f64, multiplyAdd), "fma.%s.f64", "v_fma_f64", "multiply_add(a, b, c)"),
		inEachMode(on(f64, add), "add.%s.f64", "v_add_f64", "a + b"),
		inEachMode(on(f64, multiply), "mul.%s.f64", "v_mul_f64", "a * b"),
		[]row{
			{divide(f64, nearest), "div.rn.f64", unconfirmed + "v_div_fixup_f64", "a / b"},
			{squareRoot(f64, nearest), "sqrt.rn.f64", "", ""},
			{minimum(f64), "min.f64", "v_min_f64", "float_min(a, b)"},
			{maximum(f64), "max.f64", "v_max_f64", "float_max(a, b)"},
			{scale(f64), "", "v_ldexp_f64", "amdgcn.ldexp(a, b)"},
			{significand(f64), "", "v_frexp_mant_f64", "amdgcn.frexp_mant(a)"},
		},
	)
}

// The numbers are logarithms of the errors in the PTX ISA, and in AMD's instruction set guides. Where a row has both,
// the greater holds. AMD gives no error for its sine and cosine, which get a loose one.
func specialRows() []row {
	return []row{
		{exponential(f32, -22), "ex2.approx.ftz.f32", "v_exp_f32", "rough_exp2(a)"},
		{exponential(f32, -22), "ex2.approx.f32", "", ""},
		{logarithm(f32, -22), "lg2.approx.ftz.f32", "v_log_f32", "amdgcn.logf(a)"},
		{logarithm(f32, -22), "lg2.approx.f32", "", ""},
		{roughReciprocal(f32, -23), "rcp.approx.ftz.f32", "v_rcp_f32", "rough_reciprocal(a)"},
		{roughInverseRoot(f32, -22.9), "rsqrt.approx.ftz.f32", "v_rsq_f32", "amdgcn.rsqf(a)"},
		{roughInverseRoot(f32, -22.9), "rsqrt.approx.f32", "", ""},
		{roughRoot(f32, -23), "sqrt.approx.ftz.f32", "v_sqrt_f32", "amdgcn.sqrtf(a)"},
		{periodic(math.Sin, 2*math.Pi, -20.5), "sin.approx.ftz.f32", "", ""},
		{periodic(math.Cos, 2*math.Pi, -20.5), "cos.approx.ftz.f32", "", ""},
		{periodic(math.Sin, 1, -12), "", "v_sin_f32", "amdgcn.sinf(a)"},
		{periodic(math.Cos, 1, -12), "", "v_cos_f32", "amdgcn.cosf(a)"},
		{hyperbolicTangent(f32, -11, 0), "tanh.approx.f32", "", ""},
		{roughQuotient(-22), "div.approx.ftz.f32", "", ""},
		{roughQuotient(-22), "div.full.f32", "", ""},
		{packed(exponential(f16, -9.9)), "ex2.approx.f16x2", "", ""},
		{packed(exponential(bf16, -7)), sm90 + "ex2.approx.ftz.bf16x2", "", ""},
		{packed(hyperbolicTangent(f16, 0, -10.987)), "tanh.approx.f16x2", "", ""},
		{packed(hyperbolicTangent(bf16, 0, -8)), sm90 + "tanh.approx.bf16x2", "", ""},
		{roughReciprocal(f16, -10), "", "v_rcp_f16", "amdgcn.rcph(a)"},
		// NVIDIA's work on the top half of a double only.
		{roughReciprocal(f64, -18), "rcp.approx.ftz.f64", "v_rcp_f64", "amdgcn.rcp(a)"},
		{roughInverseRoot(f64, -18), "rsqrt.approx.ftz.f64", "v_rsq_f64", "amdgcn.rsq(a)"},
	}
}

func convertRows() []row {
	wholeFloat := func(mode rounding) operation { return toWhole(f32, mode) }
	return slices.Concat(
		inEachMode(converting(f32, f64), "cvt.%s.f32.f64", "", ""),
		inEachMode(converting(f32, i32), "cvt.%s.f32.s32", "", ""),
		inEachMode(converting(i32, f32), "cvt.%si.s32.f32", "", ""),
		inEachMode(converting(f16, f32), "cvt.%s.f16.f32", "", ""),
		inEachMode(wholeFloat, "cvt.%si.f32.f32", "", ""),
		[]row{
			{convert(f32, f64, nearest), "", "v_cvt_f32_f64", "float(a)"},
			{convert(f32, i32, nearest), "", "v_cvt_f32_i32", "float(a)"},
			{toInteger(i32, f32, towardZero), "", "v_cvt_i32_f32", "truncate<i32>(a)"},
			{convert(f16, f32, nearest), "", "v_cvt_f16_f32", "f16(a)"},
			{toWhole(f32, nearest), "", "v_rndne_f32", "amd_round(a)"},
			{toWhole(f32, down), "", "v_floor_f32", "amd_floor(a)"},
			{toWhole(f32, up), "", "v_ceil_f32", "amd_ceil(a)"},
			{toWhole(f32, towardZero), "", "v_trunc_f32", "amd_trunc(a)"},

			{convert(f32, u32, nearest), "cvt.rn.f32.u32", "v_cvt_f32_u32", "float(a)"},
			{convert(f32, i64, nearest), "cvt.rn.f32.s64", "", ""},
			{convert(f32, i16, nearest), "cvt.rn.f32.s16", "", ""},
			{convert(f32, u8, nearest), "", "v_cvt_f32_ubyte0", "float(a)"},
			{convert(f32, f16, nearest), "cvt.f32.f16", "v_cvt_f32_f16", "float(a)"},
			{convert(f64, f32, nearest), "cvt.f64.f32", "v_cvt_f64_f32", "double(a)"},
			{convert(f64, i32, nearest), "cvt.rn.f64.s32", "v_cvt_f64_i32", "double(a)"},
			{convert(f64, u64, nearest), "cvt.rn.f64.u64", "", ""},
			{toInteger(u32, f32, towardZero), "cvt.rzi.u32.f32", "v_cvt_u32_f32", "truncate<u32>(a)"},
			{toInteger(i64, f32, towardZero), "cvt.rzi.s64.f32", "", ""},
			{toInteger(i32, f64, towardZero), "cvt.rzi.s32.f64", "v_cvt_i32_f64", "truncate<i32>(a)"},
			{toInteger(i64, f64, nearest), "cvt.rni.s64.f64", "", ""},
			{toInteger(i16, f16, nearest), "cvt.rni.s16.f16", "", ""},
			{toWhole(f64, nearest), "cvt.rni.f64.f64", "v_rndne_f64", "amd_round(a)"},
			{toWhole(f64, down), "cvt.rmi.f64.f64", "v_floor_f64", "amd_floor(a)"},
			{convert(bf16, f32, nearest), sm80 + "cvt.rn.bf16.f32", "", ""},
			{convert(tf32, f32, softfloat.Away), sm80 + "cvt.rna.tf32.f32", "", ""},
			{twoInto(convert(f16, f32, nearest)), sm80 + "cvt.rn.f16x2.f32", "", ""},
			{
				twoInto(convert(f16, f32, towardZero)),
				sm80 + "cvt.rz.f16x2.f32",
				unconfirmed + "v_cvt_pkrtz_f16_f32",
				"amd_pack(b, a)",
			},
			{twoInto(rectified(convert(f16, f32, nearest))), sm80 + "cvt.rn.relu.f16x2.f32", "", ""},
			{twoInto(convert(bf16, f32, nearest)), sm80 + "cvt.rn.bf16x2.f32", "", ""},
			{twoInto(convert(bf16, f32, towardZero)), sm80 + "cvt.rz.bf16x2.f32", "", ""},
			{
				twoInto(unlessTiny(convert(bf16, f32, nearest))),
				"",
				withBF16 + "v_cvt_pk_bf16_f32",
				"amd_pack_bf16(b, a)",
			},

			{twoInto(finiteOnly(convert(e4m3, f32, nearest))), sm90 + "cvt.rn.satfinite.e4m3x2.f32", "", ""},
			{twoInto(finiteOnly(convert(e5m2, f32, nearest))), sm90 + "cvt.rn.satfinite.e5m2x2.f32", "", ""},
			{packed(finiteOnly(convert(e4m3, f16, nearest))), sm90 + "cvt.rn.satfinite.e4m3x2.f16x2", "", ""},
			{packed(convert(f16, e4m3, nearest)), sm90 + "cvt.rn.f16x2.e4m3x2", "", ""},
			{packed(convert(f16, e5m2, nearest)), sm90 + "cvt.rn.f16x2.e5m2x2", "", ""},
			{twoInto(unlessHuge(unlessTiny(convert(e4m3, f32, nearest)))), "", withFP8 + "v_cvt_pk_fp8_f32", packFP8},
			{convert(f32, e4m3, nearest), "", withFP8 + "v_cvt_f32_fp8", "amdgcn.cvt_f32_fp8(a, 0)"},
			{convert(f32, e5m2, nearest), "", withFP8 + "v_cvt_f32_bf8", "amdgcn.cvt_f32_bf8(a, 0)"},
			// The 8-bit floats of gfx942 have another bias, and other special values.
			{byVoteAlone(twoInto(convert(e4m3, f32, nearest))), "", gfx942 + "v_cvt_pk_fp8_f32", packFP8},
			{byVoteAlone(convert(f32, e4m3, nearest)), "", gfx942 + "v_cvt_f32_fp8", "amdgcn.cvt_f32_fp8(a, 0)"},
			{of3(packBytes), "cvt.pack.sat.s8.s32.b32", "", ""},
		},
	)
}

const packFP8 = "amdgcn.cvt_pk_fp8_f32(b, a, 0, false)"

// selecting is PTX that gives a if a comparison of a and b holds, and otherwise c.
func selecting(comparison string, bits int) string {
	return fmt.Sprintf("setp.%s p, $a, $b; selp.b%d $d, $a, $c, p", comparison, bits)
}

func compareRows() []row {
	return []row{
		{choose(f32, less), selecting("lt.f32", 32), "v_cmp_lt_f32", "a < b ? a : c"},
		{choose(f32, atLeast), selecting("ge.f32", 32), "v_cmp_ge_f32", "a >= b ? a : c"},
		{choose(f32, above), selecting("gt.f32", 32), "v_cmp_gt_f32", "a > b ? a : c"},
		{choose(f32, positiveNormal(f32)), "", "v_cmp_class_f32", "amdgcn.classf(a, 0x100) ? a : c"},
		{choose(f64, positiveNormal(f64)), "", "v_cmp_class_f64", "amdgcn.class(a, 0x100) ? a : c"},
		{choose(f64, differs), selecting("neu.f64", 64), "v_cmp_neq_f64", "a != b ? a : c"},
		{choose(f32, equal), selecting("eq.f32", 32), "v_cmp_eq_f32", "a == b ? a : c"},
		{choose(f32, notLess), "setp.geu.f32 p, $a, $b; selp.f32 $d, $a, $c, p", "", ""},
		{choose(f32, unordered), selecting("nan.f32", 32), "v_cmp_u_f32", "__builtin_isunordered(a, b) ? a : c"},
		{choose(f64, less), selecting("lt.f64", 64), "v_cmp_lt_f64", "a < b ? a : c"},
		{choose(f64, equal), selecting("eq.f64", 64), "v_cmp_eq_f64", "a == b ? a : c"},
		{choose(f16, less), selecting("lt.f16", 16), "v_cmp_lt_f16", "float(a) < float(b) ? a : c"},
		{indicate(f32, less), "set.lt.f32.f32", "", ""},
		{packed(indicate(f16, atLeast)).weighing(0.5), "set.ge.f16x2.f16x2", "", ""},
		{packed(indicate(bf16, less)).weighing(0.5), sm90 + "set.lt.bf16x2.bf16x2", "", ""},
		{of3(chooseInteger[int32]), "setp.ge.s32 p, $a, $b; selp.b32 $d, $c, $a, p", "v_cmp_lt_i32", "a < b ? a : c"},
		{of3(chooseInteger[word]), selecting("lt.u32", 32), "v_cmp_lt_u32", "a < b ? a : c"},
		{of3(chooseInteger[long]), selecting("lt.u64", 64), "v_cmp_gt_u64", "b > a ? a : c"},
		{of3(chooseInteger[int64]), selecting("lt.s64", 64), "v_cmp_lt_i64", "a < b ? a : c"},
	}
}
