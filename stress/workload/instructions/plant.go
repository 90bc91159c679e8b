package instructions

import (
	"strings"

	"hipstress/hipc"
)

// A Plant makes a lane get one bit of an operand wrong, whenever it runs an instruction. It is for --inject, and is
// Plant in kernels/instructions.h.
type Plant struct {
	Unit         uint32
	Opcode, Lane uint16
}

// These make a [Plant] strike more than one lane.
const (
	EveryUnit = 1<<32 - 1
	EveryLane = 1<<16 - 1
)

// MultiplyAdd is the opcode of the table's first row, the fused multiply-add of floats, which every target has.
const MultiplyAdd = 1

// IsLaunch reports whether a call launches one of the workload's kernels.
func IsLaunch(c *hipc.Call) bool {
	return c.Op == hipc.OpLaunch && strings.HasPrefix(c.Kernel.Name, name+"_")
}

// Into returns a copy of a launch that has the plant.
func (p Plant) Into(c *hipc.Call) *hipc.Call {
	launch := *c
	launch.Args[c.NumArgs-1] = uint64(p.Lane)<<48 | uint64(p.Opcode)<<32 | uint64(p.Unit)
	return &launch
}

// UnitAddress is where a launch leaves the 32-bit id of the unit that ran its first block.
func UnitAddress(c *hipc.Call) hipc.Ptr { return c.Args[0] + 4*c.Grid.Count()*c.Block.Count() }
