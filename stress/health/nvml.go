package health

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/hipc"
	_ "hipstress/stress/health/nvmlstubs" // Without it, the program cannot start under LD_BIND_NOW.
)

// systemNVML is the driver's library. It stays loaded, since shutting it down only costs time.
var systemNVML = sync.OnceValues(func() (nvml.Interface, error) { return loadNVML("libnvidia-ml.so.1") })

// loadNVML starts the library. go-nvml binds its functions lazily, and calling one that the driver
// lacks ends the process. So each is looked up first: here if every driver since 450 has it, and
// otherwise where it is called.
func loadNVML(path string) (nvml.Interface, error) {
	lib := nvml.New(nvml.WithLibraryPath(path))
	ret := lib.Init()
	if ret == nvml.ERROR_LIBRARY_NOT_FOUND {
		return nil, fmt.Errorf("%s was not found", path)
	}
	if ret != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML did not start: %w", ret)
	}
	for name := range strings.FieldsSeq(`
		DeviceGetHandleByUUID DeviceGetHandleByPciBusId_v2 DeviceGetTemperature DeviceGetTemperatureThreshold
		DeviceGetPowerUsage DeviceGetEnforcedPowerLimit DeviceGetClockInfo DeviceGetFieldValues
		DeviceGetCurrPcieLinkWidth DeviceGetMaxPcieLinkWidth DeviceGetCurrPcieLinkGeneration
		DeviceGetMaxPcieLinkGeneration DeviceGetPcieReplayCounter DeviceGetTotalEccErrors DeviceGetRemappedRows
		DeviceGetRetiredPages DeviceGetRetiredPagesPendingStatus DeviceGetMigMode DeviceGetMemoryInfo
		DeviceGetUtilizationRates DeviceGetComputeRunningProcesses DeviceRegisterEvents EventSetCreate
		EventSetWait_v2 EventSetFree`) {
		if !hasFunction(lib, name) {
			return nil, fmt.Errorf("this driver's NVML has no nvml%s", name)
		}
	}
	return lib, nil
}

func hasFunction(lib nvml.Interface, name string) bool {
	return lib.Extensions().LookupSymbol("nvml"+name) == nil
}

// nvmlSensor reads an NVIDIA GPU.
type nvmlSensor struct {
	lib    nvml.Interface
	device nvml.Device
	// events and clockReasons are nil where the driver does not offer them.
	events       nvml.EventSet
	clockReasons func() (uint64, nvml.Return)
	nvlinks      uint32
	// Any call may answer that the whole device is lost, or needs a reset. These remember that one did.
	lost, reset bool
}

// openNVML finds a device by its UUID, or else by its address. A MIG instance has a UUID of its own,
// and the address leads to the GPU that it is part of. NVML's indices are not CUDA's.
func openNVML(lib nvml.Interface, d hipc.Device) (sensor, error) {
	device, ret := lib.DeviceGetHandleByUUID("GPU-" + strings.TrimPrefix(d.UUID, "GPU-"))
	if ret != nvml.SUCCESS {
		device, ret = lib.DeviceGetHandleByPciBusId(d.PCI)
		if ret != nvml.SUCCESS {
			return nil, fmt.Errorf("NVML has no GPU at %s: %w", d.PCI, ret)
		}
	}
	s := &nvmlSensor{lib: lib, device: device}
	if events, ret := lib.EventSetCreate(); ret == nvml.SUCCESS {
		if device.RegisterEvents(nvml.EventTypeXidCriticalError, events) == nvml.SUCCESS {
			s.events = events
		} else {
			_ = events.Free() // an empty set holds nothing that matters
		}
	}
	switch {
	case hasFunction(lib, "DeviceGetCurrentClocksEventReasons"):
		s.clockReasons = device.GetCurrentClocksEventReasons
	case hasFunction(lib, "DeviceGetCurrentClocksThrottleReasons"):
		s.clockReasons = device.GetCurrentClocksThrottleReasons
	}
	if links, ok := s.field(nvml.FI_DEV_NVLINK_LINK_COUNT, 0); ok {
		s.nvlinks = uint32(links)
	}
	return s, nil
}

func (s *nvmlSensor) close() {
	if s.events != nil {
		_ = s.events.Free() // the run is over
	}
}

// ok reports whether a call gave a value.
func (s *nvmlSensor) ok(ret nvml.Return) bool {
	s.lost = s.lost || ret == nvml.ERROR_GPU_IS_LOST
	s.reset = s.reset || ret == nvml.ERROR_RESET_REQUIRED
	return ret == nvml.SUCCESS
}

// field reads one of the values that have no function of their own.
func (s *nvmlSensor) field(id, scope uint32) (float64, bool) {
	values := []nvml.FieldValue{{FieldId: id, ScopeId: scope}}
	if !s.ok(s.device.GetFieldValues(values)) || !s.ok(nvml.Return(values[0].NvmlReturn)) {
		return 0, false
	}
	raw := values[0].Value[:]
	switch nvml.ValueType(values[0].ValueType) {
	case nvml.VALUE_TYPE_DOUBLE:
		return math.Float64frombits(binary.NativeEndian.Uint64(raw)), true
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		return float64(binary.NativeEndian.Uint16(raw)), true
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return float64(binary.NativeEndian.Uint32(raw)), true
	case nvml.VALUE_TYPE_SIGNED_INT:
		return float64(int32(binary.NativeEndian.Uint32(raw))), true
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG, nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		return float64(binary.NativeEndian.Uint64(raw)), true
	default:
		return 0, false
	}
}

func (s *nvmlSensor) profile() profile {
	p := profile{source: "nvml", retiredName: "remapped rows", hasFabric: s.nvlinks > 0, tempLimit: s.tempLimit()}
	if milliwatts, ret := s.device.GetEnforcedPowerLimit(); s.ok(ret) {
		p.powerLimit = float64(milliwatts) / 1000
	}
	if celsius, ret := s.device.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_MEM_MAX); s.ok(ret) {
		p.memoryLimit = believableLimit(float64(celsius))
	}
	if mode, _, ret := s.device.GetMigMode(); s.ok(ret) && mode == nvml.DEVICE_MIG_ENABLE {
		p.partition = "MIG"
	}
	// Both maxima already allow for the slot.
	if lanes, ret := s.device.GetMaxPcieLinkWidth(); s.ok(ret) {
		p.linkWidthLimit = float64(lanes)
	}
	if generation, ret := s.device.GetMaxPcieLinkGeneration(); s.ok(ret) {
		p.linkSpeedLimit = pcieSpeed(generation)
	}
	if s.events == nil {
		p.unavailable = append(p.unavailable, "Xid events")
	}
	return p
}

// tempLimit is the temperature at which the hardware halves its clocks. From Ada on, drivers may give
// it only as an offset from the greatest working temperature, and that only as a margin from the present one.
func (s *nvmlSensor) tempLimit() float64 {
	celsius, ret := s.device.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)
	if s.ok(ret) && believableLimit(float64(celsius)) > 0 {
		return float64(celsius)
	}
	if !hasFunction(s.lib, "DeviceGetMarginTemperature") {
		return 0
	}
	offset, known := s.field(nvml.FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT, 0)
	margin, marginRet := s.device.GetMarginTemperature()
	now, nowRet := s.device.GetTemperature(nvml.TEMPERATURE_GPU)
	if !known || !s.ok(marginRet) || !s.ok(nowRet) {
		return 0
	}
	return believableLimit(float64(now) + float64(margin.MarginTemperature) - offset)
}

// pcieSpeed is a PCIe generation's rate in GT/s, or 0 for no generation.
func pcieSpeed(generation int) float64 {
	switch {
	case generation < 1 || generation > 7:
		return 0
	case generation < 3:
		return 2.5 * float64(generation)
	default:
		return float64(int(1) << generation)
	}
}

func (s *nvmlSensor) busy() (string, error) {
	list, listed := s.device.GetComputeRunningProcesses()
	if s.ok(listed) && len(list) > 0 {
		return fmt.Sprintf("process %d has a context on it", list[0].Pid), nil
	}
	// The list leaves out the processes of other containers, which show only in what they use.
	memory, measured := s.device.GetMemoryInfo()
	if !s.ok(measured) && listed != nvml.SUCCESS {
		return "", errors.New("NVML gives neither its processes nor its memory")
	}
	var percent uint32
	if rates, ret := s.device.GetUtilizationRates(); s.ok(ret) {
		percent = rates.Gpu
	}
	return busyByUse(float64(percent), memory.Used, memory.Total), nil
}

func (s *nvmlSensor) read(totals bool) reading {
	var r reading
	// NVML answers 0 for some sensors that a board lacks, and none of these is ever truly 0.
	gauge := func(q quantity, v float64, ok bool) {
		if ok && v > 0 {
			r.set(q, v)
		}
	}
	celsius, ret := s.device.GetTemperature(nvml.TEMPERATURE_GPU)
	gauge(temperature, float64(celsius), s.ok(ret))
	memory, ok := s.field(nvml.FI_DEV_MEMORY_TEMP, 0)
	gauge(memoryTemperature, memory, ok)
	// On recent GPUs this is the mean of the last second. The instant figure swings far to both sides of the cap.
	milliwatts, ret := s.device.GetPowerUsage()
	gauge(power, float64(milliwatts)/1000, s.ok(ret))
	megahertz, ret := s.device.GetClockInfo(nvml.CLOCK_SM)
	gauge(clock, float64(megahertz), s.ok(ret))
	megahertz, ret = s.device.GetClockInfo(nvml.CLOCK_MEM)
	gauge(memoryClock, float64(megahertz), s.ok(ret))
	lanes, ret := s.device.GetCurrPcieLinkWidth()
	gauge(linkWidth, float64(lanes), s.ok(ret))
	generation, ret := s.device.GetCurrPcieLinkGeneration()
	gauge(linkSpeed, pcieSpeed(generation), s.ok(ret))
	if list, ret := s.device.GetComputeRunningProcesses(); s.ok(ret) {
		r.set(processes, float64(len(list)))
	}
	s.readClockReasons(&r)
	s.readXids(&r)
	if totals {
		s.readErrors(&r)
		s.readRetired(&r)
		s.readRecovery(&r)
	}
	r.lost = s.lost
	return r
}

// readClockReasons leaves out idleness, application clocks, sync boost and display clocks, which are
// all by someone's choice.
func (s *nvmlSensor) readClockReasons(r *reading) {
	if s.clockReasons == nil {
		return
	}
	reasons, ret := s.clockReasons()
	if !s.ok(ret) {
		return
	}
	const (
		thermal = nvml.ClocksEventReasonSwThermalSlowdown | nvml.ClocksThrottleReasonHwThermalSlowdown
		// The general bit is also set in hardware thermal slowdown, and briefly at a change of clocks.
		general = nvml.ClocksThrottleReasonHwSlowdown
	)
	r.setFlag(powerCapped, reasons&nvml.ClocksEventReasonSwPowerCap != 0)
	r.setFlag(thermalSlowdown, reasons&thermal != 0)
	r.setFlag(hardwareSlowdown, reasons&nvml.ClocksThrottleReasonHwPowerBrakeSlowdown != 0 ||
		reasons&(general|nvml.ClocksThrottleReasonHwThermalSlowdown) == general)
}

func (s *nvmlSensor) readXids(r *reading) {
	const most = 256 // so that a flood of events still leaves time for the other readings
	for s.events != nil && len(r.xids) < most {
		event, ret := s.events.Wait(0)
		// A lost GPU here may be any of the machine's, so this answer is not latched.
		if ret != nvml.SUCCESS {
			return
		}
		r.xids = append(r.xids, event.EventData)
	}
}

func (s *nvmlSensor) readErrors(r *reading) {
	if n, ret := s.device.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC); s.ok(ret) {
		r.set(correctable, float64(n))
	}
	if n, ret := s.device.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC); s.ok(ret) {
		r.set(uncorrectable, float64(n))
	}
	if n, ret := s.device.GetPcieReplayCounter(); s.ok(ret) {
		r.set(linkReplays, float64(n))
	}
	var sum float64
	for link := range s.nvlinks {
		n, ok := s.field(nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, link)
		if !ok {
			// A partial sum would seem to rise when the link answers again.
			return
		}
		sum += n
	}
	if s.nvlinks > 0 {
		r.set(fabricReplays, sum)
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
	if s.ok(singleRet) && s.ok(doubleRet) && s.ok(pendingRet) {
		r.set(retired, float64(len(single)+len(double)))
		r.setFlag(retirePending, pending == nvml.FEATURE_ENABLED)
	}
}

// readRecovery passes over "drain peer-to-peer", which a healthy GPU shows when a peer of it fails.
func (s *nvmlSensor) readRecovery(r *reading) {
	value, _ := s.field(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION, 0)
	action := nvml.DeviceGpuRecoveryAction(value)
	r.setFlag(resetNeeded, s.reset || action == nvml.GPU_RECOVERY_ACTION_GPU_RESET ||
		action == nvml.GPU_RECOVERY_ACTION_NODE_REBOOT || action == nvml.GPU_RECOVERY_ACTION_DRAIN_AND_RESET)
}
