package health

import "hipstress/stress/report"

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
	evicted                           // the longest that any of them has had its queues taken off the device, in s

	// These are the share of the time since the last reading, from 0 to 1, in which something held
	// the clocks down. A driver that knows only the present state gives 0 or 1.
	powerCapped
	thermalSlowdown
	hardwareSlowdown

	// These are totals and lasting states. They cost more to read, so most readings leave them out.
	linkReplays
	pcieCorrected // This and the next two are the counts of PCIe's advanced error reporting, at both ends of the link.
	pcieNonFatal
	pcieFatal
	fatalEvents // errors that halted the GPU or reached a program, which AMD counts for a whole hive of GPUs
	retired     // remapped rows or bad pages
	retirePending
	retireFailed
	sramWornOut
	resetNeeded
	rebootNeeded
	powerCap // W. It is left out for a GPU whose driver moves the cap by itself, to share power with the processor.

	quantities
	firstTotal = linkReplays
)

// A reading is what a driver said of one device at one moment. What it could not say is absent.
type reading struct {
	// seconds is the time since the run began.
	seconds float64
	// totals is set when the quantities from firstTotal on were asked for, and the blocks and bad pages with them.
	totals bool
	values [quantities]float64
	known  [quantities]bool
	// doubtfulZero is set where the driver said 0, as it also does on chips that do not count. That is no value to
	// report, but a later one has risen from it.
	doubtfulZero [quantities]bool

	blocks   []blockCounts
	badPages []report.BadPage
	// fabric is nil unless the totals were read, and the GPU has links to others.
	fabric *report.Fabric
	// events are what the driver has announced since the last reading.
	events []event
	// linkAwake is set if the PCIe link is known not to be saving power.
	linkAwake bool
	// brakeUnknown is set if the hardware has slowed the GPU at some time, and it takes a later reading to tell whether
	// it still does.
	brakeUnknown bool
	// resetting is set from the start of a reset of the GPU until its end.
	resetting bool
	// lost is set when the device has left the bus.
	lost bool
}

// blockCounts are the ECC errors of one part of the chip, since the driver was loaded.
type blockCounts struct {
	name                       string
	correctable, uncorrectable uint64
	// unreadable is set for a block that can count, and did not answer.
	unreadable bool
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

// setGauge keeps the first value that it is given. Drivers give 0 for a sensor that a board lacks, and no gauge is
// ever truly 0.
func (r *reading) setGauge(q quantity, v float64) {
	if v > 0 && !r.known[q] {
		r.set(q, v)
	}
}

func (r *reading) get(q quantity) (float64, bool) { return r.values[q], r.known[q] }

// A profile is what holds for a device throughout a run. A zero is a limit that is not known.
type profile struct {
	source    string
	inventory report.Inventory
	// consumer is set for a card of the kind that sits in a desktop, where narrow slots, an idle link, a display and
	// running at a target temperature are all normal.
	consumer bool
	// ecc is "on", "off", or empty if the driver does not say.
	ecc       string
	partition string
	// retiredName is the driver's term for memory that it has taken out of use, and retiredLimit the number at which
	// the vendor has the GPU replaced.
	retiredName  string
	retiredLimit float64

	powerLimit, defaultPowerLimit float64
	tempLimit, memoryLimit        float64

	link linkLimits
	// hasFabric is set where the device has NVLinks, and inHive where it is reset along with its xGMI peers.
	hasFabric, inHive bool
	// unavailable names what is known from the start not to be watched.
	unavailable []string
}

// linkLimits are the best that both a card and its slot can do, in lanes and GT/s.
type linkLimits struct {
	width, speed float64
	// slotKnown is false where only the card's end can be seen, as in a virtual machine.
	slotKnown bool
}

// An occupancy says who else is using a device.
type occupancy struct {
	// busy is empty if nothing is.
	busy string
	// leaked is the memory in use, in bytes, if it is much and no process can be holding it.
	leaked uint64
}

// A sensor reads one device. Any call may block for ever in a sick driver, so only a poller makes them.
type sensor interface {
	profile() profile
	// occupancy fails if the driver does not say who is using the device.
	occupancy() (occupancy, error)
	// corruptRecords reports whether the board's own record of its configuration and errors is damaged.
	corruptRecords() bool
	// listen subscribes to the driver's events, which later readings then carry. It reports whether it could.
	listen() bool
	read(totals bool) reading
	// instantPower is in watts, or 0.
	instantPower() float64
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
