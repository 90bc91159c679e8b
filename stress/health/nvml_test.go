package health

import (
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/hipc"
)

// healthyNVML is an H100 at its power cap, as variables of testdata/nvml.c.
const healthyNVML = `TEMP0=61 THRESHOLD1=89 THRESHOLD2=95 FIELD82=70 POWER=698500 POWER_LIMIT=700000
	CLOCK1=1755 CLOCK2=2619 WIDTH=16 MAX_WIDTH=16 GENERATION=5 MAX_GENERATION=5 REASONS=0x4 ECC0=3 ECC1=0 REPLAYS=2
	FIELD91=18 FIELD161=1 ROWS=1 FIELD230=0 MIG=0 EVENTS=1 PID=0 USED=500000000 LOAD=0`

func setNVML(t *testing.T, pairs string) {
	t.Helper()
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("NVML_"+name, value)
	}
}

// fakeNVML loads testdata/nvml.c through go-nvml, so that the real binding is under test.
func fakeNVML(t *testing.T, flags ...string) nvml.Interface {
	t.Helper()
	path := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	args := append([]string{"-shared", "-fPIC", "-o", path, "testdata/nvml.c"}, flags...)
	if out, err := exec.CommandContext(t.Context(), "gcc", args...).CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	lib, err := loadNVML(path)
	if err != nil {
		t.Fatal(err)
	}
	return lib
}

func openFake(t *testing.T, lib nvml.Interface, changes string) sensor {
	t.Helper()
	setNVML(t, healthyNVML+" "+changes)
	s, err := openNVML(lib, hipc.Device{UUID: "GPU-1234"})
	if err != nil {
		t.Fatal(err)
	}
	s.listen()
	t.Cleanup(s.close)
	return s
}

// absent stands for a quantity that must not be in a reading.
const absent = -1

type values map[quantity]float64

// These stand for the sums over a reading's blocks.
const (
	correctable = quantities + iota
	uncorrectable
)

func valueOf(r reading, q quantity) (sum float64, known bool) {
	if q < quantities {
		return r.get(q)
	}
	for _, block := range r.blocks {
		sum += float64(map[quantity]uint64{correctable: block.correctable, uncorrectable: block.uncorrectable}[q])
		known = known || !block.unreadable
	}
	return sum, known
}

func checkValues(t *testing.T, r reading, want values) {
	t.Helper()
	for q, v := range want {
		if got, known := valueOf(r, q); known != (v != absent) || known && got != v {
			t.Errorf("quantity %d is %v (known: %v), want %v", q, got, known, v)
		}
	}
}

func TestNVML(t *testing.T) {
	lib := fakeNVML(t)

	for _, c := range []struct {
		name, changes string
		want          values
	}{
		{"healthy", "", values{
			temperature: 61, memoryTemperature: 70, power: 698.5, clock: 1755, memoryClock: 2619,
			linkWidth: 16, linkSpeed: 32, powerCapped: 1, thermalSlowdown: 0, hardwareSlowdown: 0,
			correctable: 3, uncorrectable: 0, linkReplays: 2,
			retired: 1, retirePending: 0, retireFailed: 0, resetNeeded: 0,
		}},
		{"consumer card", "FIELD82=0 ECC0=-3 ECC1=-3 ROWS=-3 FIELD91=0 GENERATION=2", values{
			memoryTemperature: absent, uncorrectable: absent, retired: absent, linkSpeed: 5,
		}},
		{"clocks set by choice", "REASONS=0x113", values{powerCapped: 0, thermalSlowdown: 0, hardwareSlowdown: 0}},
		{"software thermal", "REASONS=0x20", values{thermalSlowdown: 1, hardwareSlowdown: 0}},
		{"a GeForce at its target", "REASONS=0x20 BRAND=5 MAX_CLOCK1=3105", values{thermalSlowdown: 0}},
		{"a GeForce without a fan", "REASONS=0x20 BRAND=5 MAX_CLOCK1=3105 CLOCK1=600", values{thermalSlowdown: 1}},
		{"hardware thermal", "REASONS=0x48", values{thermalSlowdown: 1, hardwareSlowdown: 0}},
		{"power brake", "REASONS=0x88", values{thermalSlowdown: 0, hardwareSlowdown: 1}},
		{"fast trigger", "REASONS=0x8", values{hardwareSlowdown: 1}},
		{"no reasons", "REASONS=-4", values{thermalSlowdown: absent}},
		{"in use", "PID=7", values{processes: 1}},
		{"remap pending", "ROWS_PENDING=1", values{retirePending: 1, retireFailed: 0}},
		{"remap failed", "ROWS_FAILED=1", values{retirePending: 0, retireFailed: 1}},
		{"retired pages", "ROWS=-3 PAGES0=3 PAGES1=1 PAGES_PENDING=1", values{retired: 4, retirePending: 1}},
		{"recovery by reset", "FIELD230=1", values{resetNeeded: 1}},
		{"recovery by reboot", "FIELD230=2", values{resetNeeded: 0, rebootNeeded: 1}},
		{"a peer's recovery", "FIELD230=3", values{resetNeeded: 0}},
		{"reset required", "TEMP0=-16", values{temperature: absent, resetNeeded: 1}},
	} {
		t.Run(c.name, func(t *testing.T) { checkValues(t, openFake(t, lib, c.changes).read(true), c.want) })
	}

	t.Run("profile", func(t *testing.T) {
		want := profile{
			source: "nvml", retiredName: "remapped rows", powerLimit: 700, tempLimit: 89, memoryLimit: 95,
			partition: "MIG", link: linkLimits{width: 16, speed: 32}, hasFabric: true, ecc: "on", retiredLimit: 512,
		}
		if got := openFake(t, lib, "MIG=1 ECC_MODE=1").profile(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
	t.Run("limit from the margin", func(t *testing.T) {
		if got := openFake(t, lib, "THRESHOLD1=-3 MARGIN=26 FIELD194=0xfffffffe").profile().tempLimit; got != 61+26+2 {
			t.Errorf("the limit is %v", got)
		}
	})
	t.Run("events and loss", func(t *testing.T) {
		s := openFake(t, lib, "XID0=13 XID1=79 TEMP0=-15")
		if r := s.read(false); !slices.Equal(r.events, []event{xidEvent(13), xidEvent(79)}) || !r.lost {
			t.Errorf("got Xids %v, lost %v", r.events, r.lost)
		}
		if r := s.read(false); r.events != nil {
			t.Errorf("Xids came again: %v", r.events)
		}
	})
	for changes, want := range map[string]string{
		"":                       "",
		"PID=4242":               "process 4242 has a context on it",
		"USED=21474836480":       "20 GiB of its memory is in use",
		"PID=-4 LOAD=97":         "it is 97% loaded",
		"PID=-4 USED=-4 LOAD=-3": "cannot tell",
	} {
		t.Run("busy "+changes, func(t *testing.T) {
			found, err := openFake(t, lib, changes).occupancy()
			got := found.busy
			if err != nil {
				got = "cannot tell"
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	t.Run("joins by UUID or address", func(t *testing.T) {
		for d, found := range map[hipc.Device]bool{
			{UUID: "GPU-1234"}: true,
			{UUID: "GPU-of-a-MIG-instance", PCI: "0000:1b:00.0"}: true,
			{UUID: "GPU-other", PCI: "0000:1c:00.0"}:             false,
		} {
			if _, err := openNVML(lib, d); (err == nil) != found {
				t.Errorf("%+v: %v", d, err)
			}
		}
	})
	t.Run("an old driver", func(t *testing.T) {
		// Only look-ups go to this library: calls are already bound to the first.
		s := openFake(t, fakeNVML(t, "-DOLD"), "THRESHOLD1=-3 MARGIN=26 FIELD194=0 REASONS=0x20")
		if limit := s.profile().tempLimit; limit != 0 {
			t.Errorf("a function that the driver lacks gave the limit %v", limit)
		}
		checkValues(t, s.read(false), values{thermalSlowdown: 1})
	})
	if _, err := loadNVML("libnvidia-none.so.1"); err == nil || err.Error() != "libnvidia-none.so.1 was not found" {
		t.Errorf("with no library: %v", err)
	}
}
