package oracle

import (
	"fmt"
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
	// ready holds the threads that can run, and waiting those at each barrier.
	ready   []*thread
	waiting map[Slot][]*thread
	// handles holds what each slot names now.
	handles []handle
	// lanes holds each lane's last tick.
	lanes  clock
	effort int

	nulls    map[device]*stream
	peers    map[[2]device]moment
	captures captures
	// stamps and standIns hold the host functions and the stand-in kernels of each process.
	stamps, standIns []sequences
	// sharedStreams and creators are filled when they are first needed.
	sharedStreams map[Slot]bool
	creators      map[Slot][]*Step
	// observed holds the latest check or host function on each lane, and issued all work on each device.
	observed []moment
	issued   map[device]clock
	// held is the net size of the program's allocations, on the host and on devices.
	held [2]int64
	// relative holds the live buffers whose size depends on the device.
	relative []*buffer
	replays  map[*Step]*replay
	holds    holds
	races    races
	// idleChecks holds the latest of each thread. All later work has to follow them.
	idleChecks []moment

	refusals Refusals
	// refused holds the operations that have been refused, and suspect the objects that those left in doubt.
	refused map[*program.Op]bool
	suspect map[Slot]bool

	// The step that is being modelled, its thread, and its call as an action of that thread.
	step *Step
	t    *thread
	now  action
}

// A phrase names what two operations race on, where that is no object.
type phrase string

func (p phrase) String() string { return string(p) }

func newModel(s *Schedule, d distrust) *model {
	m := &model{
		Schedule: s,
		distrust: d,
		waiting:  map[Slot][]*thread{},
		handles:  make([]handle, len(s.Objects)),
		lanes:    make(clock, len(s.Threads)),
		nulls:    map[device]*stream{},
		peers:    map[[2]device]moment{},
		stamps:   make([]sequences, len(s.Processes)),
		standIns: make([]sequences, len(s.Processes)),
		issued:   map[device]clock{},
		replays:  map[*Step]*replay{},
		refused:  map[*program.Op]bool{},
		suspect:  map[Slot]bool{},
	}
	for i, o := range s.Objects {
		m.handles[i].Object = o
	}
	for id, t := range s.Threads {
		m.threads = append(m.threads, &thread{
			knowledge: newKnowledge(),
			id:        id,
			steps:     t.Steps,
			perThread: map[device]*stream{},
			device:    device{process: t.Source.Process},
		})
	}
	m.prepareFlags()
	return m
}

// process is the one that runs the current step.
func (m *model) process() *Process { return &m.Processes[m.t.device.process] }

func (m *model) refuse(format string, args ...any) {
	panic(&Refusal{Op: m.step.Op, Message: m.Describe(m.step) + ": " + fmt.Sprintf(format, args...)})
}

// failure unwinds a call that has failed as the program expects.
type failure struct{}

// anyCode stands for an error whose number differs between the runtimes.
const anyCode hipc.Code = 0

// fails ends the modelling of a call that the vendors say returns an error.
func (m *model) fails(code hipc.Code, format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	op := m.step.Op
	switch {
	case !op.MustFail():
		m.refuse("the call must fail, as %s; if that is the point, add expect=error", why)
	case op.Expect != program.AnyError && op.Expect != int(code) && code != anyCode:
		m.refuse("the call must fail with %s, as %s", program.OutcomeName(int(code)), why)
	}
	panic(failure{})
}

// apply models one step. If the step is refused, the model goes on without it, to find the program's other mistakes.
func (m *model) apply() {
	defer func() {
		switch r := recover().(type) {
		case nil, failure:
		case *Refusal:
			if r.Op == nil {
				panic(r)
			}
			m.addRefusal(r)
		default:
			panic(r)
		}
	}()
	m.checkExpectation()
	m.dispatch()
	if m.step.Op.MustFail() {
		m.refuse("nothing that the vendors document makes this call fail")
	}
}

func (m *model) checkExpectation() {
	op := m.step.Op
	if op.Expect == program.Pending && op.Kind != program.StreamQuery && op.Kind != program.EventQuery {
		m.refuse("expect=not-ready is for stream-query and event-query")
	}
	if op.Expect == program.Released && op.Kind != program.FlagWait && op.Kind != program.WaitValue {
		m.refuse("expect=released is for flag-wait and wait-value")
	}
}

func (m *model) addRefusal(r *Refusal) {
	inDoubt := func(slot Slot) bool { return m.suspect[slot] }
	r.Consequent = slices.ContainsFunc(m.step.Slots[:], inDoubt)
	kind := m.step.Op.Kind
	for role, slot := range m.step.Slots {
		role := program.Role(role)
		changed := kind.Creates(role) || kind.Destroys(role) || role == program.Buffer || kind == program.CaptureBegin
		if changed && slot > PerThreadSlot {
			m.suspect[slot] = true
		}
	}
	if !m.refused[r.Op] {
		m.refused[r.Op] = true
		m.refusals = append(m.refusals, r)
	}
}
