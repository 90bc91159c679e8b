package report_test

import (
	"testing"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/report"
)

func TestAdvice(t *testing.T) {
	fault := func(kind report.Kind, count uint64, peer *int) report.Fault {
		return report.Fault{Kind: kind, Device: 1, Count: count, Peer: peer}
	}
	slow := report.RuleSlow.Breach(1, "slow")
	slow.Kind = report.KindSlow
	for _, c := range []struct {
		burnIn bool
		fault  report.Fault
		action report.Action
		retest string
	}{
		{true, fault(report.KindMismatch, 1, nil), report.ActionRetest, "burn-in --devices 0000:1b:00.0"},
		{true, fault(report.KindMismatch, 2, nil), report.ActionReplace, "burn-in --devices 0000:1b:00.0"},
		{
			true, fault(report.KindMismatch, 2, new(0)),
			report.ActionReseat, "burn-in --devices 0000:1b:00.0,0000:0a:00.0",
		},
		{false, fault(report.KindMismatch, 2, nil), report.ActionRetest, "churn --seed 7 --devices 0000:1b:00.0"},
		{false, fault(report.KindHang, 1, nil), report.ActionReset, "churn --seed 7 --devices 0000:1b:00.0"},
		{false, slow, report.ActionCheckCooling, "burn-in --devices 0000:1b:00.0,0000:0a:00.0"},
		{true, report.RuleRepairPending.Breach(1, "pending"), report.ActionReset, "inspect --devices 0000:1b:00.0"},
		{true, report.RuleDifferentUnits.Breach(1, "odd"), report.ActionReplace, "inspect"},
		{true, report.RuleFabricErrors.Breach(1, "replays"), report.ActionReseat, "burn-in"},
		{true, report.TooFewDevices(2, 8), report.ActionReseat, "inspect --expect-devices 8"},
	} {
		p := &plan.Plan{BurnIn: c.burnIn, ExpectDevices: 8, Health: plan.DefaultHealth(), Phases: make([]plan.Phase, 1)}
		r := report.New(p, "", "hipstress churn --devices 0,1 --seed 7")
		r.Devices = []report.Device{
			{Device: hipc.Device{Index: 0, PCI: "0000:0a:00.0"}},
			{Device: hipc.Device{Index: 1, PCI: "0000:1b:00.0"}},
		}
		r.AddFault(c.fault)
		r.Advise()
		if got := r.Faults[0]; got.Action != c.action || got.Retest != "hipstress "+c.retest {
			t.Errorf("%s %s: got %q and %q, want %q and %q",
				got.Kind, got.Cause, got.Action, got.Retest, c.action, c.retest)
		}
	}
}

func TestStrictFailsAWarningOfAnyCause(t *testing.T) {
	p := &plan.Plan{Health: plan.DefaultHealth()}
	p.Health.Strict = true
	r := report.New(p, "", "")
	r.Add(report.Warning(report.Nowhere, report.CauseSetup, "odd"), report.Note("plain"))
	r.Update(report.Warning(report.Nowhere, report.CauseSetup, "odder"))
	if len(r.Faults) != 1 || r.Faults[0].Message != "odder" || len(r.Findings) != 1 || len(r.Notes()) != 1 {
		t.Errorf("faults: %+v, findings: %+v", r.Faults, r.Findings)
	}
}

func TestAProgramsFaultDoesNotBlameTheGPU(t *testing.T) {
	for _, job := range []plan.Job{plan.JobProgram, plan.JobFuzz} {
		r := report.New(&plan.Plan{Job: job, Program: &plan.Program{Program: &program.Program{}}}, "", "")
		r.Faults = []report.Fault{{Kind: report.KindHang}, {Kind: report.KindMismatch, Count: 2}}
		r.Advise()
		for _, f := range r.Faults {
			if f.Action != report.ActionSuspectRuntime {
				t.Errorf("%s, %s: %s", job, f.Kind, f.Action)
			}
		}
	}
}
