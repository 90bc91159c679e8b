package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

// process is a process of the ledger, with what is known of it across traces.
type process struct {
	*ledger.Process
	// first and last are the times of the first call and the last.
	first, last int64
	kernels     map[string]bool
	// mangled gives the symbols of the kernels that have C++ names.
	mangled map[string]string
	// submissions counts the calls that gave a device kernels.
	submissions int
	// works is set if it gave a device any work, and traced once a trace has been found to be of it.
	works, traced bool
	// covered holds the kinds that one of its traces had to hold, other than one of counters.
	covered [trace.NumKinds]bool
	// counted is set once one of its traces has counters.
	counted bool
}

func summarise(p *ledger.Process) *process {
	summary := &process{Process: p, first: never, kernels: map[string]bool{}, mangled: map[string]string{}}
	for c := range p.Calls() {
		summary.first = min(summary.first, c.Start)
		summary.last = max(summary.last, c.Start, c.End)
		if _, isWork := callRules[c.Op].effect.work(); isWork {
			summary.works = true
			summary.kernels[c.Kernel] = true
		}
		if c.Op == hipc.OpLaunch && c.Facts.Symbol != "" {
			summary.mangled[c.Kernel] = c.Facts.Symbol
		}
		if c.Op == hipc.OpLaunch || c.Op == hipc.OpGraphLaunch {
			summary.submissions++
		}
	}
	return summary
}

// assignment ties a trace to the process that it was taken from. If there is none, mismatch says why.
type assignment struct {
	trace    *trace.Trace
	owner    *process
	mismatch Finding
}

// assign finds each trace's process. A tracer also follows the shell or launcher that started the run, and whatever
// else that starts, and its folder keeps the traces of earlier runs. Beside a trace of this run, those are passed
// over with a warning.
func (r *Result) assign(traces []*trace.Trace, processes []*process) []assignment {
	var all []assignment
	ownedFiles := map[string]bool{}
	filePerProcess := false
	for _, t := range traces {
		a := identify(t, processes)
		all = append(all, a)
		if a.owner != nil {
			ownedFiles[t.Files[0]] = true
			filePerProcess = filePerProcess || t.FilePerProcess
		}
	}
	var kept []assignment
	for _, a := range all {
		t := a.trace
		besideOwned := ownedFiles[t.Files[0]] || filePerProcess && t.FilePerProcess && len(t.Records) == 0
		inLedger := slices.ContainsFunc(processes, func(p *process) bool { return p.PID == t.PID })
		leftInFolder := t.InFolder && a.mismatch.Cause == AnotherRun && len(ownedFiles) > 0
		if a.owner == nil && (besideOwned || leftInFolder) && !inLedger {
			records := display.Plural(len(t.Records), "record")
			r.Warnings = append(r.Warnings, fmt.Sprintf("passed over %s of another process in %s", records, t.Files[0]))
		} else {
			kept = append(kept, a)
		}
	}
	return kept
}

func identify(t *trace.Trace, processes []*process) assignment {
	a := assignment{trace: t}
	if len(t.Records) == 0 {
		a.mismatch = newFinding(EmptyTrace, "the trace is empty: it holds no kernel, copy, API call or marker")
		return a
	}
	threads := map[int64]bool{}
	for i := range t.Records {
		threads[t.Records[i].Thread] = true
	}
	reason := ""
	for _, p := range processes {
		if slices.Contains(t.Shapes, trace.Shape{Kind: trace.Marker, Name: p.RunName()}) {
			a.owner = p
			return a
		}
		sharesThreads := slices.ContainsFunc(p.Threads, func(th *ledger.Thread) bool { return threads[int64(th.TID)] })
		why := p.rulesOut(t, sharesThreads)
		if why == "" && (a.owner == nil || sharesThreads) {
			a.owner = p
		} else if reason == "" || t.PID == p.PID {
			reason = why
		}
	}
	a.mismatch = newFinding(AnotherRun, "the trace is from another run: %s", reason)
	return a
}

// rulesOut says why a trace that lacks the process's own marker cannot be of that process, or returns "".
func (p *process) rulesOut(t *trace.Trace, sharesThreads bool) string {
	if t.PID != 0 && t.PID != p.PID {
		return fmt.Sprintf("it is of process %d, and the ledger of process %d", t.PID, p.PID)
	}
	// A host program may do more work than hipstress, so there the middle says nothing.
	sharedWithHost := p.InHost && p.overlaps(t)
	if middle, known := p.middleOf(t); known && !sharedWithHost {
		const slack = int64(20 * time.Millisecond)
		if middle < -slack {
			return fmt.Sprintf("its records lie %s before the ledger's first call", span(-middle))
		}
		if middle > p.last+slack {
			return fmt.Sprintf("its records lie %s after the ledger's last call", span(middle-p.last))
		}
	}
	for _, s := range t.Shapes {
		if s.Kind == trace.Marker && strings.HasPrefix(s.Name, ledger.RunPrefix) {
			return fmt.Sprintf("it has the marker %q, and the ledger %q", s.Name, p.RunName())
		}
	}
	// With no ids or no times to go by, the kernels' names are the last sign.
	if t.PID == 0 && !sharesThreads || t.Clock == trace.LaunchOrder {
		return p.rulesOutByKernels(t)
	}
	return ""
}

func (p *process) rulesOutByKernels(t *trace.Trace) (why string) {
	for _, s := range t.Shapes {
		if s.Kind != trace.Kernel || isRuntimeKernel(s) {
			continue
		}
		if p.kernels[p.ledgerName(s.Name)] {
			return ""
		}
		if why == "" {
			why = fmt.Sprintf("it has kernels such as %q, and none that the ledger has", s.Name)
		}
	}
	return why
}

// middleOf returns the median time of a trace's records by the ledger's clock, if the trace's can be told.
func (p *process) middleOf(t *trace.Trace) (middle int64, known bool) {
	const samples = 101
	var starts []int64
	for i := 0; i < len(t.Records); i += 1 + len(t.Records)/samples {
		if r := &t.Records[i]; t.Has(r, trace.HasTime) {
			starts = append(starts, r.Start)
		}
	}
	offset, known := p.offsetOf(t)
	if len(starts) == 0 || !known {
		return 0, false
	}
	return median(starts) - offset, true
}

// overlaps reports whether any record starts within the process's calls.
func (p *process) overlaps(t *trace.Trace) bool {
	offset, _ := p.offsetOf(t)
	return slices.ContainsFunc(t.Records, func(r trace.Record) bool {
		return r.Start-offset >= p.first && r.Start-offset <= p.last
	})
}

// offsetOf returns what a trace's clock read at the ledger's time zero. For a clock of the tracer's own, that is
// only as good as the wall-clock time that the trace gives for its start.
func (p *process) offsetOf(t *trace.Trace) (offset int64, known bool) {
	switch t.Clock {
	case trace.BootClock:
		return p.BootNanos, true
	case trace.MonotonicClock:
		return p.MonotonicNanos, p.MonotonicNanos != 0
	case trace.WallClock:
		return p.Started.UnixNano(), true
	case trace.OwnClock:
		return int64(p.Started.Sub(t.Began)), !t.Began.IsZero()
	case trace.LaunchOrder:
	}
	return 0, false
}
