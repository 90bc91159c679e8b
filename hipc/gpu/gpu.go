// Package gpu holds the hip and cuda back ends. Both are one binding to a library that is loaded at run
// time, so building needs no vendor's header; a table holds the differences between the two APIs.
package gpu

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"hipstress/hipc"
)

// A vendor is what differs between the runtimes beyond the table of functions.
type vendor struct {
	name, title string
	// contexts is set for CUDA's driver API, which names devices by handles and contexts, has no
	// default device and does not start itself.
	contexts bool
	// variable is the environment variable that names the one library to load.
	variable string
	sonames  []string
	// folders lists where to look before the loader's own path, best first.
	folders func() []string
	// install tells a user who has no library what to do.
	install string
	// nodes are patterns of the kernel driver's device files, and noNode the advice when one matches nothing.
	nodes  []string
	noNode string
	// filters are the environment variables that hide devices.
	filters []string
	// oldest is the number of the first version that loads the kernels.
	oldest   int
	versions func(number int, library string) (runtime, driver string)
	describe func(b *backend, d *hipc.Device, handle uint64) error
}

func (v *vendor) symbol(f function) symbol {
	if v.contexts {
		return functions[f].cuda
	}
	return functions[f].hip
}

type backend struct {
	*vendor
	library library
	path    string
	targets [numFunctions]target
	// primary maps a device's index to its primary context, which lives as long as the process.
	primary    sync.Map
	runtimeAPI runtimeAPI
	// collectives is the outcome of looking for NCCL or RCCL.
	collectivesOnce sync.Once
	collectives     *collectives
	collectivesErr  error
	// blasSearches holds the outcome of looking for each matrix library, for each kind of chip.
	blasSearches sync.Map
}

// bind loads a library and resolves its functions, without calling any.
func (v *vendor) bind(name string) (*backend, error) {
	lib, err := openLibrary(name)
	if err != nil {
		return nil, err
	}
	b := &backend{vendor: v, library: lib, path: lib.path()}
	if file, err := filepath.EvalSymlinks(b.path); err == nil {
		b.path = file // The file's own name carries the full version.
	}
	for f := range numFunctions {
		s := v.symbol(f)
		traits := functions[f].traits
		if s.name == "" {
			continue
		}
		b.targets[f].address = lib.symbol(s.name)
		if v.contexts && traits&contextFree == 0 {
			b.targets[f].context = lib
		}
		if !b.has(f) && traits&optional == 0 {
			lib.close()
			return nil, fmt.Errorf("%s lacks %s, so it is too old or not a %s", b.path, s.name, v.title)
		}
	}
	return b, nil
}

func (b *backend) Name() string { return b.name }

func (b *backend) has(f function) bool { return b.targets[f].address != 0 }

// lacks names the first of the functions that the library does not export. It is empty if it has all.
func (b *backend) lacks(fs ...function) string {
	for _, f := range fs {
		if !b.has(f) {
			return fmt.Sprintf("this %s has no %s", b.title, b.symbol(f).name)
		}
	}
	return ""
}

// call calls f with the arguments that its signature lists, leaving out outputs and the buffer.
func (b *backend) call(f function, buffer []byte, args ...uint64) (outputs, error) {
	var out outputs
	err := b.attempt(f, func(t target) (status int64) {
		var binds library
		if f == fnSetDevice {
			binds = b.library
		}
		status, out = t.call(b.symbol(f).signature, binds, buffer, args)
		return status
	})
	return out, err
}

// run calls a function that has no output.
func (b *backend) run(f function, args ...uint64) error {
	_, err := b.call(f, nil, args...)
	return err
}

// get calls a function that has one output.
func get[T ~uint64 | ~uintptr | int32](b *backend, f function, args ...uint64) (T, error) {
	out, err := b.call(f, nil, args...)
	return T(out[0]), err
}

// attempt makes a call, first giving the thread device 0 if it needs a context and has none.
func (b *backend) attempt(f function, call func(target) int64) error {
	if !b.has(f) {
		return b.failure(f, hipc.CodeNotSupported, "not supported: "+b.lacks(f))
	}
	for {
		status := int32(call(b.targets[f]))
		if status != noContext {
			return b.check(f, hipc.Code(status))
		}
		if err := b.setDevice(0); err != nil {
			return err
		}
	}
}

// errNotReady is shared, since polling gets it often and must not allocate.
var errNotReady error = &hipc.Error{Code: hipc.CodeNotReady}

func (b *backend) check(f function, code hipc.Code) error {
	switch {
	case code == 0:
		return nil
	case code == hipc.CodeNotReady && (f == fnStreamQuery || f == fnEventQuery):
		return errNotReady
	}
	name := b.errorText(fnErrorName, code)
	description := b.errorText(fnErrorString, code)
	if description != name { // HIP 5.2 gives the name as the description.
		name += " (" + description + ")"
	}
	return b.failure(f, code, name)
}

func (b *backend) failure(f function, code hipc.Code, text string) error {
	return &hipc.Error{Call: strings.TrimSuffix(b.symbol(f).name, "_v2"), Code: code, Text: text}
}

func (b *backend) errorText(f function, code hipc.Code) string {
	result, out := b.targets[f].call(b.symbol(f).signature, 0, nil, []uint64{uint64(code)})
	text := uint64(result) // HIP returns the string, and CUDA writes it to an output.
	if b.contexts {
		text = out[0]
	}
	if text == 0 {
		return "unknown error"
	}
	return goString(text)
}

// deviceHandle returns the argument for functions that ask about a device: HIP's index or CUDA's CUdevice.
func (b *backend) deviceHandle(index int) (uint64, error) {
	if !b.contexts {
		return uint64(index), nil
	}
	if err := b.run(fnInit, 0); err != nil {
		return 0, err
	}
	return get[uint64](b, fnDeviceGet, uint64(index))
}

// contextHandle returns the argument for functions that work on a device: HIP's index or CUDA's primary context.
func (b *backend) contextHandle(index int) (uint64, error) {
	if !b.contexts {
		return uint64(index), nil
	}
	if context, ok := b.primary.Load(index); ok {
		return context.(uint64), nil
	}
	device, err := b.deviceHandle(index)
	if err != nil {
		return 0, err
	}
	// Threads that race here all get the same context.
	context, err := get[uint64](b, fnContextRetain, device)
	if err != nil {
		return 0, b.explainNoContext(device, err)
	}
	b.primary.Store(index, context)
	return context, nil
}

func (b *backend) setDevice(index int) error {
	context, err := b.contextHandle(index)
	if err != nil {
		return err
	}
	return b.run(fnSetDevice, context)
}
