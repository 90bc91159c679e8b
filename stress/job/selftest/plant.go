package selftest

import (
	"context"
	"slices"
	"strconv"

	"hipstress/stress/internal/display"
	"hipstress/stress/job/phases"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/workload/catalog"
)

// A planting is a fault that a workload must report. Each takes a process of its own, so there are few:
// one of each kind, and a flipped bit for each sort of check that runs on the device.
type planting struct {
	kind, workload string
	expected       report.Kind
}

var plantings = []planting{
	{"flip", "vector-ops", report.KindMismatch},
	{"flip", "memory", report.KindMismatch},
	{"flip", "compute", report.KindMismatch},
	{"drop-launch", "cluster", report.KindMismatch},
	{"short-copy", "vector-ops", report.KindMismatch},
	{"api-error", "vector-ops", report.KindAPIError},
}

// plantFaults tries each planting on the first device, and stops at one that is not caught.
func (j *Job) plantFaults(ctx context.Context, series *supervise.Series, base plan.Plan) error {
	base.Devices = []string{strconv.Itoa(series.Devices[0].Index)}
	table := display.NewTable("Planted faults: each must be caught", "kind", "workload", "status", "reported as")
	for _, planted := range plantings {
		trial, err := planted.try(ctx, series, base)
		if err != nil {
			return err
		}
		if !planted.caughtIn(trial) {
			table.Add(planted.kind, planted.workload, string(report.CaseFailed), trial.Reason())
			// The trial's faults of other kinds were not planted, and so are the device's.
			report.Merge(series.Report, planted.without(trial), "")
			series.Add(report.Untested(report.Nowhere, report.CauseInjection,
				"--inject %s in %s was not reported as a fault of kind %s",
				planted.kind, planted.workload, planted.expected))
			break
		}
		table.Add(planted.kind, planted.workload, string(report.CasePassed), trial.Faults[0].Heading())
		j.caught++
	}
	series.Tables = append(series.Tables, table)
	return nil
}

func (p planting) try(ctx context.Context, series *supervise.Series, base plan.Plan) (*report.Report, error) {
	w, err := catalog.Find(p.workload)
	if err != nil {
		return nil, err
	}
	base.Inject = p.kind
	base.Phases = []plan.Phase{tinyPhase(w)}
	return series.Trial(ctx, &base, supervise.Job{Worker: phases.New(&base)})
}

// caughtIn reports whether the fault struck in a run, and the run failed for that reason alone.
func (p planting) caughtIn(r *report.Report) bool {
	return r.Verdict == report.Fail && r.Injection.Fired && len(p.without(r).Faults) == 0
}

// without returns a trial's report without the planted fault and the work that it struck.
func (p planting) without(trial *report.Report) *report.Report {
	rest := *trial
	rest.Injection = nil
	rest.Workloads = nil
	rest.Devices = nil
	rest.Threads = nil
	rest.Faults = slices.DeleteFunc(slices.Clone(trial.Faults), func(f report.Fault) bool {
		return trial.Injection.Fired && f.Kind == p.expected
	})
	return &rest
}
