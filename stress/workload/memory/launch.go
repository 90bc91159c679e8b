package memory

import (
	"hipstress/hipc"
	"hipstress/stress/workload/pattern"
)

// The kernels of kernels/memory.cpp.
const (
	writeKernel      = "memory_write"
	checkWriteKernel = "memory_check_write"
	checkKernel      = "memory_check"
)

// Places of some arguments of the two kernels that write.
const (
	startArgument   = 0
	bytesArgument   = 3
	patternArgument = 7
)

// A Write describes a launch that writes a pattern, so that --inject can damage what it wrote.
type Write struct {
	Start hipc.Ptr
	Bytes uint64
	// First is set for an iteration's first sweep, which has no earlier pattern to check.
	First bool
	// OwnAddress is set if each word gets its own address.
	OwnAddress bool
}

// WriteOf describes a call, if it launches one of the kernels that write.
func WriteOf(c *hipc.Call) (Write, bool) {
	if c.Op != hipc.OpLaunch || c.Kernel.Name != writeKernel && c.Kernel.Name != checkWriteKernel {
		return Write{}, false
	}
	return Write{
		Start:      c.Args[startArgument],
		Bytes:      c.Args[bytesArgument],
		First:      c.Kernel.Name == writeKernel,
		OwnAddress: c.Args[patternArgument] == pattern.Pattern{Kind: pattern.Address}.Code(),
	}, true
}
