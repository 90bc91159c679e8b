package catalog

import (
	"bytes"
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload/workloadtest"
)

func TestNoWorkloadPassesAFaultOfBothDirections(t *testing.T) {
	for _, w := range All() {
		for name, damage := range map[string]func([]byte){
			"inverted bytes": workloadtest.InvertBytes, "swapped pages": workloadtest.SwapPages,
		} {
			changed := false
			noticing := func(data []byte) {
				before := slices.Clone(data)
				damage(data)
				changed = changed || !bytes.Equal(data, before)
			}
			tamper := workloadtest.DamageCopies(noticing, hipc.HostToDevice, hipc.DeviceToHost)
			result := workloadtest.Trial{Workload: w, Options: w.Tiny, Iterations: 1, Tamper: tamper}.Run()
			if changed && len(result.Faults) == 0 {
				t.Errorf("%s passed %s, with error %v", w.Name, name, result.Err)
			}
		}
	}
}
