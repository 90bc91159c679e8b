package oracle

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

type stream struct {
	device device
	// blocking streams and the null stream wait for each other.
	blocking, null bool
	destroyed      bool
	// owner is set for a per-thread stream, which ends with its thread, so no other may count on it.
	owner *thread
	// capture is set while the stream is being captured, and node is then its last node.
	capture *capture
	node    int
}

// A tail is the end of the work on a stream.
type tail struct {
	clock clock
	lane  int
	// drained is set if the thread has waited for this stream itself. Having waited for the same work
	// by way of an event need not make the stream idle yet.
	drained bool
}

func (m *model) setDevice() {
	m.t.device.number = m.step.Op.Number
	m.Devices = max(m.Devices, m.t.device.number+1)
}

func (m *model) enablePeer() {
	m.unsafeCall()
	peer := device{m.t.device.process, m.step.Op.Number}
	if peer == m.t.device {
		m.refuse("a device is not its own peer")
	}
	pair := [2]device{m.t.device, peer}
	if _, enabled := m.peers[pair]; !enabled {
		m.peers[pair] = m.now.moment
	}
	m.Devices = max(m.Devices, peer.number+1)
}

func (m *model) deviceSync() {
	m.clash(hazard{syncsDevice, m.t.device})
	m.unsafeCall()
	m.learn(m.t.issued[m.t.device])
}

// learn makes the thread wait for work.
func (m *model) learn(c clock) {
	m.t.clock = m.join(m.t.clock, c)
	m.now.clock = m.t.clock
}

// knows reports whether the thread has waited for work.
func (m *model) knows(c clock) bool {
	m.spend(len(c))
	return m.t.clock.covers(m.withoutHosts(c))
}

// withoutHosts keeps the part of a clock that is about device work.
func (m *model) withoutHosts(c clock) clock {
	work := make(clock, len(c))
	if len(c) > len(m.threads) {
		copy(work[len(m.threads):], c[len(m.threads):])
	}
	return work
}

// stream returns the step's stream. A step that names none works on the null stream.
func (m *model) stream() *stream {
	implicit := m.nulls
	switch m.step.Slots[program.Stream] {
	case NoSlot:
	case PerThreadSlot:
		implicit = m.t.perThread
	default:
		if s := use[stream](m, program.Stream); s.capture == nil {
			return s
		}
		return change[stream](m, program.Stream)
	}
	s := implicit[m.t.device]
	if s == nil {
		null := m.step.Slots[program.Stream] == NoSlot
		s = &stream{device: m.t.device, null: null, blocking: !null}
		implicit[m.t.device] = s
		if !null {
			s.owner = m.t
		}
	}
	if s.null {
		m.clash(hazard{usesNull, s.device})
	}
	return s
}

// localStream returns the step's stream, for putting work on.
func (m *model) localStream() *stream {
	s := m.stream()
	m.local(program.Stream, s.device)
	return s
}

// issuing is the thread's clock, with the current call in it.
func (m *model) issuing() clock {
	own := make(clock, m.now.lane+1)
	own[m.now.lane] = m.now.tick
	return m.join(m.t.clock, own)
}

// ahead returns all that new work on a stream has to wait for.
func (m *model) ahead(s *stream) clock {
	after := m.t.queued[s].clock
	switch {
	case s.blocking:
		after = m.join(after, m.t.queued[m.nulls[s.device]].clock)
	case s.null:
		m.spend(mapEffort * len(m.t.queued))
		for other, q := range m.t.queued {
			if other.blocking && other.device == s.device && !other.destroyed &&
				(other.owner == nil || other.owner == m.t) {
				after = m.join(after, q.clock)
			}
		}
	}
	return after
}

// enqueue puts work on a stream.
func (m *model) enqueue(s *stream) action { return m.mark(s, m.ahead(s)) }

// mark puts an action on a stream that follows extra too, but not the null stream's rule. Waits, records,
// allocations and frees are such, since a runtime may queue nothing for them.
func (m *model) mark(s *stream, extra clock) action {
	for _, idle := range m.idleChecks {
		m.ordered(idle, m.now, phrase("an idle device"))
	}
	q := m.t.queued[s]
	a := m.advance(m.step, m.join(m.join(q.clock, m.issuing()), extra), q.lane)
	m.extend(s, a)
	return a
}

// snapshot is like mark, for an action that follows the null stream's rule without the stream doing so.
func (m *model) snapshot(s *stream) action {
	a := m.mark(s, nil)
	a.clock = m.join(a.clock, m.ahead(s))
	return a
}

func (m *model) extend(s *stream, a action) {
	m.t.queued[s] = tail{clock: a.clock, lane: a.lane}
	m.t.issued[s.device] = m.join(a.clock, m.t.issued[s.device])
	m.issued[s.device] = m.join(a.clock, m.issued[s.device])
}

func (m *model) streamCreate() {
	m.unsafeCall()
	m.create(program.Stream, &stream{device: m.t.device, blocking: m.step.Op.Flags&hipc.StreamNonBlocking == 0})
}

func (m *model) streamDestroy() {
	if m.step.Slots[program.Stream] <= PerThreadSlot {
		m.fails(hipc.CodeInvalidHandle, "that stream cannot be destroyed")
	}
	m.unsafeCall()
	s := destroy[stream](m, program.Stream)
	if s.capture != nil {
		m.refuse("the stream is being captured, since %s", m.Describe(s.capture.begin.step))
	}
	s.destroyed = true
	delete(m.t.queued, s)
}

// hostStream returns a stream that the host is to wait for or ask about.
func (m *model) hostStream() *stream {
	s := m.stream()
	if s.capture != nil {
		m.invalidate(s.capture, hipc.CodeCaptureUnsupported)
	}
	m.unsafeCall()
	return s
}

func (m *model) streamSync() {
	s := m.hostStream()
	q := m.t.queued[s]
	m.learn(q.clock)
	q.drained = true
	m.t.queued[s] = q
}

func (m *model) streamQuery() {
	s := m.hostStream()
	if m.t.queued[s].drained && (len(m.threads) == 1 || m.private()) {
		// The answer for the null stream takes in blocking streams, and theirs may take in its work.
		m.step.Done = m.knows(m.ahead(s))
	}
	m.mustBePending(m.t.queued[s].clock)
}

// private reports whether no other thread can put work on the step's stream, or ahead of it.
func (m *model) private() bool {
	if m.step.Slots[program.Stream] <= PerThreadSlot || m.handle(program.Stream).value.(*stream).blocking {
		return false
	}
	return !m.shared()[m.step.Slots[program.Stream]]
}

// shared says, by slot, which streams more than one thread names.
func (m *model) shared() map[Slot]bool {
	if m.sharedStreams == nil {
		m.sharedStreams = map[Slot]bool{}
		users := map[Slot]*thread{}
		for _, t := range m.threads {
			for i := range t.steps {
				slot := t.steps[i].Slots[program.Stream]
				if user, ok := users[slot]; ok && user != t {
					m.sharedStreams[slot] = true
				}
				users[slot] = t
			}
		}
	}
	return m.sharedStreams
}
