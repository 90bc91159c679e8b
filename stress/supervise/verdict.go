package supervise

import (
	"slices"

	"hipstress/stress/report"
)

// evidence is what a verdict rests on, beside the faults and findings in the report.
type evidence struct {
	// missing holds, for each device by index, what was asked of it and is not proved. It is empty where nothing
	// is. A device without an entry has proved nothing.
	missing     map[int]string
	interrupted bool
	// needsCatch is set if a planted fault has to end in a fault of this run.
	needsCatch bool
	// lostOutputs holds the errors of the outputs that an earlier form of the report did not reach.
	lostOutputs []error
}

// gather asks what is missing on each of a report's devices.
func gather(r *report.Report, missing func(device int) string) evidence {
	facts := evidence{missing: map[int]string{}}
	for _, d := range r.Devices {
		facts.missing[d.Index] = missing(d.Index)
	}
	return facts
}

// conclude returns a copy of a report with the verdicts of the run and its devices. A pass needs proof that the
// work was done, and not only the absence of faults.
func conclude(draft *report.Report, facts evidence) *report.Report {
	r := *draft
	r.Devices = slices.Clone(draft.Devices)
	r.Findings = slices.Clone(draft.Findings)
	r.Advise()

	// Whatever cut the run short is explanation enough for all that is missing.
	explained := facts.interrupted || len(r.Faults) > 0 || r.Has(report.SeverityUntested)
	faulty := r.FaultyDevices()
	untested := untestedDevices(&r)
	for i := range r.Devices {
		d := &r.Devices[i]
		missing, asked := facts.missing[d.Index]
		if !asked {
			missing = "no work was done"
		}
		if missing != "" && !explained {
			r.Add(report.Untested(d.Index, report.CauseWorkMissing, "%s", missing))
		}
		if missing == "" && !facts.interrupted {
			d.Progress = 1
		}
		d.Verdict = judge(faulty[d.Index], facts.interrupted, untested[d.Index] || missing != "")
	}
	if !explained {
		r.Add(unprovedRun(&r, facts.needsCatch)...)
	}
	for _, lost := range facts.lostOutputs {
		r.Add(report.Untested(report.Nowhere, report.CauseOutput, "%v", lost))
	}
	r.Verdict = judge(len(r.Faults) > 0, facts.interrupted, r.Has(report.SeverityUntested))
	return &r
}

func untestedDevices(r *report.Report) map[int]bool {
	untested := map[int]bool{}
	for _, f := range r.Findings {
		if f.Severity == report.SeverityUntested {
			untested[f.Device] = true
		}
	}
	return untested
}

// unprovedRun returns what keeps a run without any fault or error from passing, whatever its devices did.
func unprovedRun(r *report.Report, needsCatch bool) []report.Finding {
	var findings []report.Finding
	add := func(cause report.Cause, format string, args ...any) {
		findings = append(findings, report.Untested(report.Nowhere, cause, format, args...))
	}
	if len(r.Devices) == 0 {
		add(report.CauseNoDevice, "no device was opened")
	}
	switch planted := r.Injection; {
	case planted == nil || !needsCatch:
	case planted.Fired:
		add(report.CauseInjection, "--inject %s struck, and no check noticed", planted.Kind)
	default:
		add(report.CauseInjection, "--inject %s found nowhere to strike in this run", planted.Kind)
	}
	return findings
}

// judge returns the verdict of a run, or of a device in it.
func judge(faulty, interrupted, untested bool) report.Verdict {
	switch {
	case faulty:
		return report.Fail
	case interrupted:
		return report.Interrupted
	case untested:
		return report.Error
	default:
		return report.Pass
	}
}
