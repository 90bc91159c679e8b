// Package health watches the sensors and error counters of GPUs, and makes them part of a run's verdict.
//
// A sensor reads one GPU, through NVML or the amdgpu driver's files. A poller calls it on a goroutine of its own, a
// record sums up what it read, and the rules judge that. The [Monitor] joins them to the run's report, and never
// waits for a driver without a limit.
package health

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// These bound the waits for the first and the last reading, and for the end of a reset.
const (
	admitWait  = 8 * time.Second
	finishWait = 3 * time.Second
	resetWait  = 12 * time.Second
)

// Unload takes the load off a device for the rest of the run, or keeps it from ever starting.
type Unload func(device int, cause report.Cause, reason string)

// NothingToUnload is the [Unload] of a run that has no load.
func NothingToUnload(int, report.Cause, string) {}

// A Monitor watches the devices of one run. Its methods belong to the goroutine that owns the report.
type Monitor struct {
	plan     *plan.Plan
	settings plan.Health
	// findSource is [sourceFor], except in tests. source is its answer once the back end is known.
	findSource func(backend string) *source
	source     *source

	cards   []*card
	watches map[int]*watch
	// log is nil where the kernel's log cannot be read. uptime is the machine's when the run began.
	log    *kernelLog
	uptime time.Duration
	// strayLines holds the latest line about each device that is none of the run's, if it is the node's concern.
	strayLines map[string]logLine
	started    bool
	stopped    bool
}

// A card is a GPU, which the runtime may have split into several devices.
type card struct {
	address string
	poller  *poller
	devices []int
	// logLines are those that no record has taken in yet.
	logLines []logLine
}

// watch is the state of one device. record is nil until the first reading.
type watch struct {
	card   *card
	record *record
	// shared is set when something else was using the device at the start.
	shared bool
}

// NewMonitor returns a monitor that has read nothing yet. The plan must have limits on health.
func NewMonitor(p *plan.Plan) *Monitor {
	m := &Monitor{plan: p, settings: *p.Health, findSource: sourceFor, watches: map[int]*watch{}, uptime: uptime()}
	m.strayLines = map[string]logLine{}
	if _, err := os.Stat(sysfs.Path("/dev/nvidiactl")); err == nil && !m.settings.Off && mayUse(p.Backend, "cuda") {
		// This takes time, which can pass while a worker starts the runtime.
		go systemNVML() //nolint:errcheck // The result is kept for the pollers.
	}
	return m
}

// mayUse reports whether a plan's choice of back end allows for a vendor's.
func mayUse(choice, vendor string) bool {
	return choice == vendor || choice == "gpu" || choice == "any"
}

// thorough reports whether the run is there to judge the hardware, so that it cannot pass without sensors.
func (m *Monitor) thorough() bool { return m.plan.BurnIn || m.inspecting() }

func (m *Monitor) inspecting() bool { return m.plan.Job == plan.JobInspect }

// start begins to poll, as soon as the report lists the devices.
func (m *Monitor) start(r *report.Report) {
	if m.started || len(r.Devices) == 0 {
		return
	}
	m.started = true
	m.source = m.findSource(r.Backend)
	if m.source == nil {
		return
	}
	r.Node = m.source.node()
	if m.settings.Off {
		return
	}
	m.log = openKernelLog(m.source.log)
	byAddress := map[string]*card{}
	for _, d := range r.Devices {
		address := sysfs.Card(m.source.address(d.Device))
		c := byAddress[address]
		if c == nil || address == "" {
			open := func() (sensor, error) { return m.source.open(d.Device) }
			task := pollTask{admit: m.thorough(), glance: m.inspecting()}
			c = &card{address: address, poller: startPoller(open, r.Started, task)}
			byAddress[address] = c
			m.cards = append(m.cards, c)
		}
		c.devices = append(c.devices, d.Index)
		m.watches[d.Index] = &watch{card: c}
	}
}

// await waits for a channel of every poller, until the limit has passed.
func (m *Monitor) await(limit time.Duration, channel func(*poller) <-chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, c := range m.cards {
		select {
		case <-channel(c.poller):
		case <-ctx.Done():
		}
	}
}

// Admit takes the first readings of a burn-in or an inspection, and finds the devices that something else is using.
// Call it when the report lists the devices and nothing has made a context on them yet.
func (m *Monitor) Admit(r *report.Report, unload Unload) {
	m.start(r)
	m.await(admitWait, func(p *poller) <-chan struct{} { return p.ready })
	m.fold(r, unload)
	for _, d := range r.Devices {
		if w := m.watches[d.Index]; w != nil {
			m.admit(r, d.Index, w, unload)
		}
	}
	// A difference is known from the start, and nobody should wait hours to hear of it.
	findOddTwins(r)
	findOddLinks(r)
}

func (m *Monitor) admit(r *report.Report, device int, w *watch, unload Unload) {
	found, err := w.card.poller.occupant()
	w.shared = found.busy != ""
	if found.leaked > 0 {
		r.Flag(report.RuleLeakedMemory.Breach(device,
			"%s of its memory is in use, and no process holds it", display.Bytes(found.leaked)))
	}
	switch {
	case m.inspecting():
	case m.settings.LeaveBusy && w.shared:
		unload(device, report.CauseBusy, "it is busy: "+found.busy)
	case m.settings.LeaveBusy && err != nil:
		unload(device, report.CauseBusy, "it may be busy, as "+err.Error()+"; --leave-busy=false tests it anyway")
	case w.shared && found.leaked == 0:
		r.Flag(
			report.RuleShared.Breach(device, "it was busy at the start (%s), so its rate is not compared", found.busy),
		)
	}
}

// Observe brings the report up to date with the readings so far, and judges them. It never waits.
func (m *Monitor) Observe(r *report.Report, unload Unload) {
	m.start(r)
	m.fold(r, unload)
}

func (m *Monitor) fold(r *report.Report, unload Unload) {
	m.sortLog()
	for _, c := range m.cards {
		if !closed(c.poller.ready) {
			continue
		}
		readings := c.poller.take()
		for _, index := range c.devices {
			w := m.watches[index]
			if w.record == nil {
				w.record = newRecord(m, c.poller)
			}
			j := judge{record: w.record, report: r, device: r.Device(index), unload: unload}
			j.takeIn(readings, c.logLines)
		}
		c.logLines = nil
	}
}

// sortLog hands the kernel's new lines to the cards that they name.
func (m *Monitor) sortLog() {
	if m.log == nil {
		return
	}
	for _, line := range m.log.take() {
		switch c := m.cardAt(line.address + ".0"); {
		case c != nil:
			c.logLines = append(c.logLines, line)
		case line.event.weight == gone || line.event.title == switchError:
			m.strayLines[line.address+".0"] = line
		}
	}
}

// cardAt returns nil for an address that is none of the run's.
func (m *Monitor) cardAt(address string) *card {
	if i := slices.IndexFunc(m.cards, func(c *card) bool { return c.address == address }); i >= 0 {
		return m.cards[i]
	}
	return nil
}

// Stop asks for the last readings, which can then be taken while the workers exit. [Monitor.Finish] does if nothing
// else has.
func (m *Monitor) Stop(r *report.Report) {
	m.start(r)
	if m.stopped {
		return
	}
	m.stopped = true
	for _, c := range m.cards {
		c.poller.stop <- hasCrash(r)
	}
}

func hasCrash(r *report.Report) bool {
	return slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Kind == report.KindCrash })
}

// Finish takes the last readings, names those that could not be had, and applies the rules that need the whole run.
func (m *Monitor) Finish(r *report.Report) {
	m.Observe(r, NothingToUnload)
	m.Stop(r)
	done := func(p *poller) <-chan struct{} { return p.done }
	m.await(finishWait, done)
	m.fold(r, NothingToUnload)
	if hasCrash(r) || len(m.resetCards(r)) > 0 {
		m.await(resetWait, done)
	}
	answered := map[*card]bool{}
	for _, c := range m.cards {
		answered[c] = closed(c.poller.done)
	}
	m.fold(r, NothingToUnload)
	m.log.close()

	for i := range r.Devices {
		d := &r.Devices[i]
		switch w := m.watches[d.Index]; {
		case m.source == nil:
			m.checkLimits(r, d.Index, &record{})
		case m.settings.Off:
			d.Health = &report.Health{Unavailable: []string{"health readings (turned off)"}}
		default:
			m.finishDevice(r, d, w, answered[w.card])
		}
	}
	if m.settings.Off {
		return
	}
	m.judgeNode(r)
	m.blameReset(r)
	m.findShared(r)
	findOddTwins(r)
	findOddLinks(r)
	if m.plan.BurnIn {
		judgeLoad(r)
	}
	// Emulated devices share the host's cores, so their rates say nothing of each other.
	if !r.Emulated() {
		m.judgeRates(r)
	}
}

// finishDevice closes a device's record. answered says whether the driver gave the last reading in time.
func (m *Monitor) finishDevice(r *report.Report, d *report.Device, w *watch, answered bool) {
	trouble := errNoAnswer
	if w.record == nil {
		w.record = &record{}
	} else {
		trouble = w.card.poller.openErr
	}
	m.checkLimits(r, d.Index, w.record)
	switch {
	case errors.Is(trouble, errLost):
		r.Flag(report.RuleLostGPU.Breach(d.Index, "%v", errLost))
	case m.thorough() && !w.record.hasSensors() && !w.record.lost:
		r.Flag(report.RuleNoSensors.Breach(d.Index, "its health was not judged, as %v; --severity %s=warn accepts that",
			cmp.Or(trouble, errors.New("the driver gives neither its temperature nor its ECC counts")),
			report.RuleNoSensors.Name))
	}
	if trouble != nil {
		d.Health = &report.Health{Unavailable: []string{"health readings (" + trouble.Error() + ")"}}
		return
	}
	if m.log == nil && m.thorough() {
		d.Health.Unavailable = append(d.Health.Unavailable, "kernel log")
	}
	w.record.braked = answered && w.card.poller.braked
	judge{record: w.record, report: r, device: d}.finish(answered)
}
