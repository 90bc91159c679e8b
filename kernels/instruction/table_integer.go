package instruction

import "math/bits"

func integerRows() []row {
	return []row{
		{of2(plus[word]), "add.u32", "v_add_u32", "a + b"},
		{of2(minus[word]), "sub.u32", "v_sub_u32", "a - b"},
		{of2(plus[long]), "add.u64", "", "a + b"},
		{of2(minus[long]), "sub.u64", "", "a - b"},
		{of2(saturatedSum), "add.sat.s32", unconfirmed + "v_add_i32", "amd_saturated_sum(a, b)"},
		{of3(func(a, b, c word) word { return a + b + c }), "", "v_add3_u32", "a + b + c"},
		{
			of2(func(a, b word) word { return a<<5 + b }),
			"shl.b32 t, $a, 5; add.u32 $d, t, $b",
			"v_lshl_add_u32",
			"(a << 5) + b",
		},
		{of2(times[word]), "mul.lo.u32", "v_mul_lo_u32", "a * b"},
		{of2(highProduct), "mul.hi.u32", "v_mul_hi_u32", "u64(a) * b >> 32"},
		{of2(highSignedProduct), "mul.hi.s32", "v_mul_hi_i32", "i64(a) * b >> 32"},
		{of2(product24), "mul24.lo.u32", "v_mul_u32_u24", "(a & 0xffffff) * (b & 0xffffff)"},
		{of3(func(a, b, c word) word { return a*b + c }), "mad.lo.u32", "", "a * b + c"},
		{of3(wideMultiplyAdd), "mad.wide.u32", "v_mad_u64_u32", "u64(a) * b + c"},
		{of2(times[long]), "mul.lo.u64", "", "a * b"},
		{of2(highLongProduct), "mul.hi.u64", "", ""},
		{of2(oddQuotient).weighing(0.5), compiled + "div.u32", "", "a / (b | 1)"},
		{of2(oddRemainder).weighing(0.5), compiled + "rem.u32", "", "a % (b | 1)"},
		{of1(func(a int32) int32 { return max(a, -a) }), "abs.s32", "", ""},
		{of2(lesser[int32]), "min.s32", "v_min_i32", "a < b ? a : b"},
		{of2(greater[int32]), "max.s32", "v_max_i32", "a > b ? a : b"},
		{of2(lesser[word]), "min.u32", "v_min_u32", "a < b ? a : b"},
		{of2(greater[word]), "max.u32", "v_max_u32", "a > b ? a : b"},
		{of3(func(a, b, c int32) int32 { return max(a+b, c) }), "add.s32 t, $a, $b; max.s32 $d, t, $c", "", ""},
		{of1(func(a int32) int32 { return min(max(a, -1<<30), 1<<30) }), "", "v_med3_i32", "clamp(a, 1 << 30)"},
		{of3(absoluteDifference), "sad.u32", "", ""},
		{of3(byteDifferences), "vabsdiff4.u32.u32.u32.add", "v_sad_u8", "amdgcn.sad_u8(a, b, c)"},
		{packed(of2(plus[uint16])), sm90 + "add.u16x2", "v_pk_add_u16", "amd_add_halves(a, b)"},
		{packed(of2(lesser[int16])), sm90 + "min.s16x2", "", ""},

		{of2(and), "and.b32", "v_and_b32", "a & b"},
		{of2(or), "or.b32", "v_or_b32", "a | b"},
		{of2(xor), "xor.b32", "v_xor_b32", "a ^ b"},
		{of3(func(a, b, c word) word { return a | b | c }), "", "v_or3_b32", "a | b | c"},
		{of3(blend), "lop3.b32 $d, $a, $b, $c, 0xca", withoutBitop + "v_bfi_b32", "(a & b) | (~a & c)"},
		{of3(blend), "", withBitop + "v_bitop3_b32", "amdgcn.bitop3_b32(a, b, c, 0xca)"},
		{of3(func(a, b, c word) word { return a&b | c }), "", withoutBitop + "v_and_or_b32", "(a & b) | c"},
		{of2(shiftLeft[word]).named(".variable"), "shl.b32", "v_lshlrev_b32", "a << (b & 31)"},
		{of2(shiftRight[word]), "shr.u32", "v_lshrrev_b32", "a >> (b & 31)"},
		{of2(shiftRight[int32]), "shr.s32", "v_ashrrev_i32", "a >> (b & 31)"},
		{of2(shiftLeft[long]), "shl.b64", "v_lshlrev_b64", "a << (b & 31)"},
		{of2(shiftRight[int64]), "shr.s64", "v_ashrrev_i64", "a >> (b & 31)"},
		{of3(funnelLeft), "shf.l.wrap.b32", "", ""},
		{of3(funnelRight), "shf.r.wrap.b32", "v_alignbit_b32", "amdgcn.alignbit(b, a, c)"},
		{of1(ones), "popc.b32", "v_bcnt_u32_b32", "__builtin_popcount(a)"},
		{of1(leadingZeros), compiled + "clz.b32", "v_clz_i32_u32", "__builtin_clz(a | 1)"},
		{of1(trailingZeros), "", "v_ctz_i32_b32", "__builtin_ctz(a | 1u << 31)"},
		{of1(func(a word) word { return word(bits.Len32(a) - 1) }), "bfind.u32", "", ""},
		{of1(bits.Reverse32), "brev.b32", "v_bfrev_b32", "reversed(a)"},
		{of3(bitField), "bfe.u32", "v_bfe_u32", "amdgcn.ubfe(a, b, c)"},
		{of2(signExtended), "bfe.s32 $d, $a, 0, $b", "v_bfe_i32", "amdgcn.sbfe(a, 0, b)"},
		{of3(insertedField), "bfi.b32 $d, $a, $b, $c, 11", "", ""},
		{of3(permuteByNibbles), "prmt.b32", "", ""},
		{of3(permuteByBytes), "", "v_perm_b32", "amdgcn.perm(a, b, c)"},

		{dot(u8, u8), "dp4a.u32.u32", withDot + "v_dot4_u32_u8", "amdgcn.udot4(a, b, c, false)"},
		{dot(i8, i8), "dp4a.s32.s32", signedDot + "v_dot4_i32_i8", "amdgcn.sdot4(a, b, c, false)"},
		{dot(i8, u8), "dp4a.s32.u32", rdna3Up + "v_dot4_i32_iu8", "amdgcn.sudot4(true, a, false, b, c, false)"},
		{dot(i16, i8), "dp2a.lo.s32.s32", "", ""},
		{dot(u4, u4), "", withDot + "v_dot8_u32_u4", "amdgcn.udot8(a, b, c, false)"},
	}
}

// The compiler decides what runs on the scalar unit, and the tests of the objects check that these do.
func uniformRows() []row {
	return []row{
		{of2(plus[word]), compiled + "add.s32", "s_add_i32", "a + b"},
		{of2(minus[word]), compiled + "sub.s32", "s_sub_i32", "a - b"},
		{of2(times[word]), compiled + "mul.lo.s32", "s_mul_i32", "a * b"},
		{of2(highProduct), compiled + "mul.hi.u32", "s_mul_hi_u32", "u64(a) * b >> 32"},
		{of2(and), compiled + "and.b32", "s_and_b32", "a & b"},
		{of2(or), compiled + "or.b32", "s_or_b32", "a | b"},
		{of2(xor), compiled + "xor.b32", "s_xor_b32", "a ^ b"},
		{of2(shiftLeft[word]), compiled + "shl.b32", "s_lshl_b32", "a << (b & 31)"},
		{of2(shiftRight[word]), compiled + "shr.u32", "s_lshr_b32", "a >> (b & 31)"},
		{of2(shiftRight[int32]), compiled + "shr.s32", "s_ashr_i32", "a >> (b & 31)"},
		{of2(lesser[word]), compiled + "min.u32", "s_min_u32", "a < b ? a : b"},
		{of2(greater[int32]), compiled + "max.s32", "s_max_i32", "a > b ? a : b"},
		{of3(chooseInteger[word]), compiled + "selp.b32", "s_cselect_b32", "a < b ? a : c"},
		{of1(ones), compiled + "popc.b32", "s_bcnt1_i32_b32", "__builtin_popcount(a)"},
		{of1(leadingZeros), compiled + "clz.b32", "s_clz_i32_u32", "__builtin_clz(a | 1)"},
		{of1(bits.Reverse32), compiled + "brev.b32", "s_brev_b32", "reversed(a)"},
		{of3(permuteByNibbles), compiled + "prmt.b32", "", "nv_permute(a, b, c & 0x7777)"},
		{of1(constantWord), compiled + "ld.const", "s_load_b32", "constant_word(a)"},
		{multiplyAdd(f32, nearest).weighing(1), "", gfx12 + "s_fmac_f32", "amd_multiply_add(a, b, c)"},
	}
}

func branchRows() []row {
	return []row{
		{
			of3(divergeInFour).named(".four-ways").weighing(0.5),
			compiled + "bra",
			"s_cbranch_execz",
			"diverge_in_four(a, b, c)",
		},
		{
			of3(loopUnevenly).named(".loop").weighing(0.125),
			compiled + "bra",
			"s_cbranch_execz",
			"loop_unevenly(a, b, c)",
		},
		{acrossLanes(1, firstOnItsSide).weighing(0.5), compiled + "bar.warp.sync", "", "nv_shuffle_in_branch(a)"},
		{of3(callInSome).weighing(0.5), compiled + "call", "s_swappc_b64", "call_in_some(a, b, c)"},
	}
}
