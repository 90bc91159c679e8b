// Package execute runs a predicted program in a worker, and checks what it observes.
package execute

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/worker"
	"hipstress/stress/worker/inject"
)

// Workload is the name that reports give to a program's work and faults.
const Workload = "program"

// ErrStopped ends a run whose fault, or whose reason for not testing, a worker has recorded. The process
// is then in no known state, so it must run nothing more.
var ErrStopped = errors.New("the program stopped")

// Machine runs programs one after another.
type Machine struct {
	w        *worker.Worker
	emulated bool
	// kernels holds the default module's kernels, by the runtime's index of the device.
	kernels map[int]*kernelSet
	images  sync.Map
	// pinned holds what kernels and the host tell each other. Tasks holds a counter, then the host functions.
	pinned, tasks area
	pageable      pageableMemory
	// peers is nil unless the machine has joined other processes.
	peers *peers
	// previous is the last round, whose objects are still to be released.
	previous *round
	rounds   uint64
	// NoteExpiry makes the report mention waits for flags that expired, and queries that came too late to tell.
	NoteExpiry bool
	// Load returns how busy a GPU is now, in percent. A program with an idle-check needs it.
	Load func(*hipc.Device) (float64, error)
	// Counts sums the work of the rounds that have ended.
	Counts report.Counts
}

// New returns a machine for a worker that is open.
func New(w *worker.Worker) *Machine {
	return &Machine{w: w, emulated: w.Backend.Name() == "cpu", kernels: map[int]*kernelSet{}}
}

// Join connects the machine to those of the job's other processes, for programs with so many roles.
func (m *Machine) Join(roles int) (err error) {
	if roles > 1 {
		m.peers, err = joinPeers(m.w, roles)
	}
	return err
}

// Agree reports whether to go on, which with roles takes every process's consent. Each must ask as often.
func (m *Machine) Agree(wants bool) bool {
	if m.peers == nil {
		return wants
	}
	return m.peers.agree(wants)
}

// Fits returns why the worker's devices cannot run a program, or nil.
func (m *Machine) Fits(s *oracle.Schedule) error {
	if err := m.lacks(s); err != nil {
		return fmt.Errorf("the program cannot run here: %w", err)
	}
	return nil
}

func (m *Machine) lacks(s *oracle.Schedule) error {
	if have := len(m.w.Selected); s.Devices > have {
		return fmt.Errorf("it needs %d devices, and has %d", s.Devices, have)
	}
	// The emulator keeps the promises of both runtimes.
	if runtime := string(s.Program.Runtime); runtime != "" && runtime != m.w.Backend.Name() && !m.emulated {
		return fmt.Errorf("it says `runtime %s`, and the back end is %s", runtime, m.w.Backend.Name())
	}
	if len(s.Processes) > 1 && boardBytes(s) > spaceBytes {
		return errors.New("it has too many names for its processes to share")
	}
	for op := range s.Program.All() {
		for _, d := range m.w.Selected {
			if d.NoPools != "" && op.Kind.UsesPools() {
				return fmt.Errorf("line %d needs a memory pool, and %s", op.Line, d.NoPools)
			}
		}
		if file := op.Detail().Text; op.Kind == program.ModuleLoad && file != "" {
			if _, err := os.Stat(file); err != nil {
				return fmt.Errorf("line %d: %w", op.Line, err)
			}
			if m.emulated {
				return fmt.Errorf("line %d loads a GPU's code, which the emulator cannot run", op.Line)
			}
		}
	}
	return nil
}

// A Run is rounds of one program on one choice of devices.
type Run struct {
	*Machine
	*oracle.Schedule
	layout layout
	// role indexes the schedule's processes, and first and end bound that one's threads.
	role, first, end int
	// shift is the position among the selected devices of the program's device 0.
	shift  int
	target inject.Target
	// growth is the last round's leak, for as long as every round has had one.
	growth *report.Fault
	done   int
}

// Start prepares to run a program that fits, with its device 0 on the selected device at that position.
func (m *Machine) Start(s *oracle.Schedule, shift int) *Run {
	r := &Run{Machine: m, Schedule: s, layout: newLayout(s), shift: shift}
	r.target = inject.Target{
		Victim:     true,
		Unchecked:  []string{waitKernel, standInKernel, oracle.BuiltInKernel},
		SpareWaits: m.w.Plan.Inject != "" && !m.emulated && oracle.SafeWithoutWaits(s.Program),
	}
	if r.hasRoles() {
		r.role = m.w.Process
	}
	for _, t := range s.Threads {
		if t.Source.Process < r.role {
			r.first++
		}
		if t.Source.Process <= r.role {
			r.end++
		}
	}
	return r
}

func (r *Run) hasRoles() bool { return len(r.Processes) > 1 }

func (r *Run) process() *oracle.Process { return &r.Processes[r.role] }

// ownSteps yields the steps of this process.
func (r *Run) ownSteps(yield func(*oracle.Step) bool) {
	for _, t := range r.Threads[r.first:r.end] {
		for i := range t.Steps {
			if !yield(&t.Steps[i]) {
				return
			}
		}
	}
}

func (r *Run) device(number int) *hipc.Device {
	return &r.w.Selected[(number+r.shift)%len(r.w.Selected)]
}

// Round runs the program once. The only error is [ErrStopped].
func (r *Run) Round() error {
	if r.previous != nil && !r.previous.cleanUp() {
		return ErrStopped
	}
	r.previous = nil
	now := r.newRound()
	if !now.run() {
		return ErrStopped
	}
	if r.done == 0 || r.growth != nil {
		r.growth = now.leak
	}
	r.done++
	r.previous = now
	r.Counts.Iterations++
	return nil
}

// Finish ends a run whose rounds all went well. Growth is a fault only if every round had it, which leaves
// out what a runtime reserves once. So a run too short to tell those apart gets further rounds.
func (r *Run) Finish() error {
	const fewestRounds = 3
	for r.done < fewestRounds && !r.Agree(r.growth == nil) {
		if err := r.Round(); err != nil {
			return err
		}
	}
	if r.growth == nil {
		return nil
	}
	r.w.Fault(*r.growth)
	return ErrStopped
}
