package selftest

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"hipstress/stress/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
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

// plant tries each planting on r's first device, and adds the results to r.
func plant(ctx context.Context, p plan.Plan, options supervise.Options, r *report.Report) error {
	options.Observers = nil // Those would show the planted faults as the device's.
	p.Devices = []string{strconv.Itoa(r.Devices[0].Index)}
	table := display.NewTable("Planted faults: each must be caught", "kind", "workload", "status", "reported as")
	for _, planted := range plantings {
		p.Inject = planted.kind
		p.Phases = []plan.Phase{tiny(planted.workload)}
		step, err := supervise.Run(ctx, p, options)
		if err != nil {
			return err
		}
		status, heading := planted.judge(step)
		table.Add(planted.kind, planted.workload, string(status), heading)
		if status != report.CasePassed {
			absorb(r, step)
			r.AddError(
				fmt.Errorf(
					"--inject %s in %s was not reported as a fault of kind %s",
					planted.kind,
					planted.workload,
					planted.expected,
				),
			)
			break
		}
	}
	r.Tables = append(r.Tables, table)
	return nil
}

// judge passes a run in which the fault struck, and which failed for that reason alone.
func (p planting) judge(r *report.Report) (status report.Status, heading string) {
	other := slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Kind != p.expected })
	if r.Verdict != report.Fail || r.Injection == nil || !r.Injection.Fired || len(r.Faults) == 0 || other {
		return report.CaseFailed, r.Reason()
	}
	return report.CasePassed, r.Faults[0].Heading()
}
