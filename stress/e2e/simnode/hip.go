package simnode

import (
	"fmt"
	"strings"

	"hipstress/hipc"
)

func hipFunctions() map[string]function {
	all := map[string]function{
		"hipGetErrorName":   func(a *args) uint64 { return errorText(a.int(0)) },
		"hipGetErrorString": func(a *args) uint64 { return errorText(a.int(0)) },
		"hipRuntimeGetVersion": func(a *args) uint64 {
			*at[int32](a[0]) = 60_443_484
			return 0
		},
		"hipDeviceGetAttribute": func(a *args) uint64 {
			*at[int32](a[0]) = 0
			return 0
		},
		"hipDeviceGetUuid": func(a *args) uint64 {
			d := started().devices[a.int(1)]
			copy(hipc.View[byte](a[0], 16), fmt.Sprintf("%016x", d.gpu().uniqueID(d.partition)))
			return 0
		},
		"hipGetDevicePropertiesR0600": hipProperties,
		"hipSetDevice": plain(func(a *args) hipc.Call {
			return hipc.Call{Op: hipc.OpSetDevice, Device: a.int(0)}
		}),
		"hipDeviceDisablePeerAccess": func(a *args) uint64 { return disablePeer(a.int(0)) },
		"hipDeviceGetP2PAttribute":   peerAttribute(2),
		"hipDeviceEnablePeerAccess":  func(a *args) uint64 { return enablePeer(a.int(0)) },

		"hipMemcpy":      func(a *args) uint64 { return copyBytes(hipc.OpCopy, hipc.CopyKind(a[3]), a, 0) },
		"hipMemcpyAsync": func(a *args) uint64 { return copyBytes(hipc.OpCopyAsync, hipc.CopyKind(a[3]), a, a[4]) },
		"hipMemcpyPeer":  func(a *args) uint64 { return copyBetween(hipc.OpCopy, a.int(1), a.int(3), a, 0) },
		"hipMemcpyPeerAsync": func(a *args) uint64 {
			return copyBetween(hipc.OpCopyAsync, a.int(1), a.int(3), a, a[5])
		},
	}
	for _, f := range sharedFunctions() {
		all[f.hip] = f.function
	}
	return all
}

func (g *GPU) uniqueID(partition int) uint64 {
	return 0xa1d0<<48 | uint64(g.Bus)<<8 | uint64(partition)
}

// isRDNA reports whether the chip is of the family whose units the runtime counts in pairs.
func (g *GPU) isRDNA() bool { return strings.HasPrefix(g.Arch, "gfx1") }

// hipProperties fills in HIP 6's hipDeviceProp_t.
func hipProperties(a *args) uint64 {
	g := started().devices[a.int(1)].gpu()
	putText(a[0], g.Name)
	*at[uint64](a[0] + 288) = g.deviceMemory()
	*at[uint32](a[0] + 308) = warpSize
	*at[uint32](a[0] + 388) = uint32(g.deviceUnits())
	*at[uint32](a[0] + 396) = oneIf(g.Integrated)
	*at[uint32](a[0] + 616) = amdL2
	putText(a[0]+1160, g.Arch+":sramecc+:xnack-")
	return 0
}

// amdL2 is the size of the L2 cache. The runtime says nothing of the Infinity Cache behind it.
const amdL2 = 4 << 20
