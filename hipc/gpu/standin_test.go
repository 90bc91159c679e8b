package gpu

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/toolkit"
)

// buildStandIn compiles a library with all of a vendor's functions but those left out.
func buildStandIn(tb testing.TB, v *vendor, file string, leftOut ...function) {
	tb.Helper()
	compileStandIn(tb, standInSource(v, leftOut...), file)
}

func standInSource(v *vendor, leftOut ...function) string {
	lines := []string{`#include "testdata/standin.c"`}
	for f := range numFunctions {
		s := v.symbol(f)
		line := fmt.Sprintf(
			"STAND_IN(%s, %q)",
			s.name,
			strings.ReplaceAll(string(s.signature), string(paramDropped), ""),
		)
		if s.name != "" && !slices.Contains(leftOut, f) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func compileStandIn(tb testing.TB, source, file string) {
	tb.Helper()
	arguments := []string{"-w", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-I.", "-x", "c", "-", "-o", file}
	compile := exec.CommandContext(tb.Context(), "gcc", arguments...)
	compile.Stdin = strings.NewReader(source)
	toolkit.Output(tb, compile)
}

// A standIn is a back end bound to a stand-in library, and a thread that has made no call yet.
type standIn struct {
	*backend
	*hipc.Thread
}

func newStandIn(tb testing.TB, v *vendor, leftOut ...function) standIn {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), v.sonames[0])
	buildStandIn(tb, v, file, leftOut...)
	b, err := v.bind(file)
	if err != nil {
		tb.Fatal(err)
	}
	runtime.LockOSThread()
	return standIn{b, hipc.NewThread(b)}
}

func (s standIn) variable(name string) hipc.Ptr { return hipc.Ptr(s.library.symbol("standin_" + name)) }

// calls returns what the library has recorded since the last time.
func (s standIn) calls() string {
	log := goString(s.variable("log"))
	hipc.View[byte](s.variable("log"), 1)[0] = 0
	return log
}

func (s standIn) failNext(code hipc.Code) { hipc.View[int32](s.variable("status"), 1)[0] = int32(code) }

// answer makes the calls that take a buffer fill it with data.
func (s standIn) answer(data []byte) {
	copy(hipc.View[byte](s.variable("buffer"), uint64(len(data))), data)
	hipc.View[uint32](s.variable("buffer_size"), 1)[0] = uint32(len(data))
}
