package health

import (
	"fmt"
	"math"
	"slices"

	"hipstress/stress/report"
)

// This file turns a record into the charts and figures of the report.

// risingCounters calls visit for each counter that has been read.
func (c *record) risingCounters(visit func(name string, t *tally)) {
	if correctable, uncorrectable := c.errorSums(); correctable.seen > 0 {
		visit("correctable errors", &correctable)
		visit("uncorrectable errors", &uncorrectable)
	}
	for _, g := range counters {
		if t := &c.tallies[g.quantity]; t.seen > 0 {
			visit(g.name, t)
		}
	}
}

func (c *record) chart(d *report.Device, now moment) {
	for _, g := range gauges {
		if v, ok := now.get(g.quantity); ok {
			d.Sample(g.name, g.unit, now.seconds, v)
		}
	}
	if now.known[thermalSlowdown] {
		d.Sample("slowdown", "%", now.seconds, 100*max(now.values[thermalSlowdown], now.values[hardwareSlowdown]))
	}
	if now.totals {
		c.risingCounters(func(name string, t *tally) { d.Sample(name, "", now.seconds, t.rise) })
	}
}

func (c *record) summary(d *report.Device) *report.Health {
	h := &report.Health{
		Source:          c.profile.source,
		Inventory:       c.profile.inventory,
		Unavailable:     c.unavailable(),
		PowerLimitWatts: c.profile.powerLimit,
		MaxTempCelsius:  c.profile.tempLimit,
		Partition:       c.profile.partition,
		ECC:             c.profile.ecc,
		PCIe:            c.link.summary(c.profile.link),
		Fabric:          c.fabric.latest,
		State:           c.state(),
		Readings:        c.readings(d),
		BadPages:        c.badPages,
		KernelLog:       c.logLines,
	}
	// The makers of desktop cards choose their own caps. On a server's GPU another default is the wrong firmware,
	// which must not cost the GPU its twins.
	if c.profile.consumer {
		h.DefaultPowerLimitWatts = c.profile.defaultPowerLimit
	}
	if h.PCIe != nil && !h.PCIe.Idle {
		h.Link = fmt.Sprintf("%g GT/s x%g", h.PCIe.Speed, h.PCIe.Width)
	}
	for _, block := range c.blocks {
		if block.correctable.total()+block.uncorrectable.total() > 0 {
			h.Errors = append(h.Errors, report.BlockErrors{
				Block:            block.name,
				Correctable:      uint64(block.correctable.total()),
				Uncorrectable:    uint64(block.uncorrectable.total()),
				NewCorrectable:   uint64(block.correctable.rise),
				NewUncorrectable: uint64(block.uncorrectable.rise),
			})
		}
	}
	return h
}

func (c *record) readings(d *report.Device) []report.Metric {
	var readings []report.Metric
	add := func(name string, v float64, unit string) {
		readings = append(readings, report.Metric{Name: name, Value: math.Round(v*10) / 10, Unit: unit})
	}
	for _, g := range gauges {
		if s := d.FindSeries(g.name); s != nil && g.unit != "MHz" {
			add("peak "+g.name, s.Max, g.unit)
		}
		if t := &c.tallies[g.quantity]; t.loaded > 0 {
			add("loaded "+g.name, t.loadedMean(), g.unit)
		}
	}
	var hottest float64
	for _, t := range c.phasePower {
		hottest = max(hottest, t.loadedMean())
	}
	if hottest > 0 {
		add(report.ReadingPhasePower, hottest, "W")
	}
	if c.tallies[thermalSlowdown].seen > 0 && !c.inspecting {
		add("slowdown", c.thermal.total+c.hardware.total, "s")
	}
	c.risingCounters(func(name string, t *tally) {
		switch {
		case c.inspecting:
			add(name, t.total(), "")
		case t.seen > 1: // It takes two values to see a rise.
			add("new "+name, t.rise, "")
		}
	})
	if t := &c.tallies[retired]; t.seen > 0 {
		add(c.profile.retiredName, t.last, "")
	}
	return readings
}

// state names what holds the clocks down at the moment.
func (c *record) state() string {
	held := func(q quantity) bool { return !c.tallies[q].missing && c.tallies[q].last >= 0.5 }
	switch {
	case held(hardwareSlowdown):
		return "hardware slowdown"
	case held(thermalSlowdown):
		return "thermal slowdown"
	case held(powerCapped):
		return "power cap"
	default:
		return ""
	}
}

// unavailable names the readings that the driver never gave, or has stopped giving.
func (c *record) unavailable() []string {
	names := slices.Clone(c.profile.unavailable)
	check := func(q quantity, name string) {
		switch t := &c.tallies[q]; {
		case t.seen == 0:
			names = append(names, name)
		case t.missing:
			names = append(names, fmt.Sprintf("%s (after %.0f s)", name, t.lastSeconds))
		}
	}
	for _, g := range gauges {
		check(g.quantity, g.name)
	}
	if c.profile.tempLimit == 0 {
		names = append(names, "temperature limit")
	}
	if c.profile.powerLimit == 0 {
		names = append(names, "power limit")
	}
	check(thermalSlowdown, "throttling")
	if len(c.blocks) == 0 {
		names = append(names, "ECC errors")
	}
	for _, name := range c.unreadableBlocks() {
		names = append(names, "ECC errors of "+name)
	}
	check(retired, c.profile.retiredName)
	check(linkWidth, "link width")
	check(linkReplays, "link replays")
	check(pcieFatal, "PCIe errors")
	return append(names, c.fabric.unavailable(&c.profile)...)
}

func (c *record) unreadableBlocks() []string {
	var names []string
	for _, block := range c.blocks {
		if block.unreadable {
			names = append(names, block.name)
		}
	}
	return names
}
