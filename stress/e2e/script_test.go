package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the real program. Its GPU libraries are hidden, so that a machine with a GPU gives the
// same results. Under -short, only the scripts whose first line starts with "# short" run.
func TestScripts(t *testing.T) {
	t.Parallel()
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	if testing.Short() {
		scripts = slices.DeleteFunc(scripts, func(script string) bool {
			return !strings.HasPrefix(readFile(t, script), "# short")
		})
	}
	testscript.Run(t, testscript.Params{
		Files:               scripts,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", inRepository("."))
			env.Setenv("HIPSTRESS_HIP_LIBRARY", "/absent/libamdhip64.so")
			env.Setenv("HIPSTRESS_CUDA_LIBRARY", "/absent/libcuda.so")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  exits,
			"json":   jsonMatches,
			"absent": jsonLacks,
		},
	})
}

// exits CODE PROGRAM ARGS... runs a program and demands that exit code.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if e, ok := errors.AsType[*exec.ExitError](err); ok {
		code = e.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json FILE PATH PATTERN demands that the value at a path such as faults.0.kind matches the pattern as a
// whole. A last step of "len" is an array's length. The path has to exist, also when the command is negated.
func jsonMatches(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("usage: json FILE PATH PATTERN")
	}
	ts.Check(checkValue(ts.ReadFile(args[0]), args[1], args[2], !negated))
}

// absent FILE PATH demands that the last step of a path leads nowhere. The steps before it have to exist.
func jsonLacks(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: absent FILE PATH")
	}
	ts.Check(checkAbsent(ts.ReadFile(args[0]), args[1]))
}

func checkValue(document, path, pattern string, wantMatch bool) error {
	value, err := valueAt(document, strings.Split(path, "."))
	if err != nil {
		return err
	}
	matches, err := regexp.MatchString("^(?s:"+pattern+")$", fmt.Sprint(value))
	if err == nil && matches != wantMatch {
		return fmt.Errorf("%s is %v", path, value)
	}
	return err
}

func checkAbsent(document, path string) error {
	steps := strings.Split(path, ".")
	last := len(steps) - 1
	parent, err := valueAt(document, steps[:last])
	if err != nil {
		return err
	}
	if value, exists := child(parent, steps[last]); exists {
		return fmt.Errorf("%s is %v", path, value)
	}
	return nil
}

func valueAt(document string, steps []string) (any, error) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	for i, step := range steps {
		next, exists := child(value, step)
		if !exists {
			return nil, fmt.Errorf("%s does not exist", strings.Join(steps[:i+1], "."))
		}
		value = next
	}
	return value, nil
}

func child(parent any, step string) (value any, exists bool) {
	switch parent := parent.(type) {
	case map[string]any:
		value, exists = parent[step]
	case []any:
		if step == "len" {
			return len(parent), true
		}
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent) {
			return parent[i], true
		}
	}
	return value, exists
}

func TestTheScriptsChecksFailOnAPathThatDoesNotExist(t *testing.T) {
	const document = `{"verdict": "pass", "faults": [], "devices": [{"index": 0}]}`
	for _, path := range []string{"verdcit", "faults.0.kind", "devices.1", "devices.-1", "verdict.len", "notes.len"} {
		for _, wantMatch := range []bool{true, false} {
			if checkValue(document, path, ".*", wantMatch) == nil || checkValue(document, path, "x", wantMatch) == nil {
				t.Errorf("a check of %s passes", path)
			}
		}
	}
	if checkValue(document, "faults.len", "0", true) != nil || checkValue(document, "verdict", "pas", false) != nil {
		t.Error("a true check fails")
	}
	for path, want := range map[string]bool{
		"notes":           true,
		"devices.0.work":  true,
		"devices.1":       true,
		"faults":          false,
		"devices.0.index": false,
		"devices.1.work":  false,
	} {
		if err := checkAbsent(document, path); (err == nil) != want {
			t.Errorf("absent %s: %v", path, err)
		}
	}
}
