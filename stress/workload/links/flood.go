package links

import (
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// This file is the case all-to-all, which keeps every link busy at once. A lane fetches from its peers' sources and
// checks in its own memory, so it waits for no other lane, and it has two copies from each under way, so that a link
// does not stand still while one is checked.

const (
	// floodTime is the least time for which an iteration keeps the links busy.
	floodTime = 200 * time.Millisecond
	// copiesPerPeer is the number of copies from one peer that are under way at once.
	copiesPerPeer = 2
	// hostChannels is two for the copies from the host, and one for those to it.
	hostChannels = 3
)

// floodState is what all-to-all has received so far, and the time that it took.
type floodState struct {
	fromPeers, fromHost, toHost float64
	elapsed                     time.Duration
}

// A flow is a channel that repeats moves over one route.
type flow struct {
	*channel
	move
	landing hipc.Ptr
	bytes   uint64
	// queuedAt is zero once the flow has ended.
	queuedAt time.Time
	// landed is set once a copy to the host is there, and checked counts the bytes of it that were right.
	landed  bool
	checked uint64
}

func (l *lane) channelCount() int {
	if !slices.Contains(l.cases, allToAll) {
		return 2
	}
	return hostChannels + copiesPerPeer*min(len(l.Devices)-1, mostPeers)
}

// floodLinks loads the links to all peers. A large node takes them in turns of as many as can be enabled at once.
func (l *lane) floodLinks(plan *schedule) {
	count := len(plan.lanes)
	here := slices.Index(plan.lanes, l)
	// Each distance round the circle of lanes gives two peers, of which this lane is a peer in the same turn.
	const distancesPerTurn = mostPeers / 2
	turns := max((count/2+distancesPerTurn-1)/distancesPerTurn, 1)
	for turn := 0; turn < turns && l.Err() == nil; turn++ {
		var peers []*lane
		var indexes []int
		for distance := turn*distancesPerTurn + 1; distance <= min((turn+1)*distancesPerTurn, count/2); distance++ {
			for _, at := range []int{here + distance, here - distance + count} {
				if peer := plan.lanes[at%count]; !slices.Contains(peers, peer) {
					peers = append(peers, peer)
					indexes = append(indexes, peer.Device.Index)
				}
			}
		}
		l.connect(indexes)
		l.Idle(l.node.meet)
		l.runFlows(l.newFlows(peers), floodTime/time.Duration(turns))
		l.Idle(l.node.meet)
	}
	seconds := l.flood.elapsed.Seconds()
	if l.flood.fromPeers > 0 {
		l.SetMetric("all-to-all rate", l.flood.fromPeers/seconds, "B/s")
	}
	l.SetMetric("from the host in all-to-all", l.flood.fromHost/seconds, "B/s")
	l.SetMetric("to the host in all-to-all", l.flood.toHost/seconds, "B/s")
}

// newFlows divides the landing among the routes into the device.
func (l *lane) newFlows(peers []*lane) []*flow {
	senders := slices.Repeat(append([]*lane{nil}, peers...), copiesPerPeer)
	share := l.size.peer / uint64(len(senders)) &^ 255
	flows := []*flow{{channel: l.channels[0], move: move{from: l}, landing: l.hostLanding, bytes: l.size.host}}
	for i, sender := range senders {
		f := &flow{channel: l.channels[1+i], move: move{from: sender, to: l}, bytes: share}
		f.landing = l.landing + uint64(i)*share
		if sender == nil {
			f.bytes = min(share, l.size.host)
		}
		flows = append(flows, f)
	}
	return flows
}

// runFlows sends each flow off again as soon as it is back, since some links are ten times as fast as others.
func (l *lane) runFlows(flows []*flow, length time.Duration) {
	// Asking whether a stream is done is no sign of progress. A plain wait lets the watchdog see a hang.
	const longestPoll = 100 * time.Millisecond
	if l.Emulated() {
		length = 0
	}
	began := time.Now()
	for _, f := range flows {
		l.send(f)
	}
	for len(flows) > 0 && l.Err() == nil {
		idle := true
		for _, f := range flows {
			polling := length > 0 && time.Since(f.queuedAt) < longestPoll
			if polling && !f.landed && !l.StreamQuery(f.stream) {
				continue
			}
			idle = false
			right, whole := l.receive(f)
			switch {
			case right && !whole:
			case right && time.Since(began) < length:
				l.send(f)
			default:
				f.queuedAt = time.Time{}
			}
		}
		flows = slices.DeleteFunc(flows, func(f *flow) bool { return f.queuedAt.IsZero() })
		if idle {
			l.Idle(func() { time.Sleep(20 * time.Microsecond) })
		}
	}
	l.flood.elapsed += time.Since(began)
}

func (l *lane) send(f *flow) {
	f.number = f.moves
	f.moves++
	f.method = report.MethodCopy
	f.landed = false
	f.checked = 0
	restore := l.UseStream(f.stream, f.index)
	if f.to != nil {
		l.MemsetAsync(f.landing, workload.Poison, f.bytes, f.stream)
	} else {
		l.spoilHostLanding(&f.move)
	}
	l.onRoute(&f.move, func() { l.queueCopy(&f.move, f.landing, f.bytes) })
	restore()
	if f.to != nil {
		l.queueCheck(f.channel, f.arrival(f.landing, f.bytes, allToAll))
	}
	f.queuedAt = time.Now()
}

// receive checks what a flow has brought. The host checks only a piece at a time, so that the other flows do not run
// dry meanwhile, and whole says whether that was the last.
func (l *lane) receive(f *flow) (right, whole bool) {
	const pieceBytes = 1 << 20
	if f.to != nil {
		l.onRoute(&f.move, func() { l.StreamSync(f.stream) })
		if f.from == nil {
			l.flood.fromHost += float64(f.bytes)
		} else {
			l.flood.fromPeers += float64(f.bytes)
		}
		return l.judgeCheck(f.channel), true
	}
	if !f.landed {
		l.StreamSync(f.stream)
		f.landed = true
	}
	piece := f.arrival(f.landing+f.checked, min(pieceBytes, f.bytes-f.checked), allToAll)
	piece.offset += f.checked
	f.checked += piece.bytes
	l.flood.toHost += float64(piece.bytes)
	return l.Err() == nil && l.checkOnHost(piece), f.checked == f.bytes
}
