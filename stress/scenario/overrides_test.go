package scenario

import (
	"fmt"
	"reflect"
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
		phases = append(
			phases,
			fmt.Sprintf("%s %s %d %v", phase.Name, strings.Join(mix, "+"), phase.Iterations, phase.Duration),
		)
	}
	return strings.Join(phases, "; ")
}

func TestOverrides(t *testing.T) {
	for _, c := range []struct {
		o    Overrides
		want string
	}{
		{Overrides{}, "a vector-ops 0 10s; b vector-ops+cluster 7 30s; c cluster 3 0s"},
		{Overrides{Iterations: 2}, "a vector-ops 2 0s; b vector-ops+cluster 2 0s; c cluster 2 0s"},
		{Overrides{Duration: 6 * time.Second}, "a vector-ops 0 1s; b vector-ops+cluster 0 3s; c cluster 0 2s"},
		{Overrides{Duration: 6 * time.Second, Iterations: 2}, "a vector-ops 2 1s; b vector-ops+cluster 2 3s; c cluster 2 2s"},
		{Overrides{Workloads: []string{"cluster"}}, "b cluster 7 30s; c cluster 3 0s"},
		{Overrides{Workloads: []string{"Vector_Ops"}, Duration: 4 * time.Second}, "a vector-ops 0 1s; b vector-ops 0 3s"},
		{Overrides{Workloads: []string{"prefetch, cluster", "prefetch"}}, "a prefetch+cluster 0 10s; b prefetch+cluster 7 30s; c prefetch+cluster 3 0s"},
	} {
		if got := outline(mustPlan(t, threePhases, c.o)); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.o, got, c.want)
		}
	}

	p := mustPlan(
		t,
		threePhases,
		Overrides{Threads: 5, Streams: 6, Elements: 7, Pulse: 8, Timeout: 9, ExpectDevices: 10},
	)
	for _, phase := range p.Phases {
		got := fmt.Sprint(phase.ThreadCount(4), phase.Streams, phase.Elements, phase.Pulse, p.Timeout, p.ExpectDevices)
		if got != "5 6 7 8ns 9ns 10" {
			t.Errorf("phase %s has %s", phase.Name, got)
		}
	}
}

func TestALongerDurationMovesTheDeadline(t *testing.T) {
	for duration, want := range map[time.Duration]time.Duration{0: 45, 10: 45, 100: 105} {
		if p := mustPlan(
			t,
			threePhases+"deadline: 45s",
			Overrides{Duration: duration * time.Second},
		); p.Deadline != want*time.Second {
			t.Errorf("with %ds, the deadline is %v", duration, p.Deadline)
		}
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
			all = append(
				all,
				fmt.Sprint(
					c.Settings,
					" ",
					c.Plan.Phases[0].Threads,
					" ",
					c.Plan.Phases[0].Iterations,
					" ",
					c.Plan.Env,
				),
			)
		}
		return all
	}
	if all := labels(Overrides{}); len(all) != 8 || all[2] != `[{threads 1} {iterations 6} {A ""}] 1 6 map[A:]` {
		t.Errorf("got %q", all)
	}
	want := []string{`[{A ""}] 9 0 map[A:]`, `[{A (not set)}] 9 0 map[]`}
	if got := labels(Overrides{Threads: 9, Duration: time.Second}); !reflect.DeepEqual(got, want) {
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
		{Overrides{Options: []string{"cases=busy-pool"}}, "[{churn map[cases:busy-pool]} {cluster map[]}] [{cluster map[]}]"},
		{Overrides{}, "[{churn map[cases:idle-pool,hand-over]} {cluster map[]}] [{cluster map[]}]"},
		{
			Overrides{Workloads: []string{"prefetch", "churn"}},
			"[{prefetch map[]} {churn map[cases:idle-pool,hand-over]}] [{prefetch map[]} {churn map[cases:idle-pool,hand-over]}]",
		},
	} {
		p, err := s.Plan(c.o)
		if got := fmt.Sprint(p.Phases[0].Workloads, p.Phases[1].Workloads); err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c.o, got, err)
		}
	}

	for text, want := range map[string]string{
		"workloads:\n  - churn:\n      cases: idle-pol":                   `:4: cases: unknown case "idle-pol"; did you mean "idle-pool"?`,
		"workloads:\n  - churn:\n      case: idle-pool":                   `:4: churn: unknown option "case"; did you mean "cases"?`,
		"workloads:\n  - churn:\n    cases: idle-pool":                    `:4: workloads: "cases" is an option of churn; indent it further`,
		"workloads: cluster\nmatrix: {options: {churn.cases: idle-pool}}": ":3: churn.cases: no cell runs churn",
	} {
		if _, err := Parse("f", []byte("version: 1\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestOptionsTakeWholeNumbersAsFlagsDo(t *testing.T) {
	for given, want := range map[string]string{"4096": "4096", "4Ki": "4096", "1e3": "1000", "1_000": "1000", "1.000": "", "1Mi": "", "4K": ""} {
		if got, err := checkOption("launch", "length", given); got != want || (err == nil) != (want != "") {
			t.Errorf("length=%s gave %q, %v; want %q", given, got, err, want)
		}
	}
}
