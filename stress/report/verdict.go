package report

import (
	"slices"
	"strings"
)

// Verdict is the outcome of a run, or of one device in it.
type Verdict string

// The verdicts.
const (
	// Pass means that all that was asked for ran, and was right.
	Pass Verdict = "pass"
	// Fail means that a fault was found. It wins over the others.
	Fail Verdict = "fail"
	// Error means that the run could not test.
	Error Verdict = "error"
	// Interrupted means that a signal stopped the run.
	Interrupted Verdict = "interrupted"
	// Incomplete marks a report that was saved in mid-run.
	Incomplete Verdict = "incomplete"
)

// ExitUsage is the exit code for bad flags or a bad file.
const ExitUsage = 2

// ExitCode is the process's exit code for the verdict.
func (v Verdict) ExitCode() int {
	switch v {
	case Pass:
		return 0
	case Fail:
		return 1
	case Interrupted:
		return 130
	case Error, Incomplete:
	}
	return 3
}

// Verdicts lists the verdicts.
func Verdicts() []Verdict { return []Verdict{Pass, Fail, Error, Interrupted, Incomplete} }

// Summary is the line that ends a command's output: the verdict in capitals, a colon and the reason.
func (v Verdict) Summary(reason string) string { return strings.ToUpper(string(v)) + ": " + reason }

// Unfinished returns r as it is to be saved in mid-run, where nothing may read as a pass. The two share memory.
func (r *Report) Unfinished() *Report {
	saved := *r
	saved.Verdict = Incomplete
	saved.Devices = slices.Clone(r.Devices)
	faulty := r.FaultyDevices()
	for i := range saved.Devices {
		d := &saved.Devices[i]
		d.Verdict = Incomplete
		if faulty[d.Index] {
			d.Verdict = Fail
		}
	}
	return &saved
}
