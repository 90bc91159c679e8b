package e2e

import (
	"os"
	"testing"

	"hipstress/stress/report"
)

func TestAnIdleCheckFollowsTheDriversLoad(t *testing.T) {
	t.Parallel()
	scenario, err := os.ReadFile("testdata/programs/idle.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		node *machine
		want report.Verdict
	}{
		"an idle AMD GPU":    {mi300(1), report.Pass},
		"a busy AMD GPU":     {oneGPU(mi300(1), 0, func(g *card) { g.Load = 100 }), report.Fail},
		"an idle NVIDIA GPU": {h100(1), report.Pass},
		"a busy NVIDIA GPU":  {oneGPU(h100(1), 0, func(g *card) { g.Load = 100 }), report.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := runOnNode(t, c.node.Install(t), string(scenario), "scenario.yaml")
			if run.Verdict != c.want || c.want == report.Fail && run.Faults[0].Kind != report.KindLeak {
				t.Errorf("want %s:\n%s", c.want, run.output)
			}
		})
	}
}
