package oracle

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// A capture is a graph, from the time that it is being recorded.
type capture struct {
	graph
	begin   moment
	mode    uint32
	members []member
	// invalidators are the calls that failed because of the capture, and so made it invalid.
	invalidators []moment
	// hazards are the kinds of call that conflict with the capture.
	hazards []hazard
	ended   bool
}

// A member is a stream that takes part in a capture. The first is the one that began it.
type member struct {
	*stream
	slot Slot
}

// capture adds a node for the step to the graph that its stream is capturing.
func (m *model) capture(s *stream, n node) {
	m.intact(s.capture)
	s.node = s.capture.add(n, s.node)
}

func (m *model) notCaptured(s *stream, what string) {
	if s.capture != nil {
		m.refuse("the model does not cover the capture of %s", what)
	}
}

// A hazard is a kind of call that must not overlap certain captures, whichever thread makes it.
type hazard struct {
	kind   int
	device device
}

const (
	syncsDevice = iota // conflicts with any capture on the device
	usesNull           // conflicts with the capture of a blocking stream on the device
	unsafe             // conflicts with a capture in global mode on any device
)

// captures tracks which calls and captures could overlap.
type captures struct {
	open []*capture
	// calls and ends hold each thread's latest call of a hazard, and its latest end of a capture that
	// conflicts with it.
	calls, ends map[hazard][]moment
}

const theCapture = phrase("a stream capture")

func (m *model) noteHazard(table *map[hazard][]moment, h hazard) {
	if *table == nil {
		*table = map[hazard][]moment{}
	}
	latest := (*table)[h]
	m.note(&latest, m.now.moment)
	(*table)[h] = latest
}

// overlapping returns an open capture that the current call conflicts with, and refuses a call that
// may or may not overlap one that has ended.
func (m *model) overlapping(h hazard) *capture {
	m.spend(len(m.captures.open) + len(m.captures.ends[h]))
	for _, c := range m.captures.open {
		if slices.Contains(c.hazards, h) {
			m.ordered(c.begin, m.now, theCapture)
			return c
		}
	}
	for _, end := range m.captures.ends[h] {
		m.ordered(end, m.now, theCapture)
	}
	m.noteHazard(&m.captures.calls, h)
	return nil
}

// expose declares that a capture conflicts with a hazard from now on.
func (m *model) expose(c *capture, h hazard) {
	if !slices.Contains(c.hazards, h) {
		c.hazards = append(c.hazards, h)
	}
	for _, call := range m.captures.calls[h] {
		m.ordered(call, m.now, theCapture)
	}
}

// clash models a call that fails if it overlaps a capture.
func (m *model) clash(h hazard) {
	if c := m.overlapping(h); c != nil && h.kind == usesNull {
		m.invalidate(c, hipc.CodeCaptureImplicit)
	} else if c != nil {
		m.invalidate(c, hipc.CodeCaptureUnsupported)
	}
}

func (m *model) invalidate(c *capture, code hipc.Code) {
	m.note(&c.invalidators, m.now.moment)
	m.fails(code, "it conflicts with %s", m.Describe(c.begin.step))
}

func (m *model) unsafeHazard() hazard { return hazard{unsafe, device{process: m.t.device.process}} }

// prohibiting returns a capture whose mode bars the thread from what the vendors call unsafe calls.
func (m *model) prohibiting() *capture {
	if m.t.mode == hipc.CaptureRelaxed {
		return nil
	}
	for _, c := range m.captures.open {
		if c.begin.lane == m.now.lane && c.mode != hipc.CaptureRelaxed {
			return c
		}
	}
	if m.t.mode == hipc.CaptureGlobal {
		return m.overlapping(m.unsafeHazard())
	}
	return nil
}

// forbiddenCall models malloc, the one call that the vendors name as unsafe.
func (m *model) forbiddenCall() {
	if c := m.prohibiting(); c != nil {
		m.invalidate(c, hipc.CodeCaptureUnsupported)
	}
}

// unsafeCall models a call that a runtime is free to count as unsafe, or not to.
func (m *model) unsafeCall() {
	if m.Program.AllowRaces {
		return
	}
	if c := m.prohibiting(); c != nil {
		m.refuse("a runtime may or may not allow this call during %s", m.Describe(c.begin.step))
	}
}

func (m *model) intact(c *capture) {
	if len(c.invalidators) > 0 {
		m.refuse("the capture is invalid after %s, and can only be ended", m.Describe(c.invalidators[0].step))
	}
}

func (m *model) stillCapturing(e *event) {
	if e.capture.ended {
		begin := m.Describe(e.capture.begin.step)
		m.refuse("the event was last recorded in the capture that began at %s, which has ended", begin)
	}
}

// admit makes the step's stream a member of a capture.
func (m *model) admit(c *capture, s *stream, at int) {
	slot := m.step.Slots[program.Stream]
	if slot > PerThreadSlot {
		change[stream](m, program.Stream)
	}
	if s.blocking {
		m.expose(c, hazard{usesNull, s.device})
	}
	s.capture = c
	s.node = at
	c.members = append(c.members, member{s, slot})
}

func (m *model) capturedWait(s *stream, e *event) {
	if e.capture == nil {
		if e.recorded.step == nil {
			m.refuse("the event has not been recorded")
		}
		m.invalidate(s.capture, hipc.CodeCaptureIsolation)
	}
	m.stillCapturing(e)
	c := e.capture
	m.intact(c)
	switch {
	case s.null || s.device != c.device || s.capture != nil && s.capture != c:
		m.refuse("that stream cannot join the capture that began at %s", m.Describe(c.begin.step))
	case s.capture == nil:
		m.admit(c, s, c.add(node{}, e.node))
	default:
		s.node = c.add(node{}, s.node, e.node)
	}
}

func (m *model) captureMode() { m.t.mode = m.step.Op.Flags }

func (m *model) captureBegin() {
	s := m.localStream()
	if s.null {
		m.fails(hipc.CodeCaptureUnsupported, "the null stream cannot be captured")
	}
	if s.capture != nil {
		m.refuse("the stream is being captured already, since %s", m.Describe(s.capture.begin.step))
	}
	c := &capture{graph: m.newGraph(), begin: m.now.moment, mode: m.step.Op.Flags}
	m.expose(c, hazard{syncsDevice, s.device})
	if c.mode == hipc.CaptureGlobal {
		m.expose(c, m.unsafeHazard())
	}
	m.admit(c, s, 0)
	m.captures.open = append(m.captures.open, c)
}

func (m *model) captureEnd() {
	s := m.localStream()
	c := s.capture
	switch {
	case c == nil:
		m.fails(hipc.CodeIllegalState, "the stream is not being captured")
	case c.members[0].stream != s || c.begin.lane != m.now.lane && c.mode != hipc.CaptureRelaxed:
		m.refuse("the capture has to end on the stream and thread of %s", m.Describe(c.begin.step))
	}
	joined := c.joined()
	for _, member := range c.members {
		if h := &m.handles[member.slot]; member.slot > PerThreadSlot {
			m.write(&h.guard, m.now, h)
		}
		member.capture = nil
	}
	for _, invalidator := range c.invalidators {
		m.ordered(invalidator, m.now, theCapture)
	}
	for _, h := range c.hazards {
		m.noteHazard(&m.captures.ends, h)
	}
	c.ended = true
	m.captures.open = slices.DeleteFunc(m.captures.open, func(d *capture) bool { return d == c })
	switch {
	case len(c.invalidators) > 0:
		m.fails(hipc.CodeCaptureInvalidated, "%s made the capture invalid", m.Describe(c.invalidators[0].step))
	case !joined:
		m.fails(hipc.CodeCaptureUnjoined, "a stream that forked from the capture has not been joined")
	}
	m.create(program.Graph, &c.graph)
}

// joined reports whether the first stream's last node follows all the others.
func (c *capture) joined() bool {
	reached := make([]bool, len(c.nodes))
	reached[c.members[0].node] = true
	for i, n := range slices.Backward(c.nodes) {
		if !reached[i] {
			return false
		}
		for _, earlier := range n.after {
			reached[earlier] = true
		}
	}
	return true
}
