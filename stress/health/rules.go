package health

import (
	"fmt"
	"strings"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// judge applies the rules to one device's record.
type judge struct {
	*record
	report *report.Report
	device *report.Device
	unload Unload
}

// takeIn records new readings and lines of the kernel's log, and judges each.
func (j judge) takeIn(readings []reading, lines []logLine) {
	j.noteWork(j.device, j.report.WallSeconds)
	for _, line := range lines {
		j.judgeLogLine(line)
	}
	for i := range readings {
		now := j.add(&readings[i], j.device.Phase)
		j.chart(j.device, now)
		j.judgeReading(now)
	}
	if len(readings) > 0 || len(lines) > 0 {
		j.device.Health = j.summary(j.device)
	}
}

func (j judge) judgeReading(now moment) {
	if now.lost {
		j.lost = true
		j.flag(report.RuleLostGPU, "%v", errLost)
	}
	for _, e := range now.events {
		j.judgeEvent(e, nil)
	}
	j.judgeHeat(now)
	j.judgeSlowdown(now)
	j.judgeLink()
	if now.totals {
		j.judgeErrorCounts()
		j.judgeMemory(now)
		j.judgeLinkErrors()
		j.judgeFabric(now.reading)
	}
}

// finish applies the rules that need the whole run. answered says whether the driver gave the last reading in time.
func (j judge) finish(answered bool) {
	j.device.Health.State = ""
	j.judgeBriefSlowdown()
	j.judgeEvictions()
	j.judgeLinkAtEnd()
	if j.profile.ecc == "off" && !j.profile.consumer {
		j.flag(report.RuleECCOff, "ECC is off, so errors in its memory are neither corrected nor counted")
	}
	// What has gone wrong since the last reading is not known. A lost GPU is known to be the reason.
	blocks := j.unreadableBlocks()
	switch {
	case j.lost:
	case !answered:
		unavailable := fmt.Sprintf("health readings after %.0f s (%v)", j.seconds, errNoAnswer)
		j.device.Health.Unavailable = append(j.device.Health.Unavailable, unavailable)
		j.flag(report.RuleUnreadable, "%v after %.0f s", errNoAnswer, j.seconds)
	case blocks != nil:
		j.flag(report.RuleUnreadable, "the ECC counts of %s cannot be read", strings.Join(blocks, ", "))
	case j.tallies[temperature].missing && j.seconds-j.tallies[temperature].lastSeconds > sensorGap &&
		j.tallies[temperature].seen > 0:
		j.flag(
			report.RuleUnreadable,
			"its temperature could not be read after %.0f s",
			j.tallies[temperature].lastSeconds,
		)
	}
}

// sensorGap is how long a sensor may fail to answer, in seconds.
const sensorGap = 2

func (j judge) breach(rule *report.Rule, format string, args ...any) report.Fault {
	f := rule.Breach(j.device.Index, format, args...)
	f.Seconds = j.seconds
	return f
}

func (j judge) flag(rule *report.Rule, format string, args ...any) plan.Level {
	return j.report.Flag(j.breach(rule, format, args...))
}

// flagAs is for a rule that a device can break in several ways, each of which has a title.
func (j judge) flagAs(rule *report.Rule, title, format string, args ...any) {
	f := j.breach(rule, format, args...)
	f.Title = title
	j.report.Flag(f)
}

// judgeEvent takes the line of the kernel's log that tells of the event, if it is from there.
func (j judge) judgeEvent(e event, line []string) {
	f := j.breach(report.RuleDriverEvent, "the driver reported %s", e.text)
	switch e.weight {
	case harmless:
		return
	case reset:
		j.noteReset(e.text, j.report.WallSeconds)
		return
	case stalled:
		j.stalled = true
	case suspicious:
	case fatal, gone:
		f = j.breach(report.RuleDriverError, "the driver reported %s", e.text)
	}
	f.Title = e.title
	f.Details = line
	j.report.Flag(f)
}

// judgeLogLine judges a line from before the run only if it is fatal, since applications cause the others. The log
// does not say whether the GPU has been reset since, so an old one only warns.
func (j judge) judgeLogLine(line logLine) {
	text := line.stamped()
	j.logLines = append(j.logLines[max(0, len(j.logLines)+1-keptLogLines):], text)
	if !line.old {
		j.judgeEvent(line.event, []string{text})
		return
	}
	if !line.event.weight.isFatal() {
		return
	}
	f := j.breach(report.RuleDriverEvent, "long before this run, the driver reported %s", line.event.text)
	if age := line.age(j.uptime); age < j.settings.LogAge {
		f = j.breach(report.RuleDriverError, "%s before this run, the driver reported %s; "+
			"once the GPU has been reset, clear the log with dmesg -C",
			display.Seconds(age.Round(time.Second).Seconds()), line.event.text)
	}
	f.Title = line.event.title
	f.Details = []string{text}
	j.report.Flag(f)
}

// checkLimits flags each limit of the user's that no reading has been held to.
func (m *Monitor) checkLimits(r *report.Report, device int, c *record) {
	s := &m.settings
	var unchecked []string
	check := func(isSet, wasRead bool, name, reading string) {
		if isSet && !wasRead {
			unchecked = append(unchecked, name+" needs "+reading)
		}
	}
	wideEnough := c.link.judged > 0 || c.link.best.width >= s.MinLinkWidth
	// A reading that has stopped holds the rest of the run to nothing.
	lasted := func(q quantity) bool {
		t := &c.tallies[q]
		return t.seen > 0 && (!t.missing || c.seconds-t.lastSeconds <= sensorGap && q < firstTotal)
	}
	check(s.MaxTemp > 0, c.tallies[temperature].seen > 0, "max-temp", "its temperature")
	check(s.MaxSlowdown != plan.DefaultSlowdown, lasted(thermalSlowdown), "max-slowdown", "its throttling")
	check(s.MaxCorrectable != plan.Unset, c.countsErrors(), "max-correctable", "its ECC counts")
	check(s.MaxReplays != plan.Unset, lasted(linkReplays), "max-replays", "its count of replays")
	check(s.MinLinkWidth > 0, wideEnough && lasted(linkWidth), "min-link-width", "its link's width under load")
	if unchecked != nil && !c.lost {
		r.Flag(
			report.RuleUncheckedLimit.Breach(device, "%s, which could not be read", strings.Join(unchecked, ", and ")),
		)
	}
}
