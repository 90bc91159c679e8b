package compare

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

// rack simulates nodes n0, n1, ... that all passed.
func rack(nodes, gpus int, noise float64) []*report.Report {
	reports := make([]*report.Report, nodes)
	for i := range reports {
		reports[i] = reporttest.Node{
			Host:   fmt.Sprint("n", i),
			GPUs:   gpus,
			Length: 15 * time.Minute,
			Noise:  noise,
		}.Report()
	}
	return reports
}

// slow scales the rates of the named workloads, or of all.
func slow(d *report.Device, factor float64, workloads ...string) {
	for i := range d.Work {
		if len(workloads) == 0 || slices.Contains(workloads, d.Work[i].Workload) {
			d.Work[i].Amount *= factor
		}
	}
}

// slowNode makes every GPU of the runs 15% slow.
func slowNode(reports ...*report.Report) {
	for _, r := range reports {
		for i := range r.Devices {
			slow(&r.Devices[i], 0.85)
		}
	}
}

func compare(reports []*report.Report, opts Options) *Fleet {
	var in Inputs
	for _, r := range reports {
		in.Runs = append(in.Runs, newRun(r.Host+".json", r))
	}
	if opts.Limits == (Limits{}) {
		opts.Limits = DefaultLimits()
	}
	return Compare(in, opts)
}

// brief writes a result as "verdict: severity kind host/device, ...".
func brief(f *Fleet) string {
	var findings []string
	for _, x := range f.Findings {
		findings = append(
			findings,
			strings.TrimSuffix(fmt.Sprintf("%s %s %s/%d", x.Severity, x.Kind, x.Host, x.Device), "/-1"),
		)
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s", f.Verdict, strings.Join(findings, ", ")))
}

func TestFindings(t *testing.T) {
	type reports = []*report.Report
	every := func(change func(*report.Report)) func(reports) {
		return func(r reports) {
			for _, each := range r {
				change(each)
			}
		}
	}
	emulate := func(r *report.Report) { r.Backend = "cpu" }
	slowAll := every(func(r *report.Report) { slow(&r.Devices[0], 0.85) })
	mix := every(func(r *report.Report) { r.Devices[0].Work[1].Phase = r.Devices[0].Work[0].Phase })
	share := func(r reports) { r[3].Devices[0].Health.Shared = true; slow(&r[3].Devices[0], 0.5) }
	// again makes the first nodes' reports further runs of the last node.
	again := func(r reports, runs int) {
		for i := range runs {
			r[i] = rack(4, 2, 0.005)[3]
		}
	}
	baseline := compare(rack(8, 2, 0.01), Options{})
	for name, c := range map[string]struct {
		change func(reports)
		opts   Options
		want   string
	}{
		"healthy":        {want: "pass:"},
		"slow":           {func(r reports) { slow(&r[1].Devices[1], 0.85) }, Options{}, "fail: fail slow n1/1"},
		"slow in memory": {func(r reports) { slow(&r[1].Devices[0], 0.85, "memory") }, Options{}, "fail: fail slow n1/0"},
		"stalled":        {func(r reports) { slow(&r[1].Devices[0], 0) }, Options{}, "fail: fail slow n1/0"},
		"a little slow":  {func(r reports) { slow(&r[1].Devices[1], 0.94) }, Options{}, "pass:"},
		"a wider limit":  {func(r reports) { slow(&r[1].Devices[1], 0.85) }, Options{Limits: Limits{20, 10, 10}}, "pass:"},
		"fast":           {func(r reports) { slow(&r[1].Devices[1], 1.5) }, Options{}, "pass:"},
		"host-bound":     {func(r reports) { slow(&r[2].Devices[0], 0.5, "transfer") }, Options{}, "pass: warning slow n2/0"},
		"brief":          {func(r reports) { r[2].Devices[0].Work[0].Seconds = 1; slow(&r[2].Devices[0], 0.001, "compute") }, Options{}, "pass: warning slow n2/0"},
		"kept waiting": {func(r reports) {
			r[2].Devices[0].Work[0].Metrics = []report.Metric{{Name: report.MetricKeptWaiting, Value: 50}}
			slow(&r[2].Devices[0], 0.5, "compute")
		}, Options{}, "pass: warning slow n2/0"},
		"part of a mix": {func(r reports) { mix(r); slow(&r[2].Devices[0], 0.5, "memory") }, Options{}, "pass: warning slow n2/0"},
		"all of a mix":  {func(r reports) { mix(r); slow(&r[2].Devices[0], 0.8) }, Options{}, "fail: fail slow n2/0"},
		"strict":        {func(r reports) { slow(&r[2].Devices[0], 0.5, "transfer") }, Options{Strict: true}, "fail: fail slow n2/0"},
		"hot":           {func(r reports) { r[0].Devices[1].Health.Readings[0].Value += 14 }, Options{}, "pass: warning hot n0/1"},
		"cool":          {func(r reports) { r[0].Devices[1].Health.Readings[0].Value -= 14 }, Options{}, "pass:"},
		"low power":     {func(r reports) { r[0].Devices[1].Health.Readings[1].Value *= 0.8 }, Options{}, "pass: warning power n0/1"},
		"no sensors":    {func(r reports) { r[0].Devices[1].Health.Readings = nil }, Options{}, "pass:"},

		"another model":            {func(r reports) { r[3].Devices[0].Name = "small"; slow(&r[3].Devices[0], 0.3) }, Options{}, "pass:"},
		"another scenario":         {func(r reports) { r[3].Scenario = "health"; slow(&r[3].Devices[0], 0.5); slow(&r[3].Devices[1], 0.5) }, Options{}, "pass:"},
		"not the round's scenario": {func(r reports) { r[3].Scenario = "smoke" }, Options{Nodes: 4}, "error: error missing n3"},
		"another duration":         {func(r reports) { r[3].Settings["matrix.duration"] = "4h0m0s"; slowNode(r[3]) }, Options{}, "pass: warning uncompared n3"},
		"another version":          {func(r reports) { r[3].Version = "0.1"; slowNode(r[3]) }, Options{}, "pass: warning uncompared n3"},
		"shared":                   {share, Options{}, "pass:"},
		"shared, by a baseline":    {share, Options{Baseline: baseline}, "error: error uncompared n3/0"},
		"other flags":              {func(r reports) { r[3].Threads[0].Streams = 1; slow(&r[3].Devices[0], 0.5, "compute") }, Options{}, "pass:"},
		"a lower cap":              {func(r reports) { r[3].Devices[0].Health.PowerLimitWatts = 400; slow(&r[3].Devices[0], 0.7) }, Options{}, "pass: warning uncompared n3/0"},

		"failed": {func(r reports) { reporttest.Fail(r[2], reporttest.Mismatch(1)); slow(&r[2].Devices[1], 0.1) }, Options{}, "fail: fail failed n2/1"},
		"failed nowhere": {func(r reports) {
			reporttest.Fail(r[2], report.NewFault(report.KindCrash, "crash", "SIGSEGV"))
		}, Options{}, "fail: fail failed n2"},
		"failed, then cut off": {func(r reports) {
			reporttest.Fail(r[2], reporttest.Hang(0)).Verdict = report.Incomplete
		}, Options{}, "fail: fail failed n2/0, error unfinished n2"},
		"failed, then passed": {func(r reports) { reporttest.Fail(r[2], reporttest.Hang(0)).Host = "n3" }, Options{Devices: 2}, "fail: fail failed n3/0"},
		"interrupted":         {func(r reports) { r[0].Verdict = report.Interrupted; slow(&r[0].Devices[0], 0.1) }, Options{}, "error: error unfinished n0"},
		"a GPU unfinished":    {func(r reports) { r[0].Devices[1].Verdict = report.Error }, Options{}, "error: error unfinished n0/1"},
		"no GPU":              {func(r reports) { *r[0] = report.Report{Host: "n0", Verdict: report.Error, Started: r[0].Started} }, Options{}, "error: error untested n0"},
		"a pass of nothing":   {func(r reports) { r[0].Devices = nil }, Options{}, "error: error untested n0"},
		"warned":              {func(r reports) { r[0].Warnings = []string{"narrow link"} }, Options{}, "pass: warning warned n0"},

		"one emulated":        {func(r reports) { emulate(r[1]); slow(&r[1].Devices[0], 0.001) }, Options{AllowEmulated: true}, "error: error untested n1"},
		"all emulated":        {every(emulate), Options{}, "error: error untested n0, error untested n1, error untested n2, error untested n3"},
		"emulated by consent": {func(r reports) { every(emulate)(r); slow(&r[1].Devices[0], 0.5) }, Options{AllowEmulated: true}, "pass: warning slow n1/0"},

		"stale":           {func(r reports) { r[1].Started = r[1].Started.AddDate(0, -1, 0) }, Options{}, "error: error stale n1"},
		"one fresh":       {func(r reports) { r[1].Started = r[1].Started.AddDate(0, 1, 0) }, Options{}, "error: error stale n0, error stale n2, error stale n3"},
		"old by consent":  {func(r reports) { r[1].Started = r[1].Started.AddDate(0, 1, 0) }, Options{Since: rack(1, 1, 0)[0].Started}, "pass:"},
		"too old":         {func(r reports) { r[1].Started = r[1].Started.Add(-time.Hour) }, Options{Since: rack(1, 1, 0)[0].Started}, "error: error stale n1"},
		"an earlier cell": {func(r reports) { r[1].Verdict, r[1].Matrix = report.Incomplete, []report.Cell{{Verdict: report.Fail}} }, Options{}, "fail: fail failed n1, error unfinished n1"},

		"a host missing":          {nil, Options{Hosts: []string{"N0", "n1.example.org", "n9", "n9"}, Nodes: 5}, "error: error missing n9"},
		"a qualified host":        {func(r reports) { r[0].Host = "n0.a.org" }, Options{Hosts: []string{"n0", "n0.b.org"}}, "error: error missing n0.b.org"},
		"too few nodes":           {nil, Options{Nodes: 6}, "error: error missing"},
		"a GPU missing":           {func(r reports) { r[1].Devices = r[1].Devices[:1] }, Options{}, "error: error missing n1"},
		"a GPU promised":          {func(r reports) { r[1].Devices = r[1].Devices[:1] }, Options{Devices: 2}, "fail: fail missing n1"},
		"small by design":         {func(r reports) { r[1].Devices = r[1].Devices[:1] }, Options{Devices: 1}, "pass:"},
		"a GPU lost between runs": {func(r reports) { again(r, 1); r[0].Devices = r[0].Devices[:1] }, Options{Devices: 2}, "error: error missing n3"},
		"a report each GPU":       {func(r reports) { r[0].Devices, r[1].Devices, r[1].Host = r[0].Devices[:1], r[1].Devices[1:], "n0" }, Options{Devices: 2}, "pass:"},

		"half are slow": {slowAll, Options{}, "fail: fail slow n0/0, fail slow n1/0, fail slow n2/0, fail slow n3/0"},
		"most are slow": {func(r reports) { slowNode(r[1:]...) }, Options{}, "error: error uncompared"},
		"most are stalled": {func(r reports) {
			slowAll(r)
			for _, each := range r[1:] {
				slow(&each.Devices[0], 0)
				slow(&each.Devices[1], 0)
			}
		}, Options{}, "error: error uncompared"},
		"slow, with many reports": {func(r reports) { again(r, 2); slowNode(r[0], r[1], r[3]) }, Options{},
			"fail: " + strings.Repeat("fail slow n3/0, ", 3) + strings.Repeat("fail slow n3/1, ", 2) + "fail slow n3/1"},
		"a baseline of other settings": {func(r reports) { r[0].Settings["matrix.pulse"] = "1s" }, Options{Baseline: baseline},
			"error: error uncompared n0, warning uncompared n0"},
		"a baseline of another version": {func(r reports) { r[0].Version = "2"; slowNode(r[0]) }, Options{Baseline: baseline},
			"error: error slow n0/0, error slow n0/1, warning uncompared n0"},
		"as the baseline": {nil, Options{Baseline: baseline}, "pass:"},
		"not in the baseline": {func(r reports) { r[0].Scenario = "health" }, Options{Baseline: baseline},
			"error: error uncompared n0"},
	} {
		r := rack(4, 2, 0.005)
		if c.change != nil {
			c.change(r)
		}
		if got := brief(compare(r, c.opts)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOnlyABaselineShowsANodeThatIsSlowThroughout(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, rack(4, 2, 0.01))
	var saved bytes.Buffer
	if err := WriteJSON(&saved, Compare(Load([]string{dir}), Options{Limits: DefaultLimits()})); err != nil {
		t.Fatal(err)
	}
	file := write(t, filepath.Join(t.TempDir(), "fleet.json"), saved.String())

	node := rack(1, 2, 0.01)
	slowNode(node...)
	if got := brief(compare(node, Options{})); got != "pass:" {
		t.Errorf("alone: %s", got)
	}
	for _, path := range []string{dir, file} {
		baseline, err := LoadBaseline(path)
		if err != nil {
			t.Fatal(err)
		}
		f := compare(node, Options{Baseline: baseline})
		if got := brief(
			f,
		); got != "fail: fail slow n0/0, fail slow n0/1" ||
			!strings.Contains(f.Findings[0].Message, "below its baseline") {
			t.Errorf("against %s: %+v", path, f.Findings)
		}
	}
	if _, err := LoadBaseline(t.TempDir()); err == nil {
		t.Error("an empty folder serves as a baseline")
	}
}

// testdata/v1.json is a comparison of schema version 1. Never regenerate it: it shows that a saved baseline
// still matches the runs of today.
func TestASavedBaselineStillHolds(t *testing.T) {
	baseline, err := LoadBaseline("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	node := rack(1, 2, 0.01)
	if got := brief(compare(node, Options{Baseline: baseline})); got != "pass:" {
		t.Errorf("a healthy node: %s", got)
	}
	slowNode(node...)
	if got := brief(compare(node, Options{Baseline: baseline})); got != "fail: fail slow n0/0, fail slow n0/1" {
		t.Errorf("a slow node: %s", got)
	}
}

// plant slows one GPU in a hundred by 15%, and returns the result that must follow.
func plant(reports []*report.Report, seed uint64) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	want := new(Fleet)
	for _, r := range reports {
		for i := range r.Devices {
			if rng.IntN(100) == 0 {
				slow(&r.Devices[i], 0.85, [][]string{nil, {"compute"}, {"memory"}}[rng.IntN(3)]...)
				want.add(Finding{Kind: Slow, Severity: Fault, Host: r.Host, Device: i})
			}
		}
	}
	want.Reports = len(reports)
	want.conclude()
	return brief(want)
}

func TestTenThousandGPUs(t *testing.T) {
	reports := rack(1250, 8, 0.01)
	want := plant(reports, 1)
	if f := compare(reports, Options{}); brief(f) != want || f.GPUs != 10_000 || len(f.Findings) < 50 {
		t.Errorf("of %d GPUs\n got %s\nwant %s", f.GPUs, brief(f), want)
	}
}

// With 4% noise, about one healthy GPU in a hundred has a rate 10% below the median.
func TestTheTailOfAScatteredFleetIsNotAccused(t *testing.T) {
	for _, baseline := range []*Fleet{nil, compare(rack(1, 8, 0), Options{})} {
		if f := compare(rack(250, 8, 0.04), Options{Baseline: baseline}); len(f.Findings) > 0 {
			t.Error(brief(f))
		}
	}
}

// A few GPUs can have any spread by chance, which must neither excuse a slow one nor accuse the others.
func TestSmallGroups(t *testing.T) {
	for _, gpus := range []int{2, 3, 4, 5, 6, 8, 12, 16, 24, 32} {
		for seed := range 200 {
			r := reporttest.Node{Host: fmt.Sprint(gpus, "-", seed), GPUs: gpus, Length: time.Hour, Noise: 0.01}.Report()
			slow(&r.Devices[1], 0.84, "compute")
			if got := brief(compare([]*report.Report{r}, Options{})); got != "fail: fail slow "+r.Host+"/1" {
				t.Errorf("%d GPUs: %s", gpus, got)
			}
		}
	}
}

func TestNoScatterExcusesAGPUAtHalfSpeed(t *testing.T) {
	reports := rack(8, 8, 0.1)
	slow(&reports[3].Devices[2], 0.5)
	if got := brief(compare(reports, Options{})); !strings.HasPrefix(got, "fail: fail slow n3/2") {
		t.Error(got)
	}
}

func TestALoneGPUIsHeldToItsOtherRuns(t *testing.T) {
	reports := slices.Concat(rack(1, 1, 0.01), rack(1, 1, 0.01), rack(1, 1, 0.01))
	slowNode(reports[1])
	if got := brief(compare(reports, Options{})); got != "fail: fail slow n0/0" {
		t.Error(got)
	}
}

func TestRenderings(t *testing.T) {
	reports := rack(4, 2, 0.01)
	slow(&reports[1].Devices[1], 0.8)
	reports[1].Host = "<img src=x>\x1b[2J\nPASS"
	f := compare(reports, Options{Hosts: []string{"n7"}})
	for name, c := range map[string]struct {
		write func(io.Writer, *Fleet) error
		want  []string
	}{
		"text":    {WriteText, []string{"0000:2b:00.0", "below its peers", "nodes to test again:  n7", "\nFAIL: 3 of 5 nodes passed; 8 GPUs seen; 1 slow, 1 missing\n"}},
		"JSON":    {WriteJSON, []string{`"verdict": "fail"`, `"against": "peers"`}},
		"HTML":    {WriteHTML, []string{"<h1>fail</h1>", `class="marked"`, "&lt;img src=x&gt;", "loaded temperature"}},
		"summary": {WriteSummary, []string{"FAIL: 3 of 5"}},
	} {
		var out strings.Builder
		if err := c.write(&out, f); err != nil {
			t.Fatal(err)
		}
		for _, want := range c.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, &out)
			}
		}
		if strings.Contains(out.String(), "\x1b") || strings.Contains(out.String(), "\nPASS") {
			t.Errorf("%s lets a host's name through as it is", name)
		}
	}
}

// BenchmarkFleet compares 10,000 GPUs from files, with the full series of a 15-minute burn-in: 700 MB
// of JSON. HIPSTRESS_FLEET_DIR names a folder to leave the files in.
func BenchmarkFleet(b *testing.B) {
	dir := os.Getenv("HIPSTRESS_FLEET_DIR")
	if dir == "" {
		dir = b.TempDir()
	}
	reports := rack(1250, 8, 0.01)
	want := plant(reports, 2)
	sampled := reporttest.Node{GPUs: 8, Length: 15 * time.Minute, Interval: time.Second / 2, Noise: 0.01}.Report()
	for _, r := range reports {
		for i := range r.Devices {
			r.Devices[i].Series = sampled.Devices[i].Series
		}
	}
	save(b, dir, reports)
	for b.Loop() {
		if got := brief(Compare(Load([]string{dir}), Options{Limits: DefaultLimits()})); got != want {
			b.Fatalf("\n got %s\nwant %s", got, want)
		}
	}
}
