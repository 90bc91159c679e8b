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
	default:
		return 3
	}
}

// Verdicts lists the verdicts.
func Verdicts() []Verdict { return []Verdict{Pass, Fail, Error, Interrupted, Incomplete} }

// Judge returns the verdict of a run, or of a device in it.
func Judge(faulty, interrupted, untested bool) Verdict {
	switch {
	case faulty:
		return Fail
	case interrupted:
		return Interrupted
	case untested:
		return Error
	default:
		return Pass
	}
}

// Worse returns the verdict that wins where two runs make one report, in the order of [Judge].
func Worse(a, b Verdict) Verdict {
	order := []Verdict{Pass, Incomplete, Error, Interrupted, Fail}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}

// Summary is the line that ends a command's output: the verdict in capitals, a colon and the reason.
func (v Verdict) Summary(reason string) string { return strings.ToUpper(string(v)) + ": " + reason }

// AppendNew adds to a list of errors, warnings or notes each line that it lacks, up to a bound.
func AppendNew(list []string, lines ...string) []string {
	const most = 100
	for _, line := range lines {
		if len(list) < most && !slices.Contains(list, line) {
			list = append(list, line)
		}
	}
	return list
}

// AddError records why a finished run falls short, and takes away its pass. It ignores nil.
func (r *Report) AddError(err error) {
	if err == nil {
		return
	}
	r.Errors = append(r.Errors, err.Error())
	if r.Verdict == Pass {
		r.Verdict = Error
	}
}

// Unfinished returns r as it is to be saved in mid-run, where nothing may read as a pass. The two share memory.
func (r *Report) Unfinished() *Report {
	c := *r
	c.Verdict = Incomplete
	c.Devices = own(r.Devices)
	for i := range c.Devices {
		d := &c.Devices[i]
		if len(r.DeviceFaults(d.Index)) > 0 {
			d.Verdict = Fail
		} else if d.Verdict == Pass {
			d.Verdict = Incomplete
		}
	}
	return &c
}
