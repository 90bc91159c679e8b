package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"hipstress/hipc"
	"hipstress/hipc/toolkit"
)

// blasClaims holds a library's functions and statuses to its header. Its status for out of memory comes first.
func blasClaims(kind *blasKind, statuses ...string) []claim {
	var claims []claim
	for _, f := range kind.functions {
		result := paramInt
		if f.name == "cublasLtGetVersion" {
			result = paramWord
		}
		claims = append(claims, claim{fmt.Sprintf("declared(%s, '%c', %q)", f.name, result, f.signature), 1})
	}
	for i, status := range append([]int32{kind.outOfMemory}, kind.unsupported...) {
		claims = append(claims, claim{statuses[i], status})
	}
	return claims
}

// ltClaims covers what cuBLASLt and hipBLASLt both have. Their constants start with blas, and their types with runtime.
func ltClaims(d ltDialect, blas, runtime string) []claim {
	result := d.prefix + "MatmulHeuristicResult_t"
	return []claim{
		{blas + "LT_MATMUL_DESC_TRANSA", d.transposeA},
		{blas + "LT_MATMUL_DESC_A_SCALE_POINTER", d.scalesA},
		{blas + "LT_MATMUL_DESC_B_SCALE_POINTER", d.scalesB},
		{blas + "LT_MATMUL_DESC_A_SCALE_MODE", ltScalingA},
		{blas + "LT_MATMUL_DESC_B_SCALE_MODE", ltScalingB},
		{blas + "LT_MATMUL_MATRIX_SCALE_VEC16_UE4M3", hipc.E4M3Per16},
		{blas + "LT_MATMUL_MATRIX_SCALE_VEC32_UE8M0", hipc.E8M0Per32},
		{blas + "LT_MATMUL_PREF_MAX_WORKSPACE_BYTES", ltWorkspaceBytes},
		{blas + "_OP_T", d.transposed},
		{blas + "_COMPUTE_32F", d.float32},
		{blas + "_COMPUTE_32F_FAST_TF32", d.tf32},
		{blas + "_COMPUTE_64F", d.float64},
		{blas + "_COMPUTE_32I", d.int32},
		{"AT(" + result + ", algo)", 0},
		{fmt.Sprintf("sizeof(%s) <= %d", result, unsafe.Sizeof(gemmScratch{}.choice)), 1},
		{runtime + "_R_16F", hipc.Float16},
		{runtime + "_R_16BF", hipc.BFloat16},
		{runtime + "_R_32F", hipc.Float32},
		{runtime + "_R_64F", hipc.Float64},
		{runtime + "_R_8I", hipc.Int8},
		{runtime + "_R_32I", hipc.Int32},
		{runtime + "_R_8F_E4M3", hipc.E4M3},
		{runtime + "_R_8F_E5M2", hipc.E5M2},
		{runtime + "_R_6F_E2M3", hipc.E2M3},
		{runtime + "_R_4F_E2M1", hipc.E2M1},
	}
}

func TestCublasHeaders(t *testing.T) {
	claims := slices.Concat(
		blasClaims(cublasLt, "CUBLAS_STATUS_ALLOC_FAILED", "CUBLAS_STATUS_INVALID_VALUE",
			"CUBLAS_STATUS_ARCH_MISMATCH", "CUBLAS_STATUS_NOT_SUPPORTED"),
		ltClaims(cublasLtDialect, "CUBLAS", "CUDA"),
		[]claim{
			{"CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK", ltReductionSchemes},
			{"CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE", ltReduceInSumType},
		},
	)
	verify(t, toolkit.CUBLASHeaders.Need(t)+":"+toolkit.CUDAHeaders.Need(t), "#include <cublasLt.h>", claims)
}

// newestWith returns the folder of the newest HIP, from a major version on, that has one of its libraries' headers.
func newestWith(t *testing.T, header string, major int) string {
	folders := slices.DeleteFunc(toolkit.CurrentHIPHeaders.NeedAll(t), func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, header))
		return err != nil || hipHeaderVersion(t, folder)[0] < major
	})
	if len(folders) == 0 {
		t.Skipf("Debian has no %s beside a HIP of version %d or later", header, major)
	}
	return slices.MaxFunc(folders, func(a, b string) int {
		return slices.Compare(hipHeaderVersion(t, a), hipHeaderVersion(t, b))
	})
}

func TestHipblasLtHeaders(t *testing.T) {
	claims := slices.Concat(
		blasClaims(hipblasLt, "HIPBLAS_STATUS_ALLOC_FAILED", "HIPBLAS_STATUS_INVALID_VALUE",
			"HIPBLAS_STATUS_NOT_SUPPORTED", "HIPBLAS_STATUS_ARCH_MISMATCH", "HIPBLAS_STATUS_INVALID_ENUM"),
		ltClaims(hipblasLtDialect, "HIPBLAS", "HIP"),
		[]claim{{"HIP_R_8F_E4M3_FNUZ", hipc.E4M3FNUZ}, {"HIP_R_8F_E5M2_FNUZ", hipc.E5M2FNUZ}},
	)
	const header = "hipblaslt/hipblaslt.h"
	verify(t, newestWith(t, header, 7), "#define __HIP_PLATFORM_AMD__\n#include <"+header+">", claims)
}

func TestRocblasHeaders(t *testing.T) {
	claims := append(
		blasClaims(rocblas, "rocblas_status_memory_error", "rocblas_status_not_implemented",
			"rocblas_status_excluded_from_build", "rocblas_status_arch_mismatch"),
		claim{"rocblas_operation_none", rocblasAsItIs},
		claim{"rocblas_operation_transpose", rocblasTransposed},
		claim{"rocblas_datatype_f16_r", rocblasTypes[hipc.Float16]},
		claim{"rocblas_datatype_bf16_r", rocblasTypes[hipc.BFloat16]},
		claim{"rocblas_datatype_f32_r", rocblasTypes[hipc.Float32]},
		claim{"rocblas_datatype_f64_r", rocblasTypes[hipc.Float64]},
		claim{"rocblas_datatype_i8_r", rocblasTypes[hipc.Int8]},
		claim{"rocblas_datatype_i32_r", rocblasTypes[hipc.Int32]},
	)
	const header = "rocblas/rocblas.h"
	verify(t, newestWith(t, header, 6), "#define __HIP_PLATFORM_AMD__\n#include <"+header+">", claims)
}
