package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hipstress/stress/program"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
)

var launch = regexp.MustCompile(`(\w+<\d+>)<<<.+?, ([^,]+)>>>\(`)

// build compiles a program's export against the stand-in runtime in testdata.
func build(t *testing.T, p *program.Program, timeout time.Duration) (binary string) {
	t.Helper()
	s, err := oracle.Predict(p)
	if err != nil {
		t.Fatal(err)
	}
	binary = filepath.Join(t.TempDir(), "program")
	flags := []string{"-std=c++17", "-pthread", "-Itestdata", "-x", "c++", "-", "-o", binary}
	compile := exec.CommandContext(t.Context(), "g++", flags...)
	source := Source(s, Options{Language: HIP, Timeout: timeout})
	compile.Stdin = strings.NewReader(launch.ReplaceAllString(source, "launch($1, $2, "))
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func parse(t *testing.T, text string) *program.Program {
	t.Helper()
	p, err := program.Parse(strings.ReplaceAll(text, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func demand(t *testing.T, binary, fault string, code int, pattern string) {
	t.Helper()
	run := exec.CommandContext(t.Context(), binary)
	run.Env = append(os.Environ(), "BREAK="+fault)
	out, _ := run.CombinedOutput()
	if run.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).Match(out) {
		t.Errorf("with fault %q: %v, want exit code %d and %q\n%s", fault, run.ProcessState, code, pattern, out)
	}
}

func TestEachCheckOfAnExportCanFail(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C++")
	}
	t.Parallel()
	// The thread has the name of a helper that the program does not need.
	binary := build(t, parse(t, `processes 2; rounds 2; max-latency 2s; thread report_flags
		stream-create s; event-create e; malloc d 64; malloc-pageable h 64; malloc-pinned to 64
		memory-mark host; record e s; memory-check host 32MiB; event-poll e; event-query e
		memset-async d 7 s; check d s; stream-sync s; host-fill h; copy to h; host-check to
		host-func s; host-func s
		graph-create r; node-check n r d; graph-instantiate x r; repeat 2; fill d s; graph-launch x s; end
		capture-begin s relaxed; stream-sync s expect=error; capture-end g s expect=error`), time.Minute)
	demand(t, binary, "", 0, "PASS")
	demand(t, binary, "no-device", 3, "CANNOT RUN")
	for fault, message := range map[string]string{
		"memset": "word 15 is 00000000, not 07070707\n",
		"copy":   "a second read gives",
		"launch": "at launch 1 the data starts with",
		"replay": "the kernel ran 1 times, not 2",
		"swap":   `line \d+ ran before line \d+`, "twice": "4 host functions and stamps ran, not 2",
		"query":   "error 600",
		"error":   "error 719",
		"refusal": "where an error is due",
		"leak":    "memory grew",
		"slow":    "the call took",
	} {
		demand(t, binary, fault, 1, message)
	}
}

func TestAnExportEndsAHang(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C++")
	}
	t.Parallel()
	demand(t, build(t, parse(t, "thread t; device-sync"), 100*time.Millisecond), "hang", 1, "hang: thread 0")
}

// An export works out its expected data with arithmetic of its own, in place of the oracle's unrolled steps.
func TestExportsPredictWhatTheOracleDoes(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C++")
	}
	t.Parallel()
	scenario, err := os.ReadFile("../../e2e/testdata/programs/every-operation.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(scenario), "program: |")
	everything, err := program.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	for kind := range program.Steps() {
		if (calls[kind] == "") == (plain[kind] == "") {
			t.Errorf("%s needs a row in one of calls and plain", kind)
		}
	}
	demand(t, build(t, everything, time.Minute), "", 0, "PASS")

	o := generate.Options{Ops: 300, Devices: 2, MaxBytes: 4096, Pools: true, Peers: true}
	for number := uint64(0); ; number++ {
		p := generate.Program(1, number, o)
		if text := p.String(); strings.Contains(text, "repeat") && strings.Contains(text, "graph-launch") &&
			strings.Contains(text, "barrier") && !strings.Contains(text, "expect=") {
			demand(t, build(t, p, time.Minute), "", 0, "PASS")
			return
		}
	}
}

func TestExportsOfNodesVirtualMemoryAndProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C++")
	}
	t.Parallel()
	scenario, err := os.ReadFile("../../e2e/testdata/programs/two-processes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(scenario), "program: |")
	p, err := program.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	binary := build(t, p, time.Minute)
	demand(t, binary, "", 0, "PASS")
	demand(t, binary, "copy", 1, `byte \d+ is`)
	demand(t, binary, "launch", 1, "FAIL")
}

// The stand-in does its work at once, which is just what these symptoms are about.
func TestAnExportShowsStatedSymptoms(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles C++")
	}
	t.Parallel()
	for text, message := range map[string]string{
		"flag-wait f null 1us expect=released; flag-set f":  "a wait for flag 0 expired",
		"spin null 1us; stream-query null expect=not-ready": "reported as finished",
	} {
		demand(t, build(t, parse(t, "thread t;"+text), time.Minute), "", 1, message)
	}
}
