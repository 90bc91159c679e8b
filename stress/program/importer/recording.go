package importer

import (
	"time"

	"hipstress/stress/program"
)

// Recording is the runtime calls of one process, in the order in which they began, whatever they were read from.
type Recording struct {
	// Process tells the process from the others in the same files. It is empty if the files do not say.
	Process string
	// Runtime is empty if the files do not show whose runtime it was.
	Runtime program.Runtime
	calls   []call
	kernels kernelTable
	// streams says how some streams were created, by their handles, where the calls that did so do not.
	streams map[uint64]streamSettings
	// unreturnedOthers names the functions that never returned, and for which an import has no operation.
	unreturnedOthers []string
	// Account counts the calls that a program cannot hold, and what had to be guessed.
	Account Account
}

type streamSettings struct {
	flags    uint32
	priority int32
}

// Len counts the calls that a program could hold.
func (r *Recording) Len() int { return len(r.calls) }

// Hangs reports whether one of the calls never returned.
func (r *Recording) Hangs() bool {
	for i := range r.calls {
		if r.calls[i].end == never {
			return true
		}
	}
	return len(r.unreturnedOthers) > 0
}

// never is the end of a call that had not returned when the recording ended.
const never = 1<<63 - 1

// Handles of streams that always exist. No stream that is created has one of them.
const (
	nullStream      = 0
	perThreadStream = 2
)

// unknownHandle is the handle of an object that a call uses or destroys, if the recording does not show which.
const unknownHandle = 1<<64 - 1

// call is one runtime call. Its kind says which fields it uses.
type call struct {
	kind program.Kind
	// index is the call's place in the recording. It is set by [resolve].
	index int32
	// to and from say where a copy's or a memset's memory is, for when no allocation holds its address.
	to, from space
	// device is the thread's current device, by the recording's number.
	device int16
	flags  uint32
	thread int32
	// number is a priority, a byte, a value or a device, or a kernel's index in the recording's table.
	number int32
	// start and end are nanoseconds on any one clock.
	start, end int64
	bytes      uint64
	// handles has, by place, the handle of each object or the address of each buffer. A call that creates an object
	// has zero for it if the recording does not show the handle.
	handles [places]uint64
	// objects is filled in from the handles by [resolve]. A buffer's handle then becomes its offset.
	objects [places]objectID
	// rows is set for a copy of rows, each of which has so many bytes.
	rows *program.Rows
}

// The places of a call's objects. [placeRoles] says what the last two hold for each kind.
const (
	streamPlace = iota
	firstPlace
	secondPlace
	places
)

// noRole marks a place that a kind does not use.
const noRole = program.NumRoles

// placeRoles returns the role that the object in each place has in an operation.
func placeRoles(kind program.Kind) [places]program.Role {
	roles := [places]program.Role{noRole, noRole, noRole}
	//exhaustive:ignore // The other kinds that are imported have no objects.
	switch kind {
	case program.StreamCreate, program.StreamDestroy, program.StreamSync, program.StreamPoll, program.StreamQuery,
		program.StandIn, program.HostFunc, program.StreamCallback, program.CaptureBegin:
		roles[streamPlace] = program.Stream
	case program.EventCreate, program.EventDestroy, program.EventSync, program.EventPoll, program.EventQuery:
		roles[firstPlace] = program.Event
	case program.EventElapsed:
		roles = [places]program.Role{noRole, program.Event, program.Since}
	case program.Record, program.Wait:
		roles = [places]program.Role{program.Stream, program.Event, noRole}
	case program.WriteValue, program.WaitValue:
		roles = [places]program.Role{program.Stream, program.Flag, noRole}
	case program.Malloc, program.MallocPinned, program.MallocPageable, program.Free, program.Register,
		program.Unregister, program.Memset:
		roles[firstPlace] = program.Buffer
	case program.MallocAsync:
		roles = [places]program.Role{program.Stream, program.Buffer, program.Pool}
	case program.FreeAsync, program.MemsetAsync:
		roles = [places]program.Role{program.Stream, program.Buffer, noRole}
	case program.Copy:
		roles = [places]program.Role{noRole, program.Buffer, program.Source}
	case program.CopyAsync, program.Copy2D:
		roles = [places]program.Role{program.Stream, program.Buffer, program.Source}
	case program.PoolCreate, program.PoolDestroy:
		roles[firstPlace] = program.Pool
	case program.ModuleLoad, program.ModuleUnload:
		roles[firstPlace] = program.Module
	case program.CaptureEnd:
		roles = [places]program.Role{program.Stream, program.Graph, noRole}
	case program.GraphInstantiate:
		roles = [places]program.Role{noRole, program.Exec, program.Graph}
	case program.GraphDestroy:
		roles[firstPlace] = program.Graph
	case program.GraphLaunch:
		roles = [places]program.Role{program.Stream, program.Exec, noRole}
	case program.ExecDestroy:
		roles[firstPlace] = program.Exec
	case program.Signal, program.Await:
		roles[firstPlace] = program.SignalName
	}
	return roles
}

// thenWait returns a wait for the call's stream that the call's thread makes as soon as the call has returned.
func (c *call) thenWait() call {
	wait := call{kind: program.StreamSync, thread: c.thread, device: c.device, start: c.end, end: c.end}
	wait.handles[streamPlace] = c.handles[streamPlace]
	return wait
}

func movesBytes(kind program.Kind) bool {
	return kind.Copies() || kind == program.Memset || kind == program.MemsetAsync
}

// pollFor returns the kind that stands for a query whose answer was yes. Its caller goes on knowing that the work has
// ended, and so must the program.
func pollFor(query program.Kind) program.Kind {
	if query == program.StreamQuery {
		return program.StreamPoll
	}
	return program.EventPoll
}

// extent is the number of bytes that a call spans in the buffer at a place.
func (c *call) extent(place int) uint64 {
	if c.rows == nil {
		return c.bytes
	}
	pitch := c.rows.ToPitch
	if place == secondPlace {
		pitch = c.rows.FromPitch
	}
	return max(pitch, c.bytes)*(c.rows.Count-1) + c.bytes
}

// space is a kind of memory.
type space uint8

// The spaces.
const (
	onDevice space = iota
	pinned
	pageable
)

// kernel is a kernel with one geometry.
type kernel struct {
	name  string
	shape program.Shape
}

// kernelTable numbers the kernels of a recording, and sums up their times.
type kernelTable struct {
	indexes map[kernel]int32
	entries []kernelEntry
}

type kernelEntry struct {
	kernel
	// total is the time of those of its launches that were timed.
	total time.Duration
	timed int64
}

// add counts a launch, and returns the kernel's index. A duration of zero is one that is not known.
func (t *kernelTable) add(k kernel, duration time.Duration) int32 {
	index, known := t.indexes[k]
	if !known {
		if t.indexes == nil {
			t.indexes = map[kernel]int32{}
		}
		index = int32(len(t.entries))
		t.indexes[k] = index
		t.entries = append(t.entries, kernelEntry{kernel: k})
	}
	if duration > 0 {
		t.entries[index].total += duration
		t.entries[index].timed++
	}
	return index
}

// threadNumbers gives a recording's threads numbers from 0, in the order of their first calls.
type threadNumbers map[int64]int32

func (numbers threadNumbers) of(id int64) int32 {
	number, known := numbers[id]
	if !known {
		number = int32(len(numbers))
		numbers[id] = number
	}
	return number
}
