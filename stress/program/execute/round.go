package execute

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/worker"
)

// round is the state that a round's threads share. The program's own ordering keeps them from racing on it.
type round struct {
	*Run
	salt uint32
	// values holds each slot's handle or address, and modules each loaded module's kernels.
	values  []uint64
	modules []*kernelSet
	board   board
	stopped atomic.Bool

	mu   sync.Mutex
	leak *report.Fault
	// deadlines holds the timers of the waits for each flag's value.
	deadlines map[*flag][]*deadline
	// exported holds the file descriptors that the round has made.
	exported []int
}

func (r *Run) newRound() *round {
	r.rounds++
	now := &round{
		Run:       r,
		salt:      r.nextSalt(),
		values:    make([]uint64, len(r.Objects)),
		modules:   make([]*kernelSet, len(r.Objects)),
		deadlines: map[*flag][]*deadline{},
	}
	now.values[oracle.PerThreadSlot] = uint64(hipc.PerThreadStream)
	if r.hasRoles() {
		now.board = r.peers.board(r.Schedule)
	} else {
		now.board = board{make([]cell, len(r.Objects)), make([]atomic.Int64, len(r.Holds))}
	}
	return now
}

// nextSalt makes the next round's data its own, since memory often comes back with that of an earlier round or of
// another process. Processes with roles check each other's data, so they have the same.
func (r *Run) nextSalt() uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	seed := r.w.Plan.Seed
	distinct := seed ^ seed>>32 + r.rounds*program.MaxProcesses + uint64(r.w.Process-r.role)
	return uint32(distinct * goldenRatio >> 32)
}

// run reports whether the round went well.
func (r *round) run() bool {
	if r.needsPrologue() {
		r.together(r.first, r.first+1, (*thread).prologue)
	}
	if r.stopped.Load() {
		return false
	}
	r.reset()
	r.meetPeers()
	r.runThreads()
	// A process must not end while its queued work, or another process, still uses what they share.
	if r.process().Unobserved || r.hasRoles() {
		r.epilogue(r.process().Settle)
	}
	if !r.stopped.Load() {
		r.cancelDeadlines(nil)
		r.verify()
	}
	r.meetPeers()
	return !r.stopped.Load()
}

// cleanUp releases what the round has left, and reports whether that went well.
func (r *round) cleanUp() bool {
	if !r.process().Unobserved && !r.hasRoles() {
		r.epilogue(r.process().Settle)
	}
	r.epilogue(r.process().Detach)
	r.meetPeers()
	r.epilogue(r.process().Release)
	for _, descriptor := range r.exported {
		if r.hasRoles() {
			r.peers.offered.Delete(int32(descriptor))
		}
		_ = unix.Close(descriptor) // Nothing was written through it.
	}
	return !r.stopped.Load()
}

func (r *round) meetPeers() {
	if r.hasRoles() && !r.stopped.Load() && !r.peers.meet() {
		r.halt()
	}
}

func (r *round) runThreads() {
	first := r.first
	if r.Threads[first].Source.Name == program.SetupThread {
		r.together(first, first+1, func(t *thread) { t.run(r.Threads[t.index].Steps) })
		first++
	}
	start := new(counter)
	r.together(first, r.end, func(t *thread) {
		t.meet(start, r.end-first)
		t.run(r.Threads[t.index].Steps)
	})
}

func (r *round) epilogue(steps []oracle.Step) {
	if len(steps) > 0 {
		r.together(r.first, r.first+1, func(t *thread) { t.run(steps) })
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

// halt stops the round's threads, and those of the other processes, at their next step.
func (r *round) halt() {
	if r.stopped.Swap(true) {
		return
	}
	if r.hasRoles() {
		r.peers.control.failed.Store(true)
	}
	r.releaseWaits()
}
