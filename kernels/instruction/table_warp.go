package instruction

import "fmt"

// voting is PTX that votes on the signs of a, and gives a or b by the outcome.
func voting(kind string) string {
	return "setp.lt.s32 p, $a, 0; vote.sync." + kind + ".pred p, p, -1; selp.b32 $d, $a, $b, p"
}

func laneRows() []row {
	ballot := acrossLanes(1, negativeLanes)
	return []row{
		{
			shuffle(chosenLane),
			"shfl.sync.idx.b32 $d, $a, $b, 31, -1",
			"ds_bpermute_b32",
			"shuffle(a, (at.lane & 32) | b)",
		},
		{shuffle(laneBelow), "shfl.sync.up.b32 $d, $a, $b, 0, -1", "", ""},
		{shuffle(laneAbove), "shfl.sync.down.b32 $d, $a, $b, 31, -1", "", ""},
		{shuffle(laneOpposite), "shfl.sync.bfly.b32 $d, $a, $b, 31, -1", "", "shuffle(a, at.lane ^ b)"},
		{
			ballot,
			"setp.lt.s32 p, $a, 0; vote.sync.ballot.b32 $d, p, -1",
			"v_cmp_gt_i32",
			"amd_ballot(i32(a) < 0, at.lane)",
		},
		{vote(func(ballot word) bool { return ballot != 0 }), voting("any"), "", ""},
		{vote(func(ballot word) bool { return ^ballot == 0 }), voting("all"), "", ""},
		{vote(func(ballot word) bool { return ballot == 0 || ^ballot == 0 }), voting("uni"), "", ""},
		{acrossLanes(1, matchingLanes).weighing(0.25), compiled + "match.any.sync.b32", "", "nv_match(a >> 29)"},
		{reduction(plus[word]), sm80 + "redux.sync.add.u32 $d, $a, -1", "", ""},
		{reduction(lesser[int32]), sm80 + "redux.sync.min.s32 $d, $a, -1", "", ""},
		{reduction(greater[word]), sm80 + "redux.sync.max.u32 $d, $a, -1", "", ""},
		{reduction(xor), sm80 + "redux.sync.xor.b32 $d, $a, -1", "", ""},
		{acrossLanes(1, transposed(warp.a)), sm90 + "movmatrix.sync.aligned.m8n8.trans.b16", "", ""},

		{xorLane(1).named(".quad_perm"), "", "v_mov_b32_dpp", "amd_dpp<0xb1>(a)"},
		{xorLane(7).named(".row_half_mirror"), "", "v_mov_b32_dpp", "amd_dpp<0x141>(a)"},
		{xorLane(15).named(".row_mirror"), "", "v_mov_b32_dpp", "amd_dpp<0x140>(a)"},
		{rotatedInRow(3).named(".row_ror"), "", "v_mov_b32_dpp", "amd_dpp<0x123>(a)"},
		{xorLane(10).named(".row_xmask"), "", rdna + "v_mov_b32_dpp", "amd_dpp<0x16a>(a)"},
		{xorLane(16), "", rdna + "v_permlanex16_b32", "amdgcn.permlanex16(a, a, 0x76543210, 0xfedcba98, false, false)"},
		{xorLane(21), "", "ds_swizzle_b32", "amdgcn.ds_swizzle(a, 21 << 10 | 31)"},
		{xorLane(27), "", "ds_permute_b32", "amdgcn.ds_permute((at.lane ^ 27) * 4, a)"},
		{fromLane(func(int) int { return 19 }), "", "v_readlane_b32", "amdgcn.readlane(a, 19)"},
		{acrossLanes(2, bitsBelowLane), "", "v_mbcnt_lo_u32_b32", "amdgcn.mbcnt_lo(a, b)"},
	}
}

// inGlobalMemory is PTX that stores a in a word of the lane's own, runs an atomic instruction there, and loads it.
func inGlobalMemory(instruction string, bits int) string {
	return fmt.Sprintf("st.relaxed.gpu.b%d [$g], $a; %s [$g], $b; ld.relaxed.gpu.b%[1]d $d, [$g]", bits, instruction)
}

func atomicRows() []row {
	var rows []row
	for _, space := range []struct{ name, amd, word string }{
		{"shared", "ds_%s_rtn_%s", "at.shared_word(j)"},
		{"global", "global_atomic_%s_%s", "at.global_word(j)"},
	} {
		add := func(op operation, function, ptx, amd, amdType string) {
			code := fmt.Sprintf("%s(%s, a, b, c)", function, space.word)
			mnemonic := fmt.Sprintf(space.amd, amd, amdType)
			if mnemonic == "ds_cmpswap_rtn_b32" {
				mnemonic = unconfirmed + mnemonic
			}
			rows = append(rows, row{op, compiled + "atom." + space.name + ptx, mnemonic, code})
		}
		add(atomic(of2(plus[word])), "alone<Add>", ".add", "add", "u32")
		add(atomic(of2(lesser[int32])), "alone<Min>", ".min", "min", "i32")
		add(atomic(of2(greater[word])), "alone<Max>", ".max", "max", "u32")
		add(atomic(of2(and)), "alone<And>", ".and", "and", "b32")
		add(atomic(of2(or)), "alone<Or>", ".or", "or", "b32")
		add(atomic(of2(xor)), "alone<Xor>", ".xor", "xor", "b32")
		add(atomic(of2(second)), "alone<Exchange>", ".exch", "swap", "b32")
		add(atomic(of3(compareAndSwap)), "compare_and_swap", ".cas", "cmpswap", "b32")
		add(atomic(of2(plus[long])).named(".wide"), "alone<Add>", ".add", "add", "u64")
		add(collision(plus[word]).named(".colliding"), "colliding<Add>", ".add", "add", "u32")
		add(collision(greater[word]).named(".colliding"), "colliding<Max>", ".max", "max", "u32")
		add(
			collision(plus[word]).named(".retrying").weighing(memoryWeight/16),
			"colliding<AddByRetrying>",
			".cas",
			"cmpswap",
			"b32",
		)
	}
	return append(rows, []row{
		{atomic(unlessTiny(add(f32, nearest))), inGlobalMemory("red.add.f32", 32), "", ""},
		{atomic(add(f64, nearest)), inGlobalMemory("red.add.f64", 64), "", ""},
		{atomic(packed(add(f16, nearest))), inGlobalMemory("red.add.noftz.f16x2", 32), "", ""},
		{atomic(packed(add(bf16, nearest))), sm90 + inGlobalMemory("red.add.noftz.bf16x2", 32), "", ""},
		{atomic(unlessTiny(add(f32, nearest))), "", "ds_add_f32", "amd_add_in_shared(at.shared_word(j), a, b)"},
	}...)
}

func copyRows() []row {
	var rows []row
	for _, space := range []struct{ name, amd, tile string }{
		{"shared", "ds", "at.shared_tile(0)"},
		{"global", "global", "at.global_tile()"},
	} {
		add := func(op operation, element, ptx, amd string) {
			code := fmt.Sprintf("load_mirrored<%s>(%s, in.a, out, at)", element, space.tile)
			rows = append(rows, row{op.named(ptx), compiled + "ld." + space.name, space.amd + "_load_" + amd, code})
		}
		add(narrowLoad(u8), "u8", ".u8", "u8")
		add(narrowLoad(i8), "i8", ".s8", "i8")
		add(narrowLoad(u16), "u16", ".u16", "u16")
		add(moving(mirrored), "u32", ".b32", "b32")
		add(moving(mirrored), "u32x2", ".b64", "b64")
		add(moving(mirrored), "u32x4", ".b128", "b128")
		for _, bits := range []int{8, 16} {
			code := fmt.Sprintf("store_reversed<u%d>(%s, in.a, out, at)", bits, space.tile)
			op := narrowStore(bits).named(fmt.Sprint(".b", bits))
			rows = append(rows, row{op, compiled + "st." + space.name, fmt.Sprint(space.amd, "_store_b", bits), code})
		}
	}
	return append(rows, []row{
		{moving(mirrored), compiled + "ld", "flat_load_b128", "load_generic(in.a, out, at)"},
		{moving(mirrored), "", "buffer_load_b128", "amd_load_buffer(in.a, out, at)"},
		{moving(loadedMatrix), compiled + "ldmatrix", "", "nv_load_matrix<false>(in.a, out, at)"},
		{
			moving(transposed(loadedMatrix)).named(".trans"),
			compiled + "ldmatrix",
			"",
			"nv_load_matrix<true>(in.a, out, at)",
		},
		{moving(storedMatrix), sm90 + compiled + "stmatrix", "", "nv_store_matrix(in.a, out, at)"},
		{moving(mirrored), sm80 + compiled + "cp.async", "", "nv_copy_async(in.a, out, at)"},
		{moving(mirrored).named(".lds"), "", gfx9 + "buffer_load_b32", "amd_copy_to_shared(in.a, out, at)"},
		{moving(mirrored), sm90 + compiled + "cp.async.bulk.shared", "", "nv_bulk_load(in.a, out, at)"},
		{moving(mirrored), sm90 + compiled + "cp.async.bulk.global", "", "nv_bulk_store(in.a, out, at)"},
	}...)
}

func localRows() []row {
	op := of3(localWord).weighing(memoryWeight)
	return []row{{op, compiled + "ld.local", "scratch_load_b32", "local_word(a, b, c)"}}
}

func constantRows() []row {
	op := of1(constantWord).weighing(memoryWeight / 4)
	return []row{{op, compiled + "ld.const", "global_load_b32", "constant_word(a)"}}
}

func storageRow(depth depthFunc, ptx, amd, method string) []row {
	return []row{{storage(depth), compiled + ptx, amd, "at." + method + "(in.a, out)"}}
}

func tensorRows() []row {
	const only = sm90a + compiled
	return []row{
		{moving(mirrored), only + "cp.async.bulk.tensor.1d.shared", "", "nv_tensor_load(in.a, out, at)"},
		{moving(mirrored), only + "cp.async.bulk.tensor.1d.global", "", "nv_tensor_store(in.a, out, at)"},
		{moving(mirroredSum), only + "cp.reduce.async.bulk.tensor", "", "nv_tensor_reduce(in.a, out, at)"},
		{moving(mirrored), only + "st.async", "", "nv_store_async(in.a, out, at)"},
		{moving(mirrored), only + "ld.shared::cluster", "", "nv_through_neighbour(in.a, out, at)"},
	}
}

func matrixRows() []row {
	const (
		dense = "mma.sync.aligned."
		thin  = "mma.sp.sync.aligned."
		group = sm90a + "wgmma.mma_async.sync.aligned.m64n16"
		mfma  = "(a, b, c, 0, 0, 0)"
		wmma  = "(a, b, c)"
	)
	amd := func(op operation, chips, name, builtinEnd string) row {
		return row{op, "", chips + "v_" + name, "amdgcn." + name + builtinEnd}
	}
	return []row{
		{mma(f32, f16, 4, 2, 4), sm80 + dense + "m16n8k16.row.col.f32.f16.f16.f32", "", ""},
		{mma(f32, f16, 2, 1, 4), dense + "m16n8k8.row.col.f32.f16.f16.f32", "", ""},
		{mma(f16, f16, 2, 1, 2).weighing(4), dense + "m16n8k8.row.col.f16.f16.f16.f16", "", ""},
		{mma(f32, bf16, 4, 2, 4), sm80 + dense + "m16n8k16.row.col.f32.bf16.bf16.f32", "", ""},
		{mma(f32, tf32, 4, 2, 4), sm80 + dense + "m16n8k8.row.col.f32.tf32.tf32.f32", "", ""},
		{mma(f32, e4m3, 4, 2, 4), fp8MMA + dense + "m16n8k32.row.col.f32.e4m3.e4m3.f32", "", ""},
		{mma(f64, f64, 2, 2, 4), sm80 + dense + "m8n8k4.row.col.f64.f64.f64.f64", "", ""},
		{mma(f64, f64, 4, 2, 8), sm90 + dense + "m16n8k4.row.col.f64.f64.f64.f64", "", ""},
		{mma(i32, i8, 4, 2, 4), sm80 + dense + "m16n8k32.row.col.s32.s8.s8.s32", "", ""},
		{mma(i32, u8, 1, 1, 2).weighing(4), dense + "m8n8k16.row.col.s32.u8.u8.s32", "", ""},
		{mma(i32, u4, 1, 1, 2).weighing(4), int4MMA + dense + "m8n8k32.row.col.s32.u4.u4.s32", "", ""},
		{sparse(mma(f32, f16, 4, 2, 4)), sm80 + thin + "m16n8k32.row.col.f32.f16.f16.f32", "", ""},
		{sparse(mma(f32, bf16, 4, 2, 4)), sm80 + thin + "m16n8k32.row.col.f32.bf16.bf16.f32", "", ""},
		{sparse(mma(i32, i8, 4, 2, 4)), sm80 + thin + "m16n8k64.row.col.s32.s8.s8.s32", "", ""},
		{wgmma(f32, f16), group + "k16.f32.f16.f16", "", ""},
		{wgmma(f32, bf16), group + "k16.f32.bf16.bf16", "", ""},
		{wgmma(f32, tf32), group + "k8.f32.tf32.tf32", "", ""},
		{wgmma(f32, e4m3).weighing(4), group + "k32.f32.e4m3.e4m3", "", ""},
		{wgmma(f32, e5m2).weighing(4), group + "k32.f32.e5m2.e5m2", "", ""},
		{wgmma(i32, i8), group + "k32.s32.s8.s8", "", ""},

		amd(tile(f32, f32, 1), cdna, "mfma_f32_16x16x4f32", mfma),
		amd(tile(f32, f16, 2), cdna, "mfma_f32_16x16x16f16", mfma),
		amd(tile(f32, bf16, 1), gfx908, "mfma_f32_16x16x8bf16", mfma),
		amd(tile(f32, bf16, 2), cdna2Up, "mfma_f32_16x16x16bf16_1k", mfma),
		amd(tile(i32, i8, 1), cdna12, "mfma_i32_16x16x16i8", mfma),
		amd(tile(i32, i8, 2), cdna3Up, "mfma_i32_16x16x32_i8", mfma),
		amd(tile(f32, tf32, 2), gfx942, "mfma_f32_16x16x8_xf32", mfma),
		amd(doubleTile(), cdna2Up, "mfma_f64_16x16x4f64", mfma),
		amd(byVoteAlone(tile(f32, e4m3, 2)), gfx942, "mfma_f32_16x16x32_fp8_fp8", mfma),
		amd(tile(f32, e4m3, 2), gfx950, "mfma_f32_16x16x32_fp8_fp8", mfma),
		amd(tile(f32, f16, 4), gfx950, "mfma_f32_16x16x32_f16", mfma),
		amd(tile(f32, bf16, 4), gfx950, "mfma_f32_16x16x32_bf16", mfma),
		amd(tile(i32, i8, 4), gfx950, "mfma_i32_16x16x64_i8", mfma),
		amd(sparse(tile(f32, f16, 2)), cdna3Up, "smfmac_f32_16x16x32_f16", "(a, b, c, at.sparsity(), 0, 0)"),

		amd(gfx11Tile(f32, f16, 8), gfx11, "wmma_f32_16x16x16_f16", "_w32"+wmma),
		amd(gfx11Tile(f32, bf16, 8), gfx11, "wmma_f32_16x16x16_bf16", "_w32"+wmma),
		amd(gfx11Tile(i32, i8, 4), gfx11, "wmma_i32_16x16x16_iu8", "_w32(true, a, true, b, c, false)"),
		amd(tile(f32, f16, 4), gfx120, "wmma_f32_16x16x16_f16", "_w32_gfx12"+wmma),
		amd(tile(f32, bf16, 4), gfx120, "wmma_f32_16x16x16_bf16", "_w32_gfx12"+wmma),
		amd(tile(f32, e4m3, 2), gfx120, "wmma_f32_16x16x16_fp8_fp8", "_w32_gfx12"+wmma),
		amd(tile(i32, i8, 2), gfx120, "wmma_i32_16x16x16_iu8", "_w32_gfx12(true, a, true, b, c, false)"),
		amd(byVoteAlone(sparse(tile(f32, f16, 4))), gfx120, "swmmac_f32_16x16x32_f16", "_w32(a, b, c, at.sparsity())"),
		amd(tile(f32, f16, 8), gfx125, "wmma_f32_16x16x32_f16", "(false, a, false, b, 0, c, false, false)"),
		amd(tile(f32, bf16, 8), gfx125, "wmma_f32_16x16x32_bf16", "(false, a, false, b, 0, c, false, false)"),
		amd(tile(f32, e4m3, 8), gfx125, "wmma_f32_16x16x64_fp8_fp8", "(a, b, 0, c, false, false)"),
		amd(tile(i32, i8, 8), gfx125, "wmma_i32_16x16x64_iu8", "(true, a, true, b, c, false, false)"),

		{tile(i32, i8, 1), "", emulatorOnly + "mma.s8", "emulated_tile<i8>(a, b, c, at)"},
		{tile(f32, bf16, 1), "", emulatorOnly + "mma.bf16", "emulated_tile<u16>(a, b, c, at)"},
	}
}
