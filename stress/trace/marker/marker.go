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

// Library connects to the tracer's markers on first use. It returns "ROCTx" or "NVTX", or "" if no
// tracer takes markers.
var Library = sync.OnceValue(func() string {
	switch {
	case C.marker_open_roctx() != 0:
		return "ROCTx"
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

// cString returns a string in Go's memory, which C may use only during the call. Both libraries copy it.
func cString(s string) *C.char {
	terminated := append([]byte(s), 0)
	return (*C.char)(unsafe.Pointer(&terminated[0]))
}
