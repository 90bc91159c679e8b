package scenario

import (
	"strings"
	"testing"
)

const cycle = `
version: 1
workloads: [cluster]
phases:
  - {name: first, iterations: 2}
  - repeat: 2
    duration: 3s
    phases:
      - {name: hot, workloads: [vector-ops]}
      - {idle: 1s}
`

func TestPhasesIdleAndRepeat(t *testing.T) {
	for want, o := range map[string]Overrides{
		"first cluster 2 0s; hot#1 vector-ops 0 3s; phase-3#1  0 1s; hot#2 vector-ops 0 3s; phase-3#2  0 1s": {},

		"first cluster 0 4s; hot#1 vector-ops 0 6s; phase-3#1  0 2s; hot#2 vector-ops 0 6s; phase-3#2  0 2s": flags(
			"duration", "20s"),

		"first cluster 5 0s; hot#1 vector-ops 5 0s; hot#2 vector-ops 5 0s": flags("iterations", "5"),

		"hot#1 vector-ops 0 3s; phase-3#1  0 1s; hot#2 vector-ops 0 3s; phase-3#2  0 1s": {
			Workloads: []string{"vector-ops"},
		},
	} {
		if got := outline(mustPlan(t, cycle, o)); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", o, got, want)
		}
	}
	p := mustPlan(t, "version: 1\nworkloads: cluster\nrepeat: 2\nphases: [{name: a, repeat: 2}]", Overrides{})
	if got := outline(p); got != "a#1#1 cluster 1 0s; a#1#2 cluster 1 0s; a#2#1 cluster 1 0s; a#2#2 cluster 1 0s" {
		t.Errorf("a repeat inside another gives %s", got)
	}
	if got := mustPlan(t, cycle, Overrides{}).Settings["phase-3#2.idle"]; got != "1s" {
		t.Errorf("the saved setting is %q", got)
	}
}

func TestBadPhases(t *testing.T) {
	for text, want := range map[string]string{
		"phases: [{idle: 1s}]":                              "every phase is idle",
		"phases: [{idle: 1s, streams: 2}]":                  "does nothing else",
		"phases: [{name: a, phases: [{}]}]":                 "name those instead",
		"phases: [{phases: [{phases: [{}]}]}]":              `unknown key "phases"`,
		"phases: [{repeat: 0}]":                             "out of range",
		"repeat: 1000\nphases: [{repeat: 1000}]":            "limit of 1024 phases",
		"phases: [{name: a, repeat: 2}, {name: 'a#2'}]":     "rename one",
		"deadline: 5s\nphases: [{}, {idle: 3s, repeat: 2}]": "allow longer",
	} {
		_, err := Parse("f", []byte("version: 1\nworkloads: cluster\n"+text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", text, err, want)
		}
	}
}
