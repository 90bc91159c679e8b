package selftest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"hipstress/hipc"
	"hipstress/hipc/conformance"
	"hipstress/stress"
	"hipstress/stress/display"
	"hipstress/stress/inject"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

const conformanceJob = "conformance"

var _ = stress.RegisterJob(conformanceJob, stress.Job{Run: runChecks})

// An outcome is how one check went on one device.
type outcome struct {
	Check  string
	Status report.Status
	Reason string
}

// runChecks is the worker's side. It takes one device at a time, as checks that wait for a whole device
// would hold each other up through their peers.
func runChecks(w *stress.Worker) error {
	if err := w.Open(); err != nil {
		return err
	}
	for i, device := range w.Selected {
		for _, check := range conformance.Checks() {
			if w.Stopping() {
				return nil
			}
			var threads atomic.Int32
			err := check.Run(conformance.Subject{
				Device: device, Peer: w.Selected[(i+1)%len(w.Selected)],
				Thread: func(work func(hipc.Doer)) error {
					index := int(threads.Add(1) - 1)
					return w.Thread(
						index,
						device.Index,
						inject.Target{Victim: index == 0},
						func(t *stress.Thread) error {
							t.Note("conformance check " + check.Name)
							work(t.Doer)
							return nil
						},
					)
				},
			})
			o := judge(w, check.Name, device.Index, err)
			w.Emit(o)
			if o.Status == report.CaseNotRun {
				break // What kept this check from running would stop the rest too.
			}
		}
	}
	return nil
}

// judge records a check's failure as a fault of the device, or as a reason why it could not be tested.
func judge(w *stress.Worker, check string, device int, err error) outcome {
	if err == nil {
		return outcome{check, report.CasePassed, ""}
	}
	if reason, ok := errors.AsType[conformance.Skipped](err); ok {
		return outcome{check, report.CaseSkipped, string(reason)}
	}
	status := report.CaseNotRun
	place := func(f report.Fault) report.Fault {
		f.Device = device
		f.Workload = conformanceJob
		f.Case = check
		if f.Kind != "" {
			status = report.CaseFailed
		}
		return f
	}
	if _, ok := errors.AsType[conformance.Broken](err); ok {
		w.Fault(place(report.NewFault(report.KindMismatch, "the runtime fails the check "+check, err.Error())))
	} else {
		w.Blame(err, place)
	}
	return outcome{check, status, ""}
}

// conform is the supervisor's side. Its report has the table of checks.
func conform(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
	p.Job = conformanceJob
	outcomes := map[string][]outcome{}
	options.Result = supervise.Results(func(o outcome) { outcomes[o.Check] = append(outcomes[o.Check], o) })
	r, err := supervise.Run(ctx, p, options)
	if err != nil || len(r.Devices) == 0 {
		return r, err
	}
	table := display.NewTable("Conformance: what hipstress relies on in the runtime", "check", "status", "reason")
	for _, check := range conformance.Checks() {
		o := overDevices(outcomes[check.Name], len(r.Devices))
		table.Add(check.Name, string(o.Status), o.Reason)
		if o.Status == report.CaseNotRun && r.Verdict == report.Pass {
			r.AddError(fmt.Errorf("the check %s did not run", check.Name))
		}
	}
	r.Tables = append(r.Tables, table)
	return r, nil
}

// overDevices returns the outcome that most deserves a look.
func overDevices(outcomes []outcome, devices int) outcome {
	if len(outcomes) < devices {
		outcomes = append(outcomes, outcome{Status: report.CaseNotRun})
	}
	order := []report.Status{report.CaseFailed, report.CaseNotRun, report.CaseSkipped, report.CasePassed}
	return slices.MinFunc(
		outcomes,
		func(a, b outcome) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) },
	)
}
