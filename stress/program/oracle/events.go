package oracle

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

type event struct {
	device device
	timed  bool
	// opened is set for another process's event, with which this one shares its record.
	interprocess, opened bool
	*record
	// awaited is a moment at which this process has waited for the record.
	awaited moment
	// awaitedRecord is the record that it waited for.
	awaitedRecord moment
}

// A record is what an event stands for.
type record struct {
	// recorded is the zero action until the event is recorded.
	recorded action
	// mixed is set if the record may stand for other threads' work on the null stream too. Then only a
	// wait for the event itself shows that it has been reached.
	mixed bool
	// capture is set if the last record was captured, and node is then the node that it stands for.
	capture *capture
	node    int
	// uses finds races between processes, whose names for the event differ. Ended is the step that destroyed it.
	uses  guard
	ended *Step
}

func (m *model) eventCreate() {
	flags := m.step.Op.Flags
	e := &event{device: m.t.device, record: &record{}}
	e.timed = flags&hipc.EventDisableTiming == 0
	e.interprocess = flags&hipc.EventInterprocess != 0
	if e.interprocess && e.timed {
		m.refuse("an interprocess event needs no-timing too")
	}
	m.create(program.Event, e)
}

func (m *model) eventDestroy() {
	e := change[event](m, program.Event)
	if e.capture != nil && !e.capture.ended && !m.Program.AllowRaces {
		m.refuse("the event is part of the capture that began at %s", m.Describe(e.capture.begin.step))
	}
	m.forget(program.Event)
	if e.interprocess && !e.opened {
		m.write(&e.uses, m.now, m.handle(program.Event))
		e.ended = m.step
	}
}

// useEvent is [use], with the care that an event of several processes needs.
func (m *model) useEvent(role program.Role) *event {
	e := use[event](m, role)
	m.useShared(e)
	return e
}

func (m *model) useShared(e *event) {
	if !e.interprocess {
		return
	}
	if e.ended != nil {
		m.refuse("the event no longer exists, after %s", m.Describe(e.ended))
	}
	m.read(&e.uses, m.now, m.handle(program.Event))
}

func (m *model) eventSync() {
	e := m.hostEvent(program.Event)
	m.learn(e.recorded.clock)
	e.awaited = m.now.moment
	e.awaitedRecord = e.recorded.moment
}

func (m *model) eventQuery() {
	e := m.hostEvent(program.Event)
	awaited := e.awaited.step != nil && e.awaitedRecord == e.recorded.moment && m.now.follows(e.awaited)
	m.step.Done = awaited || !e.mixed && !e.interprocess && m.knows(e.recorded.clock)
	m.mustBePending(e.recorded.clock)
}

// hostEvent returns an event that the host is to wait for or ask about.
func (m *model) hostEvent(role program.Role) *event {
	e := m.useEvent(role)
	if e.capture != nil {
		m.stillCapturing(e)
		m.invalidate(e.capture, hipc.CodeCapturedEvent)
	}
	m.unsafeCall()
	return e
}

func (m *model) record() {
	e := change[event](m, program.Event)
	s := m.localStream()
	m.local(program.Event, e.device)
	if e.interprocess {
		m.useShared(e)
		m.notCaptured(s, "an interprocess event")
		m.write(&e.uses, m.now, m.handle(program.Event))
	}
	if s.capture != nil {
		m.intact(s.capture)
		e.capture = s.capture
		e.node = s.node
		return
	}
	e.capture = nil
	e.recorded = m.snapshot(s)
	e.mixed = s.blocking && len(m.threads) > 1
}

func (m *model) wait() {
	s := m.localStream()
	e := m.useEvent(program.Event)
	switch {
	case s.capture != nil || e.capture != nil:
		m.capturedWait(s, e)
	case !m.withoutWaits:
		m.mark(s, e.recorded.clock)
	}
}

func (m *model) eventElapsed() {
	since := m.hostEvent(program.Since)
	e := m.hostEvent(program.Event)
	for _, e := range []*event{since, e} {
		if !e.timed || e.recorded.step == nil {
			m.fails(hipc.CodeInvalidHandle, "an event has no timing or was never recorded")
		}
	}
	m.local(program.Since, since.device)
	m.local(program.Event, e.device)
	if m.withoutWaits {
		return
	}
	m.ordered(since.recorded.moment, m.now, m.handle(program.Since))
	m.ordered(e.recorded.moment, m.now, m.handle(program.Event))
	if !m.knows(since.recorded.clock) || !m.knows(e.recorded.clock) {
		m.refuse("an event stands for work on the null stream too, and nothing has waited for that")
	}
}
