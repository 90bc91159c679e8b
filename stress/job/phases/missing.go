package phases

import (
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// Missing names the first workload that a device was to run and did not run in full.
func (j *Job) Missing(record *supervise.Record, device int) string {
	if !j.layOut(record) {
		return "no work was done"
	}
	worked := false
	for phase, layout := range j.layouts {
		if layout.Idle && j.idled[worker.TallyKey{Phase: phase, Device: device}] < layout.Duration {
			return "the idle phase " + layout.Name + " was cut short"
		}
		for _, member := range layout.Mix {
			lanes, _ := layout.LanesOn(member, device)
			if lanes == 0 && layout.SpareDevices {
				continue
			}
			total := j.totals[worker.TallyKey{Phase: phase, Device: device, Workload: member.Name}]
			if total == nil {
				return member.Name + " did not run"
			}
			if total.LeftOut {
				continue
			}
			if missing := missingCases(member, total); missing != "" {
				return member.Name + " " + missing
			}
			if missing := j.missingPair(record, phase, member, device); missing != "" {
				return member.Name + " " + missing
			}
			if total.Iterations < lanes || !reachedItsEnd(layout, member, total, record.Stopped) {
				return member.Name + " stopped early"
			}
			worked = true
		}
	}
	if !worked {
		return "no work was done"
	}
	return ""
}

// missingCases says which case of a workload went unchecked. A case may be skipped where the device cannot run it,
// unless the user has named it or no other case is left.
func missingCases(member *worker.Member, total *worker.Tally) string {
	var skipReasons []string
	for _, c := range total.Report(member.Name).Cases {
		switch {
		case c.Status == report.CaseNotRun:
			return "never checked its case " + c.Name
		case c.Status != report.CaseSkipped || !member.Setup.Chooses(c.Name):
		case member.Setup.Demands(c.Name):
			return "could not run its case " + c.Name + ", which was asked for: " + c.Reason
		case !slices.Contains(skipReasons, c.Reason):
			skipReasons = append(skipReasons, c.Reason)
		}
	}
	if total.BytesVerified == 0 {
		return display.Join(": ", "checked nothing", strings.Join(skipReasons, "; "))
	}
	return ""
}

// reachedItsEnd reports whether a workload ran for all of its phase's iterations, or all of its duration.
func reachedItsEnd(layout *worker.Layout, member *worker.Member, total *worker.Tally, stopped bool) bool {
	if shareDone(layout, member, total) >= 1 {
		return true
	}
	// The last check may come a little before the end, or in a pulsed load half a period before it. The lanes are
	// then still open when the time is up.
	return !stopped && layout.Duration > 0 && total.Elapsed >= layout.Duration
}
