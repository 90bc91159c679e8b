package health

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// SysfsVariable names a folder that stands in for /sys, so that the rules can be tried without a sick GPU. Only
// emulated devices heed it: device N is read as an AMD GPU at 0000:NN:00.0, and a file kmsg there as the kernel's log.
const SysfsVariable = "HIPSTRESS_EMULATOR_SYSFS"

// A source is where the health of a back end's devices is read from.
type source struct {
	// sys stands for /sys, and log for /dev/kmsg.
	sys, log string
	// address is a device's PCI address.
	address func(hipc.Device) string
	open    func(hipc.Device) (sensor, error)
}

// sourceFor returns nil for a back end whose devices have no sensors.
func sourceFor(backend string) *source {
	s := &source{
		sys:     sysfs.Path("/sys"),
		log:     sysfs.Path("/dev/kmsg"),
		address: func(d hipc.Device) string { return d.PCI },
	}
	nodes := sync.OnceValue(func() []sysfs.KFDNode { return sysfs.KFDNodes(s.sys) })
	s.open = func(d hipc.Device) (sensor, error) { return openAMDGPU(s.sys, nodes(), s.address(d)) }
	switch tree := os.Getenv(SysfsVariable); {
	case backend == "hip":
	case backend == "cuda":
		s.open = func(d hipc.Device) (sensor, error) {
			lib, err := systemNVML()
			if err != nil {
				return nil, err
			}
			return openNVML(lib, d)
		}
	case backend == "cpu" && tree != "":
		s.sys = tree
		s.log = filepath.Join(tree, "kmsg")
		s.address = func(d hipc.Device) string { return fmt.Sprintf("0000:%02x:00.0", d.Index) }
	default:
		return nil
	}
	return s
}

func (s *source) node() report.Node {
	dmi := filepath.Join(s.sys, "class/dmi/id")
	return report.Node{
		Serial:  sysfs.Text(dmi, "product_serial"),
		Product: sysfs.Text(dmi, "product_name"),
		BIOS:    sysfs.Text(dmi, "bios_version"),
		Kernel:  sysfs.Text(sysfs.Path("/proc/sys/kernel/osrelease")),
	}
}

// A PowerMeter reads the power of one GPU, for a worker that tunes its load by it. Unlike the [Monitor], it waits
// for the driver.
type PowerMeter struct {
	sensor sensor
	limit  float64
}

// OpenPowerMeter fails for a device whose power cannot be read.
func OpenPowerMeter(backend string, d hipc.Device) (*PowerMeter, error) {
	from := sourceFor(backend)
	if from == nil {
		return nil, errors.New("the device has no sensors")
	}
	s, err := from.open(d)
	if err != nil {
		return nil, err
	}
	if s.instantPower() == 0 {
		s.close()
		return nil, errors.New("the driver does not give the device's power")
	}
	return &PowerMeter{sensor: s, limit: s.profile().powerLimit}, nil
}

// Watts returns the latest figure that the driver has, and reports whether it gave one.
func (m *PowerMeter) Watts() (float64, bool) {
	watts := m.sensor.instantPower()
	return watts, watts > 0
}

// Cap is the power limit in watts, or 0 if it is not known.
func (m *PowerMeter) Cap() float64 { return m.limit }

// Close releases the sensor.
func (m *PowerMeter) Close() { m.sensor.close() }
