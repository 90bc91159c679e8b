package transfer

import (
	"fmt"
	"slices"

	"hipstress/hipc"
)

// peerTrips is the number of trips to each peer in an iteration. Every other one is unaligned.
const peerTrips = 4

// A peer is another selected device. Its own lane makes the same trips the other way round.
type peer struct {
	index int
	name  string
	// buffer has room for peerTrips parcels. It is 0 while the peer has no memory to spare.
	buffer hipc.Ptr
}

func (t *transfer) openPeers() {
	if !slices.Contains(t.cases, peerCopies) {
		return
	}
	for _, d := range t.Devices {
		if p := (&peer{index: d.Index, name: fmt.Sprint("device ", d.Index)}); d.Index != t.Device.Index &&
			!t.PeerWithdrawn(p.index) {
			t.peers = append(t.peers, p)
			t.Defer(func() { t.closePeer(p) })
			t.connect(p)
		}
	}
	if len(t.peers) > 0 {
		return
	}
	reason := "only one device is selected"
	if len(t.Devices) > 1 {
		reason = "the other devices have failed"
	}
	t.Skip(peerCopies, reason)
	if len(t.cases) == 1 {
		t.Fail(fmt.Errorf("transfer's case peer needs two devices, and %s", reason))
	}
}

// connect allocates on the peer. Its worker may be in a phase that holds all its memory, so a refusal is
// only a reason to try again later.
func (t *transfer) connect(p *peer) {
	here := t.Device.Index
	direct := t.CanAccessPeer(here, p.index) && t.CanAccessPeer(p.index, here)
	t.SetDevice(p.index)
	buffer := t.Malloc(peerTrips * t.room)
	refused := t.TakeOutOfMemory()
	if direct && !refused {
		t.EnablePeer(here)
	}
	t.SetDevice(here)
	if refused {
		return
	}
	p.buffer = buffer
	if direct {
		t.EnablePeer(p.index)
	} else if !t.Emulated() {
		t.Portable(peerCopies, "some devices cannot address each other, so the runtime copies through the host")
	}
}

func (t *transfer) closePeer(p *peer) {
	if t.PeerWithdrawn(p.index) {
		return
	}
	if p.buffer == 0 {
		t.Fail(fmt.Errorf("copies to %s were not tested, since it had no memory free", p.name))
		return
	}
	t.SetDevice(p.index)
	t.Free(p.buffer)
	t.SetDevice(t.Device.Index)
}

func (t *transfer) visitPeers() {
	for _, p := range t.peers {
		if t.PeerWithdrawn(p.index) {
			continue
		}
		if p.buffer == 0 {
			t.connect(p)
		}
		if p.buffer == 0 {
			continue
		}
		t.travel(peerCopies, peerTrips, func(_ *slot, i int) *trip {
			bytes := t.largest
			unaligned := i%2 == 1
			if unaligned {
				bytes = t.oddSize()
			}
			trip := t.newTrip(bytes, unaligned, p.buffer+uint64(i)*t.room)
			trip.peer = p
			return trip
		})
	}
}

// sendThroughPeer puts the blank destination on the peer, the parcel into that, and brings the whole back.
// The margins thus show an overrun on the peer without a kernel there. It returns where the trip ends,
// which is in place of the source, since that has other margins.
func (t *transfer) sendThroughPeer(s *slot) hipc.Ptr {
	p := s.trip
	here := t.Device.Index
	there := s.trip.peer.index
	t.CopyPeerAsync(p.stop, there, s.dst, here, p.span(), s.stream)
	t.CopyPeerAsync(p.stop+p.to.Offset, there, s.src+p.from.Offset, here, p.from.Bytes, s.stream)
	t.CopyPeerAsync(s.src, here, p.stop, there, p.span(), s.stream)
	return s.src
}

// checkOnPeer reads the peer's buffer through the host, and reports whether the parcel got there intact.
func (t *transfer) checkOnPeer(s *slot) bool {
	p := s.trip
	t.SetDevice(p.peer.index)
	t.Copy(s.pinned, p.stop, p.span(), hipc.DeviceToHost)
	t.SetDevice(t.Device.Index)
	return t.Err() == nil &&
		t.checkStop(s, "the copy to "+p.peer.name, p.to, hipc.View[byte](s.pinned, p.span()), 0, p.span())
}
