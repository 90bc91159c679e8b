package worker

import (
	"hipstress/stress/health"
	"hipstress/stress/workload"
)

// Power makes the host a [workload.PowerMeter]. The sensor is opened at the first call, and closed with the lane.
func (h laneHost) Power() (workload.Power, bool) {
	l := h.lane
	if !l.soughtMeter {
		l.soughtMeter = true
		// A run that reads no sensors, or cannot, has a load that does without them.
		if h.Plan.Health != nil {
			l.meter, _ = health.OpenPowerMeter(h.Backend.Name(), l.Device)
		}
		if l.meter != nil {
			l.Defer(l.meter.Close)
		}
	}
	if l.meter == nil {
		return workload.Power{}, false
	}
	watts, readable := l.meter.Watts()
	return workload.Power{Watts: watts, Limit: l.meter.Cap()}, readable
}
