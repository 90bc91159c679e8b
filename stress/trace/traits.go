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

	// OnlyKernels says that the format cannot show anything else.
	OnlyKernels bool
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
	// MergesBuiltinStreams says that the null streams and per-thread streams all have the number zero.
	MergesBuiltinStreams bool
	// RuntimeDeviceNumbers says that devices have the numbers that the traced process knew them by.
	RuntimeDeviceNumbers bool
	// FilePerProcess says that the tool writes files for every process that it follows, even one that uses no GPU.
	FilePerProcess bool
}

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
