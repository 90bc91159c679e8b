package check

import (
	"fmt"
	"math"

	"hipstress/hipc"
	"hipstress/stress/display"
	"hipstress/stress/ledger"
	"hipstress/stress/trace"
)

const (
	// none is the index of no op, record or thread.
	none = -1
	// never is the time of what did not happen.
	never = math.MaxInt64
	// join is the kind of an op that only ties two others together.
	join = trace.NumKinds
	// maxOps bounds the memory that checking takes, at about 30 GiB. A small ledger can launch large graphs.
	maxOps = 100_000_000
)

// op is a record that the trace should hold. Its times are the ledger's.
type op struct {
	// start and end are those of the call, and done is when the host first knew the work to be finished.
	start, end, done int64
	// shape is an index into the trace's shapes, in as much detail as the trace has.
	shape int32
	// order is the ledger's number for the call, and call the op for the call's own record.
	order, call int32
	// thread is an index into the process's threads: the first with that number.
	thread, stream, device int32
	// after holds the ops that must end before this one starts. They come earlier in the list.
	after [2]int32
	// record is the trace's record for it.
	record  int32
	cluster uint32
	kind    trace.Kind
	flags   flags
}

type flags uint8

const (
	// optional work need not show in a sound trace.
	optional flags = 1 << iota
	// anyStream work runs on a stream of the runtime's choosing.
	anyStream
	// builtin work is on a stream that no call created, which rocprofv3 does not tell from others like it.
	builtin
	// peer marks a copy between two devices, and its call.
	peer
	// unsure work cannot be told from other work like it, so its record may be another's.
	unsure
	// counted work was given any record of its kind, so only their number is checked.
	counted
)

// timing is what is known of a timed kernel's duration: what it was told, and what events around it measured.
type timing struct{ told, measured int64 }

// dag is a list of ops in an order in which they could have run.
type dag struct {
	ops   []op
	timed map[int32]timing
}

func (d *dag) add(o op) int32 {
	o.record = none
	o.done = never
	d.ops = append(d.ops, o)
	return int32(len(d.ops) - 1)
}

// both returns an op that comes after a and b.
func (d *dag) both(a, b int32) int32 {
	switch {
	case b == none || a == b:
		return a
	case a == none || d.ops[b].after[0] == a:
		return b
	default:
		return d.add(op{kind: join, after: [2]int32{a, b}, call: none})
	}
}

// graph is captured work.
type graph struct {
	dag
	streams []*stream
	last    int32
}

// stream is the work on one stream so far.
type stream struct {
	last int32
	// arriving holds work whose calls may not have returned: a call of another thread could still overtake it.
	arriving []arrival
	// capture is set while the stream is captured, and captured is then its last op in that graph.
	capture  *graph
	captured int32
	// unsynced says that the stream is in its device's list.
	unsynced bool
}

type arrival struct {
	op       int32
	returned int64
}

// mark is the work that a record of an event stands for.
type mark struct {
	op      int32
	capture *graph
}

// replay turns a ledger's calls into ops.
type replay struct {
	*checker
	dag
	threadOf   []int32
	streams    map[int]*stream
	unsynced   map[int][]*stream
	graphs     map[int]*graph
	marks      map[int]mark // by the order of the call
	lastRecord map[int]int  // by event
	callShapes [hipc.NumOps]int32
}

// expect lists the records that the trace should hold.
func (c *checker) expect() error {
	r := &replay{
		checker:    c,
		dag:        dag{ops: make([]op, 0, len(c.trace.Records)+len(c.trace.Records)/8), timed: map[int32]timing{}},
		streams:    map[int]*stream{},
		unsynced:   map[int][]*stream{},
		graphs:     map[int]*graph{},
		marks:      map[int]mark{},
		lastRecord: map[int]int{},
	}
	for op := range hipc.NumOps {
		r.callShapes[op] = none
		if shape, concerns := c.canonical(
			trace.Shape{Kind: trace.Call, Name: op.String()},
		); concerns &&
			c.covers[trace.Call] {
			r.callShapes[op] = c.trace.Intern(shape)
		}
	}
	first := map[int]int32{}
	for i, t := range c.run.Threads {
		if _, known := first[t.TID]; !known {
			first[t.TID] = int32(i)
		}
		r.threadOf = append(r.threadOf, first[t.TID])
	}
	for call := range c.run.Calls() {
		r.apply(call)
		if len(r.dag.ops) > maxOps {
			return fmt.Errorf("the ledger stands for more than %s records; trace a shorter run", display.Count(maxOps))
		}
	}
	r.addRanges()

	c.ops = r.dag.ops
	c.timed = r.dag.timed
	for i := len(c.ops) - 1; i >= 0; i-- {
		for _, earlier := range c.ops[i].after {
			if earlier != none {
				c.ops[earlier].done = min(c.ops[earlier].done, c.ops[i].done)
			}
		}
	}
	return nil
}

func (r *replay) apply(c *ledger.Call) {
	o := op{
		start: c.Start, end: c.End, order: int32(c.Order), call: none, after: [2]int32{none, none},
		thread: r.threadOf[c.Thread.Index], stream: int32(c.Stream), device: int32(c.Device),
	}
	if c.End == 0 {
		o.end = never
		o.flags = optional
	}
	if c.Kind == hipc.PeerToPeer && c.SrcDevice != c.DstDevice {
		o.flags |= peer
	}
	o.kind = trace.Call
	o.shape = r.callShapes[c.Op]
	if o.shape != none {
		o.call = r.add(o)
	}
	s := r.stream(c.Stream)
	if c.Op == hipc.OpCaptureEnd && s.capture != nil {
		r.endCapture(s.capture, s.captured, c.Graph)
	}
	if c.Code != 0 {
		return
	}
	if kind, isWork := workOf(c.Op); isWork {
		o.kind = kind
		r.submit(c, s, o)
		return
	}
	if c.End != 0 {
		r.order(c, s)
	}
}

// order applies a call that orders work, or waits for it.
func (r *replay) order(c *ledger.Call, s *stream) {
	m, marked := r.marks[c.After]
	switch c.Op {
	case hipc.OpCaptureBegin:
		s.capture = &graph{dag: dag{timed: map[int32]timing{}}, streams: []*stream{s}}
		s.captured = none
	case hipc.OpEventRecord:
		delete(r.marks, r.lastRecord[c.Event])
		r.lastRecord[c.Event] = c.Order
		if s.capture != nil {
			r.marks[c.Order] = mark{s.captured, s.capture}
		} else {
			r.marks[c.Order] = mark{op: r.tail(s, c.Start)}
		}
	case hipc.OpStreamWait:
		switch {
		case !marked:
		case m.capture == nil && s.capture == nil:
			r.enqueue(c, s, r.both(r.tail(s, c.Start), m.op))
		case m.capture != nil && s.capture == nil && m.capture.streams != nil:
			s.capture, s.captured, m.capture.streams = m.capture, m.op, append(m.capture.streams, s)
		case m.capture == s.capture:
			s.captured = s.capture.both(s.captured, m.op)
		}
	case hipc.OpStreamSync, hipc.OpStreamQuery:
		r.finished(r.tail(s, c.Start), c.End)
	case hipc.OpEventSync, hipc.OpEventQuery:
		if marked && m.capture == nil {
			r.finished(m.op, c.End)
		}
	case hipc.OpDeviceSync:
		streams := r.unsynced[c.Device]
		r.unsynced[c.Device] = nil
		for _, s := range streams {
			r.finished(r.tail(s, c.Start), c.End)
			s.unsynced = len(s.arriving) > 0
			if s.unsynced {
				r.unsynced[c.Device] = append(r.unsynced[c.Device], s)
			}
		}
	case hipc.OpEventElapsed:
		end, ended := r.marks[c.Until]
		if t, timed := r.dag.timed[end.op]; marked && ended && timed && end.capture == nil &&
			r.dag.ops[end.op].after[0] == m.op {
			r.dag.timed[end.op] = timing{t.told, int64(c.Duration)}
		}
	default:
	}
}

func (r *replay) submit(c *ledger.Call, s *stream, o op) {
	o.shape = r.trace.Intern(r.shapeOf(c, o.kind))
	o.cluster = c.Cluster
	if c.Builtin && r.trace.Format.AMD() {
		o.flags |= builtin
	}
	if o.kind == trace.Copy && c.Kind == hipc.HostToHost ||
		(o.kind == trace.Copy || o.kind == trace.Memset) && c.Bytes == 0 {
		o.flags |= optional // No device takes part.
	}
	into := &r.dag
	last := r.tail(s, c.Start)
	if s.capture != nil {
		into = &s.capture.dag
		last = s.captured
	}
	if g := r.graphs[c.Graph]; g != nil && r.showsNodes() {
		last = into.launch(g, o, last)
	} else {
		o.after[0] = last
		last = into.add(o)
		if c.Duration > 0 {
			into.timed[last] = timing{told: int64(c.Duration)}
		}
	}
	if s.capture != nil {
		s.captured = last
		return
	}
	r.enqueue(c, s, last)
	if c.Op == hipc.OpCopy && c.Kind == hipc.DeviceToHost && c.End != 0 {
		r.finished(last, c.End)
	}
}

// showsNodes reports whether the trace has a record for each node of a graph, and not one for the launch.
func (r *replay) showsNodes() bool { return !r.covers[trace.Graph] }

// launch adds a graph's nodes after an op, as work of one call. It returns the op that ends them.
func (d *dag) launch(g *graph, call op, after int32) int32 {
	base := int32(len(d.ops))
	moved := func(i int32) int32 {
		if i == none {
			return after
		}
		return base + i
	}
	for _, node := range g.ops {
		o := call
		o.kind = node.kind
		o.shape = node.shape
		o.cluster = node.cluster
		o.flags = call.flags | node.flags | anyStream
		o.after[0] = moved(node.after[0])
		if node.kind == join {
			o.after[1] = moved(node.after[1])
		}
		d.add(o)
	}
	for i, t := range g.timed {
		d.timed[base+i] = t
	}
	return moved(g.last)
}

func (r *replay) endCapture(g *graph, last int32, number int) {
	if len(g.streams) > 1 {
		// Branches run in any order, so nodes that look alike cannot be told apart.
		alike := map[int32]int{}
		for _, o := range g.ops {
			alike[o.shape]++
		}
		for i, o := range g.ops {
			if alike[o.shape] > 1 {
				g.ops[i].flags |= unsure
			}
		}
	}
	for _, s := range g.streams {
		s.capture = nil
	}
	g.streams = nil
	g.last = last
	if number != 0 {
		r.graphs[number] = g
	}
}

// shapeOf describes a call's work in the trace's terms.
func (r *replay) shapeOf(c *ledger.Call, kind trace.Kind) trace.Shape {
	s := trace.Shape{Kind: kind, Name: c.Kernel}
	fields := r.fields[kind]
	if kind == trace.Copy {
		s.Name = c.Kind.String()
		if c.Kind == hipc.PeerToPeer && c.SrcDevice == c.DstDevice {
			s.Name = hipc.DeviceToDevice.String()
		}
	}
	if fields&trace.HasSize != 0 {
		s.Bytes = c.Bytes
	}
	if kind == trace.Kernel && fields&trace.HasGeometry != 0 {
		s.Grid = [3]uint32{c.Grid.X, c.Grid.Y, 1}
		s.Block = [3]uint32{c.Block.X, c.Block.Y, 1}
		if r.trace.Format.AMD() {
			s.Grid[0], s.Grid[1] = s.Grid[0]*s.Block[0], s.Grid[1]*s.Block[1]
		}
		if fields&trace.HasAxes == 0 {
			s.Grid = [3]uint32{s.Grid[0] * s.Grid[1], 1, 1}
			s.Block = [3]uint32{s.Block[0] * s.Block[1], 1, 1}
		}
	}
	return s
}

func (r *replay) stream(number int) *stream {
	s := r.streams[number]
	if s == nil {
		s = &stream{last: none}
		r.streams[number] = s
	}
	return s
}

// tail returns the op that stands for all work that was surely on the stream at that time.
func (r *replay) tail(s *stream, at int64) int32 {
	still := s.arriving[:0]
	for _, a := range s.arriving {
		if a.returned <= at {
			s.last = r.both(s.last, a.op)
		} else {
			still = append(still, a)
		}
	}
	s.arriving = still
	return s.last
}

func (r *replay) enqueue(c *ledger.Call, s *stream, o int32) {
	if c.End != 0 {
		s.arriving = append(s.arriving, arrival{o, c.End})
	}
	if !s.unsynced {
		s.unsynced, r.unsynced[c.Device] = true, append(r.unsynced[c.Device], s)
	}
}

func (r *replay) finished(o int32, at int64) {
	if o != none {
		r.dag.ops[o].done = min(r.dag.ops[o].done, at)
	}
}

func (r *replay) addRanges() {
	if !r.covers[trace.Marker] {
		return
	}
	for i, t := range r.run.Threads {
		for _, rg := range t.Ranges {
			o := op{
				kind:   trace.Marker,
				start:  rg.Start,
				end:    rg.End,
				thread: r.threadOf[i],
				call:   none,
				after:  [2]int32{none, none},
			}
			o.shape = r.trace.Intern(trace.Shape{Kind: trace.Marker, Name: rg.Name})
			if rg.End == 0 {
				o.end = never
				o.flags = optional
			}
			r.add(o)
		}
	}
}
