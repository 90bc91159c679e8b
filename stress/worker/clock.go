package worker

import (
	"sync/atomic"
	"time"
)

// loadClock measures how long a phase has had its load. It stands still while the process is suspended,
// so that a suspended run neither passes on a fraction of its duration nor looks slow.
type loadClock struct{ latest atomic.Pointer[clockMark] }

type clockMark struct {
	at      time.Time
	elapsed time.Duration
}

const (
	// clockTick is how often tick is to be called. The clock stops longestGap after the latest call.
	clockTick  = 100 * time.Millisecond
	longestGap = time.Second
)

// start has an effect only the first time.
func (c *loadClock) start(now time.Time) { c.latest.CompareAndSwap(nil, &clockMark{at: now}) }

// tick is for one goroutine.
func (c *loadClock) tick(now time.Time) {
	if c.latest.Load() != nil {
		c.latest.Store(&clockMark{now, c.elapsed(now)})
	}
}

// elapsed is zero before the start.
func (c *loadClock) elapsed(now time.Time) time.Duration {
	m := c.latest.Load()
	if m == nil {
		return 0
	}
	return m.elapsed + min(now.Sub(m.at), longestGap)
}
