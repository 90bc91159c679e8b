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

	"hipstress/stress/internal/display"
)

// crashLog passes a worker's output on, line by line, until Go's dump for a fatal signal begins.
// That is hundreds of lines about goroutines, of which the log keeps what matters.
type crashLog struct {
	out     io.Writer
	partial []byte
	// writes is odd while a line is on its way to out, and seen is its value at the watchdog's last look.
	writes atomic.Uint64
	seen   uint64
	// recent holds the last lines before any dump, where a runtime says why it aborts.
	recent []string
	// mu guards recent, which is also read while the worker runs.
	mu sync.Mutex
	// panicked is the first line of a failure in Go code.
	panicked string
	// starved is a line which shows that the host refused a thread or memory.
	starved string

	// The rest comes from the dump. Where gives the faulting instruction and address, and goroutine is the one
	// whose call faulted.
	signal    string
	where     string
	goroutine uint64
	// sentByKill is set if another process sent the signal.
	sentByKill bool
	// inForeignCode is set if the signal came in a call of C code, such as a runtime's.
	inForeignCode bool
}

// starvation is how Go and C++ begin to say, as they abort, that the host has refused a thread or memory.
var starvation = []string{
	"runtime/cgo: ",
	"runtime: failed to create new OS thread",
	"runtime: out of memory",
	"runtime: cannot allocate",
	"fatal error: runtime: out of memory",
	"fatal error: runtime: cannot allocate",
	"fatal error: out of memory",
	"fatal error: failed to reserve",
	"terminate called after throwing an instance of 'std::bad_alloc'",
}

var dumpStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(SIG[A-Z]+): [a-z]`) })

func (l *crashLog) Write(p []byte) (int, error) {
	const longestLine = 64 << 10
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(l.partial) > longestLine {
			l.flush()
		}
	}
	return len(p), nil
}

// flush takes what has been written so far as a whole line.
func (l *crashLog) flush() {
	line := string(l.partial)
	l.partial = l.partial[:0]
	if line == "" {
		return
	}
	if l.signal != "" {
		l.readDump(line)
		return
	}
	if match := dumpStart().FindStringSubmatch(line); match != nil && l.panicked == "" {
		l.signal = match[1]
		return
	}
	if l.out != nil {
		l.writes.Add(1)
		_, _ = io.WriteString(l.out, line) // Losing it must not stop the worker.
		l.writes.Add(1)
	}
	l.remember(line)
}

func (l *crashLog) readDump(line string) {
	switch {
	case l.where == "" && strings.HasPrefix(line, "PC="):
		l.where = strings.TrimSpace(line)
		l.sentByKill = slices.Contains(strings.Fields(line), "sigcode=0") // Code 0 is SI_USER.
	case strings.HasPrefix(line, "signal arrived during cgo execution"):
		l.inForeignCode = true
	case l.goroutine == 0:
		_, _ = fmt.Sscanf(line, "goroutine %d", &l.goroutine)
	}
}

func (l *crashLog) remember(line string) {
	const keptLines, keptLength = 200, 300
	line = display.Clip(strings.TrimSpace(line), keptLength)
	if l.panicked == "" && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		l.panicked = line
	}
	if slices.ContainsFunc(starvation, func(start string) bool { return strings.HasPrefix(line, start) }) {
		l.starved = line
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = append(l.recent, line)
	if len(l.recent) > keptLines {
		l.recent = l.recent[1:]
	}
}

// tail returns the last lines that the worker has printed.
func (l *crashLog) tail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	colour := regexp.MustCompile("\x1b\\[[0-9;]*m") // HIP colours its log even in a pipe.
	var lines []string
	for _, line := range l.recent {
		lines = append(lines, colour.ReplaceAllString(line, ""))
	}
	return lines
}

// heldUp reports whether a line has been waiting for its reader since the last call. A runtime that logs
// then waits too, which is no hang.
func (l *crashLog) heldUp() bool {
	before := l.seen
	l.seen = l.writes.Load()
	return l.seen == before && l.seen%2 == 1
}
