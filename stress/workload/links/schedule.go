package links

import (
	"maps"
	"slices"

	"hipstress/stress/interconnect"
	"hipstress/stress/report"
)

// A move takes data from one end of a route to the other. An end that is nil is the host.
type move struct {
	from, to *lane
	method   report.Method
	// number tells the move from the others, and so chooses its data.
	number uint64

	// The receiver sets ready before the lanes meet, and the driver sets made before they meet again. A lane that has
	// failed sets neither, so its partner neither waits for it nor judges what it has left undone.
	ready, made bool
	// seconds is the device's time for the move.
	seconds float64
}

func (m *move) withHost() bool { return m.from == nil || m.to == nil }

func (m *move) ends() [2]int {
	ends := [2]int{report.HostEnd, report.HostEnd}
	for i, l := range []*lane{m.from, m.to} {
		if l != nil {
			ends[i] = l.Device.Index
		}
	}
	return ends
}

// sender is the lane whose sequence the move carries.
func (m *move) sender() *lane {
	if m.from == nil {
		return m.to
	}
	return m.from
}

// receiver is the lane that checks the move.
func (m *move) receiver() *lane {
	if m.to == nil {
		return m.from
	}
	return m.to
}

// driver is the lane whose device does the work.
func (m *move) driver() *lane {
	if m.method == report.MethodRead || m.method == report.MethodLatency {
		return m.receiver()
	}
	return m.sender()
}

func (m *move) caseIndex() int {
	onHost := hostCopy
	onPeer := peerCopy
	switch m.method {
	case report.MethodCopy, report.MethodBothWays:
	case report.MethodRead, report.MethodWrite:
		onHost = hostKernel
		onPeer = peerKernel
	case report.MethodAtomic:
		onPeer = peerAtomic
	case report.MethodLatency:
		onHost = hostLatency
		onPeer = peerLatency
	}
	if m.withHost() {
		return onHost
	}
	return onPeer
}

// A step is moves that are made at the same time. Each lane has at most one partner in it.
type step struct {
	// moves holds each move under both of its devices.
	moves map[int][]*move
	// alone is set if the step has one move, which so has all links to itself.
	alone bool
}

// schedule is the steps of one iteration.
type schedule struct {
	lanes []*lane
	steps []*step
}

// newSchedule plans the chosen cases: each device with the host in turn, as they often share the way there, and then
// all pairs, in rounds in which no device has two partners.
func (n *node) newSchedule(cases []int) *schedule {
	s := new(schedule)
	for _, device := range slices.Sorted(maps.Keys(n.lanes)) {
		s.lanes = append(s.lanes, n.lanes[device])
	}
	add := func(moves ...*move) {
		moves = slices.DeleteFunc(moves, func(m *move) bool {
			return !slices.Contains(cases, m.caseIndex()) || !n.possible(m)
		})
		if len(moves) > 0 {
			s.steps = append(s.steps, n.newStep(moves...))
		}
	}
	for _, l := range s.lanes {
		add(&move{to: l, method: report.MethodCopy})
		add(&move{from: l, method: report.MethodCopy})
		add(&move{to: l, method: report.MethodBothWays}, &move{from: l, method: report.MethodBothWays})
		add(&move{to: l, method: report.MethodRead})
		add(&move{from: l, method: report.MethodWrite})
		add(&move{to: l, method: report.MethodLatency})
	}
	for _, round := range pairRounds(len(s.lanes)) {
		for _, method := range report.Methods() {
			var forth, back []*move
			for _, pair := range round {
				forth = append(forth, &move{from: s.lanes[pair[0]], to: s.lanes[pair[1]], method: method})
				back = append(back, &move{from: s.lanes[pair[1]], to: s.lanes[pair[0]], method: method})
			}
			if method == report.MethodBothWays {
				add(append(forth, back...)...)
			} else {
				add(forth...)
				add(back...)
			}
		}
	}
	return s
}

// possible reports whether the route of a move allows its method. The runtime can copy between any two devices.
func (n *node) possible(m *move) bool {
	if m.withHost() || m.caseIndex() == peerCopy {
		return true
	}
	link := n.link(m.from.Device.Index, m.to.Device.Index)
	return link != nil && (link.Atomics || m.method != report.MethodAtomic)
}

func (n *node) newStep(moves ...*move) *step {
	s := &step{moves: map[int][]*move{}, alone: len(moves) == 1}
	for _, m := range moves {
		n.movesPlanned++
		m.number = n.movesPlanned
		for _, end := range m.ends() {
			if end != report.HostEnd {
				s.moves[end] = append(s.moves[end], m)
			}
		}
	}
	return s
}

// pairRounds returns every pair of so many players once, in the fewest rounds in which none plays twice. One player
// stays in place while the others go round it. Of an odd number, one sits out each round.
func pairRounds(players int) [][][2]int {
	seats := players + players%2
	var rounds [][][2]int
	for round := range seats - 1 {
		var pairs [][2]int
		if seats == players {
			pairs = append(pairs, [2]int{round, seats - 1})
		}
		for distance := 1; distance < seats/2; distance++ {
			pairs = append(
				pairs,
				[2]int{(round + distance) % (seats - 1), (round - distance + seats - 1) % (seats - 1)},
			)
		}
		rounds = append(rounds, pairs)
	}
	return rounds
}

// planConfirmations measures each slow figure again, alone, as often as it takes to believe it. The repeats of one
// route are spread out, so that a passing disturbance does not strike them all.
func (n *node) planConfirmations() []*step {
	var routes []*report.Route
	for _, ends := range sortedEnds(n.routes) {
		routes = append(routes, n.routes[ends])
	}
	usual := interconnect.UsualOf(n.cards.BetweenCards(routes))
	routes = n.cards.Best(routes)
	var repeats [][]*step
	for _, route := range routes {
		from := n.lanes[route.From]
		to := n.lanes[route.To]
		hasLeft := from == nil && route.From != report.HostEnd || to == nil && route.To != report.HostEnd
		if hasLeft || route.Path == report.PathEmulated {
			continue
		}
		slow, _ := usual.SlowMethods(route)
		for _, method := range slow {
			m := move{from: from, to: to, method: method}
			if !m.driver().hasNodeToItself() {
				return nil
			}
			for i := range interconnect.Unconfirmed(route.Figures[method]) {
				if i == len(repeats) {
					repeats = append(repeats, nil)
				}
				repeats[i] = append(repeats[i], n.newStep(new(m)))
			}
		}
	}
	return slices.Concat(repeats...)
}
