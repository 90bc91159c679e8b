package worker

import (
	"time"

	"hipstress/stress/worker/watch"
)

// Idled says for how long devices have had no load, in the idle phase with an index.
type Idled struct {
	PhaseStart
	Elapsed time.Duration
}

// idle waits out an idle phase. The contexts stay, and the supervisor goes on reading the devices' health.
func (p *phase) idle() {
	const longestSleep = 100 * time.Millisecond
	p.announce()
	began := time.Now()
	for elapsed := time.Duration(0); elapsed < p.Duration && len(p.start().Devices) > 0; {
		time.Sleep(min(p.Duration-elapsed, longestSleep))
		elapsed = time.Since(began)
		p.worker.board.Main().Doing(watch.Idle) // The watchdog takes a worker that shows no sign of life for hung.
		p.worker.Emit(PhaseResult{Idled: &Idled{PhaseStart: p.start(), Elapsed: elapsed}})
	}
}
