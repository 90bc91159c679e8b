package tracer

import (
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload/workloadtest"
)

func TestAWrongTripNamesItsFirstWrongCopy(t *testing.T) {
	for name, kinds := range map[string][]hipc.CopyKind{
		"the copy from the host":     {hipc.HostToDevice, hipc.DeviceToHost},
		"the copy within the device": {hipc.DeviceToDevice},
		"the copy to the host":       {hipc.DeviceToHost},
	} {
		tamper := workloadtest.DamageCopies(workloadtest.InvertBytes, kinds...)
		faults, err := workloadtest.Run(t, Workload, Workload.Tiny, 1, tamper)
		first := slices.IndexFunc(faults, func(f report.Fault) bool { return f.Case == "copies" })
		if err != nil || first < 0 || faults[first].Title != "wrong result from "+name {
			t.Errorf("damaged %v: faults %+v, error %v", kinds, faults, err)
		}
	}
}
