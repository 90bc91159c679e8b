package supervise

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hipstress/stress/display"
)

// crashLog passes a worker's output on, line by line, until Go's account of a signal in C code begins.
// That is hundreds of lines about goroutines, of which the report keeps what matters.
type crashLog struct {
	out     io.Writer
	partial []byte
	// writes is odd while a line is on its way to out, and seen is its value at the watchdog's last look.
	writes atomic.Uint64
	seen   uint64
	// recent holds the last lines before any such account, where a runtime says why it aborts.
	recent []string
	signal string
	// where gives the faulting instruction and address, and goroutine is the one whose call faulted.
	where     string
	goroutine uint64
	// panicked is the first line of a failure in Go code.
	panicked string
	// starved is a line which shows that the host refused a thread or memory.
	starved string
}

// starvation is how Go and C++ say, as they abort, that the host has refused a thread or memory.
var starvation = []string{
	"runtime/cgo: pthread_create failed",
	"runtime: failed to create new OS thread",
	"fatal error: runtime: out of memory",
	"fatal error: out of memory",
	"terminate called after throwing an instance of 'std::bad_alloc'",
}

var cSignal = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(SIG[A-Z]+): [a-z]`) })

func (l *crashLog) Write(p []byte) (int, error) {
	const longestLine = 64 << 10
	for line := range bytes.Lines(p) {
		l.partial = append(l.partial, line...)
		if line[len(line)-1] == '\n' || len(l.partial) > longestLine {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *crashLog) flush() {
	const keep = 5
	line := string(l.partial)
	l.partial = l.partial[:0]
	if line == "" {
		return
	}
	if l.signal != "" {
		if l.where == "" && strings.HasPrefix(line, "PC=") {
			l.where = strings.TrimSpace(line)
		} else if l.goroutine == 0 {
			_, _ = fmt.Sscanf(line, "goroutine %d", &l.goroutine)
		}
		return
	}
	if m := cSignal().FindStringSubmatch(line); m != nil && l.panicked == "" {
		l.signal = m[1]
		return
	}
	if l.out != nil {
		l.writes.Add(1)
		_, _ = io.WriteString(l.out, line) // Losing it must not stop the worker.
		l.writes.Add(1)
	}
	line = display.Clip(strings.TrimSpace(line), 300)
	if l.panicked == "" && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		l.panicked = line
	}
	if slices.ContainsFunc(starvation, func(start string) bool { return strings.HasPrefix(line, start) }) {
		l.starved = line
	}
	l.recent = append(l.recent[max(len(l.recent)+1-keep, 0):], line)
}

// heldUp reports whether a line has been waiting for its reader since the last call. A runtime that logs
// then waits too, which is no hang.
func (l *crashLog) heldUp() bool {
	before := l.seen
	l.seen = l.writes.Load()
	return l.seen == before && l.seen%2 == 1
}
