package oracle

import (
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/program"
)

// knowledge is what a thread is sure of. A thread knows only what it has done itself, or has learnt at a barrier or
// from a signal. So when two threads share a stream, neither may count on the other's work being ahead of its own.
type knowledge struct {
	clock clock
	// queued holds, for each stream, the work that is known to have been put on it.
	queued map[*stream]tail
	// issued holds the same for each device, and includes streams that have been destroyed.
	issued map[device]clock
}

func newKnowledge() knowledge {
	return knowledge{queued: map[*stream]tail{}, issued: map[device]clock{}}
}

type thread struct {
	knowledge
	// id indexes [Schedule.Threads], and is the thread's lane.
	id        int
	steps     []Step
	next      int
	perThread map[device]*stream
	device    device
	mode      uint32
	// called is set once the thread has called the runtime, and blocked while it waits for other threads.
	called, blocked bool
	// marks holds what the program had allocated at the last memory-mark, on the host and on the device.
	marks [2]*usage
}

// A device is one device as one process sees it. Processes share nothing else, so to the model they are on different
// devices.
type device struct{ process, number int }

func (d device) String() string { return fmt.Sprint("device ", d.number) }

func (m *model) run() {
	m.ready = slices.Clone(m.threads)
	if m.Threads[0].Source.Name == program.SetupThread {
		m.ready = m.ready[1:]
		m.runUntilBlocked(m.threads[0])
		if m.t.blocked {
			m.refuse("setup runs alone, so it can wait for no other thread")
		}
		m.meet(m.threads)
	}
	for ; len(m.ready) > 0; m.ready = m.ready[1:] {
		m.runUntilBlocked(m.ready[0])
	}
	for _, t := range m.threads {
		if t.blocked {
			m.deadlock(t)
		}
	}
	m.finish()
}

func (m *model) runUntilBlocked(t *thread) {
	m.t = t
	for t.blocked = false; t.next < len(t.steps) && !t.blocked; {
		m.step = &t.steps[t.next]
		t.next++
		m.lanes[t.id]++
		m.now = action{moment{t.id, m.lanes[t.id], m.step}, t.clock}
		m.step.Device = uint8(t.device.number)
		m.apply()
		// A thread's first call may have to start the runtime.
		m.step.MayBlock = m.step.MayBlock || !t.called
		t.called = t.called || m.step.Op.Kind.Calls()
	}
}

func (m *model) barrier() {
	slot := m.step.Slots[program.BarrierName]
	m.t.blocked = true
	m.waiting[slot] = append(m.waiting[slot], m.t)
	if len(m.waiting[slot]) == m.Barriers[slot] {
		m.meet(m.waiting[slot])
		m.ready = append(m.ready, m.waiting[slot]...)
		delete(m.waiting, slot)
	}
}

// meet gives each thread what any of them knows.
func (m *model) meet(threads []*thread) {
	known := newKnowledge()
	for _, t := range threads {
		m.merge(&known, m.told(t))
	}
	for _, t := range threads {
		t.knowledge = knowledge{known.clock, maps.Clone(known.queued), maps.Clone(known.issued)}
	}
}

// told is what another thread can learn from a thread now. A thread's own tick enters a clock only here and in the
// work that it queues, since it can reach another thread in no other way.
func (m *model) told(t *thread) knowledge {
	own := make(clock, t.id+1)
	own[t.id] = m.lanes[t.id]
	return knowledge{m.join(t.clock, own), t.queued, t.issued}
}

func (m *model) merge(into *knowledge, from knowledge) {
	into.clock = m.join(into.clock, from.clock)
	m.spend(mapEffort * len(from.queued))
	for s, q := range from.queued {
		if !s.destroyed {
			into.queued[s] = tail{clock: m.join(into.queued[s].clock, q.clock), lane: q.lane}
		}
	}
	for d, c := range from.issued {
		into.issued[d] = m.join(into.issued[d], c)
	}
}

// mapEffort is the cost of visiting an entry of a map, in clock entries.
const mapEffort = 16

// A signal goes from one thread to one other. Each await takes the oldest signal that no await has taken.
type signal struct {
	sender, receiver *thread
	sent             []knowledge
	// awaited is set while the receiver is blocked.
	awaited bool
}

func (m *model) signalOf(end func(*signal) **thread) *signal {
	h := m.handle(program.SignalName)
	if h.value == nil {
		h.value = &signal{}
	}
	s := h.value.(*signal)
	if user := *end(s); user != nil && user != m.t {
		m.refuse("thread %s has this line too: a signal goes from one thread to one other", &m.Threads[user.id])
	}
	*end(s) = m.t
	return s
}

func (m *model) signal() {
	s := m.signalOf(func(s *signal) **thread { return &s.sender })
	if s.awaited {
		s.awaited = false
		m.merge(&s.receiver.knowledge, m.told(m.t))
		m.ready = append(m.ready, s.receiver)
		return
	}
	kept := newKnowledge()
	m.merge(&kept, m.told(m.t))
	s.sent = append(s.sent, kept)
	// Letting the receiver catch up keeps the list short.
	const longest = 64
	if len(s.sent)%longest == 0 {
		m.t.blocked = true
		m.ready = append(m.ready, m.t)
	}
}

func (m *model) await() {
	s := m.signalOf(func(s *signal) **thread { return &s.receiver })
	if len(s.sent) == 0 {
		s.awaited = true
		m.t.blocked = true
		return
	}
	m.merge(&m.t.knowledge, s.sent[0])
	s.sent[0] = knowledge{}
	s.sent = s.sent[1:]
}

func (t *thread) lastStep() *Step { return &t.steps[t.next-1] }

// deadlock refuses a program in which a thread is blocked for ever, and names the thread that it waits for.
func (m *model) deadlock(blocked *thread) {
	stuck := blocked.lastStep()
	role := program.BarrierName
	if stuck.Op.Kind == program.Await {
		role = program.SignalName
	}
	slot := stuck.Slots[role]
	for _, t := range m.threads {
		releases := slices.ContainsFunc(t.steps, func(s Step) bool { return s.Slots[role] == slot })
		if !releases || t == blocked || slices.Contains(m.waiting[slot], t) {
			continue
		}
		state := "has ended after"
		if t.blocked {
			state = "is waiting at"
		}
		const format = "the program deadlocks: %s waits for a thread that %s %s"
		panic(&Refusal{Op: stuck.Op, Message: fmt.Sprintf(format, m.Describe(stuck), state, m.Describe(t.lastStep()))})
	}
	m.step = stuck
	m.refuse("no other thread sends that signal")
}
