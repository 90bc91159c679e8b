package links

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"hipstress/hipc"
	"hipstress/stress/interconnect"
	"hipstress/stress/report"
)

var errBadSource = errors.New("its links were not tested, since it could not hold the data to send")

// node is what the lanes of a phase share: their meeting point, and what they have measured. The lanes that take part
// are those that have joined, which all do before the first iteration of any.
type node struct {
	mu sync.Mutex
	// changed is signalled when a meeting ends, and when a lane leaves.
	changed  sync.Cond
	topology *interconnect.Topology
	cards    interconnect.Cards
	lanes    map[int]*lane
	links    map[int]map[int]*hipc.PeerLink

	// waiting counts the lanes at the current meeting, and meetings those that have ended. agenda is done by whoever
	// ends the current one.
	waiting, meetings int
	agenda            func()

	// plan is the current iteration's schedule, and again the steps that confirm its slow routes.
	plan  *schedule
	again []*step
	// movesPlanned counts the moves of all schedules.
	movesPlanned uint64

	routes map[[2]int]*report.Route
	// unsent holds, for each device, the routes that have changed since it last took them.
	unsent map[int]map[[2]int]bool
}

func newNode() *node {
	n := &node{
		lanes:  map[int]*lane{},
		links:  map[int]map[int]*hipc.PeerLink{},
		routes: map[[2]int]*report.Route{},
		unsent: map[int]map[[2]int]bool{},
	}
	n.changed.L = &n.mu
	return n
}

// Close makes a node a [workload.Shared]. Its lanes own all memory.
func (*node) Close() {}

func (n *node) topologyOf(devices []hipc.Device) *interconnect.Topology {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.topology == nil {
		n.topology = interconnect.ReadTopology(devices)
		n.cards = interconnect.CardsOf(devices)
	}
	return n.topology
}

func (n *node) join(l *lane, links map[int]*hipc.PeerLink) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lanes[l.Device.Index] = l
	n.links[l.Device.Index] = links
}

// link returns nil if two devices cannot address each other. It needs no lock, since all lanes have joined by then.
func (n *node) link(from, to int) *hipc.PeerLink { return n.links[from][to] }

// leave takes a lane out of all further meetings, and waits until the other lanes have left too.
func (n *node) leave(l *lane) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lanes[l.Device.Index] != l {
		return
	}
	delete(n.lanes, l.Device.Index)
	n.endMeetingIfComplete()
	n.changed.Broadcast()
	for len(n.lanes) > 0 {
		n.changed.Wait()
	}
}

// meet waits for every lane that has not left.
func (n *node) meet() { n.meetFor(func() {}) }

// meetFor is [node.meet], with something that is done once, under the lock, before any lane goes on.
func (n *node) meetFor(agenda func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	meeting := n.meetings
	n.waiting++
	n.agenda = agenda
	n.endMeetingIfComplete()
	for n.meetings == meeting {
		n.changed.Wait()
	}
}

func (n *node) endMeetingIfComplete() {
	if n.waiting > 0 && n.waiting >= len(n.lanes) {
		n.agenda()
		n.waiting = 0
		n.meetings++
		n.changed.Broadcast()
	}
}

// begin waits for the other lanes, and returns the iteration's schedule. It returns nil to a lane that has not joined.
func (n *node) begin(l *lane) *schedule {
	if _, joined := n.links[l.Device.Index]; !joined {
		return nil
	}
	n.meetFor(func() { n.plan = n.newSchedule(l.cases) })
	return n.plan
}

// confirmations waits for the other lanes, and returns steps that measure each route that looks slow on its own.
func (n *node) confirmations() []*step {
	n.meetFor(func() { n.again = n.planConfirmations() })
	return n.again
}

// measured records a figure of a route, unless the route has a better one.
func (n *node) measured(m *move, value float64, alone bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	ends := m.ends()
	route := n.routes[ends]
	if route == nil {
		route = n.newRoute(m)
		n.routes[ends] = route
	}
	figure, known := route.Figures[m.method]
	before := figure
	if !known || (value > figure.Value) != (m.method == report.MethodLatency) {
		figure.Value = value
	}
	if alone && interconnect.Unconfirmed(figure) > 0 {
		figure.Alone++
	}
	if known && figure == before {
		return
	}
	route.Figures[m.method] = figure
	owner := route.Subject().Device
	if n.unsent[owner] == nil {
		n.unsent[owner] = map[[2]int]bool{}
	}
	n.unsent[owner][ends] = true
}

func (n *node) newRoute(m *move) *report.Route {
	from := m.ends()[0]
	to := m.ends()[1]
	driver := m.driver()
	route := n.topology.HostRoute(driver.Device.Index, driver.local)
	if !m.withHost() {
		route = n.topology.PeerRoute(from, to, n.link(from, to))
	}
	route.From = from
	route.To = to
	route.Crowded = !driver.hasNodeToItself()
	route.Firm = route.Firm && !route.Crowded
	route.Figures = map[report.Method]report.Figure{}
	return &route
}

// hasNodeToItself reports whether no other workload runs beside this one.
func (l *lane) hasNodeToItself() bool { return len(l.Mix) <= 1 }

// takeRoutes returns copies of the device's routes that have changed.
func (n *node) takeRoutes(device int) []report.Route {
	n.mu.Lock()
	defer n.mu.Unlock()
	var changed []report.Route
	for _, ends := range sortedEnds(n.unsent[device]) {
		route := *n.routes[ends]
		route.Figures = maps.Clone(route.Figures)
		changed = append(changed, route)
	}
	delete(n.unsent, device)
	return changed
}

func sortedEnds[T any](byEnds map[[2]int]T) [][2]int {
	return slices.SortedFunc(maps.Keys(byEnds), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
}
