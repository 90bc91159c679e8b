// Package page writes a verdict, with its tables and charts, as one HTML file that needs no other.
// The folder uplot holds the chart library uPlot 1.6.32 as released, under its MIT licence.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"

	"hipstress/stress/internal/display"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed charts.js
	chartScript string
	//go:embed uplot/uPlot.iife.min.js
	uplotScript string
	//go:embed uplot/uPlot.min.css
	uplotStyle string
	//go:embed uplot/LICENSE
	uplotLicence string
)

// Page is all that a page shows. Every string in it is text, never markup.
type Page struct {
	Title string
	// Verdict is one word, Headline its reason, and Remarks what must be read beside it.
	Verdict, Headline string
	Remarks           []display.Field
	// Sections with nothing to show are left out.
	Sections []Section
}

// Section is a part of the page. It shows its members in this order.
type Section struct {
	Title      string
	Cards      []Card
	Fields     []display.Field
	Charts     []Chart
	Histograms []Histogram
	HeatMaps   []HeatMap
	Tables     []display.Table
}

// TableSection returns a section that holds one table, and has its title.
func TableSection(t display.Table) Section {
	s := Section{Title: t.Title, Tables: []display.Table{t}}
	s.Tables[0].Title = ""
	return s
}

// Card is a finding that stands out, such as a fault.
type Card struct {
	Title, Text string
	Fields      []display.Field
	Table       display.Table
}

// Chart draws values over the time of a run.
type Chart struct {
	Title string `json:"title"`
	Unit  string `json:"unit"`
	Lines []Line `json:"lines"`
	// End is the run's length. Marks are the times of faults. Both are in seconds.
	End   float64   `json:"end"`
	Marks []float64 `json:"marks"`
	// Phases are in order, and each lasts until the next.
	Phases []Phase `json:"phases"`
	// Steps is set for a counter, whose value holds until its next sample.
	Steps bool `json:"steps"`
}

// Phase is a named stretch of a chart's time.
type Phase struct {
	Name  string  `json:"name"`
	Start float64 `json:"start"`
}

// Line is one device's values in a chart.
type Line struct {
	Label string `json:"label"`
	// Colour picks the same colour for a device in every chart.
	Colour  int       `json:"colour"`
	Seconds []float64 `json:"seconds"`
	Values  []float64 `json:"values"`
}

func (s Section) empty() bool {
	return len(s.Cards)+len(s.Fields)+len(s.Charts)+len(s.Histograms)+len(s.HeatMaps) == 0 &&
		!slices.ContainsFunc(s.Tables, func(t display.Table) bool { return len(t.Rows)+len(t.Notes) > 0 })
}

// Write writes the page. Its content security policy lets it run its own script, and fetch nothing.
func (p Page) Write(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{"tone": display.ToneOf}).Parse(layout)
	if err != nil {
		return err
	}
	p.Sections = slices.DeleteFunc(slices.Clone(p.Sections), Section.empty)
	var script, css string
	if slices.ContainsFunc(p.Sections, func(s Section) bool { return len(s.Charts) > 0 }) {
		script = "/* uPlot\n" + uplotLicence + " */\n" + uplotScript + "\n" + chartScript
		css = uplotStyle
	}
	hash := sha256.Sum256([]byte(script))
	return t.Execute(w, map[string]any{
		"Page":   p,
		"Hash":   base64.StdEncoding.EncodeToString(hash[:]),
		"Script": template.JS(script),       //nolint:gosec // embedded, not input
		"Style":  template.CSS(css + style), //nolint:gosec // embedded, not input
	})
}
