package render

import (
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/interconnect"
	"hipstress/stress/internal/display"
	"hipstress/stress/render/page"
	"hipstress/stress/report"
)

// This file lays out what was measured between the devices. Partitions are shown as their GPU, whose links they share.

// routeMatrix is the routes of one phase.
type routeMatrix struct {
	phase string
	// ends holds the devices in order, and then the host.
	ends   []int
	routes []*report.Route
	byEnds map[[2]int]*report.Route
	usual  interconnect.Usual
	// emulated is set where rates say nothing of any link.
	emulated bool
}

func (r *view) routeMatrices() []*routeMatrix {
	var matrices []*routeMatrix
	byPhase := map[string]*routeMatrix{}
	for _, route := range interconnect.RoutesOf(r.Report, func(int) bool { return false }) {
		m := byPhase[route.Phase]
		if m == nil {
			m = &routeMatrix{phase: route.Phase, emulated: r.Emulated(), byEnds: map[[2]int]*report.Route{}}
			byPhase[route.Phase] = m
			matrices = append(matrices, m)
		}
		m.routes = append(m.routes, route)
		m.byEnds[[2]int{route.From, route.To}] = route
	}
	for _, m := range matrices {
		devices := map[int]bool{}
		for _, route := range m.routes {
			devices[route.From] = true
			devices[route.To] = true
		}
		m.ends = slices.Sorted(maps.Keys(devices))
		if devices[report.HostEnd] {
			m.ends = append(m.ends[1:], report.HostEnd)
		}
		m.usual = interconnect.UsualOf(m.routes)
		if len(matrices) == 1 {
			m.phase = ""
		}
	}
	return matrices
}

func endLabel(end int) string {
	if end == report.HostEnd {
		return "host"
	}
	return index(end)
}

func (m *routeMatrix) title(what string) string {
	return display.Join(", ", what, display.Labelled("phase", m.phase))
}

// shownUnit returns the one unit in which a matrix gives all figures of a method, and the size of that unit.
func shownUnit(method report.Method) (name string, size float64) {
	switch method {
	case report.MethodAtomic:
		return "millions a second", 1e6
	case report.MethodLatency:
		return "us", 1e-6
	case report.MethodCopy, report.MethodBothWays, report.MethodRead, report.MethodWrite:
	}
	return "GB/s", 1e9
}

// heatMap returns the figures of one method. It has no rows if there are none.
func (m *routeMatrix) heatMap(method report.Method) page.HeatMap {
	unit, size := shownUnit(method)
	heat := page.HeatMap{Title: m.title(string(method)), Caption: unit + ", from the row to the column"}
	highest := 0.0
	for _, route := range m.routes {
		highest = max(highest, route.Figures[method].Value)
	}
	if highest == 0 {
		return heat
	}
	for _, from := range m.ends {
		row := make([]page.Tile, len(m.ends))
		for column, to := range m.ends {
			route := m.byEnds[[2]int{from, to}]
			if route == nil || route.Figures[method].Value == 0 {
				continue
			}
			figure := route.Figures[method]
			slow, _ := m.usual.SlowMethods(route)
			row[column] = page.Tile{
				Text:   display.Quantity(figure.Value/size, ""),
				Label:  fmt.Sprintf("%s to %s: %s", endLabel(from), endLabel(to), route.Class),
				Shade:  int(100 * figure.Value / highest),
				Marked: !m.emulated && slices.Contains(slow, method) && interconnect.Unconfirmed(figure) == 0,
			}
		}
		heat.Labels = append(heat.Labels, endLabel(from))
		heat.Rows = append(heat.Rows, row)
	}
	return heat
}

// table is the heat map of the first method that has figures, as text. One device alone has its summary.
func (m *routeMatrix) table() display.Table {
	for _, method := range report.Methods() {
		heat := m.heatMap(method)
		if len(heat.Rows) <= 2 {
			continue
		}
		t := display.NewTable("Links: "+heat.Title+", in "+heat.Caption, append([]string{"from"}, heat.Labels...)...)
		for i, tiles := range heat.Rows {
			row := []string{heat.Labels[i]}
			for _, tile := range tiles {
				if tile.Marked {
					tile.Text += "*"
					t.Notes = []string{"* is slow for its kind of path"}
				}
				row = append(row, tile.Text)
			}
			t.Add(row...)
		}
		return t
	}
	return display.Table{}
}

// summary gives the range of each method on each kind of path.
func (m *routeMatrix) summary() display.Table {
	byPath := map[string][]*report.Route{}
	for _, route := range m.routes {
		byPath[route.PathName()] = append(byPath[route.PathName()], route)
	}
	t := display.NewTable(m.title("Links by path"), "path", "method", "routes", "lowest", "highest")
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		for _, method := range report.Methods() {
			var values []float64
			for _, route := range byPath[path] {
				if figure, measured := route.Figures[method]; measured {
					values = append(values, figure.Value)
				}
			}
			if len(values) > 0 {
				lowest := display.Quantity(slices.Min(values), method.Unit())
				highest := display.Quantity(slices.Max(values), method.Unit())
				t.Add(path, string(method), display.Count(len(values)), lowest, highest)
			}
		}
	}
	return t
}

func (r *view) printRoutes(p *display.Printer) {
	for _, m := range r.routeMatrices() {
		p.Table(m.table())
		p.Table(m.summary())
	}
}

func (r *view) routeSection() page.Section {
	section := page.Section{Title: "Links"}
	for _, m := range r.routeMatrices() {
		for _, method := range report.Methods() {
			if heat := m.heatMap(method); len(heat.Rows) > 2 {
				section.HeatMaps = append(section.HeatMaps, heat)
			}
		}
		section.Tables = append(section.Tables, m.summary())
	}
	return section
}

// addRoutes adds every route, those of partitions too.
func (r *view) addRoutes(e *Exposition, run Labels) {
	for i := range r.Routes {
		route := &r.Routes[i]
		of := run.With(
			"phase",
			route.Phase,
			"from",
			endLabel(route.From),
			"to",
			endLabel(route.To),
			"path",
			string(route.Path),
		)
		e.Switch("route_direct", "1 if kernels at one end of a route can address the other.", route.Direct, of)
		for _, method := range report.Methods() {
			figure, measured := route.Figures[method]
			switch {
			case !measured:
			case method == report.MethodLatency:
				e.Add("route_latency_seconds", "The time of one load over a route.", figure.Value, of)
			case method == report.MethodAtomic:
				e.Add("route_atomics_per_second", "The rate of atomic additions over a route.", figure.Value, of)
			default:
				const help = "The best rate of checked data over a route."
				e.Add("route_bytes_per_second", help, figure.Value, of.With("method", string(method)))
			}
		}
	}
}

// addFabric adds the state of a device's links to other GPUs, if it has any.
func addFabric(e *Exposition, fabric *report.Fabric, device Labels) {
	if fabric == nil {
		return
	}
	for _, link := range fabric.Links {
		of := device.With("link", fabric.LinkName(link.Number))
		e.Switch("device_fabric_link_up", "1 if an NVLink or xGMI link is up.", link.Up, of)
		for _, counter := range slices.Sorted(maps.Keys(link.Errors)) {
			const help = "Errors on an NVLink since the driver was loaded."
			e.Add("device_fabric_link_errors", help, float64(link.Errors[counter]), of.With("counter", counter))
		}
	}
}
