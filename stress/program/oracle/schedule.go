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
	// Processes has an entry for each of the program's roles, or one that all its processes follow.
	Processes []Process
	// Checks counts the kernels that check, Stamps the host functions and stamps, StandIns the kernels that stand in
	// for an application's, and Steps all steps.
	Checks, Stamps, StandIns, Steps int
	// Replays holds what each launch must find, for the checks in graphs where that varies.
	Replays map[*Step][]Expectation
	// HeldBy holds the step that keeps the work pending, for each query that expects so. Holds numbers those steps.
	HeldBy map[*Step]*Step
	Holds  map[*Step]int
	// FirstRace and Unsafe describe the first race on data, and on a release, that allow-races has let pass.
	FirstRace, Unsafe string
	// Delays is the sum of the delays on streams, all of which one call may have to wait for.
	Delays time.Duration
	// Order lists the stamps that must be taken one before the other.
	Order []Before
	// Barriers holds the number of threads that meet at each barrier, by slot.
	Barriers map[Slot]int

	slots map[Object]Slot
}

// Process is what differs between the processes of a program with roles.
type Process struct {
	// StampsDue counts the stamps that a round takes, over all launches of graphs.
	StampsDue uint64
	// KernelDevices has a bit for each device that runs a kernel without naming a module.
	KernelDevices uint64
	// These make way for another round, and each starts and ends on device 0. Settle waits for the work that may be
	// left when the threads end. Detach closes what the process has opened of other processes. Once all have done
	// that, Release frees what the threads left behind.
	Settle, Detach, Release []Step
	// Unobserved is set if checks or host functions may be among that work, so that Settle is needed
	// before their results are read.
	Unobserved bool
}

// ProcessOf returns the index in Processes of the one that runs a step.
func (s *Schedule) ProcessOf(step *Step) int { return s.Threads[step.Thread].Source.Process }

// SlotOf returns the slot of a buffer that is among the arguments of a step's kernel.
func (s *Schedule) SlotOf(step *Step, buffer program.Ref) Slot {
	t := &s.Threads[step.Thread]
	return s.slots[Object{program.Buffer, buffer.For(t.Copy, t.Source.Copies)}]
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
	processes := time.Duration(s.Program.ProcessCount())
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

// Slots holds the object that has each role in a step.
type Slots [program.NumRoles]Slot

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
	MappedMemory
	// OpenedMemory is another process's.
	OpenedMemory
)

func (m Memory) onHost() bool { return m == PinnedMemory || m == PageableMemory }

// Step is one execution of an operation.
type Step struct {
	Op *program.Op
	// Slots is shared between the steps that name the same objects.
	Slots *Slots
	// Thread indexes [Schedule.Threads].
	Thread int32
	// Cell numbers the step among the checks, among the stamps, or from 1 among the stand-ins.
	Cell int32
	// Earlier holds the cells of the stand-ins that must have ended before this one starts, and then zeros.
	Earlier [3]int32
	// Bytes is the length of the range, or of the buffer, that the step works on.
	Bytes uint64
	// Data is what the step writes or must find, from the start of its range.
	Data Content
	// Writer is the step whose data a check must find.
	Writer *Step
	// Addend is what a transform adds to each word.
	Addend uint32
	// Runs counts the times that work runs. Only in a graph can it differ from 1.
	Runs uint32
	// Device is the thread's current device. To and From hold the buffers of a copy.
	Device, To, From uint8
	Direction        hipc.CopyKind
	Memory           Memory
	// Done is set on a query whose answer must be yes.
	Done bool
	// MayBlock is set on an asynchronous call that a runtime may still make the thread wait in.
	MayBlock bool
	// Unchecked is set on a check whose data cannot be predicted, in a program that allows races.
	Unchecked bool
}

// Prompt reports whether the call is one that [program.Program.MaxLatency] bounds.
func (s *Step) Prompt() bool { return s.Op.Kind.Async() && !s.MayBlock }

// InWords reports whether the step's range consists of whole words of its data.
func (s *Step) InWords() bool {
	return (s.Op.Ref(program.Buffer).Offset|s.Bytes|uint64(s.Data.Phase))%program.WordBytes == 0
}

// residentBlocks fit on any device at once, so that a delay passes only once.
const residentBlocks = 128

// Geometry is the shape of the step's launch on a GPU.
func (s *Step) Geometry() hipc.Geometry {
	const threads, bytesPerBlock = 256, 16 << 10
	g := hipc.Linear(1, 1)
	if s.Bytes > 0 {
		g = hipc.Linear(uint32(min((s.Bytes-1)/bytesPerBlock+1, residentBlocks)), threads)
	}
	shape := s.Op.Detail().Shape
	if shape.Grid.Count() > 0 {
		g.Grid = hipc.Dim{X: shape.Grid[0], Y: shape.Grid[1]}
		g.GridZ = shape.Grid[2]
	}
	if shape.Block.Count() > 0 {
		g.Block = hipc.Dim{X: shape.Block[0], Y: shape.Block[1]}
		g.BlockZ = shape.Block[2]
	}
	g.SharedBytes = uint32(shape.SharedBytes)
	return g
}

// Before says that one host function or stamp ends before another begins.
type Before struct{ First, Second *Step }

// Describe names a step by its line, text and thread.
func (s *Schedule) Describe(step *Step) string {
	if step.Op.Line == AfterEnd {
		return fmt.Sprintf("`%s` (after the program's end)", step.Op)
	}
	return fmt.Sprintf("`%s` (line %d, thread %s)", step.Op, step.Op.Line, &s.Threads[step.Thread])
}
