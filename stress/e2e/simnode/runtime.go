package simnode

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/kernels"
	"hipstress/kernels/target"
)

// A runtime is what HIP and CUDA have in common: the node's devices in one process, on top of the emulator.
type runtime struct {
	emulator *cpu.Backend
	devices  []device
	// image holds every kernel as compiled for the host. It is loaded in place of whatever the program gives.
	image *hipc.Image

	// current maps a thread's id to its device, params a kernel's handle to its number of parameters, and opened
	// holds the devices that the process has a context on.
	current, params, opened sync.Map
	launched                sync.Once
}

// A device is a GPU or a partition of one, as the runtime numbers them.
type device struct{ place, partition int }

func (d device) gpu() *GPU { return &installed.now().GPUs[d.place] }

// started starts the runtime, as the first call of any kind does.
var started = sync.OnceValue(func() *runtime {
	installed.reach(firstCall)
	// Every process numbers the devices alike, even one that starts after a GPU is lost.
	node := installed.stages[0].Node
	time.Sleep(node.StartTime)
	r := &runtime{image: &hipc.Image{Host: map[string]hipc.HostKernel{}}}
	for _, module := range kernels.Modules() {
		maps.Copy(r.image.Host, must(kernels.Image(module, target.Host)).Host)
	}
	var emulated []hipc.Device
	for _, place := range node.listed() {
		g := &node.GPUs[place]
		for partition := range g.Partitions * int(oneIf(!g.OffBus)) {
			r.devices = append(r.devices, device{place, partition})
			emulated = append(emulated, hipc.Device{
				MemoryBytes: g.deviceMemory(),
				Units:       cmp.Or(g.ReachableUnits, g.deviceUnits()),
				WarpSize:    warpSize,
			})
		}
	}
	r.emulator = cpu.OpenDevices(emulated)
	return r
})

const warpSize = 32

func (g *GPU) deviceUnits() int { return g.Units / g.Partitions }

// deviceMemory is what the runtime gives as a device's size. amdgpu lets an integrated GPU use the larger of the
// memory that is set aside for it and its share of the host's.
func (g *GPU) deviceMemory() uint64 { return max(g.Memory/uint64(g.Partitions), g.SharedMemory) }

// startFailure is what the first start answered. A process that CUDA has refused once is refused for good.
var startFailure = sync.OnceValue(func() uint64 {
	if len(started().devices) == 0 {
		return uint64(hipc.CodeNoDevice)
	}
	return uint64(installed.now().StartError)
})

// device returns the calling thread's device.
func (r *runtime) device() int {
	index, _ := r.current.LoadOrStore(unix.Gettid(), 0)
	return index.(int)
}

// do carries out a call on the calling thread's device, with whatever trouble the node has. It returns the status.
func do(c *hipc.Call) uint64 {
	r := started()
	if c.Op == hipc.OpLaunch || c.Op == hipc.OpGraphLaunch {
		r.launched.Do(func() { installed.reach(firstLaunch) })
	}
	if message := installed.now().Abort; message != "" {
		abort(message)
	}
	if c.Op == hipc.OpSetDevice && c.Device >= 0 && c.Device < len(r.devices) {
		r.current.Store(unix.Gettid(), c.Device)
		r.open(c.Device)
	}
	g := r.devices[r.device()].gpu()
	if g.OffBus {
		return uint64(hipc.CodeLaunchFailure)
	}
	if c.Op == hipc.OpLaunch && g.LaunchError != 0 {
		return uint64(g.LaunchError)
	}
	if status := r.admit(c); status != 0 {
		return status
	}
	if err := r.emulator.Do(c); err != nil {
		return uint64(hipc.CodeOf(err))
	}
	r.carry(c)
	r.afterCall(g, c)
	return 0
}

// afterCall adds a GPU's trouble to a call that has succeeded.
func (r *runtime) afterCall(g *GPU, c *hipc.Call) {
	copiedToHost := (c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync) && c.Kind == hipc.DeviceToHost
	switch {
	case c.Op == hipc.OpLaunch && g.KernelTime > 0:
		r.enqueue(c.Stream, hipc.HostTask{Delay: g.KernelTime})
	case copiedToHost && g.Corrupts && c.Bytes >= 1024:
		check(r.emulator.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream}))
		*at[byte](c.Dst + c.Bytes/2) ^= 4
	}
}

// hostTasks maps each task that has been queued to its place outside the Go heap.
var hostTasks sync.Map

// enqueue has a stream wait, or copy bytes, after the work that it has so far.
func (r *runtime) enqueue(stream hipc.Stream, task hipc.HostTask) {
	place, known := hostTasks.Load(task)
	if !known {
		page := must(hipc.MapHost(4096))
		*at[hipc.HostTask](page) = task
		place, _ = hostTasks.LoadOrStore(task, page)
	}
	check(r.emulator.Do(&hipc.Call{Op: hipc.OpHostFunc, Stream: stream, Dst: place.(hipc.Ptr)}))
}

// open makes the process show in the driver's list of those on a device. The entry leads through the process's
// own folder in /proc, so that it is gone when the process is.
func (r *runtime) open(index int) {
	if _, known := r.opened.LoadOrStore(index, true); known {
		return
	}
	d := r.devices[index]
	pid := strconv.Itoa(os.Getpid())
	own := "processes/" + pid
	tree{fmt.Sprintf("%s/queues/%d/gpuid", own, index): d.gpu().kfdID(d.partition)}.write(installed.dir, nil)
	entry := installed.path(processList + "/" + pid)
	if err := os.Symlink(filepath.Join("/proc", pid, "root", installed.path(own)), entry); !os.IsExist(err) {
		check(err)
	}
}

func launch(kernel, stream, params uint64, geometry hipc.Geometry) uint64 {
	count, known := started().params.Load(uintptr(kernel))
	if !known {
		return uint64(hipc.CodeInvalidHandle)
	}
	c := hipc.Call{
		Op:       hipc.OpLaunch,
		Kernel:   &hipc.Kernel{Handle: uintptr(kernel)},
		Stream:   hipc.Stream(stream),
		Geometry: geometry,
		NumArgs:  count.(int),
	}
	for i, pointer := range hipc.View[uint64](params, uint64(c.NumArgs)) {
		c.Args[i] = *at[uint64](pointer)
	}
	return do(&c)
}
