package ceiling

import (
	"encoding/binary"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// arithmeticCeiling multiplies ones, which draws little power, so the device runs at its highest clock.
type arithmeticCeiling struct {
	ceiling
	kernel   *hipc.Kernel
	geometry hipc.Geometry
	terms    uint64
	sums     workload.Mirror
	want     []byte
}

func (c ceiling) openArithmetic() workload.Runner {
	a := &arithmeticCeiling{ceiling: c, kernel: c.Load("ceiling", "ceiling_"+string(c.name()))}
	a.geometry = hipc.Linear(uint32(8*c.Device.Units), 256)
	a.terms = 1 << 21
	switch {
	case c.Emulated():
		a.geometry = hipc.Linear(1, 32)
		a.terms = 1 << 12
	case c.name() == "fp32" || c.name() == "fp64":
		a.terms = 1 << 17
	}
	a.want = slices.Repeat(binary.LittleEndian.AppendUint32(nil, uint32(a.terms)),
		int(a.geometry.Grid.X*a.geometry.Block.X))
	a.sums = c.NewMirror(uint64(len(a.want)))
	return a
}

func (a *arithmeticCeiling) Submit() {
	w := workload.Work{FLOP: 2 * a.terms * a.sums.Bytes / 4}
	if a.name() == "int8" {
		w = workload.Work{Operations: w.FLOP}
	}
	a.Clear(a.sums, workload.Poison)
	a.Hold(1)
	a.timedIf(a.name(), w, func() { a.Run(a.kernel, a.geometry, a.sums.Device, a.terms, 1) })
	a.Fetch(a.sums)
}

func (a *arithmeticCeiling) Check() {
	if a.Sync() {
		out := workload.Output{Case: a.index, Kernel: a.kernel.Name, Width: 4, Device: a.sums.Device}
		a.Compare(&out, a.sums.View(), a.want)
	}
}
