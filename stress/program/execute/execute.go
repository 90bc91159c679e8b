// Package execute runs a predicted program in a worker, and checks what it observes.
package execute

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/worker"
	"hipstress/stress/worker/inject"
)

// Workload is the name that reports give to a program's work and faults.
const Workload = "program"

// ErrStopped ends a run whose fault, or whose reason for not testing, the worker has recorded. The process
// is then in no known state, so it must run nothing more.
var ErrStopped = errors.New("the program stopped")

// Machine runs programs one after another.
type Machine struct {
	w        *worker.Worker
	emulated bool
	// kernels holds the default module's kernels, by the runtime's index of the device.
	kernels map[int]*kernelSet
	images  sync.Map
	// pinned holds the results of checks, then the flags. Tasks holds a counter, then the host functions.
	pinned, tasks area
	pageable      pageableMemory
	// previous is the last round, whose objects are still to be released.
	previous *round
	rounds   uint64
	// NoteExpiry makes the report mention waits for flags that expired.
	NoteExpiry bool
	// Counts sums the work of the rounds that have ended.
	Counts report.Counts
}

// New returns a machine for a worker that is open.
func New(w *worker.Worker) *Machine {
	return &Machine{w: w, emulated: w.Backend.Name() == "cpu", kernels: map[int]*kernelSet{}}
}

// Fits returns why the worker's devices cannot run a program, or nil.
func (m *Machine) Fits(s *oracle.Schedule) error {
	if have := len(m.w.Selected); s.Devices > have {
		return fmt.Errorf("the program cannot run here: it needs %d devices, and has %d", s.Devices, have)
	}
	for op := range s.Program.All() {
		for _, d := range m.w.Selected {
			if d.NoPools != "" && op.Kind.UsesPools() {
				return fmt.Errorf(
					"the program cannot run here: line %d needs a memory pool, and %s",
					op.Line,
					d.NoPools,
				)
			}
		}
	}
	return nil
}

// A Run is rounds of one program on one choice of devices.
type Run struct {
	*Machine
	*oracle.Schedule
	// shift is the position among the selected devices of the program's device 0.
	shift  int
	target inject.Target
	// growth is the last round's leak, for as long as every round has had one.
	growth *report.Fault
	done   int
}

// Start prepares to run a program that fits, with its device 0 on the selected device at that position.
func (m *Machine) Start(s *oracle.Schedule, shift int) *Run {
	return &Run{Machine: m, Schedule: s, shift: shift, target: inject.Target{
		Victim: true, Unchecked: []string{waitKernel},
		SpareWaits: m.w.Plan.Inject != "" && !m.emulated && oracle.SafeWithoutWaits(s.Program),
	}}
}

func (r *Run) device(number int) *hipc.Device {
	return &r.w.Selected[(number+r.shift)%len(r.w.Selected)]
}

// round is the state that a round's threads share. The program's own ordering keeps them from racing on it.
type round struct {
	*Run
	salt uint32
	// values holds each slot's handle or address, and modules each loaded module's kernels.
	values   []uint64
	modules  map[oracle.Slot]*kernelSet
	barriers map[oracle.Slot]*barrier
	// stop is closed when a thread fails, to free those at barriers.
	stop    chan struct{}
	stopped atomic.Bool

	mu   sync.Mutex
	leak *report.Fault
}

// Round runs the program once. The only error is [ErrStopped].
func (r *Run) Round() error {
	if p := r.previous; p != nil {
		p.previous = nil
		if !p.Unobserved {
			p.epilogue(p.Settle)
		}
		p.epilogue(p.Release)
		if p.stopped.Load() {
			return ErrStopped
		}
	}
	now := r.newRound()
	if now.needsPrologue() {
		now.together(0, 1, func(t *thread) { t.prologue() })
	}
	if !now.stopped.Load() {
		now.reset()
		now.runThreads()
	}
	if r.Unobserved {
		now.epilogue(r.Settle)
	}
	if !now.stopped.Load() {
		now.verify()
	}
	if now.stopped.Load() {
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
// out what a runtime reserves once.
func (r *Run) Finish() error {
	if r.growth == nil {
		return nil
	}
	r.w.Fault(*r.growth)
	return ErrStopped
}

func (r *Run) newRound() *round {
	r.rounds++
	now := &round{
		Run:      r,
		values:   make([]uint64, len(r.Objects)),
		stop:     make(chan struct{}),
		modules:  map[oracle.Slot]*kernelSet{},
		barriers: make(map[oracle.Slot]*barrier, len(r.Barriers)),
		salt:     r.nextSalt(),
	}
	now.values[oracle.PerThreadSlot] = uint64(hipc.PerThreadStream)
	for slot, threads := range r.Barriers {
		now.barriers[slot] = newBarrier(threads)
	}
	for slot, o := range r.Objects {
		if o.Class == program.Module {
			now.modules[oracle.Slot(slot)] = &kernelSet{}
		}
	}
	return now
}

// nextSalt makes the next round's data its own, since memory often comes back with that of an earlier round or of
// another process.
func (r *Run) nextSalt() uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	seed := r.w.Plan.Seed
	distinct := seed ^ seed>>32 + r.rounds*program.MaxProcesses + uint64(r.w.Process)
	return uint32(distinct * goldenRatio >> 32)
}

func (r *round) runThreads() {
	first := 0
	if r.Threads[0].Source.Name == program.SetupThread {
		r.together(0, 1, func(t *thread) { t.run(r.Threads[0].Steps) })
		first++
	}
	start := newBarrier(len(r.Threads) - first)
	r.together(first, len(r.Threads), func(t *thread) {
		t.meet(start)
		t.run(r.Threads[t.index].Steps)
	})
}

func (r *round) epilogue(steps []oracle.Step) {
	if len(steps) > 0 {
		r.together(0, 1, func(t *thread) { t.run(steps) })
	}
}

// together runs body on new OS threads, so that none inherits a current device or a per-thread stream.
func (r *round) together(first, end int, body func(*thread)) {
	var all sync.WaitGroup
	for index := first; index < end && !r.stopped.Load(); index++ {
		all.Go(func() {
			t := &thread{round: r, index: index}
			err := r.w.Thread(index, r.device(0).Index, r.target, func(host *worker.Thread) error {
				// A thread starts on the runtime's device 0, which need not be the program's.
				t.Thread = host
				if r.device(0).Index != 0 {
					t.SetDevice(r.device(0).Index)
				}
				body(t)
				return t.Err()
			})
			if err != nil {
				r.w.Blame(err, t.placed)
				r.halt()
			}
			r.mu.Lock()
			r.Counts.Add(t.counts)
			r.mu.Unlock()
		})
	}
	all.Wait()
}

func (r *round) halt() {
	if !r.stopped.Swap(true) {
		close(r.stop)
	}
}

// A barrier lets its threads go on once all have arrived. It can be used again and again.
type barrier struct {
	mu               sync.Mutex
	threads, waiting int
	passed           chan struct{}
}

func newBarrier(threads int) *barrier { return &barrier{threads: threads, passed: make(chan struct{})} }

func (t *thread) meet(b *barrier) {
	b.mu.Lock()
	passed := b.passed
	b.waiting++
	if b.waiting == b.threads {
		close(passed)
		b.waiting = 0
		b.passed = make(chan struct{})
	}
	b.mu.Unlock()
	t.AtBarrier(func() {
		select {
		case <-passed:
		case <-t.stop:
		}
	})
}
