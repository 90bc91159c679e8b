package expect

import (
	"maps"
	"slices"
	"strconv"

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

// fabricLinks is the least number of NVLinks or xGMI links that are up. Twins cannot show links that all of them have
// lost, as to a dead switch, or a bridge that was never fitted.
type fabricLinks struct{}

const fabricLinksKey = "fabric-links"

func (fabricLinks) check(j *judge) {
	fabric := j.device.KnownHealth().Fabric
	switch {
	case j.sheet.FabricLinks == 0:
	case fabric == nil || len(fabric.Links) == 0:
		j.unread = append(j.unread, fabricLinksKey)
	case fabric.UpCount() < j.sheet.FabricLinks:
		j.fail(fabricLinksKey, report.ActionReseat, "it has %d of its %s links up, and expect has at least %d",
			fabric.UpCount(), fabric.Kind, j.sheet.FabricLinks)
	}
}

// draft takes the usual number of a node's worst GPU, since a good node may have a card without a bridge.
func (fabricLinks) draft(good []gpu, _ float64) (key, value string) {
	fewest := map[*report.Report]float64{}
	for _, g := range good {
		up := 0.0
		if fabric := g.KnownHealth().Fabric; fabric != nil {
			up = float64(fabric.UpCount())
		}
		if before, seen := fewest[g.run]; !seen || up < before {
			fewest[g.run] = up
		}
	}
	least := int(usual(slices.Sorted(maps.Values(fewest))))
	if least == 0 {
		return fabricLinksKey, ""
	}
	return fabricLinksKey, strconv.Itoa(least)
}
