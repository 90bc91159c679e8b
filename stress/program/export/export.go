// Package export writes a program as one standalone C++ file, with the same calls and checks.
package export

import (
	_ "embed"
	"fmt"
	"maps"
	"math/bits"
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
// after it has that word.
//
//go:embed support.cpp.txt
var support string

// Source returns the C++ file.
func Source(s *oracle.Schedule, o Options) string {
	w := newWriter(s)
	w.declarations()
	for first := 0; first < len(s.Threads); first += s.Threads[first].Source.Copies {
		w.thread(s.Threads[first : first+s.Threads[first].Source.Copies])
	}
	w.main(o.Env)
	includes, needed := helpers(w.String())
	code := includes + "\n" + w.constants(s.Patience(o.Timeout)) + needed + w.String()
	if o.Language == CUDA {
		code = toCUDA(code)
	}
	return header(s.Program, o) + strings.Replace(code, envMarker, environment(o.Env), 1)
}

func header(p *program.Program, o Options) string {
	build := "hipcc -std=c++17 -O2 -pthread program.cpp -o program"
	if o.Language == CUDA {
		build = "nvcc -std=c++17 -O2 -arch=native -x cu program.cpp -o program"
	}
	// A backslash or a trigraph at the end of a comment would swallow the next line.
	title := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == '\\' || r == '?' {
			return ' '
		}
		return r
	}, o.Title)
	text := "// " + strings.TrimSpace(title) + "\n//\n// Build: " + build + "\n" +
		"// Exit code: 0 for PASS, 1 for FAIL, 3 if it cannot run here.\n" +
		"// hipstress wrote this file from the program:\n//\n"
	return text + "//   " + strings.ReplaceAll(strings.TrimSuffix(p.String(), "\n"), "\n", "\n//   ") + "\n\n"
}

// helpers returns the first section, and then the sections that the code needs, directly or not.
func helpers(code string) (includes, needed string) {
	for _, part := range slices.Backward(strings.Split(support, "//: ")[1:]) {
		switch word, text, _ := strings.Cut(part, "\n"); {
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

// envMarker holds the place of the user's own text while the runtime's names are translated.
const envMarker = "<environment>"

func environment(env map[string]string) (code string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		code += fmt.Sprintf("    setenv(%s, %s, 0);\n", quote(name), quote(env[name]))
	}
	return code
}

// quote writes a C string, with every byte that could mean more than itself in octal.
func quote(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?`, c) >= 0 {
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
}

func newWriter(s *oracle.Schedule) *writer {
	w := &writer{
		Schedule: s,
		families: map[oracle.Object]int{},
		flags:    map[string]int{},
		modules:  map[string]int{},
		kernels:  map[int][]string{},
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
		module := w.modules[op.Ref(program.Module).Name]
		if op.Kind.Kernel() && !slices.Contains(w.kernels[module], kernelName(op.Kind)) {
			w.kernels[module] = append(w.kernels[module], kernelName(op.Kind))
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
	for i, count := range []int{w.Checks, w.Stamps, w.flagCount} {
		if count > 0 {
			text += fmt.Sprintf(", %s = %d", [...]string{"kChecks", "kStamps", "kFlags"}[i], count)
		}
	}
	text += fmt.Sprintf(";\nconstexpr int64_t kTimeoutNs = %d", timeout)
	if w.Program.MaxLatency > 0 {
		text += fmt.Sprintf(", kMaxLatencyNs = %d", w.Program.MaxLatency)
	}
	return text + ";\nstatic int round_number;\n\n"
}

func (w *writer) declarations() {
	types := map[program.Role]string{
		program.Stream:      "hipStream_t",
		program.Event:       "hipEvent_t",
		program.Buffer:      "uint32_t*",
		program.Pool:        "hipMemPool_t",
		program.Graph:       "hipGraph_t",
		program.Exec:        "hipGraphExec_t",
		program.BarrierName: "Barrier",
	}
	w.linef("// The program.\n")
	declared := map[oracle.Object]bool{}
	for _, o := range w.Objects[oracle.PerThreadSlot+1:] {
		f := family(o)
		switch size := w.families[f]; {
		case declared[f] || o.Class == program.Module:
		case o.Class == program.Flag:
			w.flags[o.Ref.Name] = w.flagCount
			w.flagCount += max(size, 1)
		case size > 0:
			w.linef("static %s %s_%s[%d];", types[o.Class], o.Class, o.Ref.Name, size)
		default:
			w.linef("static %s %s_%s;", types[o.Class], o.Class, o.Ref.Name)
		}
		declared[f] = true
	}
}

func (w *writer) main(env map[string]string) {
	w.linef("")
	w.linef("int main() {")
	if len(env) > 0 {
		w.WriteString(envMarker)
	}
	if w.Program.Processes > 1 {
		w.linef("fork_processes(%d);", w.Program.Processes)
	}
	w.linef("std::thread(watchdog).detach();")
	w.prologue()
	w.linef("for (; round_number < kRounds; round_number++) {")
	if strings.Contains(w.String(), "data(") {
		w.linef("salt = uint32_t(getpid()) * 2654435761u + round_number * 40503u;  // for Data")
	}
	w.startThreads()
	if w.Unobserved {
		w.epilogue(w.Settle)
	}
	w.verify()
	if w.Program.Rounds > 1 && len(w.Settle)+len(w.Release) > 0 {
		w.linef("if (round_number == kRounds - 1) break;")
		if !w.Unobserved {
			w.epilogue(w.Settle)
		}
		w.epilogue(w.Release)
	}
	w.linef("}")
	w.linef(`std::puts("PASS");`)
	w.linef("std::fflush(stdout);")
	w.linef("enter(__LINE__);  // The runtime's exit handlers can hang too.")
	w.linef("}")
}

// prologue makes the only calls that the program does not name: those that its kernels need.
func (w *writer) prologue() {
	for devices := w.KernelDevices; devices != 0; {
		device := bits.Len64(devices) - 1
		devices &^= 1 << device
		if w.KernelDevices != 1 {
			w.linef("CALL(hipSetDevice(%d));", device)
		}
		w.linef("%s", w.load(0))
	}
	if w.KernelDevices > 1 && w.KernelDevices&1 == 0 {
		w.linef("CALL(hipSetDevice(0));")
	}
	for i, count := range []int{w.Checks, w.flagCount} {
		if name := [...]string{"results", "flags"}[i]; count > 0 {
			w.linef("CALL(hipHostMalloc(&%s, %d * sizeof *%[1]s));", name, count)
			w.linef("std::memset((void*)%s, 0, %d * sizeof *%[1]s);", name, count)
		}
	}
}

// load returns the statements that load a module's kernels.
func (w *writer) load(module int) string {
	kernels := w.kernels[module]
	if len(kernels) == 0 {
		kernels = []string{"spin"}
	}
	var statements []string
	for _, kernel := range kernels {
		statements = append(statements, fmt.Sprintf("CALL(load(%s<%d>));", kernel, module))
	}
	return strings.Join(statements, " ")
}

func (w *writer) startThreads() {
	threads := w.Threads
	if threads[0].Source.Name == program.SetupThread {
		w.linef("std::thread([] { self = 0, body_setup(); }).join();")
		threads = threads[1:]
	}
	w.linef("std::vector<std::thread> threads;")
	w.linef("Barrier start;")
	for i := 0; i < len(threads); i += threads[i].Source.Copies {
		source := threads[i].Source
		first := i + len(w.Threads) - len(threads)
		if source.Copies == 1 {
			const start = "threads.emplace_back([&] { self = %d, start.meet(%d), body_%s(); });"
			w.linef(start, first, len(threads), source.Name)
			continue
		}
		const start = "    threads.emplace_back([&, i] { self = %d + i, start.meet(%d), body_%s(i); });"
		w.linef("for (int i = 0; i < %d; i++)", source.Copies)
		w.linef(start, first, len(threads), source.Name)
	}
	w.linef("for (std::thread& t : threads) t.join();")
}

func (w *writer) epilogue(steps []oracle.Step) {
	for i := range steps {
		w.statement(&site{op: steps[i].Op, steps: []*oracle.Step{&steps[i]}, copies: 1})
	}
}

func (w *writer) verify() {
	if w.Checks > 0 {
		w.linef("verify_checks();")
	}
	if w.flagCount > 0 {
		w.linef("report_flags();")
	}
	if w.Stamps == 0 {
		return
	}
	w.linef("verify_stamps(%d, {", w.StampsDue)
	for _, r := range orderRuns(w.Order) {
		w.linef("{%d, %d, %d, %d, %d},", r.first, r.second, r.count, r.firstStep, r.secondStep)
	}
	w.linef("});")
}
