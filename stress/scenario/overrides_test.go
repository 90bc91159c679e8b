package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hipstress/stress/plan"
)

const threePhases = `
version: 1
threads-per-device: 2
phases:
  - {name: a, workloads: [vector-ops], duration: 10s}
  - {name: b, workloads: [vector-ops, cluster], duration: 30s, iterations: 7}
  - {name: c, workloads: [cluster], iterations: 3}
`

// outline gives each phase's name, mix and limits.
func outline(p plan.Plan) string {
	var phases []string
	for _, phase := range p.Phases {
		var mix []string
		for _, use := range phase.Workloads {
			mix = append(mix, use.Name)
		}
		line := fmt.Sprintf("%s %s %d %v", phase.Name, strings.Join(mix, "+"), phase.Iterations, phase.Duration)
		phases = append(phases, line)
	}
	return strings.Join(phases, "; ")
}

// flags makes overrides of pairs of names and values.
func flags(pairs ...string) Overrides {
	o := Overrides{Flags: Flags{}}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == "workload" {
			o.Workloads = append(o.Workloads, pair[1])
		} else {
			o.Flags[pair[0]] = pair[1]
		}
	}
	return o
}

func TestOverrides(t *testing.T) {
	for want, o := range map[string]Overrides{
		"a vector-ops 0 10s; b vector-ops+cluster 7 30s; c cluster 3 0s": flags(),
		"a vector-ops 2 0s; b vector-ops+cluster 2 0s; c cluster 2 0s":   flags("iterations", "2"),
		"a vector-ops 0 1s; b vector-ops+cluster 0 3s; c cluster 0 2s":   flags("duration", "6s"),
		"a vector-ops 2 1s; b vector-ops+cluster 2 3s; c cluster 2 2s":   flags("duration", "6s", "iterations", "2"),
		"b cluster 7 30s; c cluster 3 0s":                                flags("workload", "cluster"),

		"a vector-ops 0 1s; b vector-ops 0 3s": flags("workload", "Vector_Ops", "duration", "4s"),

		"a prefetch+cluster 0 10s; b prefetch+cluster 7 30s; c prefetch+cluster 3 0s": {
			Workloads: []string{"prefetch, cluster", "prefetch"},
		},
	} {
		if got := outline(mustPlan(t, threePhases, o)); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", o, got, want)
		}
	}

	o := flags(
		"threads",
		"5",
		"streams",
		"6",
		"elements",
		"7",
		"pulse",
		"8ns",
		"timeout",
		"9ns",
		"expect-devices",
		"10",
	)
	p := mustPlan(t, threePhases, o)
	for _, phase := range p.Phases {
		got := fmt.Sprint(phase.ThreadCount(4), phase.Streams, phase.Elements, phase.Pulse, p.Timeout, p.ExpectDevices)
		if got != "5 6 7 8ns 9ns 10" {
			t.Errorf("phase %s has %s", phase.Name, got)
		}
	}
}

func TestALongerDurationMovesTheDeadline(t *testing.T) {
	for duration, want := range map[string]time.Duration{"10s": 45 * time.Second, "100s": 105 * time.Second} {
		p := mustPlan(t, threePhases+"deadline: 45s", flags("duration", duration))
		if p.Deadline != want {
			t.Errorf("with %s, the deadline is %v", duration, p.Deadline)
		}
	}
}

// Baselines are matched by these, so they are part of a stored format.
func TestSavedSettingsKeepTheirSpelling(t *testing.T) {
	const text = `
version: 1
priorities: [-1, 0]
spare-devices: true
phases:
  - {name: a, workloads: [cluster, {launch: {length: 4Ki}}], threads: 2, duration: 90m, pulse: 250ms}
  - {name: b, workloads: [{churn: {busy-pools: yes}}], threads-per-device: 3, elements: 1e3}
`
	want := map[string]string{
		"a.workloads": "cluster,launch", "a.launch.length": "4096", "a.threads": "2", "a.streams": "4",
		"a.priorities": "[-1 0]", "a.duration": "1h30m0s", "a.elements": "8388608", "a.pulse": "250ms",
		"b.workloads": "churn", "b.churn.busy-pools": "true", "b.threads-per-device": "3", "b.streams": "4",
		"b.priorities": "[-1 0]", "b.iterations": "1", "b.elements": "1000",
	}
	if got := mustPlan(t, text, Overrides{}).Settings; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAFlagLeavesTheScenarioAsItWas(t *testing.T) {
	s := mustParse(t, threePhases+"health: {max-temp: 80, slow: 20%}")
	changed, err := s.Plan(flags("max-temp", "70"))
	if err != nil || changed.Health.MaxTemp != 70 || changed.Health.SlowPercent != 20 {
		t.Fatalf("got %+v, %v", changed.Health, err)
	}
	if plain, _ := s.Plan(Overrides{}); plain.Health.MaxTemp != 80 {
		t.Errorf("the next plan has %+v", plain.Health)
	}
}

func TestBadOverridesNameTheFlag(t *testing.T) {
	for want, o := range map[string]Overrides{
		`--workload: unknown workload "clustr"; did you mean "cluster"?`: {Workloads: []string{"clustr"}},
		`--workload: no workload is named`:                               {Workloads: []string{" , "}},
		`--option "size": write WORKLOAD.NAME=VALUE`:                     {Options: []string{"size"}},
		`--option "colour=red": no workload in the mix takes "colour"`:   {Options: []string{"colour=red"}},
		`--option "clustr.x=1": unknown workload`:                        {Options: []string{"clustr.x=1"}},
	} {
		if _, err := mustParse(t, threePhases).Plan(o); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestSharesArePositiveAndAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var phases []plan.Phase
		for _, d := range rapid.SliceOfN(rapid.Int64Range(0, int64(MaxDuration)), 1, 20).Draw(t, "durations") {
			phases = append(phases, plan.Phase{Duration: time.Duration(d)})
		}
		total := time.Duration(rapid.Int64Min(1).Draw(t, "total"))
		excess := -total
		for _, share := range shares(phases, total) {
			excess += share
			if share <= 0 {
				t.Fatalf("a share of %v", share)
			}
		}
		if excess < 0 || int(excess) > len(phases) {
			t.Fatalf("the shares are %v too long", excess)
		}
	})
}

func TestFlagsCollapseTheMatrix(t *testing.T) {
	s := mustParse(t, `
version: 1
workloads: cluster
matrix:
  threads: [1, 2]
  iterations: [5, 6]
  env: {A: ["", null]}
`)
	labels := func(o Overrides) (all []string) {
		cells, err := s.Cells(o)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range cells {
			phase := c.Plan.Phases[0]
			all = append(all, fmt.Sprintf("%v %d %d %v", c.Settings, phase.Threads, phase.Iterations, c.Plan.Env))
		}
		return all
	}
	if all := labels(Overrides{}); len(all) != 8 || all[2] != `[{threads 1} {iterations 6} {A ""}] 1 6 map[A:]` {
		t.Errorf("got %q", all)
	}
	want := []string{`[{A ""}] 9 0 map[A:]`, `[{A (not set)}] 9 0 map[]`}
	if got := labels(flags("threads", "9", "duration", "1s")); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOptions(t *testing.T) {
	const text = `
version: 1
phases:
  - workloads: [{churn: {Cases: [idle-pool, hand-over]}}, cluster]
  - workloads: [cluster]
`
	s := mustParse(t, text+"matrix: {workloads: [cluster, churn], options: {churn.cases: [idle-stream, busy-stream]}}")
	cells, err := s.Cells(Overrides{})
	if err != nil || len(cells) != 3 || cells[2].Plan.Phases[0].Workloads[0].Options["cases"] != "busy-stream" {
		t.Errorf("got %+v, %v", cells, err)
	}

	s = mustParse(t, text)
	for _, c := range []struct {
		o    Overrides
		want string
	}{
		{
			Overrides{Options: []string{"cases=busy-pool"}},
			"[{churn map[cases:busy-pool]} {cluster map[]}] [{cluster map[]}]",
		},
		{Overrides{}, "[{churn map[cases:idle-pool,hand-over]} {cluster map[]}] [{cluster map[]}]"},
		{
			Overrides{Workloads: []string{"prefetch", "churn"}},
			"[{prefetch map[]} {churn map[cases:idle-pool,hand-over]}] " +
				"[{prefetch map[]} {churn map[cases:idle-pool,hand-over]}]",
		},
	} {
		p, err := s.Plan(c.o)
		if got := fmt.Sprint(p.Phases[0].Workloads, p.Phases[1].Workloads); err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c.o, got, err)
		}
	}

	const churn = "workloads:\n  - churn:\n"
	for text, want := range map[string]string{
		churn + "      cases: idle-pol": `:4: cases: unknown case "idle-pol"; did you mean "idle-pool"?`,
		churn + "      case: idle-pool": `:4: churn: unknown option "case"; did you mean "cases"?`,
		churn + "    cases: idle-pool":  `:4: workloads: "cases" is an option of churn; indent it further`,

		"workloads: cluster\nmatrix: {options: {churn.cases: idle-pool}}": ":3: churn.cases: no cell runs churn",
	} {
		if _, err := Parse("f", []byte("version: 1\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestOptionsTakeWholeNumbersAsFlagsDo(t *testing.T) {
	for given, want := range map[string]string{
		"4096": "4096", "4Ki": "4096", "1e3": "1000", "1_000": "1000", "1.000": "", "1Mi": "", "4K": "",
	} {
		if got, err := checkOption("launch", "length", given); got != want || (err == nil) != (want != "") {
			t.Errorf("length=%s gave %q, %v; want %q", given, got, err, want)
		}
	}
}
