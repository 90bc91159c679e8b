// Package transfer is the workload that copies data to the host and to other devices.
package transfer

import (
	"fmt"
	"time"

	"hipstress/hipc"
	"hipstress/kernels/target"
	"hipstress/stress/workload"
	"hipstress/stress/workload/pattern"
)

// The cases of transfer.
const (
	pinnedCopies = iota
	pageableCopies
	unalignedCopies
	peerCopies
)

var caseNames = []string{"pinned", "pageable", "unaligned", "peer"}

// Workload describes transfer.
var Workload = &workload.Workload{
	Name:    "transfer",
	Summary: "Copy fresh data to the host and to other devices and back, both ways at once",
	Cases:   caseNames,
	Options: []workload.Option{
		workload.ChooseCases(caseNames),
		workload.IntOption("streams", "round trips under way at once", 6, 1, 32),
		workload.IntOption("mebibytes", "the size of the largest copy; 0 suits the device", 0, 0, 1024),
	},
	Scope:    workload.PerDevice,
	Unit:     "B",
	Launches: 4,
	Copies:   6,
	// A flip in the blank would be overwritten by a healthy copy.
	Unchecked: []string{"transfer_fill"},
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		room := largestParcel(s, d) + 3*marginBytes
		slots := uint64(s.Int("streams"))
		return workload.Need{
			DevicePerLane: (2*slots + peerTrips*uint64(max(len(s.Devices), 1)-1)) * room,
			HostPerLane:   2 * slots * room,
		}
	},
	Tiny:      map[string]string{"streams": "1", "mebibytes": "1"},
	PeerCases: []string{"peer"},
	Open:      open,
}

// marginBytes is the least that a buffer has on each side of a parcel.
const marginBytes = 4096

// A trip takes a parcel from the device to the host or a peer, and back. The device makes and checks the
// data, since the host's processor could not keep up with the link.
type trip struct {
	index int // Of the case.
	// The parcel as it lies in the source, at the stop on its way, and in the destination.
	from, via, to pattern.Parcel
	// stop is the buffer on the way. It is on the host, unless there is a peer.
	stop hipc.Ptr
	peer *peer
}

// span is the length of the trip's buffers.
func (t *trip) span() uint64 { return workload.RoundUp(t.from.Bytes, 16) + 3*marginBytes }

// A slot has one trip under way at a time. Some slots send while others receive.
type slot struct {
	index            int
	stream           hipc.Stream
	src, dst         hipc.Ptr
	pinned, pageable hipc.Ptr
	record           workload.Mirror
	trip             *trip
}

type transfer struct {
	*workload.Lane
	cases       []int
	fill, check *hipc.Kernel
	slots       []*slot
	peers       []*peer
	// largest is the size of a full parcel, and room that of a buffer.
	largest, room uint64
	randomState   uint64
	// failed is set when the current case has a fault.
	failed bool
	// rates holds each case's bytes and seconds.
	rates [peerCopies + 1]struct{ bytes, seconds float64 }
}

func largestParcel(s *workload.Setup, d *hipc.Device) uint64 {
	if mebibytes := s.Int("mebibytes"); mebibytes > 0 {
		return uint64(mebibytes) << 20
	}
	largest := uint64(16 << 20)
	if target.Emulated(d.Arch) {
		largest = 64 << 10
	}
	if s.Elements > 0 {
		largest = min(largest, workload.RoundUp(4*s.Elements, marginBytes))
	}
	return largest
}

func open(l *workload.Lane) workload.Runner {
	t := &transfer{
		Lane: l, cases: l.ChosenCases(), largest: largestParcel(l.Setup, &l.Device),
		fill: l.Load("transfer", "transfer_fill"), check: l.Load("transfer", "transfer_check"),
	}
	t.room = t.largest + 3*marginBytes
	for i := range l.Int("streams") {
		s := &slot{
			index:    i,
			src:      l.DeviceBuffer(t.room),
			dst:      l.DeviceBuffer(t.room),
			pinned:   l.PinnedBuffer(t.room),
			pageable: t.pageableBuffer(),
			record:   l.NewMirror(workload.CheckRecordBytes),
		}
		t.slots = append(t.slots, s)
	}
	t.openPeers()
	for _, s := range t.slots {
		s.stream = l.NewStream()
	}
	return t
}

func (t *transfer) pageableBuffer() hipc.Ptr {
	p, err := hipc.MapHost(t.room)
	t.Fail(err)
	t.Defer(func() {
		if t.Err() == nil { // Otherwise a copy may still be using it.
			t.Fail(hipc.UnmapHost(p, t.room))
		}
	})
	return p
}

// Submit leaves the work to Check, which sends a slot off again as soon as it is back.
func (t *transfer) Submit() {}

func (t *transfer) Check() {
	t.randomState = t.Key(t.Origin, 0)
	for _, c := range t.cases {
		switch c {
		case pinnedCopies:
			t.travel(c, 16*len(t.slots), func(s *slot, _ int) *trip { return t.newTrip(t.largest, false, s.pinned) })
		case pageableCopies:
			t.travel(c, 4, func(s *slot, _ int) *trip { return t.newTrip(t.largest/4, false, s.pageable) })
		case unalignedCopies:
			t.travel(c, 16, func(s *slot, i int) *trip {
				return t.newTrip(t.oddSize(), true, [...]hipc.Ptr{s.pinned, s.pageable}[i%2])
			})
		case peerCopies:
			t.visitPeers()
		}
	}
}

func (t *transfer) random() uint64 {
	t.randomState = workload.Mix64(t.randomState)
	return t.randomState
}

// oddSize is as likely to have any one number of digits, from one byte to an eighth of the largest size.
func (t *transfer) oddSize() uint64 { return 1 + t.random()%max(t.largest/8>>(t.random()%20), 16) }

func (t *transfer) newTrip(bytes uint64, unaligned bool, stop hipc.Ptr) *trip {
	key := t.random()
	parcel := func(margin byte) pattern.Parcel {
		p := pattern.Parcel{Key: key, Offset: marginBytes, Bytes: bytes, Margin: margin}
		if unaligned {
			p.Offset += t.random() % (marginBytes - 16)
		}
		return p
	}
	return &trip{from: parcel(0x55), via: parcel(0xAA), to: parcel(0xFF), stop: stop}
}

// travel makes so many trips for a case, and stops early at a fault.
func (t *transfer) travel(c, trips int, plan func(s *slot, i int) *trip) {
	start := time.Now()
	rate := &t.rates[c]
	work := workload.Work{Case: c}
	if c != peerCopies {
		work.Ceiling = workload.DuplexCeiling
	}
	t.failed = false
	t.StartClock()
	for i := 0; i < trips+len(t.slots) && t.Err() == nil; i++ {
		s := t.slots[i%len(t.slots)]
		restore := t.UseStream(s.stream, s.index)
		if s.trip != nil {
			work.Bytes += t.arrive(s)
		}
		s.trip = nil
		if i < trips && !t.failed {
			s.trip = plan(s, i)
			s.trip.index = c
			t.depart(s)
		}
		restore()
	}
	t.StopClock(work)
	t.Did(work.Bytes)
	rate.bytes += float64(work.Bytes)
	rate.seconds += time.Since(start).Seconds()
	if c != unalignedCopies {
		t.SetMetric(caseNames[c]+", both ways", rate.bytes/rate.seconds, "B/s")
	}
}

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
	t.Run(t.check, workload.CheckGeometry(span/4), s.record.Device, end, span/4, p.to.Key, p.to.Bytes, p.to.Offset,
		uint64(p.to.Margin))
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
		arrived = record.Wrong == 0 || t.checkOnPeer(s)
	} else {
		arrived = t.checkOnHost(s, record.Wrong > 0)
	}
	if !arrived || !t.Verify(out, record, span/4, uint32(p.to.Key)) {
		t.failed = true
	}
	return moved
}

// checkOnHost reports whether a parcel reached the host intact. It reads the edges, where the device cannot
// see an overrun, and all the rest only if the trip is suspect, to tell which way went wrong.
func (t *transfer) checkOnHost(s *slot, suspect bool) bool {
	p := s.trip
	buffer := hipc.View[byte](p.stop, p.span())
	ends := edges(p.via)
	for _, e := range ends {
		wrong, _ := p.via.Compare(buffer, e[0], e[1])
		suspect = suspect || wrong > 0
	}
	return !suspect || t.checkStop(s, "the copy to the host", p.via, buffer, ends[0][0], ends[1][1])
}

// checkStop compares buffer[from:to] with the parcel, and reports whether it was right.
func (t *transfer) checkStop(s *slot, name string, parcel pattern.Parcel, buffer []byte, from, to uint64) bool {
	count, first := parcel.Compare(buffer, from, to)
	if count == 0 {
		return true
	}
	w := workload.Wrong{
		Element:  first,
		Count:    count,
		Of:       to - from,
		Expected: workload.Bits{Low: uint64(parcel.At(first))},
		Got:      workload.Bits{Low: uint64(buffer[first])},
	}
	inside := first-parcel.Offset < parcel.Bytes
	if inside && s.trip.peer == nil {
		w.Again = t.ReadAgain(s.src+s.trip.from.Offset+first-parcel.Offset, 1)
	}
	f := t.Mismatch(
		&workload.Output{
			Kernel: name,
			Width:  1,
			Before: func(_ workload.Origin, i uint64) workload.Bits {
				return workload.Bits{Low: uint64(parcel.Blank().At(i))}
			},
		},
		w,
	)
	if !inside {
		workload.SetLooks(&f, "written, though outside the copy")
	}
	f.Details = []string{describeTrip(s.trip.from, parcel)}
	t.Failed(s.trip.index, f)
	return false
}

func describeTrip(from, to pattern.Parcel) string {
	return fmt.Sprintf(
		"The copy was of %d bytes, from offset %d to offset %d of the buffers. A second read is of its source.",
		from.Bytes,
		from.Offset,
		to.Offset,
	)
}
