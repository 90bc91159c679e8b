package worker

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/hipc/gpu"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// reportOtherVendor says so if a run that was to test all GPUs leaves out those of the other vendor. One run has one
// back end. A burn-in stands for the whole node, and so cannot pass without them.
func (w *Worker) reportOtherVendor(used string) {
	chosen := w.Plan.Backend != "gpu" && w.Plan.Backend != "any" || len(w.Plan.Devices) > 0
	// A tracer would record the other runtime's start-up.
	if chosen || w.Plan.SingleProcess {
		return
	}
	for _, other := range gpu.Reachable() {
		if other == used {
			continue
		}
		w.board.Main().Note("in the " + other + " back end")
		backend, err := loadBackend(other)
		var system hipc.System
		if err == nil {
			system, err = backend.System()
		}
		// Many desktops have a small GPU in the processor beside the one that matters, and no runtime for it.
		if err != nil || !slices.ContainsFunc(system.Devices, func(d hipc.Device) bool { return !d.Integrated }) {
			w.Add(report.Note("The node also has the driver of the %s back end, whose GPUs were not tested.", other))
			continue
		}
		message := fmt.Sprintf(
			"the node's %s on the %s back end went untested; run once with --backend %s and once with "+
				"--backend %s",
			display.Plural(len(system.Devices), "GPU"),
			other,
			used,
			other,
		)
		finding := report.Warning(report.Nowhere, report.CauseSetup, "%s", message)
		if w.Plan.BurnIn {
			finding.Severity = report.SeverityUntested
		}
		w.Add(finding)
	}
}
