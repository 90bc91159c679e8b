package generate

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// capture is a graph that is being captured.
type capture struct {
	// streams may take part, and forked holds those that have. The first of each began the capture.
	streams, forked []*stream
}

// captureStreams returns streams of the thread's own that no other thread's work can be tied to.
func (g *generator) captureStreams(t *thread, device, count int) []*stream {
	usable := where(t.streams, func(s *stream) bool { return s.device == device && (g.alone || !s.blocking) })
	for len(usable) < count {
		usable = append(usable, g.createStream(t, device, g.alone && g.oneIn(2)))
	}
	g.rand.Shuffle(len(usable), func(i, j int) { usable[i], usable[j] = usable[j], usable[i] })
	return usable[:count]
}

func (g *generator) captureMode() uint32 {
	if g.alone && g.oneIn(2) {
		return hipc.CaptureGlobal
	}
	return pick(g, hipc.CaptureThreadLocal, hipc.CaptureRelaxed)
}

// graphViews picks a view and a few others for a graph, and brings them to where it will be launched.
func (g *generator) graphViews(v *view, at place) []*view {
	views := where(g.views, func(u *view) bool {
		return u == v || !u.pageable() && (u.onHost() || u.device == at.stream.device) && g.oneIn(3)
	})
	for _, u := range views {
		g.bring(u, at)
	}
	return views
}

// graph captures work on a view and a few others, with forks and joins, and launches it.
func (g *generator) graph(v *view) {
	at := g.somewhere(v, v.home())
	t := at.thread
	device := at.stream.device
	streams := g.captureStreams(t, device, 1+g.rand.IntN(3))
	views := g.graphViews(v, at)
	launches := pick(g, 1, 1, 2, 3)
	newInput := launches > 1 && !g.odd && g.oneIn(2)
	for _, u := range views {
		u.stream = streams[0]
		// A graph that runs again writes its own data, except for the input that it is given each time.
		u.defined = u.defined && launches == 1
	}
	if newInput {
		v.defined = true
		v.checked = false
	}
	if g.oneIn(8) {
		g.emit(t, program.CaptureMode).Flags = pick(g, hipc.CaptureGlobal, hipc.CaptureThreadLocal, hipc.CaptureRelaxed)
	}
	graph := program.Graph.Named(g.name("g"))
	exec := program.Exec.Named(g.name("x"))
	g.emit(g.on(t, device), program.CaptureBegin, streams[0].ref()).Flags = g.captureMode()
	g.captureBody(t, streams, views)
	g.emit(t, program.CaptureEnd, graph, streams[0].ref())
	g.emit(t, program.GraphInstantiate, exec, graph)
	g.emit(t, program.GraphDestroy, graph)
	for range launches {
		if newInput {
			g.emit(t, program.Fill, v.as(program.Buffer), at.stream.ref()).Bytes = g.bytes
		}
		g.emit(t, program.GraphLaunch, exec, at.stream.ref())
	}
	for _, u := range views {
		u.place = at
	}
	if g.AwaitGraphs {
		g.syncStream(at)
	}
	g.emit(t, program.ExecDestroy, exec)
}

func (g *generator) captureBody(t *thread, streams []*stream, views []*view) {
	all := g.views
	g.capture = &capture{streams: streams, forked: slices.Clone(streams[:1])}
	g.views = views
	g.last = nil
	g.actions(3 + g.rand.IntN(12))
	for _, s := range g.capture.forked[1:] {
		g.wait(place{t, streams[0]}, g.record(place{t, s}))
	}
	g.capture = nil
	g.views = all
}

// invalidCapture makes a call that must fail during a capture, and so must the end of the capture.
func (g *generator) invalidCapture(t *thread) {
	var s program.Operand
	if g.DropSpoiled {
		s = program.Stream.Named(g.name("s"))
		g.emit(t, program.StreamCreate, s).Flags = hipc.StreamNonBlocking
		defer g.emit(t, program.StreamDestroy, s)
	} else {
		s = g.captureStreams(t, t.device, 1)[0].ref()
	}
	g.emit(t, program.CaptureBegin, s).Flags = g.captureMode()
	if g.oneIn(2) {
		g.emit(t, program.DeviceSync).Expect = program.AnyError
	} else {
		g.emit(t, program.StreamSync, s).Expect = program.AnyError
	}
	g.emit(t, program.CaptureEnd, program.Graph.Named(g.name("g")), s).Expect = program.AnyError
}
