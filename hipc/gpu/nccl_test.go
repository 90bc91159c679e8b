package gpu

import (
	"fmt"
	"path/filepath"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/toolkit"
)

func collectiveClaims() []claim {
	claims := []claim{
		{"sizeof(ncclUniqueId)", len(hipc.CommID{})},
		{"ncclSuccess", 0},
		{"ncclUnhandledCudaError", ncclUnhandledCudaError},
		{"ncclSum", ncclSum},
		{"ncclUint8", hipc.ElementUint8},
		{"ncclInt32", hipc.ElementInt32},
		{"ncclFloat16", hipc.ElementFloat16},
		{"ncclFloat32", hipc.ElementFloat32},
		{"ncclBfloat16", hipc.ElementBFloat16},
	}
	for _, f := range ncclFunctions {
		result := paramInt
		if f.name == "ncclGetErrorString" || f.name == "ncclGetLastError" {
			result = paramWord
		}
		claims = append(claims, claim{fmt.Sprintf("declared(%s, '%c', %q)", f.name, result, f.signature), 1})
	}
	return claims
}

func TestNCCLHeader(t *testing.T) {
	header := filepath.Join(toolkit.NCCLHeader.Need(t), "nccl.h")
	// Of the toolkit's headers that it includes, it needs only the types of streams and events.
	const preamble = `#include <cuda.h>
#define __CUDA_RUNTIME_H__
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define __CUDA_FP8_H__
typedef CUstream cudaStream_t;
typedef CUevent cudaEvent_t;
`
	verify(t, toolkit.CUDAHeaders.Need(t), fmt.Sprintf("%s#include %q", preamble, header), collectiveClaims())
}

func TestRCCLHeader(t *testing.T) {
	header := filepath.Join(toolkit.RCCLHeader.Need(t), "rccl.h")
	claims := append(collectiveClaims(),
		claim{"hipDevP2PAttrPerformanceRank", hipPeerAttributes.rank},
		claim{"hipDevP2PAttrNativeAtomicSupported", hipPeerAttributes.atomics})
	verify(t, toolkit.HIP5Headers.Need(t), fmt.Sprintf("%s\n#include %q", hipPreamble, header), claims)
}
