package supervise

import (
	"slices"
	"testing"

	"hipstress/stress/report"
)

func TestTheWorseEndOfACopyIsBlamed(t *testing.T) {
	own := func(device int) report.Fault { return report.Fault{Device: device} }
	between := func(device, peer int) report.Fault { return report.Fault{Device: device, Peer: &peer} }
	for name, c := range map[string]struct {
		faults []report.Fault
		want   []int
	}{
		"one bad copy":            {[]report.Fault{between(0, 1)}, []int{0}},
		"one bad link":            {[]report.Fault{between(0, 1), between(0, 1), between(1, 0)}, []int{0, 0, 1}},
		"one device's links":      {[]report.Fault{between(0, 2), between(1, 2), between(2, 0)}, []int{2, 2, 2}},
		"a peer that is sick too": {[]report.Fault{between(0, 1), own(1)}, []int{1, 1}},
	} {
		blameWorseEnd(c.faults)
		if !slices.EqualFunc(c.faults, c.want, func(f report.Fault, device int) bool { return f.Device == device }) {
			t.Errorf("%s: got %+v, want them on devices %v", name, c.faults, c.want)
		}
	}
}
