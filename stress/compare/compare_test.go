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
		finding := fmt.Sprintf("%s %s %s/%d", x.Severity, x.Kind, x.Host, x.Device)
		findings = append(findings, strings.TrimSuffix(finding, "/-1"))
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s", f.Verdict, strings.Join(findings, ", ")))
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
		if brief(f) != "fail: fail slow n0/0, fail slow n0/1" ||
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
		"text": {WriteText, []string{
			"0000:2b:00.0", "below its peers", "nodes to test again:  n7",
			"\nFAIL: 3 of 5 nodes passed; 8 GPUs seen; 1 slow, 1 missing\n",
		}},
		"JSON": {WriteJSON, []string{`"verdict": "fail"`, `"against": "peers"`}},
		"HTML": {WriteHTML, []string{
			"<h1>fail</h1>", `class="marked"`, "&lt;img src=x&gt;", "loaded temperature", "GPU</th><th>finding</th>",
		}},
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
