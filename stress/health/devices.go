package health

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// A Listing is what the kernel's driver says of a machine's GPUs.
type Listing struct {
	hipc.System
	// Breaches are GPUs that the driver counts and cannot reach, or a driver that does not work.
	Breaches []report.Fault
	// Counted is set if NVIDIA's driver gave its number of GPUs, even if that is 0.
	Counted bool
	// LeftOut names the other vendor's back end, if the machine has GPUs of both. A report has only one.
	LeftOut string
}

// ListDevices describes the GPUs without a runtime, which takes seconds to start on a large machine. It numbers them
// as the runtime does by default, and heeds no *_VISIBLE_DEVICES variable. An error means that it found none.
func ListDevices(backend string, timeout time.Duration) (Listing, error) {
	type answer struct {
		Listing
		err error
	}
	answered := make(chan answer, 1)
	go func() {
		listing, err := listDevices(backend)
		answered <- answer{listing, err}
	}()
	select {
	case a := <-answered:
		return a.Listing, a.err
	case <-time.After(timeout):
		f := report.RuleDeadDriver.Breach(report.Nowhere, "%v within %v", errNoAnswer, timeout)
		return Listing{Breaches: []report.Fault{f}}, errNoAnswer
	}
}

func listDevices(backend string) (Listing, error) {
	if backend == "cpu" {
		emulator, err := cpu.Open()
		if err != nil {
			return Listing{}, err
		}
		system, err := emulator.System()
		return Listing{System: system}, err
	}
	listers := []struct {
		vendor string
		list   func() (Listing, error)
	}{{"cuda", listNVIDIA}, {"hip", listAMD}}
	var chosen Listing
	var tried []string
	for _, lister := range listers {
		if !mayUse(backend, lister.vendor) {
			continue
		}
		listing, err := lister.list()
		chosen.Breaches = append(chosen.Breaches, listing.Breaches...)
		chosen.Counted = chosen.Counted || listing.Counted
		switch {
		case len(listing.Devices) == 0:
			tried = append(tried, lister.vendor+": "+cmp.Or(err, errors.New("the driver lists no GPU")).Error())
		case len(chosen.Devices) == 0:
			chosen.System = listing.System
		// Many desktops have a small GPU in the processor, beside the one that matters.
		case slices.ContainsFunc(listing.Devices, func(d hipc.Device) bool { return !d.Integrated }):
			chosen.LeftOut = lister.vendor
		}
	}
	if len(chosen.Devices) == 0 {
		return chosen, fmt.Errorf("no GPU was found (%s)", strings.Join(tried, "; "))
	}
	return chosen, nil
}

func listNVIDIA() (Listing, error) {
	listing := Listing{System: hipc.System{Backend: "cuda"}}
	lib, err := systemNVML()
	// A library without a driver is only installed, unless the driver's device file shows that it was once loaded.
	if _, absent := os.Stat(sysfs.Path("/dev/nvidiactl")); errors.Is(err, nvml.ERROR_LIB_RM_VERSION_MISMATCH) ||
		absent == nil && (errors.Is(err, nvml.ERROR_DRIVER_NOT_LOADED) || errors.Is(err, nvml.ERROR_UNKNOWN)) {
		listing.Breaches = append(listing.Breaches, report.RuleDeadDriver.Breach(report.Nowhere, "%v", err))
	}
	if err != nil {
		return listing, err
	}
	listing.DriverVersion, _ = lib.SystemGetDriverVersion()
	count, ret := lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return listing, fmt.Errorf("NVML did not count its GPUs: %w", ret)
	}
	listing.Counted = true
	for index := range count {
		switch device, ret := lib.DeviceGetHandleByIndex(index); ret {
		case nvml.SUCCESS:
			listing.Devices = append(listing.Devices, describeNVIDIA(lib, device, len(listing.Devices)))
		case nvml.ERROR_NO_PERMISSION: // The scheduler has given this GPU to another job.
		default:
			f := report.RuleMissingGPU.Breach(report.Nowhere, "the driver cannot reach its GPU %d: %v", index, ret)
			f.Title += fmt.Sprint(" number ", index)
			listing.Breaches = append(listing.Breaches, f)
		}
	}
	return listing, nil
}

// describeNVIDIA leaves out what the driver does not say.
func describeNVIDIA(lib nvml.Interface, device nvml.Device, index int) hipc.Device {
	d := hipc.Device{Index: index, WarpSize: 32}
	d.Name, _ = device.GetName()
	d.UUID, _ = device.GetUUID()
	if pci, ret := device.GetPciInfo(); ret == nvml.SUCCESS {
		d.PCI = fmt.Sprintf("%04x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device)
	}
	if memory, ret := nvmlMemory(lib, device); ret == nvml.SUCCESS {
		d.MemoryBytes = memory.Total
	}
	major, minor, ret := device.GetCudaComputeCapability()
	if ret != nvml.SUCCESS {
		return d
	}
	d.Arch = fmt.Sprintf("sm_%d%d", major, minor)
	if hasFunction(lib, "DeviceGetNumGpuCores") {
		// NVML counts cores, of which an SM has 64 up to the A100, and 128 from then on.
		cores, _ := device.GetNumGpuCores()
		d.Units = cores / 128
		if 10*major+minor <= 80 {
			d.Units = cores / 64
		}
	}
	return d
}

func listAMD() (Listing, error) {
	sys := sysfs.Path("/sys")
	listing := Listing{System: hipc.System{Backend: "hip", DriverVersion: sysfs.AMDGPUVersion()}}
	nodes := sysfs.KFDNodes(sys)
	for index, node := range nodes {
		chip := node.Properties["gfx_target_version"]
		d := hipc.Device{
			Index:       index,
			Arch:        fmt.Sprintf("gfx%d%x%x", chip/10000, chip/100%100, chip%100),
			PCI:         node.Address,
			MemoryBytes: sysfs.Pairs(node.Dir, "mem_banks/0/properties")["size_in_bytes"],
			// The runtime's unit has four SIMDs: it is a CU on CDNA, and a pair of them on RDNA.
			Units:    int(node.Properties["simd_count"] / 4),
			WarpSize: int(node.Properties["wave_front_size"]),
		}
		dir := filepath.Join(sys, "bus/pci/devices", sysfs.Card(node.Address))
		d.Name = cmp.Or(sysfs.Text(dir, "product_name"), "AMD "+d.Arch)
		if len(nodes) == 1 { // Only a lone GPU can be left aside for being an APU's, and the read wakes the firmware.
			table, _ := os.ReadFile(filepath.Join(dir, "gpu_metrics"))
			d.Integrated = tableVersion(table)[0] > 1 // Formats 2 and 3 are those of APUs.
		}
		if id := node.Properties["unique_id"]; id != 0 {
			d.UUID = fmt.Sprintf("GPU-%016x", id)
		}
		listing.Devices = append(listing.Devices, d)
	}
	return listing, nil
}

// DriverStartTime is how much longer than usual a healthy runtime may take to start on this machine. Without
// persistence mode, NVIDIA's driver spends up to 3 s on each GPU.
func DriverStartTime() time.Duration {
	var total time.Duration
	for _, gpu := range gpusOnBus(sysfs.Path("/sys")) {
		if gpu.driver() == "nvidia" {
			total += 3 * time.Second
		}
	}
	return total
}
