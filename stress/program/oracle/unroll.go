package oracle

import (
	"fmt"

	"hipstress/stress/program"
)

// These separate the data of successive fills, and the addends of successive transforms. They are odd, so no
// two steps get the same, and have many bits, so that stale data does not look like a flipped bit.
const fillSpacing, addendSpacing = 0x9e3779b1, 0x85ebca6b

type unroller struct {
	*Schedule
	// shared holds one copy of each set of slots.
	shared map[Slots]*Slots
	// indexed remembers whether a name is a family.
	indexed map[Object]bool
	// lines counts the operations of the text that have been resolved.
	lines uint32
}

// unroll lays out each thread's steps. All that it numbers is linear in the copy and the repeat
// counters, so that an exported program needs no tables.
func unroll(p *program.Program) *Schedule {
	u := unroller{
		Schedule: &Schedule{
			Program:   p,
			Objects:   make([]Object, PerThreadSlot+1),
			Devices:   1,
			Processes: make([]Process, max(len(p.Roles), 1)),
			Replays:   map[*Step][]Expectation{},
			HeldBy:    map[*Step]*Step{},
			Holds:     map[*Step]int{},
			Barriers:  map[Slot]int{},
			slots:     map[Object]Slot{},
		},
		shared:  map[Slots]*Slots{},
		indexed: map[Object]bool{},
	}
	total := p.Steps()
	if total > program.MaxSteps {
		panic(&Refusal{Message: fmt.Sprintf(
			"the program executes more than %d operations in a round: repeat less, and raise `rounds`",
			program.MaxSteps,
		)})
	}
	// One array holds every thread's steps, each where the last one's end.
	room := make([]Step, 0, total)
	for i := range p.Threads {
		source := &p.Threads[i]
		first := u.lines
		for nth := range source.Copies {
			u.lines = first
			u.Threads = append(u.Threads, Thread{Source: source, Copy: nth, Steps: room})
			t := &u.Threads[len(u.Threads)-1]
			u.expand(t, source.Ops)
			u.number(t)
			room = t.Steps[len(t.Steps):]
		}
	}
	return u.Schedule
}

func (u *unroller) expand(t *Thread, ops []program.Op) {
	for i := range ops {
		op := &ops[i]
		u.lines++
		if op.Kind == program.Repeat {
			start := len(t.Steps)
			u.expand(t, op.Body)
			body := t.Steps[start:]
			for range op.Number - 1 {
				t.Steps = append(t.Steps, body...)
			}
			continue
		}
		step := Step{
			Op:     op,
			Slots:  u.slotsOf(t, op),
			Thread: int32(len(u.Threads) - 1),
			Addend: u.lines * addendSpacing,
		}
		t.Steps = append(t.Steps, step)
	}
}

func (u *unroller) slotsOf(t *Thread, op *program.Op) *Slots {
	var slots Slots
	for _, operand := range op.Operands() {
		slots[operand.Role] = u.slot(op, Object{operand.Role.Class(), operand.For(t.Copy, t.Source.Copies)})
	}
	if known := u.shared[slots]; known != nil {
		return known
	}
	u.shared[slots] = new(slots)
	return u.shared[slots]
}

func (u *unroller) slot(op *program.Op, o Object) Slot {
	switch o.Ref.Name {
	case program.NullStream:
		return NoSlot
	case program.PerThreadStream:
		return PerThreadSlot
	}
	if slot, ok := u.slots[o]; ok {
		return slot
	}
	family := Object{o.Class, program.Ref{Name: o.Ref.Name}}
	indexed := o.Ref.Indexing != program.Plain
	if was, ok := u.indexed[family]; ok && was != indexed {
		panic(&Refusal{Op: op, Message: fmt.Sprintf("`%s` (line %d): %s %s is used both with and without an index",
			op, op.Line, o.Class, o.Ref.Name)})
	}
	u.indexed[family] = indexed
	u.slots[o] = Slot(len(u.Objects))
	u.Objects = append(u.Objects, o)
	return u.slots[o]
}

func (u *unroller) number(t *Thread) {
	meets := map[Slot]bool{}
	for i := range t.Steps {
		step := &t.Steps[i]
		u.Steps++
		//exhaustive:ignore // Only these kinds are numbered.
		switch step.Op.Kind.Work() {
		case program.Fill, program.HostFill:
			step.Data = Content{Base: uint32(u.Steps) * fillSpacing, Slope: 1}
		case program.Memset, program.MemsetAsync:
			step.Data = Content{Base: uint32(step.Op.Number) * 0x01010101}
		case program.Check:
			step.Cell = int32(u.Checks)
			u.Checks++
		case program.HostFunc, program.Stamp:
			step.Cell = int32(u.Stamps)
			u.Stamps++
		case program.StandIn:
			u.StandIns++
			step.Cell = int32(u.StandIns)
		case program.Barrier:
			meets[step.Slots[program.BarrierName]] = true
		default:
		}
	}
	for slot := range meets {
		u.Barriers[slot]++
	}
}
