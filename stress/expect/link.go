package expect

import (
	"hipstress/stress/report"
)

// A linkLimit is the least width or speed of the PCIe link. A link that saves power at idle goes below both.
type linkLimit struct {
	limit
	// states picks the worst and the best that were seen, and the most that the link can do.
	states func(*report.PCIeLink) (worst, best, most float64)
}

func newLinkLimit(l limit, states func(*report.PCIeLink) (worst, best, most float64)) linkLimit {
	l.action = report.ActionReseat
	l.read = func(g gpu) float64 {
		link := g.KnownHealth().PCIe
		if link == nil {
			return 0
		}
		worst, best, most := states(link)
		switch {
		case !link.Idle:
			return worst
		case best == most:
			return best
		}
		return 0
	}
	return linkLimit{limit: l, states: states}
}

func (l linkLimit) check(j *judge) {
	link := j.device.KnownHealth().PCIe
	bound := l.bound(j.sheet)
	if link == nil || !link.Idle || bound == 0 {
		l.limit.check(j)
		return
	}
	switch _, best, most := l.states(link); {
	case best >= bound:
	case most > 0 && most < bound:
		j.fail(l.key, l.action, "it can do %g %s, and expect has at least %g", most, l.unit, bound)
	case j.inspecting && most > 0:
		j.report.Add(report.Note("A link was idle, so %s under expect was checked only against what it can do.", l.key))
	default:
		j.unread = append(j.unread, l.key+" under load")
	}
}
