package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// MinSlowdown is the time in slowdown under which a device is healthy. NVIDIA GPUs report hardware slowdown for
	// a moment whenever their clocks change.
	MinSlowdown = 2 * time.Second
	// DefaultSlowdown is the time in slowdown that fails a device unless the user says otherwise.
	DefaultSlowdown = 10 * time.Second
	// Unset is a limit that the user has not given, where 0 is a limit too.
	Unset = -1
)

// Level is what breaking a rule does to a run.
type Level string

// The levels.
const (
	LevelFail     Level = "fail"
	LevelUntested Level = "untested"
	LevelWarn     Level = "warn"
	LevelIgnore   Level = "ignore"
)

// Levels lists the levels.
func Levels() []Level { return []Level{LevelFail, LevelUntested, LevelWarn, LevelIgnore} }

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
	// MaxCorrectable counts new errors over the run, and MaxReplays new replays a minute. Each may be [Unset].
	MaxCorrectable int
	MaxReplays     int
	// MinLinkWidth is in lanes. Zero is what both the device and its slot can do.
	MinLinkWidth float64
	// LogAge is how long before the run a fatal line in the kernel's log still fails a device.
	LogAge time.Duration
	// Levels holds the levels that the user has given to rules, by name. Strict makes every warning a fault.
	Levels map[string]Level
	Strict bool
}

// DefaultHealth returns the settings that hold where neither a scenario nor a flag says otherwise.
func DefaultHealth() *Health {
	return &Health{
		MaxSlowdown:    DefaultSlowdown,
		SlowPercent:    10,
		MaxCorrectable: Unset,
		MaxReplays:     Unset,
		LogAge:         time.Hour,
	}
}

// Flags returns the words of a command line that holds a retest to the same limits.
func (h *Health) Flags() []string {
	usual := DefaultHealth()
	var words []string
	add := func(name string, value, usualValue any) {
		if value != usualValue {
			words = append(words, "--"+name, fmt.Sprint(value))
		}
	}
	add("max-temp", h.MaxTemp, usual.MaxTemp)
	add("max-slowdown", h.MaxSlowdown, usual.MaxSlowdown)
	add("slow", h.SlowPercent, usual.SlowPercent)
	add("max-correctable", h.MaxCorrectable, usual.MaxCorrectable)
	add("max-replays", h.MaxReplays, usual.MaxReplays)
	add("min-link-width", h.MinLinkWidth, usual.MinLinkWidth)
	add("log-age", h.LogAge, usual.LogAge)
	var levels []string
	for _, rule := range slices.Sorted(maps.Keys(h.Levels)) {
		levels = append(levels, rule+"="+string(h.Levels[rule]))
	}
	add("severity", strings.Join(levels, ","), "")
	if h.Strict {
		words = append(words, "--strict")
	}
	return words
}
