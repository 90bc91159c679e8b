package oracle

import (
	"fmt"
	"maps"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// model runs the threads in one order that their barriers allow. A program without races has the
// same outcome in every such order, and vector clocks find a race in any of them.
type model struct {
	*Schedule
	distrust
	threads []*thread
	// handles holds what each slot names now.
	handles []handle
	// lanes holds each lane's last tick.
	lanes  clock
	effort int

	nulls    map[int]*stream
	peers    map[[2]int]moment
	captures captures
	stamps   stampOrder
	// sharedStreams is filled when it is first needed.
	sharedStreams map[Slot]bool
	// observed holds the latest check or host function on each lane, and issued all work on each device.
	observed []moment
	issued   map[int]clock

	// The step that is being modelled, its thread, and its call as an action of that thread.
	step *Step
	t    *thread
	now  action
}

// A thread knows only what it has done itself or has learnt at a barrier. So when two threads share a
// stream, neither may count on the other's work being ahead of its own.
type thread struct {
	steps []Step
	next  int
	clock clock
	// queued holds, for each stream, the work that the thread knows to have been put on it.
	queued map[*stream]tail
	// issued holds the same for each device, and includes streams that have been destroyed.
	issued    map[int]clock
	perThread map[int]*stream
	device    int
	mode      uint32
	// called is set once the thread has called the runtime, and blocked while it waits for other threads.
	called, blocked bool
	// held is the net size of the thread's allocations on the host and on devices, and marks what it
	// was at the last memory-mark.
	held  [2]int64
	marks [2]*usage
}

// A handle is a name's current meaning.
type handle struct {
	Object
	guard guard
	value any
	// ended is the step that last destroyed the object.
	ended *Step
	// device is the one that was current when the object was made.
	device int
}

func (o Object) String() string { return fmt.Sprintf("%s %s", o.Class, o.Ref) }

// A phrase names what two operations race on, where that is no object.
type phrase string

func (p phrase) String() string { return string(p) }

func newModel(s *Schedule, d distrust) *model {
	m := &model{
		Schedule: s, distrust: d, handles: make([]handle, len(s.Objects)), lanes: make(clock, len(s.Threads)),
		nulls: map[int]*stream{}, peers: map[[2]int]moment{}, issued: map[int]clock{},
	}
	for i, o := range s.Objects {
		m.handles[i].Object = o
	}
	for _, t := range s.Threads {
		m.threads = append(m.threads, &thread{
			steps: t.Steps, queued: map[*stream]tail{}, issued: map[int]clock{}, perThread: map[int]*stream{},
		})
	}
	return m
}

func (m *model) run() {
	ready := make([]int, len(m.threads))
	for i := range ready {
		ready[i] = i
	}
	if len(ready) > 0 && m.Threads[0].Source.Name == program.SetupThread {
		if m.runToBarrier(0) {
			m.refuse("setup runs alone, so it can meet no other thread")
		}
		m.meet(ready)
	}
	waiting := map[Slot][]int{}
	for ; len(ready) > 0; ready = ready[1:] {
		if !m.runToBarrier(ready[0]) {
			continue
		}
		slot := m.step.Slots[program.BarrierName]
		waiting[slot] = append(waiting[slot], ready[0])
		if len(waiting[slot]) == m.Barriers[slot] {
			m.meet(waiting[slot])
			ready = append(ready, waiting[slot]...)
			delete(waiting, slot)
		}
	}
	if len(waiting) > 0 {
		m.deadlock(waiting)
	}
	m.finish()
}

// runToBarrier reports whether the thread stopped at a barrier rather than at its end.
func (m *model) runToBarrier(id int) bool {
	m.t = m.threads[id]
	for m.t.next < len(m.t.steps) {
		m.step = &m.t.steps[m.t.next]
		m.t.next++
		m.lanes[id]++
		m.now = action{moment{id, m.lanes[id], m.step}, m.t.clock}
		m.step.Device = uint8(m.t.device)
		m.apply()
		if m.t.blocked {
			return true
		}
		// A thread's first call may have to start the runtime.
		m.step.MayBlock = m.step.MayBlock || !m.t.called
		m.t.called = m.t.called || m.step.Op.Kind.Calls()
	}
	return false
}

func (m *model) barrier() { m.t.blocked = true }

// meet gives each thread what any of them knows. A thread's own tick enters its clock only here, since
// it can reach another thread in no other way.
func (m *model) meet(ids []int) {
	known := make(clock, len(m.threads))
	queued := map[*stream]tail{}
	issued := map[int]clock{}
	for _, id := range ids {
		known[id] = m.lanes[id]
	}
	for _, id := range ids {
		t := m.threads[id]
		known = m.join(known, t.clock)
		m.spend(mapEffort * len(t.queued))
		for s, q := range t.queued {
			if !s.destroyed {
				queued[s] = tail{clock: m.join(queued[s].clock, q.clock), lane: q.lane}
			}
		}
		for device, c := range t.issued {
			issued[device] = m.join(issued[device], c)
		}
	}
	for _, id := range ids {
		t := m.threads[id]
		t.blocked = false
		t.clock = known
		t.queued = maps.Clone(queued)
		t.issued = maps.Clone(issued)
	}
}

// mapEffort is the cost of visiting an entry of a map, in clock entries.
const mapEffort = 16

func (m *model) deadlock(waiting map[Slot][]int) {
	slot := slices.Min(slices.Collect(maps.Keys(waiting)))
	last := func(t *thread) *Step { return &t.steps[t.next-1] }
	stuck := last(m.threads[waiting[slot][0]])
	for id, t := range m.threads {
		meets := slices.ContainsFunc(t.steps, func(s Step) bool { return s.Slots[program.BarrierName] == slot })
		if !meets || slices.Contains(waiting[slot], id) {
			continue
		}
		state := "has ended after"
		if slices.Contains(waiting[last(t).Slots[program.BarrierName]], id) {
			state = "is waiting at"
		}
		panic(&Refusal{stuck.Op, fmt.Sprintf("the program deadlocks: %s waits for a thread that %s %s",
			m.Describe(stuck), state, m.Describe(last(t)))})
	}
}

func (m *model) refuse(format string, args ...any) {
	panic(&Refusal{m.step.Op, m.Describe(m.step) + ": " + fmt.Sprintf(format, args...)})
}

// failure unwinds a call that has failed as the program expects.
type failure struct{}

// fails ends the modelling of a call that the vendors say returns an error.
func (m *model) fails(code hipc.Code, format string, args ...any) {
	switch why := fmt.Sprintf(format, args...); m.step.Op.Expect {
	case program.AnyError, int(code):
		panic(failure{})
	case 0:
		m.refuse("the call must fail, as %s; if that is the point, add expect=error", why)
	default:
		m.refuse("the call must fail with error %d, as %s", code, why)
	}
}

func (m *model) apply() {
	if m.step.Op.Expect == 0 {
		m.dispatch()
		return
	}
	defer func() {
		if r := recover(); r != nil && r != (failure{}) {
			panic(r)
		}
	}()
	m.dispatch()
	m.refuse("nothing that the vendors document makes this call fail")
}

func (m *model) handle(role program.Role) *handle { return &m.handles[m.step.Slots[role]] }

// create gives a name to a new object.
func (m *model) create(role program.Role, value any) {
	h := m.handle(role)
	if m.step.Slots[role] <= PerThreadSlot {
		m.refuse("that stream always exists")
	}
	previous := h.guard.write.step
	m.write(&h.guard, m.now, h)
	if h.value != nil {
		m.refuse("%s exists already, since %s", h, m.Describe(previous))
	}
	h.value = value
	h.device = m.t.device
}

// use returns the object that a name stands for, which other threads may use at the same time.
func use[T any](m *model, role program.Role) *T {
	h := m.handle(role)
	m.read(&h.guard, m.now, h)
	switch {
	case h.value != nil:
	case h.ended != nil:
		m.refuse("%s no longer exists, after %s", h, m.Describe(h.ended))
	default:
		m.missing(role)
	}
	return h.value.(*T)
}

// missing refuses the use of a name that has had no object yet, which is a race if another thread makes one.
func (m *model) missing(role program.Role) {
	h := m.handle(role)
	for _, t := range m.threads {
		for i := t.next; i < len(t.steps) && t != m.t; i++ {
			if s := &t.steps[i]; creates(s) == m.step.Slots[role] {
				m.refuse("nothing orders it after %s, which creates %s", m.Describe(s), h)
			}
		}
	}
	m.refuse("%s has not been created", h)
}

// creates returns the slot of the object that a step makes.
func creates(s *Step) Slot {
	if role, ok := s.Op.Kind.Creates(); ok {
		return s.Slots[role]
	}
	return NoSlot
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
	h := m.handle(role)
	h.value = nil
	h.ended = m.step
	return value
}

// local refuses an object of a device other than the current one.
func (m *model) local(role program.Role, device int) {
	if device != m.t.device {
		m.refuse("%s belongs to device %d, and the thread is on device %d", m.handle(role), device, m.t.device)
	}
}
