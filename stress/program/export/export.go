// Package export writes a program as one standalone C++ file, with the same calls and checks.
package export

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// Language is "hip" or "cuda".
type Language string

// The languages.
const (
	HIP  Language = "hip"
	CUDA Language = "cuda"
)

// Options is what the file needs beyond the program.
type Options struct {
	Language Language
	// Title opens the file, as a comment.
	Title string
	// Timeout is how long a call may take before that is a hang.
	Timeout time.Duration
	Env     map[string]string
}

// support holds the helpers in sections. Each opens with "//: " and a word, and is printed if the code
// after it has that word. A language after the word keeps the section to that language.
var support = basics + kernels + graphs + sharing

var (
	//go:embed support/basics.cpp.txt
	basics string
	//go:embed support/kernels.cpp.txt
	kernels string
	//go:embed support/graphs.cpp.txt
	graphs string
	//go:embed support/sharing.cpp.txt
	sharing string
)

// Source returns the C++ file.
func Source(s *oracle.Schedule, o Options) string {
	w := newWriter(s)
	w.declarations()
	for first := 0; first < len(s.Threads); first += s.Threads[first].Source.Copies {
		w.thread(s.Threads[first : first+s.Threads[first].Source.Copies])
	}
	w.main(o.Env)
	includes, needed := helpers(w.String(), o.Language)
	code := includes + "\n" + w.constants(s.Patience(o.Timeout)) + needed + w.String()
	if o.Language == CUDA {
		code = toCUDA(code)
	}
	return header(s.Program, o, strings.Contains(includes+needed, "<cuda.h>")) + code
}

func header(p *program.Program, o Options, needsDriver bool) string {
	build := "hipcc -std=c++17 -O2 -pthread program.cpp -o program"
	if o.Language == CUDA {
		build = "nvcc -std=c++17 -O2 -arch=native -x cu program.cpp -o program"
	}
	if needsDriver {
		build += " -lcuda"
	}
	// A backslash or a trigraph at the end of a comment would swallow the next line.
	comment := func(text string) string {
		return strings.TrimRight("// "+strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) || r == '\\' || r == '?' {
				return ' '
			}
			return r
		}, text), " ") + "\n"
	}
	var b strings.Builder
	b.WriteString(comment(strings.TrimSpace(o.Title)) + "//\n" + comment("Build: "+build))
	b.WriteString("// Exit code: 0 for PASS, 1 for FAIL, 3 if it cannot run here.\n")
	b.WriteString("// hipstress wrote this file from the program:\n//\n")
	for line := range strings.Lines(p.String()) {
		b.WriteString(comment("  " + line))
	}
	return b.String() + "\n"
}

// helpers returns the first section, and then the sections that the code needs, directly or not.
func helpers(code string, language Language) (includes, needed string) {
	for _, part := range slices.Backward(strings.Split(support, "//: ")[1:]) {
		head, text, _ := strings.Cut(part, "\n")
		switch word, only, _ := strings.Cut(head, " "); {
		case only != "" && only != string(language):
		case word == "includes":
			includes = text
		case mentions(needed, word) || mentions(code, word):
			needed = text + "\n" + needed
		}
	}
	return includes, needed
}

// mentions reports whether the code has a word, other than as the end of a longer name.
func mentions(code, word string) bool {
	for {
		before, after, found := strings.Cut(code, word)
		if !found || strings.TrimRight(before, "_0123456789abcdefghijklmnopqrstuvwxyz") == before {
			return found
		}
		code = after
	}
}

func toCUDA(code string) string {
	code = strings.NewReplacer(
		"hip/hip_runtime.h", "cuda_runtime.h", "hipHostMalloc(", "cudaMallocHost(", "hipHostFree(", "cudaFreeHost(",
		"hipErrorOutOfMemory", "cudaErrorMemoryAllocation", "hipErrorNoBinaryForGpu", "cudaErrorNoKernelImageForDevice",
	).Replace(code)
	return regexp.MustCompile(`\bhip([A-Z])`).ReplaceAllString(code, "cuda$1")
}

func environment(env map[string]string) (code string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		code += fmt.Sprintf("    setenv(%s, %s, 0);\n", quote(name), quote(env[name]))
	}
	return code
}

// quote writes a C string, with every byte that could mean more than itself in octal. That includes the start of
// "hip", which would be taken for one of the runtime's names and translated.
func quote(s string) string {
	var b strings.Builder
	for i, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?`, c) >= 0 || strings.HasPrefix(s[i:], "hip") {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// A writer collects the part of the file that follows the helpers.
type writer struct {
	strings.Builder
	*oracle.Schedule
	depth int
	// families holds the size of each array of objects, or 0 for a single object.
	families map[oracle.Object]int
	// flags holds where each family of flags starts, and modules numbers the modules from 1.
	flags, modules map[string]int
	flagCount      int
	// kernels holds the kernels that each module needs.
	kernels map[int][]string
	// files holds the names of the modules that come from files.
	files map[string]bool
	// logs holds where the log of each replayed check starts.
	logs     map[*oracle.Step]int
	logCount int
}

func newWriter(s *oracle.Schedule) *writer {
	w := &writer{
		Schedule: s,
		families: map[oracle.Object]int{},
		flags:    map[string]int{},
		modules:  map[string]int{},
		kernels:  map[int][]string{},
		files:    map[string]bool{},
		logs:     map[*oracle.Step]int{},
	}
	for _, o := range s.Objects[oracle.PerThreadSlot+1:] {
		size := 0
		if o.Ref.Indexing != program.Plain {
			size = int(o.Ref.Index) + 1
		}
		w.families[family(o)] = max(w.families[family(o)], size)
		if o.Class == program.Module && w.modules[o.Ref.Name] == 0 {
			w.modules[o.Ref.Name] = len(w.modules) + 1
		}
	}
	for op := range s.Program.All() {
		if op.Kind == program.ModuleLoad && op.Detail().Text != "" {
			w.files[op.Ref(program.Module).Name] = true
		}
	}
	for step := range s.All() {
		if runs := s.Replays[step]; runs != nil {
			w.logs[step] = w.logCount
			w.logCount += len(runs)
		}
		module := step.Op.Ref(program.Module).Name
		if !step.Op.Kind.Kernel() || w.files[module] {
			continue
		}
		number := w.modules[module]
		if name, _ := w.kernelOf(step); !slices.Contains(w.kernels[number], name) {
			w.kernels[number] = append(w.kernels[number], name)
		}
	}
	return w
}

func family(o oracle.Object) oracle.Object {
	return oracle.Object{Class: o.Class, Ref: program.Ref{Name: o.Ref.Name}}
}

func (w *writer) linef(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.HasPrefix(text, "}") {
		w.depth--
	}
	if text != "" {
		w.WriteString(strings.Repeat("    ", w.depth) + text)
	}
	w.WriteString("\n")
	if strings.HasSuffix(text, "{") {
		w.depth++
	}
}

func (w *writer) constants(timeout time.Duration) string {
	text := fmt.Sprintf("constexpr int kThreads = %d, kRounds = %d", len(w.Threads), max(w.Program.Rounds, 1))
	for i, count := range []int{w.Checks, w.Stamps, w.flagCount, w.StandIns} {
		if count > 0 {
			text += fmt.Sprintf(", %s = %d", [...]string{"kChecks", "kStamps", "kFlags", "kStandIns"}[i], count)
		}
	}
	text += fmt.Sprintf(";\nconstexpr int64_t kTimeoutNs = %d", timeout)
	if w.Program.MaxLatency > 0 {
		text += fmt.Sprintf(", kMaxLatencyNs = %d", w.Program.MaxLatency)
	}
	return text + ";\nstatic int round_number;\n\n"
}

// types holds the C++ type of each class of object.
var types = [program.NumRoles]string{
	program.Stream:      "hipStream_t",
	program.Event:       "hipEvent_t",
	program.Buffer:      "uint32_t*",
	program.Pool:        "hipMemPool_t",
	program.Module:      "FileModule",
	program.Graph:       "hipGraph_t",
	program.Exec:        "hipGraphExec_t",
	program.Node:        "hipGraphNode_t",
	program.Addresses:   "uint32_t*",
	program.Physical:    "Physical",
	program.Handle:      "Exported",
	program.BarrierName: "Barrier",
	program.SignalName:  "Signal",
}

func (w *writer) declarations() {
	w.linef("// The program.\n")
	if w.hasRoles() {
		w.linef("static SharedBarrier& processes = *in_shared_memory<SharedBarrier>(1);")
	}
	declared := map[oracle.Object]bool{}
	for _, o := range w.Objects[oracle.PerThreadSlot+1:] {
		if f := family(o); !declared[f] {
			declared[f] = true
			w.declare(f)
		}
	}
}

func (w *writer) declare(o oracle.Object) {
	size := w.families[o]
	name := fmt.Sprint(o.Class, "_", o.Ref.Name)
	typeName := types[o.Class]
	shared := w.hasRoles() && (o.Class.Implicit() || o.Class == program.Handle)
	if shared && o.Class == program.BarrierName {
		typeName = "SharedBarrier"
	}
	switch {
	case o.Class == program.Module && !w.files[o.Ref.Name]:
	case o.Class == program.Flag:
		w.flags[o.Ref.Name] = w.flagCount
		w.flagCount += max(size, 1)
	case shared && size > 0:
		w.linef("static %s* %s = in_shared_memory<%[1]s>(%[3]d);", typeName, name, size)
	case shared:
		w.linef("static %s& %s = *in_shared_memory<%[1]s>(1);", typeName, name)
	case size > 0:
		w.linef("static %s %s[%d];", typeName, name, size)
	default:
		w.linef("static %s %s;", typeName, name)
	}
}
