package fuzz

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"hipstress/stress/program/export"
	"hipstress/stress/program/oracle"
	"hipstress/stress/scenario"
)

// FuzzLoadProgram feeds whole files to the loader, which here knows the program section. What it accepts
// has to reach a worker, be exported, and be saved as a finding.
func FuzzLoadProgram(f *testing.F) {
	const programs = "../../e2e/testdata/programs/"
	names := []string{"hip-3876", programs + "two-processes.yaml", programs + "every-operation.yaml"}
	for _, name := range names {
		data, err := scenario.Source(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte("version: 1\nprogram: \"thread t\\n stamp\"\nenv: {A: b}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := scenario.Parse("fuzz.yaml", data)
		if err != nil {
			if _, ok := errors.AsType[*scenario.Error](err); !ok || len(err.Error()) > 16<<10 {
				t.Fatalf("an error that is too long or has no place: %.500v", err)
			}
			return
		}
		p, _ := s.Plan(scenario.Overrides{})
		if p.Program == nil {
			return
		}
		schedule, err := oracle.Predict(p.Program.Program)
		if err != nil {
			t.Fatalf("the loader accepted a program that a worker refuses: %v", err)
		}
		source := export.Source(schedule, export.Options{Language: export.CUDA, Env: p.Env})
		if !strings.Contains(source, "int main()") {
			t.Fatalf("the export has no main:\n%s", source)
		}
		found := &Finding{Program: schedule.Program}
		lab := &Lab{Plan: p, Comment: CommentsOf(data)}
		found.Program.Number(lab.firstLine())
		saved, err := lab.Scenario(found, "saved.yaml")
		if err == nil {
			s, err = scenario.Parse("saved.yaml", saved)
		}
		if err != nil {
			t.Fatalf("a saved finding does not open: %v\n%s", err, saved)
		}
		again, _ := s.Plan(scenario.Overrides{})
		want, _ := json.Marshal(found.Program) // It holds the line numbers too.
		if got, _ := json.Marshal(again.Program.Program); string(got) != string(want) {
			t.Fatalf("saving changes the program or its lines:\n%s", saved)
		}
	})
}

func TestFilesAsPeopleSaveThemGiveTheSameProgram(t *testing.T) {
	clean, err := os.ReadFile("../../e2e/testdata/programs/every-operation.yaml")
	if err != nil {
		t.Fatal(err)
	}
	load := func(text string) string {
		s, err := scenario.Parse("file", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		p, _ := s.Plan(scenario.Overrides{})
		schedule, _ := oracle.Predict(p.Program.Program)
		data, _ := json.Marshal(schedule.Program) // It holds the line numbers too.
		return strings.ToLower(string(data))      // Comments keep their case.
	}
	head, body, _ := strings.Cut(string(clean), "program: |")
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(string(clean), "\n", "\r\n"),
		"BOM":             "\ufeff" + string(clean),
		"capitals":        head + "program: |" + strings.ToUpper(body),
		"tabs":            head + "program: |" + strings.ReplaceAll(body, "\n    ", "\n  \t"),
		"trailing spaces": head + "program: |" + strings.ReplaceAll(body, "KiB\n", "KiB \u00a0\n"),
	} {
		if load(text) != load(string(clean)) {
			t.Errorf("with %s the program differs", name)
		}
	}
}
