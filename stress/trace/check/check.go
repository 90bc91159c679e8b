// Package check compares traces with the ledger of the run that they were taken from.
//
// It replays the ledger into the records that the trace should hold (replay.go), pairs those with the
// trace's own (match.go), and compares each pair. No single field is trusted in the pairing, so that a record with
// one wrong field is reported as that, and its neighbours are not.
//
// It knows no format: what differs between tools comes from [trace.Traits].
package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/marker"
	"hipstress/stress/trace/overhead"
)

// Tolerances say how far a sound trace's timestamps may be off.
type Tolerances struct {
	// Order is how far work may seem to overlap the work that it follows on the same device.
	Order time.Duration `json:"order_ns"`
	// Clock is how far two clocks may disagree: the host's and a device's, or those of two devices.
	Clock time.Duration `json:"clock_ns"`
	// Duration is the most that a tracer may add to every timed kernel. Zero leaves that to depend on the device.
	Duration time.Duration `json:"duration_ns,omitempty"`
}

// DefaultTolerances are several times what sound traces have been seen to need.
var DefaultTolerances = Tolerances{Order: 2 * time.Microsecond, Clock: 100 * time.Microsecond}

// Run checks each trace against the process of the ledger that it was taken from. It changes the traces.
func Run(ledgered []*ledger.Process, traces []*trace.Trace, tolerances Tolerances) (*Result, error) {
	return RunWithOverhead(ledgered, traces, tolerances, nil)
}

// RunWithOverhead is Run, with the tracer's cost as a part of the verdict. There need be no trace.
func RunWithOverhead(
	ledgered []*ledger.Process, traces []*trace.Trace, tolerances Tolerances, cost *overhead.Overhead,
) (*Result, error) {
	for _, t := range traces {
		if err := t.Validate(); err != nil {
			return nil, err
		}
	}
	r := &Result{SchemaVersion: SchemaVersion, Tolerances: tolerances, Traces: []*Outcome{}}
	r.ledger = ledgered
	r.Overhead = cost
	if cost != nil {
		for _, limit := range cost.Unmeasured {
			r.addError("%s", limit.Message)
		}
	}
	processes := r.workingProcesses(ledgered)
	if len(processes) == 0 {
		r.addError("the ledger holds no kernel, copy or memset, so there is nothing to look for")
		r.reachVerdict()
		return r, nil
	}
	for _, a := range r.assign(traces, processes) {
		if err := r.checkTrace(a); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(processes, func(p *process) bool { return p.traced }) {
		r.findUntraced(processes)
	}
	r.reachVerdict()
	return r, nil
}

// workingProcesses returns the processes that gave a device any work.
func (r *Result) workingProcesses(ledgered []*ledger.Process) (processes []*process) {
	for _, p := range ledgered {
		summary := summarise(p)
		if !summary.works {
			continue
		}
		processes = append(processes, summary)
		if !p.Closed {
			r.addError("process %d did not close the ledger: it crashed, was killed, ran out of disk or "+
				"is still running, so a difference need not be the tracer's", p.PID)
		}
	}
	return processes
}

func (r *Result) checkTrace(a assignment) error {
	o := newOutcome(a.trace)
	r.Traces = append(r.Traces, o)
	o.Checks[checkSameRun].Checked++
	if a.owner == nil {
		o.addAboutRun(a.mismatch)
		o.settle("the trace does not show this run")
		return nil
	}
	a.owner.traced = true
	o.PID = a.owner.PID
	c := &checker{Outcome: o, trace: a.trace, process: a.owner, tolerances: r.Tolerances}
	if err := c.check(); err != nil {
		return err
	}
	o.settle("the run has nothing of the kind")
	c.keepDrawing()
	o.excused = !a.owner.Closed
	if a.owner.Closed && o.Checks[checkMissing].Checked+o.Checks[checkMarkers].Checked == 0 {
		r.addError("%s shows nothing that the ledger can vouch for%s", a.trace.Files[0], c.advise(trace.Kernel))
	}
	return nil
}

// findUntraced looks for processes without a trace, and for kinds of record that the tracer was asked for and that
// no trace covers.
func (r *Result) findUntraced(processes []*process) {
	first := r.Traces[0]
	for _, p := range processes {
		if !p.traced {
			first.Checks[checkSameRun].Checked++
			first.addAboutRun(
				newFinding(UntracedProcess, "process %d submitted work, and no trace is of that process", p.PID),
			)
			continue
		}
		var lacking []string
		for kind := range trace.NumKinds {
			if p.Tracer == marker.Rocprofv3 && p.requested(kind) && !p.covered[kind] {
				lacking = append(lacking, kind.String())
			}
		}
		if p.Tracer == marker.Rocprofv3 && slices.Contains(p.Requested, marker.Counters) && !p.counted {
			lacking = append(lacking, "counters")
		}
		if lacking != nil {
			r.addError("%s was asked for records that no file given holds (%s); give the whole folder that it wrote",
				p.Tracer, strings.Join(lacking, ", "))
		}
	}
}

func (r *Result) addError(format string, args ...any) {
	r.Errors = append(r.Errors, fmt.Sprintf(format, args...))
}

func (r *Result) reachVerdict() {
	blamesTracer := func(o *Outcome) bool { return !o.excused && o.findings() > 0 }
	switch {
	case slices.ContainsFunc(r.Traces, blamesTracer), r.Overhead != nil && len(r.Overhead.Exceeded) > 0:
		r.Verdict = report.Fail
	case len(r.Errors) > 0:
		r.Verdict = report.Error
	default:
		r.Verdict = report.Pass
	}
}

// checker holds the state of checking one trace.
type checker struct {
	*Outcome
	trace      *trace.Trace
	process    *process
	tolerances Tolerances

	// fields holds what the trace tells about each kind.
	fields [trace.NumKinds]trace.Fields
	// covers says which kinds the trace must hold.
	covers [trace.NumKinds]bool

	// expected lists the records that the trace should hold, and timed what is known of their durations.
	expected []expected
	timed    map[int32]timing
	// launches holds what is known of the expected kernels beyond their shapes.
	launches []launch
	// states has an element for each of the trace's records.
	states []recordState

	clock clock
	// threads gives the ledger's thread for each of the trace's, and streams and devices likewise.
	threads, streams, devices idMap
	// guessed marks the ledger's streams that were tied to a stream of the trace only because they look alike.
	guessed map[int32]bool
	// threadIDs gives the id that the trace should have for each of the process's threads, or is nil if the tracer
	// has numbers of its own.
	threadIDs []int64
	// rangeIDs, if set, holds each record's own correlation id, where those of work are the ids of ranges.
	rangeIDs []int64
	marks    []mark
}

func (c *checker) check() error {
	c.setRangeIDsAside()
	c.findCoverage()
	c.chooseThreadIDs()
	if err := c.replayLedger(); err != nil {
		return err
	}
	c.match()
	c.verifyNoneMissing()
	c.verifyNoneExtra()
	c.verifyFields()
	c.verifyCorrelation()
	c.verifyClock()
	c.verifyTimes()
	c.verifyOrder()
	c.verifyDurations()
	c.verifyCounters()
	c.verifyResources()
	c.verifyDispatchIDs()
	c.verifyPauses()
	c.listNotCheckable()
	c.describeGroups()
	return nil
}

// paired yields each expected record that the trace has, with the trace's.
func (c *checker) paired(yield func(*expected, *trace.Record) bool) {
	for i := range c.expected {
		if e := &c.expected[i]; e.record != none && !yield(e, &c.trace.Records[e.record]) {
			return
		}
	}
}

// serial reports whether the tool ran one kernel at a time, and numbered the launches in place of timing them.
func (c *checker) serial() bool { return c.trace.Clock == trace.LaunchOrder }

func median(values []int64) int64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func abs[T int32 | int64 | float64](v T) T { return max(v, -v) }

// span writes a number of nanoseconds for people.
func span(nanos int64) string { return display.Seconds(time.Duration(nanos).Seconds()) }
