package links

import (
	"hipstress/hipc"
	"hipstress/stress/workload"
)

// A channel is a stream, with what it takes to time a move on it and to check one.
type channel struct {
	index        int
	stream       hipc.Stream
	began, ended hipc.Event
	record       workload.Mirror
	// checking is what the latest check on the stream is of.
	checking arrival
	check    workload.Check
	// moves counts the moves that all-to-all has made on the stream.
	moves uint64
}

// arrival is data that has landed: a part of the sender's sequence, from an offset in its source.
type arrival struct {
	name          string
	caseIndex     int
	sender        *lane
	at            hipc.Ptr
	offset, bytes uint64
}

func (l *lane) openChannels() {
	for i := range l.channelCount() {
		l.channels = append(l.channels, &channel{index: i, record: l.NewMirror(workload.CheckRecordBytes)})
	}
	for _, c := range l.channels {
		c.began = l.NewEvent(hipc.EventDefault)
		c.ended = l.NewEvent(hipc.EventDefault)
		c.stream = l.NewStream()
	}
}

func (a *arrival) output() *workload.Output {
	return &workload.Output{
		Case:   a.caseIndex,
		Kernel: a.name,
		Width:  4,
		Value: func(_ workload.Origin, i uint64) workload.Bits {
			return workload.Bits{Low: uint64(a.sender.sequence.word(a.offset/4 + i))}
		},
	}
}

// queueCheck has the device check data in its own memory, after the work that is on a channel.
func (l *lane) queueCheck(c *channel, a arrival) {
	defer l.UseStream(c.stream, c.index)()
	c.checking = a
	l.checksMade++
	// The smallest digest is enough to hold the device to the host's own idea of the sequence.
	words := a.bytes / 4
	c.check = workload.NewCheck(words, l.Key(l.Origin, l.checksMade)).WithDigest(words)
	l.Clear(c.record, 0)
	l.LaunchCheck(l.checkKernel, c.stream, c.record.Device, a.at, c.check, uint64(a.sender.sequence), a.offset/4)
	l.Fetch(c.record)
}

// judgeCheck waits for a channel's check, and reports whether the data was right.
func (l *lane) judgeCheck(c *channel) bool {
	defer l.UseStream(c.stream, c.index)()
	if !l.Sync() {
		return false
	}
	a := &c.checking
	record := &hipc.View[workload.CheckRecord](c.record.Host, 1)[0]
	if a.sender != l {
		defer l.UsePeer(a.sender.Device.Index)()
	}
	out := a.output()
	right := l.Verify(out, record, c.check, l.ExpectedDigest(out, c.check))
	if right && a.at != l.source {
		l.Did(a.bytes)
	}
	return right
}

// checkOnHost compares data in the host's memory with the host's own copy of the sequence.
func (l *lane) checkOnHost(a arrival) bool {
	out := a.output()
	out.Device = l.source + a.offset
	right := l.Compare(out, hipc.View[byte](a.at, a.bytes), hipc.View[byte](l.hostSource+a.offset, a.bytes))
	if right {
		l.Did(a.bytes)
	}
	return right
}
