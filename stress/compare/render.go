package compare

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/render/page"
	"hipstress/stress/report"
)

// The most findings of one kind that text and the page show.
const (
	maxTextRows = 200
	maxPageRows = 2000
)

// WriteJSON writes the comparison for scripts, and as a baseline.
func WriteJSON(w io.Writer, f *Fleet) error {
	c := *f
	c.Findings = append([]Finding{}, f.Findings...)
	c.Nodes = append([]Node{}, f.Nodes...)
	c.Groups = append([]*Group{}, f.Groups...)
	return display.JSON(w, c)
}

// WriteSummary writes the verdict and its reason on one line.
func WriteSummary(w io.Writer, f *Fleet) error {
	_, err := fmt.Fprintln(w, f.summary())
	return err
}

// WriteText writes the comparison for people: the figures, the findings with the worst last, and the verdict.
func WriteText(w io.Writer, f *Fleet) error {
	p := display.NewPrinter(w)
	p.Linef(display.Strong, "%s", f.title())
	for _, g := range f.Groups {
		p.Table(g.table())
	}
	for _, t := range slices.Backward(f.findingTables(maxTextRows)) {
		p.Table(t)
	}
	p.Blank()
	p.Fields("", f.remarks())
	p.Linef(display.ToneOf(string(f.Verdict)), "%s", f.summary())
	return p.Flush()
}

// WriteHTML writes the comparison as one page, with the distribution of every figure.
func WriteHTML(w io.Writer, f *Fleet) error {
	p := page.Page{Title: f.title(), Verdict: string(f.Verdict), Headline: f.headline(), Remarks: f.remarks()}
	for _, t := range f.findingTables(maxPageRows) {
		p.Sections = append(p.Sections, page.TableSection(findingFirst(t)))
	}
	for _, g := range f.Groups {
		section := page.TableSection(g.table())
		for _, m := range g.Measures {
			median := "median " + display.Quantity(m.Median, m.Unit)
			caption := display.Join(", ", median, m.baseline("baseline "), display.Plural(m.Outliers, "outlier"))
			all, outlying := m.values()
			histogram := page.NewHistogram(g.label(m), caption, m.Unit, all, outlying)
			section.Histograms = append(section.Histograms, histogram)
		}
		p.Sections = append(p.Sections, section)
	}
	return p.Write(w)
}

// findingFirst moves the last column of a table of findings to just after the node and the GPU. In text its length
// would push the others apart, and on a page they would push it out of sight.
func findingFirst(t display.Table) display.Table {
	move := func(cells []string) []string {
		last := len(cells) - 1
		return slices.Concat(cells[:2], cells[last:], cells[2:last])
	}
	t.Columns = move(t.Columns)
	for i, row := range t.Rows {
		t.Rows[i] = move(row)
	}
	return t
}

func (f *Fleet) title() string {
	title := "hipstress compare: " + display.Plural(f.Reports, "report")
	if !f.From.IsZero() {
		title += ", from " + display.Time(f.From) + " to " + display.Time(f.To)
	}
	return title
}

func (f *Fleet) summary() string { return f.Verdict.Summary(f.headline()) }

func (f *Fleet) headline() string {
	errors := display.Line(strings.Join(f.Errors, "; "))
	if errors != "" && len(f.Nodes) == 0 {
		return errors
	}
	noun := "GPU"
	suffix := ""
	if f.Emulated {
		noun = "device"
		suffix = " (on " + report.EmulatorLabel + ")"
	}
	counts := map[Kind]int{}
	for _, finding := range f.Findings {
		counts[finding.Kind]++
	}
	var tally []string
	for _, kind := range kinds {
		if counts[kind] > 0 {
			tally = append(tally, display.Count(counts[kind])+" "+string(kind))
		}
	}
	passed := len(f.Nodes) - len(f.hosts(report.Fail)) - len(f.hosts(report.Error))
	nodes := display.Plural(len(f.Nodes), "node")
	line := fmt.Sprintf("%s of %s passed; %s seen", display.Count(passed), nodes, display.Plural(f.GPUs, noun))
	return display.Join("; ", line, strings.Join(tally, ", "), errors) + suffix
}

func (f *Fleet) hosts(v report.Verdict) []string {
	var hosts []string
	for _, node := range f.Nodes {
		if node.Verdict == v {
			hosts = append(hosts, node.Host)
		}
	}
	return hosts
}

// remarks lists the nodes to act on, in the form that schedulers take.
func (f *Fleet) remarks() []display.Field {
	list := func(v report.Verdict) string {
		hosts := f.hosts(v)
		shown := hosts[:min(len(hosts), maxTextRows)]
		return andMore(display.Line(strings.Join(shown, ",")), uint64(len(hosts)-len(shown)), "node")
	}
	return []display.Field{
		{Label: "nodes that failed:", Value: list(report.Fail)},
		{Label: "nodes to test again:", Value: list(report.Error)},
	}
}

// findingTables has a table for each severity and kind, the worst first.
func (f *Fleet) findingTables(limit int) []display.Table {
	titles := map[Kind]string{
		Failed:     "Failed",
		Slow:       "Slow",
		Different:  "Set up differently",
		Missing:    "Missing",
		Unfinished: "Unfinished",
		Untested:   "Untested",
		Unreadable: "Unreadable",
		Stale:      "Stale",
		Uncompared: "Not compared",
		Hot:        "Hot",
		Power:      "Unusual power",
		Warned:     "Warned during the run",
	}
	var tables []display.Table
	for _, finding := range f.Findings {
		title := titles[finding.Kind]
		if finding.Severity == Warning {
			title += " (warning)"
		}
		if len(tables) == 0 || tables[len(tables)-1].Title != title {
			columns := []string{"node", "GPU", "PCI address", "UUID", "serial", "file", "next", "finding"}
			tables = append(tables, display.NewTable(title, columns...))
		}
		device := ""
		file := finding.File
		if finding.Device != report.Nowhere {
			device = strconv.Itoa(finding.Device)
		}
		if len(finding.Deviations) > 0 {
			file = "" // The report has nothing more to say of an outlier.
		}
		tables[len(tables)-1].Add(finding.Host, device, finding.PCI, finding.UUID, finding.Serial, file,
			string(finding.Action), finding.Message)
	}
	for i, t := range tables {
		tables[i] = t.Head(limit, "finding")
	}
	return tables
}

func (g *Group) table() display.Table {
	title := display.Join(": ", g.Scenario, display.Count(g.Size)+" x "+g.Model)
	t := display.NewTable(title, "figure", "GPUs", "lowest", "median", "highest", "spread", "baseline", "outliers")
	for _, m := range g.Measures {
		spread := display.Quantity(m.Spread, m.Unit)
		if m.Count < 3 {
			spread = ""
		} else if m.Quantity != Temperature && m.Median > 0 {
			spread = fmt.Sprintf("%.1f%%", 100*m.Spread/m.Median)
		}
		t.Add(g.label(m), display.Count(m.Count), display.Quantity(m.Min, m.Unit), display.Quantity(m.Median, m.Unit),
			display.Quantity(m.Max, m.Unit), spread, m.baseline(""), display.Count(m.Outliers))
	}
	if g.Size == 1 && !slices.ContainsFunc(g.Measures, func(m *Measure) bool { return m.Baseline > 0 }) {
		t.Notes = []string{"It has no peers, so only a baseline can show that it is slow."}
	}
	if g.oddity != "" {
		t.Notes = append(t.Notes, "Compared apart: "+g.oddity+".")
	}
	return t
}

// label names a measure, with its load where the group's GPUs did not all run the same.
func (g *Group) label(m *Measure) string {
	if m.Count < g.Size && m.Load != "" {
		return m.Name + " (" + m.Load + ")"
	}
	return m.Name
}

func (m *Measure) baseline(prefix string) string {
	if m.Baseline == 0 {
		return ""
	}
	return prefix + display.Quantity(m.Baseline, m.Unit)
}
