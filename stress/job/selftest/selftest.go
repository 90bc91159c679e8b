// Package selftest is the job that finds out whether hipstress itself works on the user's devices. Its steps are
// the conformance suite, every workload at a tiny size, and planted faults that must be caught.
package selftest

import (
	"context"
	"maps"
	"slices"

	"hipstress/stress/job/phases"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// checkedSteps counts the steps that every device must pass: the conformance suite and the workloads.
const checkedSteps = 2

// Job is one self-test.
type Job struct {
	plan *plan.Plan
	// stepsPassed counts, for each device by index, the steps that it has passed.
	stepsPassed map[int]int
	// caught counts the planted faults that were reported as they should be.
	caught int
}

// New returns a self-test with the plan's back end, devices, seed and timeout.
func New(p *plan.Plan) *Job { return &Job{plan: p, stepsPassed: map[int]int{}} }

// Run runs each step for as long as the ones before it leave that meaningful.
func (j *Job) Run(ctx context.Context, series *supervise.Series) error {
	checks := *j.plan
	checks.Job = plan.JobConformance
	checked, err := series.Step(ctx, supervise.Step{
		Plan:  &checks,
		Job:   supervise.Job{Worker: NewConformance()},
		Total: checkedSteps,
	})
	if err != nil || !mayGoOn(checked) {
		return err
	}

	work := *j.plan
	work.Job = plan.JobPhases
	work.Backend = checked.Backend // With --backend any, the steps must not end up on different ones.
	work.Phases = tinyPhases(series.Report)
	worked, err := series.Step(ctx, supervise.Step{
		Plan:  &work,
		Job:   supervise.Job{Worker: phases.New(&work)},
		Done:  1,
		Total: checkedSteps,
	})
	// Where a run without a planted fault fails, a failure proves nothing about one.
	if err != nil || checked.Verdict != report.Pass || worked.Verdict != report.Pass || j.plan.Inject != "" {
		return err
	}
	return j.plantFaults(ctx, series, work)
}

var ofLittleCoverage = []report.Cause{report.CauseCoverage, report.RuleIdleUnits.Name, report.RuleCacheOnly.Name}

// Fold adds a step, without what means nothing at such small sizes: rates, and warnings of little coverage.
func (j *Job) Fold(record *supervise.Record, step *report.Report) {
	brief := *step
	brief.Findings = slices.DeleteFunc(slices.Clone(step.Findings), func(f report.Finding) bool {
		return f.Severity == report.SeverityWarning && slices.Contains(ofLittleCoverage, f.Cause)
	})
	brief.Devices = slices.Clone(step.Devices)
	for i := range brief.Devices {
		d := &brief.Devices[i]
		d.Work = nil
		d.Series = nil
		if d.Verdict == report.Pass {
			j.stepsPassed[d.Index]++
		}
	}
	report.Merge(record.Report, &brief, "")
}

// Missing holds each device to both steps, and the run to every planted fault. A run with --inject has its own
// fault to catch in their place.
func (j *Job) Missing(_ *supervise.Record, device int) string {
	switch {
	case j.stepsPassed[device] < checkedSteps:
		return "it did not pass every step of the self-test"
	case j.caught < len(plantings) && j.plan.Inject == "":
		return "not every planted fault was caught"
	default:
		return ""
	}
}

// mayGoOn is false if no device could be tested, or if more work could meet a driver that is stuck.
func mayGoOn(r *report.Report) bool {
	testable := slices.ContainsFunc(r.Devices, func(d report.Device) bool { return d.Verdict != report.Error })
	hung := slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Kind == report.KindHang })
	return testable && !hung && r.Verdict != report.Interrupted
}

// tinyPhases returns a phase for each workload that the report's devices can run, and adds a note for each other.
func tinyPhases(r *report.Report) []plan.Phase {
	var all []plan.Phase
	withoutPools := slices.IndexFunc(r.Devices, func(d report.Device) bool { return d.NoPools != "" })
	for _, w := range catalog.All() {
		if w.NeedsPools && withoutPools >= 0 {
			r.Add(report.Note("%s was left out: %s", w.Name, r.Devices[withoutPools].NoPools))
			continue
		}
		all = append(all, tinyPhase(w))
	}
	return all
}

// tinyPhase runs every case of a workload once on each device.
func tinyPhase(w *workload.Workload) plan.Phase {
	return plan.Phase{
		Name:             w.Name,
		Workloads:        []plan.Use{{Name: w.Name, Options: maps.Clone(w.Tiny)}},
		ThreadsPerDevice: 1,
		Streams:          1,
		Iterations:       1,
		Elements:         4099, // More than one block, and no multiple of a vector's width.
	}
}
