package gpu

import (
	"fmt"
	"path/filepath"
	"strings"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

// OpenCUDA loads NVIDIA's driver library, without making a driver call. HIPSTRESS_CUDA_LIBRARY, if set,
// names the one file to load.
func OpenCUDA() (hipc.Backend, error) { return cuda.open() }

var cuda = &vendor{
	name:     "cuda",
	title:    "CUDA driver",
	contexts: true,
	variable: "HIPSTRESS_CUDA_LIBRARY",
	sonames:  []string{"libcuda.so.1"},
	// The library must match the kernel's driver, so only the system's own choice will do.
	folders:  func() []string { return nil },
	install:  "install NVIDIA's driver, or give the container --gpus all",
	nodes:    []string{"/dev/nvidiactl"},
	noNode:   "load the nvidia driver, or give the container --gpus all",
	filters:  []string{"CUDA_VISIBLE_DEVICES"},
	oldest:   11_000,
	versions: cudaVersions,
	describe: describeCUDA,
}

// Values of CUdevice_attribute.
const (
	cudaAttributeWarpSize   = 10
	cudaAttributeUnits      = 16
	cudaAttributeIntegrated = 18
	cudaAttributeL2         = 38
	cudaAttributeMajor      = 75
	cudaAttributeMinor      = 76
	cudaAttributePools      = 115
	cudaAttributeClusters   = 120
)

func describeCUDA(b *backend, d *hipc.Device, handle uint64) (err error) {
	if d.Name, err = b.text(fnDeviceName, handle); err != nil {
		return err
	}
	d.MemoryBytes, err = get[uint64](b, fnDeviceMemory, handle)
	attribute := func(number uint64) int {
		var value int32
		if err == nil {
			value, err = get[int32](b, fnDeviceAttribute, number, handle)
		}
		return int(value)
	}
	d.Arch = fmt.Sprintf("sm_%d%d", attribute(cudaAttributeMajor), attribute(cudaAttributeMinor))
	d.Units = attribute(cudaAttributeUnits)
	d.WarpSize = attribute(cudaAttributeWarpSize)
	d.L2Bytes = uint64(attribute(cudaAttributeL2))
	d.Integrated = attribute(cudaAttributeIntegrated) != 0
	if id, ok := b.uuid(handle); ok {
		d.UUID = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	if !b.supports(cudaAttributeClusters, handle) {
		d.NoClusters = d.Arch + " has no clusters"
	}
	if !b.supports(cudaAttributePools, handle) {
		d.NoPools = noPoolSupport
	}
	return err
}

func cudaVersions(number int, library string) (runtime, driver string) {
	// The file is named for its release, as in libcuda.so.580.95.05, except under WSL and on Jetson.
	driver, _ = strings.CutPrefix(filepath.Base(library), "libcuda.so.")
	if len(driver) < len("580.95") || driver[0] < '0' || driver[0] > '9' {
		driver = sysfs.Text(sysfs.Path("/sys/module/nvidia/version"))
	}
	return fmt.Sprintf("%d.%d", number/1000, number%1000/10), driver
}
