// Package plan holds what a run is to do, as plain data. Flags and a scenario make a plan, and the
// supervisor hands it to worker processes as JSON.
package plan

import (
	"time"
)

// Defaults, for what neither a scenario nor a flag sets.
const (
	DefaultThreads  = 4
	DefaultStreams  = 4
	DefaultElements = 4096 * 2048
	DefaultTimeout  = 60 * time.Second
)

// Limits, well above what a runtime can use.
const (
	MaxDevices  = 1024
	MaxThreads  = 1024
	MaxStreams  = 1024
	MaxElements = 1 << 40
)

// Plan is one run.
type Plan struct {
	// Scenario is the name that reports show.
	Scenario string
	// Backend is "gpu", "hip", "cuda", "cpu" or "any".
	Backend string
	// Devices selects by index, UUID or PCI address. Empty selects all that are visible.
	Devices []string
	// ExpectDevices makes fewer visible devices a fault.
	ExpectDevices int
	Seed          uint64
	// Timeout is how long a thread may go without progress before that is a hang.
	Timeout time.Duration
	// Deadline, if set, ends the whole run by force.
	Deadline time.Duration
	FailFast bool
	// Inject names a fault to plant.
	Inject string
	// BurnIn gives each device a worker process of its own, and never falls back on the emulator.
	BurnIn bool
	// Env is added to the workers' environment.
	Env map[string]string
	// SingleProcess runs the worker inside the supervisor's process.
	SingleProcess bool
	// InHost is set when hipstress runs as a library, in a process that is not its own.
	InHost bool `json:",omitempty"`
	// HoldOnHang leaves a worker that hangs alive, for a debugger, until the run is interrupted.
	HoldOnHang bool

	// Settings holds what a scenario's phases were given, in the spelling that reports save.
	Settings map[string]string
	// Health holds the limits on sensors and counters. Only runs of a scenario have it.
	Health *Health
	// Expect, if set, is the acceptance sheet that the node is held to.
	Expect *Expect
	// Ledger, if set, is the path of the file in which workers record their runtime calls.
	Ledger string

	// Job says what the run does, and so which of the parts below it has.
	Job     Job
	Phases  []Phase
	Program *Program
	Cells   []Cell
	Fuzz    *Fuzz
	Search  *Search
	Bench   *Bench
}

// Phase is a stretch of a run with one mix of workloads. It ends after Iterations or Duration,
// whichever comes first. Zero means no such limit, and at least one of the two is set.
type Phase struct {
	Name string
	// Idle is set for a phase that has only a Duration, and puts no load on the devices.
	Idle      bool
	Workloads []Use
	// Threads counts threads over all devices. Zero is ThreadsPerDevice for each device if that is
	// set, and otherwise DefaultThreads, or one for each device if that is more.
	Threads          int
	ThreadsPerDevice int
	// Streams counts the streams of each thread.
	Streams int
	// Priorities are dealt to each thread's streams in turn. A smaller number is a higher priority.
	Priorities []int
	// Iterations counts the times that each stream runs each workload.
	Iterations uint64
	Duration   time.Duration
	Elements   uint64
	// Pulse is the period of a square wave of load and idleness. Zero is a steady load.
	Pulse time.Duration
	// SpareDevices lets devices go unused when there are fewer threads than devices.
	SpareDevices bool
}

// Use is a workload with its options.
type Use struct {
	Name    string
	Options map[string]string
}

// ThreadCount is the number of threads that the phase runs on so many devices.
func (p *Phase) ThreadCount(devices int) int {
	switch {
	case p.Threads > 0:
		return p.Threads
	case p.ThreadsPerDevice > 0:
		return p.ThreadsPerDevice * devices
	default:
		return max(DefaultThreads, devices)
	}
}
