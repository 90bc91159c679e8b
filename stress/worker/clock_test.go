package worker

import (
	"testing"
	"time"
)

func TestLoadClockStandsStillWhileSuspended(t *testing.T) {
	var c loadClock
	now := time.Now()
	run := func(ticks int) {
		for range ticks {
			now = now.Add(clockTick)
			c.tick(now)
		}
	}
	want := func(when string, elapsed time.Duration) {
		t.Helper()
		if got := c.elapsed(now); got != elapsed {
			t.Errorf("%s: %v, want %v", when, got, elapsed)
		}
	}
	run(5)
	want("during set-up", 0)
	c.start(now)
	run(30)
	c.start(now)
	want("under load", 30*clockTick)
	now = now.Add(time.Hour)
	want("on waking, before the next tick", 30*clockTick+longestGap)
	c.tick(now)
	run(10)
	want("after that", 40*clockTick+longestGap)
}
