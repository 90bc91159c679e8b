package generate

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

// A sharedBuffer is memory of one process that the other has opened. Each has its own name for it.
type sharedBuffer struct {
	views [2]*view
	owner int
	// holder is the process that used it last.
	holder int
}

// sharing makes a program in which two processes pass buffers to and fro. Each has one thread and one stream.
type sharing struct {
	*generator
	places [2]place
	// events holds each process's event, under its own name and under the other's.
	events  [2][2]*event
	buffers []*sharedBuffer
}

func (g *generator) twoProcesses() {
	g.features = features{devices: 1, bytes: g.bytes, polling: g.polling}
	g.threads = []*thread{{name: "first"}, {name: "second"}}
	s := &sharing{generator: g}
	for i, t := range g.threads {
		s.places[i] = place{t, g.createStream(t, 0, g.oneIn(2))}
	}
	for i := range s.events {
		s.shareEvent(i)
	}
	for range 1 + g.rand.IntN(3) {
		s.shareBuffer(g.rand.IntN(2))
	}
	for end := g.emitted + g.Ops/2; g.emitted < end; {
		s.pass(pick(g, s.buffers...))
	}
	s.finish()
}

func (s *sharing) shareEvent(owner int) {
	t := s.threads[owner]
	own := &event{name: s.name("e")}
	opened := &event{name: s.name("e")}
	handle := program.Handle.Named(s.name("h"))
	s.emit(t, program.EventCreate, own.ref()).Flags = hipc.EventDisableTiming | hipc.EventInterprocess
	s.emit(t, program.IPCExportEvent, handle, own.ref())
	s.meet(s.threads...)
	s.emit(s.threads[1-owner], program.IPCOpenEvent, opened.ref(), handle)
	s.events[owner][owner] = own
	s.events[owner][1-owner] = opened
}

func (s *sharing) shareBuffer(owner int) {
	b := &sharedBuffer{owner: owner, holder: owner}
	for i := range b.views {
		b.views[i] = &view{buffer: &buffer{name: s.name("b")}, place: s.places[i]}
	}
	own := b.views[owner]
	handle := program.Handle.Named(s.name("h"))
	s.emit(own.thread, program.Malloc, own.as(program.Buffer)).Bytes = s.bytes
	s.emit(own.thread, program.IPCExport, handle, own.as(program.Buffer))
	s.meet(s.threads...)
	opened := b.views[1-owner]
	s.emit(opened.thread, program.IPCOpen, opened.as(program.Buffer), handle)
	s.buffers = append(s.buffers, b)
}

// pass has one process write a buffer, and the other check it.
func (s *sharing) pass(b *sharedBuffer) {
	from := b.views[b.holder]
	to := b.views[1-b.holder]
	s.put(from.place, program.Fill, from, nil)
	if s.oneIn(4) {
		s.emit(from.thread, program.StreamSync, from.stream.ref())
		s.handOver(from.thread, to.thread)
	} else {
		events := s.events[b.holder]
		s.emit(from.thread, program.Record, events[b.holder].ref(), from.stream.ref())
		s.meet(s.threads...)
		if s.oneIn(3) {
			s.syncEvent(to.thread, events[1-b.holder])
		} else {
			s.wait(to.place, events[1-b.holder])
		}
		s.meet(s.threads...) // Now the event can be recorded again.
	}
	s.put(to.place, program.Check, to, nil)
	b.holder = 1 - b.holder
}

func (s *sharing) finish() {
	for i, at := range s.places {
		s.emit(at.thread, program.StreamSync, at.stream.ref())
		s.emit(at.thread, program.EventDestroy, s.events[1-i][i].ref())
	}
	for _, b := range s.buffers {
		opened := b.views[1-b.owner]
		s.emit(opened.thread, program.IPCClose, opened.as(program.Buffer))
	}
}
