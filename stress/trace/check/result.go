package check

import (
	"slices"

	"hipstress/stress/report"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/overhead"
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
	// Overhead is set if there was a baseline.
	Overhead *overhead.Overhead `json:"overhead,omitempty"`

	ledger []*ledger.Process
}

// Outcome is the part of a [Result] that is about one process in one format.
type Outcome struct {
	Format trace.Format `json:"format"`
	Files  []string     `json:"files"`
	PID    int          `json:"pid,omitempty"`
	// Records counts the trace's records by kind.
	Records map[string]int   `json:"records"`
	Checks  [numChecks]Check `json:"checks"`
	// Groups holds the findings of all checks by their causes.
	Groups       []*Group      `json:"groups,omitempty"`
	Fits         []DurationFit `json:"duration_fits,omitempty"`
	KnownAnswers []KnownAnswer `json:"known_answers,omitempty"`

	// excused is set if the process did not close its ledger, so that a difference need not be the tracer's.
	excused bool
	// drawing is nil for a trace that is not of the run.
	drawing *drawing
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

// checkID is the place of a check in [Outcome.Checks].
type checkID int

const (
	checkSameRun checkID = iota
	checkMissing
	checkDoubled
	checkInvented
	checkName
	checkGeometry
	checkSize
	checkStream
	checkThread
	checkDevice
	checkCorrelation
	checkStreamOrder
	checkEventOrder
	checkTimestamps
	checkDurations
	checkMarkers
	checkCounters
	checkResources
	checkDispatch
	checkPause
	numChecks
)

var checkNames = [numChecks]string{
	"same-run", "missing", "doubled", "invented", "name", "geometry", "size", "stream", "thread", "device",
	"correlation", "stream-order", "event-order", "timestamps", "durations", "markers", "counters",
	"resources", "dispatch", "pause",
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
		o.Checks[i].Name = checkNames[i]
	}
	return o
}

func (c *Check) addNotCheckable(reason string) {
	if !slices.Contains(c.NotCheckable, reason) {
		c.NotCheckable = append(c.NotCheckable, reason)
	}
}

// settle gives each check its status. A check that compared nothing, and does not say why, gets that reason.
func (o *Outcome) settle(reason string) {
	for i := range o.Checks {
		c := &o.Checks[i]
		switch {
		case c.Failed > 0:
			c.Status = Failed
		case c.Checked > 0:
			c.Status = Passed
		default:
			c.Status = NotCheckable
			if len(c.NotCheckable) == 0 {
				c.addNotCheckable(reason)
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
