package execute

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/report"
)

// flag is ProgramFlag in kernels/program.cpp.
type flag struct{ value, expired uint32 }

// highestValue ends every wait. It is not the highest of all, since CUDA compares values as if they wrapped round.
const highestValue = 1 << 30

func (t *thread) flag() *flag { return &hipc.View[flag](*t.value(program.Flag), 1)[0] }

func (t *thread) flagSet() { atomic.StoreUint32(&t.flag().value, t.op.Value()) }

func (t *thread) flagClear() {
	t.cancelDeadlines(t.flag())
	atomic.StoreUint32(&t.flag().value, 0)
}

// A deadline is the host's watch over one wait for a value, which the runtime would let last for ever.
type deadline struct {
	timer     *time.Timer
	cancelled bool
}

func (t *thread) waitValue() {
	r := t.round
	step := t.step
	f := t.flag()
	// The watchdog's timeout allows for the program's delays, and this has to come a little before it.
	limit := cmp.Or(t.op.Delay, t.w.Plan.Timeout-min(t.w.Plan.Timeout/4, time.Second))
	d := &deadline{}
	r.mu.Lock()
	r.deadlines[f] = append(r.deadlines[f], d)
	d.timer = time.AfterFunc(limit, func() {
		r.mu.Lock()
		value := atomic.LoadUint32(&f.value)
		expired := !d.cancelled && value < step.Op.Value() && !r.stopped.Load()
		r.mu.Unlock()
		if expired {
			message := fmt.Sprintf("the flag is still at %d after %v, so hipstress has released the wait", value, limit)
			r.record(report.NewFault(report.KindHang, "a wait for a value was not released", message), step)
		}
	})
	r.mu.Unlock()
	t.WaitValue(*t.value(program.Flag), t.op.Value(), t.stream())
}

// cancelDeadlines ends the watch over the waits for a flag, or with nil for all. They must have ended.
func (r *round) cancelDeadlines(only *flag) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for f, deadlines := range r.deadlines {
		if only != nil && f != only {
			continue
		}
		for _, d := range deadlines {
			d.cancelled = true
			d.timer.Stop()
		}
		delete(r.deadlines, f)
	}
}

// releaseWaits keeps every wait for a value released until the process ends, since a queued write may lower a flag
// again. It is for a round that has stopped.
func (r *round) releaseWaits() {
	release := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for f := range r.deadlines {
			atomic.StoreUint32(&f.value, highestValue)
		}
	}
	release()
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			release()
		}
	}()
}

// verifyFlags looks for waits of kernels that expired.
func (r *round) verifyFlags() {
	for _, slot := range r.layout.flags {
		if hipc.View[flag](r.values[slot], 1)[0].expired == 0 {
			continue
		}
		for step := range r.ownSteps {
			if step.Slots[program.Flag] == slot && step.Op.Expect == program.Released {
				const message = "the flag was not set in time, so a call before its flag-set was held up"
				r.record(report.NewFault(report.KindHang, "a wait for a flag expired", message), step)
				return
			}
		}
		if r.NoteExpiry {
			const format = "a wait for %s expired, which is a fault only with expect=released"
			r.w.Note(fmt.Sprintf(format, r.Objects[slot]))
		}
	}
}
