package health

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/stress/report"
)

// nvmlBlocks names the places that NVML counts errors in. From Turing on it has only the first two.
var nvmlBlocks = []struct {
	name     string
	location nvml.MemoryLocation
}{
	{"dram", nvml.MEMORY_LOCATION_DRAM},
	{"sram", nvml.MEMORY_LOCATION_SRAM},
}

// readBlocks reads the volatile counts, which start again when the driver does. Asking each block takes time, so
// it does that only for a GPU that has errors.
func (s *nvmlSensor) readBlocks(r *reading) {
	const corrected, uncorrected = nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_ERROR_TYPE_UNCORRECTED
	rest := blockCounts{name: "other"}
	var correctedRet, uncorrectedRet nvml.Return
	rest.correctable, correctedRet = s.device.GetTotalEccErrors(corrected, nvml.VOLATILE_ECC)
	rest.uncorrectable, uncorrectedRet = s.device.GetTotalEccErrors(uncorrected, nvml.VOLATILE_ECC)
	rest.unreadable = !s.ok(correctedRet) || !s.ok(uncorrectedRet)
	refused := uncorrectedRet == nvml.ERROR_NOT_SUPPORTED || uncorrectedRet == nvml.ERROR_NO_PERMISSION
	if refused && !s.counted {
		return
	}
	s.counted = true
	hasErrors := rest.correctable+rest.uncorrectable > 0
	for _, known := range nvmlBlocks {
		block := blockCounts{name: known.name, unreadable: rest.unreadable}
		if hasErrors || rest.unreadable {
			block.correctable, correctedRet = s.device.GetMemoryErrorCounter(
				corrected,
				nvml.VOLATILE_ECC,
				known.location,
			)
			block.uncorrectable, uncorrectedRet =
				s.device.GetMemoryErrorCounter(uncorrected, nvml.VOLATILE_ECC, known.location)
			// While the totals can be read, what a block does not say is counted under "other".
			block.unreadable = rest.unreadable && (!s.ok(correctedRet) || !s.ok(uncorrectedRet))
		}
		rest.correctable -= min(rest.correctable, block.correctable)
		rest.uncorrectable -= min(rest.uncorrectable, block.uncorrectable)
		r.blocks = append(r.blocks, block)
	}
	r.blocks = append(r.blocks, rest)
}

func (s *nvmlSensor) readReplays(r *reading) {
	if n, ret := s.device.GetPcieReplayCounter(); s.ok(ret) {
		r.set(linkReplays, float64(n))
	}
}

// readPCIeErrors turns to the GPU's own count of fatal errors where the kernel has none, as in a virtual machine.
func (s *nvmlSensor) readPCIeErrors(r *reading) {
	if s.pci != nil {
		s.pci.readErrors(r)
	}
	if r.known[pcieFatal] {
		return
	}
	if n, ok := s.field(nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR, 0); ok {
		r.set(pcieFatal, n)
	}
}

// readRetired reads the remapped rows of Ampere and later GPUs, or the retired pages of earlier ones.
func (s *nvmlSensor) readRetired(r *reading) {
	if corrected, uncorrected, pending, failed, ret := s.device.GetRemappedRows(); s.ok(ret) {
		r.set(retired, float64(corrected+uncorrected))
		r.setFlag(retirePending, pending)
		r.setFlag(retireFailed, failed)
		return
	}
	single, singleRet := s.device.GetRetiredPages(nvml.PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS)
	double, doubleRet := s.device.GetRetiredPages(nvml.PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR)
	pending, pendingRet := s.device.GetRetiredPagesPendingStatus()
	if !s.ok(singleRet) || !s.ok(doubleRet) || !s.ok(pendingRet) {
		return
	}
	for _, address := range append(single, double...) {
		r.badPages = append(r.badPages, report.BadPage{Address: fmt.Sprintf("%#x", address), State: report.PageRetired})
	}
	r.set(retired, float64(len(r.badPages)))
	r.setFlag(retirePending, pending == nvml.FEATURE_ENABLED)
}

// readDamage reads the flags of lasting damage, each of which came with a later driver than the one before.
func (s *nvmlSensor) readDamage(r *reading) {
	if hasFunction(s.lib, "DeviceGetSramEccErrorStatus") {
		if status, ret := s.device.GetSramEccErrorStatus(); s.ok(ret) {
			r.setFlag(sramWornOut, status.BThresholdExceeded != 0)
		}
	}
	// This is an nvmlRepairStatus_v1_t, which starts with its size and version.
	repair := struct{ version, channelPending, tpcPending uint32 }{version: 12 | 1<<24}
	if s.ok(callNVML("DeviceGetRepairStatus", s.device, &repair)) && repair.channelPending+repair.tpcPending > 0 {
		r.setFlag(retirePending, true)
	}
	var unrepairable uint32
	if s.ok(callNVML("DeviceGetUnrepairableMemoryFlag_v1", s.device, &unrepairable)) && unrepairable != 0 {
		r.setFlag(retireFailed, true)
	}
}

// Values of nvmlDeviceGpuRecoveryAction_t that are newer than the binding.
const (
	recoverByBusReset     nvml.DeviceGpuRecoveryAction = 6
	recoverBySystemReboot nvml.DeviceGpuRecoveryAction = 7
)

// readRecovery passes over "drain peer-to-peer", which a healthy GPU shows when a peer of it fails.
func (s *nvmlSensor) readRecovery(r *reading) {
	action := nvml.DeviceGpuRecoveryAction(s.gaugeField(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION))
	r.setFlag(resetNeeded, s.reset || action == nvml.GPU_RECOVERY_ACTION_GPU_RESET ||
		action == nvml.GPU_RECOVERY_ACTION_DRAIN_AND_RESET || action == recoverByBusReset)
	r.setFlag(rebootNeeded, action == nvml.GPU_RECOVERY_ACTION_NODE_REBOOT || action == recoverBySystemReboot)
}
