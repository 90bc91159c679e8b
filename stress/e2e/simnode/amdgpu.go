package simnode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc/sysfs"
)

// addAMDGPU adds the driver's files to a GPU's folder.
func (t tree) addAMDGPU(dir string, g *GPU) {
	set := func(name string, value any) { t.set(dir+"/"+name, value) }
	set("vbios_version", g.VBIOS)
	set("mem_info_vram_total", g.Memory)
	set("mem_info_gtt_total", g.SharedMemory)
	set("mem_info_vram_used", g.UsedMemory)
	set("gpu_busy_percent", g.Load)
	if g.Consumer {
		set("drm/card0/card0-DP-1/status", "connected")
	} else {
		set("product_name", g.Name)
		set("product_number", "102-G30211-0C")
		set("serial_number", g.Serial())
		set("xgmi_physical_id", g.Bus/3-1)
	}
	if g.Arch == "gfx942" {
		set("xgmi_hive_info/xgmi_hive_id", 42)
		set("current_compute_partition", map[int]string{1: "SPX", 2: "DPX", 4: "QPX", 8: "CPX"}[g.Partitions])
		set("current_memory_partition", "NPS1")
	}
	if g.NoSensors || g.OffBus {
		return
	}
	set("hwmon/hwmon0/temp2_label", "junction")
	set("hwmon/hwmon0/temp2_input", int(1e3*g.Temperature))
	set("hwmon/hwmon0/temp2_crit", int(1e3*g.TemperatureLimit))
	set("hwmon/hwmon0/temp3_label", "mem")
	set("hwmon/hwmon0/temp3_input", int(1e3*g.MemoryTemperature))
	set("hwmon/hwmon0/temp3_crit", 1000*memoryTemperatureLimit)
	set("hwmon/hwmon0/power1_input", int(1e6*g.Power))
	set("hwmon/hwmon0/power1_cap", int(1e6*g.PowerCap))
	set("hwmon/hwmon0/power1_cap_default", int(1e6*g.DefaultPowerCap))
	set("pp_dpm_sclk", fmt.Sprintf("0: 500Mhz\n1: %dMhz *", g.Clock))
	set("pp_dpm_mclk", "0: 1300Mhz *")
	if g.LinkLevels {
		set("pp_dpm_pcie", "0: 2.5GT/s, x1 310Mhz *\n1: 16.0GT/s, x16 619Mhz ")
	}
	t[dir+"/gpu_metrics"] = g.metricsTable()
	// Only older chips count in this file.
	set("pcie_replay_count", uint64(oneIf(g.Arch == "gfx90a"))*g.Replays)
	if g.ECC {
		t.addRAS(dir+"/ras/", g)
	}
}

func (t tree) addRAS(dir string, g *GPU) {
	for block, counts := range g.Errors {
		text := fmt.Sprintf("ue: %d\nce: %d\nde: %d", counts.Uncorrectable, counts.Correctable, counts.Deferred)
		if counts.Unreadable {
			text = "Query currently inaccessible"
		}
		t.set(dir+block+"_err_count", text)
	}
	var pages strings.Builder
	for i, flag := range g.Pages {
		fmt.Fprintf(&pages, "0x%08x : 0x00001000 : %c\n", 0x1000+i, flag)
	}
	t[dir+"gpu_vram_bad_pages"] = pages.String()
	t.set(dir+"event_state", fmt.Sprintf("current seqno: %d\nFatal Error: count:%[1]d, last_seqno:%[1]d\n"+
		"Poison Creation: count:0, last_seqno:0\nPoison Consumption: count:0, last_seqno:0", g.FatalEvents))
}

// metricsTable returns gpu_metrics, in which the driver leaves what it does not know as ones.
func (g *GPU) metricsTable() string {
	table := bytes.Repeat([]byte{0xff}, 512)
	put := func(offset int, value any) { must(binary.Encode(table[offset:], binary.LittleEndian, value)) }
	put(0, []byte{0, 2, 1 + byte(oneIf(g.Integrated)), g.MetricsVersion})
	switch g.MetricsVersion {
	case 3:
		const socketPower, hotMemory, prochot = 1 << 0, 1 << 34, 1 << 47
		put(112, map[Throttle]uint64{
			PowerCapped: socketPower, SoftwareThermal: hotMemory, HardwareThermal: hotMemory, PowerBrake: prochot,
		}[g.Throttle])
	case 7:
		put(40, g.residencies())
		put(112, g.Replays)
		g.putXGMI(put)
	}
	return string(table)
}

// residencies returns the firmware's count of its ticks, and then of those in which each limit held the clocks down.
// They stand still unless the GPU is slowed, which spares the other nodes the work of keeping them going.
func (g *GPU) residencies() [6]uint32 {
	const prochot, socketThermal = 1, 3
	if g.Throttle == PowerCapped {
		return [6]uint32{1000, g.OldBrakeTicks}
	}
	ticks := uint32(time.Now().UnixMilli())
	counts := [6]uint32{ticks}
	if g.Throttle == PowerBrake {
		counts[prochot] = ticks
	} else {
		counts[socketThermal] = ticks
	}
	return counts
}

func (g *GPU) countsSlowdown() bool { return g.MetricsVersion == 7 && g.Throttle != PowerCapped }

// keepCounting keeps the residencies of the GPUs that are slowed from the start up to date.
func (s *script) keepCounting() {
	for _, g := range s.stages[0].Node.GPUs {
		if !g.countsSlowdown() {
			continue
		}
		s.writeMetrics(&g)
		go func() {
			for range time.Tick(20 * time.Millisecond) {
				s.writeMetrics(&g)
			}
		}()
	}
}

func (s *script) writeMetrics(g *GPU) {
	defer s.lock().Close() // Without the lock, one process could put an older table in the place of another's.
	path := s.path("sys/bus/pci/devices/" + g.Address() + "/gpu_metrics")
	check(os.WriteFile(path+"~", []byte(g.metricsTable()), 0o600))
	check(os.Rename(path+"~", path))
}

// kfdPrefix starts the id of each partition of the GPU.
func (g *GPU) kfdPrefix() string { return strconv.Itoa(1000 + g.Bus) }

func (g *GPU) kfdID(partition int) string { return g.kfdPrefix() + strconv.Itoa(partition) }

// addTopology adds the compute driver's lists of nodes and of processes. Its first node is the host's processor.
func (t tree) addTopology(n *Node) {
	const nodes = "sys/" + sysfs.KFD + "/topology/nodes/"
	t.set(nodes+"0/gpu_id", 0)
	number := 1
	for _, g := range n.GPUs {
		if g.Withheld { // Its folder is there, and no file in it can be read.
			t[nodes+strconv.Itoa(number)+"/"] = ""
			number++
		}
	}
	for _, place := range n.listed() {
		g := &n.GPUs[place]
		digits := strings.TrimPrefix(g.Arch, "gfx")
		major := must(strconv.Atoi(digits[:len(digits)-2]))
		rest := int(must(strconv.ParseUint(digits[len(digits)-2:], 16, 8)))
		// An RDNA unit has two SIMDs, and the runtime counts such units in pairs.
		simdsPerUnit := 4 - 2*oneIf(g.isRDNA())
		for partition := range g.Partitions {
			dir := nodes + strconv.Itoa(number)
			number++
			t.set(dir+"/gpu_id", g.kfdID(partition))
			t.addXGMI(n, dir, g)
			t.set(dir+"/properties", fmt.Sprintf(
				"simd_count %d\nsimd_per_cu %d\nwave_front_size %d\ngfx_target_version %d\n"+
					"location_id %d\ndomain 0\nunique_id %d",
				4*g.deviceUnits(), simdsPerUnit, warpSize, major*10000+rest/16*100+rest%16,
				g.Bus<<8|partition, g.uniqueID(partition)))
			t.set(dir+"/mem_banks/0/properties", fmt.Sprint("heap_type 1\nsize_in_bytes ", g.deviceMemory()))
			t.set(dir+"/caches/0/properties", fmt.Sprint("level 2\nsize ", amdL2>>10))
			if g.Cache > 0 {
				t.set(dir+"/caches/1/properties", fmt.Sprint("level 3\nsize ", g.Cache>>10))
			}
		}
		if g.Job != 0 {
			t.set(fmt.Sprintf("%s/%d/queues/%d/gpuid", processList, g.Job, place), g.kfdID(0))
			t.set(fmt.Sprintf("%s/%d/vram_%s", processList, g.Job, g.kfdID(0)), g.UsedMemory)
		}
	}
}

// openKFDEvents stands in for the compute driver's ioctl. The reader writes a mask of the events that it wants, and
// then gets those that come later.
func openKFDEvents(id uint32) (int, error) {
	for place, g := range installed.now().GPUs {
		if !strings.HasPrefix(strconv.Itoa(int(id)), g.kfdPrefix()) {
			continue
		}
		ends := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
		check(unix.SetNonblock(ends[0], true))
		go sendKFDEvents(os.NewFile(uintptr(ends[1]), "events"), place, len(g.KFDEvents))
		return ends[0], nil
	}
	return -1, unix.EINVAL
}

func sendKFDEvents(to *os.File, place, sent int) {
	var mask uint64
	if err := binary.Read(to, binary.NativeEndian, &mask); err != nil {
		return
	}
	for len(installed.stages) > 1 {
		for events := installed.now().GPUs[place].KFDEvents; sent < len(events); sent++ {
			kind, _, _ := strings.Cut(events[sent], " ")
			if mask>>(must(strconv.ParseUint(kind, 16, 8))-1)&1 != 0 {
				fmt.Fprintln(to, events[sent])
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
	select {} // The driver's end stays open.
}
