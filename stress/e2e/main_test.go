package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"hipstress/hipc/gpu"
	"hipstress/stress/cli"
)

// inRepository returns the absolute path of a file that is named from the top of the repository.
func inRepository(name string) string {
	folder, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	return filepath.Join(folder, "..", "..", name)
}

// TestMain puts this test binary on the path as hipstress, which does what the program's main does.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hipstress": func() { gpu.Exit(cli.Main(os.Args)) }})
}

// TestScripts runs the real program. Its GPU libraries are hidden, so that a machine with a GPU gives the
// same results.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", inRepository("."))
			env.Setenv("HIPSTRESS_HIP_LIBRARY", "/absent/libamdhip64.so")
			env.Setenv("HIPSTRESS_CUDA_LIBRARY", "/absent/libcuda.so")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonMatches},
	})
}

// exits CODE PROGRAM ARGS... runs a program and demands that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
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
// whole. A last step of "len" is an array's length.
func jsonMatches(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile(args[0])))
	decoder.UseNumber()
	ts.Check(decoder.Decode(&value))
	for step := range strings.SplitSeq(args[1], ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(v) {
				value = v[i]
			} else if value = nil; step == "len" {
				value = len(v)
			}
		default:
			value = nil
		}
	}
	if regexp.MustCompile("^(?s:"+args[2]+")$").MatchString(fmt.Sprint(value)) == negated {
		ts.Fatalf("%s is %v", args[1], value)
	}
}
