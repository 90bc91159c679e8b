package selftest

import (
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/workload/catalog"
)

func TestADeviceWithoutPoolsLosesOnlyReference(t *testing.T) {
	r := &report.Report{Devices: make([]report.Device, 1)}
	if all := tinyPhases(r); len(all) != len(catalog.All()) || r.Notes() != nil {
		t.Errorf("with pools: %d phases and the notes %q", len(all), r.Notes())
	}
	r.Devices = append(r.Devices, report.Device{Device: hipc.Device{NoPools: "no pools"}})
	most := tinyPhases(r)
	kept := slices.ContainsFunc(most, func(p plan.Phase) bool { return p.Name == "reference" })
	notes := []string{"reference was left out: no pools"}
	if kept || len(most) != len(catalog.All())-1 || !slices.Equal(r.Notes(), notes) {
		t.Errorf("without: %d phases and the notes %q", len(most), r.Notes())
	}
}
