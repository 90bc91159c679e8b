package supervise

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// This file keeps a sick device from failing the healthy ones that copy to it.

// isolateFaultyDevices tells the workers of other devices to leave alone each one that has a fault of its own.
func (s *supervisor) isolateFaultyDevices() {
	running := s.running()
	for i := range s.record.Faults {
		f := &s.record.Faults[i]
		if f.Device == report.Nowhere || f.Peer != nil {
			continue
		}
		for _, w := range running {
			if !w.order.Drives(f.Device) {
				w.board.Drop(f.Device)
			}
		}
	}
}

// devicesWithBadMemory returns those that a shared worker has to leave out. An error in their memory would strike the
// peer that reads it, and could end the work of all.
func (s *supervisor) devicesWithBadMemory() []int {
	causes := []report.Cause{
		report.RuleUncorrectable.Name, report.RuleRepairPending.Name, report.RuleRepairFailed.Name,
		report.RuleNewBadMemory.Name,
	}
	var devices []int
	for i := range s.record.Faults {
		if f := &s.record.Faults[i]; slices.Contains(causes, f.Cause) {
			devices = append(devices, f.Device)
		}
	}
	return devices
}

// blameWorseEnd moves each fault in a copy between two devices to the end that there is more against: a fault
// of its own, or else bad copies with more devices. In a tie it stays with the device that saw it.
func blameWorseEnd(faults []report.Fault) {
	against := map[int]int{}
	badPairs := map[[2]int]bool{}
	for i := range faults {
		f := &faults[i]
		if f.Peer == nil {
			against[f.Device] += len(faults) // One fault of its own outweighs any number of bad pairs.
		} else {
			badPairs[[2]int{min(f.Device, *f.Peer), max(f.Device, *f.Peer)}] = true
		}
	}
	for pair := range badPairs {
		against[pair[0]]++
		against[pair[1]]++
	}
	for i := range faults {
		f := &faults[i]
		if f.Peer == nil || against[*f.Peer] <= against[f.Device] {
			continue
		}
		witness := f.Device
		f.Device = *f.Peer
		f.Peer = &witness
		f.Thread = report.Nowhere
		f.Stream = report.Nowhere
		f.Message = fmt.Sprintf("seen from device %d: %s", witness, f.Message)
	}
}

// waitsInVain reports whether a worker is stuck in the collective library although the other ranks are gone. Nothing
// would bring it out, and the watchdog would take it for a hang of its own device.
func (w *workerProcess) waitsInVain() bool {
	const graceSeconds = 3
	if !w.abandoned {
		return false
	}
	for _, thread := range w.watchdog.Picture() {
		isTheCall := func(op hipc.Op) bool { return op.IsCollective() && op.String() == thread.Call }
		if thread.Seconds > graceSeconds && slices.ContainsFunc(hipc.Ops(), isTheCall) {
			return true
		}
	}
	return false
}
