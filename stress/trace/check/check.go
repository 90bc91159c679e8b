// Package check compares traces with the ledger of the run that they were taken from.
//
// It replays the ledger into the records that the trace should hold (expect.go), pairs those with the
// trace's own (match.go), and compares each pair (verify.go, times.go). No single field is trusted in
// the pairing, so that a record with one wrong field is reported as that, and its neighbours are not.
package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hipstress/stress/display"
	"hipstress/stress/ledger"
	"hipstress/stress/marker"
	"hipstress/stress/report"
	"hipstress/stress/trace"
)

// Tolerances say how far a sound trace's timestamps may be off.
type Tolerances struct {
	// Order is how far work may seem to overlap the work that it follows on the same device.
	Order time.Duration `json:"order_ns"`
	// Clock is how far two clocks may disagree: the host's and a device's, or those of two devices.
	Clock time.Duration `json:"clock_ns"`
}

// DefaultTolerances are several times what sound traces have been seen to need.
var DefaultTolerances = Tolerances{Order: 2 * time.Microsecond, Clock: 100 * time.Microsecond}

// Run checks each trace against the process of the ledger that it was taken from. It changes the traces.
func Run(processes []*ledger.Process, traces []*trace.Trace, tolerances Tolerances) (*Result, error) {
	r := &Result{SchemaVersion: SchemaVersion, Tolerances: tolerances, Traces: []*Outcome{}}
	var runs []*run
	for _, p := range processes {
		if summary := summarise(p); summary.works {
			runs = append(runs, summary)
			if !p.Closed {
				r.Errors = append(
					r.Errors,
					fmt.Sprintf("process %d did not close the ledger: it crashed, was killed, ran out of disk or "+
						"is still running, so a difference need not be the tracer's", p.PID),
				)
			}
		}
	}
	if len(runs) == 0 {
		r.Verdict = report.Error
		r.Errors = []string{"the ledger holds no kernel, copy or memset, so there is nothing to look for"}
		return r, nil
	}

	owners := make([]*run, len(traces))
	reasons := make([]string, len(traces))
	files := map[string]bool{}
	amd := false
	for i, t := range traces {
		owners[i], reasons[i] = identify(t, runs)
		if owners[i] != nil {
			files[t.Files[0]] = true
			amd = amd || t.Format.AMD()
		}
	}
	excused := 0
	for i, t := range traces {
		// A tracer also follows the shell or launcher that started the run, and whatever else that starts.
		// Nsight Systems puts those in the same file, and rocprofv3 in files of their own.
		bystander := files[t.Files[0]] || amd && t.Format.AMD() && len(t.Records) == 0
		if owners[i] == nil && bystander && !slices.ContainsFunc(runs, func(p *run) bool { return p.PID == t.PID }) {
			r.Warnings = append(
				r.Warnings,
				fmt.Sprintf(
					"passed over %s of another process in %s",
					display.Plural(len(t.Records), "record"),
					t.Files[0],
				),
			)
			continue
		}
		o := newOutcome(t)
		r.Traces = append(r.Traces, o)
		if same := &o.Checks[testRun]; same.failed(owners[i] != nil) {
			same.Findings = append(same.Findings, Finding{Message: reasons[i]})
			o.settle("the trace does not show this run")
			continue
		}
		owners[i].traced, o.PID = true, owners[i].PID
		c := &checker{Outcome: o, trace: t, run: owners[i], tolerances: tolerances}
		if err := c.check(); err != nil {
			return nil, err
		}
		o.settle("the run has nothing of the kind")
		if !c.run.Closed {
			excused += o.findings()
		} else if o.Checks[testMissing].Checked+o.Checks[testMarkers].Checked == 0 {
			r.Errors = append(
				r.Errors,
				fmt.Sprintf("%s shows nothing that the ledger can vouch for; add --kernel-trace", t.Files[0]),
			)
		}
	}
	r.findUntraced(runs)

	switch {
	case r.Findings() > excused:
		r.Verdict = report.Fail
	case len(r.Errors) > 0:
		r.Verdict = report.Error
	default:
		r.Verdict = report.Pass
	}
	return r, nil
}

// findUntraced looks for processes without a trace, and for kinds of record that were asked for and that no trace covers.
func (r *Result) findUntraced(runs []*run) {
	if !slices.ContainsFunc(runs, func(p *run) bool { return p.traced }) {
		return
	}
	same := &r.Traces[0].Checks[testRun]
	for _, p := range runs {
		if !p.traced && same.failed(false) {
			same.Status = Failed
			same.Findings = append(
				same.Findings,
				Finding{Message: fmt.Sprintf("process %d submitted work, and no trace is of that process", p.PID)},
			)
		}
		var lacking []string
		for kind := range trace.NumKinds {
			if p.traced && p.Tracer == marker.Rocprofv3 && p.requested(kind) && !p.covered[kind] {
				lacking = append(lacking, kind.String())
			}
		}
		if lacking != nil {
			r.Errors = append(
				r.Errors,
				fmt.Sprintf(
					"rocprofv3 was asked for records that no file given holds (%s); give the whole folder that it wrote",
					strings.Join(lacking, ", "),
				),
			)
		}
	}
}

// run is a process of the ledger.
type run struct {
	*ledger.Process
	// last is the time of the last call.
	last          int64
	kernels       map[string]bool
	works, traced bool
	// covered holds the kinds that one of its traces had to hold, other than one of counters.
	covered [trace.NumKinds]bool
}

func summarise(p *ledger.Process) *run {
	r := &run{Process: p, kernels: map[string]bool{}}
	for c := range p.Calls() {
		r.last = max(r.last, c.Start, c.End)
		if _, isWork := workOf(c.Op); isWork {
			r.works = true
			r.kernels[c.Kernel] = true
		}
	}
	return r
}

// identify returns the process that a trace was taken from, or says why none fits.
func identify(t *trace.Trace, runs []*run) (owner *run, reason string) {
	if len(t.Records) == 0 {
		return nil, "the trace is empty: it holds no kernel, copy, API call or marker"
	}
	threads := map[int64]bool{}
	for i := range t.Records {
		threads[t.Records[i].Thread] = true
	}
	for _, p := range runs {
		if slices.Contains(t.Shapes, trace.Shape{Kind: trace.Marker, Name: p.RunName()}) {
			return p, ""
		}
		shares := slices.ContainsFunc(p.Threads, func(th *ledger.Thread) bool { return threads[int64(th.TID)] })
		if why := p.differs(t, shares); why == "" && (owner == nil || shares) {
			owner = p
		} else if reason == "" || t.PID == p.PID {
			reason = why
		}
	}
	return owner, "the trace is from another run: " + reason
}

// differs says why a trace that lacks the run's own marker cannot be of that run, or returns "".
func (p *run) differs(t *trace.Trace, sharesThreads bool) string {
	if t.PID != 0 && t.PID != p.PID {
		return fmt.Sprintf("it is of process %d, and the ledger of process %d", t.PID, p.PID)
	}
	if at, known := p.middleOf(t); known {
		const slack = int64(20 * time.Millisecond)
		if at < -slack {
			return fmt.Sprintf("its records lie %s before the ledger's first call", span(-at))
		}
		if at > p.last+slack {
			return fmt.Sprintf("its records lie %s after the ledger's last call", span(at-p.last))
		}
	}
	if i := slices.IndexFunc(
		t.Shapes,
		func(s trace.Shape) bool { return strings.HasPrefix(s.Name, ledger.RunPrefix) },
	); i >= 0 {
		return fmt.Sprintf("it has the marker %q, and the ledger %q", t.Shapes[i].Name, p.RunName())
	}
	if t.PID == 0 && !sharesThreads || t.Format == trace.Ncu {
		isKernel := func(s trace.Shape) bool { return s.Kind == trace.Kernel && !runtimeOwn(s) }
		if i := slices.IndexFunc(t.Shapes, isKernel); i >= 0 &&
			!slices.ContainsFunc(t.Shapes, func(s trace.Shape) bool { return isKernel(s) && p.kernels[s.Name] }) {
			return fmt.Sprintf("it has kernels such as %q, and none that the ledger has", t.Shapes[i].Name)
		}
	}
	return ""
}

// middleOf returns the median time of a trace's records by the ledger's clock, if the trace's can be told.
func (p *run) middleOf(t *trace.Trace) (at int64, known bool) {
	const samples = 101
	var starts []int64
	for i := 0; i < len(t.Records); i += 1 + len(t.Records)/samples {
		if r := &t.Records[i]; t.Has(r, trace.HasTime) {
			starts = append(starts, r.Start)
		}
	}
	switch {
	case len(starts) == 0:
		return 0, false
	case t.Format.AMD():
		return median(starts) - p.BootNanos, true
	default:
		return median(starts) + int64(t.Began.Sub(p.Started)), !t.Began.IsZero()
	}
}

func median(values []int64) int64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func span(nanos int64) string { return display.Seconds(time.Duration(nanos).Seconds()) }

// checker holds the state of checking one trace.
type checker struct {
	*Outcome
	trace      *trace.Trace
	run        *run
	tolerances Tolerances

	// fields holds what the trace tells about each kind.
	fields [trace.NumKinds]trace.Fields
	// covers says which kinds the trace must hold.
	covers [trace.NumKinds]bool

	ops   []op
	timed map[int32]timing
	// seen runs alongside the trace's records.
	seen []seen

	clock clock
	// threads gives the ledger's thread for each of the trace's, and streams and devices likewise.
	threads, streams, devices idMap
	// guessed marks the ledger's streams that no one record ties to a stream of the trace.
	guessed map[int32]bool
	// calls gives the record of a call for each correlation id.
	calls map[int64]int32
}

func (c *checker) check() error {
	c.survey()
	if err := c.expect(); err != nil {
		return err
	}
	c.match()
	c.verifyPresence()
	c.verifyPairs()
	c.verifyCorrelation()
	c.verifyClock()
	c.verifyTimes()
	c.verifyOrder()
	c.verifyDurations()
	c.verifyCounters()
	c.explain()
	return nil
}
