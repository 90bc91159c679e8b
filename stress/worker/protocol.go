package worker

import (
	"encoding/json"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/worker/watch"
)

// Order is what the supervisor gives a worker.
type Order struct {
	Plan plan.Plan
	// Probe asks only for the list of devices.
	Probe bool
	// Opened, if set, is a probe's answer. The worker then makes no runtime call before the job's own.
	Opened *Opened
	// Own, if set, limits the worker to one of the selected devices.
	Own *int
	// Stage, if set, limits the worker to some of the phases, and Without keeps it off devices that an earlier
	// stage has lost.
	Stage   *Stage
	Without []int
	// Process numbers the workers of a job that runs several alike.
	Process int
}

// Drives reports whether the worker with this order puts work on a selected device.
func (o *Order) Drives(device int) bool {
	return (o.Own == nil || *o.Own == device) && !slices.Contains(o.Without, device)
}

// Opened is a runtime that works, and the devices that the plan selects from it.
type Opened struct {
	System   hipc.System
	Selected []hipc.Device
}

// Message is one line from a worker to the supervisor. One field is set.
type Message struct {
	// Loading says that the worker is about to load a runtime. No trouble before that can be a device's.
	Loading bool    `json:",omitempty"`
	Opened  *Opened `json:",omitempty"`
	// Usage is a flag that turned out to be wrong once the devices were known.
	Usage   string          `json:",omitempty"`
	Fault   *report.Fault   `json:",omitempty"`
	Held    *HeldFault      `json:",omitempty"`
	Finding *report.Finding `json:",omitempty"`
	// Print is a line for the run's standard output.
	Print string `json:",omitempty"`
	// Planted says where an injected fault struck.
	Planted string         `json:",omitempty"`
	Latency []watch.Bucket `json:",omitempty"`
	// Result is something that the job has emitted, for its Fold.
	Result json.RawMessage `json:",omitempty"`
	// Done is the last message of a worker that got to its end.
	Done bool `json:",omitempty"`
}

// HeldFault stands for faults that came too fast to be sent one by one. It says how long ago the first and the last
// of them came.
type HeldFault struct {
	Fault             report.Fault
	FirstAge, LastAge time.Duration
}
