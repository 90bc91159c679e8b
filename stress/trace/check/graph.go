package check

import "hipstress/stress/trace"

// graph is captured work.
type graph struct {
	workList
	// streams lists the streams that take part in the capture. It is nil once the capture has ended.
	streams []*stream
	last    int32
}

// showsNodes reports whether the trace has a record for each node of a graph, and not one for the launch.
func (r *replay) showsNodes() bool { return !r.covers[trace.Graph] }

// addNodes adds a graph's nodes after an entry, as work of the call that launches it. It returns the entry that
// ends them.
func (w *workList) addNodes(g *graph, call expected, after int32) int32 {
	base := int32(len(w.entries))
	moved := func(i int32) int32 {
		if i == none {
			return after
		}
		return base + i
	}
	for _, node := range g.entries {
		e := call
		e.kind = node.kind
		e.shape = node.shape
		e.launch = node.launch
		e.direction = node.direction
		e.flags |= node.flags | anyStream
		e.after[0] = moved(node.after[0])
		if node.kind == join {
			e.after[1] = moved(node.after[1])
		}
		w.add(e)
	}
	for i, t := range g.timed {
		w.timed[base+i] = t
	}
	return moved(g.last)
}

// endCapture ends the capture that began on a stream. The graph's number is zero if the runtime made none.
func (r *replay) endCapture(origin *stream, number int) {
	g := origin.capture
	g.last = origin.captured
	if len(g.streams) > 1 {
		// Branches run in any order, so nodes that look alike cannot be told apart.
		alike := map[int32]int{}
		for _, e := range g.entries {
			alike[e.shape]++
		}
		for i, e := range g.entries {
			if alike[e.shape] > 1 {
				g.entries[i].flags |= ambiguous
			}
		}
	}
	for _, s := range g.streams {
		s.capture = nil
	}
	g.streams = nil
	if number != 0 {
		r.graphs[number] = g
	}
}
