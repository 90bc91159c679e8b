package health

import (
	"errors"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

// Load returns how busy the driver says that a device is, in percent. Every process's work counts.
func Load(backend string, d hipc.Device) (float64, error) {
	from := sourceFor(backend)
	if from == nil {
		return 0, errors.New("the device has no sensors")
	}
	s, err := from.open(d)
	if err != nil {
		return 0, err
	}
	defer s.close()
	gauge, isGauge := s.(interface{ load() (float64, bool) })
	if isGauge {
		if percent, known := gauge.load(); known {
			return percent, nil
		}
	}
	return 0, errors.New("the driver does not give it")
}

func (s *amdgpuSensor) load() (float64, bool) { return sysfs.Number(s.dir, "gpu_busy_percent") }

func (s *nvmlSensor) load() (float64, bool) {
	rates, ret := s.device.GetUtilizationRates()
	return float64(rates.Gpu), s.ok(ret)
}
