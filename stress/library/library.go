// Command library is hipstress as a shared library, for tracers that live inside the process that they trace:
//
//	go build -buildmode=c-shared -o libhipstress.so ./stress/library
//
// hipstress.h describes its one function.
package main

import "C"

import (
	"unsafe"

	"hipstress/stress/cli"
)

//export hipstress_run
func hipstress_run(argc C.int, argv **C.char) C.int {
	var args []string
	for _, arg := range unsafe.Slice(argv, max(argc, 0)) {
		args = append(args, C.GoString(arg))
	}
	return C.int(cli.RunInHost(args))
}

// A shared library needs a main function, and never calls it.
func main() {}
