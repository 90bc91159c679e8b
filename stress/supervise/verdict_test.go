package supervise

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// A happening changes a run in which both of two devices have done all their work.
type happening func(*report.Report, *evidence)

func faultOn(device int) happening {
	return func(r *report.Report, _ *evidence) {
		f := report.NewFault(report.KindMismatch, "wrong", "wrong")
		f.Device = device
		r.AddFault(f)
	}
}

func found(f report.Finding) happening { return func(r *report.Report, _ *evidence) { r.Add(f) } }

func missingOn(device int) happening {
	return func(_ *report.Report, facts *evidence) { facts.missing[device] = "compute did not run" }
}

func planted(fired, needsCatch bool) happening {
	return func(r *report.Report, facts *evidence) {
		r.Injection = &report.Injection{Kind: "flip", Fired: fired}
		facts.needsCatch = needsCatch
	}
}

func interrupt(_ *report.Report, facts *evidence)  { facts.interrupted = true }
func neverAsked(_ *report.Report, facts *evidence) { delete(facts.missing, 1) }
func noDevices(r *report.Report, _ *evidence)      { r.Devices = nil }
func loseOutput(_ *report.Report, facts *evidence) { facts.lostOutputs = []error{errors.New("full")} }

func TestVerdicts(t *testing.T) {
	untested := func(device int) happening { return found(report.Untested(device, report.CauseSetup, "no memory")) }
	for name, c := range map[string]struct {
		happenings []happening
		// want has the run's verdict, then the devices', then the causes of the findings.
		want string
	}{
		"all done": {nil, "pass: pass pass;"},
		"a warning": {
			[]happening{found(report.Warning(0, report.CauseCoverage, "x"))}, "pass: pass pass; coverage",
		},
		"a note":                {[]happening{found(report.Note("x"))}, "pass: pass pass; method"},
		"a fault":               {[]happening{faultOn(1)}, "fail: pass fail;"},
		"a fault of the node":   {[]happening{faultOn(report.Nowhere)}, "fail: pass pass;"},
		"work missing":          {[]happening{missingOn(0)}, "error: error pass; work-missing"},
		"a device not asked":    {[]happening{neverAsked}, "error: pass error; work-missing"},
		"no device":             {[]happening{noDevices}, "error:; no-device"},
		"a device untested":     {[]happening{untested(1)}, "error: pass error; setup"},
		"the run untested":      {[]happening{untested(report.Nowhere)}, "error: pass pass; setup"},
		"cut short by a fault":  {[]happening{faultOn(0), missingOn(0), missingOn(1)}, "fail: fail error;"},
		"cut short by an error": {[]happening{untested(0), missingOn(1)}, "error: error error; setup"},
		"interrupted":           {[]happening{interrupt, missingOn(0)}, "interrupted: interrupted interrupted;"},
		"a fault, then Ctrl-C":  {[]happening{faultOn(0), interrupt}, "fail: fail interrupted;"},
		"a fault and an error":  {[]happening{faultOn(0), untested(0)}, "fail: fail pass; setup"},
		"planted and caught":    {[]happening{planted(true, true), faultOn(0)}, "fail: fail pass;"},
		"planted and unnoticed": {[]happening{planted(true, true)}, "error: pass pass; injection"},
		"never planted":         {[]happening{planted(false, true)}, "error: pass pass; injection"},
		"planted in a trial":    {[]happening{planted(true, false)}, "pass: pass pass;"},
		"an output lost":        {[]happening{loseOutput}, "error: pass pass; output"},
		"lost beside a fault":   {[]happening{loseOutput, faultOn(1)}, "fail: pass fail; output"},
		"lost, and work missing": {
			[]happening{loseOutput, missingOn(1)}, "error: pass error; work-missing output",
		},
	} {
		draft := &report.Report{Devices: []report.Device{{}, {Device: hipc.Device{Index: 1}}}}
		facts := evidence{missing: map[int]string{0: "", 1: ""}}
		for _, happen := range c.happenings {
			happen(draft, &facts)
		}
		before := fmt.Sprintf("%+v", *draft)
		r := conclude(draft, facts)
		var got strings.Builder
		got.WriteString(string(r.Verdict) + ":")
		for _, d := range r.Devices {
			got.WriteString(" " + string(d.Verdict))
		}
		got.WriteString(";")
		for _, f := range r.Findings {
			got.WriteString(" " + string(f.Cause))
		}
		if got.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, got.String(), c.want)
		}
		if fmt.Sprintf("%+v", *draft) != before {
			t.Errorf("%s: the draft has changed", name)
		}
	}
}

// provenJob has one device, and nothing left to prove on it.
type provenJob struct{}

func (provenJob) Run(_ context.Context, s *Series) error {
	s.Devices = make([]report.Device, 1)
	return nil
}
func (provenJob) Fold(*Record, *report.Report) {}
func (provenJob) Missing(*Record, int) string  { return "" }

func TestALostOutputGivesANewReportAndLeavesTheOldOne(t *testing.T) {
	var delivered []*report.Report
	deliver := func(r *report.Report) error {
		delivered = append(delivered, r)
		if len(delivered) == 1 {
			return errors.New("the disk is full")
		}
		return nil
	}
	last, err := Run(t.Context(), &plan.Plan{}, Job{Series: provenJob{}}, Options{Deliver: deliver})
	if err != nil || len(delivered) != 2 || last != delivered[1] {
		t.Fatalf("delivered %d reports, with the error %v", len(delivered), err)
	}
	if first := delivered[0]; first.Verdict != report.Pass || first.Findings != nil {
		t.Errorf("the first report has changed to %s", first.Summary())
	}
	if last.Verdict != report.Error || !reflect.DeepEqual(last.Errors(), []string{"the disk is full"}) {
		t.Errorf("the last report is %s", last.Summary())
	}
}
