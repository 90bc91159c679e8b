package trace

import (
	"errors"
	"fmt"
)

// Format names a tool's way of writing a trace. It is for people: code asks the [Traits].
type Format string

// Clock is what a trace's timestamps count.
type Clock uint8

// The clocks.
const (
	// BootClock is CLOCK_BOOTTIME, which the ledger has also read.
	BootClock Clock = iota + 1
	// MonotonicClock is CLOCK_MONOTONIC, and WallClock counts from 1970.
	MonotonicClock
	WallClock
	// OwnClock has an origin of the tracer's choosing and may drift, so it has to be fitted to the ledger's.
	OwnClock
	// LaunchOrder is for a profiler that runs one kernel at a time and gives no timestamps. A record's Correlation
	// is then the number of its launch, and its End is its duration or zero.
	LaunchOrder
)

// GridUnit is what a kernel's grid counts.
type GridUnit uint8

// The units.
const (
	GridInBlocks GridUnit = iota + 1
	GridInThreads
)

// Traits are the habits of a tool and its format. Each reader declares them, and they are all that the users of a
// trace need to know about where it came from.
type Traits struct {
	Format Format
	Clock  Clock
	Grid   GridUnit

	// TimeStep is the unit to which timestamps are cut down, in nanoseconds, if it is larger than 1.
	TimeStep int64
	// SharedStep is the unit to which sizes of shared memory are rounded up, if they are.
	SharedStep uint32

	// CannotShow holds the kinds that the tool does not record, whatever its options.
	CannotShow [NumKinds]bool
	// OnlyCalls, if set, names the only functions whose calls the tool records. Each stands for its variants too.
	OnlyCalls []string
	// AlwaysCovers holds the kinds that the tool records whenever it records anything.
	AlwaysCovers [NumKinds]bool
	// Options names the tool's option that turns on each kind, for advice.
	Options [NumKinds]string
	// GraphNodesOption names the option that gives a record for each node of a graph in place of one for the launch.
	GraphNodesOption string

	// RuntimeKernels says that the memsets and copies that HIP does with kernels of its own show as those kernels.
	RuntimeKernels bool
	// SplitsCopies says that a copy or memset that the runtime does in pieces has a record for each piece.
	SplitsCopies bool
	// RepeatsCopySize says that each of those pieces has the size of the whole.
	RepeatsCopySize bool
	// UnsureDirections says that a copy to or from pinned memory may show as one from device to device.
	UnsureDirections bool
	// BareNodes says that the nodes of graphs may have neither geometry nor size.
	BareNodes bool
	// UnnamedMarkers says that ranges have lost their messages.
	UnnamedMarkers bool
	// InheritsRangeIDs says that, when calls are not traced, work may have the correlation id of an open range.
	InheritsRangeIDs bool
	// Pauses says that the tool records nothing while the program has paused it.
	Pauses bool
	// ReusesStreams says that a new stream gets the number of a destroyed one if the runtime reuses its handle.
	ReusesStreams bool
	// MergesBuiltinStreams says that the null streams and per-thread streams all have the number zero.
	MergesBuiltinStreams bool
	// RuntimeDeviceNumbers says that devices have the numbers that the traced process knew them by.
	RuntimeDeviceNumbers bool
	// FilePerProcess says that the tool writes files for every process that it follows, even one that uses no GPU.
	FilePerProcess bool
}

// allButKernels is [Traits.CannotShow] for a profiler of kernels.
var allButKernels = [NumKinds]bool{Copy: true, Memset: true, Graph: true, Call: true, Marker: true}

// OnlyKernels reports whether the tool shows nothing else.
func (t *Traits) OnlyKernels() bool { return t.CannotShow == allButKernels }

// Validate refuses traits that leave open what has no safe default.
func (t *Traits) Validate() error {
	switch {
	case t.Format == "":
		return errors.New("the reader of a trace did not name its format")
	case t.Clock == 0:
		return fmt.Errorf("the reader of %s did not declare its clock", t.Format)
	case t.Grid == 0:
		return fmt.Errorf("the reader of %s did not declare the unit of its grids", t.Format)
	default:
		return nil
	}
}
