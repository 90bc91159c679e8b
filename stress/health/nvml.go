package health

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// nvmlSensor reads an NVIDIA GPU.
type nvmlSensor struct {
	lib    nvml.Interface
	device nvml.Device
	// pci is nil where sysfs does not show the device, as under WSL.
	pci *pciDevice
	// events and clockReasons are nil where the driver does not offer them.
	events       nvml.EventSet
	clockReasons func() (uint64, nvml.Return)
	nvlinks      uint32
	// consumer is as in [profile]. fullClock is the highest clock of such a card, in MHz.
	consumer  bool
	fullClock float64
	// coherent is set for a GPU that shares its memory with the host over a link of their own, as in a Grace
	// superchip. Its PCIe link is a single lane for control, and the host's page cache shows as its memory in use.
	coherent bool
	// counted is set once the GPU has given its ECC counts.
	counted bool
	// Any call may answer that the whole device is lost, or needs a reset. These remember that one did.
	lost, reset bool
}

// openNVML finds a device by its address, which for a MIG instance leads to the GPU that it is part of. A search by
// UUID is for a device without one, since it may start every GPU on the way. NVML's indices are not CUDA's.
func openNVML(lib nvml.Interface, d hipc.Device) (sensor, error) {
	device, ret := lib.DeviceGetHandleByPciBusId(d.PCI)
	if ret != nvml.SUCCESS && ret != nvml.ERROR_GPU_IS_LOST {
		device, ret = lib.DeviceGetHandleByUUID(d.UUID)
	}
	if ret == nvml.ERROR_GPU_IS_LOST {
		return nil, errLost
	}
	if ret != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML has no GPU at %s: %w", d.PCI, ret)
	}
	s := &nvmlSensor{lib: lib, device: device}
	if pci, err := openPCIDevice(sysfs.Path("/sys"), d.PCI); err == nil {
		s.pci = &pci
	}
	switch {
	case hasFunction(lib, "DeviceGetCurrentClocksEventReasons"):
		s.clockReasons = device.GetCurrentClocksEventReasons
	case hasFunction(lib, "DeviceGetCurrentClocksThrottleReasons"):
		s.clockReasons = device.GetCurrentClocksThrottleReasons
	}
	s.nvlinks = uint32(s.gaugeField(nvml.FI_DEV_NVLINK_LINK_COUNT))
	_, measured := nvmlMemory(lib, device)
	s.coherent = s.hasLinkToHost() || measured == nvml.ERROR_NOT_SUPPORTED
	if brand, ret := device.GetBrand(); s.ok(ret) && desktopBrands[brand] {
		s.consumer = true
		s.fullClock = s.number(device.GetMaxClockInfo(nvml.CLOCK_SM))
	}
	return s, nil
}

// hasLinkToHost reports whether any NVLink-C2C link is up. The count alone is of those that the chip has.
func (s *nvmlSensor) hasLinkToHost() bool {
	for link := range uint32(s.gaugeField(nvml.FI_DEV_C2C_LINK_COUNT)) {
		if active, _ := s.field(nvml.FI_DEV_C2C_LINK_GET_STATUS, link); active > 0 {
			return true
		}
	}
	return false
}

var desktopBrands = map[nvml.BrandType]bool{
	nvml.BRAND_GEFORCE: true, nvml.BRAND_GEFORCE_RTX: true, nvml.BRAND_TITAN: true, nvml.BRAND_TITAN_RTX: true,
	nvml.BRAND_QUADRO: true, nvml.BRAND_QUADRO_RTX: true, nvml.BRAND_NVIDIA_RTX: true, nvml.BRAND_NVS: true,
}

func (s *nvmlSensor) listen() bool {
	events, ret := s.lib.EventSetCreate()
	if ret != nvml.SUCCESS {
		return false
	}
	if s.device.RegisterEvents(nvml.EventTypeXidCriticalError, events) != nvml.SUCCESS {
		_ = events.Free() // An empty set holds nothing that matters.
		return false
	}
	s.events = events
	return true
}

func (s *nvmlSensor) close() {
	if s.events != nil {
		_ = s.events.Free() // The run is over.
	}
}

func (s *nvmlSensor) profile() profile {
	p := profile{
		source:            "nvml",
		inventory:         s.inventory(),
		consumer:          s.consumer,
		powerLimit:        s.number(s.device.GetEnforcedPowerLimit()) / 1000,
		defaultPowerLimit: s.number(s.device.GetPowerManagementDefaultLimit()) / 1000,
		tempLimit:         s.tempLimit(),
		memoryLimit: believableLimit(
			s.number(s.device.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_MEM_MAX)),
		),
		hasFabric: s.nvlinks > 0,
		link: linkLimits{
			width: s.integer(s.device.GetMaxPcieLinkWidth()),
			speed: pcieSpeed(s.integer(s.device.GetMaxPcieLinkGeneration())),
		},
		// The limits are those of DCGM's DcgmGPUHardwareLimits.h.
		retiredName:  "remapped rows",
		retiredLimit: 512,
	}
	if _, ret := s.device.GetRetiredPagesPendingStatus(); s.ok(ret) {
		p.retiredName = "retired pages"
		p.retiredLimit = 63
	}
	if s.pci != nil {
		p.link = s.pci.withinSlot(p.link)
	}
	if s.coherent {
		p.link = linkLimits{}
	}
	if mode, _, ret := s.device.GetEccMode(); s.ok(ret) {
		p.ecc = map[nvml.EnableState]string{nvml.FEATURE_ENABLED: "on", nvml.FEATURE_DISABLED: "off"}[mode]
	}
	if mode, _, ret := s.device.GetMigMode(); s.ok(ret) && mode == nvml.DEVICE_MIG_ENABLE {
		p.partition = "MIG"
	}
	return p
}

func (s *nvmlSensor) inventory() report.Inventory {
	inventory := report.Inventory{
		Serial:     s.text(s.device.GetSerial()),
		PartNumber: s.text(s.device.GetBoardPartNumber()),
		VBIOS:      s.text(s.device.GetVbiosVersion()),
	}
	if hasFunction(s.lib, "DeviceGetGspFirmwareVersion") {
		inventory.Firmware = s.text(s.device.GetGspFirmwareVersion())
	}
	if hasFunction(s.lib, "DeviceGetModuleId") {
		if module, ret := s.device.GetModuleId(); s.ok(ret) {
			inventory.Module = strconv.Itoa(module)
		}
	}
	if s.pci != nil {
		inventory.Slot = s.pci.slotName()
		inventory.PCIID = s.pci.id()
	}
	return inventory
}

// tempLimit is the temperature at which the hardware halves its clocks. From Ada on, drivers may give
// it only as an offset from the greatest working temperature, and that only as a margin from the present one.
func (s *nvmlSensor) tempLimit() float64 {
	limit := believableLimit(s.number(s.device.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)))
	if limit > 0 || !hasFunction(s.lib, "DeviceGetMarginTemperature") {
		return limit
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
func pcieSpeed(generation float64) float64 {
	switch {
	case generation < 1 || generation > 7:
		return 0
	case generation < 3:
		return 2.5 * generation
	default:
		return float64(int(1) << int(generation))
	}
}

func (s *nvmlSensor) occupancy() (occupancy, error) {
	computing, listed := s.device.GetComputeRunningProcesses()
	if s.ok(listed) && len(computing) > 0 {
		return occupancy{busy: fmt.Sprintf("process %d has a context on it", computing[0].Pid)}, nil
	}
	// The lists leave out the processes of other containers, which show only in what they use.
	memory, measured := nvmlMemory(s.lib, s.device)
	if !s.ok(measured) && listed != nvml.SUCCESS {
		return occupancy{}, errors.New("NVML gives neither its processes nor its memory")
	}
	percent, _ := s.load()
	drawing, drawingListed := s.device.GetGraphicsRunningProcesses()
	noProcess := listed == nvml.SUCCESS && drawingListed == nvml.SUCCESS && len(drawing) == 0 && seesAllProcesses()
	if noProcess && s.coherent {
		memory.Used = 0 // The host manages this memory, and keeps the pages of files and of ended processes in it.
	}
	return occupancyByUse(percent, memory.Used, memory.Total, noProcess), nil
}

func (s *nvmlSensor) corruptRecords() bool {
	return s.device.ValidateInforom() == nvml.ERROR_CORRUPTED_INFOROM
}

func (s *nvmlSensor) instantPower() float64 {
	if milliwatts := s.gaugeField(nvml.FI_DEV_POWER_INSTANT); milliwatts > 0 {
		return milliwatts / 1000
	}
	return s.number(s.device.GetPowerUsage()) / 1000
}

func (s *nvmlSensor) read(totals bool) reading {
	var r reading
	r.setGauge(temperature, s.number(s.device.GetTemperature(nvml.TEMPERATURE_GPU)))
	r.setGauge(memoryTemperature, s.gaugeField(nvml.FI_DEV_MEMORY_TEMP))
	// On recent GPUs this is the mean of the last second. The instant figure swings far to both sides of the cap.
	r.setGauge(power, s.number(s.device.GetPowerUsage())/1000)
	r.setGauge(clock, s.number(s.device.GetClockInfo(nvml.CLOCK_SM)))
	r.setGauge(memoryClock, s.number(s.device.GetClockInfo(nvml.CLOCK_MEM)))
	r.setGauge(linkWidth, s.integer(s.device.GetCurrPcieLinkWidth()))
	r.setGauge(linkSpeed, pcieSpeed(s.integer(s.device.GetCurrPcieLinkGeneration())))
	state, ret := s.device.GetPerformanceState()
	r.linkAwake = s.ok(ret) && state == nvml.PSTATE_0 && !s.consumer
	if list, ret := s.device.GetComputeRunningProcesses(); s.ok(ret) {
		r.set(processes, float64(len(list)))
	}
	s.readClockReasons(&r)
	s.readXids(&r)
	if totals {
		s.readBlocks(&r)
		s.readReplays(&r)
		r.fabric = s.readFabric()
		s.readRetired(&r)
		s.readDamage(&r)
		s.readRecovery(&r)
		s.readPCIeErrors(&r)
		if !s.consumer && !s.coherent {
			r.setGauge(powerCap, s.number(s.device.GetEnforcedPowerLimit())/1000)
		}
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
	// A desktop card trims its boost to hold a target temperature, which it reaches under any long load. One with a
	// failed fan holds the same temperature, but at a fraction of its clock.
	if s.consumer && r.values[clock] >= s.fullClock/2 {
		reasons &^= nvml.ClocksEventReasonSwThermalSlowdown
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
	const most = 256 // A flood of events must leave time for the other readings.
	for s.events != nil && len(r.events) < most {
		xid, ret := s.events.Wait(0)
		// A lost GPU here may be any of the machine's, so this answer is not remembered.
		if ret != nvml.SUCCESS {
			return
		}
		r.events = append(r.events, xidEvent(xid.EventData))
	}
}
