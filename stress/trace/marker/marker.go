// Package marker talks to a tracer that is attached to this process: it detects one, names threads, and
// sends ranges through ROCTx or NVTX. It needs neither toolkit, and loads nothing without a tracer.
package marker

/*
#cgo LDFLAGS: -ldl
#include "marker.h"
*/
import "C"

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const roctx = "ROCTx"

// Library connects to the tracer's markers on first use. It returns "ROCTx" or "NVTX", or "" if no
// tracer takes markers.
var Library = sync.OnceValue(func() string {
	switch {
	case C.marker_open_roctx() != 0:
		return roctx
	case C.marker_open_nvtx() != 0:
		return "NVTX"
	default:
		return ""
	}
})

// NameThread names the calling OS thread for tracers, debuggers and top, which shows 15 bytes of it.
func NameThread(name string) {
	text := cString(name)
	// The main thread's name is the process's, by which people find it.
	if tid := unix.Gettid(); tid != os.Getpid() {
		_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0, 0, 0) // A name is only a help.
	}
	if Library() != "" {
		C.marker_name_thread(C.uint32_t(unix.Gettid()), text)
	}
}

// Push opens a range on the calling OS thread.
func Push(name string) {
	if Library() != "" {
		C.marker_push(cString(name))
	}
}

// Pop closes the calling OS thread's innermost range.
func Pop() {
	if Library() != "" {
		C.marker_pop()
	}
}

// Start opens a range that need not nest with others. It returns the id to give to Stop.
func Start(name string) (id uint64) {
	if Library() == "" {
		return 0
	}
	return uint64(C.marker_start(cString(name)))
}

// Stop closes a range that Start opened.
func Stop(id uint64) {
	if Library() != "" {
		C.marker_stop(C.uint64_t(id))
	}
}

// CanPause reports whether the attached tracer can be paused. The runtime must have been loaded.
var CanPause = sync.OnceValue(func() bool {
	if Library() == roctx {
		return C.marker_can_pause_roctx() != 0
	}
	// Nsight Systems either ignores cuProfilerStop or, with --capture-range, ends its report there.
	tracer := Detect().Name
	return tracer != "" && tracer != Nsys && C.marker_can_pause_cuda() != 0
})

// Pause stops the tracer from recording, until Resume. On NVIDIA that holds for the calling thread's device alone.
// Call them only if [CanPause] says so.
func Pause() { C.marker_pause() }

// Resume undoes Pause.
func Resume() { C.marker_resume() }

// PosixThread returns the pthread_t of the calling OS thread.
func PosixThread() uint64 { return uint64(C.marker_posix_thread()) }

// ReclaimSignals makes signals reach Go's handler again. rocprofv3 wraps sigaction, and puts in a handler of its own
// that ends the process before it can drain its work and close the ledger. With the signals back, the process leaves
// through exit, where rocprofv3 writes its trace too.
func ReclaimSignals(signals ...unix.Signal) {
	if Detect().Name != Rocprofv3 {
		return
	}
	for _, signal := range signals {
		// Go has one handler for all signals, and rocprofv3 leaves that of SIGURG alone.
		C.marker_copy_signal_action(C.int(unix.SIGURG), C.int(signal))
	}
}

// cString returns a string in Go's memory, which C may use only during the call. Both libraries copy it.
func cString(s string) *C.char {
	terminated := append([]byte(s), 0)
	return (*C.char)(unsafe.Pointer(&terminated[0]))
}
