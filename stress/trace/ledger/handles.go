package ledger

import (
	"cmp"
	"time"

	"hipstress/hipc"
)

// handles knows what each of the runtime's handles stands for at one point of the run.
type handles struct {
	streams map[streamKey]stream
	events  map[uint64]event
	graphs  map[graphKey]int

	numStreams, numEvents, numGraphs int
}

// streamKey names a stream. The null stream's handle is the same on every device, and that of the per-thread stream
// is also the same on every thread.
type streamKey struct {
	handle      uint64
	device, tid int
}

// stream is the stream that a handle stands for. Its number is zero between its handle's reuse and its numbering.
type stream struct{ number, device, firstOfHandle int }

type event struct {
	number int
	// record is the order of the latest call that recorded the event, and recorded is when that call returned.
	record   int
	recorded int64
}

type graphKey struct {
	handle uint64
	kind   handleKind
}

func newHandles() *handles {
	return &handles{streams: map[streamKey]stream{}, events: map[uint64]event{}, graphs: map[graphKey]int{}}
}

// resolve gives a call the numbers of the stream, event and graph that its handles stand for.
func (h *handles) resolve(call *Call, entry *decoder) {
	rule := opRules[call.Op]
	succeeded := entry.code == 0 && entry.end != 0
	if call.Op.OnStream() || rule.onNullStream {
		h.resolveStream(call, entry.fields[fieldStream])
	}
	object := entry.fields[fieldObject]
	switch rule.takes {
	case eventHandle:
		known := h.events[object]
		call.Event = known.number
		if rule.readsEvent && known.recorded <= call.Start {
			call.After = known.record
		}
		if rule.recordsEvent && succeeded {
			h.events[object] = event{number: known.number, record: call.Order, recorded: call.End}
		}
	case graphHandle, graphExecHandle:
		call.Graph = h.graphs[graphKey{object, rule.takes}]
	case noHandle, streamHandle, elapsedTime:
	}
	if succeeded {
		h.addResult(call, rule.returns, entry)
	}
}

// addResult numbers what a call has made.
func (h *handles) addResult(call *Call, kind handleKind, entry *decoder) {
	switch kind {
	case streamHandle:
		key := streamKey{handle: entry.result}
		h.streams[key] = stream{firstOfHandle: h.streams[key].firstOfHandle}
		h.resolveStream(call, entry.result)
	case eventHandle:
		h.numEvents++
		call.Event = h.numEvents
		h.events[entry.result] = event{number: h.numEvents}
	case graphHandle:
		h.numGraphs++
		call.Graph = h.numGraphs
		h.graphs[graphKey{entry.result, kind}] = call.Graph
	case graphExecHandle:
		h.graphs[graphKey{entry.result, kind}] = call.Graph
	case elapsedTime:
		call.Duration = time.Duration(entry.result)
		call.Until = h.events[entry.fields[fieldEndEvent]].record
	case noHandle:
	}
}

func (h *handles) resolveStream(call *Call, handle uint64) {
	key := streamKey{handle: handle}
	if hipc.Stream(handle) == hipc.NullStream || hipc.Stream(handle) == hipc.PerThreadStream {
		key.device = call.Device
		call.Builtin = true
	}
	if hipc.Stream(handle) == hipc.PerThreadStream {
		key.tid = call.Thread.TID
	}
	s := h.streams[key]
	if s.number == 0 {
		h.numStreams++
		s = stream{number: h.numStreams, device: call.Device, firstOfHandle: cmp.Or(s.firstOfHandle, h.numStreams)}
		h.streams[key] = s
	}
	call.Stream = s.number
	call.FirstOfHandle = s.firstOfHandle
	call.Device = s.device
}
