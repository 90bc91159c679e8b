package health

import (
	"cmp"
	"slices"
	"time"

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

// counters are the totals, beside the ECC counts, whose rise during the run is charted and reported.
var counters = []gauge{
	{linkReplays, "link replays", ""},
}

const (
	// loadLinger is how long after its last sign of work a device still counts as under load, in seconds.
	loadLinger = 2
	// keptLogLines bounds the lines of the kernel's log that a report keeps for each device: the latest.
	keptLogLines = 50
)

// tally sums up one quantity.
type tally struct {
	// seen counts its values. missing is set if the last reading that asked for it did not get it.
	seen    int
	missing bool
	// last is its latest value, read at lastSeconds. based is set once there is one to rise from.
	last, lastSeconds float64
	based             bool
	// before is its value when the run began. rise adds up its increases, so that a counter that starts again from 0
	// loses nothing.
	before, rise float64
	// These cover the values read under load.
	loaded                int
	loadedSum, loadedPeak float64
}

func (t *tally) add(v, seconds float64, loaded bool) {
	switch {
	case !t.based:
		t.before = v
	case v >= t.last:
		t.rise += v - t.last
	default: // The counter has been cleared or has wrapped round, and has counted this much since.
		t.rise += v
	}
	t.based = true
	t.seen++
	t.last = v
	t.lastSeconds = seconds
	if loaded {
		t.loaded++
		t.loadedSum += v
		t.loadedPeak = max(t.loadedPeak, v)
	}
}

func (t *tally) total() float64 { return t.before + t.rise }

func (t *tally) loadedMean() float64 { return t.loadedSum / float64(t.loaded) }

// blockTally sums up the ECC errors of one block. Each has its own, so that one that does not answer hides nothing.
type blockTally struct {
	name                       string
	correctable, uncorrectable tally
	unreadable                 bool
}

// A record is all that has been read of one device, and what the rules remember of it.
type record struct {
	settings   plan.Health
	inspecting bool
	// uptime is the machine's when the run began, or 0.
	uptime  time.Duration
	profile profile
	corrupt bool

	tallies  [quantities]tally
	blocks   []*blockTally
	badPages []report.BadPage
	logLines []string
	link     linkHistory
	fabric   fabricHistory
	// phasePower holds the power under load, by phase.
	phasePower map[string]*tally
	// phaseEvicted holds the seconds for which the queues were evicted, by phase.
	phaseEvicted map[string]float64
	// seconds is the time of the latest reading.
	seconds float64
	// work is any sum that grows as the device works, and loadedUntil follows from its last change.
	work, loadedUntil float64
	loadedSeconds     float64

	hotDie, hotMemory heat
	thermal, hardware slowdown
	lost, stalled     bool
	// braked is set if the hardware slowed the GPU in every reading, under load or not.
	braked bool
	// reset is nil unless the GPU was reset during the run.
	reset *resetSeen
}

func newRecord(m *Monitor, p *poller) *record {
	c := &record{
		settings:     m.settings,
		inspecting:   m.inspecting(),
		uptime:       m.uptime,
		profile:      p.profile,
		corrupt:      p.corrupt,
		phasePower:   map[string]*tally{},
		phaseEvicted: map[string]float64{},
	}
	if m.settings.MaxTemp > 0 {
		c.profile.tempLimit = m.settings.MaxTemp
	}
	return c
}

// noteWork finds out whether the device has worked since the last call.
func (c *record) noteWork(d *report.Device, wallSeconds float64) {
	var work float64
	for _, w := range d.Work {
		work += w.Seconds + float64(w.Launches)
	}
	if work != c.work {
		c.work = work
		c.loadedUntil = wallSeconds + loadLinger
	}
}

// A moment is a reading, with its place in the run.
type moment struct {
	*reading
	// step is the time that the reading stands for, in seconds.
	step   float64
	loaded bool
}

// add tallies a reading that was taken in a phase.
func (c *record) add(r *reading, phase string) moment {
	// A long gap is a driver that did not answer, and says nothing of the time between.
	now := moment{reading: r, step: min(r.seconds-c.seconds, 4*pollPeriod.Seconds()), loaded: r.seconds < c.loadedUntil}
	c.seconds = r.seconds
	if now.loaded {
		c.loadedSeconds += now.step
	}
	c.phaseEvicted[phase] += max(0, r.values[evicted]-c.tallies[evicted].last)
	for q := range quantities {
		t := &c.tallies[q]
		v, known := r.get(q)
		if q == retired { // Bad memory stays bad, but a driver that cannot make its list gives an empty one.
			v = max(v, t.last)
		}
		if known {
			t.add(v, r.seconds, now.loaded)
		}
		t.based = t.based || r.doubtfulZero[q]
		if q < firstTotal || r.totals {
			t.missing = !known
		}
	}
	if watts, known := r.get(power); known && now.loaded {
		if c.phasePower[phase] == nil {
			c.phasePower[phase] = &tally{}
		}
		c.phasePower[phase].add(watts, r.seconds, true)
	}
	if r.totals {
		c.addBlocks(r)
	}
	// The report has the lowest cap, since a board's controller may lower it under load, as for a failed supply.
	if watts, known := r.get(powerCap); known {
		c.profile.powerLimit = min(cmp.Or(c.profile.powerLimit, watts), watts)
	}
	if r.known[retired] && r.values[retired] == c.tallies[retired].last {
		c.badPages = r.badPages
	}
	c.link.add(r, now.loaded && c.loadedSeconds >= linkSettle)
	return now
}

func (c *record) addBlocks(r *reading) {
	for _, known := range c.blocks {
		known.unreadable = true
	}
	for _, counts := range r.blocks {
		i := slices.IndexFunc(c.blocks, func(b *blockTally) bool { return b.name == counts.name })
		if i < 0 {
			i = len(c.blocks)
			c.blocks = append(c.blocks, &blockTally{name: counts.name})
		}
		block := c.blocks[i]
		block.unreadable = counts.unreadable
		if !counts.unreadable {
			block.correctable.add(float64(counts.correctable), r.seconds, false)
			block.uncorrectable.add(float64(counts.uncorrectable), r.seconds, false)
		}
	}
}

// errorSums adds up the blocks. Its seen is that of the block that was read most often.
func (c *record) errorSums() (correctable, uncorrectable tally) {
	add := func(sum, part *tally) {
		sum.seen = max(sum.seen, part.seen)
		sum.before += part.before
		sum.rise += part.rise
	}
	for _, block := range c.blocks {
		add(&correctable, &block.correctable)
		add(&uncorrectable, &block.uncorrectable)
	}
	return correctable, uncorrectable
}

func (c *record) countsErrors() bool {
	correctable, _ := c.errorSums()
	return correctable.seen > 0
}

func (c *record) hasSensors() bool { return c.tallies[temperature].seen > 0 || c.countsErrors() }
