package simnode

import (
	"fmt"
	"math"
	"time"

	"hipstress/hipc"
)

// A sharedFunction is one that HIP and CUDA both have, with the same parameters.
type sharedFunction struct {
	hip, cuda string
	function  function
}

// plain makes a function with no output from the call that it stands for.
func plain(call func(a *args) hipc.Call) function {
	return func(a *args) uint64 {
		c := call(a)
		return do(&c)
	}
}

// creating makes a function that gives a handle or an address through its first parameter.
func creating(call func(a *args) hipc.Call) function {
	return func(a *args) uint64 {
		c := call(a)
		status := do(&c)
		// Each call sets one of these.
		*at[uint64](a[0]) = c.Dst + uint64(c.Stream) + uint64(c.Event) + uint64(c.Module) + uint64(c.Exec)
		return status
	}
}

func onStream(op hipc.Op) function {
	return plain(func(a *args) hipc.Call { return hipc.Call{Op: op, Stream: hipc.Stream(a[0])} })
}

func onEvent(op hipc.Op) function {
	return plain(func(a *args) hipc.Call { return hipc.Call{Op: op, Event: hipc.Event(a[0])} })
}

func onMemory(op hipc.Op) function {
	return plain(func(a *args) hipc.Call { return hipc.Call{Op: op, Dst: a[0]} })
}

func allocating(op hipc.Op) function {
	return creating(func(a *args) hipc.Call { return hipc.Call{Op: op, Bytes: a[1]} })
}

func query(c hipc.Call) uint64 {
	status := do(&c)
	if status == 0 && !c.Done {
		return uint64(hipc.CodeNotReady)
	}
	return status
}

// sharedFunctions leaves out pools and clusters, as an older runtime does.
func sharedFunctions() []sharedFunction {
	return []sharedFunction{
		{"hipInit", "cuInit", func(*args) uint64 { return startFailure() }},
		{"hipGetDeviceCount", "cuDeviceGetCount", countDevices},
		{"hipDeviceGetPCIBusId", "cuDeviceGetPCIBusId", func(a *args) uint64 {
			d := started().devices[a.int(2)]
			putText(a[0], d.gpu().partitionAddress(d.partition))
			return 0
		}},
		{"hipGetDevice", "cuCtxGetDevice", func(a *args) uint64 {
			*at[int32](a[0]) = int32(started().device())
			return 0
		}},
		{
			"hipDeviceSynchronize",
			"cuCtxSynchronize",
			func(*args) uint64 { return do(&hipc.Call{Op: hipc.OpDeviceSync}) },
		},
		{"hipMemGetInfo", "cuMemGetInfo_v2", memoryInfo},
		{"hipDeviceCanAccessPeer", "cuDeviceCanAccessPeer", canAccessPeer},
		{"hipDeviceGetStreamPriorityRange", "cuCtxGetStreamPriorityRange", func(a *args) uint64 {
			*at[int32](a[0]) = 0
			*at[int32](a[1]) = -1
			return 0
		}},

		{"hipStreamCreateWithFlags", "cuStreamCreate", creating(newStream)},
		{"hipStreamCreateWithPriority", "cuStreamCreateWithPriority", creating(newStream)},
		{"hipStreamDestroy", "cuStreamDestroy_v2", onStream(hipc.OpStreamDestroy)},
		{"hipStreamSynchronize", "cuStreamSynchronize", onStream(hipc.OpStreamSync)},
		{"hipStreamQuery", "cuStreamQuery", func(a *args) uint64 {
			return query(hipc.Call{Op: hipc.OpStreamQuery, Stream: hipc.Stream(a[0])})
		}},
		{"hipStreamWaitEvent", "cuStreamWaitEvent", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpStreamWait, Stream: hipc.Stream(a[0]), Event: hipc.Event(a[1])}
		})},

		{"hipEventCreateWithFlags", "cuEventCreate", creating(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpEventCreate, Flags: uint32(a[1])}
		})},
		{"hipEventDestroy", "cuEventDestroy_v2", onEvent(hipc.OpEventDestroy)},
		{"hipEventSynchronize", "cuEventSynchronize", onEvent(hipc.OpEventSync)},
		{"hipEventRecord", "cuEventRecord", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpEventRecord, Event: hipc.Event(a[0]), Stream: hipc.Stream(a[1])}
		})},
		{"hipEventQuery", "cuEventQuery", func(a *args) uint64 {
			return query(hipc.Call{Op: hipc.OpEventQuery, Event: hipc.Event(a[0])})
		}},
		{"hipEventElapsedTime", "cuEventElapsedTime", elapsedTime},

		{"hipMalloc", "cuMemAlloc_v2", allocating(hipc.OpMalloc)},
		{"hipFree", "cuMemFree_v2", onMemory(hipc.OpFree)},
		{"hipHostMalloc", "cuMemHostAlloc", allocating(hipc.OpHostAlloc)},
		{"hipHostFree", "cuMemFreeHost", onMemory(hipc.OpHostFree)},
		{"hipHostRegister", "cuMemHostRegister_v2", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpHostRegister, Dst: a[0], Bytes: a[1]}
		})},
		{"hipHostUnregister", "cuMemHostUnregister", onMemory(hipc.OpHostUnregister)},
		{"hipMemset", "cuMemsetD8_v2", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpMemset, Dst: a[0], Byte: byte(a[1]), Bytes: a[2]}
		})},
		{"hipMemsetAsync", "cuMemsetD8Async", plain(func(a *args) hipc.Call {
			return hipc.Call{
				Op:     hipc.OpMemsetAsync,
				Dst:    a[0],
				Byte:   byte(a[1]),
				Bytes:  a[2],
				Stream: hipc.Stream(a[3]),
			}
		})},

		{"hipModuleLoadData", "cuModuleLoadData", creating(func(*args) hipc.Call {
			return hipc.Call{Op: hipc.OpModuleLoad, Image: started().image}
		})},
		{"hipModuleUnload", "cuModuleUnload", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpModuleUnload, Module: hipc.Module(a[0])}
		})},
		{"hipModuleGetFunction", "cuModuleGetFunction", findKernel},
		{"hipModuleLaunchKernel", "cuLaunchKernel", func(a *args) uint64 {
			grid := hipc.Dim{X: uint32(a[1]), Y: uint32(a[2])}
			block := hipc.Dim{X: uint32(a[4]), Y: uint32(a[5])}
			return launch(a[0], a[8], a[9], hipc.Geometry{Grid: grid, Block: block})
		}},
		{"hipLaunchHostFunc", "cuLaunchHostFunc", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpHostFunc, Stream: hipc.Stream(a[0]), Dst: a[2]}
		})},

		{"hipStreamBeginCapture", "cuStreamBeginCapture_v2", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpCaptureBegin, Stream: hipc.Stream(a[0]), Flags: uint32(a[1])}
		})},
		{"hipStreamEndCapture", "cuStreamEndCapture", func(a *args) uint64 {
			c := hipc.Call{Op: hipc.OpCaptureEnd, Stream: hipc.Stream(a[0])}
			status := do(&c)
			*at[hipc.Graph](a[1]) = c.Graph
			return status
		}},
		{"hipThreadExchangeStreamCaptureMode", "cuThreadExchangeStreamCaptureMode", func(a *args) uint64 {
			c := hipc.Call{Op: hipc.OpCaptureMode, Flags: *at[uint32](a[0])}
			status := do(&c)
			*at[uint32](a[0]) = c.Flags
			return status
		}},
		{"hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", creating(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpGraphInstantiate, Graph: hipc.Graph(a[1])}
		})},
		{"hipGraphDestroy", "cuGraphDestroy", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpGraphDestroy, Graph: hipc.Graph(a[0])}
		})},
		{"hipGraphLaunch", "cuGraphLaunch", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpGraphLaunch, Exec: hipc.GraphExec(a[0]), Stream: hipc.Stream(a[1])}
		})},
		{"hipGraphExecDestroy", "cuGraphExecDestroy", plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpGraphExecDestroy, Exec: hipc.GraphExec(a[0])}
		})},
	}
}

func newStream(a *args) hipc.Call { return hipc.Call{Op: hipc.OpStreamCreate, Flags: uint32(a[1])} }

func countDevices(a *args) uint64 {
	*at[int32](a[0]) = int32(len(started().devices))
	return startFailure()
}

// memoryInfo follows the runtimes: CUDA's free memory allows for other processes, and HIP's does not allow for
// those that only draw.
func memoryInfo(a *args) uint64 {
	c := hipc.Call{Op: hipc.OpMemInfo}
	status := do(&c)
	r := started()
	if g := r.devices[r.device()].gpu(); installed.now().NVIDIA || g.Desktop == 0 {
		c.Bytes -= min(c.Bytes, g.UsedMemory)
	}
	*at[uint64](a[0]) = c.Bytes
	*at[uint64](a[1]) = c.Total
	return status
}

func elapsedTime(a *args) uint64 {
	c := hipc.Call{Op: hipc.OpEventElapsed, Event: hipc.Event(a[1]), EndEvent: hipc.Event(a[2])}
	status := do(&c)
	*at[uint32](a[0]) = math.Float32bits(float32(c.Elapsed) / float32(time.Millisecond))
	return status
}

func findKernel(a *args) uint64 {
	kernel := &hipc.Kernel{Name: a.text(2)}
	status := do(&hipc.Call{Op: hipc.OpModuleKernel, Module: hipc.Module(a[1]), Kernel: kernel})
	started().params.Store(kernel.Handle, started().image.Host[kernel.Name].Params)
	*at[uintptr](a[0]) = kernel.Handle
	return status
}

// copyBytes takes the first three parameters of every copy but those between devices.
func copyBytes(op hipc.Op, kind hipc.CopyKind, a *args, stream uint64) uint64 {
	return do(&hipc.Call{Op: op, Kind: kind, Dst: a[0], Src: a[1], Bytes: a[2], Stream: hipc.Stream(stream)})
}

func copyBetween(op hipc.Op, to, from int, a *args, stream uint64) uint64 {
	return do(&hipc.Call{
		Op: op, Kind: hipc.PeerToPeer, Stream: hipc.Stream(stream),
		Dst: a[0], Device: to, Src: a[2], SrcDevice: from, Bytes: a[4],
	})
}

func enablePeer(peer int) uint64 {
	return do(&hipc.Call{Op: hipc.OpEnablePeer, Device: peer, SrcDevice: started().device()})
}

func errorText(code int) uint64 { return staticText(fmt.Sprint("simulated error ", code)) }
