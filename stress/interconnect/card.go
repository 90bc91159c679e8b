package interconnect

import (
	"hipstress/hipc"
	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// Cards maps each device to the first device of the same GPU. Partitions share their GPU's links, so it is the GPUs
// that are judged.
type Cards map[int]int

// CardsOf finds the devices that are partitions of one GPU.
func CardsOf(devices []hipc.Device) Cards {
	cards := Cards{report.HostEnd: report.HostEnd}
	first := map[string]int{}
	for _, d := range devices {
		address := sysfs.Card(d.PCI)
		if _, known := first[address]; !known || address == "" {
			first[address] = d.Index
		}
		cards[d.Index] = first[address]
	}
	return cards
}

// Best returns the fastest route from each GPU to each other, and to and from the host. The others that share its link
// may have been measured at the same time as each other.
func (c Cards) Best(routes []*report.Route) []*report.Route {
	type link struct {
		phase    string
		from, to int
	}
	var best []*report.Route
	places := map[link]int{}
	for _, route := range routes {
		key := link{route.Phase, c[route.From], c[route.To]}
		at, known := places[key]
		switch {
		case key.from == key.to:
		case !known:
			places[key] = len(best)
			best = append(best, route)
		case isBetter(route, best[at]):
			best[at] = route
		}
	}
	return best
}

// isBetter prefers, of two equally fast routes, the one that has been measured alone more often.
func isBetter(route, other *report.Route) bool {
	faster := 0.0
	surer := 0
	for _, method := range report.BandwidthMethods() {
		faster += route.Figures[method].Value - other.Figures[method].Value
		surer += route.Figures[method].Alone - other.Figures[method].Alone
	}
	return faster > 0 || faster == 0 && surer > 0
}

// BetweenCards is [Cards.Best], with each route's ends named by their GPUs' first devices.
func (c Cards) BetweenCards(routes []*report.Route) []*report.Route {
	best := c.Best(routes)
	for i, route := range best {
		best[i] = new(*route)
		best[i].From = c[route.From]
		best[i].To = c[route.To]
	}
	return best
}

// RoutesOf returns a report's routes between GPUs and the host, less those of the devices that are excused.
func RoutesOf(r *report.Report, excused func(device int) bool) []*report.Route {
	var devices []hipc.Device
	for i := range r.Devices {
		devices = append(devices, r.Devices[i].Device)
	}
	var routes []*report.Route
	for i := range r.Routes {
		route := &r.Routes[i]
		if (route.From == report.HostEnd || !excused(route.From)) &&
			(route.To == report.HostEnd || !excused(route.To)) {
			routes = append(routes, route)
		}
	}
	return CardsOf(devices).BetweenCards(routes)
}

// SlowestByDevice returns, for each GPU, the route of its slowest copy on each class of path in each phase. It leaves
// out the routes that other workloads ran beside, and those with a device that has not passed.
func SlowestByDevice(r *report.Report) map[int][]*report.Route {
	passed := map[int]bool{}
	for i := range r.Devices {
		passed[r.Devices[i].Index] = r.Devices[i].Verdict == report.Pass && !r.Devices[i].Shared()
	}
	type group struct {
		device int
		Standard
	}
	slowest := map[int][]*report.Route{}
	places := map[group]int{}
	for _, route := range RoutesOf(r, func(device int) bool { return !passed[device] }) {
		figure, copied := route.Figures[report.MethodCopy]
		if !copied || route.Crowded {
			continue
		}
		key := group{route.Subject().Device, StandardOf(route, report.MethodCopy)}
		at, known := places[key]
		if !known {
			places[key] = len(slowest[key.device])
			slowest[key.device] = append(slowest[key.device], route)
		} else if figure.Value < slowest[key.device][at].Figures[report.MethodCopy].Value {
			slowest[key.device][at] = route
		}
	}
	return slowest
}
