package check

import (
	"fmt"
	"slices"

	"hipstress/stress/report"
	"hipstress/stress/trace"
)

// SchemaVersion is the version of the JSON form of [Result].
const SchemaVersion = 1

// MaxFindings bounds the findings that one check keeps. It counts them all.
const MaxFindings = 1000

// Result is the outcome of checking traces against a ledger.
type Result struct {
	SchemaVersion int            `json:"schema_version"`
	Verdict       report.Verdict `json:"verdict"`
	// Errors says why the trace could not be judged. Warnings leave the verdict alone.
	Errors     []string   `json:"errors,omitempty"`
	Warnings   []string   `json:"warnings,omitempty"`
	Tolerances Tolerances `json:"tolerances"`
	Traces     []*Outcome `json:"traces"`
}

// Outcome is the part of a [Result] that is about one process in one format.
type Outcome struct {
	Format trace.Format `json:"format"`
	Files  []string     `json:"files"`
	PID    int          `json:"pid,omitempty"`
	// Records counts the trace's records by kind.
	Records map[string]int  `json:"records"`
	Checks  [numTests]Check `json:"checks"`
}

// Check is one way in which a trace can be wrong.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Checked counts the things that were compared, and Failed those that were wrong.
	Checked  int       `json:"checked"`
	Failed   int       `json:"failed"`
	Findings []Finding `json:"findings,omitempty"`
	// NotCheckable says what could not be compared, and why.
	NotCheckable []string `json:"not_checkable,omitempty"`
}

// Status is the outcome of a check.
type Status string

// The statuses. A check passes only for what it compared.
const (
	Passed       Status = "pass"
	Failed       Status = "fail"
	NotCheckable Status = "not-checkable"
)

// Finding is one difference between a trace and the ledger.
type Finding struct {
	// Record says where the record is, if there is one.
	Record string `json:"record,omitempty"`
	// Call is the order of the ledger's call, if there is one.
	Call    int    `json:"call,omitempty"`
	Message string `json:"message"`
}

func (f Finding) String() string {
	if f.Record == "" {
		return f.Message
	}
	return f.Record + ": " + f.Message
}

type test int

const (
	testRun test = iota
	testMissing
	testDoubled
	testInvented
	testName
	testGeometry
	testSize
	testStream
	testThread
	testDevice
	testCorrelation
	testStreamOrder
	testEventOrder
	testTimestamps
	testDurations
	testMarkers
	testCounters
	numTests
)

var testNames = [numTests]string{
	"same-run", "missing", "doubled", "invented", "name", "geometry", "size", "stream", "thread", "device",
	"correlation", "stream-order", "event-order", "timestamps", "durations", "markers", "counters",
}

func newOutcome(t *trace.Trace) *Outcome {
	o := &Outcome{Format: t.Format, Files: t.Files, PID: t.PID, Records: map[string]int{}}
	var counts [trace.NumKinds]int
	for i := range t.Records {
		counts[t.Shapes[t.Records[i].Shape].Kind]++
	}
	for kind, n := range counts {
		if n > 0 {
			o.Records[trace.Kind(kind).String()] = n
		}
	}
	for i := range o.Checks {
		o.Checks[i].Name = testNames[i]
	}
	return o
}

// failed counts one comparison. It reports whether that one failed and its finding is to be described.
func (c *Check) failed(ok bool) bool {
	c.Checked++
	if !ok {
		c.Failed++
	}
	return !ok && len(c.Findings) < MaxFindings
}

func (c *Check) cannot(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(c.NotCheckable, reason) {
		c.NotCheckable = append(c.NotCheckable, reason)
	}
}

// settle gives each check its status. A check that compared nothing, and does not say why, gets that reason.
func (o *Outcome) settle(reason string) {
	for i := range o.Checks {
		switch c := &o.Checks[i]; {
		case c.Failed > 0:
			c.Status = Failed
		case c.Checked > 0:
			c.Status = Passed
		default:
			c.Status = NotCheckable
			if len(c.NotCheckable) == 0 {
				c.cannot("%s", reason)
			}
		}
	}
}

// Findings counts the differences.
func (r *Result) Findings() (n int) {
	for _, o := range r.Traces {
		n += o.findings()
	}
	return n
}

func (o *Outcome) findings() (n int) {
	for i := range o.Checks {
		n += o.Checks[i].Failed
	}
	return n
}
