package report

import (
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
)

// This file says which rates can be held against each other, within a run and between runs.

// SustainedSeconds is the time under load from which a rate is steady enough to judge by.
const SustainedSeconds = 3

// MetricKeptWaiting names the share of a phase, in percent, for which a busy host left the device idle.
// Work has it only if that spoils the rate.
const MetricKeptWaiting = "kept waiting by the host"

// MetricMixSpeed names the rate of the load that a workload chose for its power, in percent of the rate of its usual
// load on the same device. Work has it only if the two differ.
const MetricMixSpeed = "speed of the chosen load"

// PeerRate is the rate to hold against other devices'. It takes out the effect of a load that the device chose for
// itself, since a healthy GPU may find a slower load hotter than its peers do.
func (w *Work) PeerRate() float64 {
	for _, m := range w.Metrics {
		if m.Name == MetricMixSpeed && m.Value > 0 {
			return w.Rate() * 100 / m.Value
		}
	}
	return w.Rate()
}

// PeerKey is equal for devices that should perform alike: those of one model, size, power limit and
// partition mode. It is fit to show.
func (d *Device) PeerKey() string {
	h := d.KnownHealth()
	limit := ""
	if h.PowerLimitWatts > 0 {
		limit = fmt.Sprintf("%.0f W limit", h.PowerLimitWatts)
	}
	return display.Join(", ", d.Name, display.Plural(d.Units, "compute unit"), limit, h.Partition)
}

// Mix is what one device did in one phase, in order of workload. Workloads that share a device take
// from each other, and not in the same proportion on each, so a device is slow only if all of a mix is.
type Mix []Work

// Mixes returns the device's work by phase.
func (d *Device) Mixes() []Mix {
	var mixes []Mix
	for _, w := range d.Work {
		if i := slices.IndexFunc(mixes, func(m Mix) bool { return m[0].Phase == w.Phase }); i >= 0 {
			mixes[i] = append(mixes[i], w)
		} else {
			mixes = append(mixes, Mix{w})
		}
	}
	for _, m := range mixes {
		slices.SortFunc(m, func(a, b Work) int { return strings.Compare(a.Workload, b.Workload) })
	}
	return mixes
}

// Firm reports whether all of the mix was sustained and bound by the device, so that its rates can fail one.
func (m Mix) Firm() bool {
	return !slices.ContainsFunc(m, func(w Work) bool {
		waited := slices.ContainsFunc(w.Metrics, func(m Metric) bool { return m.Name == MetricKeptWaiting })
		return !w.DeviceBound || w.Seconds < SustainedSeconds || waited
	})
}

// Load describes a device's mix: "compute+memory on 4 streams". Flags change it within one scenario,
// and so do threads that do not divide among the devices.
func (r *Report) Load(device int, m Mix) string {
	var names []string
	for i := range m {
		names = append(names, m[i].Workload)
	}
	streams := 0
	for _, t := range r.Threads {
		if t.Device == device && t.Phase == m[0].Phase {
			streams += t.Streams
		}
	}
	return strings.Join(names, "+") + " on " + display.Plural(streams, "stream")
}
