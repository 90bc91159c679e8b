package kernels

/*
#cgo CXXFLAGS: -std=c++17 -O3 -g0 -fno-strict-aliasing -fno-exceptions -fno-rtti -Wall
#cgo LDFLAGS: -Wl,--as-needed -static-libgcc
#cgo noescape emu_run
#cgo nocallback emu_run
#include "emulator_api.h"
*/
import "C"

import (
	"fmt"
	"path"

	"hipstress/hipc"
)

func hostImage(module string) (*hipc.Image, error) {
	image := &hipc.Image{Host: map[string]hipc.HostKernel{}}
	for k := C.emu_kernels(); k != nil; k = k.next {
		if path.Base(C.GoString(k.file)) != module+".cpp" {
			continue
		}
		image.Host[C.GoString(k.name)] = hipc.HostKernel{
			Params:     int(k.params),
			MaxThreads: uint64(k.max_threads),
			Run:        func(l *hipc.HostLaunch, first, last uint64) error { return runBlocks(k, l, first, last) },
		}
	}
	if len(image.Host) == 0 {
		return nil, fmt.Errorf("no kernels in a module named %q", module)
	}
	return image, nil
}

func runBlocks(k *C.emu_kernel, l *hipc.HostLaunch, first, last uint64) error {
	launch := C.emu_launch{
		grid_x: C.uint32_t(l.Grid.X), grid_y: C.uint32_t(l.Grid.Y),
		block_x: C.uint32_t(l.Block.X), block_y: C.uint32_t(l.Block.Y),
		cluster: C.uint32_t(max(l.Cluster, 1)), warp_size: C.uint32_t(l.WarpSize), units: C.uint32_t(l.Units),
	}
	for i, arg := range l.Args {
		launch.args[i] = C.uint64_t(arg)
	}
	if C.emu_run(k, &launch, C.uint64_t(first), C.uint64_t(last)) != 0 {
		return &hipc.Error{
			Call: hipc.OpLaunch.String(),
			Code: hipc.CodeOutOfMemory,
			Text: "no memory for the stacks of emulated threads",
		}
	}
	return nil
}
