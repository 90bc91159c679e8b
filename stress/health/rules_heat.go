package health

import (
	"cmp"
	"fmt"
	"strings"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

const (
	// heatWindow is the time within which two readings over a limit are no glitch, in seconds.
	heatWindow = 10
	// hottestRated is the limit of a sensor whose driver gives none. No GPU is made to run hotter.
	hottestRated = 115
	// hottestBelievable is a temperature that no GPU lives to report. A sensor that does not answer may give 511.
	hottestBelievable = 150
)

// heat follows the readings of one sensor that were over its limit.
type heat struct {
	// doubtedUntil is the end of the window in which a second reading bears out the first.
	doubtedUntil float64
	flagged      bool
}

// judgeHeat takes two readings to fail a GPU, so that one glitch does not. One is enough for a limit of the user's,
// who would otherwise find a peak above that limit in a report that passes.
func (j judge) judgeHeat(now moment) {
	judgeSensor := func(q quantity, h *heat, limit float64, what string) {
		limit = cmp.Or(limit, hottestRated)
		celsius := now.values[q]
		if celsius <= limit || h.flagged {
			return
		}
		isUsersLimit := q == temperature && j.settings.MaxTemp > 0
		h.flagged = now.seconds < h.doubtedUntil || isUsersLimit && celsius < hottestBelievable
		h.doubtedUntil = now.seconds + heatWindow
		if !h.flagged {
			return
		}
		message := fmt.Sprintf("%s reached %.0f C, over the limit of %.0f C", what, celsius, limit)
		if j.flag(report.RuleOverTemperature, "%s", message) == plan.LevelFail && !j.inspecting {
			j.flag(report.RuleOverTemperature, "%s, so its load was taken off", message)
			j.unload(j.device.Index, report.CauseUnloaded, "it is too hot")
		}
	}
	judgeSensor(temperature, &j.hotDie, j.profile.tempLimit, "the GPU")
	judgeSensor(memoryTemperature, &j.hotMemory, j.profile.memoryLimit, "the GPU's memory")
}

// slowdown measures the time that a device spent slowed down under load, in seconds.
type slowdown struct {
	total, inWindow float64
	window          []slowStep
	sustained       bool
}

type slowStep struct{ at, length float64 }

func (s *slowdown) add(at, length, window float64) {
	if length > 0 {
		s.window = append(s.window, slowStep{at, length})
		s.total += length
		s.inWindow += length
	}
	for len(s.window) > 0 && s.window[0].at <= at-window {
		s.inWindow -= s.window[0].length
		s.window = s.window[1:]
	}
}

func (j judge) judgeSlowdown(now moment) {
	if !now.loaded {
		return
	}
	limit := j.settings.MaxSlowdown.Seconds()
	judgeKind := func(q quantity, s *slowdown, rule *report.Rule, name string) {
		s.add(j.seconds, now.values[q]*now.step, 3*limit)
		if s.inWindow >= limit && !s.sustained {
			s.sustained = true
			j.flag(rule, "%.0f s of %s under load%s", s.inWindow, name, conditions(now))
		}
	}
	judgeKind(thermalSlowdown, &j.thermal, report.RuleThermalSlowdown, "thermal slowdown")
	judgeKind(hardwareSlowdown, &j.hardware, report.RulePowerBrake, "hardware slowdown")
}

// judgeBriefSlowdown judges a slowdown that was never sustained, which only the end of the run can tell.
func (j judge) judgeBriefSlowdown() {
	// This is all that an inspection or a short run can see of a brake that is held on.
	if j.braked && !j.hardware.sustained && j.settings.MaxSlowdown == plan.DefaultSlowdown {
		j.hardware.sustained = true
		j.flag(report.RulePowerBrake, "the hardware held its clocks down in every reading")
	}
	for name, s := range map[string]*slowdown{"thermal slowdown": &j.thermal, "hardware slowdown": &j.hardware} {
		if !s.sustained && s.total >= plan.MinSlowdown.Seconds() {
			j.flagAs(report.RuleBriefSlowdown, "brief "+name,
				"%.0f s of %s in %.0f s under load", s.total, name, j.loadedSeconds)
		}
	}
}

// conditions gives a reading's gauges, as a clause to append.
func conditions(now moment) string {
	var parts []string
	for _, g := range gauges {
		if v, ok := now.get(g.quantity); ok {
			parts = append(parts, fmt.Sprintf("%s %.0f %s", g.name, v, g.unit))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
