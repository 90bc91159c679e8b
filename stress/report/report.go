// Package report holds the one record of a run as plain data, and saves and reads it as JSON.
package report

import (
	"sort"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
)

// SchemaVersion is the version of the JSON form of [Report].
const SchemaVersion = 1

// Report is everything that is known about a run.
type Report struct {
	SchemaVersion int     `json:"schema_version"`
	Verdict       Verdict `json:"verdict"`
	// Findings holds the reasons why the run could not test, its warnings and its notes.
	Findings []Finding `json:"findings,omitempty"`

	Version  string `json:"version"`
	Host     string `json:"host"`
	Scenario string `json:"scenario"`
	Node     Node   `json:"node,omitzero"`
	// MayDiffer has the traits in which the run was told that twins differ.
	MayDiffer []Trait `json:"may_differ,omitempty"`
	// Settings has what the scenario and the flags made of each phase, as "PHASE.NAME", or in a
	// matrix as "CELL: PHASE.NAME". Only runs with the same settings have rates that can be compared.
	Settings map[string]string `json:"settings,omitempty"`
	// Backend is "hip", "cuda" or "cpu", or empty if none could be opened.
	Backend        string `json:"backend"`
	Library        string `json:"library,omitempty"`
	RuntimeVersion string `json:"runtime_version,omitempty"`
	DriverVersion  string `json:"driver_version,omitempty"`
	// Environment holds only the variables that steer a GPU runtime.
	Environment map[string]string `json:"environment,omitempty"`
	Seed        uint64            `json:"seed"`
	// Replay is the shell command that repeats the run.
	Replay    string     `json:"replay"`
	Injection *Injection `json:"injection,omitempty"`

	Started     time.Time `json:"started"`
	WallSeconds float64   `json:"wall_seconds"`
	// PlannedSeconds is the sum of the phases' durations, or 0 if a phase has none.
	PlannedSeconds float64 `json:"planned_seconds,omitempty"`

	Devices   []Device   `json:"devices"`
	Threads   []Thread   `json:"threads"`
	Workloads []Workload `json:"workloads"`
	Faults    []Fault    `json:"faults"`
	Latency   []Latency  `json:"latency,omitempty"`
	// Routes holds what was measured between each two devices, and between each device and the host.
	Routes []Route `json:"routes,omitempty"`
	// Matrix holds the cells of a scenario that runs once for each combination of settings.
	Matrix []Cell `json:"matrix,omitempty"`
	// Benchmarks holds the timings of the bench command.
	Benchmarks []Benchmark `json:"benchmarks,omitempty"`
	// Tables holds a job's own results. Text and HTML show them as they are.
	Tables []display.Table `json:"tables,omitempty"`

	// phaseCount is the number of phases in the plan.
	phaseCount int
	policy     policy
}

// Cell is the outcome of one combination of a matrix's settings.
type Cell struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings,omitempty"`
	// Verdict is incomplete for a cell that has not finished.
	Verdict     Verdict `json:"verdict"`
	WallSeconds float64 `json:"wall_seconds"`
	// Reason is the cell's first fault or error. See [Report.Reason].
	Reason string `json:"reason,omitempty"`
	// Replay is the shell command that runs this cell alone.
	Replay string `json:"replay,omitempty"`
}

// Injection records a planted fault.
type Injection struct {
	Kind  string `json:"kind"`
	Fired bool   `json:"fired"`
	// Detail says where it struck.
	Detail string `json:"detail,omitempty"`
}

// Device is a selected device and what it did.
type Device struct {
	hipc.Device
	Verdict Verdict `json:"verdict"`
	// Phase is the phase that the device is in, or ended in.
	Phase string `json:"phase,omitempty"`
	// Phases holds the start of each phase that the device has entered.
	Phases []PhaseMark `json:"phases,omitempty"`
	// Progress runs from 0 to 1 over the whole plan.
	Progress float64 `json:"progress"`
	Work     []Work  `json:"work,omitempty"`
	// Series holds readings over time, such as throughput.
	Series []*Series `json:"series,omitempty"`
	// Health is nil where nothing watched the device, as on the emulator.
	Health *Health `json:"health,omitempty"`
}

// Counts measures checked work.
type Counts struct {
	// Iterations counts finished, checked runs of the workload on one stream.
	Iterations    uint64 `json:"iterations"`
	Launches      uint64 `json:"launches"`
	BytesCopied   uint64 `json:"bytes_copied"`
	BytesVerified uint64 `json:"bytes_verified"`
}

// Add adds o to c.
func (c *Counts) Add(o Counts) {
	c.Iterations += o.Iterations
	c.Launches += o.Launches
	c.BytesCopied += o.BytesCopied
	c.BytesVerified += o.BytesVerified
}

// Work is what one device did for one workload in one phase.
type Work struct {
	Phase    string `json:"phase"`
	Workload string `json:"workload"`
	Counts
	// Seconds is the time under load, without start-up and teardown.
	Seconds float64 `json:"seconds"`
	// Amount is the work done in the workload's own Unit: "B", "FLOP" or "launches".
	Amount float64 `json:"amount"`
	Unit   string  `json:"unit"`
	// DeviceBound is set when the rate depends on the device alone, so that devices can be compared.
	DeviceBound bool `json:"device_bound,omitempty"`
	// Metrics are the workload's own findings, such as the share of memory tested.
	Metrics []Metric `json:"metrics,omitempty"`
}

// Rate is the amount of work done in a second.
func (w *Work) Rate() float64 {
	if w.Seconds == 0 {
		return 0
	}
	return w.Amount / w.Seconds
}

// Metric is a named figure.
type Metric struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

// Thread is one thread's part in one phase.
type Thread struct {
	Phase   string  `json:"phase"`
	Index   int     `json:"index"`
	Device  int     `json:"device"`
	Streams int     `json:"streams"`
	Seconds float64 `json:"seconds"`
}

// Workload sums a workload over all devices and phases.
type Workload struct {
	Name string `json:"name"`
	Counts
	Cases []Case `json:"cases"`
}

// Case is one variant of a workload.
type Case struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Mode   Mode   `json:"mode"`
	// Reason says why the case is portable or skipped.
	Reason string `json:"reason,omitempty"`
	// Checks counts the times that the case's result was checked, and Failures those when it was wrong.
	Checks   uint64 `json:"checks"`
	Failures uint64 `json:"failures"`
}

// Status is the outcome of a case.
type Status string

// The statuses.
const (
	CasePassed  Status = "pass"
	CaseFailed  Status = "fail"
	CaseSkipped Status = "skip"
	CaseNotRun  Status = "not-run"
)

// Statuses lists the statuses.
func Statuses() []Status { return []Status{CasePassed, CaseFailed, CaseSkipped, CaseNotRun} }

// Mode says how a case ran.
type Mode string

// The modes.
const (
	// Native used the hardware instruction that the case is about.
	Native Mode = "native"
	// Portable had the same shape and checks, without that instruction.
	Portable Mode = "portable"
)

// Latency summarises the host time of one runtime call.
type Latency struct {
	Call string `json:"call"`
	// Count is the number of calls.
	Count      uint64  `json:"count"`
	P50Seconds float64 `json:"p50_seconds"`
	P99Seconds float64 `json:"p99_seconds"`
	MaxSeconds float64 `json:"max_seconds"`
}

// Device returns the device with that index, or nil.
func (r *Report) Device(index int) *Device {
	// Devices are nearly always in the order of their indexes.
	guess := sort.Search(len(r.Devices), func(i int) bool { return r.Devices[i].Index >= index })
	if guess < len(r.Devices) && r.Devices[guess].Index == index {
		return &r.Devices[guess]
	}
	for i := range r.Devices {
		if r.Devices[i].Index == index {
			return &r.Devices[i]
		}
	}
	return nil
}

// Emulated reports whether the run was on the CPU emulator, and so says nothing of any GPU.
func (r *Report) Emulated() bool { return r.Backend == "cpu" }

// Total sums the work of all workloads.
func (r *Report) Total() Counts {
	var total Counts
	for i := range r.Workloads {
		total.Add(r.Workloads[i].Counts)
	}
	return total
}
