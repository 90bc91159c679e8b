// Package ledger stores every runtime call of a run: the ground truth for checking a tracer.
//
// A ledger is a sequence of chunks, each starting on a multiple of 4 KiB. A chunk belongs to one thread,
// which maps it into memory and writes entries straight into the page cache. So threads and processes
// share no lock, and what was written survives any death of the process, the call in flight included.
package ledger

import (
	"time"

	"hipstress/hipc"
)

// Version is the version of the file. Version 1 lacks the tags from tagFacts on and the fields from fieldGridZ on,
// so the same code reads it.
const Version = 2

// linesVersion is the version of what [Print] writes. New keys leave it as it is.
const linesVersion = 1

// TimedSuffix ends the name of a kernel that runs for as many nanoseconds as its second argument says.
const TimedSuffix = "_timed"

// The first page holds this line, with the version, and zeros.
const signature = "hipstress ledger %d\n"

const (
	page     = 4 << 10
	maxChunk = 256 << 10
	// maxName bounds the name of a kernel, range or thread, so that any entry fits in one page.
	maxName = 1 << 10
	// maxEntry bounds an entry without its name.
	maxEntry = 256
)

// A chunk's header, as offsets of little-endian numbers.
const (
	atMagic    = 0  // 32 bits
	atUsed     = 4  // 32 bits: the bytes after the header that are complete
	atProcess  = 8  // 64 bits: Process.ID
	atThread   = 16 // 32 bits: counts the process's threads from 1. Thread 0 holds a Process as JSON
	atTID      = 20 // 32 bits
	headerSize = 24

	magic = 0x4b4e4843
)

// An entry starts with a tag. A tag below these is an index into Process.Ops, and starts a call: the
// time since the thread's previous entry, a mask of the fields that have changed, and those fields. Once
// the call has returned there follow its duration, its error code and its result. All are varints.
const (
	tagKernel      = 0xf0 + iota // A name, which gets the thread's next kernel number.
	tagThread                    // The thread's name.
	tagBegin                     // The time and a name.
	tagEnd                       // The time.
	tagFacts                     // The KernelFacts of the latest kernel, as JSON in the form of a name.
	tagPosixThread               // The thread's pthread_t.
	tagStart                     // The time and a name.
	tagStop                      // The time, and the number of the range among all of the thread's, from 0.
	tagPause                     // The time.
	tagResume                    // The time.
)

// The fields of a call. A launch sets the stream, those from the kernel to the nanoseconds, and the last three. Any
// other call sets the stream and the rest. A field that a call does not set keeps its value, so that it need not be
// written again.
const (
	fieldStream = iota
	fieldObject // An event, a graph or its instance.
	fieldKernel
	fieldGridX
	fieldGridY
	fieldBlockX
	fieldBlockY
	fieldCluster
	fieldNanos
	fieldBytes
	fieldKind
	fieldDevice
	fieldSrcDevice
	fieldEndEvent
	fieldGridZ
	fieldBlockZ
	fieldSharedBytes
	numFields
)

// codeUnknown stands for a failure that has no number from the runtime.
const codeUnknown hipc.Code = 999

// Process describes one process that wrote to a ledger.
type Process struct {
	// ID is random, so it tells runs apart where process numbers repeat, as they do in containers.
	ID       uint64      `json:"id,string"`
	PID      int         `json:"pid"`
	Scenario string      `json:"scenario"`
	Seed     uint64      `json:"seed"`
	System   hipc.System `json:"system"`
	// Tracer names the tracer that was attached, and Requested what it was told to record.
	Tracer    string   `json:"tracer,omitempty"`
	Requested []string `json:"requested,omitempty"`
	// Markers names the library that the ranges were also sent to.
	Markers string `json:"markers,omitempty"`
	// InHost is set if hipstress ran as a library, in a program that may use the GPU before and after it.
	InHost bool `json:"in_host,omitempty"`

	// Times in the ledger are nanoseconds since Started, when CLOCK_BOOTTIME read BootNanos.
	Started   time.Time `json:"started"`
	BootNanos int64     `json:"boottime_ns"`
	// MonotonicNanos is what CLOCK_MONOTONIC read then. It is zero in a ledger of version 1.
	MonotonicNanos int64 `json:"monotonic_ns,omitempty"`
	// Closed is set once the process has finished in good order.
	Closed bool     `json:"closed"`
	Ops    []string `json:"ops,omitempty"`

	Threads []*Thread `json:"-"`
}
