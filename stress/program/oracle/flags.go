package oracle

import (
	"slices"
	"sort"

	"hipstress/stress/program"
)

// A flag is a word of pinned memory. A flag-wait is a kernel that polls it and may give up, so it orders nothing.
// A wait-value is the runtime's own wait, and orders the stream after the write that releases it.
type flag struct {
	// ordering is set if any wait-value names the flag. Its writes must then be in one order, and rise.
	ordering bool
	// strict and lax are set if any flag-wait must not expire, and if any may.
	strict, lax bool
	process     int
	// writes holds those since the flag was last cleared, and cleared is that moment.
	writes  []flagWrite
	cleared moment
	guard   guard
	// waits holds the latest wait-value on each lane.
	waits []moment
	// unreleased holds the waits that no write so far can release.
	unreleased []flagWait
	// queries holds those that count on the flag's not being set.
	queries []moment
}

type flagWrite struct {
	value uint32
	at    action
}

type flagWait struct {
	at moment
	// late is a write that would release the wait, but that comes after its end.
	late *Step
}

// holds is what can keep a query's answer at "not ready".
type holds struct {
	// wanted is set if any query expects that answer.
	wanted bool
	// latest holds the last delay or wait for a flag on each lane.
	latest []moment
}

func (m *model) prepareFlags() {
	for step := range m.All() {
		m.holds.wanted = m.holds.wanted || step.Op.Expect == program.Pending
		slot := step.Slots[program.Flag]
		if slot == NoSlot {
			continue
		}
		if m.handles[slot].value == nil {
			m.handles[slot].value = &flag{process: m.ProcessOf(step)}
		}
		f := m.flagOf(step)
		f.ordering = f.ordering || step.Op.Kind == program.WaitValue
		if step.Op.Kind == program.FlagWait {
			f.strict = f.strict || step.Op.Expect == program.Released
			f.lax = f.lax || step.Op.Expect != program.Released
		}
	}
}

func (m *model) flagOf(step *Step) *flag { return m.handles[step.Slots[program.Flag]].value.(*flag) }

func (m *model) ownFlag() *flag {
	f := m.flagOf(m.step)
	if f.process != m.t.device.process {
		m.refuse("%s belongs to process %s", m.handle(program.Flag), m.Program.Roles[f.process])
	}
	if f.lax && (f.strict || f.ordering) {
		m.refuse("some waits for %s may expire and others must not: give each kind a flag", m.handle(program.Flag))
	}
	return f
}

func (m *model) flagSet() { m.writeFlag(m.ownFlag(), action{m.now.moment, m.issuing()}) }

func (m *model) writeValue() {
	f := m.ownFlag()
	s := m.localStream()
	m.notCaptured(s, "a write of a value")
	m.writeFlag(f, m.mark(s, nil))
}

func (m *model) writeFlag(f *flag, a action) {
	name := m.handle(program.Flag)
	value := m.step.Op.Value()
	for _, query := range f.queries {
		m.ordered(query, a, name)
	}
	f.queries = nil
	highest := uint32(0)
	if len(f.writes) > 0 {
		highest = f.writes[len(f.writes)-1].value
	}
	if f.ordering && !m.withoutWaits {
		m.write(&f.guard, a, name)
		if value < highest {
			m.refuse("%s is at %d, and a wait could miss that: its values must rise until a flag-clear", name, highest)
		}
	}
	if value > highest {
		f.writes = append(f.writes, flagWrite{value, a})
	}
	m.spend(len(f.unreleased))
	waiting := f.unreleased[:0]
	for _, w := range f.unreleased {
		enough := value >= w.at.step.Op.Value()
		if enough && !a.follows(w.at) {
			continue
		}
		if enough && w.late == nil {
			w.late = m.step
		}
		waiting = append(waiting, w)
	}
	f.unreleased = waiting
}

func (m *model) flagClear() {
	f := m.ownFlag()
	if f.ordering && !m.withoutWaits {
		name := m.handle(program.Flag)
		m.write(&f.guard, m.now, name)
		for _, wait := range f.waits {
			m.ordered(wait, m.now, name)
		}
	}
	// A write that may come after the clearing can still release a wait.
	f.writes = slices.DeleteFunc(f.writes, func(w flagWrite) bool { return m.now.follows(w.at.moment) })
	f.cleared = m.now.moment
}

func (m *model) flagWait() {
	m.ownFlag()
	m.kernel()
}

// releasedBy returns the first write that ends a wait, or nil.
func (f *flag) releasedBy(wait *Step) *flagWrite {
	i := sort.Search(len(f.writes), func(i int) bool { return f.writes[i].value >= wait.Op.Value() })
	if i == len(f.writes) {
		return nil
	}
	return &f.writes[i]
}

func (m *model) waitValue() {
	f := m.ownFlag()
	s := m.localStream()
	m.notCaptured(s, "a wait for a value")
	var after clock
	if write := f.releasedBy(m.step); write != nil {
		after = write.at.clock
	}
	a := m.mark(s, after)
	m.ordered(f.cleared, a, m.handle(program.Flag))
	m.note(&f.waits, a.moment)
	m.perform(work{step: m.step}, a)
}

// noteHold records work that takes time or waits for a flag.
func (m *model) noteHold(step *Step, a action) {
	holds := step.Op.Delay > 0
	if step.Slots[program.Flag] != NoSlot {
		f := m.flagOf(step)
		holds = f.releasedBy(step) == nil
		if holds {
			f.unreleased = append(f.unreleased, flagWait{at: a.moment})
		}
	}
	if holds && m.holds.wanted {
		m.note(&m.holds.latest, a.moment)
	}
}

// mustBePending finds what holds up some work, if the step is a query that expects "not ready". A wait for a flag is
// surer than any delay, and of delays the longest is.
func (m *model) mustBePending(work clock) {
	if m.step.Op.Expect != program.Pending {
		return
	}
	var best *Step
	for _, hold := range m.holds.latest {
		if hold.tick > work.at(hold.lane) || m.now.follows(hold) {
			continue
		}
		if hold.step.Slots[program.Flag] == NoSlot {
			if best == nil || hold.step.Op.Delay > best.Op.Delay {
				best = hold.step
			}
		} else if f := m.flagOf(hold.step); f.releasedBy(hold.step) == nil {
			m.note(&f.queries, m.now.moment)
			best = hold.step
			break
		}
	}
	if best == nil {
		m.refuse("the work may have ended: put a delay ahead of it, or a wait for a flag that is set after the query")
	}
	m.HeldBy[m.step] = best
	if _, numbered := m.Holds[best]; !numbered {
		m.Holds[best] = len(m.Holds)
	}
}

// refuseEndlessWaits refuses a wait that can only expire. A flag-wait with no write at all is a plain delay.
func (m *model) refuseEndlessWaits() {
	for i := range m.handles {
		f, isFlag := m.handles[i].value.(*flag)
		if !isFlag {
			continue
		}
		for _, w := range f.unreleased {
			m.step = w.at.step
			if w.late != nil {
				m.refuse("the wait can only expire, as %s comes after its end", m.Describe(w.late))
			}
			if !f.lax {
				m.refuse("the wait can only expire, as nothing sets the flag to %d or more", m.step.Op.Value())
			}
		}
	}
}

// idleCheck refuses to look for an idle device where the program's own work may be running.
func (m *model) idleCheck() {
	if m.step.Op.Delay == 0 {
		m.refuse("an idle-check needs time to look")
	}
	for d, work := range m.issued {
		if d.number == m.t.device.number && !m.knows(work) {
			m.refuse("the program's own work may still be running: wait for it first")
		}
	}
	m.note(&m.idleChecks, m.now.moment)
}
