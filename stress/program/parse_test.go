package program

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const clean = `processes 2
rounds 3
max-latency 1.5ms
setup
  stream-create s[0] nonblocking priority=-1
thread worker copies=2
  malloc b[i] 1MiB expect=out-of-memory
  repeat 4
    copy-async b[i]+4KiB b[i+1]+8B per-thread bytes=12B
    fill b[i] null delay=200us
  end
  capture-begin s[0] thread-local
`

func TestTextAsPeopleTypeIt(t *testing.T) {
	for name, text := range map[string]string{
		"clean":       clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"upper case":  strings.ToUpper(clean),
		"tabs":        strings.ReplaceAll(clean, " ", "\t"),
		"errors":      strings.Replace(clean, "out-of-memory", "cudaErrorMemoryAllocation", 1),
		"numbers":     strings.Replace(clean, "out-of-memory", "2", 1),
		"empty lines": strings.ReplaceAll(clean, "\n", "\n\n"),
		"fractions":   strings.NewReplacer("1MiB", "0.0009765625GiB", "repeat 4", "repeat 0x4").Replace(clean),
		"units":       strings.NewReplacer("1MiB", "1048576", "200us", "0.2ms").Replace(clean),
	} {
		if p, err := Parse(text); err != nil || p.String() != clean {
			t.Errorf("%s: got %v, error %v", name, p, err)
		}
	}
}

func TestErrorsNameTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                             "line 1: the program has no operations",
		"device-sync":                                  "line 1: an operation belongs to a thread",
		"thread a\nstream-synk s":                      `operation "stream-synk"; did you mean "stream-sync"?`,
		"thread a\nrecord e":                           "STREAM is missing; the form is `record EVENT STREAM`",
		"thread a\nrecord e, s":                        `"e," is not a name`,
		"thread a\nrecord per-thread s":                "this place takes the name of an event",
		"thread a\nmalloc b $size":                     "$size is neither",
		"thread a\nfree b expect=oom":                  "unknown outcome",
		"thread a\nfor k in 0..3\nstamp":               "line 2: this for has no end",
		"thread a\nstamp\nprocess p":                   "every thread stands below one",
		"process p\nthread a\nstamp\nprocess q":        "has no thread",
		"thread a\nkernel s 1us block=2048":            "out of range",
		"thread a\nmalloc b 64MX":                      `expected a size`,
		"thread a\nmalloc b 1,5MiB":                    "expected a size",
		"thread a\nmalloc b 99999999999TiB":            "out of range; use 0B to",
		"thread a\nspin s 11s":                         "use 0s to 10s",
		"thread a\nspin s 5":                           "has no unit",
		"thread a\nfill b s delay=1s delay=":           "given twice",
		"thread a\nsleep 1s expect=error":              "not an option here",
		"thread a\nfree b[j]":                          "bad index",
		"thread a\nfree b;system()":                    "is not a name",
		"thread a\nrepeat 2\nstamp":                    "line 2: this repeat has no end",
		"thread a\nrepeat 2\nend":                      "has no operations",
		"thread a\nstamp\nend":                         "line 3: end stands alone",
		"thread a\nstamp\nthread a":                    "two threads named a",
		"thread a\nstamp\nsetup":                       "setup comes first",
		"thread a\nrounds 2":                           "above the first thread",
		"rounds 2\nrounds 3":                           "set twice",
		"thread a copies=256\nthread b":                "more than 256 threads",
		"thread a\n" + strings.Repeat("repeat 2\n", 9): "line 10: repeats nest more than 8 deep",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestJSONKeepsLineNumbers(t *testing.T) {
	p, _ := Parse("\n\n\nthread a\n\nstamp")
	data, _ := json.Marshal(p)
	var q Program
	if err := json.Unmarshal(data, &q); err != nil || q.Threads[0].Ops[0].Line != 6 {
		t.Errorf("got %+v, error %v", q, err)
	}
}

func TestEveryKindHasASyntaxOfItsOwn(t *testing.T) {
	seen := map[string]bool{"": true}
	for kind := range NumKinds {
		if seen[kind.String()] {
			t.Errorf("kind %d has no name of its own: give it a row in syntaxes", kind)
		}
		seen[kind.String()] = true
	}
	for role := range NumRoles {
		if role.String() == "" || role != Stream && role.Class() == Stream {
			t.Errorf("role %d needs a row in roles", role)
		}
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, err := Parse("thread t\nmalloc a 4MX\nrepeat none\nfil a s\nend\nrecord e\nstamp")
	var lines []int
	for _, mistake := range err.(Mistakes) { //nolint:errorlint // It is never wrapped.
		lines = append(lines, mistake.Line)
	}
	if !slices.Equal(lines, []int{2, 3, 4, 6}) {
		t.Errorf("got %v", err)
	}
}

func TestCommentsAndRareValuesAreKept(t *testing.T) {
	const text = `# Why.
runtime hip
allow-races
process a
# The producer.
thread t
  # Nearly all.
  malloc b free-64MiB expect=success within=1s  # Slow.
  malloc c 12.5%
  module-load m file=Kernels/My.hsaco
  launch _Z3AddPf s args=b+3B,7,c grid=4x1x2 block=64 shared=1KiB module=m
  copy-2d b c s 3B 7 to-pitch=5B
  copy b c bytes=0B
`
	p, err := Parse(text + "  repeat 2\n    stamp\n  end\n  stamp\n")
	if err != nil || !strings.HasPrefix(p.String(), text) {
		t.Fatalf("got %v, error %v", p, err)
	}
	numbered := p.Clone()
	numbered.Number(1)
	if !reflect.DeepEqual(p, numbered) {
		t.Error("Number and the text form disagree about a line")
	}
}

func TestLoopsAndParams(t *testing.T) {
	lines := strings.Split(`param size 4KiB 1MiB
		thread t
		for k in 0..1
			for s in null per-thread
				fill b${k+1}+${k*4096} $s bytes=$size
			end
		end`, "\n")
	p, err := ParseLines(lines, func(i int) int { return i + 1 }, map[string]string{"size": "1MiB"})
	const want = `thread t
  fill b1 null bytes=1MiB
  fill b1 per-thread bytes=1MiB
  fill b2+4KiB null bytes=1MiB
  fill b2+4KiB per-thread bytes=1MiB
`
	if err != nil || p.String() != want || len(p.Params[0].Values) != 2 {
		t.Errorf("got %v, error %v", p, err)
	}
	bomb := "thread t\nfor a in 0..9999\nfor b in 0..9999\nstamp\nend\nend"
	if _, err := Parse(bomb); err == nil || !strings.Contains(err.Error(), "make more than") {
		t.Errorf("a hundred million lines gave %v", err)
	}
}
