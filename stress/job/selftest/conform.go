package selftest

import (
	"errors"
	"slices"
	"sync/atomic"

	"hipstress/hipc"
	"hipstress/hipc/conformance"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
	"hipstress/stress/worker/inject"
)

// Conformance is the job that runs the conformance suite on each device.
type Conformance struct {
	outcomes map[outcomeKey]outcome
}

type outcomeKey struct {
	Check  string
	Device int
}

// An outcome is how one check went on one device. It is what the worker emits.
type outcome struct {
	Key    outcomeKey
	Status report.Status
	Reason string
}

// NewConformance returns a job that has run no check yet.
func NewConformance() *Conformance { return &Conformance{outcomes: map[outcomeKey]outcome{}} }

// Run takes one device at a time, as checks that wait for a whole device would hold each other up through their peers.
func (*Conformance) Run(w *worker.Worker) error {
	if err := w.Open(); err != nil {
		return err
	}
	for i, device := range w.Selected {
		peer := w.Selected[(i+1)%len(w.Selected)]
		for _, check := range conformance.Checks() {
			if w.Stopping() {
				return nil
			}
			err := check.Run(conformance.Subject{Device: device, Peer: peer, Thread: threadsOf(w, check.Name, device)})
			result := recordOutcome(w, outcomeKey{Check: check.Name, Device: device.Index}, err)
			w.Emit(result)
			if result.Status == report.CaseNotRun {
				break // What kept this check from running would stop the rest too.
			}
		}
	}
	return nil
}

// threadsOf returns the function by which one check makes each of its goroutines a watched thread.
func threadsOf(w *worker.Worker, check string, device hipc.Device) func(work func(hipc.Doer)) error {
	var started atomic.Int32
	return func(work func(hipc.Doer)) error {
		index := int(started.Add(1) - 1)
		return w.Thread(index, device.Index, inject.Target{Victim: index == 0}, func(t *worker.Thread) error {
			t.Note("conformance check " + check)
			work(t.Doer)
			return nil
		})
	}
}

// recordOutcome records a check's failure as a fault of the device, or as a reason why it could not be tested.
func recordOutcome(w *worker.Worker, key outcomeKey, err error) outcome {
	if err == nil {
		return outcome{Key: key, Status: report.CasePassed}
	}
	if reason, ok := errors.AsType[conformance.Skipped](err); ok {
		return outcome{Key: key, Status: report.CaseSkipped, Reason: string(reason)}
	}
	place := func(f report.Fault) report.Fault {
		f.Device = key.Device
		f.Workload = "conformance"
		f.Case = key.Check
		return f
	}
	if _, ok := errors.AsType[conformance.Broken](err); ok {
		w.Fault(place(report.NewFault(report.KindMismatch, "the runtime fails the check "+key.Check, err.Error())))
		return outcome{Key: key, Status: report.CaseFailed}
	}
	if isFault := w.Blame(err, place); isFault {
		return outcome{Key: key, Status: report.CaseFailed}
	}
	return outcome{Key: key, Status: report.CaseNotRun}
}

// Fold keeps the report's table of checks up to date.
func (c *Conformance) Fold(record *supervise.Record, result supervise.Result) {
	var received outcome
	if result.Decode(&received) {
		c.outcomes[received.Key] = received
	}
	table := display.NewTable("Conformance: what hipstress relies on in the runtime", "check", "status", "reason")
	for _, check := range conformance.Checks() {
		worst := c.worst(check.Name, record.Devices)
		table.Add(check.Name, string(worst.Status), worst.Reason)
	}
	record.Tables = []display.Table{table}
}

// Missing names the first check that did not run on a device.
func (c *Conformance) Missing(_ *supervise.Record, device int) string {
	for _, check := range conformance.Checks() {
		if c.outcome(check.Name, device).Status == report.CaseNotRun {
			return "the check " + check.Name + " did not run"
		}
	}
	return ""
}

func (c *Conformance) outcome(check string, device int) outcome {
	if known, ok := c.outcomes[outcomeKey{Check: check, Device: device}]; ok {
		return known
	}
	return outcome{Status: report.CaseNotRun}
}

// worst returns the outcome of a check that most deserves a look, over all devices.
func (c *Conformance) worst(check string, devices []report.Device) outcome {
	order := []report.Status{report.CaseFailed, report.CaseNotRun, report.CaseSkipped, report.CasePassed}
	worst := outcome{Status: report.CaseNotRun}
	for i, d := range devices {
		if o := c.outcome(check, d.Index); i == 0 || slices.Index(order, o.Status) < slices.Index(order, worst.Status) {
			worst = o
		}
	}
	return worst
}
