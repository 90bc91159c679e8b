package worker

import (
	"sync"

	"hipstress/hipc"
	"hipstress/kernels"
)

// modules holds each module that a device has loaded, for the life of the process.
type modules struct {
	loaded sync.Map // From moduleKey to *module.
}

type moduleKey struct {
	device int
	name   string
}

type module struct {
	mu      sync.Mutex
	image   *hipc.Image // Held only since it must outlive the handle.
	handle  hipc.Module
	kernels map[string]*hipc.Kernel
}

// Kernel finds a kernel for the thread's current device, and loads its module there the first time.
// A failure goes to the thread. The result is never nil.
func (w *Worker) Kernel(t *hipc.Thread, device *hipc.Device, moduleName, name string) *hipc.Kernel {
	entry, _ := w.modules.loaded.LoadOrStore(
		moduleKey{device.Index, moduleName},
		&module{kernels: map[string]*hipc.Kernel{}},
	)
	m, _ := entry.(*module)
	m.mu.Lock()
	defer m.mu.Unlock()
	if k := m.kernels[name]; k != nil {
		return k
	}
	if m.handle == 0 {
		m.handle, m.image = kernels.Load(t, moduleName, device.Arch)
	}
	k := t.ModuleKernel(m.handle, name)
	if t.Err() == nil {
		m.kernels[name] = k
	}
	return k
}
