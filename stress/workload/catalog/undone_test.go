package catalog

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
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

func TestAWrongCopyIsNotBlamedOnTheKernel(t *testing.T) {
	flipMiddle := func(data []byte) { data[len(data)/2] ^= 0x40 }
	//exhaustive:ignore // These workloads only upload and download.
	titles := map[hipc.CopyKind]string{
		hipc.HostToDevice: "wrong result from the upload for ",
		hipc.DeviceToHost: "wrong result from the download from ",
	}
	for _, name := range []string{"prefetch", "cluster", "reference"} {
		for kind, title := range titles {
			w := find(t, name)
			faults, err := workloadtest.Run(t, w, w.Tiny, 1, workloadtest.DamageCopies(flipMiddle, kind))
			if err != nil ||
				!slices.ContainsFunc(faults, func(f report.Fault) bool { return strings.HasPrefix(f.Title, title) }) {
				t.Errorf("%s, %v: faults %+v, error %v", name, kind, faults, err)
			}
		}
	}
}
