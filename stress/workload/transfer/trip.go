package transfer

import (
	"fmt"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/pattern"
)

// A trip takes a parcel from the device to the host or a peer, and back. The device makes the data, and checks all of
// it when it is back. A fault that strikes both ways may have undone itself by then, so the host also checks the parcel
// where it stops. It reads only a stripe of a large one, since its processor could not keep up with the link.
type trip struct {
	index int // Of the case.
	// The parcel as it lies in the source, at the stop on its way, and in the destination.
	from, via, to pattern.Parcel
	// stop is the buffer on the way. It is on the host, unless there is a peer.
	stop hipc.Ptr
	peer *peer
	// The host checks this one of so many equal stripes at the stop.
	stripe, stripes uint64
}

// striped limits the host's check to one stripe.
func (t *trip) striped(stripe, stripes uint64) *trip {
	t.stripe = stripe % stripes
	t.stripes = stripes
	return t
}

// stripeOf returns the bounds of the trip's stripe in a buffer that holds the parcel.
func (t *trip) stripeOf(p pattern.Parcel) (from, to uint64) {
	return p.Offset + p.Bytes*t.stripe/t.stripes, p.Offset + p.Bytes*(t.stripe+1)/t.stripes
}

// span is the length of the trip's buffers.
func (t *trip) span() uint64 { return workload.RoundUp(t.from.Bytes, 16) + 3*marginBytes }

// check needs no digest, as the host's stripes show that the device makes the right data.
func (t *trip) check() workload.Check { return workload.NewCheck(t.span()/4, t.to.Key>>32) }

// edgeBytes is how far the host itself checks on each side of a parcel's ends.
const edgeBytes = 64

// edges returns the stretches of a buffer where a copy that is short or long would show.
func edges(p pattern.Parcel) [2][2]uint64 {
	return [2][2]uint64{
		{p.Offset - edgeBytes, p.Offset + edgeBytes},
		{p.Offset + p.Bytes - edgeBytes, p.Offset + p.Bytes + edgeBytes},
	}
}

func (t *transfer) depart(s *slot) {
	p := s.trip
	span := s.trip.span()
	t.Clear(s.record, 0)
	t.Run(t.fill, hipc.Linear(uint32(workload.DivideUp(span, 16*256)), 256), s.dst, s.src, span/4, p.to.Key,
		p.to.Bytes, p.to.Offset, uint64(p.to.Margin), p.from.Offset, uint64(p.from.Margin))
	end := s.dst
	if p.peer != nil {
		end = t.sendThroughPeer(s)
	} else {
		for _, e := range edges(p.via) {
			p.via.Blank().Write(hipc.View[byte](p.stop, span), e[0], e[1])
		}
		t.Download(p.stop+p.via.Offset, s.src+p.from.Offset, p.from.Bytes)
		t.Upload(s.dst+p.to.Offset, p.stop+p.via.Offset, p.from.Bytes)
	}
	t.LaunchCheck(t.check, t.Stream, s.record.Device, end, p.check(),
		p.to.Key, p.to.Bytes, p.to.Offset, uint64(p.to.Margin))
	t.Fetch(s.record)
}

// arrive waits for a slot's trip, checks it, and returns the bytes that it moved.
func (t *transfer) arrive(s *slot) uint64 {
	if !t.Sync() {
		return 0
	}
	p := s.trip
	span := s.trip.span()
	record := &hipc.View[workload.CheckRecord](s.record.Host, 1)[0]
	out := &workload.Output{
		Case: p.index, Kernel: "the copy from the host", Width: 4,
		Value: func(_ workload.Origin, i uint64) workload.Bits { return workload.Bits{Low: uint64(p.to.Word(i))} },
		Before: func(_ workload.Origin, i uint64) workload.Bits {
			return workload.Bits{Low: uint64(p.to.Blank().Word(i))}
		},
	}
	moved := 2 * p.from.Bytes
	var arrived bool
	if p.peer != nil {
		restore := t.UsePeer(p.peer.index)
		defer restore()
		out.Kernel = "the copy from " + p.peer.name
		moved = p.from.Bytes + 2*span
		arrived = record.Wrong == 0 || t.checkOnPeer(s, p, 0, span)
	} else {
		arrived = t.checkOnHost(s, record.Wrong > 0)
	}
	if !arrived || !t.Verify(out, record, p.check(), 0) {
		t.failed = true
	}
	return moved
}

// checkOnHost reports whether a parcel reached the host intact. It reads the trip's stripe, and the edges, where the
// device cannot see an overrun. It reads all the rest only if the trip is suspect, to tell which way went wrong.
func (t *transfer) checkOnHost(s *slot, suspect bool) bool {
	p := s.trip
	buffer := hipc.View[byte](p.stop, p.span())
	ends := edges(p.via)
	from, to := p.stripeOf(p.via)
	for _, stretch := range [...][2]uint64{ends[0], ends[1], {from, to}} {
		wrong, _ := p.via.Compare(buffer, stretch[0], stretch[1])
		suspect = suspect || wrong > 0
	}
	if !suspect {
		return true
	}
	w := compareStop(p.via, buffer, ends[0][0], ends[1][1])
	if w.Count == 0 {
		return true
	}
	if inParcel := w.Element - p.via.Offset; inParcel < p.via.Bytes {
		w.Again = t.ReadAgain(s.src+p.from.Offset+inParcel, 1)
	}
	f := t.faultAtStop(p, "the copy to the host", p.via, w)
	f.Details = append(f.Details, "A second read is of the copy's source.")
	t.Failed(p.index, f)
	return false
}

// compareStop compares buffer[from:to] with what a buffer that holds the parcel should have there.
func compareStop(parcel pattern.Parcel, buffer []byte, from, to uint64) workload.Wrong {
	count, first := parcel.Compare(buffer, from, to)
	return workload.Wrong{
		Element:  first,
		Count:    count,
		Of:       to - from,
		Expected: workload.Bits{Low: uint64(parcel.At(first))},
		Got:      workload.Bits{Low: uint64(buffer[first])},
	}
}

// faultAtStop says that the copy of that name did not bring the parcel to the trip's stop.
func (t *transfer) faultAtStop(p *trip, name string, parcel pattern.Parcel, w workload.Wrong) report.Fault {
	blank := func(_ workload.Origin, i uint64) workload.Bits {
		return workload.Bits{Low: uint64(parcel.Blank().At(i))}
	}
	f := t.Mismatch(&workload.Output{Kernel: name, Width: 1, Before: blank}, w)
	if w.Element-parcel.Offset >= parcel.Bytes {
		workload.SetLooks(&f, "written, though outside the copy")
	}
	f.Details = []string{fmt.Sprintf("The copy was of %d bytes, from offset %d to offset %d of the buffers.",
		parcel.Bytes, p.from.Offset, parcel.Offset)}
	return f
}
