package oracle

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

func (m *model) asyncCopy() {
	w := m.resolve()
	m.direct(w)
	m.submit(w)
}

func (m *model) copyRows() {
	w := m.resolve()
	m.direct(w)
	if direction := m.step.Direction; direction == hipc.PeerToPeer || direction == hipc.HostToHost {
		m.refuse("the model covers rows within a device, and between it and the host")
	}
	if m.step.Op.Kind == program.CopyBatch {
		s := m.localStream()
		m.notCaptured(s, "a batch of copies")
		if s.null {
			m.refuse("CUDA takes no batch on the null stream")
		}
	}
	m.submit(w)
}

// direct works out which way a copy goes.
func (m *model) direct(w work) {
	step := m.step
	step.To = uint8(w.to.device.number)
	step.From = uint8(w.from.device.number)
	toHost := w.to.memory.onHost()
	fromHost := w.from.memory.onHost()
	switch {
	case toHost && fromHost:
		step.Direction = hipc.HostToHost
	case toHost:
		step.Direction = hipc.DeviceToHost
		m.local(program.Source, w.from.device)
	case fromHost:
		step.Direction = hipc.HostToDevice
		m.local(program.Buffer, w.to.device)
	case w.to.device == w.from.device:
		step.Direction = hipc.DeviceToDevice
		m.local(program.Buffer, w.to.device)
	default:
		step.Direction = hipc.PeerToPeer
		if w.to.mapping != nil || w.from.mapping != nil {
			m.refuse("the model does not cover a copy between devices with mapped memory")
		}
		if w.from.device != m.t.device {
			m.local(program.Buffer, w.to.device)
		}
	}
	for _, s := range []span{w.from, w.to} {
		if s.staged() || step.Direction == hipc.HostToHost {
			step.MayBlock = true
			m.readyBy(s, m.now, s == w.to)
		}
	}
	smallUpload := step.Op.Kind != program.Copy && step.Direction == hipc.HostToDevice && step.Bytes <= SmallUpload
	if m.earlyUploads && smallUpload && !step.Op.Kind.AddsNode() {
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
	direction := m.step.Direction
	switch {
	case m.step.Bytes == 0:
	case direction == hipc.HostToHost:
		m.perform(w, m.now)
	case w.from.staged() && m.Program.Runtime != program.HIP:
		// CUDA returns once the source is in a staging buffer, perhaps before the device has it.
		m.store(w.to, m.enqueue(s), m.load(w.from, m.now))
	default:
		a := m.enqueue(s)
		m.perform(w, a)
		if direction == hipc.DeviceToHost || direction == hipc.HostToDevice {
			m.learn(a.clock)
		}
	}
}
