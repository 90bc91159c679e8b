package simnode

import (
	"fmt"

	"hipstress/hipc"
	"hipstress/kernels/target"
)

// firstContext is the handle of device 0's context. A device's own handle is its index.
const firstContext = 0x1000

func contextDevice(context uint64) int { return int(context - firstContext) }

func cudaFunctions() map[string]function {
	describeError := func(a *args) uint64 {
		*at[uint64](a[1]) = errorText(a.int(0))
		return 0
	}
	all := map[string]function{
		"cuGetErrorName":   describeError,
		"cuGetErrorString": describeError,
		"cuDriverGetVersion": func(a *args) uint64 {
			*at[int32](a[0]) = 13_000
			return 0
		},
		"cuDeviceGet": func(a *args) uint64 {
			*at[int32](a[0]) = int32(a[1])
			return 0
		},
		"cuDeviceGetName": func(a *args) uint64 {
			putText(a[0], started().devices[a.int(2)].gpu().Name)
			return 0
		},
		"cuDeviceTotalMem_v2": func(a *args) uint64 {
			*at[uint64](a[0]) = started().devices[a.int(1)].gpu().deviceMemory()
			return 0
		},
		"cuDeviceGetAttribute": cudaAttribute,
		"cuDeviceGetUuid_v2": func(a *args) uint64 {
			d := started().devices[a.int(1)]
			*at[[16]byte](a[0]) = d.gpu().uuid()
			if d.gpu().Partitions > 1 { // A MIG instance has a UUID of its own.
				*at[byte](a[0] + 1) = byte(1 + d.partition)
			}
			return 0
		},
		"cuDevicePrimaryCtxRetain": func(a *args) uint64 {
			if status := started().devices[a.int(1)].gpu().refusesContext(); status != 0 {
				return status
			}
			started().open(a.int(1))
			*at[uint64](a[0]) = firstContext + uint64(a.int(1))
			return 0
		},
		"cuCtxSetCurrent": plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpSetDevice, Device: contextDevice(a[0])}
		}),
		"cuCtxDisablePeerAccess":  func(a *args) uint64 { return disablePeer(contextDevice(a[0])) },
		"cuDeviceGetP2PAttribute": peerAttribute(3),
		"cuCtxEnablePeerAccess":   func(a *args) uint64 { return enablePeer(contextDevice(a[0])) },
		"cuMemcpyPeer": func(a *args) uint64 {
			return copyBetween(hipc.OpCopy, contextDevice(a[1]), contextDevice(a[3]), a, 0)
		},
		"cuMemcpyPeerAsync": func(a *args) uint64 {
			return copyBetween(hipc.OpCopyAsync, contextDevice(a[1]), contextDevice(a[3]), a, a[5])
		},
	}
	for format, kind := range map[string]hipc.CopyKind{
		"cuMemcpy%s":        hipc.HostToHost,
		"cuMemcpyHtoD%s_v2": hipc.HostToDevice,
		"cuMemcpyDtoH%s_v2": hipc.DeviceToHost,
		"cuMemcpyDtoD%s_v2": hipc.DeviceToDevice,
	} {
		all[fmt.Sprintf(format, "")] = func(a *args) uint64 { return copyBytes(hipc.OpCopy, kind, a, 0) }
		all[fmt.Sprintf(format, "Async")] = func(a *args) uint64 { return copyBytes(hipc.OpCopyAsync, kind, a, a[3]) }
	}
	for _, f := range sharedFunctions() {
		all[f.cuda] = f.function
	}
	return all
}

func (g *GPU) uuid() [16]byte { return [16]byte{0: 0xc0, 15: byte(g.Bus)} }

// capability returns the major and minor numbers of an NVIDIA GPU's compute capability.
func (g *GPU) capability() (major, minor uint32) {
	number := uint32(target.Target(g.Arch).SM())
	return number / 10, number % 10
}

// cudaAttribute answers 0, which means "no", to every CUdevice_attribute that it does not know.
func cudaAttribute(a *args) uint64 {
	g := started().devices[a.int(2)].gpu()
	major, minor := g.capability()
	*at[uint32](a[0]) = map[int]uint32{
		10: warpSize,
		16: uint32(g.deviceUnits()),
		18: oneIf(g.Integrated),
		20: g.ComputeMode,
		38: uint32(g.Cache),
		75: major,
		76: minor,
	}[a.int(1)]
	return 0
}
