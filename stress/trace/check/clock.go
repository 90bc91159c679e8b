package check

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"hipstress/stress/trace"
)

// clock turns the ledger's times into the trace's. Between two of its points, the offset is interpolated.
type clock []clockPoint

type clockPoint struct{ at, offset int64 }

func (k clock) known() bool { return len(k) > 0 }

// drift is the most that clocks are taken to differ in rate, as one part in so many.
const drift = 1000

// at converts a time, and moves it by slack. Beyond the first or last point, a slack grows by what the clocks may
// have drifted.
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
		slack += int64(cmp.Compare(slack, 0)) * abs(t-a.at) / drift
	}
	return t + a.offset + slack
}

// toLedger converts a time of the trace. The offset changes so slowly that a second step makes it exact enough.
func (k clock) toLedger(t int64) int64 {
	rough := t - k[0].offset
	return rough - (k.at(rough, 0) - t)
}

// setClock relates the trace's clock to the ledger's.
func (c *checker) setClock(calls *pool) {
	offset, known := c.process.offsetOf(c.trace)
	if known && c.trace.Clock != trace.OwnClock {
		c.clock = clock{{0, offset}, {never, offset}}
	} else if !c.serial() {
		c.clock = fitClock(c.sampleOffsets(calls))
	}
}

// offsetSample bounds the offset at one time. A call's record lies within the ledger's entry, which gives a bound on
// each side.
type offsetSample struct{ at, low, high int64 }

// sampleOffsets takes the calls for which a thread has as many records as the ledger has entries.
func (c *checker) sampleOffsets(calls *pool) (samples []offsetSample) {
	by := c.keys()
	calls.round(by.thread, by.shape, func(entries, records []int32) {
		if len(entries) != len(records) {
			return
		}
		for i := range entries {
			e := &c.expected[entries[i]]
			r := &c.trace.Records[records[i]]
			if e.end != never {
				samples = append(samples, offsetSample{e.start, r.End - e.end, r.Start - e.start})
			}
		}
	})
	slices.SortFunc(samples, func(a, b offsetSample) int { return cmp.Compare(a.at, b.at) })
	return samples
}

// fitClock makes a point of each group of samples. It takes medians, so that wrong records do not move the clock by
// which they are judged.
func fitClock(samples []offsetSample) (fitted clock) {
	const (
		fewest  = 7
		most    = 255
		longest = int64(50 * time.Millisecond)
	)
	var lows, highs []int64
	for len(samples) > 0 {
		n := min(fewest, len(samples))
		for n < len(samples) && n < most && samples[n].at-samples[0].at < longest {
			n++
		}
		if len(samples)-n < fewest {
			n = len(samples)
		}
		lows = lows[:0]
		highs = highs[:0]
		for _, s := range samples[:n] {
			lows = append(lows, s.low)
			highs = append(highs, s.high)
		}
		fitted = append(fitted, clockPoint{samples[n/2].at, (median(lows) + median(highs)) / 2})
		samples = samples[n:]
	}
	return fitted
}

// verifyClock demands that a fitted clock keeps pace with the host's, or the fit would hide its error.
func (c *checker) verifyClock() {
	for _, point := range c.clock {
		passed := point.at - c.clock[0].at
		gained := point.offset - c.clock[0].offset
		if abs(gained) > int64(float64(passed)*timerError)+int64(c.tolerances.Clock) {
			c.count(trace.Call, checkTimestamps)
			c.report(WrongClockRate, aboutTrace(),
				"%s into the run, the trace's clock has counted %s for %s of the host's",
				span(point.at), span(passed+gained), span(passed))
			return
		}
	}
}
