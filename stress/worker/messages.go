package worker

import (
	"encoding/json"
	"errors"
	"time"

	"hipstress/stress/report"
)

func (w *Worker) send(m Message) {
	w.mu.Lock()
	err := w.out.Encode(m)
	w.mu.Unlock()
	// Other errors mean that the supervisor is gone, and this process with it.
	if _, ok := errors.AsType[*json.UnsupportedValueError](err); ok {
		w.CannotTest(report.Nowhere, causedError{report.CauseInternal, err})
	}
}

// findingKey tells findings apart, so that each is sent once.
type findingKey struct {
	severity report.Severity
	device   int
	message  string
}

// Add sends a finding to the supervisor, unless the same has been sent before.
func (w *Worker) Add(f report.Finding) {
	key := findingKey{f.Severity, f.Device, f.Message}
	w.mu.Lock()
	sentBefore := w.sentFindings[key]
	w.sentFindings[key] = true
	w.mu.Unlock()
	if !sentBefore {
		w.send(Message{Finding: &f})
	}
}

// causedError is a reason for not testing that has another cause than the machine's set-up.
type causedError struct {
	cause report.Cause
	error
}

// CannotTest records why a device, or with [report.Nowhere] the run, could not be tested. It ignores nil.
func (w *Worker) CannotTest(device int, err error) {
	if err == nil || errors.Is(err, errReported) {
		return
	}
	cause := report.CauseSetup
	if caused, ok := errors.AsType[causedError](err); ok {
		cause = caused.cause
	}
	w.Add(report.Untested(device, cause, "%v", err))
}

// Note adds a note to the report, once.
func (w *Worker) Note(text string) { w.Add(report.Note("%s", text)) }

// Print writes a line to the run's standard output.
func (w *Worker) Print(line string) { w.send(Message{Print: line}) }

// Emit sends a job's own result to the supervisor. It has left the process when Emit returns.
func (w *Worker) Emit(result any) {
	data, err := json.Marshal(result)
	if err != nil {
		w.CannotTest(report.Nowhere, causedError{report.CauseInternal, err})
		return
	}
	w.send(Message{Result: data})
}

// floodKey says which faults may be counted together when there are too many to send.
type floodKey struct {
	device                           int
	title, phase, workload, caseName string
}

// flood holds back the faults of one key beyond the first few in each second.
type flood struct {
	seen int
	// held is the first fault that was held back. It counts the later ones as unlisted.
	held *report.Fault
	// first and last are the times of the faults that were held back.
	first, last time.Time
}

// admit reports whether a fault is to be sent at once. Otherwise it counts the fault for later.
func (f *flood) admit(fault report.Fault) bool {
	const perSecond = 16
	f.seen++
	switch {
	case f.seen <= perSecond:
		return true
	case f.held == nil:
		f.held = &fault
		f.first = time.Now()
	default:
		f.held.Unlisted += fault.Occurrences()
	}
	f.last = time.Now()
	return false
}

// Fault records a fault. With FailFast it also stops the worker.
func (w *Worker) Fault(f report.Fault) {
	if w.Plan.FailFast {
		w.board.Stop()
	}
	key := floodKey{f.Device, f.Title, f.Phase, f.Workload, f.Case}
	w.mu.Lock()
	if w.floods[key] == nil {
		w.floods[key] = &flood{}
	}
	sendNow := w.floods[key].admit(f)
	w.mu.Unlock()
	if sendNow {
		w.send(Message{Fault: &f})
	}
}

// flush sends what has been gathered rather than sent at once.
func (w *Worker) flush() {
	w.mu.Lock()
	floods := w.floods
	w.floods = map[floodKey]*flood{}
	w.mu.Unlock()
	for _, f := range floods {
		if f.held != nil {
			w.send(
				Message{Held: &HeldFault{Fault: *f.held, FirstAge: time.Since(f.first), LastAge: time.Since(f.last)}},
			)
		}
	}
	if buckets := w.latency.Drain(); buckets != nil {
		w.send(Message{Latency: buckets})
	}
}
