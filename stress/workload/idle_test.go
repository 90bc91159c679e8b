package workload_test

import (
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

func TestTimeLostToTheHostSpoilsTheRate(t *testing.T) {
	for busy, firm := range map[time.Duration]bool{59 * time.Minute: true, 50 * time.Minute: false} {
		host := &workloadtest.Host{}
		l := workload.NewLane(&workload.Workload{}, &workload.Setup{}, hipc.Device{Arch: "sm_90"},
			hipc.DoerFunc(func(*hipc.Call) error { return nil }))
		l.Host = host
		l.NewIdleMeter().Add(time.Now().Add(-time.Hour), busy)
		l.Close()
		if mix := (report.Mix{{DeviceBound: true, Seconds: 3600, Metrics: l.Tally.Metrics}}); mix.Firm() != firm ||
			(host.Warnings == nil) != firm {
			t.Errorf("busy for %v of an hour: metrics %v, warnings %q", busy, l.Tally.Metrics, host.Warnings)
		}
	}
}

func TestWaitingBesideLinksIsNotTheHostsDoing(t *testing.T) {
	host := &workloadtest.Host{}
	setup := &workload.Setup{Mix: []string{"memory", "links"}}
	l := workload.NewLane(&workload.Workload{}, setup, hipc.Device{Arch: "sm_90"},
		hipc.DoerFunc(func(*hipc.Call) error { return nil }))
	l.Host = host
	l.NewIdleMeter().Add(time.Now().Add(-time.Hour), 40*time.Minute)
	l.Close()
	if host.Warnings != nil {
		t.Error(host.Warnings)
	}
}
