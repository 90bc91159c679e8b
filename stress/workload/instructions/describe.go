package instructions

import (
	"fmt"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// fail records a fault. If the steps were damaged on their way to the device, it blames the upload and no unit.
func (r *runner) fail(caseIndex int, f report.Fault) {
	if !r.DeviceHolds(r.steps.Device, r.steps.View()) && r.Err() == nil {
		f = report.NewFault(report.KindMismatch, "wrong result from the upload for "+name,
			"the device does not hold the steps that were copied to it")
	}
	r.Failed(caseIndex, f)
}

// describe turns a finding into a fault. The dissent is needed only if the finding has no evidence.
func (r *runner) describe(l *launch, d dissent, f *finding) report.Fault {
	unit := r.UnitName(f.at.unit)
	place := fmt.Sprintf("%s, %s %d, lane %d", unit, r.schedulerNoun(), f.at.scheduler, f.lane^int(f.at.flip))
	var fault report.Fault
	if e := f.evidence; e != nil {
		fault = r.Mismatch(&workload.Output{Kernel: l.group.Name(), Width: e.Bytes}, workload.Wrong{
			Element:  uint64(e.Repetition*f.Layout.Results + e.Word),
			Count:    uint64(e.count),
			Of:       uint64(e.of),
			Expected: workload.Bits{Low: e.want},
			Got:      workload.Bits{Low: e.got},
		})
		m := fault.Mismatch
		fault.Message = fmt.Sprintf("%s: %s of %s gave %s, expected %s (xor %s)",
			place, f.Name, e.Operands, m.Got, m.Expected, m.XOR)
	} else {
		fault = r.Mismatch(&workload.Output{Kernel: l.group.Name(), Width: 4}, workload.Wrong{
			Count:    1,
			Of:       1,
			Expected: workload.Bits{Low: uint64(d.accepted)},
			Got:      workload.Bits{Low: uint64(l.digests(d.warp)[d.lane])},
		})
		fault.Mismatch.Looks = "a digest of many results"
		fault.Message = fmt.Sprintf("%s: the digest went wrong during %s", place, f.Name)
	}

	what := f.Name
	if f.unplaced {
		what = "digest"
		fault.Message = fmt.Sprintf("%s: the digest of %s is %s, expected %s, though no step shows a wrong result",
			place, l.group.Name(), fault.Mismatch.Got, fault.Mismatch.Expected)
	} else {
		fault.Instruction = f.record()
		fault.Instruction.Unit = unit
	}
	noun := r.UnitNoun()
	switch {
	case len(f.units) >= r.Device.Units && len(f.units) > 1:
		fault.Title = fmt.Sprintf("wrong %s on every %s", what, noun)
	case f.split && !f.byHost:
		fault.Title = fmt.Sprintf("%ss disagree on %s, with no majority", noun, what)
	case 2*len(f.units) >= r.Device.Units && len(f.units) > 1:
		fault.Title = fmt.Sprintf("wrong %s on several %ss", what, noun)
	default:
		fault.Title = fmt.Sprintf("wrong %s on %s", what, unit)
	}

	runs := display.Plural(f.runs, "more run")
	fault.Mismatch.SecondRead = fmt.Sprintf("wrong again in %d of %s on the same operands", f.recurred, runs)
	switch {
	case f.byHost:
		fault.Details = append(fault.Details, "The expected value is the host's reference.")
	case f.evidence != nil:
		fault.Details = append(fault.Details,
			"The expected value is the majority's. The vendor leaves the last bits open, but they must repeat.")
	}
	if len(f.units) > 1 {
		fault.Details = append(
			fault.Details,
			fmt.Sprintf(
				"%d of %s were wrong: %s",
				len(f.units),
				display.Plural(r.Device.Units, noun),
				r.UnitList(f.units),
			),
		)
	}
	// A fault that needs its neighbours keeps the run's own command, which repeats those too.
	if f.recurred > 0 {
		fault.Replay = r.replayCommand(f)
	}
	return fault
}

func (f *finding) record() *report.Instruction {
	record := &report.Instruction{
		Name:      f.Name,
		Scheduler: int(f.at.scheduler),
		Lane:      f.lane ^ int(f.at.flip),
		Recurred:  f.recurred,
		Runs:      f.runs,
	}
	if f.evidence != nil {
		record.Operands = f.evidence.Operands
	}
	return record
}

func (r *runner) schedulerNoun() string {
	if r.Emulated() || r.Target.SM() > 0 {
		return "scheduler"
	}
	return "SIMD"
}
