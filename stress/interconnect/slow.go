package interconnect

import (
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

const (
	// SlowShare is the share of its class's usual rate below which a route is slow. A link that has lost half of its
	// lanes, or a generation of its speed, is well below it.
	SlowShare = 0.75
	// confirmations is how often a route is measured with the node to itself before it can fail.
	confirmations = 3
)

// Standard names the figures that are held against each other.
type Standard struct {
	Phase, Class string
	// Direction tells the routes from the host from those to it. It is 0 for a route between devices.
	Direction int
	Method    report.Method
}

// StandardOf returns the standard that a route's figure is held to.
func StandardOf(route *report.Route, method report.Method) Standard {
	standard := Standard{Phase: route.Phase, Class: route.Class, Method: method}
	if route.From == report.HostEnd {
		standard.Direction = 1
	} else if route.To == report.HostEnd {
		standard.Direction = -1
	}
	return standard
}

// Usual holds the usual bandwidth of each standard.
type Usual map[Standard]float64

// UsualOf takes the upper quartile of each standard's figures. No fault makes a route faster, and one slow GPU of four
// already has half of all routes. The routes are those of [Cards.BetweenCards].
func UsualOf(routes []*report.Route) Usual {
	alike := map[Standard][]*report.Route{}
	for _, route := range routes {
		for _, method := range report.BandwidthMethods() {
			if _, measured := route.Figures[method]; measured {
				standard := StandardOf(route, method)
				alike[standard] = append(alike[standard], route)
			}
		}
	}
	usual := Usual{}
	for standard, all := range alike {
		usual[standard] = upperQuartile(all, standard.Method)
		if all[0].Path.IsFabric() {
			sound := withoutSlowGPUs(all, standard.Method)
			usual[standard] = max(usual[standard], upperQuartile(sound, standard.Method))
		}
	}
	return usual
}

// upperQuartile is 0 for no routes.
func upperQuartile(routes []*report.Route, method report.Method) float64 {
	if len(routes) == 0 {
		return 0
	}
	var values []float64
	for _, route := range routes {
		values = append(values, route.Figures[method].Value)
	}
	slices.Sort(values)
	return values[len(values)*3/4]
}

// withoutSlowGPUs leaves out the routes of each GPU whose best route is slow. If half of the GPUs are such, over three
// quarters of the routes are theirs, and they would set the standard.
func withoutSlowGPUs(routes []*report.Route, method report.Method) []*report.Route {
	best := map[int]float64{}
	for _, route := range routes {
		best[route.From] = max(best[route.From], route.Figures[method].Value)
	}
	// It takes two GPUs to set the mark, so that one stray figure cannot.
	ranked := slices.Sorted(maps.Values(best))
	mark := SlowShare * ranked[max(len(ranked)-2, 0)]
	hasSlowEnd := func(route *report.Route) bool { return best[route.From] < mark || best[route.To] < mark }
	return slices.DeleteFunc(slices.Clone(routes), hasSlowEnd)
}

// SlowMethods returns the methods by which a route is slow, and reports whether those are all that were measured.
func (u Usual) SlowMethods(route *report.Route) (slow []report.Method, all bool) {
	measured := 0
	for _, method := range report.BandwidthMethods() {
		if figure, ok := route.Figures[method]; ok {
			measured++
			if figure.Value < SlowShare*u[StandardOf(route, method)] {
				slow = append(slow, method)
			}
		}
	}
	return slow, len(slow) > 0 && len(slow) == measured
}

// Unconfirmed returns how many more times a slow figure has to be measured alone. Routes that are measured together
// may share a switch or a processor, and a thread that is held up makes any one measurement slow.
func Unconfirmed(figure report.Figure) int { return max(confirmations-figure.Alone, 0) }

// Describe words a route's figure beside the usual one.
func (u Usual) Describe(route *report.Route, method report.Method) string {
	own := display.Quantity(route.Figures[method].Value, method.Unit())
	usual := display.Quantity(u[StandardOf(route, method)], method.Unit())
	return fmt.Sprintf("%s from %s to %s reaches %s, where others on such a path (%s) reach %s",
		method, EndName(route.From), EndName(route.To), own, route.Path, usual)
}

// EndName is "device 3", or "the host".
func EndName(end int) string {
	if end == report.HostEnd {
		return "the host"
	}
	return fmt.Sprint("device ", end)
}
