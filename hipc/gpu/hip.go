package gpu

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

// OpenHIP loads AMD's HIP runtime, without making a runtime call. HIPSTRESS_HIP_LIBRARY, if set, names
// the one file to load.
func OpenHIP() (hipc.Backend, error) { return hip.open() }

var hip = &vendor{
	name:     "hip",
	title:    "HIP runtime",
	variable: "HIPSTRESS_HIP_LIBRARY",
	sonames:  []string{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
	folders:  func() []string { return rocmFolders("/opt") },
	install:  "install ROCm, or set ROCM_PATH to where it is",
	nodes:    []string{"/dev/kfd", "/dev/dri/renderD*"},
	noNode:   "load the amdgpu driver, or give the container --device /dev/kfd --device /dev/dri",
	filters:  []string{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"},
	oldest:   50_700_000,
	versions: hipVersions,
	describe: describeHIP,
}

const hipAttributePools = 88

// A propertyLayout locates fields in one version of hipDeviceProp_t, which begins with the name.
type propertyLayout struct {
	function                                            function
	size                                                int
	memory, warpSize, units, l2, integrated, arch, asic int
	// clusters is zero where the version has no such field.
	clusters int
}

var (
	hip5Properties = propertyLayout{
		function: fnProperties5, size: 792,
		memory: 256, warpSize: 276, units: 336, l2: 340, integrated: 652, arch: 396, asic: 768,
	}
	hip6Properties = propertyLayout{
		function: fnProperties6, size: 1472,
		memory: 288, warpSize: 308, units: 388, l2: 616, integrated: 396, arch: 1160, asic: 1468, clusters: 772,
	}
)

func describeHIP(b *backend, d *hipc.Device, handle uint64) error {
	layout := hip6Properties
	if !b.has(layout.function) {
		layout = hip5Properties
	}
	p := make([]byte, 4*layout.size) // With room for a release that appends fields.
	if _, err := b.call(layout.function, p, handle); err != nil {
		return err
	}
	field := func(offset int) int { return int(binary.NativeEndian.Uint32(p[offset:])) }

	d.Arch, _, _ = strings.Cut(unix.ByteSliceToString(p[layout.arch:]), ":")
	d.Name = unix.ByteSliceToString(p)
	if d.Name == "" { // A chip newer than libdrm's list has no name.
		d.Name = "AMD " + d.Arch
	}
	d.MemoryBytes = binary.NativeEndian.Uint64(p[layout.memory:])
	d.Units = field(layout.units)
	d.WarpSize = field(layout.warpSize)
	d.L2Bytes = uint64(field(layout.l2))
	d.Integrated = field(layout.integrated) != 0 && !hasOwnMemory(d)
	if id, ok := b.uuid(handle); ok {
		d.UUID = hipUUID(id)
	}
	d.NoClusters = hipNoClusters(d.Arch, layout.clusters != 0 && field(layout.clusters) != 0, field(layout.asic))
	if !b.supports(hipAttributePools, handle) {
		d.NoPools = noPoolSupport
	}
	return nil
}

// hipUUID spells an identifier as rocminfo does. HIP's 16 bytes are already hexadecimal digits; on a
// chip with no serial number they are "XX" or nothing.
func hipUUID(id [16]byte) string {
	digits := unix.ByteSliceToString(id[:])
	if len(digits) < len(id) {
		return ""
	}
	return "GPU-" + digits
}

func hipNoClusters(arch string, reported bool, asicRevision int) string {
	switch {
	case !strings.HasPrefix(arch, "gfx125"):
		return arch + " has no clusters"
	case asicRevision == 0:
		return "this " + arch + " has asicRevision 0, which lacks cluster loads"
	case !reported:
		return "the runtime reports no cluster launch on this " + arch
	}
	return ""
}

func hipVersions(number int, _ string) (runtime, driver string) {
	runtime = fmt.Sprintf("%d.%d.%d", number/10_000_000, number/100_000%100, number%100_000)
	return runtime, sysfs.AMDGPUVersion()
}

// hasOwnMemory reports whether an integrated GPU allocates from memory that firmware has set aside for it. amdgpu
// turns to the host's only where that is the larger, and always on MI300A.
func hasOwnMemory(d *hipc.Device) bool {
	memory := sysfs.ReadAMDMemory(d.PCI)
	return memory.Own > 0 && memory.Own >= memory.Shared && !strings.HasPrefix(d.Arch, "gfx94")
}
