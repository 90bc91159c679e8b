package render

import (
	"cmp"
	"fmt"
	"io"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// maxDamageRows is the most bad pages, or the like, that the text lists.
const maxDamageRows = 16

// WriteText writes the report for people. What matters most comes last, where a terminal leaves it in
// view: faults, a line for each device, and the verdict.
func WriteText(w io.Writer, saved *report.Report) error {
	r := newView(saved)
	p := display.NewPrinter(w)
	p.Linef(display.Strong, "%s", r.title())
	p.Fields("  ", r.facts())
	for i := range r.Workloads {
		printTitled(p, workloadTable(&r.Workloads[i]))
	}
	p.Table(r.workTable(maxDeviceColumns))
	r.printRoutes(p)
	p.Table(r.healthTable(maxDeviceColumns))
	p.Table(r.boardTable())
	for _, t := range r.damageTables(maxDamageRows) {
		p.Table(t)
	}
	if len(r.Devices) > 0 {
		printTitled(p, r.threadTable())
	}
	for _, t := range r.Tables {
		p.Table(t)
	}
	full, rest := r.splitFaults()
	for _, f := range full {
		p.Blank()
		r.printFault(p, f)
	}
	p.Table(rest.Head(maxFaultsInBrief, "line"))
	p.Table(r.matrixTable())
	p.Table(r.deviceTable())

	p.Blank()
	for _, remark := range r.remarks() {
		p.Paragraph(remark.Label+" ", remark.Value)
	}
	p.Linef(display.ToneOf(string(cmp.Or(r.Verdict, report.Incomplete))), "%s", r.Summary())
	return p.Flush()
}

// printTitled prints a table whose title has news even if there are no rows.
func printTitled(p *display.Printer, t display.Table) {
	p.Blank()
	p.Linef(display.Strong, "%s", t.Title)
	p.Rows("  ", t)
}

func (r *view) printFault(p *display.Printer, f *report.Fault) {
	p.Linef(display.Bad, "FAULT %s", f.Heading())
	p.Paragraph("  ", f.Message)
	p.Fields("  ", r.faultFields(f))
	p.Rows("    ", threadStates(f))
}

// WriteSummary writes the verdict and its reason on one line.
func WriteSummary(w io.Writer, r *report.Report) error {
	_, err := fmt.Fprintln(w, r.Summary())
	return err
}
