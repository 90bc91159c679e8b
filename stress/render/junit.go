package render

import (
	"io"
	"slices"
	"strings"

	"hipstress/stress/display"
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
		cells = append(
			cells,
			Test{Name: c.Name, Verdict: c.Verdict, Seconds: c.WallSeconds, Message: c.Reason, Text: c.Replay},
		)
	}
	add("matrix", cells...)
	return WriteSuites(w, r.WallSeconds, suites)
}

func (r *view) verdictTest() Test {
	t := Test{Name: "verdict", Verdict: r.Verdict, Seconds: r.WallSeconds, Message: r.Summary(), Output: r.Summary()}
	t.Text = strings.Join(r.Errors, "\n") + r.faultsText(r.faults[report.Nowhere])
	for _, remark := range r.remarks() {
		t.Output += "\n" + remark.Label + " " + remark.Value
	}
	return t
}

func (r *view) deviceTests() []Test {
	var tests []Test
	for _, d := range r.Devices {
		t := Test{Name: r.DeviceLabel(d.Index, ""), Verdict: d.Verdict, Output: display.Join(", ", d.Name, d.UUID)}
		if faults := r.faults[d.Index]; len(faults) > 0 {
			t.Verdict = report.Fail
			t.Message = faults[0].Heading()
			t.Text = r.faultsText(faults)
		}
		tests = append(tests, t)
	}
	return tests
}

func (r *view) caseTests(w *report.Workload) []Test {
	var tests []Test
	for _, c := range w.Cases {
		t := Test{
			Name:    c.Name,
			Verdict: report.Pass,
			Output:  display.Join(", ", string(c.Mode), c.Reason, display.Plural(c.Checks, "check")),
		}
		switch c.Status {
		case report.CasePassed:
		case report.CaseFailed:
			t.Verdict = report.Fail
			t.Message = display.Plural(c.Failures, "failed check")
			if i := slices.IndexFunc(
				r.Faults,
				func(f report.Fault) bool { return f.Workload == w.Name && f.Case == c.Name },
			); i >= 0 {
				t.Message = r.Faults[i].Heading()
				t.Text = r.faultsText([]*report.Fault{&r.Faults[i]})
			}
		default:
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
