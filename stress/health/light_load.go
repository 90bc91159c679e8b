package health

import (
	"fmt"
	"slices"

	"hipstress/kernels/target"
	"hipstress/stress/report"
)

const (
	// lightLoad is the share of its power limit under which a burn-in has not stressed a GPU's supply and cooling.
	lightLoad = 0.8
	// secondsToFullPower is how long a phase must last for the start, and the search for the hottest load, not to
	// take its mean power that low.
	secondsToFullPower = 7
)

// judgeLoad says where a burn-in has been easier on a GPU than real work can be.
func judgeLoad(r *report.Report) {
	for i := range r.Devices {
		d := &r.Devices[i]
		if r.DeviceFaults(d.Index) == nil {
			judgePower(r, d)
			judgeMatrixCores(r, d)
		}
	}
}

func judgePower(r *report.Report, d *report.Device) {
	aimedAtLimit := slices.ContainsFunc(d.Work, func(w report.Work) bool {
		return (w.Workload == "compute" || w.Workload == "gemm") && w.DeviceBound && w.Seconds >= secondsToFullPower
	})
	hottest, measured := d.Reading(report.ReadingPhasePower)
	limit := d.KnownHealth().PowerLimitWatts
	if aimedAtLimit && measured && hottest.Value < lightLoad*limit {
		r.Flag(report.RuleLightLoad.Breach(d.Index,
			"its hottest phase drew %.0f W, which is %.0f%% of its limit of %.0f W",
			hottest.Value, 100*hottest.Value/limit, limit))
	}
}

func judgeMatrixCores(r *report.Report, d *report.Device) {
	ran := func(name string) bool {
		return slices.ContainsFunc(d.Work, func(w report.Work) bool { return w.Workload == name })
	}
	kernels, err := target.For(d.Arch)
	unreached := kernels.UnreachedMatrixCores(d.Arch)
	if err != nil || unreached == "" || !ran("compute") || ran("gemm") {
		return
	}
	untested := fmt.Sprintf("the main matrix instructions of %s, %s, went untested", d.Arch, unreached)
	if slices.ContainsFunc(r.Workloads, func(w report.Workload) bool { return w.Name == "gemm" }) {
		r.Flag(report.RuleMatrixUntested.Breach(d.Index, "%s: only gemm reaches them, and it has no library", untested))
	} else {
		r.Add(report.Note("%s: only gemm reaches them, and this scenario does not run it", untested))
	}
}
