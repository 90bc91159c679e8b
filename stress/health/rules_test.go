package health

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

var healthy = values{
	temperature: 70, memoryTemperature: 75, power: 699, clock: 1700, memoryClock: 2619, linkWidth: 16, linkSpeed: 32,
	powerCapped: 1, thermalSlowdown: 0, hardwareSlowdown: 0,
	correctable: 40, uncorrectable: 0, linkReplays: 500, retired: 2, retirePending: 0, retireFailed: 0,
}

var testProfile = profile{
	source:         "test",
	retiredName:    "remapped rows",
	powerLimit:     700,
	tempLimit:      89,
	memoryLimit:    95,
	linkWidthLimit: 16,
	linkSpeedLimit: 32,
}

func (v values) reading() reading {
	var r reading
	for q, value := range v {
		if value != absent {
			r.set(q, value)
		}
	}
	return r
}

func settings(t *testing.T, options string) plan.Health {
	t.Helper()
	flags := scenario.Flags{}
	for pair := range strings.FieldsSeq(options) {
		name, text, _ := strings.Cut(pair, "=")
		flags[name] = text
	}
	p := plan.Plan{BurnIn: true, Health: plan.DefaultHealth()}
	if err := scenario.Override(&p, flags); err != nil {
		t.Fatal(err)
	}
	return *p.Health
}

// during changes some values from one time up to another.
func during(from, to float64, changes values) func(float64) values {
	return func(at float64) values {
		if at >= from && at < to {
			return changes
		}
		return nil
	}
}

// play judges two minutes of readings, with the device idle for the first 20 s.
func play(s plan.Health, changes func(at float64) values, xids []uint64) (r *report.Report, unloaded int) {
	r = &report.Report{Devices: []report.Device{{Work: make([]report.Work, 1)}}}
	d := &r.Devices[0]
	c := newRecord(s, testProfile)
	for at := 0.0; at < 120; at += 0.5 {
		v := maps.Clone(healthy)
		if changes != nil {
			maps.Copy(v, changes(at))
		}
		now := v.reading()
		now.seconds = at
		now.totals = true
		if at == 50 {
			now.xids = xids
		}
		r.WallSeconds = at
		d.Work[0].Seconds = max(0, at-19.9)
		c.update(r, d, []reading{now}, func(int, string) { unloaded++ })
	}
	c.finish(r, d, true)
	return r, unloaded
}

func titles(r *report.Report) string {
	var all []string
	for _, f := range r.Faults {
		all = append(all, f.Title)
	}
	return strings.Join(all, "; ")
}

func TestRules(t *testing.T) {
	const end = 1000
	every := func(period int, changes values) func(float64) values {
		return func(at float64) values { return during(0, 1, changes)(float64(int(at*2) % period)) }
	}
	for _, c := range []struct {
		name, options string
		changes       func(float64) values
		xids          []uint64
		// faults are the titles, and warning is the start of the only warning.
		faults, warning string
	}{
		{name: "at the power cap, with old correctable errors, replays and remaps"},
		{name: "at the limit", changes: during(0, end, values{temperature: 89})},
		{name: "one wild temperature", changes: during(30, 30.5, values{temperature: 511})},
		{name: "too hot", changes: during(30, end, values{temperature: 90}), faults: "over temperature"},
		{name: "hot memory", changes: during(30, 31, values{memoryTemperature: 97}), faults: "over temperature"},
		{name: "a lower limit", options: "max-temp=65C", faults: "over temperature"},
		{name: "a higher limit", options: "max-temp=95", changes: during(30, end, values{temperature: 93})},

		{name: "a change of clocks", changes: during(30, 31, values{hardwareSlowdown: 1})},
		{name: "slowdown while idle", changes: during(0, 19, values{thermalSlowdown: 1})},
		{name: "brief slowdown", changes: during(30, 39, values{thermalSlowdown: 1}), warning: "9 s of thermal slowdown in 100 s"},
		{name: "scattered slowdown", changes: every(5, values{thermalSlowdown: 1}), warning: "20 s of thermal slowdown"},
		{name: "flickering slowdown", changes: every(2, values{thermalSlowdown: 1}), faults: "sustained thermal slowdown", warning: "50 s of"},
		{name: "a small share", changes: during(0, end, values{thermalSlowdown: 0.01})},
		{name: "power brake", changes: during(30, 40, values{hardwareSlowdown: 1}), faults: "sustained hardware slowdown", warning: "10 s of hardware"},
		{name: "a longer allowance", options: "max-slowdown=1m", changes: during(30, 60, values{hardwareSlowdown: 1}), warning: "30 s of hardware"},

		{name: "new uncorrectable", changes: during(60, end, values{uncorrectable: 1}), faults: "uncorrectable errors"},
		{name: "old uncorrectable", changes: during(0, end, values{uncorrectable: 2}), warning: "uncorrectable errors since the driver was loaded"},
		{name: "a gap in a counter", changes: during(40, 50, values{correctable: absent, linkReplays: absent})},
		{name: "a counter is cleared", changes: during(40, end, values{correctable: 0})},
		{name: "errors after that", changes: func(at float64) values {
			return values{correctable: map[int]float64{0: 40, 1: 0, 2: 3}[int(at/40)]}
		}, warning: "correctable errors rose by 3"},
		{name: "new correctable", changes: during(60, end, values{correctable: 45}), warning: "correctable errors rose by 5"},
		{name: "allowed correctable", options: "max-correctable=5", changes: during(60, end, values{correctable: 45})},
		{name: "a few replays", changes: during(100, end, values{linkReplays: 512})},
		{name: "many replays", changes: during(100, end, values{linkReplays: 600}), warning: "PCIe replays rose by 100"},
		{name: "allowed replays", options: "max-replays=80", changes: during(100, end, values{linkReplays: 600})},
		{name: "pending remap", changes: during(60, end, values{retired: 3, retirePending: 1}), faults: "memory repair pending", warning: "remapped rows rose by 1"},
		{name: "failed remap", changes: during(0, end, values{retireFailed: 1}), faults: "memory repair failed"},
		{name: "reset needed", changes: during(60, end, values{resetNeeded: 1}), faults: "reset needed"},

		{name: "an idle link", changes: during(0, 21, values{linkWidth: 1, linkSpeed: 2.5})},
		{name: "the link narrows", changes: during(60, end, values{linkWidth: 8}), warning: "the PCIe link ran at x8 under load, not x16"},
		{name: "an allowed width", options: "min-link-width=x8", changes: during(0, end, values{linkWidth: 8})},
		{name: "a slow link", changes: during(0, end, values{linkSpeed: 8}), warning: "the PCIe link reached only 8 of 32 GT/s"},

		{name: "a kill's Xid", xids: []uint64{45}},
		{name: "an application's Xid", xids: []uint64{31, 31}, warning: "the driver reported Xid 31"},
		{name: "fatal Xids", xids: []uint64{48, 79, 48, 64, 74, 94, 95, 119}, faults: "Xid 48; Xid 79; Xid 64; Xid 74; Xid 94; Xid 95; Xid 119"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, unloaded := play(settings(t, c.options), c.changes, c.xids)
			if got := titles(r); got != c.faults {
				t.Errorf("faults: got %q, want %q", got, c.faults)
			}
			if c.warning == "" && r.Warnings() != nil ||
				c.warning != "" &&
					(len(r.Warnings()) != 1 || !strings.HasPrefix(r.Warnings()[0], "GPU 0: "+c.warning)) {
				t.Errorf("warnings: got %q, want %q", r.Warnings(), c.warning)
			}
			if hot := c.faults == "over temperature"; hot && unloaded != 1 || !hot && unloaded != 0 {
				t.Errorf("the load was taken off %d times", unloaded)
			}
		})
	}
}

func TestALostGPUFails(t *testing.T) {
	r := &report.Report{Devices: make([]report.Device, 1)}
	newRecord(*plan.DefaultHealth(), testProfile).update(r, &r.Devices[0], []reading{{lost: true}, {lost: true}}, nil)
	if titles(r) != "GPU lost" {
		t.Errorf("faults: %+v", r.Faults)
	}
}

func TestUnavailableIsNamedAndNeverZero(t *testing.T) {
	r, _ := play(settings(t, ""), func(at float64) values {
		v := values{memoryTemperature: absent, correctable: absent, uncorrectable: absent}
		if at < 20 {
			v[power] = 80
		}
		if at > 60 {
			v[power] = absent
		}
		return v
	}, nil)
	d := &r.Devices[0]
	if want := []string{
		"memory temperature",
		"power (after 60 s)",
		"ECC errors",
	}; !slices.Equal(
		d.Health.Unavailable,
		want,
	) {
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
	if d.Health.Link != "32 GT/s x16" {
		t.Errorf("the link is %q", d.Health.Link)
	}
}
