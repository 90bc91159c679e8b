package importer

import (
	"slices"

	"hipstress/stress/program"
)

// splitLast returns the last n calls, and before them those of the earlier calls that make the objects which they
// use. A graph's making includes the calls that were captured in it.
func splitLast(calls []call, n int, objects int) (setup, last []call) {
	cut := outsideCaptures(calls, startOfLast(calls, n))
	last = calls[cut:]
	needed := make([]bool, objects)
	need := func(c *call) {
		for _, id := range c.objects {
			needed[id] = true
		}
	}
	for i := range last {
		need(&last[i])
	}
	awaited := awaitedEvents(last)
	// The walk goes backwards, so it meets a capture's end first. It stays in the capture until it meets the start.
	var capture objectID
	for i := cut - 1; i >= 0; i-- {
		c := &calls[i]
		captured := capture != 0 && (c.kind.Async() && !asks(c.kind) || c.kind == program.CaptureBegin)
		made := createdBy(c)
		event := c.objects[firstPlace]
		lastRecord := c.kind == program.Record && awaited[event]
		if !captured && !lastRecord && (made == 0 || !needed[made]) {
			continue
		}
		if lastRecord {
			delete(awaited, event)
		}
		need(c)
		setup = append(setup, *c)
		if c.kind == program.CaptureEnd {
			capture = c.objects[streamPlace]
		} else if c.kind == program.CaptureBegin && c.objects[streamPlace] == capture {
			capture = 0
		}
	}
	slices.Reverse(setup)
	return setup, last
}

// startOfLast returns the index of the first of the last n calls. Other threads, such as a watchdog, may go on long
// after one has hung. If that would leave out every call that never returned, the n calls end at the last of those.
func startOfLast(calls []call, n int) int {
	start := max(len(calls)-n, 0)
	for i := len(calls) - 1; i >= 0 && len(calls)-i+n <= program.MaxSteps/2; i-- {
		if c := &calls[i]; c.end == never && !isPoll(c.kind) {
			if i < start {
				return max(i+1-n, 0)
			}
			break
		}
	}
	return start
}

// awaitedEvents returns the events that some calls wait for or ask about before they record them.
func awaitedEvents(calls []call) map[objectID]bool {
	awaited := map[objectID]bool{}
	for i := len(calls) - 1; i >= 0; i-- {
		c := &calls[i]
		for place, role := range placeRoles(c.kind) {
			if role != noRole && role.Class() == program.Event {
				awaited[c.objects[place]] = c.kind != program.Record && c.kind != program.EventDestroy
			}
		}
	}
	return awaited
}

// outsideCaptures moves a cut back to the start of any capture that it would fall in.
func outsideCaptures(calls []call, cut int) int {
	open := 0
	outside := 0
	for i := range cut {
		//exhaustive:ignore // The other kinds neither begin nor end a capture.
		switch calls[i].kind {
		case program.CaptureBegin:
			open++
		case program.CaptureEnd:
			open--
		}
		if open == 0 {
			outside = i + 1
		}
	}
	return outside
}

func asks(kind program.Kind) bool { return kind == program.StreamQuery || kind == program.EventQuery }

func isPoll(kind program.Kind) bool { return kind == program.StreamPoll || kind == program.EventPoll }

// createdBy returns the object that a call creates, or zero.
func createdBy(c *call) objectID {
	for place, role := range placeRoles(c.kind) {
		if role != noRole && creates(c.kind, role) {
			return c.objects[place]
		}
	}
	return 0
}

// mergePolls leaves out each query that the same thread follows with a poll of the same object, as the poll makes
// that call again and again by itself. Their number varies from turn to turn, and would keep loops from folding.
func mergePolls(calls []call) []call {
	polled := map[int32][places]objectID{}
	kept := len(calls)
	for i, c := range slices.Backward(calls) {
		next, polls := polled[c.thread]
		if polls && asks(c.kind) && c.objects == next {
			continue
		}
		if isPoll(c.kind) {
			polled[c.thread] = c.objects
		} else {
			delete(polled, c.thread)
		}
		kept--
		calls[kept] = calls[i]
	}
	return calls[kept:]
}
