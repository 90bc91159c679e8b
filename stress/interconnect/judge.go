package interconnect

import (
	"fmt"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// Judge adds to a report the routes that are slow among their like, and the devices that have lost peer access.
func Judge(r *report.Report) {
	if r.Emulated() {
		return
	}
	// A device that has failed is explained already.
	excused := r.FaultyDevices()
	isExcused := func(device int) bool { return excused[device] }
	routes := RoutesOf(r, isExcused)
	for _, blame := range Blame(routes, lostAccess(r, routes)) {
		r.Flag(blame.breach(r, report.RulePeerAccess))
	}
	if len(r.Faults) == 0 {
		warnOfUnusedLinks(r, routes)
	}

	// A device that another process uses has no rate of its own.
	for i := range r.Devices {
		if d := &r.Devices[i]; d.Shared() {
			excused[d.Index] = true
		}
	}
	routes = RoutesOf(r, isExcused)
	noteUnjudged(r, routes)
	for _, blame := range Blame(routes, slowRoutes(r, routes)) {
		breach := blame.breach(r, report.RuleSlowRoute)
		breach.Kind = report.KindSlow
		r.Flag(breach)
	}
}

// slowRoutes returns the routes that are slow beyond doubt, and warns of those that only look it.
func slowRoutes(r *report.Report, routes []*report.Route) []Trouble {
	usual := UsualOf(routes)
	var troubles []Trouble
	for _, route := range routes {
		slow, byAll := usual.SlowMethods(route)
		unconfirmed := func(method report.Method) bool { return Unconfirmed(route.Figures[method]) > 0 }
		// Beside other workloads no route is measured again alone, so it takes every method to raise a doubt.
		looksSlow := len(slow) > 0 && !slices.ContainsFunc(slow, unconfirmed) || route.Crowded && byAll
		if !looksSlow {
			continue
		}
		message := usual.Describe(route, slow[0])
		if byAll && route.Firm {
			troubles = append(troubles, Trouble{route, message})
			continue
		}
		doubt := "the paths may differ in ways that this machine does not show"
		if !byAll {
			doubt = "other methods reach the usual rate, so the link itself is sound"
		} else if route.Crowded {
			doubt = "other workloads ran beside it, so run links alone"
		}
		subject := route.Subject()
		breach := report.RuleDoubtfulRoute.Breach(subject.Device, "%s; %s", message, doubt)
		breach.Peer = subject.Peer
		r.Flag(breach)
	}
	return troubles
}

// noteUnjudged names the links on which no rate, however low, could have failed the run.
func noteUnjudged(r *report.Report, routes []*report.Route) {
	alike := map[Standard]int{}
	for _, route := range routes {
		alike[StandardOf(route, report.MethodCopy)]++
	}
	for _, route := range routes {
		const bothDirections = 2
		isAlone := alike[StandardOf(route, report.MethodCopy)] <= bothDirections
		switch {
		case route.Crowded:
			r.Add(report.Note("links ran beside other workloads, where a slow route cannot fail."))
		case isAlone && route.Path.IsFabric():
			r.Add(report.Note("The %s link between devices %d and %d was not judged against others, as the run has "+
				"none like it; use compare, or a rate under expect.",
				route.Path, min(route.From, route.To), max(route.From, route.To)))
		}
	}
}

// warnOfUnusedLinks finds a GPU that has links up and reaches none of its twins over them. That cannot fail it, since
// the links may lead to a GPU that is not in the run.
func warnOfUnusedLinks(r *report.Report, routes []*report.Route) {
	hasTwin := map[int]bool{}
	joined := map[int]bool{}
	for _, route := range routes {
		if !route.ToHost() && r.Device(route.From).Name == r.Device(route.To).Name {
			hasTwin[route.From] = true
			joined[route.From] = joined[route.From] || route.Direct
		}
	}
	for i := range r.Devices {
		d := &r.Devices[i]
		fabric := d.KnownHealth().Fabric
		if fabric != nil && fabric.UpCount() > 0 && hasTwin[d.Index] && !joined[d.Index] {
			breach := report.RuleDoubtfulFabric.Breach(d.Index,
				"its %s is up, and yet it can address no other GPU of the run", fabric.Kind)
			breach.Title = "links that lead to no peer"
			breach.Workload = report.LinksWorkload
			r.Flag(breach)
		}
	}
}

// lostAccess returns the routes that are not direct although their like are. Many healthy machines have peer access
// only within a switch, a processor or a bridged pair, so it is expected only where at least half of the routes between
// the same models are on a fabric, or most on the same kind of path have it.
func lostAccess(r *report.Report, routes []*report.Route) []Trouble {
	const fewestRoutes = 4 * 3
	type group struct {
		from, to string
		path     report.Path
	}
	type count struct{ all, direct int }
	models := map[int]string{}
	for _, d := range r.Devices {
		models[d.Index] = d.Name
	}
	counts := map[group]count{}
	add := func(g group, direct bool) {
		c := counts[g]
		c.all++
		if direct {
			c.direct++
		}
		counts[g] = c
	}
	for _, route := range routes {
		if !route.ToHost() {
			add(group{models[route.From], models[route.To], ""}, route.Direct && route.Path.IsFabric())
			add(group{models[route.From], models[route.To], route.Path}, route.Direct)
		}
	}
	var troubles []Trouble
	for _, route := range routes {
		if route.Direct {
			continue
		}
		fabric := counts[group{models[route.From], models[route.To], ""}]
		alike := counts[group{models[route.From], models[route.To], route.Path}]
		fabricExpected := fabric.all >= fewestRoutes && 2*fabric.direct >= fabric.all
		pathExpected := route.Path != report.PathPCIe && 2*alike.direct > alike.all
		if route.Path.IsFabric() || fabricExpected || pathExpected {
			message := fmt.Sprintf("device %d cannot address device %d, though its twins can address each other",
				route.From, route.To)
			troubles = append(troubles, Trouble{route, message})
		}
	}
	return troubles
}

// Trouble is something wrong with one route.
type Trouble struct {
	Route   *report.Route
	Message string
}

// Culprit is what some troubles point to: the link between two devices, a device's link to the host, or a device.
type Culprit struct {
	report.Subject
	// AllPeers is set for a device that has trouble with each of its peers.
	AllPeers bool
	Troubles []Trouble
}

// Blame puts troubles down to as few causes as it can. A device is to blame if it has trouble with all of its peers,
// of which there are several. Any other trouble is the link's.
func Blame(routes []*report.Route, troubles []Trouble) []*Culprit {
	var troubled []*report.Route
	for _, trouble := range troubles {
		troubled = append(troubled, trouble.Route)
	}
	peers := peersOf(routes)
	troubledPeers := peersOf(troubled)
	guilty := func(device int) bool {
		return len(peers[device]) > 1 && len(troubledPeers[device]) == len(peers[device])
	}

	var culprits []*Culprit
	byEnds := map[[2]int]*Culprit{}
	for _, trouble := range troubles {
		route := trouble.Route
		low := min(route.From, route.To)
		high := max(route.From, route.To)
		ends := [2]int{low, high}
		culprit := &Culprit{Subject: route.Subject()}
		for _, end := range []int{route.From, route.To} {
			if !route.ToHost() && guilty(end) {
				ends = [2]int{end, end}
				culprit = &Culprit{Subject: report.Subject{Device: end}, AllPeers: true}
			}
		}
		if byEnds[ends] == nil {
			byEnds[ends] = culprit
			culprits = append(culprits, culprit)
		}
		byEnds[ends].Troubles = append(byEnds[ends].Troubles, trouble)
	}
	return culprits
}

// peersOf returns, for each device, the devices that it has a route with in either direction.
func peersOf(routes []*report.Route) map[int]map[int]bool {
	peers := map[int]map[int]bool{}
	for _, route := range routes {
		if route.ToHost() {
			continue
		}
		for _, ends := range [][2]int{{route.From, route.To}, {route.To, route.From}} {
			if peers[ends[0]] == nil {
				peers[ends[0]] = map[int]bool{}
			}
			peers[ends[0]][ends[1]] = true
		}
	}
	return peers
}

// Towards completes "slow link ...".
func (c *Culprit) Towards() string {
	switch {
	case c.AllPeers:
		return "to every other device"
	case c.Peer != nil:
		return "to " + EndName(*c.Peer)
	}
	return "to the host"
}

func (c *Culprit) breach(r *report.Report, rule *report.Rule) report.Fault {
	f := c.Fault(rule.Breach(c.Device, ""))
	f.Title += " " + c.Towards()
	f.Replay = r.Replay
	return f
}

// Fault gives a fault the culprit's place and troubles.
func (c *Culprit) Fault(f report.Fault) report.Fault {
	const mostDetails = 15
	f.Message = c.Troubles[0].Message
	f.Device = c.Device
	f.Peer = c.Peer
	f.Phase = c.Troubles[0].Route.Phase
	f.Workload = report.LinksWorkload
	others := c.Troubles[1:]
	for _, trouble := range others[:min(len(others), mostDetails)] {
		f.Details = append(f.Details, trouble.Message)
	}
	if more := len(others) - mostDetails; more > 0 {
		f.Details = append(f.Details, "and "+display.Plural(more, "more route"))
	}
	return f
}
