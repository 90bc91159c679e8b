package ledger

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

// Empty returns the content of a ledger that no process has joined yet.
func Empty() []byte {
	first := make([]byte, page)
	copy(first, fmt.Sprintf(signature, Version))
	return first
}

// identity is shared by all Writers of a process, so that one which runs several plans appears once.
type identity struct {
	id              uint64
	started         time.Time
	boot, monotonic int64
	threads         atomic.Uint32
}

// self is the calling process's identity.
var self atomic.Pointer[identity]

func init() { BeginRun() }

// BeginRun gives the process a new identity and a new time zero. A program that runs hipstress as a library more
// than once calls it each time, so that a trace of one run is not taken for that of another.
func BeginRun() {
	id := &identity{id: rand.Uint64()}
	// The thread can lose its processor between two readings, so the closest set of several counts.
	closest := time.Duration(1 << 62)
	for range 8 {
		// Linux has had both clocks since 2.6.
		var boot, monotonic unix.Timespec
		before := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &boot)
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic)
		if took := time.Since(before); took < closest {
			closest = took
			id.started = before.Add(took / 2)
			id.boot = boot.Nano()
			id.monotonic = monotonic.Nano()
		}
	}
	self.Store(id)
}

// RunName is the name of an empty range that marks a trace as being of the calling process.
func RunName() string { return (&Process{ID: self.Load().id}).RunName() }

// RunPrefix starts every [RunName].
const RunPrefix = "hipstress run "

// RunName is what [RunName] returned in that process.
func (p *Process) RunName() string { return fmt.Sprintf("%s%016x", RunPrefix, p.ID) }

// Writer is one process's handle on a ledger. It is safe for concurrent use.
type Writer struct {
	process  Process
	identity *identity
	code     loadedCode

	mu   sync.Mutex
	file *os.File
	err  error
	// blank is what is appended for a new chunk: zeros, after the header of the latest one.
	blank []byte
}

// Open joins the ledger in a regular file. It fills in what p says of the process's identity and clocks.
func Open(path string, p Process) (*Writer, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	id := self.Load()
	p.ID = id.id
	p.PID = os.Getpid()
	p.Started = id.started
	p.BootNanos = id.boot
	p.MonotonicNanos = id.monotonic
	for op := range hipc.NumOps {
		p.Ops = append(p.Ops, op.String())
	}
	w := &Writer{process: p, identity: id, file: f, blank: make([]byte, maxChunk)}
	w.describe()
	if w.err != nil {
		return nil, w.Close()
	}
	return w, nil
}

// Close marks the process as finished. It reports whether anything could not be recorded.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.process.Closed = true
		w.describe()
	}
	if err := errors.Join(w.err, w.file.Close()); err != nil {
		return fmt.Errorf("the ledger is incomplete: %w", err)
	}
	return nil
}

// describe appends a chunk that holds the Process. A later one replaces an earlier one.
func (w *Writer) describe() {
	text, err := json.Marshal(w.process)
	if err == nil {
		chunk := make([]byte, pages(headerSize+len(text)))
		w.putHeader(chunk, 0, 0, len(text))
		copy(chunk[headerSize:], text)
		_, err = w.file.Write(chunk)
	}
	w.err = err
}

func (w *Writer) putHeader(chunk []byte, thread, tid uint32, used int) {
	binary.LittleEndian.PutUint32(chunk[atMagic:], magic)
	binary.LittleEndian.PutUint32(chunk[atUsed:], uint32(used))
	binary.LittleEndian.PutUint64(chunk[atProcess:], w.process.ID)
	binary.LittleEndian.PutUint32(chunk[atThread:], thread)
	binary.LittleEndian.PutUint32(chunk[atTID:], tid)
}

// grow appends a chunk and maps it. The chunk is the end of the mapping, which starts on one of the
// system's own pages. It returns nil once the ledger has failed.
func (w *Writer) grow(thread, tid uint32, size int) (mapping []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return nil
	}
	// One appending write claims the space against other processes. It also makes a full disk an error
	// here, which in a sparse file would be a SIGBUS later.
	w.putHeader(w.blank, thread, tid, 0)
	_, w.err = w.file.Write(w.blank[:size])
	if w.err != nil {
		return nil
	}
	var end int64
	end, w.err = w.file.Seek(0, io.SeekCurrent)
	if w.err != nil {
		return nil
	}
	start := (end - int64(size)) &^ int64(os.Getpagesize()-1)
	mapping, err := unix.Mmap(int(w.file.Fd()), start, int(end-start), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		w.err = fmt.Errorf("mapping %s into memory: %w; put the ledger on a local disk", w.file.Name(), err)
	}
	return mapping
}

// pages rounds a size up to whole pages.
func pages(size int) int { return (size + page - 1) &^ (page - 1) }
