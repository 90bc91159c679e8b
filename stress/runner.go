package stress

import (
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/display"
	"hipstress/stress/inject"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// runner is one thread of a phase. It is also the [workload.Host] of that thread's lanes.
type runner struct {
	*phase
	*Seat
	thread        int
	t             *Thread
	opened, ready func()

	streams []hipc.Stream
	// queues has the lanes of each stream, and one more for each PerThread workload.
	queues  []queue
	current *lane
}

// queue is lanes that take turns.
type queue struct {
	lanes []*lane
	// pending has submitted work that is not checked yet.
	pending *lane
}

type lane struct {
	*workload.Lane
	runner workload.Runner
	failed bool
}

func (r *runner) run(t *Thread) error {
	r.t = t
	t.Begin(r.Name)
	defer t.End()
	t.SetDevice(r.Device.Index)
	for i := range r.OwnStreams {
		priority := 0
		if n := len(r.Priorities); n > 0 {
			priority = r.Priorities[i%n]
		}
		r.streams = append(r.streams, t.StreamCreate(hipc.StreamNonBlocking, priority))
	}
	var shared map[string]workload.Shared
	var err error
	t.Beat()
	if shared, err = r.shared(); err == nil && t.Err() == nil {
		r.newLanes(shared)
		r.open(false)
		r.opened()
		t.Idle(r.phase.opened.Wait)
		r.open(true)
		r.ready()
		t.Idle(r.phase.ready.Wait)
		r.load()
		r.close()
	}
	r.Blame(r.explain(t.Err()), r.place)
	return err
}

func (r *runner) place(f report.Fault) report.Fault {
	f.Device = r.Device.Index
	f.Thread = r.thread
	f.Phase = r.Name
	return f
}

func (r *runner) newLanes(shared map[string]workload.Shared) {
	r.queues = make([]queue, len(r.streams))
	for _, place := range r.Lanes {
		l := &lane{Lane: workload.NewLane(place.Workload, place.Setup, r.Device, r.t.Doer)}
		l.Host = r
		l.Shared = shared[place.Name]
		l.ThreadIndex = r.thread
		l.StreamIndex = place.Stream
		l.Index = place.Index
		if place.Stream < 0 {
			r.queues = append(r.queues, queue{lanes: []*lane{l}})
			continue
		}
		l.Stream = r.streams[place.Stream]
		r.queues[place.Stream].lanes = append(r.queues[place.Stream].lanes, l)
	}
}

// each calls f for every lane of the thread.
func (r *runner) each(f func(*lane)) {
	for i := range r.queues {
		for _, l := range r.queues[i].lanes {
			f(l)
		}
	}
}

// turn runs a step of a lane that has not failed, and records its failure if it then has.
func (r *runner) turn(l *lane, step func()) {
	if l.failed {
		return
	}
	if l.Err() == nil {
		r.current = l
		r.t.Begin(l.Workload.Name)
		step()
		r.t.End()
	}
	if err := l.TakeErr(); err != nil {
		l.failed = true
		r.Blame(r.explain(err), func(f report.Fault) report.Fault { return l.Place(r.place(f)) })
		if l.StreamIndex >= 0 && l.Workload.Scope != workload.PerThread {
			// What it has queued must not run on under the next lane's turn.
			l.Sync()
			_ = l.TakeErr()
		}
	}
}

// explain adds the amounts to an out-of-memory error.
func (r *runner) explain(err error) error {
	if hipc.CodeOf(err) != hipc.CodeOutOfMemory {
		return err
	}
	amounts := ""
	if device, host := r.need(&r.Device); device+host > 0 {
		amounts = fmt.Sprintf(
			"the run needs %s of the device's %s, and %s on the host; ",
			amount(device),
			display.Bytes(r.Device.MemoryBytes),
			amount(host),
		)
	}
	return fmt.Errorf("too little memory is free: %w; %sstop what else uses it, or %s", err, amounts, lessMemory)
}

func (r *runner) open(last bool) {
	r.each(func(l *lane) {
		if l.Workload.Last == last && !r.stopping() {
			r.turn(l, func() { l.runner = l.Workload.Open(l.Lane) })
			r.collect(l.Lane, false)
		}
	})
}

// load keeps every stream busy. In each round a stream takes its next workload, and neighbouring streams
// and threads start at different ones, so that unlike kernels overlap.
func (r *runner) load() {
	r.clock.start(time.Now())
	for round, active := 0, true; active; round++ {
		active = false
		for i := range r.queues {
			q := &r.queues[i]
			r.check(q)
			if r.pulseOff() > 0 {
				r.drain()
			}
			l := q.lanes[(round+i+r.thread)%len(q.lanes)]
			if r.wanted(l) && r.rest() {
				r.turn(l, l.runner.Submit)
				q.pending = l
			}
			active = active || q.pending != nil || slices.ContainsFunc(q.lanes, r.wanted)
		}
	}
}

func (r *runner) drain() {
	for i := range r.queues {
		r.check(&r.queues[i])
	}
}

func (r *runner) check(q *queue) {
	l := q.pending
	q.pending = nil
	if l == nil {
		return
	}
	r.turn(l, l.runner.Check)
	if !l.failed {
		l.Tally.Iterations++
		l.Iteration++
	}
	r.collect(l.Lane, true)
}

func (r *runner) stopping() bool { return r.board.Stopping(r.Device.Index) }

// wanted reports whether a lane is to start another iteration. However short the phase, it gets one.
func (r *runner) wanted(l *lane) bool {
	switch {
	case l.failed || r.stopping() || r.Iterations > 0 && l.Iteration >= r.Iterations:
		return false
	default:
		return l.Iteration == 0 || !r.timeIsUp()
	}
}

func (r *runner) timeIsUp() bool { return r.Duration > 0 && r.clock.elapsed(time.Now()) >= r.Duration }

// pulseOff returns how much longer the load is to be off. The wave follows the wall clock, which keeps
// it in step across devices, processes and hosts.
func (r *runner) pulseOff() time.Duration {
	if r.Pulse == 0 {
		return 0
	}
	if at := time.Duration(time.Now().UnixNano()) % r.Pulse; at >= r.Pulse/2 {
		return r.Pulse - at
	}
	return 0
}

// rest waits while the load is to be off, and reports whether the thread is to go on.
func (r *runner) rest() bool {
	// One idle half at most: with a very short period, every wake-up could fall into another.
	for end := time.Now().Add(r.pulseOff()); r.Pulse > 0 && time.Now().Before(end) && !r.stopping() && !r.timeIsUp(); {
		r.t.Idle(func() { time.Sleep(min(time.Until(end), 50*time.Millisecond)) })
	}
	return !r.stopping()
}

func (r *runner) close() {
	r.each(func(l *lane) {
		failed := l.failed
		l.failed = false
		if failed { // Its one fault is enough.
			l.Close()
		} else {
			r.turn(l, l.Close)
		}
		r.collect(l.Lane, false)
	})
	for _, s := range r.streams {
		r.t.StreamSync(s) // Pools give memory back here, for the next phase.
		r.t.StreamDestroy(s)
	}
}

// Fault records a fault of the phase.
func (r *runner) Fault(f report.Fault) {
	f.Phase = r.Name
	r.Worker.Fault(f)
}

// Pace is a pause between the pieces of the current lane's iteration.
func (r *runner) Pace() bool {
	r.t.Beat()
	r.collect(r.current.Lane, r.current.runner != nil)
	if r.current.runner == nil {
		return !r.stopping() // The phase's clock has not started.
	}
	return r.rest() && (r.current.Iteration == 0 || !r.timeIsUp())
}

// Spawn runs f on a new OS thread with the same device, and waits for that thread to end.
func (r *runner) Spawn(f func(*hipc.Thread)) (err error) {
	r.t.Idle(func() { err = r.OnDevice(r.thread, r.Device.Index, inject.Target{}, func(t *Thread) { f(t.Thread) }) })
	return err
}

// Withdrawn makes the runner a [workload.Roster].
func (r *runner) Withdrawn(device int) bool {
	return r.board.Stopping(device) && !r.board.Stopping(report.Nowhere)
}
