package compare

import (
	"fmt"

	"hipstress/stress/interconnect"
	"hipstress/stress/report"
)

// recordRoutes records, for each kind of path, the slowest copy between a GPU and another end. That shows a node whose
// links are all slow, which its own run has nothing to hold against.
func recordRoutes(gpu *member, record func(MeasureKey, float64, report.Mix)) {
	for _, route := range gpu.run.slowestRoutes[gpu.device.Index] {
		key := routeMeasure(route)
		// A route is its own mix, whose rate can fail a GPU if the path is known.
		work := report.Work{Phase: key.Name, Seconds: report.SustainedSeconds, DeviceBound: route.Firm}
		record(key, route.Figures[report.MethodCopy].Value, report.Mix{work})
	}
}

// nameOf is the name of a measure for one GPU. That of a route says which its ends are.
func (gpu *member) nameOf(m *Measure) string {
	for _, route := range gpu.run.slowestRoutes[gpu.device.Index] {
		if routeMeasure(route) == m.MeasureKey {
			return fmt.Sprintf("the %s copy from %s to %s",
				route.PathName(), interconnect.EndName(route.From), interconnect.EndName(route.To))
		}
	}
	return m.Name
}

func routeMeasure(route *report.Route) MeasureKey {
	name := fmt.Sprintf("slowest %s copy in %s", route.PathName(), route.Phase)
	return MeasureKey{Quantity: Throughput, Name: name, Unit: "B/s", Load: route.Class}
}

// collectiveFindings turns the faults that a collective has put down to another node into a finding for this one, which
// was not tested to the end, and one against that node.
func (r Run) collectiveFindings() []Finding {
	if len(r.elsewhere) == 0 {
		return nil
	}
	fault := r.elsewhere[0]
	blamed := nodeFinding(Failed, fault.Host, "seen from "+r.Host+": "+fault.Brief())
	blamed.Severity = Fault
	blamed.File = r.File
	return []Finding{r.finding(Untested, Gap, nil, "its collective failed because of "+fault.Host), blamed}
}
