package gpu

/*
#cgo CFLAGS: -O2 -Wall
#cgo LDFLAGS: -ldl
#cgo noescape gpu_call
#cgo nocallback gpu_call
#cgo noescape gpu_launch_kernel
#cgo nocallback gpu_launch_kernel
#include <stdlib.h>
#include "binding.h"
*/
import "C"

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

// Exit ends the process through libc's exit. Go's own exit skips C's exit handlers, which is where
// tracers write their records.
func Exit(code int) { onLoaderThread(func() { C.exit(C.int(code)) }) }

// onLoaderThread runs f on the one thread that loads libraries and leaves the process, as a C program's main
// thread does. HIP 6.3 takes a segmentation fault in its exit handler on any other thread that has called it.
func onLoaderThread(f func()) {
	done := make(chan struct{})
	loaderThread() <- func() {
		defer close(done)
		f()
	}
	<-done
}

var loaderThread = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for f := range work {
			f()
		}
	}()
	return work
})

// A library is the loader's handle of a shared object.
type library uintptr

func openLibrary(name string) (library, error) {
	var complaint [1024]byte
	var handle C.uintptr_t
	onLoaderThread(func() { handle = C.gpu_open(chars(cString(name)), chars(complaint[:]), C.int(len(complaint))) })
	if handle == 0 {
		return 0, errors.New(unix.ByteSliceToString(complaint[:]))
	}
	return library(handle), nil
}

func (l library) close() { C.gpu_close(C.uintptr_t(l)) }

func (l library) path() string { return C.GoString(C.gpu_path(C.uintptr_t(l))) }

// symbol returns zero for a name that the library lacks.
func (l library) symbol(name string) uintptr {
	return uintptr(C.gpu_symbol(C.uintptr_t(l), chars(cString(name))))
}

func cString(s string) []byte { return append([]byte(s), 0) }

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

// goString copies a string that the runtime owns.
func goString(p hipc.Ptr) string { return C.GoString(*(**C.char)(unsafe.Pointer(&p))) }

// A target is a resolved function. If context is set, the calling thread needs one of that library's.
type target struct {
	address uintptr
	context library
}

func (t target) c() C.gpu_target {
	return C.gpu_target{address: C.uintptr_t(t.address), library: C.uintptr_t(t.context)}
}

// noContext is the status of a call that was not made, because its thread has no context yet.
const noContext = C.GPU_NO_CONTEXT

// outputs holds what a function wrote through its output parameters, in their order.
type outputs [C.GPU_MAX_OUTPUTS]uint64

// call lays args out as the signature says, and returns the function's result register. If it succeeds
// and binds is set, the thread counts as having a context of that library from then on.
func (t target) call(s signature, binds library, buffer []byte, args []uint64) (int64, outputs) {
	frame := C.gpu_frame{target: t.c(), binds: C.uintptr_t(binds)}
	param := 0
	for _, kind := range []byte(s) {
		switch kind {
		case paramDropped:
			args = args[1:]
			continue
		case paramBuffer:
			frame.buffer_mask |= 1 << param
		case paramOutInt, paramOutFloat, paramOutWord:
			frame.output_mask |= 1 << param
		default:
			frame.params[param] = C.uint64_t(args[0])
			args = args[1:]
		}
		param++
	}
	if len(args) != 0 {
		panic("gpu: more arguments than signature " + string(s) + " takes")
	}
	result := C.gpu_call(&frame, chars(buffer))
	return int64(result), outputs{uint64(frame.outputs[0]), uint64(frame.outputs[1])}
}

// launch queues c's kernel. The target must be the cluster launch if, and only if, c has clusters.
func (t target) launch(c *hipc.Call) int64 {
	l := launchOf(t, c)
	return int64(C.gpu_launch_kernel(&l, (*C.uint64_t)(unsafe.Pointer(&c.Args))))
}

func launchOf(t target, c *hipc.Call) C.gpu_launch {
	return C.gpu_launch{
		target: t.c(), kernel: C.uintptr_t(c.Kernel.Handle), stream: C.uintptr_t(c.Stream),
		grid_x: C.uint32_t(c.Grid.X), grid_y: C.uint32_t(c.Grid.Y),
		block_x: C.uint32_t(c.Block.X), block_y: C.uint32_t(c.Block.Y), cluster: C.uint32_t(c.Cluster),
		grid_z:       C.uint32_t(max(c.GridZ, 1)),
		block_z:      C.uint32_t(max(c.BlockZ, 1)),
		shared_bytes: C.uint32_t(c.SharedBytes),
	}
}

// hostTaskFunction is the address of the C function that carries out a [hipc.HostTask].
func hostTaskFunction() uint64 { return uint64(uintptr(C.gpu_run_host_task)) }

// callbackFunction is the same for a stream callback, which has other parameters.
func callbackFunction() uint64 { return uint64(uintptr(C.gpu_run_callback)) }

// openIPC calls a function that opens another process's handle. One that takes no flags ignores them.
func (t target) openIPC(handle hipc.IPCHandle, flags uint32) (status int64, opened uint64) {
	function := t.c()
	bytes := (*C.gpu_ipc_handle)(unsafe.Pointer(&handle))
	return int64(C.gpu_open_ipc(&function, (*C.uint64_t)(&opened), bytes, C.uint32_t(flags))), opened
}
