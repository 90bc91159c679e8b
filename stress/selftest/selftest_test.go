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
	devices := []report.Device{{}, {Device: hipc.Device{NoPools: "no pools"}}}
	if all, notes := phases(devices[:1], nil); len(all) != len(catalog.All()) || notes != nil {
		t.Errorf("with pools: %d phases and the notes %q", len(all), notes)
	}
	most, notes := phases(devices, nil)
	kept := slices.ContainsFunc(most, func(p plan.Phase) bool { return p.Name == "reference" })
	if kept || len(most) != len(catalog.All())-1 ||
		!slices.Equal(notes, []string{"reference was left out: no pools"}) {
		t.Errorf("without: %d phases and the notes %q", len(most), notes)
	}
}
