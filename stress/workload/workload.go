// Package workload holds the checked work that streams run. This package is the frame that all workloads share. Each
// workload is a folder below it that declares a [Workload], a kernel file, and a line in the package catalog. The
// runner owns threads, streams, clocks and errors.
package workload

import (
	"time"

	"hipstress/hipc"
)

// Workload describes one kind of checked work.
type Workload struct {
	Name, Summary string
	// Cases names the variants. Code refers to one by its index.
	Cases   []string
	Options []Option
	Scope   Scope
	// Last delays Open until the phase's other workloads are open, for one that takes what memory is left.
	Last bool
	// Unit is what [Lane.Did] counts: "B", "FLOP" or "launches".
	Unit string
	// DeviceBound is set when the rate depends on the device alone, so that devices can be compared.
	DeviceBound bool
	// Resident is set for a workload that keeps a block on every unit at all times. The others in its phase have to
	// leave room for that block.
	Resident bool
	// NeedsPools is set for a workload that cannot run at all on a device without memory pools.
	NeedsPools bool
	// PeerCases names the cases that use other devices than the lane's. One process then drives all devices.
	PeerCases []string
	// Together is set if the lanes of all devices wait for each other in Open, so that none can run without the others.
	Together bool
	// PairCase, if set, names the case that measures a route between every two devices. No device passes without all
	// of its routes.
	PairCase string
	// Tiny holds the options for the smallest run of every case, which the self-test and the mutation test make.
	// A workload whose size follows [Setup.Elements], and whose cases all run by default, needs none.
	Tiny map[string]string
	// Bench says how a benchmark runs it.
	Bench Bench

	// Launches and Copies are the fewest of each in an iteration, so that a fault that --inject plants among the
	// first so many is sure to strike. Zero means one. Launches of the kernels in Unchecked do not count.
	Launches, Copies int
	// Unchecked names the kernels that --inject leaves alone, since their output is no result that the workload
	// checks. They include the kernels that do the checking.
	Unchecked []string

	// Need, if set, says how much memory the workload takes on a device.
	Need func(s *Setup, d *hipc.Device) Need
	// Prepare, if set, makes what all lanes of a phase share. It runs while the runtime starts, so it may
	// not call the runtime, and its Setup has no devices and only a guess at the number of threads.
	Prepare func(s *Setup) (Shared, error)
	// Open sets up a lane. Here and in the [Runner], failures go to the lane.
	Open func(l *Lane) Runner
}

// Scope says how many lanes a workload has.
type Scope uint8

// The scopes.
const (
	// PerStream has a lane on every stream of every thread, and takes turns there with the others.
	PerStream Scope = iota
	// PerThread has one lane on each of the phase's threads. The runner gives it no stream.
	PerThread
	// PerDevice has one lane on each device, with a thread and a stream to itself.
	PerDevice
)

// A Runner runs iterations on one lane. Calls alternate, starting with Submit.
type Runner interface {
	// Submit queues an iteration's work, and waits for as little of it as it can.
	Submit()
	// Check waits for that work and checks every result. It is not called once the lane has failed.
	Check()
}

// Shared is the result of [Workload.Prepare].
type Shared interface {
	// Close is called after the phase, when no lane is open.
	Close()
}

// Need is an amount of memory, in bytes.
type Need struct {
	DevicePerLane, HostPerLane, HostPerThread, HostShared uint64
}

// Setup is what a phase asks of a workload.
type Setup struct {
	Seed     uint64
	Elements uint64
	// Threads and Streams are the phase's. Lanes counts this workload's lanes over all devices.
	Threads, Streams, Lanes int
	// Timeout is how long a thread may go without progress before that is a hang. It is 0 where nothing watches.
	Timeout time.Duration
	// Pulsed is set if the load goes on and off, which it can do only between iterations.
	Pulsed bool
	// Mix names the workloads of the phase.
	Mix []string
	// BesideResident is set if another workload of the phase is [Workload.Resident].
	BesideResident bool
	// Devices are all the selected devices, also those that another process drives.
	Devices []hipc.Device

	// options has a value for every option of the workload, and given marks those that are not the default.
	options map[string]string
	given   map[string]bool
}
