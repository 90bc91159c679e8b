package health

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// amdgpuSensor reads an AMD GPU through the files of the amdgpu driver.
type amdgpuSensor struct {
	sysfs, address string
	// dir is the device's folder. hwmon is its sensors' folder, and port that of the card's end of the PCIe link.
	dir, hwmon, port string
	// die and memory are the common start of the names of a temperature sensor's files.
	die, memory string
	// errorFiles hold the error counts of the chip's blocks.
	errorFiles []string
	throttle   throttleReader
}

func openAMDGPU(sysfs, address string) (sensor, error) {
	dir, err := findPCIDevice(sysfs, address)
	if err != nil {
		return nil, err
	}
	s := &amdgpuSensor{sysfs: sysfs, address: address, dir: dir, port: dir, hwmon: filepath.Join(dir, "hwmon")}
	if found := glob(dir, "hwmon/hwmon*"); len(found) > 0 {
		s.hwmon = found[0]
	}
	s.die = s.thermometer("junction", "edge")
	s.memory = s.thermometer("mem")
	if s.die != "" {
		s.throttle.hotspotLimit = s.limit(s.die)
	}
	// Recent cards have a PCIe switch inside, behind which the link is always at its best.
	for readText(filepath.Dir(s.port), "vendor") == amdGraphicsVendor {
		s.port = filepath.Dir(s.port)
	}
	for _, path := range append(glob(dir, "ras/*_err_count"), glob(dir, "ras/aca_*")...) {
		// A block that cannot count has a file too, but every read of it fails.
		if readText(path) != "" {
			s.errorFiles = append(s.errorFiles, path)
		}
	}
	return s, nil
}

// findPCIDevice returns the folder of the device at a PCI address.
func findPCIDevice(sysfs, address string) (string, error) {
	devices := filepath.Join(sysfs, "bus/pci/devices")
	if slot, _, found := strings.Cut(address, "."); found {
		// The runtime numbers the partitions of a GPU as PCI functions, of which only the first exists.
		for _, name := range []string{address, slot + ".0"} {
			if dir, err := filepath.EvalSymlinks(filepath.Join(devices, name)); err == nil {
				return dir, nil
			}
		}
	}
	return "", fmt.Errorf("%s has no device %q", devices, address)
}

// amdGraphicsVendor is not the vendor of AMD's processors and root ports, which is 0x1022.
const amdGraphicsVendor = "0x1002"

// thermometer finds the first sensor that has one of the labels. Their numbers vary among chips.
func (s *amdgpuSensor) thermometer(labels ...string) string {
	for _, label := range labels {
		for _, path := range glob(s.hwmon, "temp*_label") {
			if readText(path) == label {
				return strings.TrimSuffix(filepath.Base(path), "label")
			}
		}
	}
	return ""
}

// limit is the temperature at which the firmware starts to throttle, or 0.
func (s *amdgpuSensor) limit(thermometer string) float64 {
	millidegrees, _ := readNumber(s.hwmon, thermometer+"crit")
	return believableLimit(millidegrees / 1000)
}

func (s *amdgpuSensor) close() {}

func (s *amdgpuSensor) profile() profile {
	microwatts, _ := readNumber(s.hwmon, "power1_cap")
	modes := readText(s.dir, "current_compute_partition") + "/" + readText(s.dir, "current_memory_partition")
	return profile{
		source:         "sysfs",
		retiredName:    "bad pages",
		powerLimit:     microwatts / 1e6,
		tempLimit:      s.limit(s.die),
		memoryLimit:    s.limit(s.memory),
		partition:      strings.Trim(modes, "/"),
		linkWidthLimit: s.linkLimit("max_link_width"),
		linkSpeedLimit: s.linkLimit("max_link_speed"),
	}
}

// linkLimit is the best that both the card and its slot can do, or 0.
func (s *amdgpuSensor) linkLimit(name string) float64 {
	card := linkValue(s.port, name)
	if slot := linkValue(filepath.Dir(s.port), name); slot > 0 {
		return min(card, slot)
	}
	return card
}

// linkValue reads a width or a speed. It is 0 for the "Unknown", 63 and 255 of devices with no real link.
func linkValue(dir, name string) float64 {
	v, _ := readNumber(dir, name)
	if v > 32 && strings.HasSuffix(name, "width") {
		return 0
	}
	return v
}

func (s *amdgpuSensor) busy() (string, error) {
	if pids := kfdUsers(s.sysfs, s.address); pids != nil {
		return "process " + pids[0] + " has a queue on it", nil
	}
	percent, loadKnown := readNumber(s.dir, "gpu_busy_percent")
	used, usedKnown := readNumber(s.dir, "mem_info_vram_used")
	total, _ := readNumber(s.dir, "mem_info_vram_total")
	if !loadKnown && !usedKnown {
		return "", errors.New("sysfs gives neither its load nor its memory")
	}
	return busyByUse(percent, uint64(used), uint64(total)), nil
}

func (s *amdgpuSensor) read(totals bool) reading {
	var r reading
	if _, err := os.Stat(s.dir); errors.Is(err, fs.ErrNotExist) {
		r.lost = true
		return r
	}
	// gauge keeps the first value that it is given. Firmware gives 0 for a sensor that it lacks.
	gauge := func(q quantity, v float64) {
		if v > 0 && !r.known[q] {
			r.set(q, v)
		}
	}
	sensor := func(name string, scale float64) float64 {
		v, _ := readNumber(s.hwmon, name)
		return v / scale
	}
	gauge(temperature, sensor(s.die+"input", 1e3))
	gauge(memoryTemperature, sensor(s.memory+"input", 1e3))
	gauge(power, sensor("power1_input", 1e6))
	gauge(power, sensor("power1_average", 1e6))
	gauge(clock, sensor("freq1_input", 1e6))
	gauge(clock, currentLevel(readText(s.dir, "pp_dpm_sclk")))
	gauge(memoryClock, sensor("freq2_input", 1e6))
	gauge(memoryClock, currentLevel(readText(s.dir, "pp_dpm_mclk")))
	gauge(linkWidth, linkValue(s.port, "current_link_width"))
	gauge(linkSpeed, linkValue(s.port, "current_link_speed"))
	r.set(processes, float64(len(kfdUsers(s.sysfs, s.address))))
	if table, err := os.ReadFile(filepath.Join(s.dir, "gpu_metrics")); err == nil {
		s.throttle.read(table, &r)
	}
	if totals {
		s.readErrors(&r)
		s.readBadPages(&r)
		if n, ok := readNumber(s.dir, "pcie_replay_count"); ok {
			r.set(linkReplays, n)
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

// readErrors sums the blocks' counts. Deferred errors are uncorrectable ones that nothing has read yet.
func (s *amdgpuSensor) readErrors(r *reading) {
	var corrected, uncorrected uint64
	for _, path := range s.errorFiles {
		counts := readPairs(path)
		if _, ok := counts["ue"]; !ok {
			// A partial sum would seem to rise when the block answers again.
			return
		}
		corrected += counts["ce"]
		uncorrected += counts["ue"] + counts["de"]
	}
	if len(s.errorFiles) > 0 {
		r.set(correctable, float64(corrected))
		r.set(uncorrectable, float64(uncorrected))
	}
}

// readBadPages counts lines of a page, its size and a flag: R for retired, P for pending, F for failed.
func (s *amdgpuSensor) readBadPages(r *reading) {
	data, err := os.ReadFile(filepath.Join(s.dir, "ras/gpu_vram_bad_pages"))
	if err != nil {
		return
	}
	pages := string(data)
	r.set(retired, float64(strings.Count(pages, " : 0x")))
	r.setFlag(retirePending, strings.Contains(pages, ": P"))
	r.setFlag(retireFailed, strings.Contains(pages, ": F"))
}
