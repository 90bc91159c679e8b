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

// scriptedCampaign is a campaign whose searches start no process. Its first program has a fault, and the rest pass.
type scriptedCampaign struct {
	*Campaign
	fault report.Fault
}

func (c scriptedCampaign) Run(ctx context.Context, series *supervise.Series) error {
	c.record = series.Record
	c.publish = series.Publish
	c.step = c.pretendSearch
	return c.searchAll(ctx)
}

func (c scriptedCampaign) pretendSearch(_ context.Context, step supervise.Step) (*report.Report, error) {
	emit := func(result searchResult) {
		data, _ := json.Marshal(result)
		step.Job.Worker.Fold(nil, supervise.Result{Value: data})
	}
	r := &report.Report{Started: time.Now(), Devices: make([]report.Device, 1)}
	emit(searchResult{Options: &generate.Options{Ops: 8, Devices: 1, MaxBytes: 64}})
	for number := step.Plan.Search.First; number < step.Plan.Search.End; number++ {
		emit(searchResult{Begins: &number})
		if number == 0 {
			r.Faults = []report.Fault{c.fault}
			break
		}
		emit(searchResult{Passed: &passedProgram{Counts: report.Counts{Iterations: 1}}})
	}
	c.Fold(c.record, r)
	return r, nil
}

// runCampaign searches three programs, of which the first has one fault there and another when alone.
func runCampaign(t *testing.T, inSearch report.Fault, alone *report.Fault) (r *report.Report, files []string) {
	t.Helper()
	p := &plan.Plan{Fuzz: &plan.Fuzz{Programs: 3, Out: t.TempDir(), Effort: testEffort}}
	c := scriptedCampaign{NewCampaign(p), inSearch}
	c.Lab, _ = scriptedLab(t, func(*program.Program, time.Duration) *report.Fault {
		// This is the report that would be left if the campaign were killed now.
		if len(c.record.Faults) == 0 {
			t.Error("the report has no fault while the failure is being shrunk")
		}
		return alone
	})
	r, err := supervise.Run(t.Context(), p, supervise.Job{Series: c}, supervise.Options{Replay: "the search"})
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(p.Fuzz.Out)
	for _, e := range entries {
		files = append(files, e.Name())
	}
	return r, files
}

func TestAFailureThatDoesNotComeAgainStillFails(t *testing.T) {
	r, files := runCampaign(t, report.NewFault(report.KindMismatch, "wrong data", ""), nil)
	if r.Verdict != report.Fail || len(files) != 1 || r.FaultCount() != 1 || r.Faults[0].Replay != "the search" {
		t.Errorf("verdict %s, files %q, faults %+v", r.Verdict, files, r.Faults)
	}
}

func TestAFailureTakesTheTitleThatFreshProcessesShow(t *testing.T) {
	inSearch := report.NewFault(report.KindMismatch, "wrong data", "")
	r, files := runCampaign(t, inSearch, faultIf(true, report.KindOrder, "late"))
	if r.Verdict != report.Fail || len(r.Faults) != 1 || len(files) != 1 || files[0] != "late.yaml" {
		t.Errorf("verdict %s, files %q, faults %+v", r.Verdict, files, r.Faults)
	}
}

func TestGrowthThatFreshProcessesLackIsOnlyAWarning(t *testing.T) {
	r, files := runCampaign(t, report.NewFault(report.KindLeak, "device memory grows", ""), nil)
	if r.Verdict != report.Pass || len(r.Warnings()) != 1 || len(files) != 0 {
		t.Errorf("verdict %s, files %q, warnings %q", r.Verdict, files, r.Warnings())
	}
}
