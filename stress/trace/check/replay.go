package check

import (
	"fmt"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

// maxExpected bounds the memory that checking takes, at about 30 GiB. A small ledger can launch large graphs.
const maxExpected = 100_000_000

// replay turns a ledger's calls into expected records.
type replay struct {
	*checker
	work workList
	// threadOf gives, for each of the process's threads, the first that has its id.
	threadOf []int32
	streams  map[int]*stream
	// unsynced lists, for each device, the streams that have had work since its last synchronisation.
	unsynced map[int][]*stream
	graphs   map[int]*graph
	// eventRecords is keyed by the order of the recording call. latestRecord gives that order for each event.
	eventRecords map[int]eventRecord
	latestRecord map[int]int
	// callShapes holds the shape of each operation's own record, or none if the trace need not have one.
	callShapes  [hipc.NumOps]int32
	launchIndex map[launch]int32
}

// stream is the work on one stream so far.
type stream struct {
	last int32
	// arriving holds work whose calls may not have returned: a call of another thread could still overtake it.
	arriving []arrival
	// capture is set while the stream is captured, and captured is then its last entry in that graph.
	capture  *graph
	captured int32
	// unsynced says that the stream is in its device's list.
	unsynced bool
}

type arrival struct {
	entry    int32
	returned int64
}

// eventRecord is the work that a record of an event stands for. If capture is set, it is an entry of that graph.
type eventRecord struct {
	entry   int32
	capture *graph
}

// replayLedger lists the records that the trace should hold.
func (c *checker) replayLedger() error {
	r := newReplay(c)
	for call := range c.process.Calls() {
		if err := r.apply(call); err != nil {
			return err
		}
		if len(r.work.entries) > maxExpected {
			return fmt.Errorf("the ledger stands for more than %s records; trace a shorter run",
				display.Count(maxExpected))
		}
	}
	r.addRanges()
	r.work.spreadDone()
	r.applyPauses()
	c.expected = r.work.entries
	c.timed = r.work.timed
	return nil
}

func newReplay(c *checker) *replay {
	likely := len(c.trace.Records) + len(c.trace.Records)/8
	r := &replay{
		checker:      c,
		work:         workList{entries: make([]expected, 0, likely), timed: map[int32]timing{}},
		streams:      map[int]*stream{},
		unsynced:     map[int][]*stream{},
		graphs:       map[int]*graph{},
		eventRecords: map[int]eventRecord{},
		latestRecord: map[int]int{},
		launchIndex:  map[launch]int32{},
	}
	for op := range hipc.NumOps {
		r.callShapes[op] = none
		shape, checked := c.canonical(trace.Shape{Kind: trace.Call, Name: op.String()})
		if checked && c.covers[trace.Call] {
			r.callShapes[op] = c.trace.Intern(shape)
		}
	}
	first := map[int64]int32{}
	for i, t := range c.process.Threads {
		id := int64(t.TID)
		if c.threadIDs != nil {
			id = c.threadIDs[i]
		}
		if _, known := first[id]; !known {
			first[id] = int32(i)
		}
		r.threadOf = append(r.threadOf, first[id])
	}
	return r
}

func (r *replay) apply(c *ledger.Call) error {
	effect := callRules[c.Op].effect
	if effect == 0 || effect == unpredictable {
		return fmt.Errorf("call %d of the ledger is %v, and check-trace cannot tell which records follow from it; "+
			"trace a scenario without that call", c.Order, c.Op)
	}
	e := r.addCall(c, effect)
	s := r.stream(c.Stream)
	if effect == endsCapture && s.capture != nil {
		r.endCapture(s, c.Graph) // Even a call that fails ends the capture.
	}
	if c.Code != 0 {
		return nil
	}
	if kind, isWork := effect.work(); isWork {
		e.kind = kind
		return r.submit(c, s, e)
	}
	if c.End != 0 {
		r.synchronise(c, effect, s)
	}
	return nil
}

// addCall adds the call's own record, if the trace should have one. It returns the start of an entry for its work.
func (r *replay) addCall(c *ledger.Call, effect effect) expected {
	e := expected{
		kind:   trace.Call,
		shape:  r.callShapes[c.Op],
		start:  c.Start,
		end:    c.End,
		order:  int32(c.Order),
		call:   none,
		after:  [2]int32{none, none},
		thread: r.threadOf[c.Thread.Index],
		stream: int32(c.Stream),
		device: int32(c.Device),
	}
	if c.End == 0 {
		e.end = never
		e.flags |= optional
	}
	if c.Kind == hipc.PeerToPeer && c.SrcDevice != c.DstDevice {
		e.flags |= peer
	}
	if c.Builtin && r.trace.MergesBuiltinStreams {
		e.flags |= mergedStream
	}
	if r.trace.ReusesStreams {
		e.stream = int32(c.FirstOfHandle)
	}
	// HIP does such a copy with one kernel. A huge one is left out, in case a release splits those.
	if c.Kind == hipc.DeviceToDevice && c.Bytes < 1<<30 {
		e.flags |= onePiece
	}
	if effect == launchesGraph {
		e.flags |= graphLaunch
	}
	if e.shape != none {
		e.call = r.work.add(e)
	}
	return e
}

// synchronise applies a call that orders work, or waits for it.
func (r *replay) synchronise(c *ledger.Call, effect effect, s *stream) {
	event, recorded := r.eventRecords[c.After]
	switch effect {
	case beginsCapture:
		s.capture = &graph{workList: workList{timed: map[int32]timing{}}, streams: []*stream{s}}
		s.captured = none
	case recordsEvent:
		r.recordEvent(c, s)
	case waitsForEvent:
		if recorded {
			r.waitForEvent(c, s, event)
		}
	case syncsStream:
		r.work.markDone(r.tail(s, c.Start), c.End)
	case syncsEvent:
		if recorded && event.capture == nil {
			r.work.markDone(event.entry, c.End)
		}
	case syncsDevice:
		r.syncDevice(c)
	case measuresElapsed:
		if recorded {
			r.measure(c, event)
		}
	case unpredictable, noEffect, submitsKernel, submitsCopy, submitsMemset, launchesGraph, endsCapture:
	}
}

func (r *replay) recordEvent(c *ledger.Call, s *stream) {
	delete(r.eventRecords, r.latestRecord[c.Event])
	r.latestRecord[c.Event] = c.Order
	if s.capture != nil {
		r.eventRecords[c.Order] = eventRecord{s.captured, s.capture}
	} else {
		r.eventRecords[c.Order] = eventRecord{entry: r.tail(s, c.Start)}
	}
}

func (r *replay) waitForEvent(c *ledger.Call, s *stream, event eventRecord) {
	switch {
	case event.capture == nil && s.capture == nil:
		r.enqueue(c, s, r.work.afterBoth(r.tail(s, c.Start), event.entry))
	case event.capture != nil && s.capture == nil && event.capture.streams != nil:
		// Waiting for a captured event draws the stream into the capture.
		s.capture = event.capture
		s.captured = event.entry
		event.capture.streams = append(event.capture.streams, s)
	case event.capture == s.capture:
		s.captured = s.capture.afterBoth(s.captured, event.entry)
	}
}

func (r *replay) syncDevice(c *ledger.Call) {
	streams := r.unsynced[c.Device]
	r.unsynced[c.Device] = nil
	for _, s := range streams {
		r.work.markDone(r.tail(s, c.Start), c.End)
		s.unsynced = len(s.arriving) > 0
		if s.unsynced {
			r.unsynced[c.Device] = append(r.unsynced[c.Device], s)
		}
	}
}

// measure notes the time between two events, if a timed kernel is all that lies between them.
func (r *replay) measure(c *ledger.Call, start eventRecord) {
	end, recorded := r.eventRecords[c.Until]
	known, timed := r.work.timed[end.entry]
	if recorded && timed && end.capture == nil && r.work.entries[end.entry].after[0] == start.entry {
		r.work.timed[end.entry] = timing{told: known.told, measured: int64(c.Duration)}
	}
}

func (r *replay) submit(c *ledger.Call, s *stream, e expected) error {
	e.direction = c.Kind
	if c.Kind == hipc.PeerToPeer && c.SrcDevice == c.DstDevice {
		e.direction = hipc.DeviceToDevice
	}
	shape := r.shapeOf(c, &e)
	if s.capture != nil && r.trace.BareNodes {
		shape = bare(shape)
	}
	e.shape = r.trace.Intern(shape)
	if e.kind == trace.Kernel {
		e.launch = r.launchOf(c)
	}
	onHost := e.kind == trace.Copy && c.Kind == hipc.HostToHost
	empty := (e.kind == trace.Copy || e.kind == trace.Memset) && c.Bytes == 0
	if onHost || empty {
		e.flags |= optional // No device takes part.
	}
	into := &r.work
	last := r.tail(s, c.Start)
	if s.capture != nil {
		into = &s.capture.workList
		last = s.captured
	}
	if e.kind == trace.Graph && r.showsNodes() {
		g := r.graphs[c.Graph]
		if g == nil {
			return fmt.Errorf("call %d of the ledger launches a graph that was not captured from streams, "+
				"so check-trace does not know its nodes", c.Order)
		}
		last = into.addNodes(g, e, last)
	} else {
		e.after[0] = last
		last = into.add(e)
		if c.Duration > 0 {
			into.timed[last] = timing{told: int64(c.Duration)}
		}
	}
	if s.capture != nil {
		s.captured = last
		return nil
	}
	r.enqueue(c, s, last)
	if c.Op == hipc.OpCopy && c.Kind == hipc.DeviceToHost && c.End != 0 {
		r.work.markDone(last, c.End) // Of the calls without a stream, only this one is sure to wait for its work.
	}
	return nil
}

func (r *replay) stream(number int) *stream {
	s := r.streams[number]
	if s == nil {
		s = &stream{last: none}
		r.streams[number] = s
	}
	return s
}

// tail returns the entry that stands for all work that was surely on the stream at that time.
func (r *replay) tail(s *stream, at int64) int32 {
	still := s.arriving[:0]
	for _, a := range s.arriving {
		if a.returned <= at {
			s.last = r.work.afterBoth(s.last, a.entry)
		} else {
			still = append(still, a)
		}
	}
	s.arriving = still
	return s.last
}

func (r *replay) enqueue(c *ledger.Call, s *stream, entry int32) {
	if c.End != 0 {
		s.arriving = append(s.arriving, arrival{entry, c.End})
	}
	if !s.unsynced {
		s.unsynced = true
		r.unsynced[c.Device] = append(r.unsynced[c.Device], s)
	}
}

func (r *replay) addRanges() {
	if !r.covers[trace.Marker] {
		return
	}
	for i, t := range r.process.Threads {
		for _, ranged := range t.Ranges {
			e := expected{
				kind:   trace.Marker,
				shape:  r.trace.Intern(r.markerShape(ranged.Name)),
				start:  ranged.Start,
				end:    ranged.End,
				thread: r.threadOf[i],
				call:   none,
				after:  [2]int32{none, none},
			}
			if ranged.End == 0 {
				e.end = never
				e.flags = optional
			}
			r.work.add(e)
		}
	}
}
