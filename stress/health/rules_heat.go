package health

import (
	"fmt"
	"strings"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// hotReadings counts the readings in a row that must be over a limit, so that one glitch fails nothing.
const hotReadings = 2

func (j judge) judgeHeat(now moment) {
	judgeSensor := func(q quantity, streak *int, limit float64, what string) {
		celsius, known := now.get(q)
		if !known || limit == 0 {
			return
		}
		*streak++
		if celsius <= limit {
			*streak = 0
		}
		if *streak != hotReadings {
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
