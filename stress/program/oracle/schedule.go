// Package oracle predicts what a program must observe, from a happens-before model of the runtime.
//
// The model holds only orderings that the vendors document; docs/bugs.md lists them. A program whose outcome
// depends on any other is refused, so one that is accepted and then fails has met a faulty runtime or device.
package oracle

import (
	"fmt"
	"iter"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// Schedule is a program with its repeats and copies unrolled, and every outcome predicted.
type Schedule struct {
	Program *program.Program
	Threads []Thread
	// Objects lists every name. A step's slots index it.
	Objects []Object
	// Devices is the number of devices that the program needs.
	Devices int
	// Checks counts the kernels that check, Stamps the host functions and stamps, and Steps all steps.
	Checks, Stamps, Steps int
	// StampsDue counts the stamps that a round takes, over all launches of graphs.
	StampsDue uint64
	// Delays is the sum of the delays on streams, all of which one call may have to wait for.
	Delays time.Duration
	// Order lists the stamps that must be taken one before the other.
	Order []Before
	// Barriers holds the number of threads that meet at each barrier, by slot.
	Barriers map[Slot]int
	// KernelDevices has a bit for each device that runs a kernel without naming a module.
	KernelDevices uint64
	// Settle waits for the work that may be left when the threads end, and Release then frees what they
	// left behind. Both start and end on device 0. They are for making way for another round.
	Settle, Release []Step
	// Unobserved is set if checks or host functions may be among that work, so that Settle is needed
	// before their results are read.
	Unobserved bool
}

// All yields every step, thread by thread.
func (s *Schedule) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, t := range s.Threads {
			for i := range t.Steps {
				if !yield(&t.Steps[i]) {
					return
				}
			}
		}
	}
}

// Patience lengthens a hang timeout by the program's own delays, since streams and processes need not
// run concurrently, and by the time that the other processes take to start on the device, one by one.
func (s *Schedule) Patience(timeout time.Duration) time.Duration {
	const longest = 365 * 24 * time.Hour / program.MaxProcesses
	const startUp = 2 * time.Second
	processes := time.Duration(max(s.Program.Processes, 1))
	return timeout + min(s.Delays, longest)*processes + startUp*(processes-1)
}

// Thread is one host thread.
type Thread struct {
	Source *program.Thread
	// Copy says which of the source's copies this is.
	Copy  int
	Steps []Step
}

func (t *Thread) String() string {
	if t.Source.Copies > 1 {
		return fmt.Sprintf("%s[%d]", t.Source.Name, t.Copy)
	}
	return t.Source.Name
}

// Object is a name in the program.
type Object struct {
	Class program.Role
	Ref   program.Ref
}

// Slot is an index into [Schedule.Objects].
type Slot int32

// The slots that every schedule has.
const (
	// NoSlot stands for the null stream, the default pool and the default module too.
	NoSlot Slot = iota
	PerThreadSlot
)

// Memory is a type of allocation.
type Memory uint8

// The types.
const (
	DeviceMemory Memory = iota
	PoolMemory
	PinnedMemory
	PageableMemory
)

func (m Memory) onHost() bool { return m >= PinnedMemory }

// Content is predicted data: word j holds Base + Slope*j. Fills make a slope of 1 and memsets one of 0.
type Content struct{ Base, Slope uint32 }

// At returns the same data as seen from a byte offset.
func (c Content) At(offset uint64) Content {
	return Content{c.Base + c.Slope*uint32(offset/program.WordBytes), c.Slope}
}

// Step is one execution of an operation.
type Step struct {
	Op    *program.Op
	Slots [program.NumRoles]Slot
	// Thread indexes [Schedule.Threads].
	Thread int32
	// Cell numbers the step among the checks, or among the stamps.
	Cell int32
	// Bytes is the length of the range, or of the buffer, that the step works on.
	Bytes uint64
	// Data is what the step writes or must find, from the start of its range.
	Data Content
	// Writer is the step whose data a check must find.
	Writer *Step
	// Addend is what a transform adds to each word.
	Addend uint32
	// Runs counts the times that a check, host function or stamp runs. Only in a graph can it differ from 1.
	Runs uint32
	// Device is the thread's current device. To and From hold the buffers of a copy.
	Device, To, From uint8
	Direction        hipc.CopyKind
	Memory           Memory
	// Done is set on a query whose answer must be yes.
	Done bool
	// MayBlock is set on an asynchronous call that a runtime may still make the thread wait in.
	MayBlock bool
}

// Prompt reports whether the call is one that [program.Program.MaxLatency] bounds.
func (s *Step) Prompt() bool { return s.Op.Kind.Async() && !s.MayBlock }

// Geometry is the shape of the step's launch on a GPU. All its blocks fit on a device at once, so
// that a delay passes only once.
func (s *Step) Geometry() hipc.Geometry {
	const threads, wordsPerBlock, maxBlocks = 256, 4096, 128
	if s.Bytes == 0 {
		return hipc.Linear(1, 1)
	}
	return hipc.Linear(uint32(min((s.Bytes/program.WordBytes-1)/wordsPerBlock+1, maxBlocks)), threads)
}

// Before says that one stamp is taken before another.
type Before struct{ First, Second *Step }

// Describe names a step by its line, text and thread.
func (s *Schedule) Describe(step *Step) string {
	if step.Op.Line == AfterEnd {
		return fmt.Sprintf("`%s` (after the program's end)", step.Op)
	}
	return fmt.Sprintf("`%s` (line %d, thread %s)", step.Op, step.Op.Line, &s.Threads[step.Thread])
}

// Refusal is the error for a program that is itself at fault.
type Refusal struct {
	// Op is the operation that the model cannot accept. It is nil if the program is too large.
	Op      *program.Op
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Predict checks a program and predicts its outcome. Any error is a [*Refusal].
func Predict(p *program.Program) (*Schedule, error) { return predict(p, distrust{}) }

// SafeWithoutWaits reports whether a valid program would still touch only memory that is allocated,
// if the runtime ignored every event wait outside a capture.
func SafeWithoutWaits(p *program.Program) bool {
	without, err := predict(p, distrust{withoutWaits: true})
	if err != nil {
		return false
	}
	// What is left at the end is freed too, after only the waiting that the program seems to need.
	with, err := Predict(p)
	return err == nil && len(with.Settle) == len(without.Settle)
}

// SmallUpload bounds the copies that [SafeWithEarlyUploads] is about. NVIDIA's driver 580 misorders copies
// of up to 24 KiB, and this leaves a margin above that.
const SmallUpload = 64 << 10

// SafeWithEarlyUploads reports whether a valid program would still be right if a small asynchronous copy from
// pinned memory to the device read its source without regard to the null stream's rule.
func SafeWithEarlyUploads(p *program.Program) bool {
	_, err := predict(p, distrust{earlyUploads: true})
	return err == nil
}

// distrust lists the promises of the runtime that a prediction does not rely on.
type distrust struct{ withoutWaits, earlyUploads bool }

func predict(p *program.Program, d distrust) (s *Schedule, err error) {
	// The model's checks lie many calls deep, and each one ends the whole prediction.
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Refusal:
			s = nil
			err = r
		default:
			panic(r)
		}
	}()
	s = unroll(p)
	newModel(s, d).run()
	return s, nil
}
