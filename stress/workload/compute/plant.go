package compute

import (
	"slices"
	"unsafe"

	"hipstress/hipc"
	"hipstress/stress/workload/compute/problem"
)

// Every stands for any team or any unit in a [Plant].
const Every = problem.Every

// A Plant makes a launch of one of compute's kernels get a result wrong, which is how --inject shows a silent fault
// safely on a real GPU. It is Plant in kernels/compute.h.
type Plant struct {
	// The low half of Bits is flipped in a first result, and its high half is then set in that result's top word.
	Bits uint64
	// Team and Unit say where.
	Team, Unit uint64
}

// Into returns a copy of a launch for which [IsLaunch] holds, with the fault in its last three arguments.
func (p Plant) Into(c *hipc.Call) *hipc.Call {
	launch := *c
	copy(launch.Args[c.NumArgs-3:], []uint64{p.Bits, p.Team, p.Unit})
	return &launch
}

// IsLaunch reports whether a call launches the kernel of one of compute's cases.
func IsLaunch(c *hipc.Call) bool { return caseOf(c) != "" }

// IsFloatLaunch is [IsLaunch] for the cases whose results are floating-point numbers.
func IsFloatLaunch(c *hipc.Call) bool {
	return slices.Contains([]string{"fp16", "bf16", "fp8", "fp32", "fp64", "fp6", "fp4"}, caseOf(c))
}

func caseOf(c *hipc.Call) string {
	for index, k := range kinds {
		if c.Op == hipc.OpLaunch && c.Kernel.Name == kernelOf(index) {
			return k.name
		}
	}
	return ""
}

// UnitAddress returns where a launch writes the 4-byte id of the unit that ran a team.
func UnitAddress(c *hipc.Call, team uint64) hipc.Ptr {
	return c.Args[0] + team*problem.AnswerBytes + uint64(unsafe.Offsetof(problem.Answer{}.Unit))
}
