package generate

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// A place is where work happens: on a stream, as one thread sees it, or with no stream on that thread itself.
type place struct {
	thread *thread
	stream *stream
}

// anyDevice asks for a stream on whichever device.
const anyDevice = -1

func (g *generator) createStream(t *thread, device int, blocking bool) *stream {
	s := &stream{name: g.name("s"), device: device, blocking: blocking, owner: t}
	op := g.emit(g.on(t, device), program.StreamCreate, s.ref())
	if !blocking {
		op.Flags = hipc.StreamNonBlocking
	}
	if g.priorities {
		op.Number = pick(g, -2, -1, 0, 1)
	}
	t.streams = append(t.streams, s)
	return s
}

// streamOf picks one of a thread's streams, or makes one.
func (g *generator) streamOf(t *thread, device int) *stream {
	if g.capture != nil {
		return pick(g, g.capture.streams...)
	}
	if device == anyDevice {
		device = g.rand.IntN(g.devices)
	}
	usable := where(slices.Concat(t.streams, g.shared), func(s *stream) bool { return s.device == device })
	if len(usable) < 2 || len(usable) < g.maxStreams && g.oneIn(2) {
		return g.createStream(t, device, g.oneIn(2))
	}
	return pick(g, usable...)
}

// somewhere picks a stream for the next use of a view, most often on the thread that has it.
func (g *generator) somewhere(v *view, device int) place {
	t := v.thread
	if g.capture == nil && g.oneIn(6) {
		t = pick(g, g.threads...)
	}
	if t == v.thread && v.stream != nil && (device == anyDevice || device == v.stream.device) && g.oneIn(3) {
		return v.place
	}
	if v.stream != nil && g.capture == nil && (device == anyDevice || device == v.stream.device) && g.oneIn(3) {
		// Left to chance, the null stream's rule would seldom be all that orders two uses.
		isPartner := func(s *stream) bool { return implied(v.place, place{t, s}) }
		partners := where(slices.Concat(t.streams, g.shared), isPartner)
		if len(partners) > 0 {
			return place{t, pick(g, partners...)}
		}
	}
	return place{t, g.streamOf(t, device)}
}

// record records one of the thread's events, which it has most often used before.
func (g *generator) record(at place) *event {
	t := g.on(at.thread, at.stream.device)
	usable := where(t.events, func(e *event) bool { return e.device == t.device })
	if len(usable) == 0 || len(usable) < 3 && g.oneIn(4) {
		e := &event{g.name("e"), t.device}
		g.emit(t, program.EventCreate, e.ref()).Flags = pick(g, 0, hipc.EventDisableTiming, hipc.EventDisableTiming,
			hipc.EventBlockingSync, hipc.EventBlockingSync|hipc.EventDisableTiming)
		t.events = append(t.events, e)
		usable = []*event{e}
	}
	e := pick(g, usable...)
	g.emit(t, program.Record, e.ref(), at.stream.ref())
	return e
}

func (g *generator) wait(at place, e *event) {
	g.emit(g.on(at.thread, at.stream.device), program.Wait, at.stream.ref(), e.ref())
	if c := g.capture; c != nil && !slices.Contains(c.forked, at.stream) {
		c.forked = append(c.forked, at.stream)
	}
}

func (g *generator) meet(threads ...*thread) {
	name := g.name("m")
	for _, t := range threads {
		g.emit(t, program.Barrier, program.BarrierName.Named(name))
	}
}

// handOver lets thread t go on from what thread u has done.
func (g *generator) handOver(u, t *thread) {
	switch {
	case u == t:
	case g.signals && g.oneIn(2):
		signal := program.SignalName.Named(u.name + "_to_" + t.name)
		g.emit(u, program.Signal, signal)
		g.emit(t, program.Await, signal)
	default:
		g.meet(u, t)
	}
}

// bring orders all work on a view before the operation that the caller is about to put at a place.
func (g *generator) bring(v *view, to place) { g.order(v, to, false) }

// order is bring, and if explicit is set it does not count on the null stream's rule.
func (g *generator) order(v *view, to place, explicit bool) {
	if v.stream != nil && v.thread != to.thread && v.stream.owner == nil && g.oneIn(2) {
		g.handOver(v.thread, to.thread)
		v.thread = to.thread
	}
	switch from := v.place; {
	case from == to:
	case from.stream == nil:
		g.handOver(from.thread, to.thread)
	case g.capture == nil && !explicit && implied(from, to) && !g.oneIn(8):
	case g.values && g.capture == nil && !g.looping && !explicit && to.stream != nil && g.oneIn(2):
		g.passValue(from, to)
	case g.capture != nil || to.stream != nil && !g.oneIn(5):
		g.wait(to, g.pass(from, to.thread))
	case g.oneIn(2):
		g.syncEvent(to.thread, g.pass(from, to.thread))
	default:
		g.syncStream(from)
		g.handOver(from.thread, to.thread)
	}
	v.place = to
}

// implied reports whether the null stream's own rule orders two places.
func implied(from, to place) bool {
	a := from.stream
	b := to.stream
	return from.thread == to.thread && b != nil && a.device == b.device &&
		(a.null() && b.blocking || a.blocking && b.null())
}

// pass records an event and gives it to a thread for good, so that its next record cannot race.
func (g *generator) pass(from place, t *thread) *event {
	e := g.record(from)
	if u := from.thread; u != t {
		g.meet(u, t)
		u.events = where(u.events, func(other *event) bool { return other != e })
		t.events = append(t.events, e)
	}
	return e
}

func (g *generator) syncEvent(t *thread, e *event) {
	g.await(t, program.EventSync, program.EventPoll, program.EventQuery, e.ref())
}

func (g *generator) syncStream(at place) {
	t := at.thread
	if !at.stream.created() {
		g.on(t, at.stream.device)
	}
	if g.deviceSyncs && g.oneIn(3) {
		g.emit(g.on(t, at.stream.device), program.DeviceSync)
	} else {
		g.await(t, program.StreamSync, program.StreamPoll, program.StreamQuery, at.stream.ref())
	}
	for _, v := range g.views {
		if v.place == at {
			v.stream = nil
		}
	}
}

// await waits for a stream or an event, and sometimes shows at once whether the wait ended too soon.
func (g *generator) await(t *thread, sync, poll, query program.Kind, what program.Operand) {
	if g.polling && g.oneIn(2) {
		sync = poll
	}
	g.emit(t, sync, what)
	if g.polling && g.oneIn(3) {
		g.emit(t, query, what)
	}
	if g.hostFuncs && g.oneIn(2) {
		g.emit(t, program.Stamp)
	}
}

// dropStream destroys the stream that a view is on, with its work pending.
func (g *generator) dropStream(v *view) {
	from := v.place
	if from.stream == nil || from.stream.owner == nil || !from.stream.created() {
		return
	}
	t := from.thread
	t.streams = where(t.streams, func(s *stream) bool { return s != from.stream })
	to := place{t, g.streamOf(t, from.stream.device)}
	e := g.record(from)
	g.wait(to, e)
	g.emit(t, program.StreamDestroy, from.stream.ref())
	if g.oneIn(2) {
		g.emit(t, program.EventDestroy, e.ref())
		t.events = where(t.events, func(other *event) bool { return other != e })
	}
	for _, other := range g.views {
		if other.place == from {
			other.place = to
		}
	}
}

// timed brackets the next use of a view with two events, and asks for the time between them.
func (g *generator) timed(v *view) {
	at := g.somewhere(v, anyDevice)
	t := g.on(at.thread, at.stream.device)
	since := g.name("e")
	until := g.name("e")
	for _, name := range []string{since, until} {
		g.emit(t, program.EventCreate, program.Event.Named(name))
		g.emit(t, program.Record, program.Event.Named(name), at.stream.ref())
		g.holdUp(at)
	}
	g.emit(t, program.EventSync, program.Event.Named(until))
	g.emit(t, program.EventElapsed, program.Since.Named(since), program.Event.Named(until))
	t.events = append(t.events, &event{since, t.device}, &event{until, t.device})
}
