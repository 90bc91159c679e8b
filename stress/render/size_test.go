package render

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

func TestAFloodHidesNoOtherFault(t *testing.T) {
	r := frozen(t)
	r.Faults = nil
	for i := range 50_000 {
		f := reporttest.Mismatch(0)
		f.Title = fmt.Sprint("title ", i/500)
		f.Thread = i % 64
		r.AddFault(f)
	}
	r.AddFault(reporttest.Hang(0))
	r.AddFault(reporttest.Mismatch(1))
	text := render(t, WriteText, r)
	wants := []string{"FAULT hang", "where        device 1", "50,002 faults in all", "on this device are not listed"}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("the flood hides %q", want)
		}
	}
	if n := strings.Count(text, "\n"); n > 200 {
		t.Errorf("the text has %d lines", n)
	}
}

var longRun = sync.OnceValue(func() *report.Report {
	return reporttest.Node{
		Host:     "long",
		GPUs:     8,
		Length:   24 * time.Hour,
		Interval: 2 * time.Second,
		Noise:    0.01,
	}.Report()
})

func TestDayLongRunStaysSmall(t *testing.T) {
	r := longRun()
	for name, write := range formats {
		if n := len(render(t, write, r)); n > 10e6 {
			t.Errorf("%s takes %d bytes", name, n)
		}
	}
	seconds := r.Devices[0].FindSeries(report.SeriesPower).Seconds
	for i := 1; i < len(seconds); i++ {
		// The page takes a longer gap for a pause.
		if gap := seconds[i] - seconds[i-1]; gap > r.WallSeconds/64 {
			t.Fatalf("thinning left a gap of %v s", gap)
		}
	}
}

func BenchmarkDayLongRun(b *testing.B) {
	r := reporttest.Node{Host: "long", GPUs: 8, Length: 24 * time.Hour, Interval: time.Second / 2, Noise: 0.01}.Report()
	for name, write := range formats {
		b.Run(name, func(b *testing.B) {
			size := len(render(b, write, r))
			for b.Loop() {
				_ = write(io.Discard, r)
			}
			b.ReportMetric(float64(size)/1e6, "MB")
		})
	}
}

// BenchmarkManyDevices renders reports in which every device has a fault. The time for a device must not grow with
// their number.
func BenchmarkManyDevices(b *testing.B) {
	for _, devices := range []int{2_000, 20_000} {
		r := reporttest.Node{Host: "large", GPUs: devices, Length: time.Minute}.Report()
		r.Verdict = report.Fail
		for device := range devices {
			r.Faults = append(r.Faults, reporttest.Mismatch(device))
		}
		for name, write := range formats {
			b.Run(fmt.Sprint(name, "/", devices), func(b *testing.B) {
				for b.Loop() {
					_ = write(io.Discard, r)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*devices), "us/device")
			})
		}
	}
}
