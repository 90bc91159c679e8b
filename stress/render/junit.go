package render

import (
	"cmp"
	"io"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// WriteJUnit writes the report for CI systems. There is a test for the run's verdict, and one for each
// device, workload case and matrix cell. Any verdict but pass is a failure or an error.
func WriteJUnit(w io.Writer, saved *report.Report) error {
	r := newView(saved)
	prefix := "hipstress."
	if r.Emulated() {
		prefix += "emulator."
	}
	var suites []Suite
	add := func(name string, tests ...Test) {
		suites = append(suites, Suite{Name: prefix + name, Tests: tests, Host: r.Host, Started: r.Started})
	}
	add("run", r.verdictTest())
	suites[0].Properties = append([]display.Field{{Label: "version", Value: r.Version}}, r.facts()...)
	add("devices", r.deviceTests()...)
	for i := range r.Workloads {
		add(r.Workloads[i].Name, r.caseTests(&r.Workloads[i])...)
	}
	var cells []Test
	for _, c := range r.Matrix {
		cell := Test{Name: c.Name, Verdict: c.Verdict, Seconds: c.WallSeconds, Message: c.Reason, Text: c.Replay}
		cells = append(cells, cell)
	}
	add("matrix", cells...)
	return WriteSuites(w, r.WallSeconds, suites)
}

func (r *view) verdictTest() Test {
	summary := r.Summary()
	output := []string{summary}
	for _, remark := range r.remarks() {
		output = append(output, remark.Label+" "+remark.Value)
	}
	return Test{
		Name:    "verdict",
		Verdict: r.Verdict,
		Seconds: r.WallSeconds,
		Message: summary,
		Text:    strings.Join(r.Errors(), "\n") + r.faultsText(r.faults[report.Nowhere]),
		Output:  strings.Join(output, "\n"),
	}
}

func (r *view) deviceTests() []Test {
	var tests []Test
	for i := range r.Devices {
		tests = append(tests, r.deviceTest(&r.Devices[i]))
	}
	return tests
}

// deviceTest has the device's identity, link and warnings as its output.
func (r *view) deviceTest(d *report.Device) Test {
	t := Test{Name: r.deviceLabel(d), Verdict: d.Verdict}
	var output, problems []string
	for _, field := range identity(d) {
		output = append(output, display.Labelled(field.Label+":", field.Value))
	}
	for _, f := range r.findings[d.Index] {
		line := display.Join(": ", string(f.Severity), string(f.Cause), f.Step, f.Link, f.Message)
		if f.Severity == report.SeverityUntested {
			t.Message = cmp.Or(t.Message, f.Message)
			problems = append(problems, line)
		}
		output = append(output, line)
	}
	t.Output = display.Join("\n", output...)
	t.Text = strings.Join(problems, "\n")
	if faults := r.faults[d.Index]; len(faults) > 0 {
		t.Verdict = report.Fail
		t.Message = faults[0].Heading()
		t.Text += r.faultsText(faults)
	}
	return t
}

func (r *view) caseTests(w *report.Workload) []Test {
	var tests []Test
	for _, c := range w.Cases {
		t := Test{
			Name:   c.Name,
			Output: display.Join(", ", string(c.Mode), c.Reason, display.Plural(c.Checks, "check")),
		}
		switch c.Status {
		case report.CasePassed:
			t.Verdict = report.Pass
		case report.CaseFailed:
			t.Verdict = report.Fail
			t.Message = display.Plural(c.Failures, "failed check")
			if fault := r.firstOfCase[[2]string{w.Name, c.Name}]; fault != nil {
				t.Message = fault.Heading()
				t.Text = r.faultsText([]*report.Fault{fault})
			}
		case report.CaseSkipped, report.CaseNotRun:
			t.Skipped = true
			t.Message = display.Join(": ", string(c.Status), c.Reason)
		}
		tests = append(tests, t)
	}
	return tests
}

func (r *view) faultsText(faults []*report.Fault) string {
	var text strings.Builder
	p := display.NewPrinter(&text)
	for _, f := range faults {
		p.Blank()
		r.printFault(p, f)
	}
	_ = p.Flush() // A Builder does not fail.
	return text.String()
}
