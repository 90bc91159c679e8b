package gpu

import (
	"runtime"
	"unsafe"

	"hipstress/hipc"
)

// This file has the layouts of the vendors' parameter structs. Tests compare them with the headers.

// Constants on which HIP and CUDA agree.
const (
	waitAtLeast          = 0
	locationHost         = 2
	accessReadWrite      = 3
	handleFileDescriptor = 1
	sourceInStreamOrder  = 1
	ipcLazyPeerAccess    = 1
)

// cudaUnifiedMemory is the CUmemorytype with which the driver finds out for itself where an address lies.
const cudaUnifiedMemory = 4

// pins keeps Go memory in place while a runtime reads it through addresses that lie in other Go memory.
type pins struct{ runtime.Pinner }

func pin[T any](p *pins, value *T) uint64 {
	p.Pin(value)
	return uint64(uintptr(unsafe.Pointer(value)))
}

// location is hipMemLocation and CUmemLocation.
type location struct{ Type, ID uint32 }

// physicalProperties is hipMemAllocationProp and CUmemAllocationProp.
type physicalProperties struct {
	AllocationType, HandleTypes uint32
	Location                    location
	_                           [2]uint64
}

// access is hipMemAccessDesc and CUmemAccessDesc.
type access struct {
	Location location
	Flags    uint32
}

// copyAttributes is hipMemcpyAttributes and CUmemcpyAttributes.
type copyAttributes struct {
	SourceOrder uint32
	_           [5]uint32
}

// hostNode is hipHostNodeParams and CUDA_HOST_NODE_PARAMS.
type hostNode struct{ Function, Data uint64 }

// mallocNode is hipMemAllocNodeParams and CUDA_MEM_ALLOC_NODE_PARAMS.
type mallocNode struct {
	Pool    poolProperties
	_       [2]uint64
	Bytes   uint64
	Address hipc.Ptr
}

// hipKernelNode is hipKernelNodeParams.
type hipKernelNode struct {
	Block       [3]uint32
	_           uint64
	Kernel      uintptr
	Grid        [3]uint32
	Params      uint64
	SharedBytes uint32
}

// cudaKernelNode is CUDA_KERNEL_NODE_PARAMS_v1.
type cudaKernelNode struct {
	Kernel      uintptr
	Grid, Block [3]uint32
	SharedBytes uint32
	Params      uint64
	_           uint64
}

// hipMemsetNode is hipMemsetParams.
type hipMemsetNode struct {
	Address       hipc.Ptr
	ElementSize   uint32
	Height, Pitch uint64
	Value         uint32
	Width         uint64
}

// cudaMemsetNode is CUDA_MEMSET_NODE_PARAMS.
type cudaMemsetNode struct {
	Address            hipc.Ptr
	Pitch              uint64
	Value, ElementSize uint32
	Width, Height      uint64
}

// cudaCopy2D is CUDA_MEMCPY2D.
type cudaCopy2D struct {
	Src, Dst      cudaSide2D
	Width, Height uint64
}

type cudaSide2D struct {
	_          [2]uint64
	MemoryType uint32
	_          uint64
	Address    hipc.Ptr
	_          uint64
	Pitch      uint64
}

// cudaCopy3D is CUDA_MEMCPY3D.
type cudaCopy3D struct {
	Src, Dst             cudaSide3D
	Width, Height, Depth uint64
}

type cudaSide3D struct {
	_          [4]uint64
	MemoryType uint32
	_          uint64
	Address    hipc.Ptr
	_          [4]uint64
}
