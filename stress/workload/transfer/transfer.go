// Package transfer is the workload that copies data to the host and to other devices.
package transfer

import (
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
	Tiny:      map[string]string{"streams": "1"},
	PeerCases: []string{"peer"},
	Open:      open,
}

// marginBytes is the least that a buffer has on each side of a parcel.
const marginBytes = 4096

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

// These count a case's trips in an iteration, for pinned those of each slot.
const pinnedTrips, pageableTrips, unalignedTrips = 16, 4, 16

// pinnedStripes lets the host read every offset of a copy in each iteration, and every byte of the buffers in two.
func (t *transfer) pinnedStripes() uint64 { return pinnedTrips * uint64(min(len(t.slots), 2)) }

func (t *transfer) Check() {
	t.randomState = t.Key(t.Origin, 0)
	for _, c := range t.cases {
		switch c {
		case pinnedCopies:
			t.travel(c, pinnedTrips*len(t.slots), func(s *slot, i int) *trip {
				stripe := (t.Iteration+uint64(s.index))*pinnedTrips + uint64(i/len(t.slots))
				return t.newTrip(t.largest, false, s.pinned).striped(stripe, t.pinnedStripes())
			})
		case pageableCopies:
			t.travel(c, pageableTrips, func(s *slot, i int) *trip {
				return t.newTrip(t.largest/4, false, s.pageable).striped(uint64(i)+t.Iteration, pageableTrips)
			})
		case unalignedCopies:
			t.travel(c, unalignedTrips, func(s *slot, i int) *trip {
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
	return &trip{from: parcel(0x55), via: parcel(0xAA), to: parcel(0xFF), stop: stop, stripes: 1}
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
