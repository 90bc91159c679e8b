package stress

import (
	"fmt"

	"hipstress/hipc"
	"hipstress/stress/display"
	"hipstress/stress/hostmem"
	"hipstress/stress/plan"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// Layout deals a phase's lanes out to threads and devices. It depends only on the plan and the selected
// devices, so the supervisor and every worker arrive at the same one.
type Layout struct {
	*plan.Phase
	Mix []*Part
	// Seats has an entry for each thread: the phase's own, then one for each PerDevice workload and device.
	Seats []Seat
}

// Part is one workload of a phase.
type Part struct {
	*workload.Workload
	Setup *workload.Setup
}

// Seat is one thread's place.
type Seat struct {
	Device hipc.Device
	// OwnStreams counts the streams that the runner creates for the thread.
	OwnStreams int
	Lanes      []Place
}

// Place is one lane of a seat.
type Place struct {
	*Part
	// Stream is the lane's stream in its thread, or -1 for a PerThread workload.
	Stream int
	// Index numbers the lanes of one workload.
	Index int
}

// NewLayout lays out a phase of a plan.
func NewLayout(p *plan.Plan, phase int, devices []hipc.Device) (*Layout, error) {
	l := &Layout{Phase: &p.Phases[phase]}
	var names []string
	threads := 0
	for _, use := range l.Workloads {
		w, err := catalog.Find(use.Name)
		if err != nil {
			return nil, err
		}
		if w.Scope != workload.PerDevice {
			threads = l.ThreadCount(len(devices))
		}
		l.Mix = append(l.Mix, &Part{w, w.NewSetup(use.Options)})
		names = append(names, w.Name)
	}
	for i := range threads {
		l.Seats = append(l.Seats, Seat{Device: devices[i%len(devices)]})
	}
	for _, part := range l.Mix {
		s := part.Setup
		// Each phase has data of its own, so that what one leaves behind cannot pass in the next.
		s.Seed = p.Seed + uint64(phase)*workload.Mix64(p.Seed)
		s.Elements = l.Elements
		s.Threads = threads
		s.Streams = l.Streams
		s.Mix = names
		s.Devices = devices
		add := func(seat *Seat, stream int) {
			seat.Lanes = append(seat.Lanes, Place{part, stream, s.Lanes})
			seat.OwnStreams = max(seat.OwnStreams, stream+1)
			s.Lanes++
		}
		switch part.Scope {
		case workload.PerStream:
			for i := range threads * l.Streams {
				add(&l.Seats[i/l.Streams], i%l.Streams)
			}
		case workload.PerThread:
			for i := range threads {
				add(&l.Seats[i], -1)
			}
		case workload.PerDevice:
			for _, d := range devices {
				l.Seats = append(l.Seats, Seat{Device: d})
				add(&l.Seats[len(l.Seats)-1], 0)
			}
		}
	}
	return l, nil
}

// LanesOn counts a workload's lanes on a device.
func (l *Layout) LanesOn(part *Part, device int) (lanes, threads uint64) {
	for _, seat := range l.Seats {
		if seat.Device.Index != device {
			continue
		}
		before := lanes
		for _, place := range seat.Lanes {
			if place.Part == part {
				lanes++
			}
		}
		threads += min(lanes-before, 1)
	}
	return lanes, threads
}

// need returns the bytes that the phase takes on a device, and on the host for it. They are floats
// because absurd flags must not overflow.
func (l *Layout) need(d *hipc.Device) (device, host float64) {
	for _, part := range l.Mix {
		if part.Need != nil {
			n := part.Need(part.Setup, d)
			lanes, threads := l.LanesOn(part, d.Index)
			device += float64(lanes) * float64(n.DevicePerLane)
			host += float64(lanes)*float64(n.HostPerLane) + float64(threads)*float64(n.HostPerThread) +
				float64(n.HostShared)/float64(len(part.Setup.Devices))
		}
	}
	return device, host
}

const lessMemory = "lower --elements, --threads or --streams"

// checkMemory refuses a phase that cannot fit, before anything is allocated.
func (l *Layout) checkMemory(devices []hipc.Device, hostAvailable uint64) error {
	var hostTotal float64
	for i := range devices {
		d := &devices[i]
		device, host := l.need(d)
		if device > float64(d.MemoryBytes) {
			return fmt.Errorf("too little memory: device %d has %s and the run needs %s there; %s",
				d.Index, display.Bytes(d.MemoryBytes), amount(device), lessMemory)
		}
		hostTotal += host
		if d.Integrated {
			hostTotal += device
		}
	}
	if hostTotal > float64(hostAvailable) {
		return fmt.Errorf("too little memory: the host has %s available and the run needs %s; %s",
			display.Bytes(hostAvailable), amount(hostTotal), lessMemory)
	}
	return nil
}

func amount(bytes float64) string { return display.Bytes(uint64(min(bytes, 1<<63))) }

// layOut lays out every phase, and checks that each fits.
func layOut(p *plan.Plan, devices []hipc.Device) ([]*Layout, error) {
	available := hostmem.Available()
	var layouts []*Layout
	for i := range p.Phases {
		l, err := NewLayout(p, i, devices)
		if err == nil {
			err = l.checkMemory(devices, available)
		}
		if err != nil {
			return nil, err
		}
		layouts = append(layouts, l)
	}
	return layouts, nil
}
