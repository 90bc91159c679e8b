package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hipstress/stress/report"
)

const stored = "testdata/stored/"

// eachStored runs a test on every stored file that matches the pattern.
func eachStored(t *testing.T, pattern string, test func(t *testing.T, file string)) {
	t.Parallel()
	files, _ := filepath.Glob(stored + pattern)
	if len(files) == 0 {
		t.Fatal("no file matches", pattern)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { test(t, file) })
	}
}

// withoutGPU runs the program with no runtime to find, and returns its standard output and exit code.
func withoutGPU(t *testing.T, args ...string) (output string, code int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "hipstress", args...)
	command.Env = append(os.Environ(), "HIPSTRESS_HIP_LIBRARY=/absent/libamdhip64.so")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if len(stdout) == 0 {
		t.Fatalf("hipstress %v printed nothing: %v\n%s", args, err, &stderr)
	}
	return string(stdout), command.ProcessState.ExitCode()
}

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		t.Fatalf("%v in\n%s", err, document)
	}
	return value
}

// demandWhole demands that a JSON document holds all that an earlier one did. Only objects may have gained.
func demandWhole(t *testing.T, earlier, now string) {
	t.Helper()
	before, err := valueAt(earlier, nil)
	if err != nil {
		t.Fatal(err)
	}
	after, err := valueAt(now, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, loss := range losses("", before, after) {
		t.Error(loss)
	}
}

func losses(path string, before, after any) (lost []string) {
	switch before := before.(type) {
	case map[string]any:
		object, _ := after.(map[string]any)
		for key, value := range before {
			lost = append(lost, losses(path+"."+key, value, object[key])...)
		}
	case []any:
		array, isArray := after.([]any)
		if !isArray || len(array) != len(before) {
			return []string{fmt.Sprintf("%s had %d entries, and is now %v", path, len(before), after)}
		}
		for i, value := range before {
			lost = append(lost, losses(fmt.Sprint(path, ".", i), value, array[i])...)
		}
	default:
		if before != after {
			return []string{fmt.Sprintf("%s was %v, and is now %v", path, before, after)}
		}
	}
	return lost
}

func TestStoredReportsOpenWhole(t *testing.T) {
	eachStored(t, "reports/*.json", func(t *testing.T, file string) {
		folder := t.TempDir()
		args := []string{"report", file, "--exit-code"}
		for _, form := range []string{"json", "html", "junit", "prometheus", "summary"} {
			args = append(args, "--"+form, filepath.Join(folder, form))
		}
		text, code := withoutGPU(t, args...)
		demandWhole(t, readFile(t, file), readFile(t, filepath.Join(folder, "json")))

		saved := decode[report.Report](t, readFile(t, file))
		if code != saved.Verdict.ExitCode() {
			t.Errorf("exit code %d for the verdict %s", code, saved.Verdict)
		}
		summary := readFile(t, filepath.Join(folder, "summary"))
		if !strings.HasPrefix(summary, strings.ToUpper(string(saved.Verdict))) {
			t.Errorf("the verdict %s is summed up as %s", saved.Verdict, summary)
		}
		for _, fault := range saved.Faults {
			if !strings.Contains(text, fault.Title) {
				t.Errorf("the text lacks the fault %q:\n%s", fault.Title, text)
			}
		}
	})
}

// A run that finds no GPU still reports what it made of its scenario.
func TestStoredScenariosAskForTheSameWork(t *testing.T) {
	eachStored(t, "scenarios/*.yaml", func(t *testing.T, file string) {
		now, _ := withoutGPU(t, file, "--backend", "hip", "--json", "-")
		demandWhole(t, readFile(t, strings.TrimSuffix(file, ".yaml")+".json"), now)
	})
}

func TestStoredProgramsStillPass(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes more than a second")
	}
	eachStored(t, "programs/*.yaml", func(t *testing.T, file string) {
		r, code := onEmulator(t, file, "--iterations", "2", "--seed", "1")
		if code != 0 {
			t.Fatal(r.Summary())
		}
		if filepath.Base(file) != "every-operation.yaml" {
			return
		}
		for _, made := range decode[report.Report](t, readFile(t, stored+"reports/program-pass.json")).Latency {
			if !slices.ContainsFunc(r.Latency, func(l report.Latency) bool { return l.Call == made.Call }) {
				t.Errorf("the program no longer calls %s", made.Call)
			}
		}
	})
}

func TestStoredFindingsStillShowTheirBugs(t *testing.T) {
	bugs := regexp.MustCompile(`--inject (\S+)`)
	kinds := regexp.MustCompile(`description: '?(\w+)`)
	eachStored(t, "findings/*.yaml", func(t *testing.T, file string) {
		if r, code := onEmulator(t, file); code != 0 {
			t.Errorf("on a sound runtime: %s", r.Summary())
		}
		text := readFile(t, file)
		r, code := onEmulator(t, file, "--inject", bugs.FindStringSubmatch(text)[1], "--iterations", "200")
		if code != 1 || string(r.Faults[0].Kind) != kinds.FindStringSubmatch(text)[1] {
			t.Errorf("with its bug: %s", r.Summary())
		}
	})
}

func TestStoredLedgersPrintTheSameRecords(t *testing.T) {
	eachStored(t, "ledgers/*.ledger", func(t *testing.T, file string) {
		unzipped, err := gzip.NewReader(strings.NewReader(readFile(t, strings.TrimSuffix(file, "ledger")+"jsonl.gz")))
		if err != nil {
			t.Fatal(err)
		}
		earlier, err := io.ReadAll(unzipped)
		if err != nil {
			t.Fatal(err)
		}
		now, _ := withoutGPU(t, "ledger", file)
		asArray := func(lines string) string {
			return "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]"
		}
		demandWhole(t, asArray(string(earlier)), asArray(now))
	})
}

// comparison is the part of compare's JSON that says which figures GPUs were held to.
type comparison struct {
	Findings []struct {
		Deviations []struct {
			Measure, Against string
			Usual            float64
		}
	}
	Groups []struct {
		Measures []struct {
			Quantity, Name string
			Median         float64
		}
	}
}

func TestStoredBaselineStillJudgesEveryRate(t *testing.T) {
	t.Parallel()
	const baseline = stored + "baselines/burn-in.json"
	const run = stored + "reports/burn-in-pass.json"
	compare := func(file string) (string, int) {
		return withoutGPU(t, "compare", file, "--baseline", baseline, "--allow-emulated", "--json", "-")
	}
	if result, code := compare(run); code != 0 {
		t.Errorf("the run that made the baseline fails against it:\n%s", result)
	}

	slowed := filepath.Join(t.TempDir(), "slowed.json")
	text := regexp.MustCompile(`"amount": \d+`).ReplaceAllString(readFile(t, run), `"amount": 1000`)
	if err := os.WriteFile(slowed, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	result, _ := compare(slowed)
	heldTo := map[string]float64{}
	for _, finding := range decode[comparison](t, result).Findings {
		for _, deviation := range finding.Deviations {
			if deviation.Against == "baseline" {
				heldTo[deviation.Measure] = deviation.Usual
			}
		}
	}
	for _, measure := range decode[comparison](t, readFile(t, baseline)).Groups[0].Measures {
		if measure.Quantity == "throughput" && heldTo[measure.Name] != measure.Median {
			t.Errorf("%s is held to %g, and the baseline has %g", measure.Name, heldTo[measure.Name], measure.Median)
		}
	}
}
