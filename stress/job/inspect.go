package job

import (
	"context"

	"hipstress/stress/expect"
	"hipstress/stress/health"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// inspect judges the devices by what their driver says. It starts no worker, since it needs no runtime.
type inspect struct{ plan *plan.Plan }

func (j inspect) Run(_ context.Context, series *supervise.Series) error {
	r := series.Report
	p := j.plan
	monitor := health.NewMonitor(p)
	listing, err := health.ListDevices(p.Backend, p.Timeout)
	selected, notFound := worker.SelectDevices(p, listing.Devices)
	// An inspection of chosen devices is about those alone, unless one of them may be the one that is in trouble.
	if len(p.Devices) == 0 || notFound != nil {
		for _, breach := range listing.Breaches {
			r.Flag(breach)
		}
	}
	if err != nil {
		if listing.Counted && p.ExpectDevices > 0 {
			r.Flag(report.TooFewDevices(0, p.ExpectDevices))
		}
		r.Add(report.Untested(report.Nowhere, report.CauseNoDevice, "%v", err))
		monitor.Finish(r)
		return nil
	}
	r.Backend = listing.Backend
	r.DriverVersion = listing.DriverVersion

	if listing.LeftOut != "" && len(p.Devices) == 0 {
		r.Add(report.Untested(report.Nowhere, report.CauseSetup, "the node has GPUs of both vendors; "+
			"inspect it once with --backend %s and once with --backend %s", listing.Backend, listing.LeftOut))
	}
	if len(listing.Devices) < p.ExpectDevices {
		r.Flag(report.TooFewDevices(len(listing.Devices), p.ExpectDevices))
	}
	if notFound != nil && len(r.Faults) == 0 {
		return supervise.UsageError(notFound.Error())
	}
	for _, d := range selected {
		r.Devices = append(r.Devices, report.Device{Device: d, Verdict: report.Incomplete})
	}
	monitor.Admit(r, health.NothingToUnload)
	monitor.Finish(r)
	if p.Expect != nil {
		expect.Inspect(p.Expect, r, listing.Devices)
	}
	r.Add(report.Note("The devices were not loaded, so no result was checked."))
	return nil
}

func (inspect) Fold(*supervise.Record, *report.Report) {}

func (inspect) Missing(record *supervise.Record, device int) string {
	if record.Device(device).Health == nil {
		return "it has no sensors to inspect; the emulator's devices get them from " + health.SysfsVariable
	}
	return ""
}
