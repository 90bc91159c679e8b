// Package selftest finds out whether hipstress itself works on the user's devices. It runs the conformance
// suite, every workload at a tiny size, and planted faults that must be caught, and makes one report of it.
package selftest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/workload/catalog"
)

// Run carries out the self-test with the plan's back end, devices, seed and timeout. It has the contract
// of [supervise.Run].
func Run(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
	p.Scenario = "selftest"
	r, err := conform(ctx, p, options)
	if err != nil || !mayGoOn(r) {
		return r, err
	}
	p.Backend = r.Backend // Never another one halfway.
	p.Phases, r.Notes = phases(r.Devices, r.Notes)
	work, err := supervise.Run(ctx, p, options)
	if err != nil {
		return nil, err
	}
	if work.Verdict == report.Pass {
		work.Warnings = nil // They say that so small a run covers little of the device.
	}
	if work.Injection != nil && work.Injection.Fired {
		// A kind that is meant for one workload had nowhere to strike in the checks.
		r.Errors = slices.DeleteFunc(r.Errors, func(line string) bool { return strings.HasPrefix(line, "--inject ") })
	}
	absorb(work, r)
	work.Tables = r.Tables
	work.Started = r.Started
	for i := range work.Devices {
		work.Devices[i].Work, work.Devices[i].Series = nil, nil // At these sizes a rate means nothing.
	}
	// Where a clean run fails, a failure proves nothing about a planted fault.
	if work.Verdict == report.Pass {
		err = plant(ctx, p, options, work)
	}
	work.WallSeconds = time.Since(work.Started).Seconds()
	return work, err
}

// mayGoOn is false if no device could be tested, or if more work could meet a driver that is stuck.
func mayGoOn(r *report.Report) bool {
	testable := slices.ContainsFunc(r.Devices, func(d report.Device) bool { return d.Verdict != report.Error })
	return testable && r.Verdict != report.Interrupted &&
		!slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Kind == report.KindHang })
}

// phases has one for each workload that the devices can run, and adds a note for each other.
func phases(devices []report.Device, notes []string) ([]plan.Phase, []string) {
	var all []plan.Phase
	poolless := slices.IndexFunc(devices, func(d report.Device) bool { return d.NoPools != "" })
	for _, w := range catalog.All() {
		// The others can do without pools, which HIP 6.0 has turned off.
		if w.Name == "reference" && poolless >= 0 {
			notes = append(notes, "reference was left out: "+devices[poolless].NoPools)
		} else {
			all = append(all, tiny(w.Name))
		}
	}
	return all, notes
}

// tinyOptions shrink the workloads whose size does not follow the number of elements.
var tinyOptions = map[string]map[string]string{
	"compute":  {"blocks": "2", "depth": "1"},
	"launch":   {"length": "4"},
	"memory":   {"size": "256KiB"},
	"tracer":   {"burst": "8", "idle-ms": "0", "short-lived": "1"},
	"transfer": {"streams": "1", "mebibytes": "1"},
}

// tiny is a phase that runs every case of a workload once on each device.
func tiny(name string) plan.Phase {
	options := map[string]string{}
	maps.Copy(options, tinyOptions[name])
	if w, err := catalog.Find(name); err == nil { // The worker reports a name that it cannot find.
		options["cases"] = strings.Join(
			w.Cases,
			",",
		) // Some are off by default. A workload without the option ignores it.
	}
	return plan.Phase{
		Name: name, Workloads: []plan.Use{{Name: name, Options: options}},
		ThreadsPerDevice: 1, Streams: 1, Iterations: 1,
		Elements: 4099, // More than one block, and no multiple of a vector's width.
	}
}

// absorb adds what went wrong in another step to r.
func absorb(r, step *report.Report) {
	for _, f := range step.Faults {
		r.AddFault(f)
	}
	r.Errors = report.AppendNew(r.Errors, step.Errors...)
	r.Warnings = report.AppendNew(r.Warnings, step.Warnings...)
	r.Notes = report.AppendNew(r.Notes, step.Notes...)
	r.Verdict = report.Worse(r.Verdict, step.Verdict)
	for _, d := range step.Devices {
		if own := r.Device(d.Index); own != nil {
			own.Verdict = report.Worse(own.Verdict, d.Verdict)
		}
	}
	if step.Injection != nil && step.Injection.Fired && r.Injection != nil {
		r.Injection = step.Injection
	}
}
