package simnode

// #include <stdint.h>
import "C"

import (
	"maps"
	"sync"
	"unsafe"

	"hipstress/hipc"
)

// args are the parameters of a call, as the registers and the stack held them.
type args [10]uint64

// A function is one of a library's. It returns the library's status, where 0 is success.
type function func(a *args) uint64

var functions = sync.OnceValue(func() map[string]function {
	all := hipFunctions()
	maps.Copy(all, cudaFunctions())
	maps.Copy(all, nvmlFunctions())
	return all
})

// simnodeServe carries out a call to any of the stand-in libraries.
//
//export simnodeServe
func simnodeServe(name *C.char, words *C.uint64_t) C.uint64_t {
	return C.uint64_t(functions()[C.GoString(name)]((*args)(unsafe.Pointer(words))))
}

// int returns a parameter of 32 bits, whose register may hold anything above them.
func (a *args) int(i int) int { return int(int32(a[i])) }

func (a *args) text(i int) string { return C.GoString(&hipc.View[C.char](a[i], 1)[0]) }

// at returns the value that a pointer of the caller's points to.
func at[T any](pointer uint64) *T { return &hipc.View[T](pointer, 1)[0] }

// putText writes a string that ends in a zero byte to the caller's buffer.
func putText(pointer uint64, text string) {
	copy(hipc.View[byte](pointer, uint64(len(text)+1)), text+"\x00")
}

// staticText returns the address of a string that lasts as long as the process.
func staticText(text string) uint64 { return uint64(uintptr(unsafe.Pointer(C.CString(text)))) }

func oneIf(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}
