package worker

import (
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/workload"
)

// phaseThread is one thread of a phase. It keeps the thread's streams busy with their lanes.
type phaseThread struct {
	*phase
	own    *ThreadLayout
	index  int
	driver *Driver
	// markOpened and markReady count the thread at the phase's two meeting points. Each counts it only once.
	markOpened, markReady func()

	streams []hipc.Stream
	arena   workload.Arena
	// queues has the lanes of each stream, and one more for each PerThread workload.
	queues []queue
}

// queue is lanes that take turns.
type queue struct {
	lanes []*Lane
	// pending has submitted work that is not checked yet.
	pending *Lane
}

func (t *phaseThread) run(thread *Thread) error {
	t.driver = &Driver{
		Worker:  t.worker,
		Thread:  thread,
		Index:   t.index,
		Device:  t.own.Device,
		Phase:   t.Name,
		Pace:    t.pace,
		Explain: func(_ *Lane, err error) error { return t.explain(err) },
	}
	thread.Begin(t.Name)
	defer thread.End()
	thread.SetDevice(t.own.Device.Index)
	t.createStreams()
	thread.Beat()
	shared, err := t.shared()
	if err == nil && thread.Err() == nil {
		t.newLanes(shared)
		t.open(false)
		t.markOpened()
		thread.Idle(t.opened.Wait)
		t.open(true)
		t.markReady()
		thread.Idle(t.ready.Wait)
		t.load()
		t.close()
	}
	t.worker.Blame(t.explain(thread.Err()), t.driver.Place)
	return err
}

func (t *phaseThread) createStreams() {
	for i := range t.own.Streams {
		priority := 0
		if n := len(t.Priorities); n > 0 {
			priority = t.Priorities[i%n]
		}
		t.streams = append(t.streams, t.driver.Thread.StreamCreate(hipc.StreamNonBlocking, priority))
	}
}

func (t *phaseThread) newLanes(shared map[string]workload.Shared) {
	t.queues = make([]queue, len(t.streams))
	for _, place := range t.own.Lanes {
		l := t.driver.NewLane(place.Workload, place.Setup)
		l.Shared = shared[place.Name]
		l.StreamIndex = place.Stream
		l.Index = place.Index
		if place.Stream < 0 {
			t.queues = append(t.queues, queue{lanes: []*Lane{l}})
			continue
		}
		l.Stream = t.streams[place.Stream]
		if len(t.streams) > 1 {
			l.Arena = &t.arena
		}
		t.queues[place.Stream].lanes = append(t.queues[place.Stream].lanes, l)
	}
}

// explain adds the amounts to an out-of-memory error.
func (t *phaseThread) explain(err error) error {
	if hipc.CodeOf(err) != hipc.CodeOutOfMemory {
		return err
	}
	amounts := ""
	if onDevice, onHost := t.need(&t.own.Device); onDevice+onHost > 0 {
		amounts = fmt.Sprintf("the run needs %s of the device's %s, and %s on the host; ",
			amount(onDevice), display.Bytes(t.own.Device.MemoryBytes), amount(onHost))
	}
	return fmt.Errorf("too little memory is free: %w; %sstop what else uses it, or %s", err, amounts, lessMemory)
}

// open opens the lanes of the workloads that go last, or else of all the others.
func (t *phaseThread) open(last bool) {
	for _, q := range t.queues {
		for _, l := range q.lanes {
			if l.Workload.Last == last && !t.stopping() {
				l.Open()
				t.collect(l, false)
			}
		}
	}
}

// load keeps every stream busy. In each round a stream takes its next workload, and neighbouring streams
// and threads start at different ones, so that unlike kernels overlap.
func (t *phaseThread) load() {
	t.clock.start(time.Now())
	for round := 0; t.hasWork(); round++ {
		for i := range t.queues {
			q := &t.queues[i]
			t.check(q)
			if t.pulseOff() > 0 {
				t.drain()
			}
			l := q.lanes[(round+i+t.index)%len(q.lanes)]
			if t.wanted(l) && t.rest() {
				l.Submit()
				q.pending = l
			}
		}
	}
}

func (t *phaseThread) hasWork() bool {
	return slices.ContainsFunc(t.queues, func(q queue) bool {
		return q.pending != nil || slices.ContainsFunc(q.lanes, t.wanted)
	})
}

func (t *phaseThread) drain() {
	for i := range t.queues {
		t.check(&t.queues[i])
	}
}

func (t *phaseThread) check(q *queue) {
	if q.pending == nil {
		return
	}
	q.pending.Check()
	t.collect(q.pending, true)
	q.pending = nil
}

func (t *phaseThread) stopping() bool { return t.worker.board.Stopping(t.own.Device.Index) }

// wanted reports whether a lane is to start another iteration. However short the phase, it gets one.
func (t *phaseThread) wanted(l *Lane) bool {
	finished := t.Iterations > 0 && l.Iteration >= t.Iterations
	if finished || l.Broken() || t.stopping() {
		return false
	}
	return l.Iteration == 0 || !t.timeIsUp()
}

func (t *phaseThread) timeIsUp() bool {
	return t.Duration > 0 && t.clock.elapsed(time.Now()) >= t.Duration
}

// pulseOff returns how much longer the load is to be off. The wave follows the wall clock, which keeps
// it in step across devices, processes and hosts.
func (t *phaseThread) pulseOff() time.Duration {
	if t.Pulse == 0 {
		return 0
	}
	if at := time.Duration(time.Now().UnixNano()) % t.Pulse; at >= t.Pulse/2 {
		return t.Pulse - at
	}
	return 0
}

// rest waits while the load is to be off, and reports whether the thread is to go on. It waits for one idle half
// at most, since with a very short period every wake-up could fall into another.
func (t *phaseThread) rest() bool {
	const longestSleep = 50 * time.Millisecond
	if off := t.pulseOff(); off > 0 {
		end := time.Now().Add(off)
		for time.Now().Before(end) && !t.stopping() && !t.timeIsUp() {
			t.driver.Thread.Idle(func() { time.Sleep(min(time.Until(end), longestSleep)) })
		}
	}
	return !t.stopping()
}

// pace is a pause between the pieces of a lane's iteration. It reports whether the iteration is to go on.
func (t *phaseThread) pace(l *Lane) bool {
	isOpen := l.runner != nil
	t.collect(l, isOpen)
	if !isOpen {
		return !t.stopping() // The phase's clock has not started.
	}
	return t.rest() && (l.Iteration == 0 || !t.timeIsUp())
}

func (t *phaseThread) close() {
	for _, q := range t.queues {
		for _, l := range q.lanes {
			l.Close()
			t.collect(l, false)
		}
	}
	for _, s := range t.streams {
		t.driver.Thread.StreamSync(s) // Pools give memory back here, for the next phase.
		t.driver.Thread.StreamDestroy(s)
	}
}
