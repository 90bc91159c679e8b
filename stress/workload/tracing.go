package workload

import (
	"errors"
	"sync"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
)

// This file is for the workloads that are aimed at tracers.

// A Traced is a [Host] through which a lane can talk to an attached tracer.
type Traced interface {
	// StartRange opens a named range that need not nest with others.
	StartRange(name string) (stop func())
	// PauseTracer stops the tracer from recording. It returns nil if none is attached that can be paused.
	PauseTracer() (resume func())
}

// StartRange opens a named range for a tracer, which may overlap others in any way.
func (l *Lane) StartRange(name string) (stop func()) {
	if host, ok := l.Host.(Traced); ok {
		return host.StartRange(name)
	}
	return func() {}
}

// WhileTracerPaused runs work in any case, and reports whether a tracer was paused meanwhile.
func (l *Lane) WhileTracerPaused(work func()) (paused bool) {
	var resume func()
	if host, ok := l.Host.(Traced); ok {
		resume = host.PauseTracer()
	}
	work()
	if resume != nil {
		resume()
	}
	return resume != nil
}

// registeredImages holds a *hipc.Image for each registeredKey. A runtime keeps registered code until the process ends,
// so each module is registered once.
var registeredImages sync.Map

type registeredKey struct {
	module string
	target target.Target
}

// LoadRegistered is Load for kernels that are launched as a compiled program's <<<>>> launches them: through the
// runtime API, from a registered binary. Where that cannot be done it loads them as Load does, and says why. All
// callers for one module must give the same names.
func (l *Lane) LoadRegistered(module string, names ...string) (loaded []*hipc.Kernel, whyNot string) {
	image, err := kernels.Image(module, l.Target)
	l.Fail(err)
	if l.Err() == nil {
		image.Registered = names
		stored, _ := registeredImages.LoadOrStore(registeredKey{module, l.Target}, image)
		image, _ = stored.(*hipc.Image)
	}
	for _, name := range names {
		loaded = append(loaded, l.RegisteredKernel(image, name))
	}
	refusal, refused := errors.AsType[*hipc.Error](l.Err())
	if !refused || refusal.Code != hipc.CodeNotSupported {
		return loaded, ""
	}
	_ = l.TakeErr()
	for i, name := range names {
		loaded[i] = l.Load(module, name)
	}
	return loaded, refusal.Text
}
