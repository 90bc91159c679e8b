package ledger

import "time"

// clock gives the time since the process's start. Right after a launch, the system's clock costs 2% of
// the launch, as it waits for all earlier instructions. So for a short while after each reading of it,
// the time is carried forward by the processor's counter, which does not wait.
type clock struct {
	started time.Time
	// The counter's rate is measured from base to a later reading.
	base, latest reading
	nanosPerTick float64
	// reach is the number of ticks for which the latest reading may be carried forward.
	reach uint64
}

type reading struct {
	at    time.Duration
	ticks uint64
}

const (
	carriedFor = 50 * time.Microsecond
	// A reading is of no use if the thread lost its processor during it.
	longestReadingTicks = 4000
	// The rate is measured over a stretch that is long against a reading, and that holds no suspension of the machine.
	shortestStretch, longestStretch = time.Millisecond, time.Second
)

func (c *clock) now() time.Duration {
	before := ticks()
	if passed := before - c.latest.ticks; passed < c.reach {
		return c.latest.at + time.Duration(float64(int64(passed))*c.nanosPerTick)
	}
	at := time.Since(c.started)
	c.anchor(reading{at, before}, ticks())
	return at
}

// anchor takes a reading that was over when the counter showed after.
func (c *clock) anchor(r reading, after uint64) {
	c.reach = 0
	if after-r.ticks > longestReadingTicks {
		return
	}
	if stretch := r.at - c.base.at; stretch >= shortestStretch || c.base.ticks == 0 {
		c.nanosPerTick = 0
		if stretch <= longestStretch && c.base.ticks != 0 && r.ticks > c.base.ticks {
			c.nanosPerTick = float64(stretch) / float64(r.ticks-c.base.ticks)
		}
		c.base = r
	}
	c.latest = r
	if c.nanosPerTick > 0 {
		c.reach = uint64(float64(carriedFor) / c.nanosPerTick)
	}
}
