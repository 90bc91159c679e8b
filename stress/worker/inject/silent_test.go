package inject

import (
	"testing"

	"hipstress/hipc"
)

// Each phase has new threads, and may have its victim elsewhere.
func TestALastingFaultStaysOnItsDeviceInLaterPhases(t *testing.T) {
	kind, err := Find("same-wrong")
	if err != nil {
		t.Fatal(err)
	}
	planter := &Planter{Announce: func(string) {}}
	kind.Start(planter)
	for phase, test := range []struct {
		device         int
		victim, struck bool
	}{{1, false, false}, {0, true, true}, {0, false, true}, {1, true, false}} {
		launch := hipc.Call{Op: hipc.OpLaunch, Kernel: &hipc.Kernel{Name: "compute_fp32"}, NumArgs: hipc.MaxArgs}
		struck := false
		site := &Site{Planter: planter, Device: test.device, Target: Target{VictimDevice: test.victim}}
		err := kind.Wrap(site, hipc.DoerFunc(func(c *hipc.Call) error {
			struck = c.Args != launch.Args
			return nil
		})).Do(&launch)
		if err != nil || struck != test.struck {
			t.Errorf("phase %d, device %d: struck is %v, error %v", phase, test.device, struck, err)
		}
	}
}
