// Package cpu is a back end that emulates GPUs on the host's processor. It runs the same kernel source as
// the real ones, and its streams are asynchronous, so a missing wait gives a wrong result here too.
package cpu

// static __thread unsigned long long id;
// static unsigned long long last_id;
// static unsigned long long thread_id(void) {
//     if (!id) id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
//     return id;
// }
// #cgo nocallback thread_id
import "C"

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

// WaveVariable names the environment variable that sets the emulator's wavefront size: 32, or 64.
const WaveVariable = "HIPSTRESS_CPU_WAVE"

const (
	deviceCount = 2
	units       = 8
)

// Backend is the emulator. One lock guards all of its state, and is never held while work runs.
type Backend struct {
	devices []*device
	// cores bounds the slices of large kernels that run at once.
	cores chan struct{}
	// serialised marks the calls that wait for their own work.
	serialised [hipc.NumOps]bool

	mu         sync.Mutex
	threads    map[uint64]*thread
	handles    map[uintptr]any
	lastHandle uintptr
	regions    regions
	// reserved holds the ranges of addresses that memory can be mapped into.
	reserved regions
	captures []*capture
}

type device struct {
	hipc.Device
	null *stream
	// busy holds the streams with work pending, destroyed ones too.
	busy  map[*stream]struct{}
	pools []*pool // The first is the default.
	used  uint64
	// failure is sticky, as after a fault on a GPU.
	failure error
}

// thread is the state that a runtime keeps for each OS thread.
type thread struct {
	device  *device
	streams []*stream
	// captureMode says whose captures bar the thread from unsafe calls.
	captureMode uint32
}

// Open returns a fresh emulator with two devices, less those that a *_VISIBLE_DEVICES variable hides.
func Open() (*Backend, error) {
	wave, err := strconv.Atoi(cmp.Or(os.Getenv(WaveVariable), "32"))
	if err != nil || wave != 32 && wave != 64 {
		return nil, fmt.Errorf("%s is %q; it can be 32 or 64", WaveVariable, os.Getenv(WaveVariable))
	}
	var host unix.Sysinfo_t
	if err := unix.Sysinfo(&host); err != nil {
		return nil, fmt.Errorf("reading the size of the host's memory: %w", err)
	}
	var devices []hipc.Device
	for _, id := range visibleDevices() {
		devices = append(devices, hipc.Device{
			Name: "CPU emulator (not a GPU)", Arch: "cpu", UUID: fmt.Sprintf("CPU-emulator-%d", id),
			MemoryBytes: host.Totalram * uint64(host.Unit) / deviceCount,
			Units:       units, WarpSize: wave, L2Bytes: 4 << 20, Integrated: true,
		})
	}
	return OpenDevices(devices), nil
}

// OpenDevices returns a fresh emulator with devices of the given memory, units and warp size. It numbers them.
func OpenDevices(devices []hipc.Device) *Backend {
	b := &Backend{
		cores:      make(chan struct{}, runtime.NumCPU()),
		threads:    map[uint64]*thread{},
		handles:    map[uintptr]any{},
		lastHandle: uintptr(hipc.PerThreadStream),
	}
	b.serialised[hipc.OpLaunch] = enabled("AMD_SERIALIZE_KERNEL") || enabled("CUDA_LAUNCH_BLOCKING")
	b.serialised[hipc.OpCopyAsync] = enabled("AMD_SERIALIZE_COPY")
	for index, described := range devices {
		d := &device{busy: map[*stream]struct{}{}, Device: described}
		d.Index = index
		d.null = &stream{device: d}
		d.pools = []*pool{{device: d}}
		b.devices = append(b.devices, d)
	}
	return b
}

func enabled(variable string) bool { return cmp.Or(os.Getenv(variable), "0") != "0" }

// visibleDevices follows ROCm: its own variable filters first, then HIP's or else CUDA's. A list ends
// at its first entry that names no device.
func visibleDevices() []int {
	ids := []int{0, 1}
	for _, names := range [][]string{{"ROCR_VISIBLE_DEVICES"}, {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}} {
		for _, name := range names {
			list, set := os.LookupEnv(name)
			if !set {
				continue
			}
			var kept []int
			for entry := range strings.SplitSeq(list, ",") {
				i, err := strconv.Atoi(strings.TrimSpace(entry))
				if err != nil || i < 0 || i >= len(ids) || slices.Contains(kept, ids[i]) {
					break
				}
				kept = append(kept, ids[i])
			}
			ids = kept
			break
		}
	}
	return ids
}

// Name is "cpu".
func (*Backend) Name() string { return "cpu" }

// System describes the emulated devices.
func (b *Backend) System() (hipc.System, error) {
	system := hipc.System{Backend: b.Name()}
	for _, d := range b.devices {
		system.Devices = append(system.Devices, d.Device)
	}
	if len(b.devices) == 0 {
		return system, &hipc.Error{
			Call: "hipGetDeviceCount",
			Code: hipc.CodeNoDevice,
			Text: "a *_VISIBLE_DEVICES variable hides every device",
		}
	}
	return system, nil
}

// Do carries out a call.
func (b *Backend) Do(c *hipc.Call) error {
	id := uint64(C.thread_id())
	b.mu.Lock()
	defer b.mu.Unlock()
	err := errNoDevice
	if len(b.devices) > 0 {
		t := b.threads[id]
		if t == nil {
			t = &thread{device: b.devices[0], streams: make([]*stream, len(b.devices))}
			b.threads[id] = t
		}
		err = b.dispatch(t, c)
	}
	if r, ok := err.(refusal); ok { //nolint:errorlint // Refusals are never wrapped.
		return &hipc.Error{Call: c.Op.String(), Code: r.code, Text: r.text}
	}
	return err
}

// A refusal is a runtime's error without the name of the call, which [Backend.Do] adds.
type refusal struct {
	code hipc.Code
	text string
}

var errNoDevice error = refusal{hipc.CodeNoDevice, "there is no device"}

func (r refusal) Error() string { return r.text }

func refuse(code hipc.Code, text string) error { return refusal{code, text} }

func (b *Backend) device(index int) (*device, error) {
	if index < 0 || index >= len(b.devices) {
		return nil, refuse(hipc.CodeInvalidDevice, "invalid device ordinal")
	}
	return b.devices[index], nil
}

func register[H ~uintptr](b *Backend, object any) H {
	b.lastHandle++
	b.handles[b.lastHandle] = object
	return H(b.lastHandle)
}

func lookup[T any, H ~uintptr](b *Backend, handle H) (*T, error) {
	object, ok := b.handles[uintptr(handle)].(*T)
	if !ok {
		return nil, refuse(hipc.CodeInvalidHandle, "invalid resource handle")
	}
	return object, nil
}

func unregister[T any, H ~uintptr](b *Backend, handle H) (*T, error) {
	object, err := lookup[T](b, handle)
	if err == nil {
		delete(b.handles, uintptr(handle))
	}
	return object, err
}
