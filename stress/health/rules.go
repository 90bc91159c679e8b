package health

import (
	"fmt"
	"strings"

	"hipstress/stress/report"
)

const (
	// hotReadings counts the readings in a row that must be over a limit, so that one glitch fails nothing.
	hotReadings = 2
	// briefSlowdown is the time in slowdown, in seconds, under which it is not worth a warning. NVIDIA
	// GPUs report hardware slowdown for a moment whenever their clocks change.
	briefSlowdown = 2
	// linkSettle is the time under load, in seconds, that a link gets to come out of its idle state.
	linkSettle = 3
)

// ruleState is what the rules remember from one reading to the next.
type ruleState struct {
	hotDie, hotMemory int
	thermal, hardware slowdown
	narrowSeconds     float64
	// failed holds the titles of the faults so far.
	failed map[string]bool
}

// slowdown measures the time that a device spent slowed down under load, in seconds.
type slowdown struct {
	total, inWindow float64
	window          []slowStep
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

// judge applies the rules to one reading, which the record has already tallied.
type judge struct {
	*record
	report *report.Report
	device *report.Device
	now    *reading
	// step is the time that the reading stands for, in seconds.
	step   float64
	loaded bool
	unload Unload
}

func (j judge) all() {
	if j.now.lost {
		j.fail("GPU lost", "the driver can no longer reach the GPU: it has fallen off the bus")
	}
	j.heat(temperature, &j.rules.hotDie, j.profile.tempLimit, "the GPU")
	j.heat(memoryTemperature, &j.rules.hotMemory, j.profile.memoryLimit, "the GPU's memory")
	j.slowdown(thermalSlowdown, &j.rules.thermal, "thermal slowdown", "check its cooling")
	j.slowdown(hardwareSlowdown, &j.rules.hardware, "hardware slowdown", "check its power supply and cooling")
	j.linkWidth()
	j.xids()
	if j.now.totals {
		j.errorCounts()
		j.retirement()
	}
}

func (j judge) fault(title, message string) report.Fault {
	f := report.NewFault(report.KindHealth, title, message)
	f.Device = j.device.Index
	f.Phase = j.device.Phase
	f.Seconds = j.seconds
	return f
}

// fail adds a fault for a state, which counts once however long it lasts. It reports whether the fault is new.
func (j judge) fail(title, format string, args ...any) bool {
	if j.rules.failed[title] {
		return false
	}
	j.rules.failed[title] = true
	j.report.AddFault(j.fault(title, fmt.Sprintf(format, args...)))
	return true
}

// warn adds a warning, or brings the one on the same subject up to date.
func (j judge) warn(subject, format string, args ...any) {
	cause := report.Cause(strings.ToLower(strings.ReplaceAll(subject, " ", "-")))
	j.report.Update(report.Warning(j.device.Index, cause, format, args...))
}

func (j judge) heat(q quantity, streak *int, limit float64, what string) {
	celsius, known := j.now.get(q)
	if !known || limit == 0 {
		return
	}
	*streak++
	if celsius <= limit {
		*streak = 0
	}
	if *streak >= hotReadings &&
		j.fail(
			"over temperature",
			"%s reached %.0f C, over the limit of %.0f C, so its load was taken off",
			what,
			celsius,
			limit,
		) {
		j.unload(j.device.Index, "it is too hot")
	}
}

func (j judge) slowdown(q quantity, s *slowdown, name, advice string) {
	if !j.loaded {
		return
	}
	limit := j.settings.MaxSlowdown.Seconds()
	s.add(j.seconds, j.now.values[q]*j.step, 3*limit)
	if s.inWindow >= limit {
		j.fail("sustained "+name, "%.0f s of %s under load%s; %s", s.inWindow, name, j.conditions(), advice)
	}
	if s.total >= briefSlowdown {
		j.warn(name, "%.0f s of %s in %.0f s under load", s.total, name, j.loadedSeconds)
	}
}

// conditions gives the reading's gauges, as a clause to append.
func (j judge) conditions() string {
	var parts []string
	for _, g := range gauges {
		if v, ok := j.now.get(g.quantity); ok {
			parts = append(parts, fmt.Sprintf("%s %.0f %s", g.name, v, g.unit))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func (j judge) linkWidth() {
	lanes, known := j.now.get(linkWidth)
	if !known || !j.loaded {
		return
	}
	want := j.profile.linkWidthLimit
	if j.settings.MinLinkWidth > 0 {
		want = j.settings.MinLinkWidth
	}
	j.rules.narrowSeconds += j.step
	if lanes >= want {
		j.rules.narrowSeconds = 0
	}
	if j.rules.narrowSeconds >= linkSettle {
		j.warn("link width", "the PCIe link ran at x%g under load, not x%g", lanes, want)
	}
}

// linkSpeed needs no reading. It goes by the whole run's best, as a link may slow down whenever it carries little.
func (j judge) linkSpeed() {
	if t := &j.tallies[linkSpeed]; t.loaded > 0 && j.loadedSeconds >= linkSettle &&
		t.loadedPeak < j.profile.linkSpeedLimit {
		j.warn(
			"link speed",
			"the PCIe link reached only %g of %g GT/s under load",
			t.loadedPeak,
			j.profile.linkSpeedLimit,
		)
	}
}

func (j judge) xids() {
	for _, xid := range j.now.xids {
		name := fmt.Sprintf("Xid %d", xid)
		switch severity, meaning := xidMeaning(xid); severity {
		case fatal:
			j.report.AddFault(j.fault(name, "the driver reported "+name+": "+meaning))
		case suspicious:
			j.warn(name, "the driver reported %s: %s", name, meaning)
		case harmless:
		}
	}
}

func (j judge) errorCounts() {
	switch t := &j.tallies[uncorrectable]; {
	case t.rise > 0:
		j.fail("uncorrectable errors", "uncorrectable errors rose by %.0f during the run", t.rise)
	case t.last > 0:
		j.warn("old errors", "uncorrectable errors since the driver was loaded, all before this run: %.0f", t.last)
	}
	if rise := j.tallies[correctable].rise; rise > float64(j.settings.MaxCorrectable) {
		j.warn("correctable", "correctable errors rose by %.0f, over the limit of %d", rise, j.settings.MaxCorrectable)
	}
	replays := func(q quantity, link string) {
		if rise := j.tallies[q].rise; rise > float64(j.settings.MaxReplays)*max(1, j.seconds/60) {
			j.warn(
				link,
				"%s replays rose by %.0f in %.0f s, over the limit of %d a minute",
				link,
				rise,
				j.seconds,
				j.settings.MaxReplays,
			)
		}
	}
	replays(linkReplays, "PCIe")
	replays(fabricReplays, "NVLink")
}

// retirement judges bad memory. Rows and pages that were retired before the run are no fault: that is what the spares are for.
func (j judge) retirement() {
	name := j.profile.retiredName
	if j.now.values[retireFailed] > 0 {
		j.fail("memory repair failed", "%s: the driver could not take bad memory out of use", name)
	}
	if j.now.values[retirePending] > 0 {
		j.fail(
			"memory repair pending",
			"%s: bad memory is waiting to be taken out of use; reset the GPU and test it again",
			name,
		)
	}
	if rise := j.tallies[retired].rise; rise > 0 {
		j.warn(name, "%s rose by %.0f", name, rise)
	}
	if j.now.values[resetNeeded] > 0 {
		j.fail("reset needed", "the driver says that the GPU needs a reset, or the machine a reboot")
	}
}
