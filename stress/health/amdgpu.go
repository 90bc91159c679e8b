package health

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// amdgpuSensor reads an AMD GPU through the files of the amdgpu driver.
type amdgpuSensor struct {
	pciDevice
	// nodes are the GPU's partitions in the compute driver's list.
	nodes []sysfs.KFDNode
	// hwmon is the folder of the sensors. die and memory are the common start of the names of a thermometer's files.
	hwmon, die, memory string
	// consumer is set for a card with display connectors. Instinct accelerators have none.
	consumer bool
	// linkRests is set for a card that may slow its PCIe link to save power.
	linkRests bool
	// answered holds the blocks that have ever given their error counts.
	answered map[string]bool
	metrics  metricsReader
	// events is nil until the sensor listens, and where the driver does not let it.
	events *kfdEvents
}

// openAMDGPU takes the folder that stands for /sys, and the compute driver's list of all GPUs.
func openAMDGPU(sys string, nodes []sysfs.KFDNode, address string) (sensor, error) {
	device, err := openPCIDevice(sys, address)
	if err != nil {
		return nil, err
	}
	s := &amdgpuSensor{pciDevice: device, hwmon: filepath.Join(device.dir, "hwmon"), answered: map[string]bool{}}
	for _, node := range nodes {
		if sysfs.Card(node.Address) == sysfs.Card(address) {
			s.nodes = append(s.nodes, node)
		}
	}
	// A virtual function's driver makes up a connector, with the name "Virtual".
	isReal := func(connector string) bool { return !strings.Contains(filepath.Base(connector), "Virtual") }
	s.consumer = slices.ContainsFunc(sysfs.Glob(s.dir, "drm/card*/card*-*"), isReal)
	s.wake()
	// The driver lists a level for each state that the firmware may choose. An MI100 or later has at most one.
	s.linkRests = s.consumer || strings.Contains(sysfs.Text(s.dir, "pp_dpm_pcie"), "\n")
	if found := sysfs.Glob(s.dir, "hwmon/hwmon*"); len(found) > 0 {
		s.hwmon = found[0]
	}
	s.die = s.thermometer("junction", "edge")
	s.memory = s.thermometer("mem")
	if s.die != "" {
		s.metrics.hotspotLimit = s.limit(s.die)
	}
	return s, nil
}

// wake resumes a GPU that has been powered down for being idle, and so refuses to be read. Opening its device file
// does that for some seconds.
func (s *amdgpuSensor) wake() {
	if sysfs.Text(s.dir, "power/runtime_status") != "suspended" {
		return
	}
	for _, node := range sysfs.Glob(s.dir, "drm/renderD*") {
		if file, err := os.Open(sysfs.Path("/dev/dri/" + filepath.Base(node))); err == nil {
			file.Close()
		}
	}
}

// thermometer finds the first sensor that has one of the labels. Their numbers vary among chips.
func (s *amdgpuSensor) thermometer(labels ...string) string {
	for _, label := range labels {
		for _, path := range sysfs.Glob(s.hwmon, "temp*_label") {
			if sysfs.Text(path) == label {
				return strings.TrimSuffix(filepath.Base(path), "label")
			}
		}
	}
	return ""
}

// sensor reads a file of hwmon's, whose unit is 1/scale of the wanted one. It is 0 if there is no value.
func (s *amdgpuSensor) sensor(name string, scale float64) float64 {
	v, _ := sysfs.Number(s.hwmon, name)
	return v / scale
}

// limit is the temperature at which the firmware starts to throttle, or 0.
func (s *amdgpuSensor) limit(thermometer string) float64 {
	return believableLimit(s.sensor(thermometer+"crit", 1e3))
}

func (s *amdgpuSensor) close() { s.events.close() }

func (s *amdgpuSensor) corruptRecords() bool { return false }

func (s *amdgpuSensor) listen() bool {
	if len(s.nodes) > 0 {
		s.events = openKFDEvents(s.nodes[0].ID) // A reset strikes all partitions, so one stands for them.
	}
	return s.events != nil
}

func (s *amdgpuSensor) profile() profile {
	memory, _ := sysfs.Number(s.dir, "mem_info_vram_total")
	const memoryPerBadPage = 100 << 20 // RAS_BAD_PAGE_COVER, in the driver's amdgpu_ras.c
	p := profile{
		source: "sysfs",
		inventory: report.Inventory{
			Serial:     sysfs.Text(s.dir, "serial_number"),
			PartNumber: sysfs.Text(s.dir, "product_number"),
			VBIOS:      sysfs.Text(s.dir, "vbios_version"),
			Firmware:   sysfs.Text(s.dir, "fw_version/smc_fw_version"),
			Slot:       s.slotName(),
			Module:     sysfs.Text(s.dir, "xgmi_physical_id"),
			PCIID:      s.id(),
		},
		consumer:          s.consumer,
		ecc:               s.eccMode(),
		partition:         s.partitionModes(),
		retiredName:       "bad pages",
		retiredLimit:      float64(int(memory / memoryPerBadPage)),
		powerLimit:        s.sensor("power1_cap", 1e6),
		defaultPowerLimit: s.sensor("power1_cap_default", 1e6),
		tempLimit:         s.limit(s.die),
		memoryLimit:       s.limit(s.memory),
		inHive:            sysfs.Text(s.dir, "xgmi_hive_info/xgmi_hive_id") != "",
	}
	p.link = s.withinSlot(linkLimits{
		width: linkValue(s.port, "max_link_width"),
		speed: linkValue(s.port, "max_link_speed"),
	})
	return p
}

// partitionModes is such as "SPX/NPS1". It is empty unless every mode that the GPU has can be read, since half of it
// would seem to differ from a twin's.
func (s *amdgpuSensor) partitionModes() string {
	var modes []string
	for _, path := range sysfs.Glob(s.dir, "current_*_partition") {
		modes = append(modes, sysfs.Text(path))
	}
	if slices.Contains(modes, "") {
		return ""
	}
	return strings.Join(modes, "/")
}

// eccMode goes by the memory controller, which has a counter only while it corrects errors. A GPU whose sensors
// cannot be read says nothing either way, and nor does a virtual function, for which the host counts.
func (s *amdgpuSensor) eccMode() string {
	switch {
	case len(sysfs.Glob(s.dir, "ras/*umc*")) > 0:
		return "on"
	case s.die != "" && sysfs.Text(s.dir, "serial_number") != "":
		return "off"
	default:
		return ""
	}
}

func (s *amdgpuSensor) occupancy() (occupancy, error) {
	queued, holding := s.users()
	if queued != nil {
		return occupancy{busy: "process " + queued[0] + " has a queue on it"}, nil
	}
	percent, loadKnown := s.load()
	used, usedKnown := sysfs.Number(s.dir, "mem_info_vram_used")
	total, _ := sysfs.Number(s.dir, "mem_info_vram_total")
	if !loadKnown && !usedKnown {
		return occupancy{}, errors.New("sysfs gives neither its load nor its memory")
	}
	// The compute driver lists the processes of every container, but none that only draws.
	_, err := os.Stat(filepath.Join(s.sys, sysfs.KFD, "proc"))
	seesAll := err == nil && !s.consumer
	return occupancyByUse(percent, uint64(used), uint64(total), seesAll && !holding), nil
}

// users returns the ids of the processes that have a compute queue on any partition of the GPU, and reports whether
// any process holds memory there.
func (s *amdgpuSensor) users() (queued []string, holding bool) {
	for _, process := range sysfs.Glob(filepath.Join(s.sys, sysfs.KFD), "proc/*") {
		isHere := func(queue string) bool {
			id := sysfs.Text(queue, "gpuid")
			return slices.ContainsFunc(s.nodes, func(node sysfs.KFDNode) bool { return node.ID == id })
		}
		if slices.ContainsFunc(sysfs.Glob(process, "queues/*"), isHere) {
			queued = append(queued, filepath.Base(process))
			continue
		}
		for _, node := range s.nodes {
			bytes, _ := sysfs.Number(process, "vram_"+node.ID)
			holding = holding || bytes > 0
		}
	}
	return queued, holding
}

// evictedSeconds is the longest that the driver has kept the queues of one of the processes off the GPU, as it does
// while the host moves their pages.
func (s *amdgpuSensor) evictedSeconds(pids []string) float64 {
	var longest float64
	for _, pid := range pids {
		for _, node := range s.nodes {
			milliseconds, _ := sysfs.Number(
				filepath.Join(s.sys, sysfs.KFD, "proc", pid),
				"stats_"+node.ID+"/evicted_ms",
			)
			longest = max(longest, milliseconds/1000)
		}
	}
	return longest
}

func (s *amdgpuSensor) instantPower() float64 {
	if watts := s.sensor("power1_input", 1e6); watts > 0 {
		return watts
	}
	return s.sensor("power1_average", 1e6)
}

func (s *amdgpuSensor) read(totals bool) reading {
	var r reading
	s.events.read(&r)
	// A GPU is off the bus for a moment in some kinds of reset.
	if !r.resetting && s.offBus() {
		r.lost = true
		return r
	}
	r.setGauge(temperature, s.sensor(s.die+"input", 1e3))
	r.setGauge(memoryTemperature, s.sensor(s.memory+"input", 1e3))
	r.setGauge(power, s.instantPower())
	r.setGauge(clock, s.sensor("freq1_input", 1e6))
	r.setGauge(clock, currentLevel(sysfs.Text(s.dir, "pp_dpm_sclk")))
	r.setGauge(memoryClock, s.sensor("freq2_input", 1e6))
	r.setGauge(memoryClock, currentLevel(sysfs.Text(s.dir, "pp_dpm_mclk")))
	r.setGauge(linkWidth, linkValue(s.port, "current_link_width"))
	r.setGauge(linkSpeed, linkValue(s.port, "current_link_speed"))
	r.linkAwake = !s.linkRests // AMD's acceptance guide demands the full link of an idle Instinct.
	queued, _ := s.users()
	r.set(processes, float64(len(queued)))
	r.set(evicted, s.evictedSeconds(queued))
	table, _ := os.ReadFile(filepath.Join(s.dir, "gpu_metrics")) // A table that cannot be read is an empty one.
	s.metrics.readThrottling(table, &r)
	if totals {
		s.readBlocks(&r)
		s.readBadPages(&r)
		s.readFatalEvents(&r)
		s.readReplays(table, &r)
		r.fabric = tableFabric(table)
		s.readErrors(&r)
		if !s.consumer {
			r.setGauge(powerCap, s.sensor("power1_cap", 1e6))
		}
	}
	return r
}

// currentLevel finds the starred line, such as "1: 800Mhz *", in a list of clock levels. It is 0 if there is none.
func currentLevel(levels string) float64 {
	for line := range strings.Lines(strings.ToLower(levels)) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == "*" {
			megahertz, _ := strconv.ParseFloat(strings.TrimSuffix(fields[1], "mhz"), 64)
			return megahertz
		}
	}
	return 0
}

// readReplays takes the firmware's count where there is one. The driver's own file is a constant 0 on MI300 and from
// RDNA 3 on.
func (s *amdgpuSensor) readReplays(table []byte, r *reading) {
	fromFirmware, counted := tableReplays(table)
	fromDriver, readable := sysfs.Number(s.dir, "pcie_replay_count")
	fileCounts := len(s.nodes) > 0 && countsReplays(s.nodes[0].Properties["gfx_target_version"])
	switch {
	case counted || fromDriver > 0 || readable && fileCounts:
		r.set(linkReplays, max(float64(fromFirmware), fromDriver))
	case readable:
		r.doubtfulZero[linkReplays] = true
	}
}

// countsReplays takes a chip's number as the compute driver gives it: 90010 for gfx90a, and 110000 for gfx1100.
func countsReplays(chip uint64) bool { return chip > 0 && chip < 90400 }
