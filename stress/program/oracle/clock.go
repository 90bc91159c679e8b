package oracle

import (
	"fmt"
	"slices"
)

// Limits on the model's own effort.
const (
	// maxLanes bounds the pieces of work that no ordering relates to each other.
	maxLanes = 4096
	// maxEffort bounds the clock entries and ranges that a prediction visits, and so its time and memory.
	maxEffort = 1 << 31
)

// A clock is a vector clock: for each lane, the number of its actions that are known to be complete.
// A lane is a sequence of actions of which each happens before the next. Each host thread has one, and
// device work shares the rest. Clocks are never changed once made.
type clock []uint32

func (c clock) at(lane int) uint32 {
	if lane < len(c) {
		return c[lane]
	}
	return 0
}

// covers reports whether everything in d happens before c.
func (c clock) covers(d clock) bool {
	for lane, tick := range d {
		if tick > c.at(lane) {
			return false
		}
	}
	return true
}

// A moment identifies one action. The zero moment is before everything.
type moment struct {
	lane int
	tick uint32
	step *Step
}

// An action is a moment with all that happens before it.
type action struct {
	moment
	clock clock
}

func (a action) follows(m moment) bool {
	return m.tick <= a.clock.at(m.lane) || m.lane == a.lane
}

func (m *model) spend(effort int) {
	m.effort += effort
	if m.effort > maxEffort {
		const advice = "use fewer repeats, streams or threads, and raise `rounds`"
		panic(&Refusal{Message: "the program is too large to check: " + advice})
	}
}

func (m *model) join(a, b clock) clock {
	m.spend(len(a) + len(b))
	if a.covers(b) {
		return a
	}
	if b.covers(a) {
		return b
	}
	if len(a) < len(b) {
		a, b = b, a
	}
	c := slices.Clone(a)
	for lane, tick := range b {
		c[lane] = max(c[lane], tick)
	}
	return c
}

// advance makes an action on the device that follows everything in after. It extends the lane that it
// is given if it can, and otherwise any lane whose last action it follows.
func (m *model) advance(step *Step, after clock, lane int) action {
	m.spend(len(m.lanes))
	if lane < len(m.threads) || after.at(lane) != m.lanes[lane] {
		for lane = len(m.threads); lane < len(m.lanes) && after.at(lane) != m.lanes[lane]; {
			lane++
		}
	}
	if lane == len(m.lanes) {
		if lane == maxLanes {
			const format = "more than %d threads and streams have work that nothing has waited for"
			panic(&Refusal{Message: fmt.Sprintf(format, maxLanes)})
		}
		m.lanes = append(m.lanes, 0)
	}
	m.lanes[lane]++
	c := make(clock, max(len(after), lane+1))
	copy(c, after)
	c[lane] = m.lanes[lane]
	return action{moment{lane, c[lane], step}, c}
}

// A guard finds races on one thing, which many may read at once but only one may write.
type guard struct {
	write moment
	// reads holds the latest read on each lane since the write.
	reads []moment
}

func (m *model) read(g *guard, a action, what fmt.Stringer) {
	m.ordered(g.write, a, what)
	m.note(&g.reads, a.moment)
}

func (m *model) write(g *guard, a action, what fmt.Stringer) {
	m.ordered(g.write, a, what)
	for _, r := range g.reads {
		m.ordered(r, a, what)
	}
	g.write = a.moment
	g.reads = g.reads[:0]
}

// note keeps the latest moment on each lane.
func (m *model) note(latest *[]moment, now moment) {
	m.spend(len(*latest))
	if i := slices.IndexFunc(*latest, func(r moment) bool { return r.lane == now.lane }); i >= 0 {
		(*latest)[i] = now
	} else {
		*latest = append(*latest, now)
	}
}
