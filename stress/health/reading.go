package health

// A quantity is something that a driver can be asked about a device.
type quantity int

const (
	temperature       quantity = iota // of the die's hottest sensor, in °C
	memoryTemperature                 // °C
	power                             // W
	clock                             // MHz
	memoryClock                       // MHz
	linkWidth                         // PCIe lanes
	linkSpeed                         // GT/s
	processes                         // that compute on the device, the run's own among them

	// These are the share of the time since the last reading, from 0 to 1, in which something held
	// the clocks down. A driver that knows only the present state gives 0 or 1.
	powerCapped
	thermalSlowdown
	hardwareSlowdown

	// These are totals and lasting states. They cost more to read, so most readings leave them out.
	correctable
	uncorrectable
	linkReplays
	fabricReplays // on NVLink
	retired       // remapped rows or bad pages
	retirePending
	retireFailed
	resetNeeded

	quantities
	firstTotal = correctable
)

// A reading is what a driver said of one device at one moment. What it could not say is absent.
type reading struct {
	// seconds is the time since the run began.
	seconds float64
	// totals is set when the quantities from firstTotal on were asked for.
	totals bool
	values [quantities]float64
	known  [quantities]bool
	// xids are the NVIDIA driver's error events since the last reading.
	xids []uint64
	// lost is set when the device has left the bus.
	lost bool
}

func (r *reading) set(q quantity, v float64) {
	r.values[q] = v
	r.known[q] = true
}

func (r *reading) setFlag(q quantity, on bool) {
	r.set(q, 0)
	if on {
		r.set(q, 1)
	}
}

func (r *reading) get(q quantity) (float64, bool) { return r.values[q], r.known[q] }

// A profile is what holds for a device throughout a run. A zero is a limit that is not known.
type profile struct {
	source string
	// retiredName is the driver's term for memory that it has taken out of use.
	retiredName    string
	powerLimit     float64
	tempLimit      float64
	memoryLimit    float64
	partition      string
	linkWidthLimit float64
	linkSpeedLimit float64
	// hasFabric is set where the device has NVLinks.
	hasFabric bool
	// unavailable names what is known from the start not to be watched.
	unavailable []string
}

// A sensor reads one device. Any call may block for ever in a sick driver, so only a poller makes them.
type sensor interface {
	profile() profile
	// busy says what else is using the device, or "" if nothing is. It fails if it cannot tell.
	busy() (string, error)
	read(totals bool) reading
	close()
}

// believableLimit returns a temperature limit, or 0 for the placeholders and offsets that some
// drivers give instead of one.
func believableLimit(celsius float64) float64 {
	if celsius < 60 || celsius > 130 {
		return 0
	}
	return celsius
}
