package isa

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc/toolkit"
	"hipstress/kernels/instruction"
	"hipstress/kernels/target"
)

// amdRenames bring the mnemonics of all generations and encodings of an instruction to one name, in order.
var amdRenames = func() (renames []rename) {
	for pair := range slices.Chunk([]string{
		`_e32$|_e64$|_sdwa$|_e64_dpp$`, "", `^v_dual_`, "v_", `_nc_|_num_|_co_(i32|u32)$`, "_$1",
		`^v_(pk_)?fma(c|mk|ak)_`, "v_${1}fma_", `^v_(dot\d)(c|acc)_`, "v_${1}_", `^(v_sub|s_sub)rev_`, "${1}_",
		`^v_ffbh_u32`, "v_clz_i32_u32", `^v_ffbl_b32`, "v_ctz_i32_b32", `^s_flbit_i32_b32`, "s_clz_i32_u32",
		`^v_cmpx_`, "v_cmp_", `^v_cvt_pk_rtz`, "v_cvt_pkrtz", `^s_swap_pc_i64`, "s_swappc_b64",
		`^v_mad_co_u64_u32|^v_mad_u64_u32`, "v_mad_u64_u32",
		`^ds_read`, "ds_load", `^ds_write`, "ds_store", `^ds_wrxchg|^ds_storexchg`, "ds_swap",
		`^ds_cmpst(ore)?`, "ds_cmpswap", `^scratch_load`, "buffer_load",
		`_dwordx4$`, "_b128", `_dwordx2$`, "_b64", `_dword$`, "_b32",
		`store_byte(_d16_hi)?$|store_d16_hi_b8$|store_b8_d16_hi$`, "store_b8",
		`store_short(_d16_hi)?$|store_d16_hi_b16$|store_b16_d16_hi$`, "store_b16",
		`_ubyte$`, "_u8", `_sbyte$`, "_i8", `_ushort$`, "_u16", `_d16_(u8|i8)$`, "_$1",
		`^global_atomic_add_x2`, "global_atomic_add_u64", `^global_atomic_add$`, "global_atomic_add_u32",
		`^global_atomic_smin$`, "global_atomic_min_i32", `^global_atomic_umax$`, "global_atomic_max_u32",
		`^global_atomic_(and|or|xor|swap|cmpswap)$`, "${0}_b32",
		`^(v_mfma_\w+\d)_?(f16|f32|f64|i8|bf16)(_1k)?$`, "${1}_$2",
	}, 2) {
		renames = append(renames, rename{regexp.MustCompile(pair[0]), pair[1]})
	}
	return renames
}()

type rename struct {
	from *regexp.Regexp
	to   string
}

func amdName(mnemonic string) string {
	for _, r := range amdRenames {
		mnemonic = r.from.ReplaceAllString(mnemonic, r.to)
	}
	return mnemonic
}

var amdUnits = []string{"v", "s", "ds", "global", "flat", "buffer", "scratch"}

// amdNames returns the instructions in some disassembly.
func amdNames(code string) map[string]bool {
	spelt := map[string]bool{}
	for line := range strings.Lines(code) {
		// RDNA 3 can issue two instructions as one.
		for half := range strings.SplitSeq(line, " :: ") {
			mnemonic, _, _ := strings.Cut(strings.TrimSpace(half), " ")
			if unit, _, _ := strings.Cut(mnemonic, "_"); slices.Contains(amdUnits, unit) {
				spelt[mnemonic] = true
			}
		}
	}
	names := map[string]bool{}
	for mnemonic := range spelt {
		names[amdName(mnemonic)] = true
	}
	return names
}

// checkTable requires that a target's kernels contain every instruction that the table gives it. A compiler that chose
// another would leave the results right, and the instruction untested.
func checkTable(t *testing.T, chip target.Target, l listing) {
	names := map[*instruction.Kernel]map[string]bool{}
	for _, i := range instruction.For(chip) {
		k := i.Class.Kernel
		code := l[k.Module][k.Name()].code
		var found bool
		if chip.SM() > 0 {
			// Qualifiers of memory order and scope may stand between the parts that the table names.
			parts := strings.ReplaceAll(regexp.QuoteMeta(i.Mnemonic), `\.`, `\S*\.`)
			found = strings.Contains(code, "\n"+i.Mnemonic) || regexp.MustCompile(`[\n ]`+parts).MatchString(code)
		} else {
			if names[k] == nil {
				names[k] = amdNames(code)
			}
			found = names[k][amdName(i.Mnemonic)]
		}
		if !found {
			t.Errorf("%s has no %s", k.Name(), i.Mnemonic)
		}
	}
}

// computesNothing matches waits, hints, barriers and the end of a kernel, which have no result to get wrong.
var computesNothing = regexp.MustCompile(`^s_(wait|nop|delay|clause|endpgm|sendmsg|barrier|code_end|set_?inst|inst_)`)

// checkTypicalWork lists which of the instructions that the compiler emits for typical work are in the kernels of the
// instructions workload, where every result feeds a digest. Run it with -v to see the lists.
func checkTypicalWork(t *testing.T, chip target.Target, l listing) {
	const leastPercent = 88
	if chip.SM() > 0 {
		t.Log("NVIDIA's driver chooses the instructions, so only a profiler can count them")
		return
	}
	if testing.Short() {
		t.Skip("it compiles a sample of kernels")
	}
	llvm := toolkit.LLVM.Need(t)
	assembly := tool(t, filepath.Join(llvm, "clang"), "-x", "hip", "-std=c++17", "-O3", "-nogpuinc", "-nogpulib",
		"--cuda-device-only", "--offload-arch="+string(chip), "-S", "-o", "-", "testdata/typical.hip")
	ours := map[string]bool{}
	for _, k := range instruction.Kernels() {
		maps.Copy(ours, amdNames(l[k.Module][k.Name()].code))
	}
	var covered, missed []string
	for _, name := range slices.Sorted(maps.Keys(amdNames(instructions(assembly)))) {
		switch {
		case computesNothing.MatchString(name):
		case ours[name]:
			covered = append(covered, name)
		default:
			missed = append(missed, name)
		}
	}
	percent := 100 * len(covered) / max(len(covered)+len(missed), 1)
	t.Logf(
		"%d%%, %d of %d\ncovered: %v\nnot covered: %v",
		percent,
		len(covered),
		len(covered)+len(missed),
		covered,
		missed,
	)
	if percent < leastPercent {
		t.Errorf("only %d%% of the instructions of typical work are covered", percent)
	}
}
