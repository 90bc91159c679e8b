package health

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

const (
	address = "0000:1b:00.0"
	// devicePath is a GPU behind the two ports of its own PCIe switch, in a slot of the host.
	devicePath = "devices/pci0000:18/0000:18:01.1/0000:19:00.0/0000:1a:00.0/" + address
)

// files maps paths from a device's folder to their text. An empty text is no file.
type files map[string]string

// mi300 follows the kernel's Documentation/gpu/amdgpu and the driver's show functions. It has no
// temp1 and no power1_average.
var mi300 = files{
	"vendor":                   "0x1002\n",
	"../vendor":                "0x1002\n",
	"../../vendor":             "0x1022\n",
	"../../../vendor":          "0x1022\n",
	"current_link_width":       "16\n",
	"current_link_speed":       "32.0 GT/s PCIe\n",
	"../../current_link_width": "8\n",
	"../../current_link_speed": "16.0 GT/s PCIe\n",
	"../../max_link_width":     "16\n",
	"../../max_link_speed":     "32.0 GT/s PCIe\n",
	"../../../max_link_width":  "16\n",
	"../../../max_link_speed":  "16.0 GT/s PCIe\n",

	"hwmon/hwmon3/temp2_label":  "junction\n",
	"hwmon/hwmon3/temp2_input":  "71000\n",
	"hwmon/hwmon3/temp2_crit":   "100000\n",
	"hwmon/hwmon3/temp3_label":  "mem\n",
	"hwmon/hwmon3/temp3_input":  "58000\n",
	"hwmon/hwmon3/temp3_crit":   "105000\n",
	"hwmon/hwmon3/power1_input": "742000000\n",
	"hwmon/hwmon3/power1_cap":   "750000000\n",
	"pp_dpm_sclk":               "0: 500Mhz \n1: 1712Mhz *\n2: 2100Mhz \n",
	"pp_dpm_mclk":               "0: 900Mhz \n1: 1300Mhz *\n",

	"ras/aca_umc":               "ue: 0\nce: 2\nde: 0\n",
	"ras/aca_gfx":               "ue: 0\nce: 1\nde: 0\n",
	"ras/gpu_vram_bad_pages":    "0x00000001 : 0x00001000 : R\n0x0000f00f : 0x00001000 : R\n",
	"pcie_replay_count":         "4\n",
	"current_compute_partition": "SPX\n",
	"current_memory_partition":  "NPS1\n",
	"gpu_busy_percent":          "0\n",
	"mem_info_vram_used":        "297000000\n",
	"mem_info_vram_total":       "206141652992\n",
}

// kfdNodes has a processor, a partition of the GPU under test, and another GPU that a process is using.
var kfdNodes = files{
	"topology/nodes/0/gpu_id":     "0\n",
	"topology/nodes/0/properties": "location_id 0\ndomain 0\n",
	"topology/nodes/1/gpu_id":     "111\n",
	"topology/nodes/1/properties": "simd_count 152\nlocation_id 6914\ndomain 0\n", // 1b:00.2
	"topology/nodes/2/gpu_id":     "222\n",
	"topology/nodes/2/properties": "location_id 6912\ndomain 1\n",
	"proc/77/queues/0/gpuid":      "222\n",
}

func (f files) write(t *testing.T, dir string) {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if text == "" {
			continue
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// openTree builds a sysfs with one device, and returns its root and the device's sensor.
func openTree(t *testing.T, changes files) (string, sensor) {
	t.Helper()
	root := t.TempDir()
	all := maps.Clone(mi300)
	maps.Copy(all, changes)
	all.write(t, filepath.Join(root, devicePath))
	link := "bus/pci/devices/" + address
	files{link: ""}.write(t, root)
	if err := os.Symlink("../../../"+devicePath, filepath.Join(root, link)); err != nil {
		t.Fatal(err)
	}
	kfdNodes.write(t, filepath.Join(root, sysfs.KFD))
	s, err := openAMDGPU(root, sysfs.KFDNodes(root), address)
	if err != nil {
		t.Fatal(err)
	}
	return root, s
}

// table returns a gpu_metrics file as the driver starts it, all ones, with a value at an offset.
func table(format, content byte, size, offset int, value any) []byte {
	data := bytes.Repeat([]byte{0xff}, size)
	copy(data, []byte{byte(size), byte(size >> 8), format, content})
	if _, err := binary.Encode(data[offset:], binary.LittleEndian, value); err != nil {
		panic(err)
	}
	return data
}

func statusTable(bits uint64) string { return string(table(1, 3, 120, 112, bits)) }

func throttled(bits uint64) files { return files{"gpu_metrics": statusTable(bits)} }

func TestAMDGPUReads(t *testing.T) {
	for _, c := range []struct {
		name    string
		changes files
		want    values
	}{
		{"MI300", nil, values{
			temperature: 71, memoryTemperature: 58, power: 742, clock: 1712, memoryClock: 1300,
			linkWidth: 8, linkSpeed: 16, linkReplays: 4, thermalSlowdown: absent,
			correctable: 3, uncorrectable: 0, retired: 2, retirePending: 0, retireFailed: 0,
		}},
		{
			"edge sensor only",
			files{
				"hwmon/hwmon3/temp1_label":    "edge\n",
				"hwmon/hwmon3/temp1_input":    "44500\n",
				"hwmon/hwmon3/temp2_label":    "",
				"hwmon/hwmon3/temp3_label":    "",
				"hwmon/hwmon3/power1_input":   "",
				"hwmon/hwmon3/power1_average": "35000000\n",
				"hwmon/hwmon3/freq1_input":    "2304000000\n",
			},
			values{temperature: 44.5, memoryTemperature: absent, power: 35, clock: 2304},
		},
		{
			"junction before edge",
			files{"hwmon/hwmon3/temp1_label": "edge\n", "hwmon/hwmon3/temp1_input": "44000\n"},
			values{temperature: 71},
		},
		{"a Radeon's switch", files{"../../vendor": "0x1002\n"}, values{linkWidth: 8, linkSpeed: 16}},
		{"no switch, in an AMD host", files{"../vendor": "0x1022\n"}, values{linkWidth: 16, linkSpeed: 32}},
		{"a file of replays that does not count", files{"pcie_replay_count": "0\n"}, values{linkReplays: absent}},
		{
			"replays in version 1.5",
			files{"gpu_metrics": string(table(1, 5, 360, 152, uint64(70)))},
			values{linkReplays: 70},
		},
		{"replays in version 1.9", files{"gpu_metrics": string(taggedTable(residencies{}))}, values{linkReplays: 90}},
		{"a sensor that gives nonsense", files{"hwmon/hwmon3/temp3_input": "Inf\n"}, values{memoryTemperature: absent}},
		{"deep sleep", files{"pp_dpm_sclk": "S: 19Mhz *\n0: 615Mhz\n"}, values{clock: 19}},
		{"a sensor that gives 0", files{"hwmon/hwmon3/temp3_input": "0\n"}, values{memoryTemperature: absent}},
		{
			"counts by block",
			files{
				"ras/aca_umc":        "",
				"ras/aca_gfx":        "",
				"ras/umc_err_count":  "ue: 1\nce: 5\nde: 2\n",
				"ras/sdma_err_count": "ue: 1\nce: 0\n",
			},
			values{correctable: 5, uncorrectable: 4},
		},
		{
			"a block in reset",
			files{"ras/aca_gfx": "Query currently inaccessible\n"},
			values{correctable: 2, uncorrectable: 0},
		},
		{
			"no RAS",
			files{"ras/aca_umc": "", "ras/aca_gfx": "", "ras/gpu_vram_bad_pages": ""},
			values{uncorrectable: absent, retired: absent},
		},
		{
			"page pending",
			files{"ras/gpu_vram_bad_pages": "0x0000000F : 0x00001000 : P\n"},
			values{retired: 1, retirePending: 1, retireFailed: 0},
		},
		{
			"page failed",
			files{"ras/gpu_vram_bad_pages": "0x00000002 : 0x00001000 : F\n"},
			values{retirePending: 0, retireFailed: 1},
		},
		{
			"virtual function",
			files{"../../current_link_width": "0\n", "../../current_link_speed": "Unknown\n"},
			values{linkWidth: absent, linkSpeed: absent},
		},
		{"power cap", throttled(1 | 1<<16), values{powerCapped: 1, thermalSlowdown: 0, hardwareSlowdown: 0}},
		{"RDNA 3's idle hotspot bit", throttled(1 << 36), values{thermalSlowdown: 0}},
		{
			"hot hotspot",
			files{"gpu_metrics": statusTable(1 << 36), "hwmon/hwmon3/temp2_input": "99000\n"},
			values{thermalSlowdown: 1},
		},
		{"hot memory", throttled(1 << 34), values{thermalSlowdown: 1, hardwareSlowdown: 0}},
		{"PROCHOT", throttled(1 << 47), values{thermalSlowdown: 0, hardwareSlowdown: 1}},
		{"status not filled in", throttled(1<<64 - 1), values{thermalSlowdown: absent}},
		{
			"an APU's hot processor",
			files{"gpu_metrics": string(table(2, 2, 128, 120, uint64(1<<33|1<<46)))},
			values{thermalSlowdown: 0, hardwareSlowdown: 0},
		},
		{
			"version 1.5 always says 0",
			files{"gpu_metrics": string(table(1, 5, 360, 104, uint32(0)))},
			values{thermalSlowdown: absent},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, s := openTree(t, c.changes)
			checkValues(t, s.read(true), c.want)
		})
	}
}

func TestEvictionsAreThoseOfTheGPUsOwnProcesses(t *testing.T) {
	root, s := openTree(t, nil)
	files{
		"proc/77/stats_111/evicted_ms": "9000\n",
		"proc/78/queues/0/gpuid":       "111\n",
		"proc/78/stats_111/evicted_ms": "1500\n",
		"proc/78/stats_222/evicted_ms": "7000\n",
	}.write(t, filepath.Join(root, sysfs.KFD))
	checkValues(t, s.read(false), values{processes: 1, evicted: 1.5})
}

func TestAMDGPUProfile(t *testing.T) {
	root, s := openTree(t, nil)
	want := profile{
		source: "sysfs", retiredName: "bad pages", powerLimit: 750, tempLimit: 100, memoryLimit: 105,
		partition: "SPX/NPS1", link: linkLimits{width: 16, speed: 16, slotKnown: true}, ecc: "on", retiredLimit: 1965,
	}
	if got := s.profile(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if partition, err := openAMDGPU(
		root,
		nil,
		"0000:1b:00.5",
	); err != nil ||
		!reflect.DeepEqual(partition.profile(), want) {
		t.Errorf("a partition does not lead to its GPU: %v", err)
	}
	for _, other := range []string{"0000:1c:00.0", ""} {
		if _, err := openAMDGPU(root, nil, other); err == nil {
			t.Errorf("found a device at %q", other)
		}
	}
	if s.read(false).lost {
		t.Error("the device is lost while it is there")
	}
	if err := os.RemoveAll(filepath.Join(root, devicePath)); err != nil || !s.read(false).lost {
		t.Errorf("the device is not lost when it is gone: %v", err)
	}
}

func TestAMDGPUBusy(t *testing.T) {
	root, s := openTree(t, nil)
	kfd := filepath.Join(root, "class/kfd/kfd")
	check := func(want string) {
		t.Helper()
		if got, err := s.occupancy(); got.busy != want || err != nil {
			t.Errorf("got %+v, %v; want %q", got, err, want)
		}
	}
	check("")
	files{"gpu_busy_percent": "64\n"}.write(t, filepath.Join(root, devicePath))
	check("it is 64% loaded")
	files{
		"proc/78/queues/3/gpuid": "111\n",
		"proc/78/queues/4/gpuid": "111\n",
		"proc/79/queues/0/gpuid": "111\n",
	}.write(t, kfd)
	check("process 78 has a queue on it")
	checkValues(t, s.read(true), values{processes: 2})
}

// taggedTable is version 1.9, with a temperature and an array of clocks before the residencies.
func taggedTable(counts residencies) []byte {
	data := []byte{0, 0, 1, 9, 8, 0, 0, 0}
	add := func(kind, id, n uint64, value any) {
		data = binary.LittleEndian.AppendUint64(data, 2<<24|kind<<20|id<<10|n)
		data, _ = binary.Append(data, binary.LittleEndian, value)
	}
	add(2, 0, 1, uint16(60))
	add(2, 33, 3, [3]uint16{})
	add(6, attributeReplays, 1, uint64(90))
	inOrder := []uint32{
		counts.Ticks, counts.Prochot, counts.Power, counts.SocketThermal, counts.RegulatorThermal, counts.MemoryThermal,
	}
	for i, v := range inOrder {
		add(4, uint64(9+i), 1, v)
	}
	return data
}

func TestResidencies(t *testing.T) {
	for name, encode := range map[string]func(residencies) []byte{
		"1.6": func(c residencies) []byte { return table(1, 6, 1664, 32, c) },
		"1.7": func(c residencies) []byte { return table(1, 7, 2208, 40, c) },
		"1.8": func(c residencies) []byte { return table(1, 8, 3360, 40, c) },
		"1.9": taggedTable,
	} {
		t.Run(name, func(t *testing.T) {
			var reader metricsReader
			step := func(counts residencies, want values) {
				t.Helper()
				var r reading
				reader.readThrottling(encode(counts), &r)
				checkValues(t, r, want)
			}
			// Throttling before the run does not count. Then the ticks wrap round, stand still, and are reset.
			step(residencies{1<<32 - 400, 50, 9000, 7000, 0, 0}, values{thermalSlowdown: 0, hardwareSlowdown: 0})
			step(
				residencies{600, 150, 10000, 7250, 0, 500},
				values{powerCapped: 1, hardwareSlowdown: 0.1, thermalSlowdown: 0.5},
			)
			step(residencies{600, 150, 10000, 7250, 0, 500}, values{powerCapped: 0, thermalSlowdown: 0})
			step(residencies{10, 0, 0, 0, 0, 0}, values{powerCapped: 0, hardwareSlowdown: 0, thermalSlowdown: 0})
		})
	}
}

func TestAnyTableGivesSharesOrNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var reader metricsReader
		header := []byte{0, 0, rapid.ByteRange(1, 3).Draw(t, "format"), rapid.ByteRange(0, 10).Draw(t, "content")}
		for range 2 {
			var r reading
			data := slices.Concat(header, rapid.SliceOfN(rapid.Byte(), 140, 140).Draw(t, "body"))
			reader.readThrottling(data[:rapid.IntRange(0, len(data)).Draw(t, "length")], &r)
			for _, v := range r.values {
				if !(v >= 0 && v <= 1) {
					t.Fatalf("a share of %v", v)
				}
			}
		}
	})
}

func TestPowerMeter(t *testing.T) {
	root := t.TempDir()
	t.Setenv(SysfsVariable, root)
	mi300.write(t, filepath.Join(root, "bus/pci/devices/0000:00:00.0"))
	meter, err := OpenPowerMeter("cpu", hipc.Device{})
	if err != nil {
		t.Fatal(err)
	}
	defer meter.Close()
	if watts, known := meter.Watts(); watts != 742 || !known || meter.Cap() != 750 {
		t.Errorf("got %v of %v W", watts, meter.Cap())
	}
	if _, err := OpenPowerMeter("cpu", hipc.Device{Index: 1}); err == nil {
		t.Error("a device without sensors has a meter")
	}
}
