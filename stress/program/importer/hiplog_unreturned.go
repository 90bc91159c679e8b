package importer

import (
	"maps"
	"slices"
	"time"

	"hipstress/stress/program"
)

// This file tells a call that hangs from one whose return the log merely lacks.

// loggedCaptures maps each stream and event that is part of an open capture to the stream on which the capture began.
// HIP writes no second line for many calls that it captures, so those must not be taken for calls that hang.
type loggedCaptures map[handleKey]uint64

// follow takes note of a call that has begun, and reports whether a capture takes it.
func (captures loggedCaptures) follow(c *call) bool {
	stream := handleKey{program.Stream, c.handles[streamPlace]}
	event := handleKey{program.Event, c.handles[firstPlace]}
	origin, captured := captures[stream]
	//exhaustive:ignore // The other kinds neither begin, spread nor end a capture.
	switch c.kind {
	case program.CaptureBegin:
		captures[stream] = stream.handle
		return false
	case program.CaptureEnd:
		maps.DeleteFunc(captures, func(_ handleKey, began uint64) bool { return began == stream.handle })
		return false
	case program.Record:
		delete(captures, event)
		if captured {
			captures[event] = origin
		}
	case program.Wait:
		if origin, joins := captures[event]; joins {
			captures[stream] = origin
			return true
		}
	}
	return captured && c.kind.Async()
}

// refusedInCapture reports whether HIP fails a call while any stream is being captured. It logs no return then either.
func refusedInCapture(kind program.Kind) bool {
	return kind == program.DeviceSync || kind == program.Copy || kind == program.Memset
}

// closeUnlogged ends a thread's open call, which has returned without a line that says so.
func (p *loggedProcess) closeUnlogged(t *loggedThread, end int64) {
	if c := &t.open; c.mayReturnUnlogged && refusedInCapture(c.kind) {
		p.Account.drop(c.kind.String() + ", which failed as a stream was being captured")
		c.kind = droppedKind
	}
	p.close(t, end)
}

// otherCalls follows the calls of the functions for which an import has no operation, as one of them may be what hangs.
type otherCalls struct {
	// open has the function that each thread is in. Where the log names no thread, each function stands for one.
	open map[otherCaller]string
	// returns holds the functions that have been seen to return.
	returns map[string]bool
}

type otherCaller struct {
	thread   int64
	function string
}

func callerOf(line *logLine, function string) otherCaller {
	if line.thread != 0 {
		return otherCaller{thread: line.thread}
	}
	return otherCaller{function: function}
}

func (o *otherCalls) began(line *logLine, function string) {
	const mostOpen = 4096 // A damaged file could otherwise name no end of functions.
	if len(o.open) < mostOpen {
		o.open[callerOf(line, function)] = function
	}
}

// movedOn notes that a line's thread has begun a further call.
func (o *otherCalls) movedOn(line *logLine) { delete(o.open, otherCaller{thread: line.thread}) }

func (o *otherCalls) returned(line *logLine, function string) {
	if caller := callerOf(line, function); o.open[caller] == function {
		delete(o.open, caller)
		o.returns[function] = true
	}
}

// unreturned lists the functions that the log ends in. Some of those that only ask something never log their return.
func (o *otherCalls) unreturned() []string {
	var functions []string
	for _, function := range o.open {
		if o.returns[function] || !onlyAsks(function) {
			functions = append(functions, function)
		}
	}
	slices.Sort(functions)
	return functions
}

// endInPoll turns a thread's last call into a poll that never returned, if the thread was asking one question again
// and again. A query alone would let the program pass where the application waited for ever.
func (p *loggedProcess) endInPoll(t *loggedThread) {
	if t.refusals < 2 {
		return
	}
	query := &p.calls[t.index]
	// The thread has given up if another went on to destroy what it asked about, or if it has long been silent.
	const longestPause = int64(5 * time.Second)
	gaveUp := slices.ContainsFunc(p.calls[t.index+1:], func(c call) bool {
		destroyed := c.handles == query.handles && (c.kind == program.StreamDestroy || c.kind == program.EventDestroy)
		return destroyed || c.start-query.start > longestPause
	})
	if !gaveUp {
		query.kind = pollFor(query.kind)
		query.end = never
	}
}
