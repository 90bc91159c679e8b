package health

import (
	"cmp"
	"math"
	"slices"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// linkSettle is the time under load, in seconds, that a link gets to come out of its idle state.
const linkSettle = 3

// A linkState is a number of lanes and a speed in GT/s.
type linkState struct{ width, speed float64 }

// linkHistory sums up the states of the PCIe link. A link narrows and slows down to save power, so a state counts
// against it only if it lasted for two readings in which the link had no such excuse.
type linkHistory struct {
	best, worst linkState
	// previous is the last state, or zero if it had an excuse. judged counts the states that worst covers.
	previous linkState
	judged   int
	// alwaysAwake is set while every judged state was that of a link that does not save power at all.
	alwaysAwake bool
}

func (h *linkHistory) add(r *reading, underLoad bool) {
	now := linkState{r.values[linkWidth], r.values[linkSpeed]}
	h.best = linkState{max(h.best.width, now.width), max(h.best.speed, now.speed)}
	if now.width == 0 || r.resetting || !r.linkAwake && !underLoad {
		h.previous = linkState{}
		return
	}
	if h.previous.width > 0 {
		lasting := linkState{max(h.previous.width, now.width), max(h.previous.speed, now.speed)}
		if h.judged == 0 {
			h.worst = lasting
			h.alwaysAwake = true
		}
		h.worst = linkState{min(h.worst.width, lasting.width), min(h.worst.speed, lasting.speed)}
		h.alwaysAwake = h.alwaysAwake && r.linkAwake
		h.judged++
	}
	h.previous = now
}

// judgedSpeed is the best for a link that saves power, as it may slow down under any load that sends it little.
func (h *linkHistory) judgedSpeed() float64 {
	if h.alwaysAwake {
		return h.worst.speed
	}
	return h.best.speed
}

func (h *linkHistory) summary(limits linkLimits) *report.PCIeLink {
	if h.best.width == 0 {
		return nil
	}
	return &report.PCIeLink{
		Width:     cmp.Or(h.worst.width, h.best.width),
		Speed:     h.judgedSpeed(),
		BestWidth: h.best.width,
		BestSpeed: h.best.speed,
		MaxWidth:  limits.width,
		MaxSpeed:  limits.speed,
		Idle:      h.judged == 0,
	}
}

// judgeLink fails a link that is known to be below what it should be.
func (j judge) judgeLink() {
	if j.link.judged == 0 {
		return
	}
	limits := j.profile.link
	width := j.link.worst.width
	if least := j.settings.MinLinkWidth; least > 0 && width < least {
		j.flag(report.RuleLinkWidth, "the PCIe link ran at x%g, under the limit of x%g", width, least)
	}
	if j.settings.MinLinkWidth == 0 && j.isDegraded(width, limits.width, widthOf) {
		j.flag(report.RuleLinkWidth, "the PCIe link ran at x%g, not x%g", width, limits.width)
	}
	if j.link.alwaysAwake {
		j.judgeLinkSpeed()
	}
}

func (j judge) judgeLinkSpeed() {
	speed := j.link.judgedSpeed()
	if j.isDegraded(speed, j.profile.link.speed, speedOf) {
		j.flag(report.RuleLinkSpeed, "the PCIe link ran at %g GT/s, not %g", speed, j.profile.link.speed)
	}
}

func widthOf(l *report.PCIeLink) float64 { return l.Width }
func speedOf(l *report.PCIeLink) float64 { return l.Speed }

// isDegraded reports whether a width or a speed is below its limit for no reason but a defect. A desktop's slot may
// be wired to fewer lanes than it claims, and a virtual machine cannot see its slot. There, it takes a quarter of
// the limit, which no server is built with, or a twin that does better.
func (j judge) isDegraded(value, limit float64, ofTwin func(*report.PCIeLink) float64) bool {
	if value == 0 || value >= limit || j.profile.consumer {
		return false
	}
	doesBetter := func(d report.Device) bool {
		link := d.KnownHealth().PCIe
		return d.Name == j.device.Name && link != nil && ofTwin(link) > value && d.Index != j.device.Index
	}
	return j.profile.link.slotKnown || value <= limit/4 || slices.ContainsFunc(j.report.Devices, doesBetter)
}

// judgeLinkAtEnd judges what takes the whole run, and warns of a link that may only be as its slot makes it.
func (j judge) judgeLinkAtEnd() {
	j.judgeLink()
	link := j.link.summary(j.profile.link)
	if link == nil || link.Idle {
		return
	}
	j.judgeLinkSpeed()
	narrow := j.settings.MinLinkWidth == 0 && link.Width < link.MaxWidth &&
		!j.isDegraded(link.Width, link.MaxWidth, widthOf)
	slow := link.Speed > 0 && link.Speed < link.MaxSpeed &&
		!j.isDegraded(link.Speed, link.MaxSpeed, speedOf)
	if narrow || slow {
		j.flag(
			report.RuleDoubtfulLink,
			"the PCIe link ran at %g GT/s x%g, not %g GT/s x%g, which may be its slot's doing",
			link.Speed,
			link.Width,
			link.MaxSpeed,
			link.MaxWidth,
		)
	}
}

// leastReplays is the number of replays that DCGM's PCIe test allows, however short it is.
const leastReplays = 80

// allowedReplays follows DCGM's health watch, which allows what the specification's rate of one wrong bit in 10^12
// gives: 31 a minute on 16 lanes at 32 GT/s.
func (j judge) allowedReplays(minutes float64) float64 {
	gigabits := cmp.Or(j.profile.link.speed, 32) * cmp.Or(j.profile.link.width, 16)
	return max(leastReplays, math.Ceil(gigabits*60/1000)*minutes)
}

func (j judge) judgeLinkErrors() {
	minutes := j.seconds / 60
	limit := j.allowedReplays(minutes)
	oldLimit := j.allowedReplays(j.uptime.Minutes())
	if j.settings.MaxReplays != plan.Unset {
		perMinute := float64(j.settings.MaxReplays)
		limit = perMinute * max(1, minutes)
		oldLimit = max(oldLimit, perMinute*j.uptime.Minutes())
	}
	for _, counter := range []struct {
		quantity   quantity
		link, name string
	}{
		{pcieCorrected, "PCIe", "corrected PCIe errors"},
		{linkReplays, "PCIe", "PCIe replays"},
	} {
		t := &j.tallies[counter.quantity]
		f := j.breach(report.RuleLinkReplays, "%s rose by %s in %.0f s, over the limit of %s",
			counter.name, count(t.rise), j.seconds, count(limit))
		if t.rise <= limit {
			f.Message = counter.name + " since the machine started: " + count(t.before) + ", over the limit of " +
				count(oldLimit)
		}
		f.Link = counter.link
		if t.rise > limit || t.before > oldLimit && j.uptime > 0 {
			j.report.Flag(f)
		}
	}

	// A driver's bad request can cause an error that is not fatal, so an old one of those says little.
	fatalErrors := j.tallies[pcieFatal].total()
	nonFatal := &j.tallies[pcieNonFatal]
	switch {
	case fatalErrors > 0:
		j.flag(report.RulePCIeErrors, "fatal PCIe errors since the machine started: %s", count(fatalErrors))
	case nonFatal.rise > 0:
		j.flag(report.RulePCIeErrors, "uncorrectable PCIe errors rose by %s during the run", count(nonFatal.rise))
	case nonFatal.before > 0:
		j.flag(
			report.RuleOldPCIeErrors,
			"uncorrectable PCIe errors before this run, none fatal: %s",
			count(nonFatal.before),
		)
	}
}
