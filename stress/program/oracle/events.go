package oracle

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

type event struct {
	device int
	timed  bool
	// recorded is the zero action until the event is recorded.
	recorded action
	// mixed is set if the record may stand for other threads' work on the null stream too. Then only a
	// wait for the event itself, of which awaited is one, shows that it has been reached.
	mixed   bool
	awaited moment
	// capture is set if the last record was captured, and node is then the node that it stands for.
	capture *capture
	node    int
}

func (m *model) eventCreate() {
	m.create(program.Event, &event{device: m.t.device, timed: m.step.Op.Flags&hipc.EventDisableTiming == 0})
}

func (m *model) eventDestroy() {
	if e := destroy[event](m, program.Event); e.capture != nil && !e.capture.ended {
		m.refuse("the event is part of the capture that began at %s", m.Describe(e.capture.begin.step))
	}
}

func (m *model) eventSync() {
	e := m.hostEvent(program.Event)
	m.learn(e.recorded.clock)
	e.awaited = m.now.moment
}

func (m *model) eventQuery() {
	e := m.hostEvent(program.Event)
	awaited := e.awaited.step != nil && m.now.follows(e.awaited)
	m.step.Done = awaited || !e.mixed && m.knows(e.recorded.clock)
}

// hostEvent returns an event that the host is to wait for or ask about.
func (m *model) hostEvent(role program.Role) *event {
	e := use[event](m, role)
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
	if s.capture != nil {
		m.intact(s.capture)
		e.capture = s.capture
		e.node = s.node
		return
	}
	e.capture = nil
	e.recorded = m.snapshot(s)
	e.awaited = moment{}
	e.mixed = s.blocking && len(m.threads) > 1
}

func (m *model) wait() {
	s := m.localStream()
	e := use[event](m, program.Event)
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
