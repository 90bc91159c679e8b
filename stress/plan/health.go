package plan

import "time"

// MinSlowdown is the time in slowdown under which a device is healthy. NVIDIA GPUs report hardware slowdown for
// a moment whenever their clocks change.
const MinSlowdown = 2 * time.Second

// Health holds the limits that a run is judged by.
type Health struct {
	// Off reads and judges nothing.
	Off bool
	// LeaveBusy puts no load on a device that something else is using.
	LeaveBusy bool
	// MaxTemp is in °C. Zero is the device's own limit.
	MaxTemp float64
	// MaxSlowdown is the time in slowdown, within a window of three times that, which fails a device.
	MaxSlowdown time.Duration
	// SlowPercent is how far a device's rate may be below that of its peers.
	SlowPercent float64
	// MaxCorrectable counts new errors over the run, and MaxReplays new replays a minute.
	MaxCorrectable int
	MaxReplays     int
	// MinLinkWidth is in lanes. Zero is what both the device and its slot can do.
	MinLinkWidth float64
}

// DefaultHealth returns the settings that hold where neither a scenario nor a flag says otherwise.
func DefaultHealth() *Health {
	return &Health{MaxSlowdown: 10 * time.Second, SlowPercent: 10, MaxReplays: 8}
}
