package overhead

import (
	"cmp"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/trace/ledger"
)

// idleGap is the shortest stretch without any call that counts as idleness. The tracer scenario sleeps until a set
// time of the wall clock, so its sleeps differ from run to run whatever the tracer does.
const idleGap = int64(20 * time.Millisecond)

// measurements are the times of one run, in nanoseconds.
type measurements struct {
	// calls holds the time of each call that succeeded.
	calls [hipc.NumOps][]int64
	// kernelExcess holds, for each timed kernel between two events, how much longer they measured than it was told.
	kernelExcess []int64
	// busy is the longest that a process took, without its idleness.
	busy int64
	// work counts the launches, copies and memsets, to tell whether two runs did the same.
	work int
}

func measure(processes []*ledger.Process) *measurements {
	m := &measurements{}
	for _, p := range processes {
		m.addProcess(p)
	}
	return m
}

// timedKernel is a launch of known duration that directly follows the record of an event on its stream.
type timedKernel struct {
	afterRecord int
	told        time.Duration
}

func (m *measurements) addProcess(p *ledger.Process) {
	var calls []interval
	// latest holds each stream's last call. enclosed holds the kernels that a record of an event then directly
	// followed, by the order of that record.
	type streamEnd struct {
		record int
		kernel timedKernel
	}
	latest := map[int]streamEnd{}
	enclosed := map[int]timedKernel{}
	for c := range p.Calls() {
		if c.Code != 0 {
			continue
		}
		m.calls[c.Op] = append(m.calls[c.Op], c.End-c.Start)
		isWork := c.Op == hipc.OpLaunch || c.Op == hipc.OpGraphLaunch || c.Op == hipc.OpMemsetAsync || c.IsCopy()
		if isWork {
			m.work++
		}
		// The runtime's start is left out. It varies by more than a tracer costs, and a host may have paid for it.
		if isWork || calls != nil {
			calls = append(calls, interval{c.Start, c.End})
		}
		before := latest[c.Stream]
		switch {
		case c.Op == hipc.OpEventElapsed:
			if kernel, found := enclosed[c.Until]; found && kernel.afterRecord == c.After {
				m.kernelExcess = append(m.kernelExcess, int64(c.Duration-kernel.told))
			}
		case c.Op == hipc.OpEventRecord:
			if before.kernel.told > 0 {
				enclosed[c.Order] = before.kernel
			}
			latest[c.Stream] = streamEnd{record: c.Order}
		case c.Stream != 0:
			latest[c.Stream] = streamEnd{kernel: timedKernel{before.record, c.Duration}}
		}
	}
	m.busy = max(m.busy, busyTime(calls))
}

type interval struct{ start, end int64 }

// busyTime is the time from the first call to the last, without the long gaps.
func busyTime(calls []interval) (busy int64) {
	slices.SortFunc(calls, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	var until int64
	for i, c := range calls {
		if i == 0 || c.start-until > idleGap {
			until = c.start
		}
		busy += max(c.end-until, 0)
		until = max(until, c.end)
	}
	return busy
}

// launchRate counts every launch, so that a tracer's rare long stalls show here, though not in the median.
func (m *measurements) launchRate() float64 {
	var total int64
	for _, took := range m.calls[hipc.OpLaunch] {
		total += took
	}
	return float64(len(m.calls[hipc.OpLaunch])) / time.Duration(max(total, 1)).Seconds()
}

func median(values []int64) float64 {
	slices.Sort(values)
	return float64(values[len(values)/2])
}
