package workload

import (
	"fmt"
	"slices"
	"time"

	"hipstress/stress/report"
)

// An IdleMeter measures how long a device stood idle for the host, whose delays must not pass for a slow device.
type IdleMeter struct {
	wall, busy time.Duration
}

// NewIdleMeter returns a meter that reports when the lane closes.
func (l *Lane) NewIdleMeter() *IdleMeter {
	w := &IdleMeter{}
	l.Defer(func() { w.report(l) })
	return w
}

// Add counts a stretch from start until now, of which the device's own clock says that it worked so long.
func (w *IdleMeter) Add(start time.Time, busy time.Duration) {
	w.wall += time.Since(start)
	w.busy += busy
}

func (w *IdleMeter) report(l *Lane) {
	const (
		longEnough = 2 * time.Second
		tolerated  = 5 // In percent.
	)
	percent := 100 * (1 - w.busy.Seconds()/w.wall.Seconds())
	if w.wall < longEnough || percent <= tolerated || l.Emulated() {
		return
	}
	// Beside saturated links a lane waits longer on a sound host too, and such a mix has no rate that is judged.
	if slices.Contains(l.Mix, report.LinksWorkload) {
		return
	}
	l.SetMetric(report.MetricKeptWaiting, percent, "%")
	l.Shortfall(report.RuleBusyHost, fmt.Sprintf("the host kept %s waiting for over %d%% of a phase, "+
		"so the load was lower and its rate is not compared", l.Workload.Name, tolerated))
}
