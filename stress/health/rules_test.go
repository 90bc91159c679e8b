package health

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

var healthy = values{
	temperature: 70, memoryTemperature: 75, power: 699, clock: 1700, memoryClock: 2619, linkWidth: 16, linkSpeed: 32,
	powerCapped: 1, thermalSlowdown: 0, hardwareSlowdown: 0,
	correctable: 40, uncorrectable: 0, linkReplays: 500, pcieFatal: 0, retired: 2, retirePending: 0, retireFailed: 0,
}

var testProfile = profile{
	source:      "test",
	retiredName: "remapped rows",
	powerLimit:  700,
	tempLimit:   89,
	memoryLimit: 95,
	link:        linkLimits{width: 16, speed: 32, slotKnown: true},
}

func (v values) reading() reading {
	var r reading
	for q, value := range v {
		if value != absent && q < quantities {
			r.set(q, value)
		}
	}
	if v[correctable] != absent {
		r.blocks = []blockCounts{
			{name: "dram", correctable: uint64(v[correctable]), uncorrectable: uint64(v[uncorrectable])},
		}
	}
	return r
}

// planWith returns a plan with the limits of some flags, given as "name=value name=value".
func planWith(t *testing.T, burnIn bool, options string) *plan.Plan {
	t.Helper()
	flags := scenario.Flags{}
	for pair := range strings.FieldsSeq(options) {
		name, text, _ := strings.Cut(pair, "=")
		flags[name] = text
	}
	p := &plan.Plan{Backend: "cpu", BurnIn: burnIn, Health: plan.DefaultHealth()}
	if err := scenario.Override(p, flags); err != nil {
		t.Fatal(err)
	}
	return p
}

// A history gives the values that differ from the healthy ones at each time.
type history func(seconds float64) values

const theEnd = 1000

// during changes some values from one time up to another.
func during(from, to float64, changes values) history {
	return func(at float64) values {
		if at >= from && at < to {
			return changes
		}
		return nil
	}
}

func from(start float64, changes values) history { return during(start, theEnd, changes) }

// every changes some values in one reading out of so many.
func every(period int, changes values) history {
	return func(at float64) values { return during(0, 1, changes)(float64(int(at*2) % period)) }
}

// play judges two minutes of readings, with the device idle for the first 20 s, on a machine that is an hour old.
func play(p *plan.Plan, changes history, xids []uint64) (r *report.Report, unloaded int) {
	r = report.New(p, "", "")
	r.Devices = []report.Device{{Work: make([]report.Work, 1)}}
	m := NewMonitor(p)
	m.uptime = time.Hour
	j := judge{
		record: newRecord(m, &poller{profile: testProfile}),
		report: r,
		device: &r.Devices[0],
		unload: func(int, report.Cause, string) { unloaded++ },
	}
	for at := 0.0; at < 120; at += 0.5 {
		v := maps.Clone(healthy)
		if changes != nil {
			maps.Copy(v, changes(at))
		}
		now := v.reading()
		now.seconds = at
		now.totals = true
		for i := 0; at == 50 && i < len(xids); i++ {
			now.events = append(now.events, xidEvent(xids[i]))
		}
		r.WallSeconds = at
		j.device.Work[0].Seconds = max(0, at-19.9)
		j.takeIn([]reading{now}, nil)
	}
	m.checkLimits(r, 0, j.record)
	j.finish(true)
	return r, unloaded
}

// breaches lists the causes of a report's faults, and then those of its findings, each after its severity.
func breaches(r *report.Report) string {
	var all []string
	for _, f := range r.Faults {
		all = append(all, string(f.Cause))
	}
	for _, f := range r.Findings {
		all = append(all, string(f.Severity)+":"+string(f.Cause))
	}
	return strings.Join(all, " ")
}

type ruleCase struct {
	name, options string
	changes       history
	want          string
}

func checkRules(t *testing.T, cases []ruleCase) {
	t.Helper()
	for _, c := range cases {
		r, unloaded := play(planWith(t, false, c.options), c.changes, nil)
		if got := breaches(r); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if hot := c.want == "over-temperature"; hot != (unloaded > 0) {
			t.Errorf("%s: the load was taken off %d times", c.name, unloaded)
		}
	}
}

func TestHeatRules(t *testing.T) {
	const brief = "warning:brief-slowdown"
	checkRules(t, []ruleCase{
		{"at the power cap, with old correctable errors, replays and remaps", "", nil, ""},
		{"at the limit", "", from(0, values{temperature: 89}), ""},
		{"one wild temperature", "", during(30, 30.5, values{temperature: 511}), ""},
		{"one wild temperature under the user's limit", "max-temp=85", during(30, 30.5, values{temperature: 511}), ""},
		{
			"one reading over the user's limit",
			"max-temp=85",
			during(30, 30.5, values{temperature: 86}),
			"over-temperature",
		},
		{"heat that comes and goes", "", every(3, values{temperature: 95}), "over-temperature"},
		{"glitches far apart", "", every(60, values{temperature: 95}), ""},
		{"too hot", "", from(30, values{temperature: 90}), "over-temperature"},
		{"hot memory", "", during(30, 31, values{memoryTemperature: 97}), "over-temperature"},
		{"a lower limit", "max-temp=65C", nil, "over-temperature"},
		{"a higher limit", "max-temp=95", from(30, values{temperature: 93}), ""},
		{"a lower level", "max-temp=65 severity=over-temperature=warn", nil, "warning:over-temperature"},
		{"a limit with no sensor", "max-temp=80", from(0, values{temperature: absent}), "untested:unchecked-limit"},
		{"a sensor that stops", "", from(60, values{temperature: absent}), "untested:unreadable"},

		{"a change of clocks", "", during(30, 31, values{hardwareSlowdown: 1}), ""},
		{"slowdown while idle", "", during(0, 19, values{thermalSlowdown: 1}), ""},
		{"brief slowdown", "", during(30, 39, values{thermalSlowdown: 1}), brief},
		{"brief slowdown, strictly", "strict=true", during(30, 39, values{thermalSlowdown: 1}), "brief-slowdown"},
		{"scattered slowdown", "", every(5, values{thermalSlowdown: 1}), brief},
		{"flickering slowdown", "", every(2, values{thermalSlowdown: 1}), "thermal-slowdown"},
		{"a small share", "", from(0, values{thermalSlowdown: 0.01}), ""},
		{"power brake", "", during(30, 40, values{hardwareSlowdown: 1}), "hardware-slowdown"},
		{"a longer allowance", "max-slowdown=1m", during(30, 60, values{hardwareSlowdown: 1}), brief},
	})
}

func TestMemoryRules(t *testing.T) {
	const few = "warning:few-correctable-errors"
	clearedThenRising := func(at float64) values {
		return values{correctable: map[int]float64{0: 40, 1: 0, 2: 3}[int(at/40)]}
	}
	checkRules(t, []ruleCase{
		{"new uncorrectable", "", from(60, values{uncorrectable: 1}), "uncorrectable-errors"},
		{"old uncorrectable", "", from(0, values{uncorrectable: 2}), "uncorrectable-errors"},
		{"ignored", "severity=uncorrectable-errors=ignore strict=true", from(0, values{uncorrectable: 2}), ""},
		{"a gap in a counter", "", during(40, 50, values{correctable: absent, linkReplays: absent}), ""},
		{"a counter that stops", "", from(40, values{correctable: absent}), "untested:unreadable"},
		{"a counter is cleared", "", from(40, values{correctable: 0}), ""},
		{"errors that a clearing hides", "max-correctable=5", from(40, values{correctable: 6}), "correctable-errors"},
		{"a list of bad memory that is empty for a while", "", during(40, 50, values{retired: 0}), ""},
		{"errors after that", "", clearedThenRising, few},
		{"new correctable", "", from(60, values{correctable: 1040}), few},
		{"many correctable", "", from(60, values{correctable: 1041}), "correctable-errors"},
		{"many old correctable", "", from(0, values{correctable: 1001}), "correctable-errors"},
		{"allowed correctable", "max-correctable=5", from(60, values{correctable: 45}), ""},
		{"one too many", "max-correctable=5", from(60, values{correctable: 46}), "correctable-errors"},
		{"no counts", "max-correctable=5", from(0, values{correctable: absent}), "untested:unchecked-limit"},
		{"pending remap", "", from(60, values{retired: 3, retirePending: 1}), "repair-pending new-bad-memory"},
		{"failed remap", "", from(0, values{retireFailed: 1}), "repair-failed"},
		{"reset needed", "", from(60, values{resetNeeded: 1}), "reset-needed"},
	})
}

func TestLinkRules(t *testing.T) {
	checkRules(t, []ruleCase{
		{"a few replays", "", from(100, values{linkReplays: 580}), ""},
		{"many replays", "", from(100, values{linkReplays: 581}), "link-replays"},
		{"an hour of allowed replays", "", from(0, values{linkReplays: 31 * 60}), ""},
		{"an hour of more", "", from(0, values{linkReplays: 32 * 60}), "link-replays"},
		{"allowed replays", "max-replays=80", from(100, values{linkReplays: 600}), ""},
		{"no replay allowed", "max-replays=0", from(100, values{linkReplays: 501}), "link-replays"},
		{"a count that stops", "max-replays=8", from(60, values{linkReplays: absent}), "untested:unchecked-limit"},
		{"a width that stops", "min-link-width=x8", from(60, values{linkWidth: absent}), "untested:unchecked-limit"},
		{"no count", "max-replays=8", from(0, values{linkReplays: absent}), "untested:unchecked-limit"},

		{"an idle link", "", during(0, 22, values{linkWidth: 1, linkSpeed: 2.5}), ""},
		{"one narrow reading", "", during(60, 60.5, values{linkWidth: 8}), ""},
		{"the link narrows", "", from(60, values{linkWidth: 8}), "link-width"},
		{"an allowed width", "min-link-width=x8", from(0, values{linkWidth: 8}), ""},
		{"no width", "min-link-width=x8", from(0, values{linkWidth: absent}), "untested:unchecked-limit"},
		{"a slow link", "", from(0, values{linkSpeed: 8}), "link-speed"},
		{"a link that saves power in a phase", "", during(60, 90, values{linkSpeed: 8}), ""},
	})
}

func TestXids(t *testing.T) {
	r, _ := play(planWith(t, false, ""), nil, []uint64{45, 31, 31, 13, 48, 79, 48, 119})
	var titles []string
	for _, f := range r.Faults {
		titles = append(titles, f.Title)
	}
	if !slices.Equal(titles, []string{"Xid 48", "Xid 79", "Xid 119"}) || len(r.Warnings()) != 2 {
		t.Errorf("faults: %q, warnings: %q", titles, r.Warnings())
	}
}

func TestUnavailableIsNamedAndNeverZero(t *testing.T) {
	r, _ := play(planWith(t, false, ""), func(at float64) values {
		v := values{memoryTemperature: absent, correctable: absent}
		if at < 20 {
			v[power] = 80
		}
		if at > 60 {
			v[power] = absent
		}
		return v
	}, nil)
	d := &r.Devices[0]
	want := []string{"memory temperature", "power (after 60 s)", "ECC errors"}
	if !slices.Equal(d.Health.Unavailable, want) {
		t.Errorf("unavailable: got %q, want %q", d.Health.Unavailable, want)
	}
	for _, name := range []string{"memory temperature", "uncorrectable errors"} {
		for _, m := range d.Health.Readings {
			if strings.HasSuffix(m.Name, name) {
				t.Errorf("there is a reading %+v", m)
			}
		}
		if d.FindSeries(name) != nil {
			t.Errorf("there is a series %q", name)
		}
	}
	if m, _ := d.Reading(report.ReadingLoadedPower); m.Value != 699 || d.FindSeries(report.SeriesPower).Min != 80 {
		t.Errorf("idle or missing power got into the mean under load: %v", m.Value)
	}
}

func TestTheReportHasTheWorstLinkState(t *testing.T) {
	r, _ := play(planWith(t, false, ""), during(60, 70, values{linkWidth: 4}), nil)
	want := report.PCIeLink{Width: 4, Speed: 32, BestWidth: 16, BestSpeed: 32, MaxWidth: 16, MaxSpeed: 32}
	if h := r.Devices[0].Health; *h.PCIe != want || h.Link != "32 GT/s x4" {
		t.Errorf("got %+v and %q", h.PCIe, h.Link)
	}
}
