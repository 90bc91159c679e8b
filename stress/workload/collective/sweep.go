package collective

import (
	"fmt"
	"runtime"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

var elementTypes = []struct {
	hipc.ElementType
	name string
}{
	{hipc.ElementFloat32, "fp32"},
	{hipc.ElementBFloat16, "bf16"},
	{hipc.ElementInt32, "int32"},
	{hipc.ElementFloat16, "fp16"},
	{hipc.ElementUint8, "uint8"},
}

// vectorBytes is the unit of every buffer and part.
const vectorBytes = 16

// A point is a pattern at a size, which as in nccl-tests is that of the larger of a rank's two buffers.
type point struct {
	pattern hipc.Pattern
	bytes   uint64
}

// timing sums up the operations of a point.
type timing struct{ operations, seconds float64 }

// A slot has one operation under way, on a stream of its own.
type slot struct {
	index         int
	stream        hipc.Stream
	joined        hipc.Event
	input, output buffer
	operation     hipc.Collective
}

// buffer is device memory, with what it should hold and the check of that.
type buffer struct {
	at     hipc.Ptr
	bytes  uint64
	values values
	record workload.Mirror
	check  workload.Check
}

func (l *lane) openSlots() {
	room := max(l.agreed.Largest, vectorBytes*uint64(l.comm.Ranks))
	newBuffer := func() buffer {
		return buffer{at: l.DeviceBuffer(room), record: l.NewMirror(workload.CheckRecordBytes)}
	}
	for i := range l.Int("streams") {
		l.slots = append(l.slots, &slot{index: i, input: newBuffer(), output: newBuffer()})
	}
	if l.Emulated() {
		l.staging = l.PinnedBuffer(room)
	} else {
		l.staging = l.DeviceBuffer(vectorBytes)
	}
	l.began = l.NewEvent(hipc.EventDefault)
	l.ended = l.NewEvent(hipc.EventDefault)
	for _, s := range l.slots {
		s.joined = l.NewEvent(hipc.EventDisableTiming)
		s.stream = l.NewStream()
	}
}

// sweep runs each chosen pattern at each size. The types and the root of a broadcast take turns.
func (l *lane) sweep(timed bool) {
	l.sweeps++
	for _, index := range l.cases {
		var previous point
		for step := l.Int("sizes") - 1; step >= 0 && l.Err() == nil; step-- {
			p := l.pointNear(hipc.Pattern(index), l.agreed.Largest>>(4*step))
			if p != previous {
				l.runPoint(p, l.sweeps+uint64(step), timed)
			}
			previous = p
		}
	}
	agreed := l.agree(message{Sweep: &sweepReport{Sightings: l.sightings}}).Sweep
	l.settle(agreed)
}

// pointNear rounds a size down to what can be divided among the ranks.
func (l *lane) pointNear(pattern hipc.Pattern, bytes uint64) point {
	unit := uint64(vectorBytes)
	if pattern != hipc.AllReduce && pattern != hipc.Broadcast {
		unit *= uint64(l.comm.Ranks)
	}
	return point{pattern, max(bytes/unit, 1) * unit}
}

// busBytes is the size of a point as nccl-tests weighs it for the bus bandwidth: what a link has to carry at the least.
func (p point) busBytes(ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch {
	case p.pattern == hipc.Broadcast || ranks == 1:
		return float64(p.bytes)
	case p.pattern == hipc.AllReduce:
		return 2 * others * float64(p.bytes)
	}
	return others * float64(p.bytes)
}

// plan sets a slot's operation, and what its buffers have to hold.
func (s *slot) plan(p point, comm *hipc.Comm, key, turn uint64) {
	rank := uint32(comm.Rank)
	partBytes := p.bytes / uint64(comm.Ranks)
	partWords := uint32(partBytes / 4)
	s.operation = hipc.Collective{
		Pattern:   p.pattern,
		Type:      elementTypes[turn%uint64(len(elementTypes))].ElementType,
		PartBytes: partBytes,
		Send:      s.input.at,
		Receive:   s.output.at,
		Root:      int(key % uint64(comm.Ranks)),
	}
	input := values{key: key, element: s.operation.Type, rank: rank, ranks: uint32(comm.Ranks)}
	input.partWords = uint32(p.bytes / 4)
	output := input
	s.input.bytes = p.bytes
	s.output.bytes = p.bytes
	switch p.pattern {
	case hipc.AllReduce:
		s.operation.PartBytes = p.bytes
		input.content = addend
		output.content = sum
	case hipc.ReduceScatter:
		s.output.bytes = partBytes
		input.content = addend
		output.content = sum
		output.first = rank * partWords
	case hipc.AllGather:
		s.input.bytes = partBytes
		output.rank = 0
		output.partWords = partWords
	case hipc.Broadcast:
		s.operation.PartBytes = p.bytes
		output.rank = uint32(s.operation.Root)
	case hipc.AllToAll:
		output.rank = 0
		output.partWords = partWords
		output.first = rank * partWords
	}
	s.input.values = input
	s.output.values = output
}

// runPoint runs one operation on each slot, and then checks them all. The time covers the operations alone.
func (l *lane) runPoint(p point, turn uint64, timed bool) {
	const fillThreads = 256
	for _, s := range l.slots {
		key := workload.Mix64(
			workload.Mix64(l.agreed.Seed+l.sweeps) + p.bytes<<8 + uint64(p.pattern)<<5 + uint64(s.index),
		)
		s.plan(p, &l.comm, key, turn)
		vectors := s.input.bytes / vectorBytes
		geometry := hipc.Linear(uint32(workload.DivideUp(vectors, fillThreads)), uint32(min(vectors, fillThreads)))
		l.Launch(
			l.fillKernel,
			geometry,
			s.stream,
			append([]uint64{s.input.at, vectors}, s.input.values.arguments()...)...)
		l.MemsetAsync(s.output.at, workload.Poison, s.output.bytes, s.stream)
	}
	// A device that hangs here is seen to be behind the others, which it would not be once inside the operation.
	for _, s := range l.slots {
		l.StreamSync(s.stream)
	}
	if l.Err() != nil {
		return
	}
	l.member.Enter()
	l.queueOperations()
	l.await()
	l.member.Exit()
	seconds := l.EventElapsed(l.began, l.ended).Seconds()

	for _, s := range l.slots {
		l.queueCheck(s, &s.input)
		l.queueCheck(s, &s.output)
	}
	for _, s := range l.slots {
		l.judge(s, elementTypes[turn%uint64(len(elementTypes))].name)
	}
	if timed && l.Err() == nil {
		l.record(p, seconds)
	}
}

func (l *lane) queueOperations() {
	if !l.Emulated() {
		// This brings the ranks into step, so that the time is not that of waiting for the last to arrive.
		meeting := hipc.Collective{Type: hipc.ElementInt32, PartBytes: vectorBytes, Send: l.staging, Receive: l.staging}
		l.Collective(&l.comm, meeting, l.Stream)
	}
	l.EventRecord(l.began, l.Stream)
	for _, s := range l.slots {
		l.StreamWait(s.stream, l.began)
		if l.Emulated() {
			restore := l.UseStream(s.stream, s.index)
			l.runBuiltIn(s.operation, s.input.bytes)
			restore()
		} else {
			l.Collective(&l.comm, s.operation, s.stream)
		}
	}
	for _, s := range l.slots {
		l.Follow(l.Stream, s.stream, s.joined)
	}
	l.EventRecord(l.ended, l.Stream)
}

// await waits for the operations without blocking in the runtime, which would never return if a rank were lost.
func (l *lane) await() {
	const eager = 2 * time.Millisecond
	for began := time.Now(); l.Err() == nil && !l.StreamQuery(l.Stream); {
		if time.Since(began) < eager {
			runtime.Gosched()
			continue
		}
		if l.member.Err() != nil {
			l.Fail(errCutShort)
		}
		if l.comm.Handle != 0 {
			l.CommCheck(&l.comm)
		}
		time.Sleep(100 * time.Microsecond)
	}
}

func (l *lane) queueCheck(s *slot, b *buffer) {
	defer l.UseStream(s.stream, s.index)()
	words := b.bytes / 4
	b.check = workload.NewCheck(words, workload.Mix64(b.values.key+uint64(b.values.content))).WithDigest(words)
	l.Clear(b.record, 0)
	l.LaunchCheck(l.checkKernel, s.stream, b.record.Device, b.at, b.check, b.values.arguments()...)
	l.Fetch(b.record)
}

// holder keeps the faults of a lane back, and passes all else on to the runner.
type holder struct {
	workload.Host
	lane *lane
}

func (h holder) Fault(f report.Fault) { h.lane.held = append(h.lane.held, f) }

// judge waits for a slot's checks. The input is checked after the operation, which must have left it as it was.
func (l *lane) judge(s *slot, typeName string) {
	defer l.UseStream(s.stream, s.index)()
	if !l.Sync() {
		return
	}
	l.Host = holder{l.faults, l}
	defer func() { l.Host = l.faults }()
	pattern := s.operation.Pattern
	for _, b := range []*buffer{&s.input, &s.output} {
		out := &workload.Output{Case: int(pattern), Kernel: caseNames[pattern], Width: 4}
		out.Value = func(_ workload.Origin, i uint64) workload.Bits {
			return workload.Bits{Low: uint64(b.values.word(uint32(i)))}
		}
		if b == &s.input {
			out.Kernel = "the input of " + out.Kernel
		}
		record := &hipc.View[workload.CheckRecord](b.record.Host, 1)[0]
		if l.Verify(out, record, b.check, l.ExpectedDigest(out, b.check)) {
			continue
		}
		f := &l.held[len(l.held)-1]
		f.Details = append(f.Details, fmt.Sprintf("%v found it in %s of %s. An element here is 32 bits of them.",
			l.member.Self, display.Bytes(b.bytes), typeName))
		seen := sighting{Pattern: pattern, InInput: b == &s.input, Sender: -1}
		if b.values.content == parts && record.Wrong > 0 && f.Mismatch.Element < b.bytes/4 {
			seen.Sender = int(b.values.sender(uint32(f.Mismatch.Element)))
		}
		l.sightings = append(l.sightings, seen)
	}
}

// settle records the faults of a sweep against the rank that they point to. Agreed is nil if the job broke up first.
func (l *lane) settle(agreed *sweepReport) {
	if agreed == nil {
		agreed = &sweepReport{Account: "the job ended before the ranks could compare what they found"}
		if len(l.held) == 0 {
			return
		}
	}
	culprit := agreed.Culprit
	for _, f := range l.held {
		f.Message += "; " + agreed.Account
		l.Fault(l.placeAt(f, culprit, true))
	}
	switch {
	case agreed.Account == "" || len(l.held) > 0:
	case culprit != nil && culprit.Number == l.comm.Rank:
		f := report.NewFault(report.KindMismatch, "wrong results on other ranks", agreed.Account)
		l.Fault(l.placeAt(l.Place(f), culprit, true))
	case l.member.Self.Local == 0:
		l.Note("In collective, " + agreed.Account)
	}
	l.held = nil
	l.sightings = nil
}

// record publishes the mean of a point: the bus bandwidth, and for the smallest size the time of one operation.
func (l *lane) record(p point, seconds float64) {
	t := l.times[p]
	if t == nil {
		t = new(timing)
		l.times[p] = t
	}
	t.operations += float64(len(l.slots))
	t.seconds += seconds
	busBytes := p.busBytes(l.comm.Ranks)
	l.Did(uint64(busBytes) * uint64(len(l.slots)))
	if t.seconds == 0 {
		return
	}
	name := caseNames[p.pattern]
	rate := busBytes * t.operations / t.seconds
	switch p {
	case l.pointNear(p.pattern, l.agreed.Largest):
		l.SetMetric(name+" rate", rate, "B/s")
	case l.pointNear(p.pattern, l.agreed.Largest>>(4*(l.Int("sizes")-1))):
		l.SetMetric(name+" time at "+display.Bytes(p.bytes), t.seconds/t.operations, "s")
	default:
		l.SetMetric(name+" at "+display.Bytes(p.bytes), rate, "B/s")
	}
}
