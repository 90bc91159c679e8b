package worker

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/internal/hostmem"
	"hipstress/stress/plan"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// Layout deals a phase's lanes out to threads and devices. It depends only on the plan and the selected
// devices, so the supervisor and every worker arrive at the same one.
type Layout struct {
	*plan.Phase
	Mix []*Member
	// ThreadLayouts has the phase's own threads, and then one for each PerDevice workload and device.
	ThreadLayouts []ThreadLayout
}

// Member is one workload of a phase's mix.
type Member struct {
	*workload.Workload
	Setup *workload.Setup
}

// ThreadLayout is the work of one thread.
type ThreadLayout struct {
	Device hipc.Device
	// Streams counts the streams that are created for the thread's lanes.
	Streams int
	Lanes   []LaneLayout
}

// LaneLayout is the place of one lane in its thread.
type LaneLayout struct {
	*Member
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
		l.Mix = append(l.Mix, &Member{Workload: w, Setup: w.NewSetup(use.Options)})
		names = append(names, w.Name)
	}
	for i := range threads {
		l.ThreadLayouts = append(l.ThreadLayouts, ThreadLayout{Device: devices[i%len(devices)]})
	}
	for _, member := range l.Mix {
		setup := member.Setup
		// Each phase has data of its own, so that what one leaves behind cannot pass in the next.
		setup.Seed = p.Seed + uint64(phase)*workload.Mix64(p.Seed)
		setup.Elements = l.Elements
		setup.Pulsed = l.Pulse > 0
		setup.Threads = threads
		setup.Streams = l.Streams
		setup.Mix = names
		setup.BesideResident = slices.ContainsFunc(l.Mix, func(m *Member) bool { return m != member && m.Resident })
		setup.Timeout = p.Timeout
		setup.Devices = devices
		l.dealLanes(member)
	}
	return l, nil
}

// dealLanes gives a workload the lanes that its scope calls for.
func (l *Layout) dealLanes(member *Member) {
	setup := member.Setup
	add := func(thread, stream int) {
		t := &l.ThreadLayouts[thread]
		t.Lanes = append(t.Lanes, LaneLayout{Member: member, Stream: stream, Index: setup.Lanes})
		t.Streams = max(t.Streams, stream+1)
		setup.Lanes++
	}
	switch member.Scope {
	case workload.PerStream:
		for i := range setup.Threads * l.Streams {
			add(i/l.Streams, i%l.Streams)
		}
	case workload.PerThread:
		for thread := range setup.Threads {
			add(thread, -1)
		}
	case workload.PerDevice:
		for _, d := range setup.Devices {
			l.ThreadLayouts = append(l.ThreadLayouts, ThreadLayout{Device: d})
			add(len(l.ThreadLayouts)-1, 0)
		}
	}
}

// LanesOn counts a workload's lanes on a device, and the threads that have any of them.
func (l *Layout) LanesOn(member *Member, device int) (lanes, threads uint64) {
	for _, thread := range l.ThreadLayouts {
		if thread.Device.Index != device {
			continue
		}
		before := lanes
		for _, lane := range thread.Lanes {
			if lane.Member == member {
				lanes++
			}
		}
		if lanes > before {
			threads++
		}
	}
	return lanes, threads
}

// leavesIdle reports whether a device that is not spare has no lane of some workload.
func (l *Layout) leavesIdle(device int) bool {
	return !l.SpareDevices && slices.ContainsFunc(l.Mix, func(member *Member) bool {
		lanes, _ := l.LanesOn(member, device)
		return lanes == 0
	})
}

// need returns the bytes that the phase takes on a device, and on the host for it. They are floats
// because absurd flags must not overflow.
func (l *Layout) need(d *hipc.Device) (device, host float64) {
	for _, member := range l.Mix {
		if member.Need != nil {
			n := member.Need(member.Setup, d)
			lanes, threads := l.LanesOn(member, d.Index)
			device += float64(lanes) * float64(n.DevicePerLane)
			host += float64(lanes)*float64(n.HostPerLane) + float64(threads)*float64(n.HostPerThread) +
				float64(n.HostShared)/float64(len(member.Setup.Devices))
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
