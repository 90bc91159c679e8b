package fuzz

import (
	"os"
	"strings"
	"testing"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/scenario"
	"hipstress/stress/worker/inject"
)

func TestPatternsLinkTheirReportAndClaimNoReproduction(t *testing.T) {
	patterns := 0
	for _, s := range scenario.Builtin() {
		if source, _ := scenario.Source(s.Name); s.Pattern {
			patterns++
			text := string(source)
			if !strings.HasPrefix(text, "# https://") || !strings.Contains(text, "not a confirmed reproduction") {
				t.Errorf("%s does not open with its report and what it is", s.Name)
			}
		}
	}
	if patterns < 41 {
		t.Errorf("there are %d patterns", patterns)
	}
}

// CI compiles the export of these files, so an operation that they lack would go unchecked.
func TestExportedTestProgramsHaveEveryOperation(t *testing.T) {
	var seen [program.NumKinds]bool
	for _, name := range []string{"every-operation", "two-devices", "two-processes", "idle"} {
		s, err := scenario.Load("../../e2e/testdata/programs/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		p, _ := s.Plan(scenario.Overrides{})
		schedule, _ := oracle.Predict(p.Program.Program)
		for op := range schedule.Program.All() {
			seen[op.Kind] = true
		}
	}
	for kind := range program.NumKinds {
		if !seen[kind] {
			t.Errorf("no test program has %s", kind)
		}
	}
}

func TestTheManualHasEveryOperationAndPlantedBug(t *testing.T) {
	var manual string
	for _, name := range []string{"bugs", "programs"} {
		page, err := os.ReadFile("../../../docs/" + name + ".md")
		if err != nil {
			t.Fatal(err)
		}
		manual += strings.ReplaceAll(string(page), `\|`, "|")
	}
	var wanted []string
	for kind := range program.NumKinds {
		// Options that several operations share are explained once.
		words := strings.Split(kind.Usage(), " [")
		wanted = append(wanted, "`"+words[0])
		for _, option := range words[1:] {
			wanted = append(wanted, "["+option)
		}
	}
	for _, kind := range inject.All() {
		if kind.Runtime {
			wanted = append(wanted, "`"+kind.Name+"`")
		}
	}
	for _, text := range wanted {
		if !strings.Contains(manual, text) {
			t.Errorf("the manual lacks %s", text)
		}
	}
}
