package watch

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// Longer calls count as this long in the percentiles, but not in the maximum.
const longestCall = time.Hour

// Latencies holds the host time of calls, to two digits. The zero value is empty. It is safe for
// concurrent use.
type Latencies struct {
	mu         sync.Mutex
	histograms [hipc.NumOps]*hdrhistogram.Histogram
	longest    [hipc.NumOps]time.Duration
}

// Bucket is a number of calls that took about as long, and the longest of them if they are the slowest.
type Bucket struct {
	Op    hipc.Op
	Took  time.Duration
	Count int64
}

func (l *Latencies) record(b Bucket) {
	if l.histograms[b.Op] == nil {
		l.histograms[b.Op] = hdrhistogram.New(int64(10*time.Nanosecond), int64(longestCall), 2)
	}
	_ = l.histograms[b.Op].RecordValues(int64(min(b.Took, longestCall)), b.Count) // It is in range.
	l.longest[b.Op] = max(l.longest[b.Op], b.Took)
}

// Drain empties l into buckets, which [Latencies.Merge] takes.
func (l *Latencies) Drain() []Bucket {
	l.mu.Lock()
	defer l.mu.Unlock()
	var buckets []Bucket
	for op, h := range l.histograms {
		if h == nil || h.TotalCount() == 0 {
			continue
		}
		for _, bar := range h.Distribution() {
			if bar.Count > 0 {
				buckets = append(buckets, Bucket{hipc.Op(op), time.Duration(bar.From), bar.Count})
			}
		}
		buckets[len(buckets)-1].Took = l.longest[op]
		h.Reset()
		l.longest[op] = 0
	}
	return buckets
}

// Merge adds buckets to l.
func (l *Latencies) Merge(buckets []Bucket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range buckets {
		l.record(b)
	}
}

// Summary returns a line for each kind of call that was made.
func (l *Latencies) Summary() []report.Latency {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines []report.Latency
	for op, h := range l.histograms {
		if h == nil {
			continue
		}
		at := func(percent float64) float64 {
			return min(time.Duration(h.ValueAtPercentile(percent)), l.longest[op]).Seconds()
		}
		lines = append(lines, report.Latency{
			Call: hipc.Op(op).String(), Count: uint64(h.TotalCount()),
			P50Seconds: at(50), P99Seconds: at(99), MaxSeconds: l.longest[op].Seconds(),
		})
	}
	return lines
}
