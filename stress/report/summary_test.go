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
	for text, want := range map[string]string{
		"no GPU. Tried " + long: "no GPU", "brief. Whole": "brief. Whole", long: long[:157] + "...",
	} {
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

func TestTheReasonNamesEachDevicesFault(t *testing.T) {
	var r report.Report
	for device, title := range []string{"hang in a", "hang in b", "hang in b", "hang in a", "hang in c"} {
		f := report.NewFault(report.KindHang, title, "")
		f.Device = device
		r.AddFault(f)
	}
	want := "GPUs 0,3: hang in a; GPUs 1,2: hang in b; GPU 4: hang in c; 5 faults in all"
	if got := r.Reason(); got != want {
		t.Errorf("got %q", got)
	}
}
