package supervise

import (
	"fmt"

	"hipstress/stress/report"
)

// SparePeers keeps a sick device from failing the healthy ones that copy to it.
var SparePeers = Observer{Tick: (*Supervisor).isolate, End: func(s *Supervisor) { attribute(s.Report.Faults) }}

// isolate tells the workers of other devices to leave alone each one that has a fault of its own.
func (s *Supervisor) isolate() {
	for i := range s.Report.Faults {
		f := &s.Report.Faults[i]
		if f.Device == report.Nowhere || f.Peer != nil {
			continue
		}
		for _, w := range s.workers {
			if !w.ended && !w.drives(f.Device) {
				w.board.Drop(f.Device)
			}
		}
	}
}

// attribute moves each fault in a copy between two devices to the end that there is more against: a fault
// of its own, or else bad copies with more devices. In a tie it stays with the device that saw it.
func attribute(faults []report.Fault) {
	against := map[int]int{}
	pairs := map[[2]int]bool{}
	for i := range faults {
		if f := &faults[i]; f.Peer == nil {
			against[f.Device] += len(faults)
		} else {
			pairs[[2]int{min(f.Device, *f.Peer), max(f.Device, *f.Peer)}] = true
		}
	}
	for pair := range pairs {
		against[pair[0]]++
		against[pair[1]]++
	}
	for i := range faults {
		if f := &faults[i]; f.Peer != nil && against[*f.Peer] > against[f.Device] {
			witness := f.Device
			f.Device = *f.Peer
			f.Peer = &witness
			f.Thread = report.Nowhere
			f.Stream = report.Nowhere
			f.Message = fmt.Sprintf("seen from device %d: %s", witness, f.Message)
		}
	}
}
