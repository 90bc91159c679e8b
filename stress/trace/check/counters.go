package check

import (
	"fmt"

	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

const (
	// leastCache covers the L2 caches of all chiplets of an AMD GPU, whose runtime gives the size of one.
	leastCache = 32 << 20
	// memoryNoise is the share of traffic that the device may add for its own ends, such as page tables.
	memoryNoise = 0.02
)

// trueValue is the range in which a counter must lie. For most, it is a single value.
type trueValue struct{ low, high float64 }

func exactly(n uint64) trueValue { return trueValue{float64(n), float64(n)} }

func (v trueValue) String() string {
	if v.low == v.high {
		return fmt.Sprintf("%.0f", v.low)
	}
	return fmt.Sprintf("from %.0f to %.0f", v.low, v.high)
}

// KnownAnswer is one counter of a kernel whose work is known exactly, for the table that shows how well they agree.
type KnownAnswer struct {
	Kernel  string `json:"kernel"`
	Counter string `json:"counter"`
	// Measured is the value that was furthest from the middle of the range, over the kernel's launches.
	Measured float64 `json:"measured"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

func (a *KnownAnswer) deviation() float64 {
	return abs(a.Measured - (a.Low+a.High)/2)
}

// verifyCounters compares each counter with the value that follows from the launch.
func (c *checker) verifyCounters() {
	countersOf := make([]int32, len(c.states))
	most := int32(0)
	for _, n := range c.trace.Counters {
		index := c.states[n.Record].expected
		if index == none || c.expected[index].kind != trace.Kernel {
			continue
		}
		countersOf[n.Record]++
		most = max(most, countersOf[n.Record])
		c.verifyCounter(&c.expected[index], n)
	}
	uncounted := 0
	for e := range c.paired {
		if e.kind == trace.Kernel && countersOf[e.record] < most {
			uncounted++
		}
	}
	if uncounted > 0 {
		c.notCheckable(checkCounters, "%s without counters that others have", display.Plural(uncounted, "kernel"))
	}
}

func (c *checker) verifyCounter(e *expected, n trace.Counter) {
	want, known := c.trueValueOf(e, n.Quantity)
	hasKnownWork := c.launches[e.launch].facts.Work != nil
	if !known {
		if !hasKnownWork {
			c.notCheckable(checkCounters, "counts of bytes and instructions, which only the counters scenario knows")
		}
		return
	}
	c.count(e.kind, checkCounters)
	if !(n.Value >= want.low-n.Rounding && n.Value <= want.high+n.Rounding) {
		s := about(e)
		s.name = n.Name
		c.report(WrongCounter, s, "%s is %.0f and should be %v", n.Name, n.Value, want)
	}
	if hasKnownWork {
		c.addKnownAnswer(KnownAnswer{c.trace.Shapes[e.shape].Name, n.Name, n.Value, want.low, want.high})
	}
}

func (c *checker) addKnownAnswer(answer KnownAnswer) {
	for i := range c.KnownAnswers {
		if old := &c.KnownAnswers[i]; old.Kernel == answer.Kernel && old.Counter == answer.Counter {
			if answer.deviation() > old.deviation() {
				*old = answer
			}
			return
		}
	}
	c.KnownAnswers = append(c.KnownAnswers, answer)
}

func (c *checker) trueValueOf(e *expected, quantity trace.Quantity) (_ trueValue, known bool) {
	l := &c.launches[e.launch]
	device := c.deviceOf(e)
	wave := uint64(max(device.WarpSize, 1))
	threads := l.blocks * l.blockSize
	waves := l.blocks * ((l.blockSize + wave - 1) / wave)
	work := l.facts.Work
	hasWork := work != nil
	if !hasWork {
		work = &ledger.ThreadWork{}
	}
	switch quantity {
	case trace.Waves:
		return exactly(waves), true
	case trace.Threads:
		return exactly(threads), true
	case trace.Blocks:
		return exactly(l.blocks), true
	case trace.BlockSize:
		return exactly(l.blockSize), true
	case trace.ClusterSize:
		return exactly(uint64(l.cluster)), true
	case trace.SharedBytes:
		if l.facts.SharedBytes == nil {
			return trueValue{}, false
		}
		return exactly(uint64(*l.facts.SharedBytes)), true
	case trace.BytesLoaded:
		return exactly(threads * work.BytesLoaded), hasWork
	case trace.BytesStored:
		return exactly(threads * work.BytesStored), hasWork
	case trace.MemoryBytesRead:
		return memoryTraffic(threads*work.BytesLoaded, device.L2Bytes)
	case trace.MemoryBytesWritten:
		return memoryTraffic(threads*work.BytesStored, device.L2Bytes)
	case trace.ThreadFMAs:
		return exactly(threads * work.FMAs), hasWork
	case trace.ThreadAdds:
		return exactly(threads * work.Adds), hasWork
	case trace.ThreadMultiplies:
		return exactly(threads * work.Multiplies), hasWork
	case trace.WaveFMAs:
		return exactly(waves * work.FMAs), hasWork
	case trace.WaveAdds:
		return exactly(waves * work.Adds), hasWork
	case trace.WaveMultiplies:
		return exactly(waves * work.Multiplies), hasWork
	case trace.WaveLoads:
		return exactly(waves * work.Loads), hasWork
	case trace.WaveStores:
		return exactly(waves * work.Stores), hasWork
	case trace.WaveInstructions:
		least := waves * (work.FMAs + work.Adds + work.Multiplies)
		return trueValue{float64(least), float64(least + waves*work.OtherInstructions)}, work.OtherInstructions > 0
	}
	panic("check: no true value for " + quantity)
}

// memoryTraffic bounds what reaches device memory when a kernel moves so many bytes. The cache may hold some of them
// before and after the kernel, or write back what an earlier one left, so a small amount says nothing.
func memoryTraffic(bytes, l2Bytes uint64) (_ trueValue, known bool) {
	cache := float64(max(l2Bytes, leastCache))
	amount := float64(bytes)
	slack := cache + amount*memoryNoise
	return trueValue{amount - slack, amount + slack}, amount >= 4*cache
}
