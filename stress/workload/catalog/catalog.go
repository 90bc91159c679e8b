// Package catalog lists every workload. It is the only way to find one by name, so no program can hold only some.
package catalog

import (
	"slices"
	"strings"

	"hipstress/stress/internal/suggest"
	"hipstress/stress/workload"
	"hipstress/stress/workload/ceiling"
	"hipstress/stress/workload/cluster"
	"hipstress/stress/workload/collective"
	"hipstress/stress/workload/compute"
	"hipstress/stress/workload/counters"
	"hipstress/stress/workload/gemm"
	"hipstress/stress/workload/instructions"
	"hipstress/stress/workload/launch"
	"hipstress/stress/workload/links"
	"hipstress/stress/workload/memory"
	"hipstress/stress/workload/prefetch"
	"hipstress/stress/workload/tracer"
	"hipstress/stress/workload/transfer"
	"hipstress/stress/workload/vectorops"
	"hipstress/stress/workload/warpexchange"
)

var workloads = []*workload.Workload{
	cluster.Workload,
	collective.Workload,
	compute.Workload,
	gemm.Workload,
	instructions.Workload,
	launch.Workload,
	links.Workload,
	memory.Workload,
	prefetch.Workload,
	tracer.Workload,
	counters.Workload,
	transfer.Workload,
	vectorops.Churn,
	vectorops.Reference,
	vectorops.Workload,
	warpexchange.Workload,
}

// Ceilings measures what bounds the other workloads. It is for benchmarks, and no run can name it.
var Ceilings = ceiling.Workload

// All returns the workloads in the order of their names.
func All() []*workload.Workload {
	byName := func(a, b *workload.Workload) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(slices.Values(workloads), byName)
}

// Names returns the names of [All].
func Names() (names []string) {
	for _, w := range All() {
		names = append(names, w.Name)
	}
	return names
}

// Find returns the workload of that name.
func Find(name string) (*workload.Workload, error) {
	for _, w := range workloads {
		if w.Name == name {
			return w, nil
		}
	}
	return nil, suggest.Unknown("workload", name, Names())
}
