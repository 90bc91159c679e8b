package live

import (
	"io"
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

// midway is a 15-minute run after 5.
func midway(gpus int) *report.Report {
	r := reporttest.Node{Host: "n", GPUs: gpus, Length: 15 * time.Minute, Interval: time.Minute}.Report()
	r.WallSeconds = 300
	for i := range r.Devices {
		r.Devices[i].Progress = 1.0 / 3
	}
	return r
}

// lines hands each write to the test, which so knows that the view has room for the next.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestALogGetsAPlainLineNowAndThen(t *testing.T) {
	log := make(lines, 1)
	v := New(log, false)
	r := midway(2)
	var all []string
	for r.WallSeconds = 0; r.WallSeconds < 3600; r.WallSeconds += 0.25 {
		if r.WallSeconds == 1000 {
			r.AddFault(reporttest.Hang(1))
		}
		next := v.next
		announced := len(v.announced)
		v.Update(r, r.WallSeconds)
		if v.next != next || len(v.announced) != announced {
			all = append(all, <-log)
		}
	}
	v.Close()
	text := strings.Join(all, "")
	if len(all) < 12 || len(all) > 40 || strings.ContainsAny(text, "\x1b\r") ||
		strings.Count(text, "GPU 1 (0000:2b:00.0): hang") != 1 {
		t.Errorf("an hour's log:\n%s", text)
	}
	want := "hipstress: burn-in: 10s elapsed, no faults, 18 TiB verified, 33% done, 20s left, " +
		"phase links, hottest 42 C\n"
	if all[0] != want {
		t.Errorf("got %q, want %q", all[0], want)
	}
}

func TestAShortRunShowsNothing(t *testing.T) {
	var out strings.Builder
	v := New(&out, false)
	r := reporttest.Fail(midway(1), reporttest.Hang(0))
	r.WallSeconds = 0.3
	v.Update(r, r.WallSeconds)
	v.Close()
	if out.Len() > 0 {
		t.Errorf("got %q", &out)
	}
}

func TestFrame(t *testing.T) {
	r := reporttest.Fail(midway(2), reporttest.Mismatch(1))
	r.Devices[0].Health.State = "power cap"
	want := `burn-in: 5m00s elapsed, 1 fault, 18 TiB verified
 0 [####........]  33%  10m00s left  links  41 C  160 W  power cap  52 GB/s
 1 [####........]  33%  FAULT  10m00s left  links  42 C  160 W  52 GB/s`
	if got := strings.Join(drawFrame(r, 80, 24), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheRatesOfAMixAreNamed(t *testing.T) {
	r := midway(1)
	d := &r.Devices[0]
	d.Work[1].Phase = d.Phase
	if got := throughput(d); got != "memory 2.90 TB/s, transfer 52 GB/s" {
		t.Errorf("got %q", got)
	}
}

func TestFrameNeitherWrapsNorScrolls(t *testing.T) {
	r := midway(12)
	for height := range 20 {
		frame := drawFrame(r, 40, height)
		if len(frame) > max(height-2, 0) || height >= 15 && len(frame) != 13 {
			t.Errorf("%d lines on a terminal of %d", len(frame), height)
		}
		for _, line := range frame {
			if len(line) >= 40 {
				t.Errorf("too wide: %q", line)
			}
		}
	}
}

func TestATerminalIsLeftClean(t *testing.T) {
	var out strings.Builder
	v := New(&out, false)
	v.size = func() (int, int) { return 80, 24 }
	v.Update(midway(2), 300)
	v.Close()
	if !strings.HasSuffix(out.String(), "GB/s\r\x1b[3A\r\x1b[J") {
		t.Errorf("got %q", &out)
	}
}

func TestAStoppedReaderDoesNotHoldUpTheRun(t *testing.T) {
	stopped, w := io.Pipe()
	v := New(w, false)
	r := midway(1)
	for range 1000 {
		r.WallSeconds += logAtMostFor
		v.Update(r, r.WallSeconds)
	}
	if len(v.text) == 0 {
		t.Error("nothing was waiting for the reader")
	}
	_ = stopped.Close()
	v.Close()
}

func TestAMatrixKeepsItsEarlierCellsInView(t *testing.T) {
	var out strings.Builder
	v := New(&out, false)
	second := midway(1)
	second.WallSeconds = 1
	second.Matrix = []report.Cell{{Verdict: report.Fail}, {Verdict: report.Incomplete}}
	v.Update(reporttest.Fail(midway(1), reporttest.Hang(0)), 5)
	v.Update(second, 11)
	v.Update(reporttest.Fail(second, reporttest.Mismatch(0)), 12)
	v.Close()
	if text := out.String(); strings.Count(text, "fault at") != 2 ||
		!strings.Contains(text, "1 of 2 cells done, 1 failed") ||
		strings.Contains(text, "no faults") {
		t.Errorf("got %s", text)
	}
}
