package worker

import (
	"testing"

	"hipstress/hipc"
	"hipstress/stress/plan"
)

func TestSelectDevices(t *testing.T) {
	visible := []hipc.Device{
		{Index: 0, UUID: "GPU-aa11", PCI: "0000:00:06.0"},
		{Index: 1, UUID: "GPU-bb22", PCI: "0000:1b:00.0"},
		{Index: 2, UUID: "GPU-cc33", PCI: "0001:1b:00.0"},
	}
	for name, want := range map[string]int{
		"1": 1, " 2": 2, "GPU-BB22": 1, "cc33": 2, "1B:00.0": 1, "00000000:1B:00.0": 1, "0001:1b:00.0": 2, "00:06.0": 0,
		"3": -1, "": -1, "-1": -1, "GPU-": -1, "1c:00.0": -1,
	} {
		got, err := SelectDevices(&plan.Plan{Devices: []string{name}}, visible)
		if (err != nil) != (want < 0) || err == nil && got[0].Index != want {
			t.Errorf("%q selected %v (%v), want %d", name, got, err, want)
		}
	}
}

func TestLayoutDealsThreadsRoundTheDevices(t *testing.T) {
	p := &plan.Plan{Phases: []plan.Phase{{
		Threads: 3, Streams: 2, Elements: 1 << 20, Workloads: []plan.Use{{Name: "vector-ops"}, {Name: "compute"}},
	}}}
	devices := []hipc.Device{{Index: 5, MemoryBytes: 1 << 30}, {Index: 2, MemoryBytes: 1 << 30}}
	l, err := NewLayout(p, 0, devices)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []int{5, 2, 5, 5, 2} {
		if got := l.ThreadLayouts[i].Device.Index; got != want {
			t.Errorf("thread %d is on device %d, want %d", i, got, want)
		}
	}
	if lanes, threads := l.LanesOn(l.Mix[0], 5); lanes != 4 || threads != 2 {
		t.Errorf("device 5 has %d lanes on %d threads", lanes, threads)
	}
	fits := l.checkMemory(devices, 1<<32)
	tight := l.checkMemory(devices, 1<<20)
	if fits != nil || tight == nil {
		t.Errorf("with room: %v; without: %v", fits, tight)
	}
}
