package importer

import (
	"slices"

	"hipstress/stress/program"
)

// splitLast returns the last n calls, and before them those of the earlier calls that make the objects which they
// use. A graph's making includes the calls that were captured in it.
func splitLast(calls []call, n int, objects int) (setup, last []call) {
	cut := outsideCaptures(calls, max(len(calls)-n, 0))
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
	// The walk goes backwards, so it meets a capture's end first. It stays in the capture until it meets the start.
	var capture objectID
	for i := cut - 1; i >= 0; i-- {
		c := &calls[i]
		captured := capture != 0 && (c.kind.Async() && !asks(c.kind) || c.kind == program.CaptureBegin)
		made := createdBy(c)
		if !captured && (made == 0 || !needed[made]) {
			continue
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

// outsideCaptures moves a cut back to the start of any capture that it would fall in.
func outsideCaptures(calls []call, cut int) int {
	open := 0
	outside := 0
	for i := range cut {
		if calls[i].kind == program.CaptureBegin {
			open++
		} else if calls[i].kind == program.CaptureEnd {
			open--
		}
		if open == 0 {
			outside = i + 1
		}
	}
	return outside
}

func asks(kind program.Kind) bool { return kind == program.StreamQuery || kind == program.EventQuery }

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
		if c.kind == program.StreamPoll || c.kind == program.EventPoll {
			polled[c.thread] = c.objects
		} else {
			delete(polled, c.thread)
		}
		kept--
		calls[kept] = calls[i]
	}
	return calls[kept:]
}
