// Package pairing finds the bad nodes among many, by running a collective on pairs of them in a few rounds.
//
// All pairs of a round run at once, so the number of rounds does not grow with the number of nodes. The first round
// clears nearly all of them. Each that is left then meets a cleared one, and is bad once it has failed with two that
// have passed with others.
package pairing

import (
	"fmt"
	"slices"

	"hipstress/stress/interconnect"
	"hipstress/stress/internal/display"
)

const (
	// strikesToFail is the number of cleared partners with which a node has to fail.
	strikesToFail = 2
	// maxRounds ends a search in which too few nodes are good to be partners for the others.
	maxRounds = 8
)

// A Pair is two nodes that run together.
type Pair [2]string

// Outcome is how a pair's run went.
type Outcome struct {
	// Trouble is empty if the run passed. Untested is set if the trouble is no fault, such as a missing library.
	Trouble  string
	Untested bool
	// Rate is the bus bandwidth in bytes a second, or 0 if it says nothing.
	Rate float64
	// slow is set if the rate is all that was wrong.
	slow bool
}

// A Round runs pairs at the same time, and returns the outcome of each.
type Round func(number int, pairs []Pair) ([]Outcome, error)

// node is what the search knows of one host.
type node struct {
	host    string
	index   int
	cleared bool
	// failures holds the meetings that went badly, and met all partners.
	failures []*meeting
	met      []*node
}

// strikes returns the failures of a node that is not cleared with partners that are, now if not then.
func (n *node) strikes() []*meeting {
	return slices.DeleteFunc(
		slices.Clone(n.failures),
		func(m *meeting) bool { return !m.nodes[0].cleared && !m.nodes[1].cleared },
	)
}

func (n *node) open() bool { return !n.cleared && len(n.strikes()) < strikesToFail }

func (n *node) lastTrouble() string {
	if len(n.failures) == 0 {
		return ""
	}
	return n.failures[len(n.failures)-1].Trouble
}

// meeting is one run of two nodes.
type meeting struct {
	nodes [2]*node
	// repeats is the earlier meeting of the same two, if this one is to find out whether their failure comes again.
	repeats  *meeting
	repeated bool
	Outcome
}

type search struct {
	nodes    []*node
	failures []*meeting
	rates    []float64
	result   Result
}

// Search runs rounds until every node is cleared or found bad. The hosts are distinct, and neighbours in the list are
// taken to be near each other in the network.
func Search(hosts []string, run Round) (*Result, error) {
	s := &search{result: Result{SchemaVersion: SchemaVersion, Nodes: len(hosts), Findings: []Finding{}}}
	for i, host := range hosts {
		s.nodes = append(s.nodes, &node{host: host, index: i})
	}
	for s.result.Rounds < maxRounds {
		meetings := s.planRound()
		if len(meetings) == 0 {
			break
		}
		var pairs []Pair
		for _, m := range meetings {
			pairs = append(pairs, Pair{m.nodes[0].host, m.nodes[1].host})
		}
		s.result.Rounds++
		outcomes, err := run(s.result.Rounds, pairs)
		if err != nil {
			return nil, err
		}
		s.learn(meetings, outcomes)
		// If nothing has passed with three different partners, the cause is not in any one node.
		if len(s.rates) == 0 && s.result.Rounds == 3 {
			break
		}
	}
	s.conclude()
	return &s.result, nil
}

func (s *search) planRound() []*meeting {
	var meetings []*meeting
	busy := map[*node]bool{}
	add := func(a, b *node, repeats *meeting) {
		busy[a] = true
		busy[b] = true
		meetings = append(meetings, &meeting{nodes: [2]*node{a, b}, repeats: repeats})
	}
	// Two nodes that failed together, and have each passed since, may have a bad path between them.
	for _, m := range s.failures {
		a := m.nodes[0]
		b := m.nodes[1]
		if a.cleared && b.cleared && m.repeats == nil && !m.repeated && !busy[a] && !busy[b] {
			m.repeated = true
			add(a, b, m)
		}
	}
	cleared := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return !n.cleared || busy[n] })
	var unpaired []*node
	for _, n := range s.nodes {
		if !n.open() {
			continue
		}
		if partner := takeNearest(&cleared, n); partner != nil {
			add(n, partner, nil)
		} else {
			unpaired = append(unpaired, n)
		}
	}
	// The others meet each other, which clears both if they pass.
	for i, n := range unpaired {
		for j := i + 1; j < len(unpaired) && !busy[n]; j++ {
			if other := unpaired[j]; !busy[other] && !slices.Contains(n.met, other) {
				add(n, other, nil)
			}
		}
	}
	return meetings
}

// takeNearest takes out of a sorted list the node that is nearest to one, and that it has not met.
func takeNearest(list *[]*node, to *node) *node {
	at, _ := slices.BinarySearchFunc(*list, to, func(a, b *node) int { return a.index - b.index })
	for distance := range len(*list) {
		for _, i := range []int{at - 1 - distance, at + distance} {
			if i >= 0 && i < len(*list) && !slices.Contains(to.met, (*list)[i]) {
				nearest := (*list)[i]
				*list = slices.Delete(*list, i, i+1)
				return nearest
			}
		}
	}
	return nil
}

func (s *search) learn(meetings []*meeting, outcomes []Outcome) {
	for _, outcome := range outcomes {
		if outcome.Trouble == "" {
			s.rates = append(s.rates, outcome.Rate)
		}
	}
	// No fault makes a pair faster, so the upper quartile holds even where many are slow.
	slices.Sort(s.rates)
	if len(s.rates) > 0 {
		s.result.UsualRate = s.rates[len(s.rates)*3/4]
	}
	for i, m := range meetings {
		m.Outcome = outcomes[i]
		if m.Trouble == "" && m.Rate < interconnect.SlowShare*s.result.UsualRate {
			m.slow = true
			m.Trouble = fmt.Sprintf("the bus bandwidth is %s, where others reach %s",
				display.Quantity(m.Rate, "B/s"), display.Quantity(s.result.UsualRate, "B/s"))
		}
		if m.Trouble != "" {
			s.failures = append(s.failures, m)
		}
		for side, n := range m.nodes {
			partner := m.nodes[1-side]
			n.met = append(n.met, partner)
			n.cleared = n.cleared || m.Trouble == ""
			if m.Trouble != "" {
				n.failures = append(n.failures, m)
			}
		}
	}
}
