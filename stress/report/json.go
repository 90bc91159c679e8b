package report

import (
	"bytes"
	_ "embed"
	"io"
	"slices"

	"hipstress/stress/internal/display"
)

// Schema is the JSON Schema of what [WriteJSON] writes. A test generates it from the types.
//
//go:embed report.schema.json
var Schema string

// File is a report as it is saved: with its findings also worded as lines, for scripts that only show them.
type File struct {
	Report
	// Errors says why the run could not test all that it was asked to.
	Errors []string `json:"errors,omitempty"`
	// Warnings deserve a look, and leave the verdict alone.
	Warnings []string `json:"warnings,omitempty"`
	// Notes are only for information.
	Notes []string `json:"notes,omitempty"`
}

func newFile(r *Report) *File {
	return &File{Report: *r, Errors: r.Errors(), Warnings: r.Warnings(), Notes: r.Notes()}
}

// report returns the report in a file. Lines of a severity that has no findings become findings, as a report of
// version 1 may have been saved with its lines alone.
func (f *File) report() *Report {
	r := &f.Report
	adopt := func(severity Severity, lines []string) {
		if r.Has(severity) {
			return
		}
		for _, line := range lines {
			r.Findings = append(r.Findings, newFinding(severity, Nowhere, CauseUnrecorded, line))
		}
	}
	adopt(SeverityUntested, f.Errors)
	adopt(SeverityWarning, f.Warnings)
	adopt(SeverityNote, f.Notes)
	return r
}

// WriteJSON writes the report in the form that [Read] takes.
func WriteJSON(w io.Writer, r *Report) error {
	var indented bytes.Buffer
	if err := display.JSON(&indented, newFile(r.forJSON())); err != nil {
		return err
	}
	_, err := w.Write(joinNumbers(indented.Bytes()))
	return err
}

// forJSON returns a copy in which no array of the contract is null, and without the figures that JSON
// cannot hold: one division by zero must not cost the whole report.
func (r *Report) forJSON() *Report {
	c := *r
	c.SchemaVersion = SchemaVersion
	if c.Verdict == "" {
		c.Verdict = Incomplete
	}
	c.Devices = own(c.Devices)
	c.Threads = own(c.Threads)
	c.Workloads = own(c.Workloads)
	c.Faults = own(c.Faults)
	for i := range c.Workloads {
		c.Workloads[i].Cases = own(c.Workloads[i].Cases)
	}
	for i := range c.Devices {
		d := &c.Devices[i]
		if d.Verdict == "" {
			d.Verdict = Incomplete
		}
		if !finite(d.Progress) {
			d.Progress = 0
		}
		if d.Health != nil {
			health := *d.Health
			health.Readings = finiteMetrics(health.Readings)
			d.Health = &health
		}
		d.Work = own(d.Work)
		for j := range d.Work {
			d.Work[j].Metrics = finiteMetrics(d.Work[j].Metrics)
		}
	}
	return &c
}

// own returns a copy of s that is not nil.
func own[T any](s []T) []T { return append([]T{}, s...) }

func finiteMetrics(metrics []Metric) []Metric {
	return slices.DeleteFunc(own(metrics), func(m Metric) bool { return !finite(m.Value) })
}

// joinNumbers puts each array of numbers in indented JSON on one line, in place. Series would
// otherwise be mostly indentation.
func joinNumbers(indented []byte) []byte {
	out := indented[:0]
	inNumbers := false
	for line := range bytes.Lines(indented) {
		bare := bytes.TrimLeft(line, " ")
		number := bare[0] == '-' || '0' <= bare[0] && bare[0] <= '9'
		if number || inNumbers {
			out = out[:len(out)-1]
			line = bare
		}
		out = append(out, line...)
		inNumbers = number
	}
	return out
}
