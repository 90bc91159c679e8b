package importer

import (
	"hash/maphash"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/trace"
)

// This file completes the traced calls that have no work on the device to show what they did.

// tracedCapture follows a process's captures. A call within one leaves no work of its own, and shows only when its
// graph is launched.
type tracedCapture struct {
	open   bool
	stream uint64
	// graphs holds the work of each graph's first launch, in the order of those launches. It is taken to be the
	// order of the captures too.
	graphs [][]*trace.Record
	// nodes is what is left of the open capture's graph, and first the index of its first call.
	nodes []*trace.Record
	first int
}

// fillIn completes a call from its arguments, or else from what its thread did before. It reports false for a call
// that is better left out.
func (r *traceReader) fillIn(c *call, t *tracedThread, arguments trace.CallArguments) bool {
	roles := placeRoles(c.kind)
	if r.capture.open && (c.kind == program.Record || c.kind == program.Wait) && !arguments.HasStream {
		return false
	}
	if roles[streamPlace] != noRole {
		r.fillInStream(c, t, arguments)
	}
	switch {
	case roles[firstPlace] == program.Event:
		r.fillInEvent(c, t, arguments)
	case putsWork(c.kind):
		r.describeWork(c, r.nextNode(c.kind))
	case roles[firstPlace] == program.Buffer:
		c.handles[firstPlace] = arguments.Address
		if creates(c.kind, program.Buffer) {
			c.bytes = arguments.Bytes
			r.guessBytes(c)
		} else if arguments.Address == 0 {
			c.handles[firstPlace] = unknownHandle
		}
	case roles[firstPlace] != noRole && destroys(c.kind, roles[firstPlace]):
		c.handles[firstPlace] = unknownHandle
	}
	//exhaustive:ignore // The other kinds are complete.
	switch c.kind {
	case program.SetDevice:
		c.number = int32(t.device) // The device shows in the next work, which then selects it.
	case program.StreamQuery, program.EventQuery:
		if arguments.Result == 0 && r.trace.Arguments.Calls != nil {
			c.kind = pollFor(c.kind)
		}
	case program.CaptureMode:
		c.flags = hipc.CaptureRelaxed
	case program.CaptureBegin:
		c.flags = hipc.CaptureRelaxed
		r.beginCapture(c)
	case program.CaptureEnd:
		r.endCapture()
	case program.GraphInstantiate:
		c.handles[secondPlace] = unknownHandle
	}
	return true
}

func (r *traceReader) fillInStream(c *call, t *tracedThread, arguments trace.CallArguments) {
	switch {
	case c.kind == program.StreamCreate:
	case c.kind == program.StreamDestroy:
		c.handles[streamPlace] = unknownHandle
	case arguments.HasStream:
		c.handles[streamPlace] = r.streamHandle(arguments.Stream)
	case r.capture.open && (c.kind.Async() || c.kind == program.CaptureEnd):
		c.handles[streamPlace] = r.capture.stream
	default:
		r.Account.guess("the stream of a call: that of its thread's nearest work")
		c.handles[streamPlace] = t.stream
		if c.kind == program.Wait {
			r.waiting[c.thread] = append(r.waiting[c.thread], len(r.calls))
		}
	}
}

func (r *traceReader) fillInEvent(c *call, t *tracedThread, arguments trace.CallArguments) {
	// The handles that are made up here must differ from the tool's numbers.
	const madeUp = 1 << 62
	switch {
	case c.kind == program.EventCreate:
		r.freshEvents++
		return
	case c.kind == program.EventDestroy:
		c.handles[firstPlace] = unknownHandle
		return
	case arguments.Event != 0:
		t.event = uint64(arguments.Event)
	case c.kind == program.Record && (r.freshEvents > 0 || t.event == 0):
		r.freshEvents = max(r.freshEvents-1, 0)
		r.events++
		t.event = madeUp + r.events
	}
	if arguments.Event == 0 {
		r.Account.guess("the event of a call: its thread's latest")
	}
	c.handles[firstPlace] = t.event
	if c.kind == program.EventElapsed {
		c.handles[secondPlace] = t.event
	}
}

func (r *traceReader) beginCapture(c *call) {
	const spareStream = unknownHandle - 1
	if c.handles[streamPlace] == nullStream { // That one cannot be captured.
		c.handles[streamPlace] = spareStream
	}
	r.capture.open = true
	r.capture.stream = c.handles[streamPlace]
	r.capture.first = len(r.calls)
	r.capture.nodes = nil
	if len(r.capture.graphs) > 0 {
		r.capture.nodes = r.capture.graphs[0]
		r.capture.graphs = r.capture.graphs[1:]
	}
}

// nextNode returns the work that a captured call turned into, if the trace shows the graph's nodes.
func (r *traceReader) nextNode(kind program.Kind) []*trace.Record {
	if !r.capture.open || len(r.capture.nodes) == 0 {
		return nil
	}
	node := r.capture.nodes[:1]
	shown := r.shape(node[0]).Kind
	if shown == trace.Graph || shown != trace.Kernel && kind == program.StandIn {
		return nil
	}
	r.capture.nodes = r.capture.nodes[1:]
	return node
}

// endCapture shares the time of a graph out among its kernels, if the trace shows only the whole.
func (r *traceReader) endCapture() {
	r.capture.open = false
	if len(r.capture.nodes) != 1 || r.shape(r.capture.nodes[0]).Kind != trace.Graph {
		return
	}
	var launches []*call
	for i := r.capture.first; i < len(r.calls); i++ {
		if r.calls[i].kind == program.StandIn {
			launches = append(launches, &r.calls[i])
		}
	}
	whole := r.capture.nodes[0]
	for _, c := range launches {
		share := time.Duration(whole.End-whole.Start) / time.Duration(len(launches))
		c.number = r.kernels.add(kernel{name: "a share of a graph"}, share)
	}
}

// execHandle tells graphs apart by the tool's number for them, or else by their nodes.
func (r *traceReader) execHandle(work []*trace.Record) uint64 {
	if len(work) > 0 {
		if exec := r.trace.Arguments.Calls[work[0].Correlation].Exec; exec != 0 {
			return uint64(exec)
		}
	}
	// The sum does not depend on the order of the nodes, which varies where a graph has branches.
	sum := uint64(1)
	for _, node := range work {
		sum += maphash.Comparable(nodeSeed, node.Shape) >> 16
	}
	return sum
}

var nodeSeed = maphash.MakeSeed()

// graphsLaunched returns the work of each graph's first launch, in the order of those launches.
func (r *traceReader) graphsLaunched(steps []*trace.Record) [][]*trace.Record {
	var graphs [][]*trace.Record
	seen := map[uint64]bool{}
	for _, step := range steps {
		name, _ := bareName(r.shape(step).Name)
		work := r.work[step.Correlation]
		if name != "GraphLaunch" || work == nil || seen[r.execHandle(work)] {
			continue
		}
		seen[r.execHandle(work)] = true
		graphs = append(graphs, work)
	}
	return graphs
}
