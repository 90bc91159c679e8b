package check

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// clock turns the ledger's times into the trace's. Between two knots, the offset is interpolated.
type clock []knot

type knot struct{ at, offset int64 }

func (k clock) known() bool { return len(k) > 0 }

// drift is the most that clocks are taken to differ in rate, as one part in so many.
const drift = 1000

// at converts a time, and moves it by slack. Beyond the knots, a slack grows by what the clocks may have drifted.
func (k clock) at(t, slack int64) int64 {
	if t == never {
		return never
	}
	i := sort.Search(len(k), func(i int) bool { return k[i].at > t })
	a := k[max(i-1, 0)]
	b := k[min(i, len(k)-1)]
	if a.at < b.at {
		a.offset += int64(float64(b.offset-a.offset) * float64(t-a.at) / float64(b.at-a.at))
	} else {
		slack += int64(cmp.Compare(slack, 0)) * max(t-a.at, a.at-t) / drift
	}
	return t + a.offset + slack
}

// setClock relates the two clocks. rocprofv3's is one that the ledger has read. That of Nsight Systems
// starts with its session and drifts against the system's, so it is fitted to the records of calls.
func (c *checker) setClock(calls *pool) {
	if c.trace.Format.AMD() {
		c.clock = clock{{0, c.run.BootNanos}, {never, c.run.BootNanos}}
		return
	}
	// A record lies within the ledger's entry, which bounds the offset on both sides.
	type sample struct{ at, low, high int64 }
	var samples []sample
	t := c.traits()
	calls.round(t.thread, t.shape, func(ops, records []int32) {
		if len(ops) != len(records) {
			return
		}
		for i := range ops {
			if o, r := &c.ops[ops[i]], &c.trace.Records[records[i]]; o.end != never {
				samples = append(samples, sample{o.start, r.End - o.end, r.Start - o.start})
			}
		}
	})
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.at, b.at) })

	// Medians, so that wrong records do not move the clock by which they are judged.
	const fewest, most, longest = 7, 255, int64(50 * time.Millisecond)
	var lows, highs []int64
	for len(samples) > 0 {
		n := min(fewest, len(samples))
		for n < len(samples) && (n < most && samples[n].at-samples[0].at < longest || len(samples)-n < fewest) {
			n++
		}
		lows = lows[:0]
		highs = highs[:0]
		for _, s := range samples[:n] {
			lows = append(lows, s.low)
			highs = append(highs, s.high)
		}
		c.clock = append(c.clock, knot{samples[n/2].at, (median(lows) + median(highs)) / 2})
		samples = samples[n:]
	}
}

// verifyClock demands that a fitted clock keeps pace with the host's, or the fit would hide its error.
func (c *checker) verifyClock() {
	for _, b := range c.clock {
		a := c.clock[0]
		gained := b.offset - a.offset
		allowed := int64(float64(b.at-a.at)*timerError) + int64(c.tolerances.Clock)
		if max(gained, -gained) > allowed && c.failed(testTimestamps, false) {
			c.find(testTimestamps, nil, none, "%s into the run, the trace's clock has counted %s for %s of the host's",
				span(b.at), span(b.at-a.at+gained), span(b.at-a.at))
			return
		}
	}
}
