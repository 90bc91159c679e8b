package oracle

import (
	"maps"
	"slices"

	"hipstress/stress/program"
)

// AfterEnd is the line of the operations in [Schedule.Settle] and [Schedule.Release].
const AfterEnd = -1

// finish works out what the threads leave behind.
func (m *model) finish() {
	if len(m.captures.open) > 0 {
		m.step = m.captures.open[0].begin.step
		m.refuse("the capture never ends")
	}
	var end action
	for _, t := range m.threads {
		end.clock = m.join(end.clock, t.clock)
	}
	m.Unobserved = slices.ContainsFunc(m.observed, func(o moment) bool { return !end.follows(o) })

	var settle, release epilogue
	for _, device := range slices.Sorted(maps.Keys(m.issued)) {
		if !end.clock.covers(m.withoutHosts(m.issued[device])) {
			settle.on(device)
			settle.add(program.Op{Kind: program.DeviceSync})
		}
	}
	// Graphs go before the memory and code that they use, and memory before its pool.
	for _, kind := range []program.Kind{
		program.ExecDestroy, program.GraphDestroy, program.EventDestroy, program.StreamDestroy, program.Free,
		program.PoolDestroy, program.ModuleUnload,
	} {
		role, _ := kind.Destroys()
		for slot := range m.handles {
			if h := &m.handles[slot]; h.value != nil && h.Class == role {
				release.release(kind, Slot(slot), h)
			}
		}
	}
	settle.on(0)
	release.on(0)
	m.Settle = settle.steps
	m.Release = release.steps
}

type epilogue struct {
	steps  []Step
	device int
}

func (e *epilogue) add(op program.Op) *Step {
	op.Line = AfterEnd
	e.steps = append(e.steps, Step{Op: &op, Device: uint8(e.device)})
	return &e.steps[len(e.steps)-1]
}

func (e *epilogue) on(device int) {
	if device != e.device {
		e.add(program.Op{Kind: program.SetDevice, Number: device})
		e.device = device
	}
}

func (e *epilogue) release(kind program.Kind, slot Slot, h *handle) {
	e.on(h.device)
	b, isBuffer := h.value.(*buffer)
	kinds := []program.Kind{kind}
	if isBuffer && b.registered {
		kinds = []program.Kind{program.Unregister, kind}
	}
	for _, kind := range kinds {
		step := e.add(program.NewOp(kind, program.Operand{Role: h.Class, Ref: h.Ref}))
		step.Slots[h.Class] = slot
		if isBuffer {
			step.Memory = b.memory
			step.Bytes = b.bytes
		}
	}
}
