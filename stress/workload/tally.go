package workload

import (
	"cmp"
	"slices"

	"hipstress/stress/report"
)

// Tally is checked work. The runner counts iterations, and the lane counts its launches and copied
// bytes; a workload corrects those where it uses graphs.
type Tally struct {
	report.Counts
	Amount  float64
	Cases   []report.Case
	Metrics []report.Metric
	// Routes holds the routes that have new figures.
	Routes []report.Route `json:",omitempty"`
	// LeftOut is set for an optional workload that lacks its library. Nothing is then asked of it.
	LeftOut bool `json:",omitempty"`
}

// Did adds work done, in the workload's unit.
func (l *Lane) Did(amount uint64) { l.Tally.Amount += float64(amount) }

// Passed records that a case's result of so many bytes was checked, and right.
func (l *Lane) Passed(caseIndex int, bytes uint64) {
	l.Tally.Cases[caseIndex].Checks++
	l.Tally.BytesVerified += bytes
}

// Failed records that a case's result was checked, and wrong.
func (l *Lane) Failed(caseIndex int, f report.Fault) { l.recordFailure(caseIndex, l.Place(f)) }

// recordFailure is [Lane.Failed] for a fault that has its place.
func (l *Lane) recordFailure(caseIndex int, f report.Fault) {
	l.Tally.Cases[caseIndex].Checks++
	l.Tally.Cases[caseIndex].Failures++
	f.Case = l.Workload.Cases[caseIndex]
	l.Fault(f)
}

// Place ties a fault to the lane.
func (l *Lane) Place(f report.Fault) report.Fault {
	f.Device = l.Device.Index
	f.Thread = l.ThreadIndex
	f.Stream = l.StreamIndex
	f.Workload = l.Workload.Name
	if l.peer != nil {
		f.Peer = l.peer
	}
	return f
}

// Portable records that a case runs without the instruction that it is about.
func (l *Lane) Portable(caseIndex int, reason string) {
	l.Tally.Cases[caseIndex].Mode = report.Portable
	l.Tally.Cases[caseIndex].Reason = reason
}

// Skip records that a case cannot run on this device.
func (l *Lane) Skip(caseIndex int, reason string) {
	l.Tally.Cases[caseIndex].Status = report.CaseSkipped
	l.Tally.Cases[caseIndex].Reason = reason
}

// SetMetric records a finding about the device, in place of any earlier one of that name.
func (l *Lane) SetMetric(name string, value float64, unit string) {
	l.Tally.setMetric(report.Metric{Name: name, Value: value, Unit: unit})
}

func (t *Tally) setMetric(m report.Metric) {
	if i := slices.IndexFunc(t.Metrics, func(o report.Metric) bool { return o.Name == m.Name }); i >= 0 {
		t.Metrics[i] = m
	} else {
		t.Metrics = append(t.Metrics, m)
	}
}

// Take moves the counts of another tally of the same workload into t. A case is portable if it is on
// either side, and skipped only if it is on both.
func (t *Tally) Take(from *Tally) {
	t.Add(from.Counts)
	t.Amount += from.Amount
	t.LeftOut = t.LeftOut || from.LeftOut
	from.Counts = report.Counts{}
	from.Amount = 0
	t.Routes = append(t.Routes, from.Routes...)
	from.Routes = nil
	for _, m := range from.Metrics {
		t.setMetric(m)
	}
	for i := range from.Cases {
		c := &from.Cases[i]
		if i == len(t.Cases) {
			t.Cases = append(t.Cases,
				report.Case{Name: c.Name, Status: report.CaseSkipped, Mode: c.Mode, Reason: c.Reason})
		}
		sum := &t.Cases[i]
		if c.Status != report.CaseSkipped && (sum.Status == report.CaseSkipped || c.Mode == report.Portable) {
			sum.Status = ""
			sum.Mode = c.Mode
			sum.Reason = c.Reason
		}
		sum.Checks += c.Checks
		sum.Failures += c.Failures
		c.Checks = 0
		c.Failures = 0
	}
}

// Report returns the tally as a workload's entry in a report, with the status of each case.
func (t *Tally) Report(name string) report.Workload {
	cases := slices.Clone(t.Cases)
	for i := range cases {
		switch c := &cases[i]; {
		case c.Failures > 0:
			c.Status = report.CaseFailed
		case c.Checks > 0:
			c.Status = report.CasePassed
		default:
			c.Status = cmp.Or(c.Status, report.CaseNotRun)
		}
	}
	return report.Workload{Name: name, Counts: t.Counts, Cases: cases}
}

// Sums adds up tallies by workload, in the order in which each first comes. The zero value is empty.
type Sums struct {
	names   []string
	tallies []Tally
}

// Add counts a workload's tally, and leaves that as it is.
func (s *Sums) Add(name string, t Tally) {
	if !slices.Contains(s.names, name) {
		s.names = append(s.names, name)
		s.tallies = append(s.tallies, Tally{})
	}
	t.Cases = slices.Clone(t.Cases)
	s.tallies[slices.Index(s.names, name)].Take(&t)
}

// Report returns each workload's entry in a report.
func (s *Sums) Report() (all []report.Workload) {
	for i, name := range s.names {
		all = append(all, s.tallies[i].Report(name))
	}
	return all
}
