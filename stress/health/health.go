// Package health watches the sensors and error counters of GPUs, and makes them part of a run's verdict.
//
// A sensor reads one device, through NVML or the amdgpu driver's files. A poller calls it on a goroutine of its
// own, and a record judges what it read. The [Monitor] joins them to the run's report, and never waits
// for a driver without a limit.
package health

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/workload/catalog"
)

// SysfsVariable names a folder that stands in for /sys, so that the rules can be tried without a
// sick GPU. Only emulated devices heed it: device N is read as an AMD GPU at 0000:NN:00.0.
const SysfsVariable = "HIPSTRESS_EMULATOR_SYSFS"

const (
	// shortRun is the age before which a run that may be about to end is not read, since starting
	// NVML would show in its time.
	shortRun = time.Second
	// admitWait and finishWait bound the waits for the first and the last reading.
	admitWait  = 6 * time.Second
	finishWait = time.Second
)

// Causes of the monitor's own findings.
const (
	causeShared    report.Cause = "shared"
	causeUnguarded report.Cause = "unguarded"
)

// Unload takes the load off a device for the rest of the run, or keeps it from ever starting.
type Unload func(device int, reason string)

// A Monitor watches the devices of one run. Its methods belong to the goroutine that owns the report.
type Monitor struct {
	settings plan.Health
	// open returns the way to read a device, or nil for one that has no sensors.
	open    func(backend string, d hipc.Device) func() (sensor, error)
	period  time.Duration
	watches map[int]*watch
	// workerEach is set when each device has a worker process of its own.
	workerEach bool
}

// watch is the state of one device. record is nil until the first reading, and for a device left alone.
type watch struct {
	poller *poller
	record *record
	// shared is set when something else was using the device, and leftAlone if it got no load for that.
	shared, leftAlone bool
	// unguarded is set once the report says that the user's temperature limit cannot be enforced.
	unguarded bool
}

// NewMonitor returns a monitor that has read nothing yet.
func NewMonitor(p *plan.Plan, s plan.Health) *Monitor {
	if p.BurnIn && !s.Off && p.Backend != "cpu" && p.Backend != "hip" {
		// On a large machine this takes seconds, which can pass while the devices are being listed.
		go systemNVML() //nolint:errcheck // the result is kept for the pollers
	}
	return &Monitor{settings: s, open: opener, period: pollPeriod, watches: map[int]*watch{}, workerEach: p.BurnIn}
}

func opener(backend string, d hipc.Device) func() (sensor, error) {
	switch tree := os.Getenv(SysfsVariable); {
	case backend == "hip":
		return func() (sensor, error) { return openAMDGPU("/sys", d.PCI) }
	case backend == "cuda":
		return func() (sensor, error) {
			lib, err := systemNVML()
			if err != nil {
				return nil, err
			}
			return openNVML(lib, d)
		}
	case tree != "":
		return func() (sensor, error) { return openAMDGPU(tree, fmt.Sprintf("0000:%02x:00.0", d.Index)) }
	default:
		return nil
	}
}

// start begins to poll the devices that have sensors and no poller yet.
func (m *Monitor) start(r *report.Report, askBusy bool) {
	for _, d := range r.Devices {
		if open := m.open(r.Backend, d.Device); open != nil && m.watches[d.Index] == nil && !m.settings.Off {
			m.watches[d.Index] = &watch{poller: startPoller(open, r.Started, m.period, askBusy)}
		}
	}
}

// await waits for a channel of every poller, until the limit has passed.
func (m *Monitor) await(limit time.Duration, channel func(*poller) <-chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, w := range m.watches {
		select {
		case <-channel(w.poller):
		case <-ctx.Done():
		}
	}
}

// Admit takes the first readings, and finds the devices that something else is using. Call it, if at
// all, when the report lists the devices and nothing has made a context on them yet.
func (m *Monitor) Admit(r *report.Report, unload Unload) {
	m.start(r, true)
	m.await(admitWait, func(p *poller) <-chan struct{} { return p.ready })
	for _, d := range r.Devices {
		w := m.watches[d.Index]
		if w == nil {
			continue
		}
		busy, err := w.poller.occupant()
		w.shared = busy != ""
		w.leftAlone = m.settings.LeaveBusy && (w.shared || err != nil)
		switch {
		case w.leftAlone && w.shared:
			unload(d.Index, "it is busy: "+busy)
		case w.leftAlone:
			unload(d.Index, fmt.Sprintf("it may be busy, as %v; --leave-busy=false tests it anyway", err))
		case w.shared:
			r.Add(
				report.Warning(
					d.Index,
					causeShared,
					"it was busy at the start (%s), so its rate is not compared",
					busy,
				),
			)
		}
	}
	m.fold(r, unload)
}

// Observe brings the report up to date with the readings so far, and judges them. It never waits.
func (m *Monitor) Observe(r *report.Report, unload Unload) {
	if max(r.WallSeconds, r.PlannedSeconds) > shortRun.Seconds() {
		m.start(r, false)
	}
	m.fold(r, unload)
}

func (m *Monitor) fold(r *report.Report, unload Unload) {
	for i := range r.Devices {
		d := &r.Devices[i]
		w := m.watches[d.Index]
		if w == nil || w.leftAlone || !closed(w.poller.ready) {
			continue
		}
		if w.poller.openErr == nil {
			if w.record == nil {
				w.record = newRecord(m.settings, w.poller.profile)
			}
			w.record.update(r, d, w.poller.take(), unload)
		}
		if m.settings.MaxTemp > 0 && !w.unguarded && (w.record == nil || w.record.tallies[temperature].seen == 0) {
			w.unguarded = true
			r.Add(
				report.Warning(
					d.Index,
					causeUnguarded,
					"its temperature cannot be read, so max-temp does not protect it",
				),
			)
		}
	}
}

// Finish takes the last readings, names those that could not be had, and compares the devices' rates.
func (m *Monitor) Finish(r *report.Report) {
	for _, w := range m.watches {
		close(w.poller.stop)
	}
	m.await(finishWait, func(p *poller) <-chan struct{} { return p.done })
	answered := map[int]bool{}
	for index, w := range m.watches {
		answered[index] = closed(w.poller.done)
	}
	m.fold(r, func(int, string) {})

	for i := range r.Devices {
		d := &r.Devices[i]
		none := func(why string) { d.Health = &report.Health{Unavailable: []string{"health readings (" + why + ")"}} }
		switch w := m.watches[d.Index]; {
		case m.open(r.Backend, d.Device) == nil:
		case m.settings.Off:
			none("turned off")
		case w == nil: // The run was too short to be read.
		case w.leftAlone:
			none("left alone")
		case w.record != nil:
			w.record.finish(r, d, answered[d.Index])
		case answered[d.Index]:
			none(w.poller.openErr.Error())
		default:
			none(errNoAnswer.Error())
		}
	}
	m.findShared(r)
	// Emulated devices share the host's cores, so their rates say nothing of each other.
	if !m.settings.Off && r.Backend != "cpu" {
		findSlow(r, m.settings.SlowPercent)
	}
}

// findShared marks the devices that were busy at the start, or had more processes than the run has workers.
// It goes by their number because in a container the driver's process ids are not the ones that hipstress sees.
func (m *Monitor) findShared(r *report.Report) {
	workers := 1
	if m.workerEach && copiedBetweenDevices(r) {
		workers = len(r.Devices)
	}
	for i := range r.Devices {
		d := &r.Devices[i]
		w := m.watches[d.Index]
		if w == nil {
			continue
		}
		joined := !w.shared && w.record != nil && w.record.tallies[processes].loadedPeak > float64(workers)
		d.Health.Shared = w.shared || joined
		if joined && slices.ContainsFunc(d.Mixes(), report.Mix.Firm) {
			r.Add(
				report.Warning(
					d.Index,
					causeShared,
					"another process used it during the run, so its rate is not compared",
				),
			)
		}
	}
}

// copiedBetweenDevices reports whether the run had the one case that puts each worker on every device.
func copiedBetweenDevices(r *report.Report) bool {
	return slices.ContainsFunc(r.Workloads, func(w report.Workload) bool {
		known, err := catalog.Find(w.Name)
		return err == nil && slices.ContainsFunc(w.Cases, func(c report.Case) bool {
			return slices.Contains(known.PeerCases, c.Name) && c.Status != report.CaseSkipped
		})
	})
}
