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

// shownFindings is how many of a check's findings the text lists.
const shownFindings = 10

// WriteJSON writes the whole result.
func WriteJSON(w io.Writer, r *Result) error { return display.JSON(w, r) }

// WriteText writes the result for people.
func WriteText(w io.Writer, r *Result) error {
	p := display.NewPrinter(w)
	for _, o := range r.Traces {
		p.Linef(display.Plain, "%s", o.title())
		p.Linef(display.Plain, "%s", o.contents())
		p.Blank()
		if same := &o.Checks[checkSameRun]; same.Failed < same.Checked {
			o.printChecks(p)
		}
		for i := range o.Checks {
			if c := &o.Checks[i]; c.Failed > 0 {
				p.Linef(display.ToneOf(string(report.Fail)), "%s: %s", c.Name, display.Plural(c.Failed, "finding"))
				for _, line := range c.lines(shownFindings) {
					p.Linef(display.Plain, "  %s", line)
				}
				p.Blank()
			}
		}
	}
	warnings := r.Warnings
	if r.Verdict != report.Error {
		warnings = slices.Concat(r.Errors, warnings)
	}
	for _, warning := range warnings {
		p.Linef(display.Plain, "Warning: %s", warning)
	}
	p.Linef(display.ToneOf(string(r.Verdict)), "%s", r.Verdict.Summary(r.summary()))
	return p.Flush()
}

func (o *Outcome) printChecks(p *display.Printer) {
	table := display.NewTable("", "Check", "Result", "Compared", "Wrong")
	var limits []display.Field
	for i := range o.Checks {
		c := &o.Checks[i]
		status := strings.ReplaceAll(string(c.Status), "-", " ")
		if c.Status == Passed && len(c.NotCheckable) > 0 {
			status += " in part"
		}
		table.Add(c.Name, status, display.Count(c.Checked), display.Count(c.Failed))
		limits = append(limits, display.Field{Label: c.Name, Value: strings.Join(c.NotCheckable, "\n")})
	}
	p.Rows("  ", table)
	p.Blank()
	p.Linef(display.Plain, "Not checkable:")
	p.Fields("  ", limits)
	p.Blank()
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
		return "Records: none"
	}
	return "Records: " + strings.Join(parts, ", ")
}

func (c *Check) lines(limit int) (lines []string) {
	for _, f := range c.Findings[:min(limit, len(c.Findings))] {
		lines = append(lines, f.String())
	}
	if more := c.Failed - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %s more", display.Count(more)))
	}
	return lines
}

func (r *Result) summary() string {
	unchecked := 0
	for _, o := range r.Traces {
		if same := &o.Checks[checkSameRun]; same.Failed > 0 {
			return same.Findings[0].Message
		}
		for i := range o.Checks {
			if len(o.Checks[i].NotCheckable) > 0 {
				unchecked++
			}
		}
	}
	outcome := display.Plural(r.Findings(), "difference") + " from the ledger"
	switch {
	case r.Verdict == report.Error:
		return strings.Join(r.Errors, "; ")
	case r.Findings() == 0:
		outcome = "no difference from the ledger"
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
				test.Text = strings.Join(c.lines(MaxFindings), "\n")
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
	return render.WriteSuites(w, 0, suites)
}
