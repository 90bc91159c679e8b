// Package program defines stream programs as plain data, with a text form of one operation to a line.
// Its sub-packages each do one thing to a program: predict, generate, minimise, export or execute it.
package program

import (
	"iter"
	"slices"
	"time"
)

// Limits on a program. Past one of them, it is refused.
const (
	MaxThreads   = 256
	MaxProcesses = 64
	MaxRounds    = 1_000_000_000
	// MaxSteps bounds the operations that one round executes, over all threads and repeats.
	MaxSteps   = 1 << 22
	MaxNesting = 8
	MaxDevices = 64
	// MaxBytes bounds the range that a kernel works on, so that a word's index fits in 32 bits.
	MaxBytes = 16 << 30
	// MaxDelay bounds every delay and deadline, so that no kernel can hold a device for long.
	MaxDelay = 10 * time.Second
)

// WordBytes is the unit in which kernels make and check data.
const WordBytes = 4

// Program is what some threads do to named streams, events and buffers.
type Program struct {
	// Processes is the number of processes that each run the whole program at once. Zero means one.
	Processes int
	// Rounds is the number of times that a process runs it, one after another. Zero means one.
	Rounds int
	// MaxLatency, if set, bounds how long an asynchronous call may take.
	MaxLatency time.Duration
	// Runtime, if set, is the one runtime whose promises the program relies on.
	Runtime Runtime
	// AllowRaces lets the program run where the oracle cannot predict it. What a race touches is not checked.
	AllowRaces bool
	// Roles names the processes of a program in which each has threads of its own.
	Roles   []string
	Threads []Thread
	// Params holds the `param` lines. Their values have been put in place, so they are not printed.
	Params []Param
	// Comment holds the lines of comment among the settings.
	Comment string
}

// Runtime is a vendor's runtime, by the name of its back end.
type Runtime string

// The runtimes.
const (
	HIP  Runtime = "hip"
	CUDA Runtime = "cuda"
)

// ProcessCount is the number of processes that run the program.
func (p *Program) ProcessCount() int { return max(p.Processes, len(p.Roles), 1) }

// SetupThread is the name of the thread that finishes before the others start.
const SetupThread = "setup"

// Thread is a list of operations that one or more host threads run.
type Thread struct {
	Name string
	// Copies is the number of host threads. It is at least 1.
	Copies int
	// Process indexes [Program.Roles], and is zero if there are none.
	Process int
	Ops     []Op
	// Comment holds the lines of comment above the thread.
	Comment string
}

// All yields each operation in the order of the text, a repeat before its body.
func (p *Program) All() iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for i := range p.Threads {
			if !walk(p.Threads[i].Ops, yield) {
				return
			}
		}
	}
}

func walk(ops []Op, yield func(*Op) bool) bool {
	for i := range ops {
		if !yield(&ops[i]) || !walk(ops[i].Body, yield) {
			return false
		}
	}
	return true
}

// Len counts the operations in the text.
func (p *Program) Len() (n int) {
	for range p.All() {
		n++
	}
	return n
}

// Steps counts the operations that one round executes, over all threads and repeats. Past [MaxSteps],
// it returns a number that is only known to be too large.
func (p *Program) Steps() (n int) {
	for _, t := range p.Threads {
		n += t.Copies * countSteps(t.Ops)
	}
	return n
}

func countSteps(ops []Op) (n int) {
	for i := range ops {
		steps := 1
		if ops[i].Kind == Repeat {
			steps = ops[i].Number * countSteps(ops[i].Body)
		}
		n = min(n+steps, MaxSteps+1)
	}
	return n
}

// Clone returns a copy that shares nothing with p.
func (p *Program) Clone() *Program {
	q := *p
	q.Roles = slices.Clone(p.Roles)
	q.Threads = slices.Clone(p.Threads)
	for i := range q.Threads {
		q.Threads[i].Ops = cloneOps(q.Threads[i].Ops)
	}
	return &q
}

func cloneOps(ops []Op) []Op {
	ops = slices.Clone(ops)
	for i := range ops {
		ops[i].Body = cloneOps(ops[i].Body)
	}
	return ops
}
