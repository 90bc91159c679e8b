package health

import (
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// This file has the rules that look at several devices at once.

// judgeNode flags what is wrong with the machine, and with none of its working GPUs.
func (m *Monitor) judgeNode(r *report.Report) {
	// The driver may show this on every GPU for the sake of one, which has a fault of its own.
	if devices := m.devicesWith(r, rebootNeeded); devices != nil {
		r.Flag(report.RuleRebootNeeded.Breach(report.Nowhere,
			"the driver says that the machine needs a reboot (%s)", nameDevices(devices)))
	}
	m.judgeFatalEvents(r)
	if m.thorough() {
		m.judgeMissingSensors(r)
	}
	// A run on chosen devices is about those alone.
	if (m.thorough() || m.plan.ExpectDevices > 0) && len(m.plan.Devices) == 0 && m.plan.Backend != "cpu" {
		m.judgeStrayLines(r)
		m.judgeBus(r)
	}
}

// vitalReadings are those without which a server GPU's health is not known.
var vitalReadings = []struct {
	name string
	read func(*record) bool
	// excused is set where the lack has another reason, or another rule speaks of it.
	excused func(*record) bool
}{
	{"temperature", hasRead(temperature), func(*record) bool { return false }},
	{"ECC counts", (*record).countsErrors, func(c *record) bool { return c.blocks != nil || c.profile.ecc == "off" }},
	{"bad memory", hasRead(retired), func(c *record) bool { return !c.countsErrors() }},
	{"PCIe link", hasRead(linkWidth), func(c *record) bool { return c.profile.consumer }},
}

func hasRead(q quantity) func(*record) bool {
	return func(c *record) bool { return c.tallies[q].seen > 0 }
}

// judgeMissingSensors flags a device that lacks a reading which a twin gives, so that its model is no excuse.
func (m *Monitor) judgeMissingSensors(r *report.Report) {
	for _, vital := range vitalReadings {
		modelHasIt := map[string]bool{}
		for index, w := range m.watches {
			model := r.Device(index).Name
			modelHasIt[model] = modelHasIt[model] || vital.read(w.record)
		}
		for _, d := range r.Devices {
			// Another rule speaks of a device with no sensor at all.
			w := m.watches[d.Index]
			if w != nil && w.record.hasSensors() && modelHasIt[d.Name] && !vital.read(w.record) &&
				!vital.excused(w.record) {
				r.Flag(report.RuleUnreadable.Breach(d.Index, "its %s cannot be read, though a twin's can", vital.name))
			}
		}
	}
}

// devicesWith returns the devices on which a total is above 0.
func (m *Monitor) devicesWith(r *report.Report, q quantity) []int {
	var devices []int
	for _, d := range r.Devices {
		if w := m.watches[d.Index]; w != nil && w.record.tallies[q].total() > 0 {
			devices = append(devices, d.Index)
		}
	}
	return devices
}

func nameDevices(devices []int) string {
	var numbers []string
	for _, device := range devices {
		numbers = append(numbers, strconv.Itoa(device))
	}
	if len(devices) == 1 {
		return "device " + numbers[0]
	}
	return "devices " + strings.Join(numbers, ", ")
}

// judgeFatalEvents flags fatal errors that no block has owned up to. The GPUs of a hive share one count.
func (m *Monitor) judgeFatalEvents(r *report.Report) {
	devices := m.devicesWith(r, fatalEvents)
	explained := slices.ContainsFunc(devices, func(device int) bool {
		_, uncorrectable := m.watches[device].record.errorSums()
		return uncorrectable.total() > 0
	})
	if explained {
		return
	}
	for _, device := range devices {
		c := m.watches[device].record
		const format = "fatal errors since the driver was loaded, on %s: %s"
		events := count(c.tallies[fatalEvents].total())
		if c.profile.inHive {
			r.Flag(report.RuleUncorrectable.Breach(report.Nowhere, format, "some GPU of the xGMI hive", events))
		} else {
			r.Flag(report.RuleUncorrectable.Breach(device, format, "this GPU", events))
		}
	}
}

// findOddTwins flags each device that is not set up as the others of its model, unless the run allows for that.
func findOddTwins(r *report.Report) {
	twins := make([]report.Twin, len(r.Devices))
	for i := range r.Devices {
		d := &r.Devices[i]
		twins[i] = report.Twin{Card: sysfs.Card(d.PCI), Setup: r.SetupOf(d)}
		if d.PCI == "" {
			twins[i].Card = strconv.Itoa(d.Index)
		}
	}
	for i, differences := range report.OddTwins(twins) {
		for _, difference := range differences {
			if rule := report.TwinRules[difference.Trait]; rule != nil &&
				!slices.Contains(r.MayDiffer, difference.Trait) {
				r.Flag(rule.Breach(r.Devices[i].Index, "%s", difference.Describe("its twins have")))
			}
		}
	}
}

// findShared marks the devices that were busy at the start, or had more processes than the run has workers.
// It goes by their number because in a container the driver's process ids are not the ones that hipstress sees.
func (m *Monitor) findShared(r *report.Report) {
	for i := range r.Devices {
		d := &r.Devices[i]
		w := m.watches[d.Index]
		if w == nil {
			continue
		}
		joined := !w.shared && w.record.tallies[processes].loadedPeak > float64(m.ownProcesses(w.card))
		d.Health.Shared = w.shared || joined
		hasRatesToCompare := len(r.Routes) > 0 || slices.ContainsFunc(d.Mixes(), report.Mix.Firm)
		if joined && hasRatesToCompare {
			r.Flag(
				report.RuleShared.Breach(
					d.Index,
					"another process used it during the run, so its rate is not compared",
				),
			)
		}
	}
}

// ownProcesses is the number of the run's workers that may be on a card. The driver counts over all its partitions.
func (m *Monitor) ownProcesses(c *card) int {
	if !m.plan.HasWorkerForEachDevice() {
		return m.plan.Processes()
	}
	return len(c.devices)
}
