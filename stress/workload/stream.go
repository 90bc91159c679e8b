package workload

import (
	"slices"

	"hipstress/hipc"
)

// NewStream returns a stream that lasts as long as the lane. Buffers that it uses must be older than it,
// so that they are freed after it has drained.
func (l *Lane) NewStream() hipc.Stream {
	s := l.StreamCreate(hipc.StreamNonBlocking, 0)
	l.Defer(func() {
		l.StreamSync(s)
		l.StreamDestroy(s)
	})
	return s
}

// UseStream makes s the lane's stream, until the function that it returns is called.
func (l *Lane) UseStream(s hipc.Stream, index int) (restore func()) {
	stream := l.Stream
	streamIndex := l.StreamIndex
	l.Stream = s
	l.StreamIndex = index
	return func() {
		l.Stream = stream
		l.StreamIndex = streamIndex
	}
}

// NewEvent returns an event that lasts as long as the lane.
func (l *Lane) NewEvent(flags uint32) hipc.Event {
	e := l.EventCreate(flags)
	l.Defer(func() { l.EventDestroy(e) })
	return e
}

// NewGraph captures what queue puts on the lane's stream, as a graph that lasts as long as the lane.
// Its launches count only when the caller adds them to the tally.
func (l *Lane) NewGraph(queue func()) hipc.GraphExec {
	l.CaptureBegin(l.Stream, hipc.CaptureThreadLocal)
	if l.Err() != nil {
		return 0
	}
	counts := l.Tally.Counts
	queue()
	l.Tally.Counts = counts
	// The capture has to end even after a failure, since other lanes use the stream.
	err := l.TakeErr()
	graph := l.CaptureEnd(l.Stream)
	if err != nil {
		l.GraphDestroy(graph)
		_ = l.TakeErr()
		l.Fail(err)
	}
	exec := l.GraphInstantiate(graph)
	l.Defer(func() { l.GraphExecDestroy(exec) })
	l.GraphDestroy(graph)
	return exec
}

// Follow holds one stream until the work that is now on another is done. It records the event to do so.
func (l *Lane) Follow(waiter, leader hipc.Stream, event hipc.Event) {
	l.EventRecord(event, leader)
	l.StreamWait(waiter, event)
}

// RefusesClusters reports whether a launch's error means that the runtime cannot launch clusters.
func RefusesClusters(err error) bool {
	const invalidConfiguration, invalidClusterSize = 9, 912
	refusals := []hipc.Code{hipc.CodeInvalidValue, hipc.CodeNotSupported, invalidConfiguration, invalidClusterSize}
	return slices.Contains(refusals, hipc.CodeOf(err))
}
