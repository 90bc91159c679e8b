package output

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"hipstress/stress/render"
	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

func passed() *report.Report {
	r := reporttest.Node{Host: "n", GPUs: 1}.Report()
	r.WallSeconds = 0
	return r
}

func shown() error { return nil }

// settle lets the refreshes in progress end, and leaves their results to be collected.
func (rec *Recorder) settle() {
	for _, o := range rec.outputs {
		if o.busy != nil {
			o.busy <- <-o.busy
		}
	}
}

func TestARunInProgressNeverReadsAsAPass(t *testing.T) {
	path := t.TempDir() + "/run.json"
	must(t, os.WriteFile(path, []byte(`"verdict": "pass"`), 0o644))
	var rec Recorder
	rec.Add(open(t, path), report.WriteJSON)
	r := passed()
	refresh := func(seconds float64) string {
		r.WallSeconds = seconds
		must(t, rec.Refresh(r, r.WallSeconds))
		rec.settle()
		return contents(path)
	}
	must(t, rec.Begin(&report.Report{}))
	opening := contents(path)
	first := refresh(0)
	for _, saved := range []string{opening, first} {
		if !strings.Contains(saved, `"verdict": "incomplete"`) || strings.Contains(saved, `"verdict": "pass"`) {
			t.Errorf("at the start:\n%s", saved)
		}
	}
	if !strings.Contains(first, "Simulated GPU") {
		t.Error("the devices were not saved at once")
	}
	if refresh(0.5) != first || refresh(100) == first || !strings.Contains(refresh(101), `"wall_seconds": 100,`) {
		t.Error("refreshes are not spaced out")
	}
	r.AddFault(reporttest.Hang(0))
	if !strings.Contains(refresh(101.1), `"kind": "hang"`) {
		t.Error("a fault was not saved at once")
	}
	r.Verdict = report.Fail
	must(t, rec.Finish(r, shown))
	if !strings.Contains(contents(path), "\n  \"verdict\": \"fail\"") {
		t.Errorf("at the end:\n%s", contents(path))
	}
}

func TestALostOutputTakesAwayThePass(t *testing.T) {
	for name, want := range map[string]string{"file": "no such file", "stream": "no space left", "text": "closed pipe"} {
		dir := t.TempDir()
		must(t, os.Mkdir(dir+"/gone", 0o755))
		var rec Recorder
		rec.Add(open(t, dir+"/summary"), render.WriteSummary)
		show := shown
		switch name {
		case "file":
			rec.Add(open(t, dir+"/gone/run.json"), report.WriteJSON)
			must(t, os.Remove(dir+"/gone"))
		case "stream":
			rec.Add(open(t, "/dev/full"), report.WriteJSON)
		case "text":
			show = func() error { return io.ErrClosedPipe }
		}
		r := passed()
		err := rec.Finish(r, show)
		if got := contents(
			dir + "/summary",
		); r.Verdict != report.Error || len(r.Errors) != 1 || !strings.HasPrefix(got, "ERROR") ||
			!strings.Contains(r.Errors[0], want) {
			t.Errorf("%s: verdict %s, errors %q, summary %q", name, r.Verdict, r.Errors, got)
		}
		if errors.Is(err, io.ErrClosedPipe) != (name == "text") {
			t.Errorf("%s: Finish returned %v", name, err)
		}
	}
}

func TestAFailedRefreshIsToldOnceAndIsNoError(t *testing.T) {
	dir := t.TempDir() + "/flaky"
	must(t, os.Mkdir(dir, 0o755))
	var rec Recorder
	rec.Add(open(t, dir+"/summary"), render.WriteSummary)
	must(t, os.Remove(dir))
	r := passed()
	told := 0
	for ; r.WallSeconds < 100; r.WallSeconds += 20 {
		if rec.Refresh(r, r.WallSeconds) != nil {
			told++
		}
		rec.settle()
	}
	must(t, os.Mkdir(dir, 0o755), rec.Finish(r, shown))
	if told != 1 || !strings.HasPrefix(contents(dir+"/summary"), "PASS") {
		t.Errorf("told %d times, then saved %q", told, contents(dir+"/summary"))
	}
}

func TestAStuckDiskHoldsUpNeitherTheRunNorTheReport(t *testing.T) {
	defer func(wait time.Duration) { diskWait = wait }(diskWait)
	diskWait = time.Millisecond
	var rec Recorder
	rec.Add(open(t, t.TempDir()+"/run.json"), report.WriteJSON)
	rec.outputs[0].busy = make(chan error)
	r := passed()
	must(t, rec.Refresh(r, r.WallSeconds), rec.Finish(r, shown))
	if r.Verdict != report.Error || !strings.Contains(r.Reason(), "did not answer") {
		t.Errorf("got %s", r.Summary())
	}
}
