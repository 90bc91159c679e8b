package expect

import (
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/interconnect"
	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// This file holds the routes of links to a sheet. A rate such as links.nvlink is the least for a copy over each route
// of that path.

func isRouteRate(rate *plan.Rate) bool {
	return rate.Workload == report.LinksWorkload && slices.Contains(report.PathNames(), rate.Case)
}

// needsPeers reports whether a rate is one of traffic between GPUs.
func needsPeers(rate plan.Rate) bool {
	switch rate.Workload {
	case report.LinksWorkload:
		return rate.Case != "from-host" && rate.Case != "to-host"
	case "transfer":
		return rate.Case == "peer"
	}
	return rate.Workload == "collective"
}

// checkRoutes holds all devices to their sheets at once, since one device's slow links also show on its peers.
func checkRoutes(e *plan.Expect, r *report.Report, worked func(device int) bool) {
	routes := interconnect.RoutesOf(r, func(device int) bool { return !worked(device) })
	measured := map[string]bool{}
	var troubles []interconnect.Trouble
	for _, route := range routes {
		figure, copied := route.Figures[report.MethodCopy]
		device := r.Device(route.Subject().Device)
		sheet := sheetFor(e, device.Name)
		if !copied || sheet == nil {
			continue
		}
		for _, want := range sheet.Rates {
			if !isRouteRate(&want) || want.Case != route.PathName() {
				continue
			}
			measured[sheet.Model+want.Name()] = true
			if figure.Value >= want.Least {
				continue
			}
			shortfall := fmt.Sprintf("a copy from %s to %s reached %s, and expect has at least %s for %s",
				interconnect.EndName(route.From), interconnect.EndName(route.To),
				display.Quantity(figure.Value, "B/s"), display.Quantity(want.Least, "B/s"), want.Name())
			if doubt := routeDoubt(r, route); doubt != "" {
				r.Add(report.Untested(device.Index, report.CauseExpect, "%s; but %s", shortfall, doubt))
			} else {
				troubles = append(troubles, interconnect.Trouble{Route: route, Message: shortfall})
			}
		}
	}
	for _, culprit := range interconnect.Blame(routes, troubles) {
		f := culprit.Fault(newFault(r, "the rate of links "+culprit.Towards(), report.ActionReseat, ""))
		f.Kind = report.KindSlow
		r.AddFault(f)
	}
	paths := peerPaths(routes)
	for i := range r.Devices {
		j := judge{report: r, device: &r.Devices[i], sheet: sheetFor(e, r.Devices[i].Name)}
		if j.sheet == nil || !worked(j.device.Index) {
			continue
		}
		for _, want := range j.sheet.Rates {
			switch {
			case !isRouteRate(&want):
			case !measured[j.sheet.Model+want.Name()]:
				j.untested("expect has a rate for %s, and no route of that path was measured", want.Name())
			case lacksFabric(paths[j.device.Index], want.Case):
				j.untested("expect has a rate for %s, which joins it to no other GPU of the run", want.Name())
			}
		}
	}
}

// peerPaths names, for each GPU, the paths of its routes to other GPUs.
func peerPaths(routes []*report.Route) map[int][]string {
	paths := map[int][]string{}
	for _, route := range routes {
		if !route.ToHost() {
			paths[route.From] = append(paths[route.From], route.PathName())
		}
	}
	return paths
}

// lacksFabric reports whether a path is NVLink or xGMI, and a GPU with these paths reaches all its peers some other
// way, as one without its bridge does.
func lacksFabric(own []string, path string) bool {
	return report.Path(path).IsFabric() && len(own) > 0 && !slices.Contains(own, path)
}

// routeDoubt says why a route's low rate need not be its link's doing. It is empty if it must be.
func routeDoubt(r *report.Report, route *report.Route) string {
	for _, end := range []int{route.From, route.To} {
		if d := r.Device(end); d != nil && d.Shared() {
			return "another process used the GPU"
		}
	}
	if route.Crowded {
		return "other workloads ran beside it"
	}
	return ""
}

// draftRoutes has a line for each path: a margin below the slowest route of the usual good GPU. It leaves out a
// fabric that the usual good node has on only some of its GPUs, since such a node could not meet the line.
func draftRoutes(good []gpu, margin float64) []string {
	slowest := map[string][]float64{}
	routes := map[*report.Report]map[int][]*report.Route{}
	paths := map[*report.Report]map[int][]string{}
	for _, g := range good {
		if g.run.Emulated() {
			continue // Its rates are those of a host, and change with that host's other work.
		}
		if routes[g.run] == nil {
			routes[g.run] = interconnect.SlowestByDevice(g.run)
			paths[g.run] = peerPaths(interconnect.RoutesOf(g.run, func(int) bool { return false }))
		}
		for _, route := range routes[g.run][g.Index] {
			slowest[route.PathName()] = append(slowest[route.PathName()], route.Figures[report.MethodCopy].Value)
		}
	}
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(slowest)) {
		incomplete := map[*report.Report]bool{}
		for _, g := range good {
			if lacksFabric(paths[g.run][g.Index], path) {
				incomplete[g.run] = true
			}
		}
		if 2*len(incomplete) > len(paths) {
			continue
		}
		slices.Sort(slowest[path])
		least := display.Quantity(roundDown(floorOf(slowest[path], margin)), "B/s")
		lines = append(lines, fmt.Sprintf("  %s.%s: %s", report.LinksWorkload, path, least))
	}
	return lines
}
