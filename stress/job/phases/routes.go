package phases

import (
	"fmt"

	"hipstress/stress/interconnect"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// routeKey names a route in the phase with an index.
type routeKey struct{ phase, from, to int }

// addRoutes takes the routes out of a tally, and puts each in the place of its earlier state.
func (j *Job) addRoutes(r *report.Report, news *worker.Tally) {
	for _, route := range news.Routes {
		route.Phase = j.plan.Phases[news.Phase].Name
		key := routeKey{news.Phase, route.From, route.To}
		if at, known := j.routes[key]; known {
			r.Routes[at] = route
		} else {
			j.routes[key] = len(r.Routes)
			r.Routes = append(r.Routes, route)
		}
	}
	news.Routes = nil
}

// missingPair names a route between two working devices that a workload was to measure and did not.
func (j *Job) missingPair(record *supervise.Record, phase int, member *worker.Member, device int) string {
	if member.PairCase == "" || !member.Setup.Chooses(member.PairCase) {
		return ""
	}
	for _, other := range record.Working {
		_, there := j.routes[routeKey{phase, device, other.Index}]
		_, back := j.routes[routeKey{phase, other.Index, device}]
		measured := there && back
		// A device that has failed is to blame for its own routes, which must not cost its peers their pass.
		if other.Index != device && !measured && len(record.DeviceFaults(other.Index)) == 0 {
			return fmt.Sprint("never measured the routes with ", interconnect.EndName(other.Index))
		}
	}
	return ""
}
