package oracle

import (
	"fmt"

	"hipstress/stress/program"
)

// A handle is a name's current meaning.
type handle struct {
	Object
	guard guard
	value any
	// ended is the step that last destroyed the object.
	ended *Step
	// device is the one that was current when the object was made.
	device device
}

func (o Object) String() string { return fmt.Sprintf("%s %s", o.Class, o.Ref) }

func (m *model) handle(role program.Role) *handle { return &m.handles[m.step.Slots[role]] }

// create gives a name to a new object.
func (m *model) create(role program.Role, value any) {
	h := m.handle(role)
	if m.step.Slots[role] <= PerThreadSlot {
		m.refuse("%s cannot be the name of a new %s", m.step.Op.Ref(role), role)
	}
	previous := h.guard.write.step
	m.write(&h.guard, m.now, h)
	if h.value != nil && !h.replaceable() {
		m.refuse("%s exists already, since %s", h, m.Describe(previous))
	}
	h.value = value
	h.device = m.t.device
}

// replaceable reports whether a name can be given to a new object, although no operation has released the old one.
func (h *handle) replaceable() bool {
	b, isBuffer := h.value.(*buffer)
	return h.Class == program.Node || h.Class == program.Handle || isBuffer && b.dormant()
}

// use returns the object that a name stands for, which other threads may use at the same time.
func use[T any](m *model, role program.Role) *T { return useSlot[T](m, role, m.step.Slots[role]) }

func useSlot[T any](m *model, role program.Role, slot Slot) *T {
	if slot == NoSlot {
		m.null(role)
	}
	h := &m.handles[slot]
	m.read(&h.guard, m.now, h)
	switch {
	case h.value == nil && h.ended != nil:
		m.refuse("%s no longer exists, after %s", h, m.Describe(h.ended))
	case h.value == nil:
		m.missing(slot)
	case h.device.process != m.t.device.process && role != program.Handle:
		m.refuse("%s belongs to process %s", h, m.Program.Roles[h.device.process])
	}
	return h.value.(*T)
}

// null models a null pointer in the place of an object.
func (m *model) null(role program.Role) {
	if class := role.Class(); class == program.Event || class == program.Graph || class == program.Exec {
		m.fails(anyCode, "null is no %s", role)
	}
	m.refuse("the model does not cover null in the place of %s here", role.WithArticle())
}

// missing refuses the use of a name that has had no object yet, which is a race if another thread makes one.
func (m *model) missing(slot Slot) {
	h := &m.handles[slot]
	creators := m.creatorsOf(slot)
	for _, creator := range creators {
		if creator.Thread != m.step.Thread {
			m.refuse("nothing orders it after %s, which creates %s", m.Describe(creator), h)
		}
	}
	for class := range program.NumRoles {
		if other, named := m.slots[Object{class, h.Ref}]; named && creators == nil && m.creatorsOf(other) != nil {
			const format = "%s is %s, and stands in the place of %s; the form is `%s`"
			m.refuse(format, h.Ref, class.WithArticle(), h.Class.WithArticle(), m.step.Op.Kind.Usage())
		}
	}
	m.refuse("%s has not been created", h)
}

// creatorsOf returns each thread's first step that makes the object in a slot.
func (m *model) creatorsOf(slot Slot) []*Step {
	if m.creators != nil {
		return m.creators[slot]
	}
	m.creators = map[Slot][]*Step{}
	for step := range m.All() {
		for _, operand := range step.Op.Operands() {
			if !step.Op.Kind.Creates(operand.Role) {
				continue
			}
			made := step.Slots[operand.Role]
			if known := m.creators[made]; known == nil || known[len(known)-1].Thread != step.Thread {
				m.creators[made] = append(known, step)
			}
		}
	}
	return m.creators[slot]
}

// change is like use, for a call that no other thread may overlap.
func change[T any](m *model, role program.Role) *T {
	value := use[T](m, role)
	h := m.handle(role)
	m.write(&h.guard, m.now, h)
	return value
}

// destroy is like change, and frees the name.
func destroy[T any](m *model, role program.Role) *T {
	value := change[T](m, role)
	m.forget(role)
	return value
}

func (m *model) forget(role program.Role) {
	h := m.handle(role)
	h.value = nil
	h.ended = m.step
}

// local refuses an object of a device other than the current one.
func (m *model) local(role program.Role, d device) {
	if d != m.t.device {
		m.refuse("%s belongs to %s, and the thread is on %s", m.handle(role), d, m.t.device)
	}
}
