package report

import "slices"

// Health is what the driver's sensors and counters said of a device.
type Health struct {
	// Source is "nvml" or "sysfs", or empty if nothing was read.
	Source string `json:"source,omitempty"`
	// Unavailable names the readings that could not be had.
	Unavailable []string `json:"unavailable,omitempty"`
	// PowerLimitWatts is the power cap, and MaxTempCelsius the temperature at which the load is taken
	// off. Each is absent if unknown.
	PowerLimitWatts float64 `json:"power_limit_watts,omitempty"`
	MaxTempCelsius  float64 `json:"max_temp_celsius,omitempty"`
	// Partition is the partition mode, such as "SPX/NPS1" or "MIG".
	Partition string `json:"partition,omitempty"`
	// Link is the PCIe link's speed and width.
	Link string `json:"link,omitempty"`
	// State is what holds the clocks down at the moment, such as "power cap".
	State string `json:"state,omitempty"`
	// Shared is set if another process used the device, so that its rates and readings are not its own.
	Shared bool `json:"shared,omitempty"`
	// Readings sum up the run. One that is unavailable is absent, never 0.
	Readings []Metric `json:"readings,omitempty"`
}

// Names of the readings by which devices are compared: means under load.
const (
	ReadingLoadedTemperature = "loaded temperature"
	ReadingLoadedPower       = "loaded power"
)

// Reading returns the health reading of that name, if the device gave it.
func (d *Device) Reading(name string) (Metric, bool) {
	readings := d.KnownHealth().Readings
	if i := slices.IndexFunc(readings, func(m Metric) bool { return m.Name == name }); i >= 0 {
		return readings[i], true
	}
	return Metric{}, false
}

// Shared reports whether another process is known to have used the device during the run.
func (d *Device) Shared() bool { return d.KnownHealth().Shared }

// KnownHealth returns the device's health, which is empty if nothing watched the device.
func (d *Device) KnownHealth() Health {
	if d.Health == nil {
		return Health{}
	}
	return *d.Health
}
