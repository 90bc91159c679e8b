package health

import (
	"maps"
	"path/filepath"
	"slices"

	"hipstress/hipc/sysfs"
	"hipstress/stress/report"
)

// This file finds the GPUs that a machine has, and that the run's list of devices lacks.

func missingAt(address, why string) report.Fault {
	f := report.RuleMissingGPU.Breach(report.Nowhere, "the GPU at %s %s", address, why)
	f.Title += " at " + address
	return f
}

// judgeBus looks for GPUs that the bus has and the driver does not. One that another driver has taken, such as for a
// virtual machine, is left alone, and so is one of another model, such as for the console.
func (m *Monitor) judgeBus(r *report.Report) {
	gpus := gpusOnBus(sysfs.Path("/sys"))
	working := map[string]bool{}
	for _, gpu := range gpus {
		if driver := gpu.driver(); driver == "amdgpu" || driver == "nvidia" {
			working[gpu.id()] = true
		}
	}
	foundNone := slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Cause == report.CauseNoDevice })
	switch {
	case len(working) > 0 || !foundNone:
	case slices.ContainsFunc(gpus, pciDevice.unclaimed):
		r.Flag(report.RuleDeadDriver.Breach(report.Nowhere, "the PCI bus has GPUs, and no driver has taken any"))
	case m.plan.ExpectDevices > 0:
		r.Flag(report.TooFewDevices(0, m.plan.ExpectDevices))
	}
	unstarted := unstartedAMDGPUs(gpus)
	for _, gpu := range gpus {
		switch address := gpu.address(); {
		case m.cardAt(address) != nil || !working[gpu.id()]:
		case gpu.unclaimed():
			r.Flag(missingAt(address, "is on the PCI bus, and the driver has taken only its twins"))
		case gpu.offBus():
			r.Flag(missingAt(address, "no longer answers on the PCI bus"))
		case unstarted[address]:
			r.Flag(missingAt(address, "is on the PCI bus, and the compute driver has started only its twins"))
		}
	}
}

func (p pciDevice) unclaimed() bool { return p.driver() == "" }

func (p pciDevice) address() string { return filepath.Base(p.dir) }

// unstartedAMDGPUs returns the addresses of the GPUs that the compute driver lacks, though it has a twin of theirs.
// It finds none where GPUs may be hidden from this process.
func unstartedAMDGPUs(gpus []pciDevice) map[string]bool {
	sys := sysfs.Path("/sys")
	isHidden := func(node string) bool { return sysfs.Text(node, "gpu_id") == "" }
	if !seesAllProcesses() ||
		slices.ContainsFunc(sysfs.Glob(filepath.Join(sys, sysfs.KFD), "topology/nodes/*"), isHidden) {
		return nil
	}
	started := map[string]bool{}
	for _, node := range sysfs.KFDNodes(sys) {
		started[sysfs.Card(node.Address)] = true
	}
	unstarted := map[string]bool{}
	for _, gpu := range gpus {
		isStartedTwin := func(other pciDevice) bool { return started[other.address()] && other.id() == gpu.id() }
		if gpu.driver() == "amdgpu" && !started[sysfs.Card(gpu.address())] && slices.ContainsFunc(gpus, isStartedTwin) {
			unstarted[gpu.address()] = true
		}
	}
	return unstarted
}

// judgeStrayLines judges what the kernel's log says of devices that are none of the run's. A GPU that NVIDIA's driver
// has failed to start looks in every other way like one that a scheduler has given to another job.
func (m *Monitor) judgeStrayLines(r *report.Report) {
	if !m.started { // The run found no device, and so has not read the log.
		m.log = openKernelLog(sysfs.Path("/dev/kmsg"))
		m.sortLog()
		m.log.close()
	}
	for _, address := range slices.Sorted(maps.Keys(m.strayLines)) {
		line := m.strayLines[address]
		var f report.Fault
		switch {
		case line.old && line.age(m.uptime) >= m.settings.LogAge:
			f = report.RuleDriverEvent.Breach(report.Nowhere,
				"long before this run, the driver reported %s at %s", line.event.text, address)
			f.Title = line.event.title + " at " + address
		case line.event.weight == gone:
			f = missingAt(address, "is not listed, and the driver reported "+line.event.text)
		default:
			f = report.RuleDriverError.Breach(report.Nowhere, "the driver reported %s at %s", line.event.text, address)
			f.Title = line.event.title + " at " + address
			f.Action = report.ActionReboot
		}
		f.Details = []string{line.stamped()}
		r.Flag(f)
	}
}
