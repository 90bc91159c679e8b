package oracle

import (
	"slices"

	"hipstress/stress/program"
)

// AfterEnd is the line of the operations that a [Process] makes between rounds.
const AfterEnd = -1

// finish works out what the threads leave behind.
func (m *model) finish() {
	if len(m.captures.open) > 0 {
		m.step = m.captures.open[0].begin.step
		m.refuse("the capture never ends")
	}
	m.refuseEndlessWaits()
	for process := range m.Processes {
		m.settle(process)
		m.cleanUp(process)
	}
}

func (m *model) settle(process int) {
	var end action
	for _, t := range m.threads {
		if t.device.process == process {
			end.clock = m.join(end.clock, t.clock)
		}
	}
	settle := m.newEpilogue(process)
	for number := range m.Devices {
		if !end.clock.covers(m.withoutHosts(m.issued[device{process, number}])) {
			settle.on(number)
			settle.add(program.Op{Kind: program.DeviceSync})
		}
	}
	p := &m.Processes[process]
	p.Settle = settle.end()
	unobserved := func(o moment) bool { return !end.follows(o) }
	p.Unobserved = len(p.Settle) > 0 && slices.ContainsFunc(m.observed, unobserved)
}

// releases lists what releases each class of object. Graphs go before the memory and code that they use, and memory
// before its pool and its addresses.
var releases = []struct {
	class program.Role
	kind  program.Kind
}{
	{program.Exec, program.ExecDestroy},
	{program.Graph, program.GraphDestroy},
	{program.Event, program.EventDestroy},
	{program.Stream, program.StreamDestroy},
	{program.Buffer, program.Free},
	{program.Physical, program.PhysicalRelease},
	{program.Addresses, program.AddressFree},
	{program.Pool, program.PoolDestroy},
	{program.Module, program.ModuleUnload},
}

func (m *model) cleanUp(process int) {
	detach := m.newEpilogue(process)
	release := m.newEpilogue(process)
	for _, r := range releases {
		for i := range m.handles {
			h := &m.handles[i]
			if h.value == nil || h.Class != r.class || h.device.process != process {
				continue
			}
			slot := Slot(i)
			switch value := h.value.(type) {
			case *buffer:
				if value.memory == OpenedMemory {
					detach.release(program.IPCClose, slot, h)
				} else {
					release.releaseBuffer(value, slot, h)
				}
			case *event:
				if value.opened {
					detach.release(r.kind, slot, h)
				} else {
					release.release(r.kind, slot, h)
				}
			case *addresses:
				release.release(r.kind, slot, h).Bytes = value.bytes
			default:
				release.release(r.kind, slot, h)
			}
		}
	}
	m.Processes[process].Detach = detach.end()
	m.Processes[process].Release = release.end()
}

type epilogue struct {
	steps []Step
	// thread is the first of the process.
	thread int
	device int
}

func (m *model) newEpilogue(process int) *epilogue {
	return &epilogue{thread: slices.IndexFunc(m.Threads, func(t Thread) bool { return t.Source.Process == process })}
}

func (e *epilogue) add(op program.Op) *Step {
	op.Line = AfterEnd
	e.steps = append(e.steps, Step{Op: &op, Slots: new(Slots), Thread: int32(e.thread), Device: uint8(e.device)})
	return &e.steps[len(e.steps)-1]
}

func (e *epilogue) on(device int) {
	if device != e.device {
		e.add(program.Op{Kind: program.SetDevice, Number: device})
		e.device = device
	}
}

func (e *epilogue) end() []Step {
	e.on(0)
	return e.steps
}

func (e *epilogue) release(kind program.Kind, slot Slot, h *handle) *Step {
	e.on(h.device.number)
	step := e.add(program.NewOp(kind, program.Operand{Role: h.Class, Ref: h.Ref}))
	step.Slots[h.Class] = slot
	return step
}

func (e *epilogue) releaseBuffer(b *buffer, slot Slot, h *handle) {
	if b.dormant() {
		return
	}
	if b.registered {
		e.release(program.Unregister, slot, h)
	}
	kind := program.Free
	if b.mapping != nil {
		kind = program.Unmap
	}
	step := e.release(kind, slot, h)
	step.Memory = b.memory
	step.Bytes = b.made.Bytes
}
