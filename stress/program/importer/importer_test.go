package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"hipstress/stress/program"
)

// hipLog writes a log as HIP does. Each line of the script is "THREAD FUNCTION ARGUMENTS [= RESULT]". A result of ...
// leaves the call open, and a later line "THREAD FUNCTION returns" ends it.
func hipLog(script string) string {
	var log strings.Builder
	micros := 1000
	write := func(thread, message string) {
		micros += 10
		fmt.Fprintf(
			&log,
			":3:hip_api.cpp              :12  : %010d us: [pid:77 tid: 0x7f%s] %s\n",
			micros,
			thread,
			message,
		)
	}
	for line := range strings.Lines(script) {
		text, result, _ := strings.Cut(strings.TrimSpace(line), " = ")
		words := strings.Fields(text)
		if len(words) == 0 {
			continue
		}
		if !slices.Contains(words, "returns") {
			write(words[0], fmt.Sprintf("\x1b[32m %s ( %s ) \x1b[0m", words[1], strings.Join(words[2:], ", ")))
		}
		switch {
		case result == "...":
		case strings.HasPrefix(result, "hipError"):
			write(words[0], words[1]+": Returned "+result+" : ")
		default:
			write(words[0], words[1]+": Returned hipSuccess : "+result)
		}
	}
	return log.String()
}

func importLog(t testing.TB, log string, last int) *Imported {
	t.Helper()
	var reader LogReader
	if err := reader.Read(strings.NewReader(log)); err != nil {
		t.Fatal(err)
	}
	recording, err := Choose(reader.Recordings(), "")
	if err != nil {
		t.Fatal(err)
	}
	imported, err := Import(recording, last)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

func expectProgram(t *testing.T, got *program.Program, want string) {
	t.Helper()
	lines := func(text string) []string {
		var kept []string
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if line != "" && line != "runtime hip" && line != "allow-races" {
				kept = append(kept, line)
			}
		}
		return kept
	}
	if !slices.Equal(lines(got.String()), lines(want)) {
		t.Errorf("got\n%s", got)
	}
}

const launch = " hipLaunchKernel 0x1 {4,2,1} {64,1,1} 0x2 512 "

var pipeline = `
	a hipGetDevice 0x1 = 0
	a hipStreamCreateWithPriority 0x1 1 -1 = stream:0x50
	a hipMalloc 0x1 4096 = 0x9000: duration: 9 us
	a hipMalloc 0x1 99999999999999 = hipErrorOutOfMemory
	a hipMemPrefetchAsync 0x9000 64 0 stream:0x50
` + strings.Repeat(`
	a hipEventCreateWithFlags 0x1 2 = event:0x60
	a hipMemcpyAsync 0x9010 0x7ffd0000 100 hipMemcpyHostToDevice stream:0x50
	a`+launch+`stream:0x50
	a hipEventRecord event:0x60 stream:0x50
	a hipEventQuery event:0x60 = hipErrorNotReady
	a hipEventQuery event:0x60
	a hipEventDestroy event:0x60
`, 5) + `
	a hipStreamSynchronize stream:<null> = ...
`

const pipelineProgram = `
	setup
	malloc-pageable pageable1 100B
	thread t0
	stream-create stream0 nonblocking priority=-1
	malloc buffer0 4KiB
	repeat 5
	event-create event0 no-timing
	copy-async buffer0+16B pageable1 stream0 bytes=100B
	kernel stream0 20us grid=4x2 block=64 shared=512B
	record event0 stream0
	event-poll event0
	event-destroy event0
	end
	stream-sync null  # this call never returned`

func TestALogBecomesItsCalls(t *testing.T) {
	imported := importLog(t, hipLog(pipeline), 0)
	expectProgram(t, imported.Program, pipelineProgram)
	a := &imported.Account
	if a.Calls != 41 || a.Questions != 1 || a.Kept() != 38 || len(a.Dropped()) != 2 || len(imported.Unreturned) != 1 {
		t.Errorf("%+v, dropped %v", imported, a.Dropped())
	}
}

func TestALogAsItReallyArrives(t *testing.T) {
	clean := hipLog(pipeline)
	eachLine := func(change func(string) string) string {
		var changed strings.Builder
		for line := range strings.Lines(clean) {
			changed.WriteString(change(line))
		}
		return changed.String()
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	levelThree := strings.ReplaceAll(clean, "[pid:77 tid: 0x7fa]", "")
	for name, log := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          utf16,
		"pasted":          strings.ReplaceAll(clean, "\x1b", "\ufffd"),
		"no colours":      strings.NewReplacer("\x1b[32m", "", "\x1b[0m", "").Replace(clean),
		"level 3":         levelThree,
		"older ids":       strings.ReplaceAll(clean, "[pid:77 tid: 0x", "[pid:77    tid:0x"),
		"kubectl":         eachLine(func(line string) string { return "2027-01-04T10:00:00.1Z " + line }),
		"a progress bar":  eachLine(func(line string) string { return "\r 40%|####  | 3 us: a step" + "\n" + line }),
		"a glued line":    eachLine(func(line string) string { return "loss 0.3, 12 us: ok" + line }),
		"a very long one": strings.Repeat("x", 3<<20) + "\n" + clean,
		"cut off":         clean + ":3:hip_api.cpp :12 : 0000009000 us: [pid:77 tid: 0x7fb]  hipMalloc ( 0x1, 40",
		"a quieter rank":  strings.ReplaceAll(hipLog("a hipDeviceSynchronize"), "pid:77", "pid:78") + clean,
		"labelled ranks": strings.ReplaceAll("\n"+strings.TrimSpace(levelThree), "\n", "\n 1: ") +
			"\n 0: :3:hip_api.cpp :12 : 0000009000 us:  hipSetDevice ( 0 )" +
			"\n 0: :3:hip_api.cpp :12 : 0000009001 us:  hipSetDevice: Returned hipSuccess : ",
	} {
		t.Run(name, func(t *testing.T) { expectProgram(t, importLog(t, log, 0).Program, pipelineProgram) })
	}
}

func TestThreadsAreOrderedOnlyWhereTheyShareAnObject(t *testing.T) {
	expectProgram(t, importLog(t, hipLog(`
		a hipStreamCreate 0x1 = 0x50
		b hipStreamCreate 0x1 = 0x51
		a hipEventCreate 0x1 = 0x60
		a hipEventRecord 0x60 0x50
		a hipStreamSynchronize 0x50 = ...
		b hipStreamWaitEvent 0x51 0x60 0
		b hipStreamSynchronize 0x51
		a hipStreamSynchronize returns
		a hipStreamDestroy 0x51
	`), 0).Program, `
		thread t0
		stream-create stream0
		signal t0_to_t1
		event-create event0
		record event0 stream0
		signal t0_to_t1
		stream-sync stream0
		await t1_to_t0
		stream-destroy stream1
		thread t1
		await t0_to_t1
		stream-create stream1
		await t0_to_t1
		wait stream1 event0
		stream-sync stream1
		signal t1_to_t0`)
}

const captured = `
	a hipStreamCreateWithFlags 0x1 1 = 0x50
	a hipMalloc 0x1 1024 = 0x9000
	a hipMalloc 0x1 2048 = 0xa000
	a hipStreamBeginCapture 0x50 1
	a hipMemsetAsync 0x9000 7 1024 0x50
	a hipStreamEndCapture 0x50 0x1
	a hipGraphInstantiateWithFlags 0x1 0x70 0 = 0x80
	a hipMemset 0xa000 0 2048
	a hipGraphLaunch 0x80 0x50
	a hipStreamSynchronize 0x50
`

func TestTheLastCallsComeWithWhatTheyUse(t *testing.T) {
	expectProgram(t, importLog(t, hipLog(captured), 2).Program, `
		setup
		stream-create stream0 nonblocking
		malloc buffer0 1KiB
		capture-begin stream0 thread-local
		memset-async buffer0 7 stream0 bytes=1KiB
		capture-end graph0 stream0
		graph-instantiate exec0 graph0
		thread t0
		graph-launch exec0 stream0
		stream-sync stream0`)
}

// Whichever lines of a log are left, and however few calls are asked for, the result is a valid program that
// accounts for every call.
func TestAnyPartOfALogImports(t *testing.T) {
	lines := slices.Collect(strings.Lines(hipLog(captured + strings.ReplaceAll(pipeline, "\ta ", "\tb "))))
	for from := range len(lines) - 1 {
		for to := from + 1; to <= len(lines); to += 7 {
			log := strings.Join(lines[from:to], "") + hipLog("c hipDeviceSynchronize")
			imported := importLog(t, log, (from+to)%9)
			if _, err := program.Parse(imported.Program.String()); err != nil || imported.Account.Kept() < 1 {
				t.Fatalf("lines %d to %d: %v, %+v", from, to, err, imported.Account)
			}
		}
	}
}

func unfolded(ops []program.Op) (numbers []symbol) {
	for _, op := range ops {
		if op.Kind != program.Repeat {
			numbers = append(numbers, symbol(op.Number))
			continue
		}
		numbers = append(numbers, slices.Repeat(unfolded(op.Body), op.Number)...)
	}
	return numbers
}

func letters(n int) *alphabet {
	a := &alphabet{}
	for i := range n {
		a.add(program.Op{Kind: program.Sleep, Number: i})
	}
	return a
}

func TestFoldingChangesNoCall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var symbols []symbol
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			for _, letter := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 6).Draw(t, "more") {
				symbols = append(symbols, symbol(letter))
			}
			from := rapid.IntRange(0, len(symbols)-1).Draw(t, "from")
			symbols = append(symbols, slices.Repeat(symbols[from:], rapid.IntRange(0, 2).Draw(t, "again"))...)
		}
		a := letters(4)
		folded := a.fold(symbols, 3)
		if !slices.Equal(unfolded(a.ops(folded)), symbols) || a.depth(folded) > 3 {
			t.Fatalf("%v became %v", symbols, a.ops(folded))
		}
	})
}

func TestALongTurnFolds(t *testing.T) {
	var turn []symbol
	for i := range 5000 {
		turn = append(turn, symbol(i*i%1009%50))
	}
	a := letters(50)
	folded := program.Program{
		Threads: []program.Thread{{Ops: a.ops(a.fold(slices.Repeat(turn, 20), program.MaxNesting))}},
	}
	if folded.Len() > 2*len(turn) {
		t.Errorf("20 turns of %d calls became %d lines", len(turn), folded.Len())
	}
}

func BenchmarkMillionCalls(b *testing.B) {
	var script strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&script, "%x hipLaunchKernel 0x1 {%d,1,1} {64,1,1} 0x2 0 0x5%d\n", 10+i/1000%2, 1+i*i%100_003, i%4)
	}
	log := hipLog(script.String())
	for b.Loop() {
		importLog(b, log, 0)
	}
}
