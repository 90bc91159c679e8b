// Package ceiling measures the most that a device can do of each thing, for benchmarks.
package ceiling

import (
	"slices"

	"hipstress/stress/workload"
)

// The cases are named after the ceilings that they measure.
var (
	moveCases = []workload.Ceiling{
		workload.WriteCeiling, workload.ReadCeiling, workload.CopyCeiling,
		workload.UploadCeiling, workload.DownloadCeiling, workload.DuplexCeiling,
	}
	launchCases     = []workload.Ceiling{workload.QueuedCeiling, workload.DirectCeiling, workload.GraphCeiling}
	arithmeticCases = []workload.Ceiling{"fp16", "bf16", "int8", "fp8", "fp32", "fp64"}
)

func caseNames() (names []string) {
	for _, name := range slices.Concat(moveCases, launchCases, arithmeticCases) {
		names = append(names, string(name))
	}
	return names
}

// Workload measures each [workload.Ceiling] with the barest work that reaches it, one case at a time. It is for
// benchmarks, and no run can name it. All but the empty launches leave a result, which is checked.
var Workload = &workload.Workload{
	Name:      "ceiling",
	Cases:     caseNames(),
	Options:   []workload.Option{workload.ChooseCases(caseNames())},
	Scope:     workload.PerDevice,
	Unchecked: []string{"launch_empty", "check_ceiling"},
	Open:      open,
}

func open(l *workload.Lane) workload.Runner {
	c := ceiling{Lane: l, index: l.ChosenCases()[0]}
	switch {
	case slices.Contains(moveCases, c.name()):
		return c.openMoves()
	case slices.Contains(launchCases, c.name()):
		return c.openLaunches()
	default:
		return c.openArithmetic()
	}
}

// A ceiling is a lane that measures the one case of that index.
type ceiling struct {
	*workload.Lane
	index int
}

func (c ceiling) name() workload.Ceiling { return workload.Ceiling(c.Workload.Cases[c.index]) }

// timedIf runs queue, and times it if the case is that ceiling.
func (c ceiling) timedIf(name workload.Ceiling, w workload.Work, queue func()) {
	if c.name() != name {
		queue()
		return
	}
	w.Case = c.index
	c.StartClock()
	queue()
	c.StopClock(w)
}
