package supervise

import (
	"context"
	"encoding/json"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/worker"
)

// Job is the code of one kind of run. Exactly one of its fields is set. A value serves one run.
type Job struct {
	Worker WorkerJob
	Series SeriesJob
}

// WorkerJob is a job whose work is done in worker processes.
type WorkerJob interface {
	// Run does the work, in a worker. It calls [worker.Worker.Open], records what it finds as faults, and emits
	// results as proof of the work. An error means that it could not test. Run must not use what Fold changes,
	// since Fold is called in another process.
	Run(w *worker.Worker) error
	// Fold takes in one result, in the supervisor, and brings the report up to date with it.
	Fold(record *Record, result Result)
	// Missing says what was asked of a device and is not proved by the results. It is empty if nothing is.
	Missing(record *Record, device int) string
}

// SeriesJob is a job whose work is done by a series of steps, each a supervised run of its own.
type SeriesJob interface {
	// Run starts the steps, in the supervisor. An error is bad usage.
	Run(ctx context.Context, series *Series) error
	// Fold adds the finished report of one step to that of the whole.
	Fold(record *Record, step *report.Report)
	// Missing says what was asked of a device and is not proved by the steps. It is empty if nothing is.
	Missing(record *Record, device int) string
}

// Record is what is known of a run that has no verdict yet.
type Record struct {
	*report.Report
	// Working holds the selected devices that were given to the workers. It lacks any that was kept from starting.
	Working []hipc.Device
	// Stopped is set once the workers have been told to end early.
	Stopped bool
}

// Result is one thing that a job learns of its workers: either a value that its Run has emitted, or a fault.
type Result struct {
	// Process numbers the workers of a job that runs several alike.
	Process int
	// Value is the emitted value as JSON.
	Value json.RawMessage
	// Fault is about to be recorded. The job may still add details to it.
	Fault *report.Fault
}

// Decode reads an emitted value, and reports whether there was one. A value that cannot be read counts as none,
// and so as work that was not done.
func (r Result) Decode(value any) bool {
	return r.Value != nil && json.Unmarshal(r.Value, value) == nil
}
