package render

import (
	"cmp"
	"io"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/render/page"
	"hipstress/stress/report"
)

const (
	// maxPageColumns is the most devices that get a column each on the page.
	maxPageColumns = 16
	// maxPageRows is the most bad pages, or the like, that it lists.
	maxPageRows = 2000
)

// WriteHTML writes the report as one page: first the verdict, what to do and the faults, and then the figures.
func WriteHTML(w io.Writer, saved *report.Report) error {
	r := newView(saved)
	full, rest := r.splitFaults()
	faults := page.Section{Title: "Faults", Tables: []display.Table{rest}}
	for _, f := range full {
		card := page.Card{Title: f.Heading(), Text: f.Message, Fields: r.faultFields(f), Table: threadStates(f)}
		faults.Cards = append(faults.Cards, card)
	}
	workloads := page.Section{Title: "Workloads"}
	for i := range r.Workloads {
		workloads.Tables = append(workloads.Tables, workloadTable(&r.Workloads[i]))
	}
	throughput := page.TableSection(r.workTable(maxPageColumns))
	health := page.TableSection(r.healthTable(maxPageColumns))
	var flat []string
	for _, c := range r.charts() {
		if display.IsRate(c.Unit) {
			throughput.Charts = append(throughput.Charts, c)
		} else if value, ok := constant(c); ok {
			flat = append(flat, c.Title+" "+display.Quantity(value, c.Unit))
		} else {
			health.Charts = append(health.Charts, c)
		}
	}
	if len(flat) > 0 {
		health.Tables[0].Notes = []string{"The same in every sample: " + display.Join(", ", flat...) + "."}
	}
	return page.Page{
		Title:    display.Join(", ", r.title(), display.Labelled("scenario", r.Scenario)),
		Verdict:  string(cmp.Or(r.Verdict, report.Incomplete)),
		Headline: r.Headline(),
		Remarks:  r.remarks(),
		Sections: []page.Section{
			{Title: "What to do", Cards: r.tickets()},
			faults,
			page.TableSection(r.matrixTable()),
			page.TableSection(r.deviceTable()),
			page.TableSection(r.boardTable()),
			{Title: "Damage", Tables: r.damageTables(maxPageRows)},
			{Title: "Results", Tables: r.Tables},
			throughput,
			r.routeSection(),
			health,
			page.TableSection(r.latencyTable()),
			workloads,
			{
				Title:  "Run",
				Fields: append(r.facts(), display.Field{Label: "runtime", Value: display.Seconds(r.WallSeconds)}),
				Tables: []display.Table{r.threadTable()},
			},
		},
	}.Write(w)
}

// charts returns a chart for each series, with a line for each device.
func (r *view) charts() []page.Chart {
	var marks []float64
	for i := range r.Faults {
		marks = append(marks, r.Faults[i].Seconds)
	}
	phases := r.chartPhases()
	var charts []page.Chart
	at := map[[2]string]int{}
	for colour, d := range r.Devices {
		for _, s := range d.Series {
			if len(s.Values) == 0 {
				continue
			}
			key := [2]string{s.Name, s.Unit}
			if _, ok := at[key]; !ok {
				at[key] = len(charts)
				charts = append(charts, page.Chart{
					Title:  s.Name,
					Unit:   s.Unit,
					End:    r.WallSeconds,
					Marks:  marks,
					Phases: phases,
					Steps:  s.Unit == "", // Only counters have no unit.
				})
			}
			line := page.Line{Label: r.deviceName(d.Index), Colour: colour, Seconds: s.Seconds, Values: s.Values}
			chart := &charts[at[key]]
			chart.Lines = append(chart.Lines, line)
		}
	}
	return charts
}

// chartPhases returns the phases of the device that got furthest. The others are within seconds of it, as a phase
// that is worth a chart has a duration.
func (r *view) chartPhases() []page.Phase {
	var furthest []report.PhaseMark
	for i := range r.Devices {
		if len(r.Devices[i].Phases) > len(furthest) {
			furthest = r.Devices[i].Phases
		}
	}
	if len(furthest) < 2 {
		return nil
	}
	var phases []page.Phase
	for _, mark := range furthest {
		phases = append(phases, page.Phase{Name: mark.Name, Start: mark.Seconds})
	}
	return phases
}

// constant returns the value of a chart that would be one flat line.
func constant(chart page.Chart) (float64, bool) {
	first := chart.Lines[0].Values[0]
	for _, line := range chart.Lines {
		if slices.Min(line.Values) != first || slices.Max(line.Values) != first {
			return 0, false
		}
	}
	return first, true
}
