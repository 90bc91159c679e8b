package health

import (
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
)

func TestAnEasyBurnInSaysSoBesideItsVerdict(t *testing.T) {
	const light, untested = "well under the power limit", "main matrix instructions untested"
	work := func(name string, seconds float64) report.Work {
		return report.Work{Workload: name, Seconds: seconds, DeviceBound: true}
	}
	compute := []report.Work{work("compute", 60)}
	for name, c := range map[string]struct {
		arch  string
		watts float64
		work  []report.Work
		want  string
	}{
		"at the limit":              {"sm_90", 690, compute, ""},
		"well under it":             {"gfx942", 500, compute, light},
		"too brief to reach it":     {"sm_90", 500, []report.Work{work("compute", 2)}, ""},
		"not meant to reach it":     {"sm_90", 500, []report.Work{work("memory", 60)}, ""},
		"pulsed":                    {"sm_90", 350, []report.Work{{Workload: "compute", Seconds: 60}}, ""},
		"Blackwell without gemm":    {"sm_100", 690, compute, untested},
		"Blackwell with gemm":       {"sm_103", 690, append(compute, work("gemm", 60)), ""},
		"a workstation's Blackwell": {"sm_120", 690, compute, ""},
	} {
		health := &report.Health{
			PowerLimitWatts: 700,
			Readings:        []report.Metric{{Name: report.ReadingPhasePower, Value: c.watts, Unit: "W"}},
		}
		r := &report.Report{
			Verdict:   report.Pass,
			Workloads: []report.Workload{{Name: "gemm"}},
			Devices:   []report.Device{{Device: hipc.Device{Arch: c.arch}, Work: c.work, Health: health}},
		}
		judgeLoad(r)
		if got := r.Summary(); !strings.Contains(got, c.want) || (c.want == "") != (r.Warnings() == nil) {
			t.Errorf("%s: %s %v", name, got, r.Warnings())
		}
	}
}

func TestAGPUIsNotSlowForChoosingAHotterLoad(t *testing.T) {
	chosen := report.Work{Amount: 60, Seconds: 1, Metrics: []report.Metric{{Name: report.MetricMixSpeed, Value: 60}}}
	if plain := (report.Work{Amount: 100, Seconds: 1}); chosen.PeerRate() != plain.PeerRate() {
		t.Errorf("it is compared at %g, and its twin at %g", chosen.PeerRate(), plain.PeerRate())
	}
}
