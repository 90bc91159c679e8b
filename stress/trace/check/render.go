package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/render"
	"hipstress/stress/report"
	"hipstress/stress/trace"
)

// WriteJSON writes the whole result.
func WriteJSON(w io.Writer, r *Result) error { return display.JSON(w, r) }

// WriteText writes the result for people.
func WriteText(w io.Writer, r *Result) error {
	p := display.NewPrinter(w)
	for _, o := range r.Traces {
		p.Linef(display.Plain, "%s", o.title())
		p.Linef(display.Plain, "Records: %s", o.contents())
		p.Blank()
		if o.showsRun() {
			o.printChecks(p)
		}
		for _, g := range o.Groups {
			g.print(p)
		}
	}
	if r.Overhead != nil {
		for _, table := range r.Overhead.Tables() {
			printTable(p, table)
		}
	}
	for _, warning := range r.remarks() {
		p.Linef(display.Plain, "Warning: %s", warning)
	}
	p.Linef(display.ToneOf(string(r.Verdict)), "%s", r.Verdict.Summary(r.summary()))
	return p.Flush()
}

// remarks returns the warnings, and the errors that the summary does not give.
func (r *Result) remarks() []string {
	if r.Verdict == report.Error {
		return r.Warnings
	}
	return slices.Concat(r.Errors, r.Warnings)
}

func printTable(p *display.Printer, t display.Table) {
	if len(t.Rows)+len(t.Notes) > 0 {
		p.Linef(display.Plain, "%s:", t.Title)
		p.Rows("  ", t)
		p.Blank()
	}
}

func (g *Group) heading() string {
	return fmt.Sprintf("%s: %s, %s", g.Check, display.Plural(g.Count, "finding"), g.Title)
}

func (g *Group) print(p *display.Printer) {
	p.Linef(display.ToneOf(string(report.Fail)), "%s", g.heading())
	for _, line := range findingLines(g.Examples, g.Count) {
		p.Linef(display.Plain, "  %s", line)
	}
	p.Fields("  ", g.fields())
	p.Blank()
}

func (g *Group) fields() []display.Field {
	return []display.Field{
		{Label: "in common", Value: strings.Join(g.InCommon, "\n")},
		{Label: "note", Value: g.Advice},
	}
}

// showsRun reports whether the trace is of the run, so that its checks mean something.
func (o *Outcome) showsRun() bool { return o.drawing != nil }

func (o *Outcome) printChecks(p *display.Printer) {
	p.Rows("  ", o.checkTable())
	p.Blank()
	p.Linef(display.Plain, "Not checkable:")
	p.Fields("  ", o.notCheckableFields())
	p.Blank()
	printTable(p, o.fitTable())
	printTable(p, o.knownAnswerTable())
}

func (o *Outcome) checkTable() display.Table {
	table := display.NewTable("", "Check", "Result", "Compared", "Wrong")
	for i := range o.Checks {
		c := &o.Checks[i]
		status := strings.ReplaceAll(string(c.Status), "-", " ")
		if c.Status == Passed && len(c.NotCheckable) > 0 {
			status += " in part"
		}
		table.Add(c.Name, status, display.Count(c.Checked), display.Count(c.Failed))
	}
	return table
}

func (o *Outcome) notCheckableFields() (fields []display.Field) {
	for i := range o.Checks {
		fields = append(
			fields,
			display.Field{Label: o.Checks[i].Name, Value: strings.Join(o.Checks[i].NotCheckable, "\n")},
		)
	}
	return fields
}

func (o *Outcome) fitTable() display.Table {
	table := display.NewTable("Error in known durations", "Of", "Records", "Offset", "Allowed", "Slope")
	for _, fit := range o.Fits {
		offset := fmt.Sprintf("%+.2f us", float64(fit.Offset)/1000)
		table.Add(
			fit.Of,
			display.Count(fit.Samples),
			offset,
			span(int64(fit.Tolerance)),
			fmt.Sprintf("%+.3f%%", 100*fit.Slope),
		)
	}
	return table
}

func (o *Outcome) knownAnswerTable() display.Table {
	table := display.NewTable("Counters with known answers", "Kernel", "Counter", "Measured", "True")
	whole := func(v float64) string { return display.Count(int(v)) }
	for _, a := range o.KnownAnswers {
		want := whole(a.Low)
		if a.High != a.Low {
			want += " to " + whole(a.High)
		}
		table.Add(a.Kernel, a.Counter, whole(a.Measured), want)
	}
	return table
}

func (o *Outcome) title() string {
	title := fmt.Sprintf("%s: %s", o.Format, o.Files[0])
	if len(o.Files) > 1 {
		title += " and " + display.Plural(len(o.Files)-1, "other file")
	}
	return title
}

func (o *Outcome) contents() string {
	var parts []string
	for kind := range trace.NumKinds {
		if n := o.Records[kind.String()]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", kind, display.Count(n)))
		}
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// findingLines lists the findings that were kept, and says how many more there are.
func findingLines(kept []Finding, count int) (lines []string) {
	for _, f := range kept {
		lines = append(lines, f.String())
	}
	if more := count - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %s more", display.Count(more)))
	}
	return lines
}

func (r *Result) summary() string {
	for _, o := range r.Traces {
		if same := &o.Checks[checkSameRun]; same.Failed > 0 {
			return same.Findings[0].Message
		}
	}
	if r.Verdict == report.Error {
		return strings.Join(r.Errors, "; ")
	}
	var parts []string
	if r.Overhead != nil {
		for _, limit := range r.Overhead.Exceeded {
			parts = append(parts, limit.Message)
		}
	}
	if len(r.Traces) > 0 {
		parts = append(parts, r.summaryOfTraces())
	} else if parts == nil {
		parts = append(parts, "the tracer's cost breaks no limit that was given; no trace was checked")
	}
	return strings.Join(parts, "; ")
}

func (r *Result) summaryOfTraces() string {
	unchecked := 0
	groups := 0
	for _, o := range r.Traces {
		groups += len(o.Groups)
		for i := range o.Checks {
			if len(o.Checks[i].NotCheckable) > 0 {
				unchecked++
			}
		}
	}
	outcome := display.Plural(r.Findings(), "difference") + " from the ledger"
	if r.Findings() == 0 {
		outcome = "no difference from the ledger"
	} else if r.Findings() > groups {
		outcome += " in " + display.Plural(groups, "group")
	}
	return fmt.Sprintf("%s, with tolerances of %s for order and %s between clocks; %s could not cover everything",
		outcome, span(int64(r.Tolerances.Order)), span(int64(r.Tolerances.Clock)), display.Plural(unchecked, "check"))
}

// WriteJUnit writes a suite for each trace. What is not checkable is a skipped test.
func WriteJUnit(w io.Writer, r *Result) error {
	suites := []render.Suite{{Name: "hipstress.check-trace", Tests: []render.Test{
		{Name: "verdict", Verdict: r.Verdict, Message: r.summary(), Output: strings.Join(r.Warnings, "\n")},
	}}}
	for _, o := range r.Traces {
		suite := render.Suite{Name: o.title()}
		for i := range o.Checks {
			c := &o.Checks[i]
			test := render.Test{Name: c.Name, Verdict: report.Pass, Output: display.Plural(c.Checked, "comparison")}
			if c.Failed > 0 {
				test.Verdict = report.Fail
				test.Message = display.Plural(c.Failed, "finding")
				test.Text = strings.Join(findingLines(c.Findings, c.Failed), "\n")
			}
			if c.Status != NotCheckable {
				suite.Tests = append(suite.Tests, test)
				test.Name = c.Name + " (in part)"
			}
			if len(c.NotCheckable) > 0 {
				message := "not checkable: " + strings.Join(c.NotCheckable, "; ")
				suite.Tests = append(suite.Tests, render.Test{Name: test.Name, Skipped: true, Message: message})
			}
		}
		suites = append(suites, suite)
	}
	if r.Overhead != nil && len(r.Overhead.Exceeded) > 0 {
		suite := render.Suite{Name: "overhead"}
		for _, limit := range r.Overhead.Exceeded {
			suite.Tests = append(
				suite.Tests,
				render.Test{Name: limit.Limit, Verdict: report.Fail, Message: limit.Message},
			)
		}
		suites = append(suites, suite)
	}
	return render.WriteSuites(w, 0, suites)
}
