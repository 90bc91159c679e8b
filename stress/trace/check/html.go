package check

import (
	"io"

	"hipstress/stress/internal/display"
	"hipstress/stress/render/page"
)

// WriteHTML writes the result as one page that needs no other file.
func WriteHTML(w io.Writer, r *Result) error {
	p := page.Page{
		Title:    "hipstress check-trace",
		Verdict:  string(r.Verdict),
		Headline: r.summary(),
	}
	for _, warning := range r.remarks() {
		p.Remarks = append(p.Remarks, display.Field{Label: "warning", Value: warning})
	}
	for _, o := range r.Traces {
		p.Sections = append(p.Sections, o.sections(len(r.Traces) > 1)...)
	}
	if r.Overhead != nil {
		p.Sections = append(p.Sections, page.Section{Title: "Overhead", Tables: r.Overhead.Tables()})
	}
	return p.Write(w)
}

// sections returns a trace's part of the page. Among several traces, each title says which it is about.
func (o *Outcome) sections(oneOfSeveral bool) []page.Section {
	title := func(text string) string {
		if oneOfSeveral {
			return text + ": " + o.title()
		}
		return text
	}
	findings := page.Section{Title: title("Findings")}
	for _, g := range o.Groups {
		examples := display.NewTable("", "Record", "Difference")
		for _, f := range g.Examples {
			examples.Add(f.Record, f.Message)
		}
		if more := g.Count - len(g.Examples); more > 0 {
			examples.Notes = []string{"and " + display.Count(more) + " more"}
		}
		findings.Cards = append(findings.Cards, page.Card{Title: g.heading(), Fields: g.fields(), Table: examples})
	}
	checks := page.Section{
		Title:  title("Checks"),
		Fields: []display.Field{{Label: "trace", Value: o.title()}, {Label: "records", Value: o.contents()}},
	}
	if !o.showsRun() {
		return []page.Section{findings, checks}
	}
	checks.Tables = []display.Table{o.checkTable(), o.fitTable(), o.knownAnswerTable()}
	return []page.Section{findings, checks, {Title: title("Not checkable"), Fields: o.notCheckableFields()}}
}
