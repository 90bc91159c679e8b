package report_test

import (
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

func TestALongReasonEndsWithASentence(t *testing.T) {
	long := strings.Repeat("x", 200)
	for text, want := range map[string]string{"no GPU. Tried " + long: "no GPU", "brief. Whole": "brief. Whole", long: long[:157] + "..."} {
		var r report.Report
		r.Add(report.Untested(report.Nowhere, report.CauseSetup, "%s", text))
		if got := r.Reason(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheReasonSaysHowManyGPUsAreMissing(t *testing.T) {
	passed := reporttest.Node{Host: "node1", GPUs: 2, Length: time.Minute}.Report()
	r := reporttest.Fail(passed, report.NewFault(report.KindHealth, "too few devices", "7 of 8"))
	if got := r.Summary(); got != "FAIL: health: too few devices (7 of 8)" {
		t.Error(got)
	}
}
