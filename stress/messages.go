package stress

import (
	"encoding/json"
	"errors"

	"hipstress/stress/report"
)

func (w *Worker) send(m Message) {
	w.mu.Lock()
	err := w.out.Encode(m)
	w.mu.Unlock()
	// Other errors mean that the supervisor is gone, and this process with it.
	if _, ok := errors.AsType[*json.UnsupportedValueError](err); ok {
		w.Problem(report.Nowhere, err)
	}
}

// first reports whether a text is new.
func (w *Worker) first(p Problem) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	said := w.said[p]
	w.said[p] = true
	return !said
}

// Problem records why a device, or with [report.Nowhere] the run, could not be tested. It ignores nil.
func (w *Worker) Problem(device int, err error) {
	if err == nil || errors.Is(err, errReported) {
		return
	}
	if p := (Problem{device, err.Error()}); w.first(p) {
		w.send(Message{Problem: &p})
	}
}

// Warn adds a warning to the report, once.
func (w *Worker) Warn(text string) {
	if w.first(Problem{Text: text}) {
		w.send(Message{Warning: text})
	}
}

// Note adds a note to the report, once.
func (w *Worker) Note(text string) {
	if w.first(Problem{Text: text}) {
		w.send(Message{Note: text})
	}
}

// Print writes a line to the run's standard output.
func (w *Worker) Print(line string) { w.send(Message{Print: line}) }

// Emit sends a job's own result to the supervisor. It has left the process when Emit returns.
func (w *Worker) Emit(result any) {
	data, err := json.Marshal(result)
	w.Problem(report.Nowhere, err)
	if err == nil {
		w.send(Message{Result: data})
	}
}

type faultKey struct {
	title  string
	device int
}

// repeats holds back the faults of one title and device beyond the first few in each second.
type repeats struct {
	sent int
	held *report.Fault
}

// Fault records a fault. With FailFast it also stops the worker.
func (w *Worker) Fault(f report.Fault) {
	const perSecond = 16
	if w.Plan.FailFast {
		w.board.Stop()
	}
	w.mu.Lock()
	key := faultKey{f.Title, f.Device}
	r := w.faults[key]
	if r == nil {
		r = &repeats{}
		w.faults[key] = r
	}
	r.sent++
	sendNow := r.sent <= perSecond
	if !sendNow && r.held == nil {
		r.held = &f
	} else if !sendNow {
		r.held.Unlisted += f.Occurrences()
	}
	w.mu.Unlock()
	if sendNow {
		w.send(Message{Fault: &f})
	}
}

// flush sends what has been gathered rather than sent at once.
func (w *Worker) flush() {
	w.mu.Lock()
	faults := w.faults
	w.faults = map[faultKey]*repeats{}
	w.mu.Unlock()
	for _, r := range faults {
		if r.held != nil {
			w.send(Message{Fault: r.held})
		}
	}
	if buckets := w.latency.Drain(); buckets != nil {
		w.send(Message{Latency: buckets})
	}
}
