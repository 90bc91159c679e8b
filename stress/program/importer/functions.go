package importer

import (
	"strings"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// A function is what one function of the runtime does, and what its arguments are in HIP's log.
type function struct {
	kind program.Kind
	// arguments names each, in the log's order, with the words of [argumentReaders]. Any after them are ignored.
	arguments string
	// to and from hold unless an argument gives the direction.
	to, from space
	// unit is the size of the elements that the function counts, if they are not bytes.
	unit uint64
	// optional counts the last arguments, which older versions of HIP do not log.
	optional int
}

func does(kind program.Kind, arguments string) function {
	return function{kind: kind, arguments: arguments}
}

func (f function) between(from, to space) function {
	f.from = from
	f.to = to
	return f
}

func (f function) inUnitsOf(bytes uint64) function {
	f.unit = bytes
	return f
}

func (f function) perhapsWith(arguments string) function {
	f.arguments += " " + arguments
	f.optional = len(strings.Fields(arguments))
	return f
}

const (
	launchEvents  = "start-event stop-event"
	moduleLaunch  = "_ grid-x grid-y grid-z block-x block-y block-z shared stream"
	threadsLaunch = "_ threads-x threads-y threads-z block-x block-y block-z shared stream"
	runtimeLaunch = "_ grid block _ shared stream"
)

// functions is keyed by a function's name without "hip", "cuda" or "cu", since traces have all three.
var functions = map[string]function{
	"SetDevice":              does(program.SetDevice, "number"),
	"DeviceEnablePeerAccess": does(program.EnablePeer, "number"),
	"DeviceSynchronize":      does(program.DeviceSync, ""),
	"CtxSynchronize":         does(program.DeviceSync, ""),

	"StreamCreate":              does(program.StreamCreate, ""),
	"StreamCreateWithFlags":     does(program.StreamCreate, "_ flags"),
	"StreamCreateWithPriority":  does(program.StreamCreate, "_ flags number"),
	"ExtStreamCreateWithCUMask": does(program.StreamCreate, ""),
	"StreamDestroy":             does(program.StreamDestroy, "stream"),
	"StreamSynchronize":         does(program.StreamSync, "stream"),
	"StreamQuery":               does(program.StreamQuery, "stream"),
	"StreamWaitEvent":           does(program.Wait, "stream first"),
	"StreamAddCallback":         does(program.StreamCallback, "stream"),
	"StreamWriteValue32":        does(program.WriteValue, "stream first value"),
	"StreamWriteValue64":        does(program.WriteValue, "stream first value"),
	"StreamWaitValue32":         does(program.WaitValue, "stream first value _ flags"),
	"StreamWaitValue64":         does(program.WaitValue, "stream first value _ flags"),
	"LaunchHostFunc":            does(program.HostFunc, "stream"),

	"EventCreate":          does(program.EventCreate, ""),
	"EventCreateWithFlags": does(program.EventCreate, "_ flags"),
	"EventDestroy":         does(program.EventDestroy, "first"),
	"EventRecord":          does(program.Record, "first stream"),
	"EventRecordWithFlags": does(program.Record, "first stream"),
	"EventSynchronize":     does(program.EventSync, "first"),
	"EventQuery":           does(program.EventQuery, "first"),
	"EventElapsedTime":     does(program.EventElapsed, "_ second first"),

	"Malloc":              does(program.Malloc, "_ bytes"),
	"MemAlloc":            does(program.Malloc, "_ bytes"),
	"ExtMallocWithFlags":  does(program.Malloc, "_ bytes"),
	"HostMalloc":          does(program.MallocPinned, "_ bytes"),
	"HostAlloc":           does(program.MallocPinned, "_ bytes"),
	"MallocHost":          does(program.MallocPinned, "_ bytes"),
	"MemHostAlloc":        does(program.MallocPinned, "_ bytes"),
	"Free":                does(program.Free, "first"),
	"MemFree":             does(program.Free, "first"),
	"HostFree":            does(program.Free, "first").between(pinned, pinned),
	"FreeHost":            does(program.Free, "first").between(pinned, pinned),
	"MemFreeHost":         does(program.Free, "first").between(pinned, pinned),
	"MallocAsync":         does(program.MallocAsync, "_ bytes stream"),
	"MemAllocAsync":       does(program.MallocAsync, "_ bytes stream"),
	"MallocFromPoolAsync": does(program.MallocAsync, "_ bytes second stream"),
	"FreeAsync":           does(program.FreeAsync, "first stream"),
	"MemFreeAsync":        does(program.FreeAsync, "first stream"),
	"HostRegister":        does(program.Register, "first bytes"),
	"HostUnregister":      does(program.Unregister, "first"),
	"MemPoolCreate":       does(program.PoolCreate, ""),
	"MemPoolDestroy":      does(program.PoolDestroy, "first"),

	"Memcpy":           does(program.Copy, "first second bytes direction"),
	"MemcpyHtoD":       does(program.Copy, "first second bytes").between(pageable, onDevice),
	"MemcpyDtoH":       does(program.Copy, "first second bytes").between(onDevice, pageable),
	"MemcpyDtoD":       does(program.Copy, "first second bytes"),
	"MemcpyPeer":       does(program.Copy, "first _ second _ bytes"),
	"MemcpyAsync":      does(program.CopyAsync, "first second bytes direction stream"),
	"MemcpyWithStream": does(program.CopyAsync, "first second bytes direction stream"),
	"MemcpyHtoDAsync":  does(program.CopyAsync, "first second bytes stream").between(pageable, onDevice),
	"MemcpyDtoHAsync":  does(program.CopyAsync, "first second bytes stream").between(onDevice, pageable),
	"MemcpyDtoDAsync":  does(program.CopyAsync, "first second bytes stream"),
	"MemcpyPeerAsync":  does(program.CopyAsync, "first _ second _ bytes stream"),
	"Memcpy2DAsync":    does(program.Copy2D, "first to-pitch second from-pitch bytes rows direction stream"),

	"Memset":         does(program.Memset, "first byte bytes"),
	"MemsetD8":       does(program.Memset, "first _ bytes"),
	"MemsetD16":      does(program.Memset, "first byte bytes").inUnitsOf(2),
	"MemsetD32":      does(program.Memset, "first byte bytes").inUnitsOf(4),
	"MemsetAsync":    does(program.MemsetAsync, "first byte bytes stream"),
	"MemsetD8Async":  does(program.MemsetAsync, "first _ bytes stream"),
	"MemsetD16Async": does(program.MemsetAsync, "first byte bytes stream").inUnitsOf(2),
	"MemsetD32Async": does(program.MemsetAsync, "first byte bytes stream").inUnitsOf(4),

	"LaunchKernel":                  does(program.StandIn, runtimeLaunch),
	"ExtLaunchKernel":               does(program.StandIn, runtimeLaunch).perhapsWith(launchEvents),
	"LaunchCooperativeKernel":       does(program.StandIn, "_ grid block shared stream"),
	"ModuleLaunchKernel":            does(program.StandIn, moduleLaunch),
	"ModuleLaunchCooperativeKernel": does(program.StandIn, moduleLaunch),
	"ExtModuleLaunchKernel":         does(program.StandIn, threadsLaunch).perhapsWith("_ _ " + launchEvents),
	"HccModuleLaunchKernel":         does(program.StandIn, threadsLaunch).perhapsWith("_ _ " + launchEvents),
	// These keep their geometry and their stream in a structure, which the log does not show.
	"LaunchKernelExC":   does(program.StandIn, ""),
	"LaunchKernelEx":    does(program.StandIn, ""),
	"DrvLaunchKernelEx": does(program.StandIn, ""),

	"ModuleLoad":       does(program.ModuleLoad, ""),
	"ModuleLoadData":   does(program.ModuleLoad, ""),
	"ModuleLoadDataEx": does(program.ModuleLoad, ""),
	"LibraryLoadData":  does(program.ModuleLoad, ""),
	"ModuleUnload":     does(program.ModuleUnload, "first"),

	"ThreadExchangeStreamCaptureMode": does(program.CaptureMode, ""),
	"StreamBeginCapture":              does(program.CaptureBegin, "stream flags"),
	"StreamEndCapture":                does(program.CaptureEnd, "stream"),
	"GraphInstantiate":                does(program.GraphInstantiate, "_ second"),
	"GraphInstantiateWithFlags":       does(program.GraphInstantiate, "_ second"),
	"GraphInstantiateWithParams":      does(program.GraphInstantiate, "_ second"),
	"GraphDestroy":                    does(program.GraphDestroy, "first"),
	"GraphLaunch":                     does(program.GraphLaunch, "first stream"),
	"GraphExecDestroy":                does(program.ExecDestroy, "first"),
}

// waitsForItsCopy is the one copy on a stream that returns only when it has ended.
const waitsForItsCopy = "MemcpyWithStream"

// bareName reduces hipMemcpyAsync_spt, cudaMemcpyAsync_ptsz_v7000 and cuMemcpyAsync to MemcpyAsync. It also reports
// whether the function takes the null stream to mean the per-thread stream.
func bareName(name string) (bare string, perThread bool) {
	bare = strings.TrimLeft(name, "_")
	for _, prefix := range []string{"hip", "cuda", "cu"} {
		if rest, found := strings.CutPrefix(bare, prefix); found {
			bare = rest
			break
		}
	}
	bare, suffixes, _ := strings.Cut(bare, "_")
	return bare, strings.Contains(suffixes, "spt") || strings.Contains(suffixes, "ptsz")
}

// The flags that programs know. The others change nothing that a program can see.
const (
	knownStreamFlags = hipc.StreamNonBlocking
	knownEventFlags  = hipc.EventBlockingSync | hipc.EventDisableTiming
)
