package gpu

/*
#cgo noescape gpu_launch_registered
#cgo nocallback gpu_launch_registered
#include "registered.h"
*/
import "C"

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"hipstress/hipc"
)

// This file launches kernels as a compiled program does. Its start-up code registers a fat binary, and a host address
// for each kernel, and <<<>>> then gives that address to hipLaunchKernel or cudaLaunchKernel. HIP has these functions
// in its one library. CUDA has them in its runtime library, which is optional here.

var cudaRuntime = companion{
	title:    "CUDA's runtime library",
	variable: "HIPSTRESS_CUDART_LIBRARY",
	sonames:  []string{"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"},
	wheel:    "cuda_runtime",
}

// runtimeAPI is the state of launching through the runtime API.
type runtimeAPI struct {
	once sync.Once
	// absent says why the API cannot be used.
	absent error
	// prefix is "hip" or "cuda", with which the two vendors' functions differ and in nothing else.
	prefix  string
	library library
	launch  C.gpu_registered_calls

	mu sync.Mutex
	// stubs gives the host address of each image's first kernel. Those of the others follow it, one byte apart.
	stubs map[*hipc.Image]hipc.Ptr
}

var runtimeAPIFunctions = []string{
	"__%sRegisterFatBinary", "__%sRegisterFunction", "__%sPushCallConfiguration", "__%sPopCallConfiguration",
	"%sLaunchKernel", "%sFuncGetAttributes", "%sGetErrorString", "%sRuntimeGetVersion",
}

// function returns the address of a function, whose name has %s in place of the vendor's prefix.
func (api *runtimeAPI) function(pattern string) uintptr {
	return api.library.symbol(fmt.Sprintf(pattern, api.prefix))
}

func (b *backend) openRuntimeAPI() {
	api := &b.runtimeAPI
	api.prefix = b.name
	api.stubs = map[*hipc.Image]hipc.Ptr{}
	if b.contexts {
		api.absent = b.openCompanion(cudaRuntime, b.adoptRuntimeAPI)
	} else {
		api.absent = b.adoptRuntimeAPI(b.library)
	}
}

func (b *backend) adoptRuntimeAPI(lib library) error {
	api := &b.runtimeAPI
	api.library = lib
	for _, pattern := range runtimeAPIFunctions {
		if api.function(pattern) == 0 {
			return fmt.Errorf("lacks "+pattern, api.prefix)
		}
	}
	if b.contexts {
		// A driver serves the runtimes of its own major version and of older ones.
		_, runtime := target{address: api.function("%sRuntimeGetVersion")}.call("I", 0, nil, nil)
		driver, _ := get[int32](b, fnVersion) // Without it, the runtime is taken to be too new.
		if int32(runtime[0])/1000 > driver/1000 {
			return fmt.Errorf("is for CUDA %d, which is newer than the driver", int32(runtime[0])/1000)
		}
	}
	api.launch = C.gpu_registered_calls{
		push:   C.uintptr_t(api.function("__%sPushCallConfiguration")),
		pop:    C.uintptr_t(api.function("__%sPopCallConfiguration")),
		launch: C.uintptr_t(api.function("%sLaunchKernel")),
	}
	return nil
}

// registeredKernel finds a kernel, registering its image the first time, and loads it on the current device. If
// anything stands in the way, the error is CodeNotSupported, so that the caller can load the kernel from a module.
func (b *backend) registeredKernel(image *hipc.Image, k *hipc.Kernel) error {
	api := &b.runtimeAPI
	api.once.Do(b.openRuntimeAPI)
	unsupported := func(why any) error {
		return &hipc.Error{
			Call: "__" + api.prefix + "RegisterFunction",
			Code: hipc.CodeNotSupported,
			Text: fmt.Sprint(why),
		}
	}
	index := slices.Index(image.Registered, k.Name)
	if index < 0 {
		return fmt.Errorf("%s is not among the kernels that its image registers", k.Name)
	}
	if api.absent != nil {
		return unsupported(api.absent)
	}
	first, err := api.register(image)
	if err != nil {
		return err
	}
	stub := first + uint64(index)
	attributes := make([]byte, 1024) // Several times what either vendor fills.
	status, _ := target{address: api.function("%sFuncGetAttributes")}.call("bw", 0, attributes, []uint64{stub})
	if int32(status) != 0 {
		return unsupported("the runtime refused the registered binary: " + api.errorText(status))
	}
	k.Handle = uintptr(stub)
	k.Registered = true
	return nil
}

func (api *runtimeAPI) errorText(status int64) string {
	return goString(uint64(callWide(api.function("%sGetErrorString"), uint64(int32(status)))))
}

// fatBinaryWrapper has the layout of __fatBinC_Wrapper_t, which HIP shares.
type fatBinaryWrapper struct {
	magic, version uint32
	binary, unused hipc.Ptr
}

// register returns the address that stands for an image's first kernel.
func (api *runtimeAPI) register(image *hipc.Image) (firstStub hipc.Ptr, err error) {
	api.mu.Lock()
	defer api.mu.Unlock()
	if stub, done := api.stubs[image]; done {
		return stub, nil
	}
	wrapper := fatBinaryWrapper{magic: hipWrapperMagic, version: 1}
	content := offloadBundle(image)
	if api.prefix == cuda.name {
		wrapper.magic = cudaWrapperMagic
		content = cudaFatBinary(image)
	}
	// The runtime keeps pointers to all of this, so it goes in one mapping that is never released.
	add := func(data []byte) (offset uint64) {
		content = padded(content, 8)
		content = append(content, data...)
		return uint64(len(content) - len(data))
	}
	wrapperAt := add(bytesOf(&wrapper))
	stubsAt := add(make([]byte, len(image.Registered)))
	var namesAt []uint64
	for _, name := range image.Registered {
		namesAt = append(namesAt, add(cString(name)))
	}
	base, err := hipc.MapHost(uint64(len(content)))
	if err != nil {
		return 0, err
	}
	copy(hipc.View[byte](base, uint64(len(content))), content)
	hipc.View[fatBinaryWrapper](base+wrapperAt, 1)[0].binary = base

	handle := uint64(callWide(api.function("__%sRegisterFatBinary"), base+wrapperAt))
	const noThreadLimit = 1<<32 - 1
	for i, nameAt := range namesAt {
		name := base + nameAt
		callWide(api.function("__%sRegisterFunction"), handle, base+stubsAt+uint64(i), name, name, noThreadLimit)
	}
	if end := api.function("__%sRegisterFatBinaryEnd"); end != 0 { // Only CUDA has it.
		callWide(end, handle)
	}
	api.stubs[image] = base + stubsAt
	return base + stubsAt, nil
}

// launchRegistered queues a kernel that registeredKernel found.
func (b *backend) launchRegistered(c *hipc.Call) error {
	api := &b.runtimeAPI
	call := api.prefix + "LaunchKernel"
	if c.Cluster != 0 {
		return &hipc.Error{Call: call, Code: hipc.CodeNotSupported, Text: "it cannot launch clusters"}
	}
	launch := launchOf(target{}, c)
	status := int64(C.gpu_launch_registered(&api.launch, &launch, (*C.uint64_t)(unsafe.Pointer(&c.Args))))
	if status != 0 {
		return &hipc.Error{Call: call, Code: hipc.Code(status), Text: api.errorText(status)}
	}
	return nil
}
