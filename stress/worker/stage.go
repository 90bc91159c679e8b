package worker

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/workload/catalog"
)

// Stage is the phases from First up to but without End, which the same worker processes run.
type Stage struct {
	First, End int
	// Together is set if the phases use several devices at once, and so need one process for all of them.
	Together bool
}

// Stages cuts a plan's phases wherever they begin or cease to need one process for all devices.
func Stages(p *plan.Plan, devices []hipc.Device) []Stage {
	var stages []Stage
	for i := range p.Phases {
		together := len(devices) > 1 && slices.ContainsFunc(p.Phases[i].Workloads, usesPeers)
		idle := len(p.Phases[i].Workloads) == 0
		if last := len(stages) - 1; last >= 0 && (stages[last].Together == together || idle) {
			stages[last].End++
		} else {
			stages = append(stages, Stage{First: i, End: i + 1, Together: together})
		}
	}
	return stages
}

func usesPeers(use plan.Use) bool {
	w, err := catalog.Find(use.Name)
	return err == nil && slices.ContainsFunc(w.PeerCases, w.NewSetup(use.Options).Chooses)
}

// stage returns the phases that the order is for.
func (o *Order) stage() Stage {
	if o.Stage != nil {
		return *o.Stage
	}
	return Stage{End: len(o.Plan.Phases)}
}
