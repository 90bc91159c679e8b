package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// UnitNoun is the vendor's word for what [hipc.Device.Units] counts.
func (l *Lane) UnitNoun() string {
	switch {
	case l.Emulated():
		return "unit"
	case l.Target.SM() > 0:
		return "SM"
	case strings.HasPrefix(string(l.Target), "gfx1"):
		return "WGP"
	default:
		return "CU"
	}
}

// UnitName spells out an id from unit_id in kernels/portable_unit.h.
func (l *Lane) UnitName(id uint32) string {
	if l.Emulated() || l.Target.SM() > 0 {
		return fmt.Sprint(l.UnitNoun(), " ", id)
	}
	return fmt.Sprintf("XCC %d SE %d SA %d %s %d", id>>24, uint8(id>>16), uint8(id>>8), l.UnitNoun(), uint8(id))
}

// UnitList names the first few of a set of units.
func (l *Lane) UnitList(units map[uint32]bool) string {
	const shown = 16
	var names []string
	for _, id := range slices.Sorted(maps.Keys(units))[:min(len(units), shown)] {
		names = append(names, l.UnitName(id))
	}
	if len(units) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(units)-shown))
	}
	return strings.Join(names, ", ")
}

// A Census records which units have run each case, since the hardware alone decides where blocks go.
type Census struct {
	lane        *Lane
	unitsByCase map[int]map[uint32]bool
}

// NewCensus returns an empty census. When the lane closes, it warns if some unit never ran a case.
func (l *Lane) NewCensus() *Census {
	c := &Census{lane: l, unitsByCase: map[int]map[uint32]bool{}}
	l.Defer(c.warnOfIdleUnits)
	return c
}

// Count records that a unit has run a case.
func (c *Census) Count(caseIndex int, unit uint32) {
	if c.unitsByCase[caseIndex] == nil {
		c.unitsByCase[caseIndex] = map[uint32]bool{}
	}
	c.unitsByCase[caseIndex][unit] = true
}

// Complete reports whether every unit has run a case.
func (c *Census) Complete(caseIndex int) bool {
	return len(c.unitsByCase[caseIndex]) >= c.lane.Device.Units
}

// Fewest returns the number of units in the case that has reached the fewest.
func (c *Census) Fewest() int {
	fewest := 0
	for _, units := range c.unitsByCase {
		if fewest == 0 || len(units) < fewest {
			fewest = len(units)
		}
	}
	return fewest
}

// Publish sets the lane's metric of the units that have run every case.
func (c *Census) Publish() {
	l := c.lane
	l.SetMetric(l.UnitNoun()+"s exercised", float64(c.Fewest()), fmt.Sprint("of ", l.Device.Units))
}

func (c *Census) warnOfIdleUnits() {
	l := c.lane
	if leftUnitsIdle(c.Fewest(), l.Device.Units, l.Iteration, len(l.Mix) > 1) {
		all := display.Plural(l.Device.Units, l.UnitNoun())
		l.Shortfall(report.RuleIdleUnits, fmt.Sprintf("%s ran all its cases on only %d of %s",
			l.Workload.Name, c.Fewest(), all))
	}
}

// leftUnitsIdle reports whether a workload has reached fewer units than a healthy device would have given it. A few
// launches may miss a unit by chance, and another workload's blocks may keep one filled, but not half of them.
func leftUnitsIdle(reached, units int, iterations uint64, shared bool) bool {
	const enoughIterations = 50
	switch {
	case reached >= units:
		return false
	case iterations < enoughIterations:
		return reached > 0 && 2*reached <= units
	default:
		return !shared || 2*reached <= units
	}
}
