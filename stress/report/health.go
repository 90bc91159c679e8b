package report

import "slices"

// Health is what the driver's sensors and counters said of a device.
type Health struct {
	// Source is "nvml" or "sysfs", or empty if nothing was read.
	Source string `json:"source,omitempty"`
	// Inventory identifies the board.
	Inventory Inventory `json:"inventory,omitzero"`
	// Unavailable names the readings that could not be had.
	Unavailable []string `json:"unavailable,omitempty"`
	// PowerLimitWatts is the power cap, and MaxTempCelsius the temperature at which the load is taken
	// off. Each is absent if unknown.
	PowerLimitWatts float64 `json:"power_limit_watts,omitempty"`
	MaxTempCelsius  float64 `json:"max_temp_celsius,omitempty"`
	// DefaultPowerLimitWatts is the cap that a desktop card comes with, which tells its makers apart.
	DefaultPowerLimitWatts float64 `json:"default_power_limit_watts,omitempty"`
	// ECC is "on" or "off", or absent if the driver does not say.
	ECC string `json:"ecc,omitempty"`
	// Partition is the partition mode, such as "SPX/NPS1" or "MIG".
	Partition string `json:"partition,omitempty"`
	// Link is the worst speed and width of the PCIe link, and PCIe has the figures.
	Link string    `json:"link,omitempty"`
	PCIe *PCIeLink `json:"pcie,omitempty"`
	// Fabric is the state of the links to other GPUs. It is absent where there are none.
	Fabric *Fabric `json:"fabric,omitempty"`
	// State is what holds the clocks down at the moment, such as "power cap".
	State string `json:"state,omitempty"`
	// Shared is set if another process used the device, so that its rates and readings are not its own.
	Shared bool `json:"shared,omitempty"`
	// Readings sum up the run. One that is unavailable is absent, never 0.
	Readings []Metric `json:"readings,omitempty"`
	// Errors has the blocks that have any ECC errors.
	Errors   []BlockErrors `json:"errors,omitempty"`
	BadPages []BadPage     `json:"bad_pages,omitempty"`
	// KernelLog holds the latest lines of the kernel's log that tell of trouble with the device.
	KernelLog []string `json:"kernel_log,omitempty"`
}

// Names of the readings by which devices are compared: means under load.
const (
	ReadingLoadedTemperature = "loaded temperature"
	ReadingLoadedPower       = "loaded power"
	// ReadingPhasePower is the highest mean of any one phase.
	ReadingPhasePower = "power in the hottest phase"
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
