package transfer

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/workload"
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
		if d.Index == t.Device.Index || t.PeerWithdrawn(d.Index) {
			continue
		}
		p := &peer{index: d.Index, name: fmt.Sprint("device ", d.Index)}
		t.peers = append(t.peers, p)
		t.Defer(func() { t.closePeer(p) })
		t.connect(p)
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
		direct = t.enable(here)
	}
	t.SetDevice(here)
	if refused {
		return
	}
	p.buffer = buffer
	direct = direct && t.enable(p.index)
	if !direct && !t.Emulated() {
		t.Portable(peerCopies, "some devices cannot address each other, so the runtime copies through the host")
	}
}

// enable lets the current device address another, and reports whether it may. Some devices can have only eight peers.
func (t *transfer) enable(device int) bool {
	t.EnablePeer(device)
	tooMany := hipc.CodeOf(t.Err()) == hipc.CodeTooManyPeers
	if tooMany {
		_ = t.TakeErr()
	}
	return !tooMany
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
		t.visit(p)
	}
}

// peerStripes is the number of stripes in a full parcel on a peer. The host reads one over its own link, which may be
// much slower than the peers'. A fault at some offset of every copy cannot undo itself in any case, as the copy back
// starts a margin earlier.
const peerStripes = 16

// visit makes an iteration's trips to a peer. It then checks what they left there, outside the time that is measured.
func (t *transfer) visit(p *peer) {
	var trips []*trip
	t.travel(peerCopies, peerTrips, func(_ *slot, i int) *trip {
		stop := p.buffer + uint64(i)*t.room
		var next *trip
		if i%2 == 0 {
			next = t.newTrip(t.largest, false, stop).striped(t.Iteration+uint64(i)*peerStripes/peerTrips, peerStripes)
		} else {
			next = t.newTrip(t.oddSize(), true, stop)
		}
		// The trip ends in its source. If the parcel came back to where it lay, a copy could lose bytes unseen.
		if next.from.Offset == next.to.Offset {
			next.from.Offset = 2 * marginBytes
		}
		next.peer = p
		trips = append(trips, next)
		return next
	})
	restore := t.UsePeer(p.index)
	defer restore()
	for _, done := range trips {
		from, to := done.stripeOf(done.to)
		// The margins came and went at the same offsets, so the host reads all of those.
		end := done.to.Offset + done.to.Bytes
		for _, stretch := range [...][2]uint64{{from, to}, {0, done.to.Offset}, {end, done.span()}} {
			if t.failed || !t.checkOnPeer(t.slots[0], done, stretch[0], stretch[1]) {
				return
			}
		}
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

// checkOnPeer reads the bytes [from, to) of a trip's stop, and reports whether they got there intact. They come through
// the host, into the pinned buffer of a slot that is idle.
func (t *transfer) checkOnPeer(idle *slot, p *trip, from, to uint64) bool {
	buffer := hipc.View[byte](idle.pinned, p.span())
	if !t.readFromPeer(idle, p, from, to) {
		return false
	}
	w := compareStop(p.to, buffer, from, to)
	if w.Count == 0 {
		return true
	}
	// This device has no part in the host's reading, and must not be blamed for it. A second read of the one byte
	// shares neither a passing fault with the first, nor one that lies further into every copy.
	buffer[w.Element] = ^p.to.At(w.Element)
	if !t.readFromPeer(idle, p, w.Element, w.Element+1) {
		return false
	}
	w.Again = &workload.Bits{Low: uint64(buffer[w.Element])}
	if *w.Again == w.Expected {
		t.FailedOnPeer(p.index, t.Mismatch(&workload.Output{Kernel: "the copy to the host", Width: 1}, w))
	} else {
		t.Failed(p.index, t.faultAtStop(p, "the copy to "+p.peer.name, p.to, w))
	}
	return false
}

// readFromPeer copies the bytes [from, to) of a trip's stop to the same place in a slot's pinned buffer, and reports
// whether the lane is still sound.
func (t *transfer) readFromPeer(idle *slot, p *trip, from, to uint64) bool {
	t.SetDevice(p.peer.index)
	t.Copy(idle.pinned+from, p.stop+from, to-from, hipc.DeviceToHost)
	t.SetDevice(t.Device.Index)
	return t.Err() == nil
}
