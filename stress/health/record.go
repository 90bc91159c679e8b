package health

import (
	"fmt"
	"math"
	"slices"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// A gauge is a quantity that is charted, and summed up by its mean under load.
type gauge struct {
	quantity   quantity
	name, unit string
}

var gauges = []gauge{
	{temperature, report.SeriesTemperature, "C"},
	{memoryTemperature, "memory temperature", "C"},
	{power, report.SeriesPower, "W"},
	{clock, "clock", "MHz"},
	{memoryClock, "memory clock", "MHz"},
}

// counters are the totals whose rise during the run is charted and reported.
var counters = []gauge{
	{correctable, "correctable errors", ""},
	{uncorrectable, "uncorrectable errors", ""},
	{linkReplays, "link replays", ""},
	{fabricReplays, "NVLink replays", ""},
}

// loadLinger is how long after its last sign of work a device still counts as under load, in seconds.
const loadLinger = 2

// tally sums up one quantity.
type tally struct {
	// seen counts its values. missing is set if the last reading that asked for it did not get it.
	seen    int
	missing bool
	// last is its latest value, read at lastSeconds.
	last, lastSeconds float64
	// rise adds up its increases, so that a counter that starts again from 0 loses nothing.
	rise float64
	// These cover the values read under load.
	loaded                int
	loadedSum, loadedPeak float64
}

func (t *tally) add(v, seconds float64, loaded bool) {
	if t.seen > 0 {
		t.rise += max(0, v-t.last)
	}
	t.seen++
	t.last = v
	t.lastSeconds = seconds
	if loaded {
		t.loaded++
		t.loadedSum += v
		t.loadedPeak = max(t.loadedPeak, v)
	}
}

// A record is all that has been read of one device, and what has been said about it.
type record struct {
	settings plan.Health
	profile  profile
	tallies  [quantities]tally
	// seconds is the time of the latest reading.
	seconds float64
	// work is any sum that grows as the device works, and loadedUntil follows from its last change.
	work, loadedUntil float64
	loadedSeconds     float64
	rules             ruleState
}

func newRecord(s plan.Health, p profile) *record {
	if s.MaxTemp > 0 {
		p.tempLimit = s.MaxTemp
	}
	return &record{settings: s, profile: p, rules: ruleState{failed: map[string]bool{}}}
}

// update takes in new readings.
func (c *record) update(r *report.Report, d *report.Device, readings []reading, unload Unload) {
	var work float64
	for _, w := range d.Work {
		work += w.Seconds + float64(w.Launches)
	}
	if work != c.work {
		c.work = work
		c.loadedUntil = r.WallSeconds + loadLinger
	}
	for _, now := range readings {
		// A long gap is a driver that did not answer, and says nothing of the time between.
		step := min(now.seconds-c.seconds, 4*pollPeriod.Seconds())
		loaded := now.seconds < c.loadedUntil
		c.seconds = now.seconds
		if loaded {
			c.loadedSeconds += step
		}
		for q := range quantities {
			v, known := now.get(q)
			if known {
				c.tallies[q].add(v, now.seconds, loaded)
			}
			if q < firstTotal || now.totals {
				c.tallies[q].missing = !known
			}
		}
		c.chart(d, &now)
		judge{c, r, d, &now, step, loaded, unload}.all()
	}
	if len(readings) > 0 {
		d.Health = c.summary(d)
	}
}

func (c *record) chart(d *report.Device, now *reading) {
	for _, g := range gauges {
		if v, ok := now.get(g.quantity); ok {
			d.Sample(g.name, g.unit, now.seconds, v)
		}
	}
	if now.known[thermalSlowdown] {
		d.Sample("slowdown", "%", now.seconds, 100*max(now.values[thermalSlowdown], now.values[hardwareSlowdown]))
	}
	for _, g := range counters {
		if now.known[g.quantity] {
			d.Sample(g.name, g.unit, now.seconds, c.tallies[g.quantity].rise)
		}
	}
}

func (c *record) summary(d *report.Device) *report.Health {
	h := &report.Health{
		Source:          c.profile.source,
		Unavailable:     c.unavailable(),
		PowerLimitWatts: c.profile.powerLimit,
		MaxTempCelsius:  c.profile.tempLimit,
		Partition:       c.profile.partition,
		State:           c.state(),
	}
	// A link steps down when it is idle, so its best under load is what describes it.
	if width, speed := &c.tallies[linkWidth], &c.tallies[linkSpeed]; width.loaded > 0 && speed.loaded > 0 {
		h.Link = fmt.Sprintf("%g GT/s x%g", speed.loadedPeak, width.loadedPeak)
	}
	add := func(name string, v float64, unit string) {
		h.Readings = append(h.Readings, report.Metric{Name: name, Value: math.Round(v*10) / 10, Unit: unit})
	}
	for _, g := range gauges {
		if s := d.FindSeries(g.name); s != nil && g.unit != "MHz" {
			add("peak "+g.name, s.Max, g.unit)
		}
		if t := &c.tallies[g.quantity]; t.loaded > 0 {
			add("loaded "+g.name, t.loadedSum/float64(t.loaded), g.unit)
		}
	}
	if c.tallies[thermalSlowdown].seen > 0 {
		add("slowdown", c.rules.thermal.total+c.rules.hardware.total, "s")
	}
	for _, g := range counters {
		if t := &c.tallies[g.quantity]; t.seen > 1 { // it takes two values to see a rise
			add("new "+g.name, t.rise, g.unit)
		}
	}
	if t := &c.tallies[retired]; t.seen > 0 {
		add(c.profile.retiredName, t.last, "")
	}
	return h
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
	check(uncorrectable, "ECC errors")
	check(retired, c.profile.retiredName)
	check(linkWidth, "link width")
	check(linkReplays, "link replays")
	if c.profile.hasFabric {
		check(fabricReplays, "NVLink replays")
	}
	return names
}

// finish closes the record. answered says whether the driver gave the last reading in time.
func (c *record) finish(r *report.Report, d *report.Device, answered bool) {
	judge{record: c, report: r, device: d}.linkSpeed()
	d.Health.State = ""
	if !answered {
		d.Health.Unavailable = append(
			d.Health.Unavailable,
			fmt.Sprintf("health readings after %.0f s (%v)", c.seconds, errNoAnswer),
		)
	}
}
