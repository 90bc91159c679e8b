package workload

import (
	"fmt"

	"hipstress/stress/report"
)

// A Roster is a [Host] that knows which other devices have failed, or have had their load taken off.
type Roster interface {
	Withdrawn(device int) bool
}

// PeerWithdrawn reports whether another device is to be left alone, since a call to it could fail or hang this lane
// too. If so, it adds a note to the report.
func (l *Lane) PeerWithdrawn(device int) bool {
	roster, ok := l.Host.(Roster)
	if !ok || !roster.Withdrawn(device) {
		return false
	}
	l.Note(fmt.Sprintf("copies to device %d were left out once it had failed", device))
	return true
}

// UsePeer marks the lane's faults with the device at the other end of a copy, which may be the one to blame, until
// the function that it returns is called.
func (l *Lane) UsePeer(device int) (restore func()) {
	previous := l.peer
	l.peer = &device
	return func() { l.peer = previous }
}

// FailedOnPeer is [Lane.Failed] for a fault that the lane has only witnessed. It counts against the device that
// [Lane.UsePeer] has set.
func (l *Lane) FailedOnPeer(caseIndex int, f report.Fault) {
	f = l.Place(f)
	f.Device = *l.peer
	f.Peer = new(l.Device.Index)
	f.Thread = report.Nowhere
	f.Stream = report.Nowhere
	f.Message = fmt.Sprintf("seen from device %d: %s", l.Device.Index, f.Message)
	l.recordFailure(caseIndex, f)
}
