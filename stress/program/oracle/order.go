package oracle

import (
	"slices"
	"sort"
)

// sequences holds work that leaves a record of its turn, for each lane that has any.
type sequences []sequence

type sequence struct {
	moments []moment
	// known is the clock of the last one. What that follows need not be listed again.
	known clock
}

// follow adds an action to its lane, and calls visit with the latest work of each lane that it newly follows.
func (m *model) follow(all *sequences, a action, visit func(earlier *Step)) {
	own := slices.IndexFunc(*all, func(s sequence) bool { return s.moments[0].lane == a.lane })
	var known clock
	if own >= 0 {
		known = (*all)[own].known
	}
	m.spend(mapEffort * len(*all))
	for i, s := range *all {
		n := sort.Search(len(s.moments), func(j int) bool { return !a.follows(s.moments[j]) })
		if n > 0 && (i == own || s.moments[n-1].tick > known.at(s.moments[0].lane)) {
			visit(s.moments[n-1].step)
		}
	}
	if own < 0 {
		own = len(*all)
		*all = append(*all, sequence{})
	}
	(*all)[own] = sequence{append((*all)[own].moments, a.moment), a.clock}
}

func (m *model) stamp(step *Step, a action) {
	m.process().StampsDue++
	if step != m.step {
		return // A host function in a graph stamps again at each launch, so its stamp has no one place in the order.
	}
	m.follow(&m.stamps[m.t.device.process], a, func(earlier *Step) {
		m.spend(pairEffort)
		m.Order = append(m.Order, Before{earlier, step})
	})
}

// pairEffort is the cost of an entry in [Schedule.Order], which keeps that list to a few million.
const pairEffort = 512

// standIn tells a kernel which earlier ones to look for. One in a graph is given its arguments before any launch,
// so it looks for none.
func (m *model) standIn(step *Step, a action) {
	found := 0
	m.follow(&m.standIns[m.t.device.process], a, func(earlier *Step) {
		if step == m.step && found < len(step.Earlier) {
			step.Earlier[found] = earlier.Cell
			found++
		}
	})
}
