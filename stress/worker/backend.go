package worker

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/hipc/gpu"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// Backends lists the values of [plan.Plan.Backend].
var Backends = []string{"gpu", "hip", "cuda", "cpu", "any"}

// loadBackend makes no runtime call.
func loadBackend(name string) (hipc.Backend, error) {
	switch name {
	case "hip":
		return gpu.OpenHIP()
	case "cuda":
		return gpu.OpenCUDA()
	default:
		return cpu.Open()
	}
}

// findBackend returns the first back end that the plan allows and that has a device.
func (w *Worker) findBackend() (hipc.Backend, hipc.System, error) {
	names := []string{w.Plan.Backend}
	if w.Plan.Backend == "gpu" || w.Plan.Backend == "any" {
		names = gpu.Vendors()
	}
	// The emulator's devices must not stand in for ones that are expected.
	if w.Plan.Backend == "any" && !w.Plan.BurnIn && w.Plan.ExpectDevices == 0 {
		names = append(names, "cpu")
	}
	var tried []string
	// Devices are known to be missing only if a working driver has been asked for them.
	asked := false
	// refusals holds what the drivers answered.
	var refusals error
	for _, name := range names {
		w.board.Main().Note("in the " + name + " back end") // For the report of a hang or crash.
		backend, err := loadBackend(name)
		var system hipc.System
		if err == nil {
			system, err = backend.System()
			asked = asked || !errors.Is(err, gpu.ErrNoDriver)
			refusals = errors.Join(refusals, err)
		}
		if err != nil {
			tried = append(tried, name+": "+err.Error())
			continue
		}
		if name == "cpu" && tried != nil {
			w.Note("No GPU works, so this run uses the CPU emulator. Tried " + strings.Join(tried, ". Tried "))
		}
		if name != "cpu" {
			w.reportOtherVendor(name)
		}
		return backend, system, nil
	}
	switch {
	case errors.Is(refusals, gpu.ErrNotReady):
		return nil, hipc.System{}, causedError{report.CauseNotReady, gpu.ErrNotReady}
	case errors.Is(refusals, gpu.ErrDeadDriver) && w.Plan.ExpectDevices > 0:
		w.Fault(report.RuleDeadDriver.Breach(report.Nowhere, "%v", gpu.ErrDeadDriver))
	case asked:
		w.expectDevices(0)
	}
	if w.Plan.Backend == "cpu" {
		return nil, hipc.System{}, errors.New(tried[0])
	}
	return nil, hipc.System{}, fmt.Errorf(
		"no GPU works. Tried %s. To try hipstress without a GPU, use --backend cpu",
		strings.Join(tried, ". Tried "),
	)
}

// expectDevices records a fault if too few devices are visible, and reports whether there are enough.
func (w *Worker) expectDevices(visible int) bool {
	if visible < w.Plan.ExpectDevices {
		w.Fault(report.TooFewDevices(visible, w.Plan.ExpectDevices))
	}
	return visible >= w.Plan.ExpectDevices
}

// SelectDevices keeps the order in which the plan names them.
func SelectDevices(p *plan.Plan, visible []hipc.Device) ([]hipc.Device, error) {
	selected := visible
	if len(p.Devices) > 0 {
		selected = nil
	}
	for _, name := range p.Devices {
		i := slices.IndexFunc(visible, func(d hipc.Device) bool { return isNamed(&d, name) })
		if i < 0 {
			return nil, fmt.Errorf("--devices: no visible device is %q; the indexes run from 0 to %d, "+
				"and `hipstress devices` shows UUIDs and PCI addresses", name, len(visible)-1)
		}
		if slices.Contains(selected, visible[i]) {
			return nil, fmt.Errorf("--devices: device %d is named twice", i)
		}
		selected = append(selected, visible[i])
	}
	most := 0
	for i := range p.Phases {
		if p.Phases[i].Idle {
			continue
		}
		if !p.Phases[i].SpareDevices {
			return selected, nil
		}
		most = max(most, p.Phases[i].ThreadCount(len(selected)))
	}
	if most > 0 {
		selected = selected[:min(most, len(selected))]
	}
	return selected, nil
}

// isNamed reports whether name is the device's index, UUID or PCI address, as the vendors' tools print them.
func isNamed(d *hipc.Device, name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == strconv.Itoa(d.Index) {
		return true
	}
	if strings.Count(name, ":") == 1 {
		name = "0000:" + name
	}
	if strings.Contains(name, ":") {
		return d.PCI != "" && strings.TrimLeft(name, "0") == strings.TrimLeft(d.PCI, "0")
	}
	return name != "" && strings.TrimPrefix(name, "gpu-") == strings.TrimPrefix(strings.ToLower(d.UUID), "gpu-")
}
