package check

import (
	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// verifyCounters compares counts of waves, threads and blocks with those that the geometry gives.
func (c *checker) verifyCounters() {
	countersOf := make([]int32, len(c.states))
	most := int32(0)
	for _, n := range c.trace.Counters {
		index := c.states[n.Record].expected
		if index == none || !c.trace.Has(&c.trace.Records[n.Record], trace.HasGeometry) {
			continue
		}
		e := &c.expected[index]
		if e.kind != trace.Kernel {
			continue
		}
		countersOf[n.Record]++
		most = max(most, countersOf[n.Record])
		c.count(e.kind, checkCounters)
		if want := c.trueCount(e, n.Quantity); n.Value != float64(want) {
			c.report(WrongCounter, about(e), "%s is %.0f and should be %d", n.Name, n.Value, want)
		}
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

func (c *checker) trueCount(e *expected, quantity trace.Quantity) uint64 {
	s := c.trace.Shapes[e.shape]
	blocks := uint64(s.Grid[0]) * uint64(s.Grid[1])
	block := uint64(s.Block[0]) * uint64(s.Block[1])
	if c.trace.Grid == trace.GridInThreads {
		blocks /= max(block, 1)
	}
	wave := uint64(max(c.deviceOf(e).WarpSize, 1))
	switch quantity {
	case trace.Waves:
		return blocks * ((block + wave - 1) / wave)
	case trace.Threads:
		return blocks * block
	case trace.Blocks:
		return blocks
	case trace.BlockSize:
		return block
	case trace.ClusterSize:
		return uint64(e.cluster)
	}
	panic("check: unknown quantity")
}
