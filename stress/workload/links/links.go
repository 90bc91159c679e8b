// Package links is the workload that moves checked data over every route of a node: from each device to each other,
// and between each device and the host.
//
// Each device has a lane, and all lanes are in one process. A lane has a source buffer, which never changes, and a
// landing buffer. A move takes a part of one lane's source to another's landing, where that lane checks it. The lanes
// go through a schedule of such moves in step, to measure them, and then all move at once.
package links

import (
	"errors"
	"maps"
	"slices"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/interconnect"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// The cases of links.
const (
	hostCopy = iota
	hostKernel
	hostLatency
	peerCopy
	peerKernel
	peerAtomic
	peerLatency
	allToAll
)

var caseNames = []string{
	"host-copy", "host-kernel", "host-latency", "peer-copy", "peer-kernel", "peer-atomic", "peer-latency", "all-to-all",
}

// Workload describes links.
var Workload = &workload.Workload{
	Name:    report.LinksWorkload,
	Summary: "Measure and check every pair of devices and every link to the host, and then load them all at once",
	Cases:   caseNames,
	Options: []workload.Option{
		workload.ChooseCases(caseNames),
		workload.IntOption("mebibytes", "the size of a move between devices; 0 suits the device", 0, 0, 2048),
	},
	Scope:     workload.PerDevice,
	Unit:      "B",
	PeerCases: caseNames,
	PairCase:  caseNames[peerCopy],
	Unchecked: []string{"links_check"},
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		size := sizesFor(s, d)
		return workload.Need{DevicePerLane: 2*size.peer + size.slack, HostPerLane: 2*size.host + size.slack}
	},
	Prepare: func(*workload.Setup) (workload.Shared, error) { return newNode(), nil },
	Open:    open,
}

const (
	// blockThreads and tileBytes are LINK_THREADS, and what a block of links_copy takes at once.
	blockThreads = 256
	tileBytes    = 16 << 10
	// A move starts at one of so many places in its source, so that it never brings the data of the move before.
	startingPlaces = 61
)

// sizes holds the lengths of a lane's moves, in bytes.
type sizes struct {
	peer, host uint64
	// slack is the room that a source has for starting at different places.
	slack uint64
}

// sizesFor gives all devices the same sizes, which the smallest of them has room for.
func sizesFor(s *workload.Setup, d *hipc.Device) sizes {
	// At NVLink's rate this takes over half a millisecond, beside which the time to start a move is small.
	peer := uint64(256 << 20)
	place := uint64(4096)
	if target.Emulated(d.Arch) {
		peer = 4 * tileBytes
		place = 256
	}
	for _, other := range s.Devices {
		peer = min(peer, other.MemoryBytes/32)
	}
	if s.Elements > 0 {
		peer = min(peer, 32*s.Elements)
	}
	if mebibytes := s.Int("mebibytes"); mebibytes > 0 {
		peer = uint64(mebibytes) << 20
	}
	peer = workload.RoundUp(peer, 4*tileBytes)
	return sizes{peer: peer, host: peer / 4, slack: startingPlaces * place}
}

// sequence is the content of a source buffer. It is Sequence in links.cpp.
type sequence uint64

func (s sequence) word(i uint64) uint32 { return kernels.Mix(uint32(i)+uint32(s)) ^ uint32(s>>32) }

// lane is one device's part.
type lane struct {
	*workload.Lane
	node  *node
	cases []int
	size  sizes

	copyKernel, atomicKernel, chaseKernel, checkKernel *hipc.Kernel

	// The two sources hold the same sequence, which the device and the host each work out for themselves.
	sequence                sequence
	source, landing         hipc.Ptr
	hostSource, hostLanding hipc.Ptr
	// landedFrom is the offset in the source of the data that hostLanding was last to get.
	landedFrom uint64
	// local is set if the host's buffers are known to be on the device's NUMA node.
	local bool

	channels []*channel
	// chased receives the state at the end of a chase.
	chased workload.Mirror
	// enabled holds the peers that the device's kernels and copy engines can address now.
	enabled map[int]bool
	// checksMade gives each check a seed of its own.
	checksMade uint64
	flood      floodState
}

func open(frame *workload.Lane) workload.Runner {
	shared, _ := frame.Shared.(*node)
	l := &lane{
		Lane:         frame,
		node:         shared,
		cases:        frame.ChosenCases(),
		size:         sizesFor(frame.Setup, &frame.Device),
		copyKernel:   frame.Load("links", "links_copy"),
		atomicKernel: frame.Load("links", "links_atomic"),
		chaseKernel:  frame.Load("links", "links_chase"),
		checkKernel:  frame.Load("links", "links_check"),
		sequence:     sequence(frame.Key(workload.Origin{Index: frame.Device.Index}, 0)),
		enabled:      map[int]bool{},
	}
	restoreThread, local := interconnect.MoveThread(shared.topologyOf(l.Devices).NUMANode(l.Device.Index))
	l.local = local
	l.Finally(func() {
		restoreThread()
		// The others may be reading this lane's source, so its buffers stay until all are done.
		l.Idle(func() { shared.leave(l) })
	})
	l.source = l.DeviceBuffer(l.size.peer + l.size.slack)
	l.landing = l.DeviceBuffer(l.size.peer)
	l.hostSource = l.PinnedBuffer(l.size.host + l.size.slack)
	l.hostLanding = l.PinnedBuffer(l.size.host)
	l.chased = l.NewMirror(4)
	l.openChannels()
	links := l.findPeerLinks()
	if l.onLargeNode() {
		// An earlier phase may have used up the device's peers.
		for peer := range links {
			l.DisablePeer(peer)
		}
	}
	l.skipImpossibleCases(links)
	if l.Err() == nil && l.fillSources() {
		shared.join(l, links)
	}
	return l
}

// fillSources reports whether the device's source is sound. If it is not, no other lane must be blamed for its data.
func (l *lane) fillSources() bool {
	vectors := (l.size.peer + l.size.slack) / 16
	geometry := hipc.Linear(uint32(workload.DivideUp(vectors, blockThreads)), blockThreads)
	l.Run(l.Load("links", "links_fill"), geometry, l.source, vectors, uint64(l.sequence))
	words := hipc.View[uint32](l.hostSource, (l.size.host+l.size.slack)/4)
	for i := range words {
		words[i] = l.sequence.word(uint64(i))
	}
	if !l.Sync() {
		return false
	}
	filled := arrival{name: "links_fill", caseIndex: l.cases[0], sender: l, at: l.source, bytes: 16 * vectors}
	l.queueCheck(l.channels[0], filled)
	return l.judgeCheck(l.channels[0])
}

// findPeerLinks describes the link to each device that this one can address, and that can address it.
func (l *lane) findPeerLinks() map[int]*hipc.PeerLink {
	here := l.Device.Index
	links := map[int]*hipc.PeerLink{}
	for _, d := range l.Devices {
		if d.Index == here || l.PeerWithdrawn(d.Index) {
			continue
		}
		if l.CanAccessPeer(here, d.Index) && l.CanAccessPeer(d.Index, here) {
			links[d.Index] = new(l.PeerLink(here, d.Index))
		}
	}
	return links
}

// Submit leaves the work to Check, since each move has to wait for the one before.
func (l *lane) Submit() {}

func (l *lane) Check() {
	var plan *schedule
	l.Idle(func() { plan = l.node.begin(l) })
	if plan == nil {
		l.Fail(errBadSource)
		return
	}
	l.follow(plan.steps)
	if len(plan.steps) > 0 && l.Err() == nil {
		var again []*step
		l.Idle(func() { again = l.node.confirmations() })
		l.follow(again)
		l.Idle(l.node.meet) // The last figures of this lane's routes come from their other ends.
		l.Tally.Routes = append(l.Tally.Routes, l.node.takeRoutes(l.Device.Index)...)
	}
	if slices.Contains(l.cases, allToAll) && l.Err() == nil {
		l.floodLinks(plan)
	}
}

func (l *lane) skipImpossibleCases(links map[int]*hipc.PeerLink) {
	skip := func(reason string, cases ...int) {
		for _, index := range cases {
			if slices.Contains(l.cases, index) {
				l.Skip(index, reason)
			}
		}
	}
	isPeer := func(d hipc.Device) bool { return d.Index != l.Device.Index && !l.PeerWithdrawn(d.Index) }
	hasAtomics := func(link *hipc.PeerLink) bool { return link.Atomics }
	switch {
	case len(l.Devices) == 1:
		skip("only one device is selected", peerCopy, peerKernel, peerAtomic, peerLatency)
	case !slices.ContainsFunc(l.Devices, isPeer):
		skip("the other devices have failed", peerCopy, peerKernel, peerAtomic, peerLatency)
	case len(links) == 0:
		skip("it can address no other device", peerKernel, peerAtomic, peerLatency)
	case !slices.ContainsFunc(slices.Collect(maps.Values(links)), hasAtomics):
		skip("none of its links carries atomic operations", peerAtomic)
	}
}

// mostPeers is how many peers a device without an NVSwitch can have enabled. The limit also spares the few queues of a
// partition on AMD.
const mostPeers = 8

func (l *lane) onLargeNode() bool { return len(l.Devices) > mostPeers+1 }

// connect makes the device address those of the peers that it can. On a large node it first lets go of all others.
func (l *lane) connect(peers []int) {
	if l.onLargeNode() {
		for peer := range l.enabled {
			if !slices.Contains(peers, peer) {
				l.DisablePeer(peer)
				delete(l.enabled, peer)
			}
		}
		// A peer counts against the limit for as long as either end has it enabled.
		l.Idle(l.node.meet)
	}
	for _, peer := range peers {
		if !l.enabled[peer] && l.node.link(l.Device.Index, peer) != nil {
			l.EnablePeer(peer)
			l.enabled[peer] = true
		}
	}
	if hipc.CodeOf(l.Err()) == hipc.CodeTooManyPeers {
		_ = l.TakeErr() // That is no fault of the device's.
		l.Fail(errors.New("another workload has enabled all the peers that a device can have; run links without it"))
	}
}
