package fuzz

import (
	"context"
	"encoding/json"
	"os"
	"testing"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/generate"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// scriptedCampaign searches three programs, of which the first has one fault there and another when alone.
func scriptedCampaign(t *testing.T, inSearch report.Fault, alone *report.Fault) (r *report.Report, files []string) {
	t.Helper()
	lab, _ := scriptedLab(t, func(*program.Program, time.Duration) *report.Fault { return alone })
	trial := lab.Run
	lab.Run = func(ctx context.Context, p plan.Plan, o supervise.Options) (*report.Report, error) {
		if p.Job != searchJob {
			return trial(ctx, p, o)
		}
		s := p.Search
		r := &report.Report{Replay: "the search"}
		last := s.End - 1
		if s.First == 0 {
			r.Faults = []report.Fault{inSearch}
			last = 0
		}
		for _, n := range []news{{Options: &generate.Options{Ops: 8, Devices: 1, MaxBytes: 64}}, {Begins: &last}} {
			data, _ := json.Marshal(n)
			o.Result(0, data)
		}
		return r, nil
	}
	out := t.TempDir()
	r, err := lab.Fuzz(t.Context(), Campaign{Programs: 3, Out: out, Effort: testEffort})
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(out)
	for _, e := range entries {
		files = append(files, e.Name())
	}
	return r, files
}

func TestAFailureThatDoesNotComeAgainStillFails(t *testing.T) {
	r, files := scriptedCampaign(t, report.NewFault(report.KindMismatch, "wrong data", ""), nil)
	if r.Verdict != report.Fail || len(files) != 1 || r.Faults[0].Replay != "the search" {
		t.Errorf("verdict %s, files %q, faults %+v", r.Verdict, files, r.Faults)
	}
}

func TestAFailureTakesTheTitleThatFreshProcessesShow(t *testing.T) {
	r, files := scriptedCampaign(
		t,
		report.NewFault(report.KindMismatch, "wrong data", ""),
		faultIf(true, report.KindOrder, "late"),
	)
	if r.Verdict != report.Fail || len(r.Faults) != 1 || len(files) != 1 || files[0] != "late.yaml" {
		t.Errorf("verdict %s, files %q, faults %+v", r.Verdict, files, r.Faults)
	}
}

func TestGrowthThatFreshProcessesLackIsOnlyAWarning(t *testing.T) {
	r, files := scriptedCampaign(t, report.NewFault(report.KindLeak, "device memory grows", ""), nil)
	if r.Verdict != report.Pass || len(r.Warnings) != 1 || len(files) != 0 {
		t.Errorf("verdict %s, files %q, warnings %q", r.Verdict, files, r.Warnings)
	}
}
