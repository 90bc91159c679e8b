package instructions

import (
	"slices"
	"strings"
	"sync"

	"hipstress/hipc"
	"hipstress/kernels/instruction"
	"hipstress/kernels/target"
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

// Addition is the opcode of the sum of two 32-bit integers, which every target has. A plant always changes that sum.
// In a float's arithmetic the wrong bit can be rounded away or lost in a NaN, which leaves nothing to find.
var Addition = sync.OnceValue(func() uint16 {
	all := instruction.For(target.Host)
	index := slices.IndexFunc(all, func(i *instruction.Instruction) bool { return i.ID() == "integer/add.u32" })
	return uint16(all[index].Opcode)
})

// stepsArgument is the place of a launch's steps among its arguments.
const stepsArgument = 1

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

// StepsOfSample is where a sample's steps are on the device. They have every instruction that the run has chosen from
// the sample's kernel.
func StepsOfSample(c *hipc.Call) (address hipc.Ptr, bytes uint64) {
	return c.Args[stepsArgument], c.Grid.Count() * stepBytes
}

// HasOpcode reports whether a host copy of some steps has an instruction.
func HasOpcode(onHost hipc.Ptr, bytes uint64, opcode uint16) bool {
	steps := hipc.View[instruction.Step](onHost, bytes/stepBytes)
	return slices.ContainsFunc(steps, func(step instruction.Step) bool { return step.Opcode == uint32(opcode) })
}
