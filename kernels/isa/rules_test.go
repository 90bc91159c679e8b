package isa

import "regexp"

// A rule names the instructions that some kernels are about. All of its strings are regular expressions.
type rule struct {
	module, kernels string
	// forms holds pairs: targets, and what the kernels' code has on those.
	forms []string
	// otherwiseNone is what the code must not have on other targets.
	otherwiseNone string
}

const (
	amd    = "gfx.*"
	nvidia = "sm_.*"
	gfx12  = "gfx12.*"
	gfx125 = "gfx125.*"
	gfx120 = "gfx120.|gfx12-generic"
	gfx11  = "gfx11.*"
	sm90   = `sm_(9\d|1\d\d).*`

	// then joins instructions that come in that order.
	then = `(?s:.*)`

	prefetchOn = `^s_setreg_imm32_b32 hwreg\(HW_REG_WAVE_MODE, 24, 1\), 1$` + then
	anyMatrix  = `v_mfma|v_wmma|mma\.sync|wgmma`
)

var needsClusters = regexp.MustCompile("^(cluster_load_|conformance_ranks)")

// hopperRegisters are the limits within which a block of each of these modules fits on one SM together.
var hopperRegisters = map[string]int{"compute_matrix": 128, "compute_scalar": 128, "memory": 64}

func clusterLoad(bytes, bits string) rule {
	return rule{
		"cluster",
		"cluster_load_" + bytes,
		[]string{
			gfx125,
			"^cluster_load_async_to_lds_b" + bits + " " + then + "^s_wait_asynccnt 0x0$" + then + "^ds_load",
			sm90,
			`cp\.async\.bulk\.shared::cluster\.global\.mbarrier::complete_tx::bytes\.multicast::cluster` +
				then + `mbarrier\.try_wait`,
		},
		"",
	}
}

var rules = []rule{
	{
		"prefetch",
		"prefetch_scalar_.*",
		[]string{gfx12, prefetchOn + "^s_prefetch_data .*, 31$", nvidia, `prefetchu\.L1`},
		"s_prefetch_data",
	},
	{
		"prefetch",
		"prefetch_buffer_.*",
		[]string{gfx12, prefetchOn + "^s_buffer_prefetch_data .*, 31$", sm90, `cp\.async\.bulk\.prefetch\.L2`},
		`prefetch[._]data|prefetch\.`,
	},
	// On AMD, L1 is the default scope, which the disassembler does not print.
	{
		"prefetch",
		"prefetch_global_l1_.*",
		[]string{gfx125, `^global_prefetch_b8 v\S+ \S+( offset:\d+)?$`, nvidia, `prefetch\.global\.L1`},
		"prefetch_b8",
	},
	{
		"prefetch",
		"prefetch_global_l2_.*",
		[]string{gfx125, `^global_prefetch_b8 .* scope:SCOPE_SE$`, nvidia, `prefetch\.global\.L2`},
		"prefetch_b8",
	},
	{
		"prefetch",
		"prefetch_flat_l1_.*",
		[]string{gfx125, `^flat_prefetch_b8 v\S+$`, nvidia, `prefetch\.L1`},
		"prefetch_b8",
	},
	{
		"prefetch",
		"prefetch_flat_l2_.*",
		[]string{gfx125, `^flat_prefetch_b8 .* scope:SCOPE_SE$`, nvidia, `prefetch\.L2`},
		"prefetch_b8",
	},

	clusterLoad("1", "8"),
	clusterLoad("4", "32"),
	clusterLoad("8", "64"),
	clusterLoad("16", "128"),

	{
		"vector_ops",
		".*_kernel",
		[]string{
			amd,
			"^global_load_(dwordx4|b128)" + then + "^global_store_(dwordx4|b128)",
			nvidia,
			`ld\.global\S*\.v[24]` + then + `st\.global\S*\.v[24]`,
		},
		"",
	},
	{"vector_ops", "divide_kernel", []string{amd, "^v_div_fixup_f32", nvidia, `div\.rn\.f32`}, ""},

	{
		"compute_matrix",
		"compute_fp16",
		[]string{
			"sm_90a",
			`wgmma\.mma_async\S*m64n(64|128)k16\.f32\.f16`,
			"gfx908|gfx90a",
			"v_mfma_f32_16x16x16f16",
			"gfx942",
			"v_mfma_f32_16x16x16_f16",
			"gfx950",
			"v_mfma_f32_16x16x32_f16",
			gfx11 + "|" + gfx120,
			"v_wmma_f32_16x16x16_f16",
			gfx125,
			"v_wmma_f32_16x16x32_f16",
			"sm_75",
			`mma\.sync\.aligned\.m16n8k8\S*f16`,
			nvidia,
			`mma\.sync\.aligned\.m16n8k16\S*\.f16`,
		},
		anyMatrix,
	},
	{
		"compute_matrix",
		"compute_bf16",
		[]string{
			"sm_90a",
			`wgmma\.mma_async\S*m64n(64|128)k16\.f32\.bf16`,
			"gfx908",
			"v_mfma_f32_16x16x8bf16",
			"gfx90a",
			"v_mfma_f32_16x16x16bf16_1k",
			"gfx942",
			"v_mfma_f32_16x16x16_bf16",
			"gfx950",
			"v_mfma_f32_16x16x32_bf16",
			gfx11 + "|" + gfx120,
			"v_wmma_f32_16x16x16_bf16",
			gfx125,
			"v_wmma_f32_16x16x32_bf16",
			"sm_75",
			"",
			nvidia,
			`mma\.sync\.aligned\.m16n8k16\S*bf16`,
		},
		anyMatrix,
	},
	{
		"compute_matrix",
		"compute_int8",
		[]string{
			"sm_90a",
			`wgmma\.mma_async\S*m64n(64|128)k32\.s32\.s8`,
			"gfx908|gfx90a",
			"v_mfma_i32_16x16x16i8",
			"gfx942",
			"v_mfma_i32_16x16x32_i8",
			"gfx950",
			"v_mfma_i32_16x16x64_i8",
			gfx11 + "|" + gfx120,
			"v_wmma_i32_16x16x16_iu8",
			gfx125,
			"v_wmma_i32_16x16x64_iu8",
			"sm_75",
			`mma\.sync\.aligned\.m8n8k16\S*s8`,
			nvidia,
			`mma\.sync\.aligned\.m16n8k32\S*s8`,
		},
		anyMatrix,
	},
	{
		"compute_matrix",
		"compute_fp8",
		[]string{
			"sm_90a",
			`wgmma\.mma_async\S*m64n(64|128)k32\.f32\.e4m3`,
			"gfx942",
			"v_mfma_f32_16x16x32_fp8_fp8",
			"gfx950",
			`v_mfma_scale_f32_16x16x128_f8f6f4 [^\n]*\]$`,
			gfx120,
			"v_wmma_f32_16x16x16_fp8_fp8",
			gfx125,
			"v_wmma_f32_16x16x64_fp8_fp8",
		},
		anyMatrix,
	},
	{
		"compute_matrix",
		"compute_fp6",
		[]string{"gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4 .* cbsz:2 blgp:2"},
		anyMatrix,
	},
	{
		"compute_matrix",
		"compute_fp4",
		[]string{"gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4 .* cbsz:4 blgp:4"},
		anyMatrix,
	},
	{"compute_scalar", "compute_fp32", []string{amd, "v_(pk_|dual_)?fmac?_f32", nvidia, `fma\.rn\.f32`}, ""},
	{"compute_scalar", "compute_fp64", []string{amd, "v_fmac?_f64", nvidia, `fma\.rn\.f64`}, ""},
	{"compute_scalar", "compute_shared", []string{amd, "^ds_(read|load)", nvidia, `ld\.(volatile\.)?shared`}, ""},
	{"compute_scalar", "compute_atomics", []string{amd, "^ds_add", nvidia, `atom\S*\.shared`}, ""},
	{"compute_scalar", "compute_atomics", []string{amd, "^ds_xor"}, ""},
	{"compute_scalar", "compute_atomics", []string{amd, "^ds_max"}, ""},
	{"compute_scalar", "compute_atomics", []string{amd, "^global_atomic_add", nvidia, `atom\S*\.global`}, ""},
	{"warp_exchange", "(striped|blocked|scatter)_.*", []string{
		amd, "^ds_(write|store)" + then + "^ds_(read|load)" + then + "^global_store_(dwordx4|b128)",
		nvidia, `st\.shared` + then + `bar\.warp\.sync` + then + `ld\.shared` + then + `st\.global\S*\.v[24]`,
	}, ""},
	// Only the warp synchronises.
	{"warp_exchange", "(striped|blocked|scatter)_.*", nil, `s_barrier|bar(rier)?\.sync`},
	{
		"launch",
		"launch_(slow_)?link",
		[]string{amd, "^global_atomic_add_(x2|u64)", nvidia, `(atom|red)\S*\.add\.u64`},
		"",
	},

	// Each of compute's names the unit that it ran on.
	{"compute_matrix", "compute_(fp16|bf16|int8|fp8)", []string{amd, "^s_getreg_b32", nvidia, "%smid"}, ""},
	{"compute_scalar", "compute_.*", []string{amd, "^s_getreg_b32", nvidia, "%smid"}, ""},
}
