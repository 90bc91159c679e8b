package gpu

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// layout claims that a struct is the vendor's. Each pair is the vendor's name of a field, "=", and its path here.
func layout[T any](theirs string, pairs ...string) []claim {
	ours := reflect.TypeFor[T]()
	claims := []claim{{"sizeof(" + theirs + ")", ours.Size()}}
	for _, pair := range pairs {
		theirField, path, _ := strings.Cut(pair, "=")
		offset := uintptr(0)
		within := ours
		for name := range strings.SplitSeq(path, ".") {
			field, _ := within.FieldByName(name)
			offset += field.Offset
			within = field.Type
		}
		claims = append(claims, claim{fmt.Sprintf("AT(%s, %s)", theirs, theirField), offset})
	}
	return claims
}

var (
	mallocNodeFields = []string{"poolProps=Pool", "bytesize=Bytes", "dptr=Address"}
	accessFields     = []string{"location.type=Location.Type", "location.id=Location.ID", "flags=Flags"}
	copyFields       = []string{
		"srcMemoryType=Src.MemoryType",
		"srcDevice=Src.Address",
		"dstMemoryType=Dst.MemoryType",
		"dstDevice=Dst.Address",
		"WidthInBytes=Width",
		"Height=Height",
	}
	memsetFields = []string{
		"dst=Address", "pitch=Pitch", "value=Value", "elementSize=ElementSize", "width=Width", "height=Height",
	}
)

func cudaStructClaims() []claim {
	return slices.Concat(
		layout[physicalProperties]("CUmemAllocationProp", "requestedHandleTypes=HandleTypes", "location=Location"),
		layout[access]("CUmemAccessDesc", accessFields...),
		layout[copyAttributes]("CUmemcpyAttributes", "srcAccessOrder=SourceOrder"),
		layout[hostNode]("CUDA_HOST_NODE_PARAMS", "fn=Function", "userData=Data"),
		layout[mallocNode]("CUDA_MEM_ALLOC_NODE_PARAMS", mallocNodeFields...),
		layout[cudaKernelNode]("CUDA_KERNEL_NODE_PARAMS_v1",
			"func=Kernel", "gridDimX=Grid", "blockDimX=Block", "sharedMemBytes=SharedBytes", "kernelParams=Params"),
		layout[cudaMemsetNode]("CUDA_MEMSET_NODE_PARAMS", memsetFields...),
		layout[cudaCopy2D]("CUDA_MEMCPY2D", append(copyFields, "srcPitch=Src.Pitch", "dstPitch=Dst.Pitch")...),
		layout[cudaCopy3D]("CUDA_MEMCPY3D", append(copyFields, "Depth=Depth")...),
		[]claim{
			{"CU_STREAM_WAIT_VALUE_GEQ", waitAtLeast},
			{"CU_MEM_LOCATION_TYPE_HOST", locationHost},
			{"CU_MEM_ACCESS_FLAGS_PROT_READWRITE", accessReadWrite},
			{"CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR", handleFileDescriptor},
			{"CU_MEMCPY_SRC_ACCESS_ORDER_STREAM", sourceInStreamOrder},
			{"CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS", ipcLazyPeerAccess},
			{"CU_MEMORYTYPE_UNIFIED", cudaUnifiedMemory},
		},
	)
}

func hipStructClaims() []claim {
	return slices.Concat(
		layout[access]("hipMemAccessDesc", accessFields...),
		layout[hostNode]("hipHostNodeParams", "fn=Function", "userData=Data"),
		layout[hipKernelNode]("hipKernelNodeParams",
			"func=Kernel", "gridDim=Grid", "blockDim=Block", "sharedMemBytes=SharedBytes", "kernelParams=Params"),
		layout[hipMemsetNode]("hipMemsetParams", memsetFields...),
		[]claim{
			{"hipStreamWaitValueGte", waitAtLeast},
			{"hipMemAccessFlagsProtReadWrite", accessReadWrite},
			{"hipMemHandleTypePosixFileDescriptor", handleFileDescriptor},
		},
	)
}

// currentHIPStructClaims are about what HIP 5.2 lacks, or had in another form.
func currentHIPStructClaims() []claim {
	return slices.Concat(
		layout[physicalProperties]("hipMemAllocationProp", "requestedHandleType=HandleTypes", "location=Location"),
		layout[mallocNode]("hipMemAllocNodeParams", mallocNodeFields...),
		[]claim{
			{"hipIpcMemLazyEnablePeerAccess", ipcLazyPeerAccess},
		},
	)
}

func hipBatchClaims() []claim {
	return append(layout[copyAttributes]("hipMemcpyAttributes", "srcAccessOrder=SourceOrder"),
		claim{"hipMemLocationTypeHost", locationHost},
		claim{"hipMemcpySrcAccessOrderStream", sourceInStreamOrder})
}
