package links

import (
	"encoding/binary"
	"fmt"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/stress/interconnect"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// follow takes the lane's part in some steps. A lane that fails leaves the rest out, and the others go on without it.
func (l *lane) follow(steps []*step) {
	for _, s := range steps {
		if l.Err() != nil {
			return
		}
		moves := s.moves[l.Device.Index]
		l.prepare(moves)
		l.Idle(l.node.meet)
		l.drive(moves)
		l.Idle(l.node.meet)
		for _, m := range moves {
			if m.receiver() == l && m.made && l.verify(m) && m.seconds > 0 {
				l.node.measured(m, m.figure(), s.alone)
			}
		}
	}
}

// prepare connects to the lane's partner, and poisons the landing for what is to come.
func (l *lane) prepare(moves []*move) {
	var partners []int
	for _, m := range moves {
		if !m.withHost() {
			partners = []int{m.from.Device.Index + m.to.Device.Index - l.Device.Index}
		}
	}
	l.connect(partners)
	for _, m := range moves {
		if m.to == l && m.method != report.MethodLatency {
			l.MemsetAsync(l.landing, workload.Poison, m.bytes(), l.Stream)
		}
		if m.to == nil && m.from == l && m.method != report.MethodLatency {
			l.spoilHostLanding(m)
		}
	}
	if len(moves) == 0 || !l.Sync() {
		return
	}
	for _, m := range moves {
		if m.receiver() == l {
			m.ready = true
		}
	}
}

// spoilHostLanding sees to it that the host does not hold a move's data before the move. Data from another offset is
// as wrong as poison, and takes no time to write.
func (l *lane) spoilHostLanding(m *move) {
	if m.offset() == l.landedFrom {
		workload.FillPoison(hipc.View[byte](l.hostLanding, l.size.host))
	}
	l.landedFrom = m.offset()
}

// drive carries out the moves that the lane drives, side by side, and times them on the device.
func (l *lane) drive(moves []*move) {
	drives := func(m *move) bool { return m.driver() == l && m.ready }
	for i, m := range moves {
		if drives(m) {
			l.onRoute(m, func() { l.queueTimed(m, l.channels[i]) })
		}
	}
	for i, m := range moves {
		if !drives(m) {
			continue
		}
		c := l.channels[i]
		l.onRoute(m, func() { l.StreamSync(c.stream) })
		m.seconds = l.EventElapsed(c.began, c.ended).Seconds()
		m.made = l.Err() == nil
	}
}

// onRoute makes calls whose faults, and whose error if they have one, may be the other end's.
func (l *lane) onRoute(m *move, calls func()) {
	if m.withHost() || l.Err() != nil {
		calls()
		return
	}
	restore := l.UsePeer(m.from.Device.Index + m.to.Device.Index - l.Device.Index)
	calls()
	if l.Err() == nil {
		restore()
	}
}

func (l *lane) queueTimed(m *move, c *channel) {
	defer l.UseStream(c.stream, c.index)()
	if m.method == report.MethodLatency {
		l.Clear(l.chased, workload.Poison)
	}
	l.EventRecord(c.began, c.stream)
	l.queue(m)
	l.EventRecord(c.ended, c.stream)
}

func (l *lane) queue(m *move) {
	src := m.source() + m.offset()
	dst := m.receiver().landing
	if m.to == nil {
		dst = l.hostLanding
	}
	switch m.method {
	case report.MethodCopy, report.MethodBothWays:
		l.queueCopy(m, dst, m.bytes())
	case report.MethodRead, report.MethodWrite:
		const blocksPerUnit = 4
		blocks := min(m.bytes()/tileBytes, uint64(blocksPerUnit*l.Device.Units))
		l.Run(l.copyKernel, hipc.Linear(uint32(blocks), blockThreads), dst, src, m.bytes()/16)
	case report.MethodAtomic:
		const poisonedWord = uint64(workload.Poison) * 0x01010101
		blocks := 2 * m.bytes() / 4 / blockThreads
		l.Run(
			l.atomicKernel,
			hipc.Linear(uint32(blocks), blockThreads),
			dst,
			poisonedWord,
			uint64(l.sequence),
			m.offset()/4,
		)
	case report.MethodLatency:
		l.Run(l.chaseKernel, hipc.Linear(1, 1), l.chased.Device, src, chaseWords, chaseHops, m.number)
	}
}

func (l *lane) queueCopy(m *move, dst hipc.Ptr, bytes uint64) {
	src := m.source() + m.offset()
	switch {
	case m.from == nil:
		l.Upload(dst, src, bytes)
	case m.to == nil:
		l.Download(dst, src, bytes)
	default:
		l.CopyPeerAsync(dst, m.to.Device.Index, src, m.from.Device.Index, bytes, l.Stream)
	}
}

// A chase stays within one tile, so that it times the link and not the translation of addresses. Its loads pass by
// the caches.
const (
	chaseWords = tileBytes / 4
	chaseHops  = 512
)

func (m *move) source() hipc.Ptr {
	if m.from == nil {
		return m.to.hostSource
	}
	return m.from.source
}

// offset is where the move starts in its source.
func (m *move) offset() uint64 {
	return m.number % startingPlaces * (m.sender().size.slack / startingPlaces)
}

func (m *move) bytes() uint64 {
	size := m.sender().size
	switch {
	case m.withHost():
		return size.host
	case m.method == report.MethodAtomic:
		return workload.RoundUp(size.peer/64, tileBytes) // A link carries far fewer of those than plain words.
	}
	return size.peer
}

// figure is what the move has reached, in its method's unit.
func (m *move) figure() float64 {
	switch m.method {
	case report.MethodLatency:
		return m.seconds / chaseHops
	case report.MethodAtomic:
		return float64(2*m.bytes()/4) / m.seconds
	case report.MethodCopy, report.MethodBothWays, report.MethodRead, report.MethodWrite:
	}
	return float64(m.bytes()) / m.seconds
}

// name words the move for a fault: "the copy from device 1 to device 0".
func (m *move) name() string {
	what := string(m.method)
	switch m.method {
	case report.MethodBothWays:
		what = "copy"
	case report.MethodAtomic:
		what = "atomic additions"
	case report.MethodLatency:
		what = "single loads"
	case report.MethodCopy, report.MethodRead, report.MethodWrite:
	}
	ends := m.ends()
	return fmt.Sprintf("the %s from %s to %s", what, interconnect.EndName(ends[0]), interconnect.EndName(ends[1]))
}

// arrival describes the data that the move has brought to a place.
func (m *move) arrival(at hipc.Ptr, bytes uint64, caseIndex int) arrival {
	return arrival{name: m.name(), caseIndex: caseIndex, sender: m.sender(), offset: m.offset(), at: at, bytes: bytes}
}

// verify checks a move where it has landed, and reports whether it was right.
func (l *lane) verify(m *move) (right bool) {
	switch {
	case m.method == report.MethodLatency:
		return l.verifyChase(m)
	case m.to == nil:
		return l.checkOnHost(m.arrival(l.hostLanding, m.bytes(), m.caseIndex()))
	}
	l.queueCheck(l.channels[0], m.arrival(l.landing, m.bytes(), m.caseIndex()))
	return l.judgeCheck(l.channels[0])
}

func (l *lane) verifyChase(m *move) (right bool) {
	l.Fetch(l.chased)
	if !l.Sync() {
		return false
	}
	state := uint32(m.number)
	for range chaseHops {
		state = kernels.Mix(state + m.sender().sequence.word(m.offset()/4+uint64(state%chaseWords)))
	}
	out := &workload.Output{Case: m.caseIndex(), Kernel: m.name(), Width: 4, Device: l.chased.Device}
	want := binary.LittleEndian.AppendUint32(nil, state)
	l.onRoute(m, func() { right = l.Compare(out, l.chased.View(), want) })
	return right
}
