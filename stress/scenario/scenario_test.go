package scenario

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"hipstress/stress/plan"
)

var update = flag.Bool("update", false, "write the expected plans of new files in testdata/v1")

func mustParse(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustPlan(t testing.TB, text string, o Overrides) plan.Plan {
	t.Helper()
	p, err := mustParse(t, text).Plan(o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// covers reports whether got has all that want has. A plan may gain fields without changing old files.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		for key := range want {
			ok = ok && covers(got[key], want[key])
		}
		return ok
	case []any:
		got, ok := got.([]any)
		ok = ok && len(got) == len(want)
		for i := range want {
			ok = ok && covers(got[i], want[i])
		}
		return ok
	default:
		return got == want
	}
}

func TestVersion1FilesKeepTheirMeaning(t *testing.T) {
	files, _ := filepath.Glob("testdata/v1/*.yaml")
	if len(files) == 0 {
		t.Fatal("no files")
	}
	for _, file := range files {
		s, err := Load(file)
		if err != nil {
			t.Fatal(err)
		}
		cells, err := s.Cells(Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		gotJSON, _ := json.MarshalIndent(cells, "", " ")
		frozen := strings.TrimSuffix(file, ".yaml") + ".json"
		wantJSON, err := os.ReadFile(frozen)
		if *update && errors.Is(err, os.ErrNotExist) {
			wantJSON = gotJSON
			err = os.WriteFile(frozen, append(gotJSON, '\n'), 0o644)
		}
		var got, want any
		if err := errors.Join(err, json.Unmarshal(gotJSON, &got), json.Unmarshal(wantJSON, &want)); err != nil {
			t.Fatal(err)
		}
		if !covers(got, want) {
			t.Errorf("%s now gives\n%s", file, gotJSON)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "version: 1\nfail-fast: true\nenv:\n  A_b: 010\n" +
		"phases:\n  - workloads: [vector-ops, cluster]\n    elements: 1000000\n    duration: 1h30m\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := mustPlan(t, clean, Overrides{})
	for name, text := range map[string]string{
		"CRLF":             edit("\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           string(wide),
		"no final newline": strings.TrimSpace(clean),
		"blank lines":      edit("\n", "  \n\n"),
		"document markers": "# title\n---\n" + clean + "...\n---\n",
		"letter case":      edit("fail-fast: true", "Fail_Fast: YES", "vector-ops", "Vector_Ops", "1h30m", "1H 30M"),
		"quoted":           edit(": 1\n", ": '1'\n", "true", `"true"`, "1000000", `"1000000"`),
		"exponent":         edit("1000000", "1e6", ": 1\n", ": 1.0\n"),
		"underscores":      edit("1000000", "1_000_000"),
		"hexadecimal":      edit("1000000", "0xF4240"),
		"leading zero":     edit("1000000", "01000000"),
		"commas":           edit("[vector-ops, cluster]", "vector-ops, cluster"),
		"mapping":          edit("[vector-ops, cluster]", "{vector-ops: , cluster: {}}"),
		"merge":            edit("    elements: 1000000\n", "    <<: {elements: 1000000, duration: 1s}\n"),
		"tabs": "version: 1\nfail-fast: true\nenv:\n\tA_b: 010\n" +
			"phases:\n\t- {workloads: [vector-ops, cluster], elements: 1000000, duration: 1h30m}\n",
		"empty description": clean + "description:\n",
		"JSON": `{"version":1,"fail-fast":true,"env":{"A_b":"010"},` +
			`"phases":[{"workloads":["vector-ops","cluster"],"elements":1000000,"duration":"90m"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustPlan(t, text, Overrides{}); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
		})
	}
	if want.Env["A_b"] != "010" || want.Phases[0].Duration != 90*time.Minute {
		t.Errorf("the clean file gives %+v", want)
	}
}

func TestErrorsPointAtTheLineAndSuggestAFix(t *testing.T) {
	const head = "version: 1\nworkloads: [vector-ops]\n"
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 0, "the file is empty"},
		{"just words", 1, "expected `key: value` lines"},
		{"workloads: [cluster]", 1, "Write `version: 1`"},
		{"novelty: 3\nversion: 2", 2, "needs a newer hipstress"},
		{"version: 1", 1, "nothing to run"},
		{head + "treads: 2", 3, `did you mean "threads"?`},
		{head + "colour: red", 3, "choose from version, name"},
		{head + "threads: 2\nThreads: 3", 4, "already set on line 3"},
		{head + "threads: 0", 3, "use 1 to 1024"},
		{head + "threads: 1e999", 3, "out of range"},
		{head + "threads: nan", 3, "expected a whole number"},
		{head + "threads: 2.5", 3, "expected a whole number"},
		{head + "threads:", 3, "found nothing"},
		{head + "threads: [1, 2]", 3, "found a list"},
		{head + "elements: 1,000", 3, "such as 1000, 1e6 or 64Ki"},
		{head + "elements: 1.000", 3, "such as 1000, 1e6 or 64Ki"},
		{head + "threads: 2\nthreads-per-device: 2", 4, "keep one"},
		{head + "duration: 90", 3, "write 90s for seconds"},
		{head + "duration: 2 days", 3, "such as 90s"},
		{head + "duration: -1s", 3, "more than 0s"},
		{head + "duration: 1m\ndeadline: 60s", 4, "allow longer"},
		{head + "phases:\n  - {duration: 1s, pulse: 1m}", 4, "longer than the duration"},
		{head + "fail-fast: maybe", 3, "true or false"},
		{head + "name: \"a\\eb\"", 3, "control character"},
		{head + "env:\n  A=1: 2", 4, "not a variable's name"},
		{head + "env:\n  A:", 4, `"" for an empty one`},
		{head + "env:\n  A: \"\\0\"", 4, "zero byte"},
		{head + "env: [A=1]", 3, "`key: value` lines"},
		{head + "phases: []", 3, "the list is empty"},
		{head + "phases:\n  - name: a\n  - name: a", 5, "rename one"},
		{head + "phases:\n  - name: a\n    stream: 2", 5, `did you mean "streams"?`},
		{head + "phases:\n  - name: a\n   streams: 2", 5, "not valid YAML"},
		{head + "description: caf\xe9 x", 3, "save the file as UTF-8"},
		{"```yaml\n" + head + "```", 1, "code fence"},
		{head + "threads:\u00a02\nstreams: 2", 3, "no-break space"},
		{"# a comment\nversion:\u00a01\nworkloads: cluster", 2, "no-break space"},
		{head + "elements: 1.000Ki", 3, "such as 1000, 1e6 or 64Ki"},
		{head + "threads: 2Ki", 3, "2Ki is out of range"},
		{head + "duration: “5s”", 3, "typographic quote"},
		{head + "env:\n\tA: 1\nphases:\n  - name: a", 6, "both tabs and spaces"},
		{head + "---\n" + head, 3, "second YAML document"},
		{"version: 1\nworkloads:\n  - cluster\n  - vector-op", 4, `did you mean "vector-ops"?`},
		{"version: 1\nworkloads: [cluster, cluster]", 2, "twice"},
		{"version: 1\nworkloads: []", 2, "the mix is empty"},
		{"version: 1\nworkloads:\n  - name: cluster", 3, "name alone"},
		{"version: 1\nworkloads:\n  - reference:\n      colour: red", 4, "takes no options"},
		{head + "health:\n  solw: 5", 4, `did you mean "slow"?`},
		{head + "health:\n  slow: 101", 4, "from 1 to 100"},
		{head + "program: [thread t, device-sync]", 2, "remove this key"},
		{"version: 1\nprogram: |\n  thread t\n\n  bad\n", 5, `"bad"`},
		{"version: 1\nprogram:\n  - thread t\n  - bad\n", 4, `"bad"`},
		{"version: 1\nprogram: >\n  ok\n", 2, "write `|`"},
		{"version: 1\nprogram: [thread t, device-sync]\nmatrix:\n  threads: [1, 2]", 4, "remove this key"},
		{head + "matrix:\n  threads:\n    - 1\n    - x", 6, "whole number"},
		{head + "matrix:\n  workloads: [clustr]", 4, `did you mean "cluster"?`},
		{head + "matrix:\n  options:\n    size: [1]", 5, "WORKLOAD.NAME"},
		{head + "env: {A: 1}\nmatrix:\n  env: {A: [1, 2]}", 5, "keep one"},
	} {
		_, err := Parse("test.yaml", []byte(c.text))
		if e, ok := errors.AsType[*Error](err); !ok || e.Line != c.line || !strings.Contains(e.Message, c.want) {
			t.Errorf("%q: got %v; want line %d with %q", c.text, err, c.line, c.want)
		}
	}
}

func TestAllErrorsAreReportedAtOnceUpToALimit(t *testing.T) {
	_, err := Parse("f.yaml", []byte("version: 1\nthreads: 0\nphases:\n- streams: x\n"))
	want := "f.yaml:2: threads: 0 is out of range; use 1 to 1024\n    2 | threads: 0\n" +
		"f.yaml:4: streams: expected a whole number, such as 1000, 1e6 or 64Ki, found \"x\"\n    4 | - streams: x"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	manyErrors := "version: 1\nphases:\n" + strings.Repeat("- {streams: x, threads: y, pulse: z}\n", 1000)
	_, err = Parse("f.yaml", []byte(manyErrors))
	if n := strings.Count(err.Error(), "f.yaml:"); n != maxProblems {
		t.Errorf("%d errors", n)
	}
}

func TestLimits(t *testing.T) {
	const head = "version: 1\nworkloads: [vector-ops]\n"
	laughs := "a0: &a0 [x, x]\n"
	for i := 1; i < 28; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	variables := "env:\n"
	for i := range maxVariables + 1 {
		variables += fmt.Sprintf("  V%d: 1\n", i)
	}
	many := "[" + strings.Repeat("1, ", 32) + "1]"
	longText := strings.Repeat("x", 100_000)
	for want, text := range map[string]string{
		"limit of 1 MiB":         head + strings.Repeat("#", MaxBytes),
		"limit of 32":            strings.Repeat("[", 100_000),
		"nested deeper":          "a: &a [*a]",
		"limit of 200000 values": laughs,
		"MiB of text":            "a: &a " + longText + "\nb: [" + strings.Repeat("*a, ", 100) + "]",
		"limit of 256 variables": head + variables,
		"limit of 32 KiB":        head + "env: {A: " + strings.Repeat("x", 40_000) + "}",
		"limit of 1024 phases":   head + "phases:\n" + strings.Repeat("- {}\n", MaxPhases+1),
		"limit of 1024 cells":    head + "matrix: {threads: " + many + ", streams: " + many + "}",
	} {
		if _, err := Parse("test.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	if _, err := Load("/dev/zero"); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("an endless file: %v", err)
	}
}

func TestSections(t *testing.T) {
	p := mustPlan(t, "version: 1\nworkloads: cluster\nhealth: {slow: 2.5}", Overrides{})
	if p.Health.SlowPercent != 2.5 || p.Job != plan.JobPhases {
		t.Errorf("got %+v, job %q", p.Health, p.Job)
	}
	const script = "version: 1\nprogram: |\n  thread t\n  device-sync\n"
	p = mustPlan(t, script, Overrides{Flags: Flags{"timeout": "1s"}})
	if p.Job != plan.JobProgram || p.Phases != nil || p.Program.Program.Len() != 1 || p.Timeout != time.Second {
		t.Errorf("got %+v", p)
	}
	for flag, o := range map[string]Overrides{
		"--threads": flags("threads", "2"), "--pulse": flags("pulse", "1s"), "--memory": flags("memory", "1%"),
	} {
		if _, err := mustParse(t, script).Plan(o); err == nil || !strings.HasPrefix(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestLoadFindsNamesAndFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{"smoke", "mine.yaml"} {
		if err := os.WriteFile(file, []byte("version: 1\nname: from a file\nworkloads: cluster"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for arg, want := range map[string]string{
		"smoke": "smoke", "SMOKE": "smoke", "./smoke": "from a file", "mine.yaml": "from a file",
	} {
		if s, err := Load(arg); err != nil || s.Name != want {
			t.Errorf("%s: got %+v, %v", arg, s, err)
		}
	}
	for arg, want := range map[string]string{
		"smok": `built-in "smoke"`, "default.yaml": `built-in "default"`, "mine": `"mine.yaml"`,
		"cluster": "--workload cluster", "zzzzzz": "hipstress list", ".": "is a directory",
	} {
		if _, err := Load(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", arg, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	files, _ := filepath.Glob("testdata/v1/*.yaml")
	for _, file := range append(files, "default", "oversubscribe") {
		data, err := Source(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte("version: 1\nenv: &e {A: 1}\nprogram: |\n  x\nmatrix: {env: {B: [~, '']}}\nhealth: {<<: [{slow: 1}]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("fuzz.yaml", data)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok || len(err.Error()) > 16<<10 {
				t.Fatalf("an error that is too long or has no place: %v", err)
			}
			return
		}
		p, err := s.Plan(Overrides{})
		if err != nil || p.Timeout <= 0 || (p.Job == "") == (len(p.Phases) == 0) {
			t.Fatalf("a file that loads gives %+v, %v", p, err)
		}
		for _, phase := range p.Phases {
			if len(phase.Workloads) == 0 || phase.Streams < 1 || phase.Elements < 1 ||
				phase.Iterations == 0 && phase.Duration <= 0 {
				t.Fatalf("a phase that cannot run: %+v", phase)
			}
		}
	})
}

func BenchmarkLoadDefault(b *testing.B) {
	for b.Loop() {
		if _, err := Load("default"); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOnlyAProgramMayPassTheSizeLimit(t *testing.T) {
	long := "version: 1\nprogram: |\n  thread main\n" + strings.Repeat(
		"    device-sync  # "+strings.Repeat("x", 1000)+"\n",
		5000,
	)
	if _, err := Parse("long.yaml", []byte(long)); err != nil {
		t.Error(err)
	}
	_, err := Parse("long.yaml", []byte(long+strings.Repeat("#", MaxBytes)))
	if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
