package oracle

import (
	"slices"
	"sort"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/program"
)

// work is a kernel, copy, memset or host function with its arguments resolved, so that a graph can
// perform it long after the names have changed.
type work struct {
	step     *Step
	to, from span
	module   *resource
}

// hostWork models what a thread does to host memory itself.
func (m *model) hostWork() {
	w := m.resolve()
	m.onHost(w.to)
	m.perform(w, m.now)
}

func (m *model) asyncCopy() {
	w := m.resolve()
	m.direct(w)
	m.submit(w)
}

func (m *model) memset() {
	w := m.resolve()
	if w.to.memory.onHost() {
		m.refuse("a memset takes device memory")
	}
	m.local(program.Buffer, w.to.device)
	if m.step.Op.Kind == program.Memset {
		m.unsafeCall()
	}
	m.submit(w)
}

func (m *model) hostFunc() {
	w := m.resolve()
	if (w.to.buffer == nil) != (w.from.buffer == nil) || w.to.buffer == nil && m.step.Op.Bytes != 0 {
		m.refuse("to= and from= go together, and bytes= with them")
	}
	m.onHost(w.to)
	m.onHost(w.from)
	m.submit(w)
}

func (m *model) kernel() {
	w := m.resolve()
	m.addressable(program.Buffer, w.to)
	m.addressable(program.Source, w.from)
	m.submit(w)
}

func (m *model) resolve() work {
	op := m.step.Op
	w := work{step: m.step, to: m.span(program.Buffer), from: m.span(program.Source)}
	m.step.Bytes = w.to.bytes
	if w.from.buffer != nil && w.to.buffer != nil {
		if w.from.bytes != w.to.bytes {
			m.refuse("the two ranges differ in size, %s and %s: add bytes=",
				quantity.FormatSize(w.to.bytes), quantity.FormatSize(w.from.bytes))
		}
		inPlace := op.Kind == program.Transform && w.to.offset == w.from.offset
		if w.to.buffer == w.from.buffer && !inPlace &&
			max(w.to.offset, w.from.offset) < min(w.to.offset, w.from.offset)+w.to.bytes {
			m.refuse("the two ranges overlap")
		}
	}
	if m.step.Slots[program.Module] != NoSlot {
		w.module = use[resource](m, program.Module)
		m.local(program.Module, w.module.device)
	} else if op.Kind.Kernel() {
		m.KernelDevices |= 1 << m.t.device
	}
	return w
}

func (m *model) span(role program.Role) span {
	if m.step.Slots[role] == NoSlot {
		return span{}
	}
	s := span{use[buffer](m, role), m.step.Op.Ref(role).Offset, m.step.Op.Bytes}
	if s.offset+max(s.bytes, 1) > s.buffer.bytes {
		m.refuse("the range lies outside %s, which holds %s", s.buffer, quantity.FormatSize(s.buffer.bytes))
	}
	if s.bytes == 0 {
		s.bytes = s.buffer.bytes - s.offset
	}
	return s
}

func (m *model) onHost(s span) {
	if s.buffer != nil && !s.memory.onHost() {
		m.refuse("the host cannot address %s, which is device memory", s.buffer)
	}
}

func (m *model) addressable(role program.Role, s span) {
	switch {
	case s.buffer == nil || s.memory == PinnedMemory:
	case s.memory == PageableMemory:
		m.refuse("a kernel cannot address %s, which is pageable", s.buffer)
	case s.device != m.t.device:
		enabled, ok := m.peers[[2]int{m.t.device, s.device}]
		if !ok || s.memory == PoolMemory {
			m.local(role, s.device)
		}
		m.ordered(enabled, m.now, phrase("peer access"))
	}
}

// direct works out which way a copy goes.
func (m *model) direct(w work) {
	step := m.step
	step.To = uint8(w.to.device)
	step.From = uint8(w.from.device)
	to := w.to.memory.onHost()
	from := w.from.memory.onHost()
	switch {
	case to && from:
		step.Direction = hipc.HostToHost
	case to:
		step.Direction = hipc.DeviceToHost
		m.local(program.Source, w.from.device)
	case from:
		step.Direction = hipc.HostToDevice
		m.local(program.Buffer, w.to.device)
	case w.to.device == w.from.device:
		step.Direction = hipc.DeviceToDevice
		m.local(program.Buffer, w.to.device)
	default:
		step.Direction = hipc.PeerToPeer
		if w.from.device != m.t.device {
			m.local(program.Buffer, w.to.device)
		}
	}
	for i, s := range []span{w.from, w.to} {
		if s.staged() || step.Direction == hipc.HostToHost {
			step.MayBlock = true
			m.readyBy(s, m.now, i == 1)
		}
	}
	if m.earlyUploads && step.Op.Kind == program.CopyAsync && step.Direction == hipc.HostToDevice &&
		step.Bytes <= SmallUpload {
		if s := m.stream(); s.capture == nil {
			m.readyBy(w.from, action{m.now.moment, m.join(m.t.clock, m.t.queued[s].clock)}, false)
		}
	}
}

func (m *model) blockingCopy() {
	w := m.resolve()
	m.direct(w)
	s := m.stream()
	m.unsafeCall()
	switch direction := m.step.Direction; {
	case direction == hipc.HostToHost:
		m.perform(w, m.now)
	case w.from.staged():
		// The call returns once the source is in a staging buffer, perhaps before the device has it.
		m.store(w.to, m.enqueue(s), m.load(w.from, m.now))
	default:
		a := m.enqueue(s)
		m.perform(w, a)
		if direction == hipc.DeviceToHost || direction == hipc.HostToDevice {
			m.learn(a.clock)
		}
	}
}

// submit puts work on the step's stream, or into the graph that the stream is capturing.
func (m *model) submit(w work) {
	s := m.localStream()
	if s.capture == nil {
		m.perform(w, m.enqueue(s))
		return
	}
	m.intact(s.capture)
	if m.step.MayBlock || m.step.Direction == hipc.PeerToPeer {
		m.refuse("the model does not cover the capture of a pageable, host-to-host or peer copy")
	}
	s.node = s.capture.add(node{work: w, after: [2]int{s.node, s.node}})
}

// perform applies the effects of work that runs as an action.
func (m *model) perform(w work, a action) {
	step := w.step
	m.Delays += step.Op.Delay
	if w.module != nil {
		m.need(w.module, a)
	}
	switch kind := step.Op.Kind; {
	case kind == program.Check || kind == program.HostCheck:
		m.check(w, a)
	case w.from.buffer != nil:
		pieces := m.load(w.from, a)
		for i := range pieces {
			if kind == program.Transform {
				pieces[i].data.Base += step.Addend
			}
			step.Data = pieces[0].data
		}
		m.store(w.to, a, pieces)
	case w.to.buffer != nil:
		m.store(w.to, a, []extent{{end: w.to.bytes, data: step.Data, writer: step}})
	}
	//exhaustive:ignore // Only these kinds leave a record.
	switch step.Op.Kind {
	case program.HostFunc, program.Stamp:
		// A host function in a graph stamps again at each launch, so its stamp has no one place in the order.
		m.StampsDue++
		if step == m.step {
			m.stamp(a)
		}
		fallthrough
	case program.Check:
		step.Runs++
		if a.lane >= len(m.threads) {
			m.note(&m.observed, a.moment)
		}
	case program.HostCheck:
		step.Runs++
	default:
	}
}

func (m *model) check(w work, a action) {
	step := w.step
	for i, e := range m.load(w.to, a) {
		switch {
		case e.writer == nil:
			m.refuse("%s checks data that nothing has defined", m.Describe(step))
		case i == 0 && step.Runs == 0:
			step.Data = e.data
			step.Writer = e.writer
		case e.data != step.Data && step.Runs > 0:
			m.refuse("%s would have to find other data than at the graph's first launch", m.Describe(step))
		case e.data != step.Data:
			m.refuse("the range holds data of both %s and %s: check each part by itself",
				m.Describe(step.Writer), m.Describe(e.writer))
		}
	}
}

// stampOrder holds the stamps of each lane that has any, in order.
type stampOrder []stampLane

type stampLane struct {
	stamps []moment
	// known is the clock of the last stamp. What it follows need not be listed again.
	known clock
}

func (m *model) stamp(a action) {
	own := slices.IndexFunc(m.stamps, func(l stampLane) bool { return l.stamps[0].lane == a.lane })
	var known clock
	if own >= 0 {
		known = m.stamps[own].known
	}
	m.spend(mapEffort * len(m.stamps))
	for i, l := range m.stamps {
		n := sort.Search(len(l.stamps), func(j int) bool { return !a.follows(l.stamps[j]) })
		if n > 0 && (i == own || l.stamps[n-1].tick > known.at(l.stamps[0].lane)) {
			m.spend(pairEffort)
			m.Order = append(m.Order, Before{l.stamps[n-1].step, a.step})
		}
	}
	if own < 0 {
		own = len(m.stamps)
		m.stamps = append(m.stamps, stampLane{})
	}
	m.stamps[own] = stampLane{append(m.stamps[own].stamps, a.moment), a.clock}
}

// pairEffort is the cost of an entry in [Schedule.Order], which keeps that list to a few million.
const pairEffort = 128
