package ledger

import (
	"container/heap"
	"iter"
	"slices"
	"time"

	"hipstress/hipc"
)

// Call is one runtime call. Runtimes reuse handles, so streams, events and graphs are numbered from 1
// in order of appearance, and zero stands for none.
type Call struct {
	// Order counts the process's calls from 1.
	Order  int
	Thread *Thread
	Op     hipc.Op
	// End is zero if the process died inside the call.
	Start, End int64
	// Code is the runtime's error number, or zero.
	Code hipc.Code

	// Device is the stream's device, or else the thread's.
	Device int
	Stream int
	// Builtin is set if the stream is a device's null stream or a thread's own, which no call creates.
	Builtin bool
	Event   int
	// Graph is the captured graph, also where the call names an instance of it.
	Graph int
	// After is the Order of the call that recorded the event which this call waits for or reads.
	// It is zero if there is none, or if another thread was recording the event at the time.
	// Until is the same for the second event of hipEventElapsedTime.
	After, Until int

	Kernel string
	hipc.Geometry
	// Duration is how long a timed kernel was told to run, or the result of hipEventElapsedTime.
	Duration time.Duration
	Bytes    uint64
	Kind     hipc.CopyKind
	// DstDevice and SrcDevice are set for a copy between peers.
	DstDevice, SrcDevice int
}

// Calls yields the calls of all threads in one order, in which every handle is made before it is used.
// The Call is valid until the next one.
func (p *Process) Calls() iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		known := make([]string, hipc.NumOps)
		for op := range hipc.NumOps {
			known[op] = op.String()
		}
		ops := make([]hipc.Op, len(p.Ops))
		for i, name := range p.Ops {
			ops[i] = hipc.Op(max(0, slices.Index(known, name)))
		}
		var waiting cursors
		for _, t := range p.Threads {
			if c := (&cursor{decoder: decoder{rest: t.entries}, thread: t}); c.advance(ops) {
				waiting = append(waiting, c)
			}
		}
		heap.Init(&waiting)
		h := handles{streams: map[streamKey]stream{}, events: map[uint64]event{}, graphs: map[graphKey]int{}}
		var call Call
		for order := 1; len(waiting) > 0; order++ {
			c := waiting[0]
			call = c.call(order)
			h.resolve(&call, c)
			if !yield(&call) {
				return
			}
			if c.advance(ops) {
				heap.Fix(&waiting, 0)
			} else {
				heap.Pop(&waiting)
			}
		}
	}
}

// cursor is a thread's next call.
type cursor struct {
	decoder
	thread *Thread
	device int
	op     hipc.Op
	// at places the call among those of other threads.
	at int64
}

func (c *cursor) advance(ops []hipc.Op) bool {
	for c.next() {
		if int(c.tag) >= len(ops) {
			continue
		}
		c.op = ops[c.tag]
		c.at = c.start
		// A call may get a handle that another thread released, or see a record that it made, meanwhile.
		if c.result != 0 || c.op == hipc.OpStreamWait || c.op == hipc.OpEventSync || c.op == hipc.OpEventQuery {
			c.at = max(c.start, c.end)
		}
		return true
	}
	return false
}

func (c *cursor) call(order int) Call {
	f := &c.fields
	if c.op == hipc.OpSetDevice && c.code == 0 {
		c.device = int(f[fieldDevice])
	}
	call := Call{Order: order, Thread: c.thread, Op: c.op, Start: c.start, End: c.end, Code: c.code, Device: c.device}
	if c.op != hipc.OpLaunch {
		call.Bytes = f[fieldBytes]
		call.Kind = hipc.CopyKind(f[fieldKind])
		if call.Kind == hipc.PeerToPeer {
			call.DstDevice = int(f[fieldDevice])
			call.SrcDevice = int(f[fieldSrcDevice])
		}
		return call
	}
	call.Grid = hipc.Dim{X: uint32(f[fieldGridX]), Y: uint32(f[fieldGridY])}
	call.Block = hipc.Dim{X: uint32(f[fieldBlockX]), Y: uint32(f[fieldBlockY])}
	call.Cluster = uint32(f[fieldCluster])
	call.Duration = time.Duration(f[fieldNanos])
	if f[fieldKernel] < uint64(len(c.thread.kernels)) {
		call.Kernel = c.thread.kernels[f[fieldKernel]]
	}
	return call
}

type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].at < h[j].at }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// handles knows what each of the runtime's handles stands for at this point of the run.
type handles struct {
	streams                          map[streamKey]stream
	events                           map[uint64]event
	graphs                           map[graphKey]int
	numStreams, numEvents, numGraphs int
}

type (
	streamKey struct {
		handle      uint64
		device, tid int
	}
	stream struct{ number, device int }
	event  struct {
		number, record int
		recorded       int64
	}
	graphKey struct {
		handle   uint64
		instance bool
	}
)

func (h *handles) resolve(call *Call, c *cursor) {
	object := c.fields[fieldObject]
	made := c.code == 0 && c.end != 0
	switch {
	case c.op == hipc.OpStreamCreate && made:
		delete(h.streams, streamKey{handle: c.result})
		h.onStream(call, c.result)
	case c.op.OnStream(), c.op == hipc.OpCopy, c.op == hipc.OpMemset:
		h.onStream(call, c.fields[fieldStream])
	}
	switch c.op {
	case hipc.OpEventCreate:
		if made {
			h.numEvents++
			call.Event = h.numEvents
			h.events[c.result] = event{number: h.numEvents}
		}
	case hipc.OpEventRecord:
		call.Event = h.events[object].number
		if made {
			h.events[object] = event{number: call.Event, record: call.Order, recorded: c.end}
		}
	case hipc.OpEventElapsed:
		call.Duration = time.Duration(c.result)
		call.Until = h.events[c.fields[fieldEndEvent]].record
		fallthrough
	case hipc.OpStreamWait, hipc.OpEventSync, hipc.OpEventQuery:
		e := h.events[object]
		call.Event = e.number
		if e.recorded <= c.start {
			call.After = e.record
		}
	case hipc.OpEventDestroy:
		call.Event = h.events[object].number
	case hipc.OpCaptureEnd:
		if made {
			h.numGraphs++
			call.Graph = h.numGraphs
			h.graphs[graphKey{handle: c.result}] = h.numGraphs
		}
	case hipc.OpGraphInstantiate, hipc.OpGraphDestroy:
		call.Graph = h.graphs[graphKey{handle: object}]
		if c.result != 0 {
			h.graphs[graphKey{c.result, true}] = call.Graph
		}
	case hipc.OpGraphLaunch, hipc.OpGraphExecDestroy:
		call.Graph = h.graphs[graphKey{object, true}]
	default:
	}
}

func (h *handles) onStream(call *Call, handle uint64) {
	key := streamKey{handle: handle}
	switch hipc.Stream(handle) {
	case hipc.NullStream:
		key.device = call.Device
		call.Builtin = true
	case hipc.PerThreadStream:
		key.device = call.Device
		key.tid = call.Thread.TID
		call.Builtin = true
	}
	s, known := h.streams[key]
	if !known {
		h.numStreams++
		s = stream{number: h.numStreams, device: call.Device}
		h.streams[key] = s
	}
	call.Stream = s.number
	call.Device = s.device
}
