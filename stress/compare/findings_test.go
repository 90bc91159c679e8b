package compare

import (
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

type reports = []*report.Report

// expect changes the reports of four healthy nodes with two GPUs each, and checks the result in the form of [brief].
func expect(t *testing.T, name string, opts Options, want string, change func(reports)) {
	t.Helper()
	r := rack(4, 2, 0.005)
	if change != nil {
		change(r)
	}
	if got := brief(compare(r, opts)); got != want {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

func every(change func(*report.Report)) func(reports) {
	return func(r reports) {
		for _, each := range r {
			change(each)
		}
	}
}

func emulate(r *report.Report) { r.Backend = "cpu" }

var (
	slowAll = every(func(r *report.Report) { slow(&r.Devices[0], 0.85) })
	mix     = every(func(r *report.Report) { r.Devices[0].Work[1].Phase = r.Devices[0].Work[0].Phase })
)

func share(r reports) {
	r[3].Devices[0].Health.Shared = true
	slow(&r[3].Devices[0], 0.5)
}

// again makes the first nodes' reports further runs of the last node.
func again(r reports, runs int) {
	for i := range runs {
		r[i] = rack(4, 2, 0.005)[3]
	}
}

func TestOutliers(t *testing.T) {
	expect(t, "healthy", Options{}, "pass:", nil)
	expect(t, "slow", Options{}, "fail: fail slow n1/1", func(r reports) {
		slow(&r[1].Devices[1], 0.85)
	})
	expect(t, "slow in memory", Options{}, "fail: fail slow n1/0", func(r reports) {
		slow(&r[1].Devices[0], 0.85, "memory")
	})
	expect(t, "stalled", Options{}, "fail: fail slow n1/0", func(r reports) {
		slow(&r[1].Devices[0], 0)
	})
	expect(t, "a little slow", Options{}, "pass:", func(r reports) {
		slow(&r[1].Devices[1], 0.94)
	})
	expect(t, "a wider limit", Options{Limits: Limits{20, 10, 10}}, "pass:", func(r reports) {
		slow(&r[1].Devices[1], 0.85)
	})
	expect(t, "fast", Options{}, "pass:", func(r reports) {
		slow(&r[1].Devices[1], 1.5)
	})
	expect(t, "host-bound", Options{}, "pass: warning slow n2/0", func(r reports) {
		slow(&r[2].Devices[0], 0.5, "transfer")
	})
	expect(t, "brief", Options{}, "pass: warning slow n2/0", func(r reports) {
		r[2].Devices[0].Work[0].Seconds = 1
		slow(&r[2].Devices[0], 0.001, "compute")
	})
	expect(t, "kept waiting", Options{}, "pass: warning slow n2/0", func(r reports) {
		r[2].Devices[0].Work[0].Metrics = []report.Metric{{Name: report.MetricKeptWaiting, Value: 50}}
		slow(&r[2].Devices[0], 0.5, "compute")
	})
	expect(t, "part of a mix", Options{}, "pass: warning slow n2/0", func(r reports) {
		mix(r)
		slow(&r[2].Devices[0], 0.5, "memory")
	})
	expect(t, "all of a mix", Options{}, "fail: fail slow n2/0", func(r reports) {
		mix(r)
		slow(&r[2].Devices[0], 0.8)
	})
	expect(t, "strict", Options{Strict: true}, "fail: fail slow n2/0", func(r reports) {
		slow(&r[2].Devices[0], 0.5, "transfer")
	})
	expect(t, "hot", Options{}, "pass: warning hot n0/1", func(r reports) {
		r[0].Devices[1].Health.Readings[0].Value += 14
	})
	expect(t, "cool", Options{}, "pass:", func(r reports) {
		r[0].Devices[1].Health.Readings[0].Value -= 14
	})
	expect(t, "low power", Options{}, "pass: warning power n0/1", func(r reports) {
		r[0].Devices[1].Health.Readings[1].Value *= 0.8
	})
	expect(t, "no sensors", Options{}, "pass:", func(r reports) {
		r[0].Devices[1].Health.Readings = nil
	})
}

func TestPeers(t *testing.T) {
	baseline := compare(rack(8, 2, 0.01), Options{})
	expect(t, "another model", Options{}, "pass:", func(r reports) {
		r[3].Devices[0].Name = "small"
		slow(&r[3].Devices[0], 0.3)
	})
	expect(t, "another scenario", Options{}, "pass:", func(r reports) {
		r[3].Scenario = "health"
		slow(&r[3].Devices[0], 0.5)
		slow(&r[3].Devices[1], 0.5)
	})
	expect(t, "not the round's scenario", Options{Nodes: 4}, "error: error missing n3", func(r reports) {
		r[3].Scenario = "smoke"
	})
	expect(t, "another duration", Options{}, "pass: warning uncompared n3", func(r reports) {
		r[3].Settings["matrix.duration"] = "4h0m0s"
		slowNode(r[3])
	})
	expect(t, "another version", Options{}, "pass: warning uncompared n3", func(r reports) {
		r[3].Version = "0.1"
		slowNode(r[3])
	})
	expect(t, "shared", Options{}, "pass:", share)
	expect(t, "shared, by a baseline", Options{Baseline: baseline}, "error: error uncompared n3/0", share)
	expect(t, "other flags", Options{}, "pass:", func(r reports) {
		r[3].Threads[0].Streams = 1
		slow(&r[3].Devices[0], 0.5, "compute")
	})
	expect(t, "a lower cap", Options{}, "fail: fail different n3/0", func(r reports) {
		r[3].Devices[0].Health.PowerLimitWatts = 400
		slow(&r[3].Devices[0], 0.7)
	})
}

func TestOutcomes(t *testing.T) {
	expect(t, "failed", Options{}, "fail: fail failed n2/1", func(r reports) {
		reporttest.Fail(r[2], reporttest.Mismatch(1))
		slow(&r[2].Devices[1], 0.1)
	})
	expect(t, "failed nowhere", Options{}, "fail: fail failed n2", func(r reports) {
		reporttest.Fail(r[2], report.NewFault(report.KindCrash, "crash", "SIGSEGV"))
	})
	expect(t, "failed, then cut off", Options{}, "fail: fail failed n2/0, error unfinished n2", func(r reports) {
		reporttest.Fail(r[2], reporttest.Hang(0)).Verdict = report.Incomplete
	})
	expect(t, "failed, then passed", Options{Devices: 2}, "fail: fail failed n3/0", func(r reports) {
		reporttest.Fail(r[2], reporttest.Hang(0)).Host = "n3"
	})
	expect(t, "interrupted", Options{}, "error: error unfinished n0", func(r reports) {
		r[0].Verdict = report.Interrupted
		slow(&r[0].Devices[0], 0.1)
	})
	expect(t, "a GPU unfinished", Options{}, "error: error unfinished n0/1", func(r reports) {
		r[0].Devices[1].Verdict = report.Error
	})
	expect(t, "no GPU", Options{}, "error: error untested n0", func(r reports) {
		*r[0] = report.Report{Host: "n0", Verdict: report.Error, Started: r[0].Started}
	})
	expect(t, "a pass of nothing", Options{}, "error: error untested n0", func(r reports) {
		r[0].Devices = nil
	})
	expect(t, "warned", Options{}, "pass: warning warned n0", func(r reports) {
		r[0].Add(report.Warning(report.Nowhere, report.CauseCoverage, "narrow link"))
	})
}

func TestEmulatedRuns(t *testing.T) {
	expect(t, "one emulated", Options{AllowEmulated: true}, "error: error untested n1", func(r reports) {
		emulate(r[1])
		slow(&r[1].Devices[0], 0.001)
	})
	expect(t, "all emulated", Options{},
		"error: error untested n0, error untested n1, error untested n2, error untested n3",
		every(emulate))
	expect(t, "emulated by consent", Options{AllowEmulated: true}, "pass: warning slow n1/0", func(r reports) {
		every(emulate)(r)
		slow(&r[1].Devices[0], 0.5)
	})
}

func TestStaleRuns(t *testing.T) {
	expect(t, "stale", Options{}, "error: error stale n1", func(r reports) {
		r[1].Started = r[1].Started.AddDate(0, -1, 0)
	})
	expect(t, "one fresh", Options{}, "error: error stale n0, error stale n2, error stale n3", func(r reports) {
		r[1].Started = r[1].Started.AddDate(0, 1, 0)
	})
	expect(t, "old by consent", Options{Since: rack(1, 1, 0)[0].Started}, "pass:", func(r reports) {
		r[1].Started = r[1].Started.AddDate(0, 1, 0)
	})
	expect(t, "too old", Options{Since: rack(1, 1, 0)[0].Started}, "error: error stale n1", func(r reports) {
		r[1].Started = r[1].Started.Add(-time.Hour)
	})
	expect(t, "an earlier cell", Options{}, "fail: fail failed n1, error unfinished n1", func(r reports) {
		r[1].Verdict = report.Incomplete
		r[1].Matrix = []report.Cell{{Verdict: report.Fail}}
	})
}

func TestRollCall(t *testing.T) {
	expect(t, "a host missing", Options{Hosts: []string{"N0", "n1.example.org", "n9", "n9"}, Nodes: 5},
		"error: error missing n9",
		nil)
	expect(t, "a qualified host", Options{Hosts: []string{"n0", "n0.b.org"}},
		"error: error missing n0.b.org",
		func(r reports) {
			r[0].Host = "n0.a.org"
		})
	expect(t, "too few nodes", Options{Nodes: 6}, "error: error missing", nil)
	expect(t, "a GPU missing", Options{}, "error: error missing n1", func(r reports) {
		r[1].Devices = r[1].Devices[:1]
	})
	expect(t, "a GPU promised", Options{Devices: 2}, "fail: fail missing n1", func(r reports) {
		r[1].Devices = r[1].Devices[:1]
	})
	expect(t, "small by design", Options{Devices: 1}, "pass:", func(r reports) {
		r[1].Devices = r[1].Devices[:1]
	})
	expect(t, "a GPU lost between runs", Options{Devices: 2}, "error: error missing n3", func(r reports) {
		again(r, 1)
		r[0].Devices = r[0].Devices[:1]
	})
	expect(t, "a report each GPU", Options{Devices: 2}, "pass:", func(r reports) {
		r[0].Devices = r[0].Devices[:1]
		r[1].Devices = r[1].Devices[1:]
		r[1].Host = "n0"
	})
}

func TestSlowFleetsAndBaselines(t *testing.T) {
	baseline := compare(rack(8, 2, 0.01), Options{})
	expect(t, "half are slow", Options{},
		"fail: fail slow n0/0, fail slow n1/0, fail slow n2/0, fail slow n3/0",
		slowAll)
	expect(t, "most are slow", Options{}, "error: error uncompared", func(r reports) {
		slowNode(r[1:]...)
	})
	expect(t, "most are stalled", Options{}, "error: error uncompared", func(r reports) {
		slowAll(r)
		for _, each := range r[1:] {
			slow(&each.Devices[0], 0)
			slow(&each.Devices[1], 0)
		}
	})
	expect(t, "slow, with many reports", Options{},
		"fail: "+strings.Repeat("fail slow n3/0, ", 3)+strings.Repeat("fail slow n3/1, ", 2)+"fail slow n3/1",
		func(r reports) {
			again(r, 2)
			slowNode(r[0], r[1], r[3])
		})
	expect(t, "a baseline of other settings", Options{Baseline: baseline},
		"error: error uncompared n0",
		func(r reports) {
			r[0].Settings["matrix.pulse"] = "1s"
		})
	expect(t, "a baseline of another version", Options{Baseline: baseline},
		"error: error slow n0/0, error slow n0/1, warning uncompared n0",
		func(r reports) {
			r[0].Version = "2"
			slowNode(r[0])
		})
	expect(t, "as the baseline", Options{Baseline: baseline}, "pass:", nil)
	expect(t, "not in the baseline", Options{Baseline: baseline}, "error: error uncompared n0", func(r reports) {
		r[0].Scenario = "health"
	})
}

func TestOneNodeUnderTwoNames(t *testing.T) {
	expect(t, "with and without its domain", Options{Nodes: 4}, "error: error missing", func(r reports) {
		r[1].Host = "n0.example.org"
	})
	expect(t, "in capitals", Options{Nodes: 4}, "error: error missing", func(r reports) {
		r[1].Host = "N0"
	})
	expect(t, "two domains", Options{Nodes: 4}, "pass:", func(r reports) {
		r[0].Host = "n0.a.org"
		r[1].Host = "n0.b.org"
	})
	expect(t, "the GPUs tell which", Options{}, "fail: fail failed n3.b.org/0", func(r reports) {
		again(r, 1)
		r[2].Host = "n3.a.org"
		r[3].Host = "n3.b.org"
		reporttest.Fail(r[0], reporttest.Hang(0))
	})
	expect(t, "one for two", Options{Hosts: []string{"n0.a.org", "n0.b.org"}}, "error: error missing n0.b.org", nil)
}

func TestARollCallNeedsFreshAndFullRuns(t *testing.T) {
	started := rack(1, 1, 0)[0].Started
	later := started.AddDate(2, 0, 0)
	expect(t, "fresh", Options{Nodes: 4, Now: started.Add(time.Hour)}, "pass:", nil)
	expect(t, "old, and no roll call", Options{Now: later}, "pass:", nil)
	expect(t, "old by consent", Options{Nodes: 4, Now: later, Since: started}, "pass:", nil)
	allStale := "error: error stale n0, error stale n1, error stale n2, error stale n3"
	expect(t, "all old", Options{Nodes: 4, Now: later}, allStale, nil)

	cutDown := every(func(r *report.Report) { r.Settings["matrix.duration"] = "1ms" })
	expect(t, "all brief", Options{Nodes: 4}, strings.ReplaceAll(allStale, "stale", "untested"), cutDown)
	expect(t, "one brief", Options{Nodes: 4}, "error: error untested n1, warning uncompared n1", func(r reports) {
		r[1].Settings["matrix.iterations"] = "1"
		r[1].WallSeconds = 5
	})
}
