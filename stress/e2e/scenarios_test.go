package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

// onEmulator runs the real program, which TestMain has put on the path, and returns its report and exit code.
func onEmulator(t *testing.T, args ...string) (*report.Report, int) {
	t.Helper()
	out, err := exec.CommandContext(
		t.Context(),
		"hipstress",
		append(args, "--backend", "cpu", "--json", "-")...).Output()
	code := 0
	stderr := []byte(nil)
	if e, ok := errors.AsType[*exec.ExitError](err); ok {
		code = e.ExitCode()
		stderr = e.Stderr
	}
	var r report.Report
	if json.Unmarshal(out, &r) != nil {
		t.Fatalf("hipstress %v gave no report: %v\n%s", args, err, stderr)
	}
	return &r, code
}

func TestEveryBuiltInScenarioPassesScaledDown(t *testing.T) {
	slow(t)
	for _, builtin := range scenario.Builtin() {
		t.Run(builtin.Name, func(t *testing.T) {
			s, err := scenario.Load(builtin.Name)
			if err != nil {
				t.Fatal(err)
			}
			if s.Name != builtin.Name || s.Description == "" || s.Description != builtin.Description {
				t.Errorf("it is listed as %+v, but named %q and described as %q", builtin, s.Name, s.Description)
			}
			p, err := s.Plan(scenario.Overrides{})
			if err != nil {
				t.Fatal(err)
			}
			if builtin.Pattern {
				return // The patterns' own tests run them.
			}
			args := []string{builtin.Name}
			if p.Job == "" {
				args = append(args, "--threads", "2", "--streams", "2", "--elements", "1000", "--iterations", "1")
			}
			if _, err := s.Plan(scenario.Overrides{Options: []string{"memory.size=8MiB"}}); err == nil {
				args = append(args, "--option", "memory.size=8MiB")
			}
			if r, code := onEmulator(t, args...); code != 0 || r.Verdict != report.Pass {
				t.Errorf("exit code %d: %s", code, r.Summary())
			}
		})
	}
}

func TestReferenceAndChurnNoticePlantedFaults(t *testing.T) {
	slow(t)
	seed := 0
	for _, workload := range []string{"reference", "churn"} {
		for _, kind := range []string{"flip", "drop-launch", "short-copy", "api-error"} {
			for _, elements := range []string{"1", "4099"} {
				seed++
				r, code := onEmulator(
					t,
					"smoke",
					"--workload",
					workload,
					"--elements",
					elements,
					"--inject",
					kind,
					"--seed",
					fmt.Sprint(seed),
				)
				if code != 1 || r.Faults[0].Workload != workload {
					t.Errorf("%s: exit code %d: %s", r.Replay, code, r.Summary())
				}
			}
		}
	}
}

func TestScenarioSchemaAgreesWithTheLoader(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(scenario.Schema()))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("scenario.json", document)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("scenario.json")
	check := func(text []byte, good bool) {
		t.Helper()
		var value any
		if err := yaml.Load(text, &value); err != nil {
			t.Fatal(err)
		}
		_, loadErr := scenario.Parse("example.yaml", text)
		if schemaErr := schema.Validate(value); (loadErr == nil) != good || (schemaErr == nil) != good {
			t.Errorf("%s\nthe loader says: %v\nthe schema says: %v", text, loadErr, schemaErr)
		}
	}

	names, _ := filepath.Glob(inRepository("stress/scenario/testdata/v1/*.yaml"))
	for _, builtin := range scenario.Builtin() {
		names = append(names, builtin.Name)
	}
	for _, name := range names {
		text, err := scenario.Source(name)
		if err != nil {
			t.Fatal(err)
		}
		check(text, true)
	}
	manual, err := os.ReadFile(inRepository("docs/scenarios.md"))
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Errorf("the manual has no examples: %v", err)
	}
	for _, example := range examples {
		check(example[1], true)
	}

	for _, bad := range []string{
		"workloads: cluster", "version: 2\nworkloads: cluster", "version: 1\nworkloads: clustr",
		"version: 1\nworkloads: []", "version: 1\nworkloads: [{cluster: {colour: red}}]",
	} {
		check([]byte(bad), false)
	}
	for _, bad := range []string{
		"treads: 1", "threads: 0", "streams: 1025", "duration: 90", "duration: soon", "fail-fast: 3",
		"phases: [{stream: 1}]", "env: {A: [1]}", "matrix: {threads: [0]}", "matrix: {colour: [1]}",
		"health: {colour: red}",
	} {
		check([]byte("version: 1\nworkloads: cluster\n"+bad), false)
	}
}
