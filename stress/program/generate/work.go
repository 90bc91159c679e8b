package generate

import (
	"time"

	"hipstress/stress/program"
)

// actions emits about so many operations.
func (g *generator) actions(ops int) {
	for end := g.emitted + ops; g.emitted < end; {
		switch {
		case g.capture == nil && (len(g.views) == 0 || len(g.views) < g.maxViews && g.oneIn(4)):
			g.last = g.allocate(pick(g, g.threads...), g.memoryKind(), g.rand.IntN(g.devices))
		case g.last == nil || g.oneIn(3):
			g.last = pick(g, g.views...)
		}
		if v := g.last; g.capture != nil || !g.sometimesOther(v) {
			g.use(v)
		}
	}
}

// sometimesOther now and then does something other than use the view, and reports whether it did.
func (g *generator) sometimesOther(v *view) bool {
	switch {
	case !g.Tidy && v.defined && (g.oneIn(40) || v.made == program.MallocAsync && g.oneIn(5)):
		g.recycle(v)
	case g.churn && g.oneIn(12):
		g.dropStream(v)
	case g.graphs && g.oneIn(10) && !v.pageable():
		g.graph(v)
	case g.nodes && g.oneIn(10) && !v.pageable():
		g.buildGraph(v)
	case v.mapping != nil && v.defined && !g.Tidy && g.oneIn(6):
		g.remap(v.buffer)
	case g.nulls && g.oneIn(20):
		g.nullCall(v.thread)
	case g.flags && g.alone && !g.looping && g.oneIn(20):
		g.askTooSoon(v.thread)
	case g.loops && !g.looping && g.oneIn(20):
		g.repeat(v.thread, 2+g.rand.IntN(6), g.loopBody(v.thread, 12))
	case g.polling && g.oneIn(40):
		g.timed(v)
	case g.modules && g.oneIn(20) && !v.pageable():
		g.coldLaunch(v)
	case g.errors && g.oneIn(20):
		g.invalidCapture(v.thread)
	case g.Delay > 0 && g.oneIn(25):
		at := g.somewhere(v, anyDevice)
		g.on(at.thread, at.stream.device)
		g.holdUp(at)
	case g.flags && g.Delay > 0 && g.oneIn(20):
		g.emit(v.thread, program.Sleep).Delay = g.Delay / 2
	default:
		return false
	}
	return true
}

// use does the next thing to a view. Data is most often checked before it is overwritten.
func (g *generator) use(v *view) {
	switch {
	case !v.defined || v.checked && g.oneIn(2):
		g.write(v)
	case v.checked || g.oneIn(3) || g.copying && g.oneIn(2):
		g.derive(v)
	default:
		g.verify(v)
	}
}

func (g *generator) delay() time.Duration { return g.Delay * time.Duration(pick(g, 1, 2, 2, 4)) / 2 }

// put emits work on views, after what has been done to them so far, and often makes it slow.
func (g *generator) put(at place, kind program.Kind, to, from *view) *program.Op {
	var names []program.Operand
	bytes := uint64(0)
	for role, v := range []*view{program.Buffer: to, program.Source: from} {
		if v == nil {
			continue
		}
		// A runtime may copy pageable memory, or from host to host, without waiting for the stream.
		copies := kind.Copies()
		if copies && (v.pageable() || to.onHost() && from.onHost()) {
			g.bring(v, place{thread: at.thread})
		}
		names = append(names, v.as(program.Role(role)))
		if !v.whole {
			bytes = g.bytes
		}
	}
	if from != nil {
		g.order(from, at, kind.Copies() && kind.Async() && from.onHost() && g.bytes <= g.ExplicitUploads)
	}
	if to != nil {
		g.bring(to, at)
	}
	slow := at.stream != nil && g.Delay > 0 && g.oneIn(3)
	delays := kind.Delays()
	if at.stream != nil {
		g.on(at.thread, at.stream.device)
	}
	if slow && (!delays || g.oneIn(4)) {
		g.holdUp(at)
		slow = false
	}
	if g.shapes && at.stream != nil && g.oneIn(3) {
		g.standIn(at)
	}
	if kind.Async() {
		names = append(names, at.stream.ref())
	}
	op := g.emit(at.thread, kind, names...)
	op.Bytes = bytes
	if slow {
		op.Delay = g.delay()
	}
	if g.shapes && kind.Kernel() && g.oneIn(2) {
		op.Edit().Shape = g.shape()
	}
	return op
}

func (g *generator) hostFunction() program.Kind {
	if g.capture == nil && g.oneIn(3) {
		return program.StreamCallback
	}
	return program.HostFunc
}

// holdUp keeps a stream busy for a while.
func (g *generator) holdUp(at place) {
	switch t := at.thread; {
	case g.hostFuncs && g.oneIn(2):
		g.emit(t, g.hostFunction(), at.stream.ref()).Delay = g.delay()
	case g.flags && g.oneIn(2):
		flag := program.Flag.Named(g.name("f"))
		g.emit(t, program.FlagClear, flag)
		g.emit(t, program.FlagWait, flag, at.stream.ref()).Delay = 2 * g.delay()
		g.emit(pick(g, g.threads...), program.FlagSet, flag)
	default:
		g.emit(t, program.Spin, at.stream.ref()).Delay = g.delay()
	}
}

// onHost picks a thread on which to touch a view directly, if the view allows it and chance has it so.
func (g *generator) onHost(v *view) (place, bool) {
	if !v.onHost() || g.capture != nil || !v.pageable() && g.oneIn(2) {
		return place{}, false
	}
	return place{thread: pick(g, v.thread, v.thread, v.thread, pick(g, g.threads...))}, true
}

// blocking reports whether to use the blocking form of a call that is to go on a stream.
func (g *generator) blocking(at place) bool { return at.stream.null() && g.oneIn(2) }

func (g *generator) write(v *view) {
	v.defined = true
	v.checked = false
	if at, ok := g.onHost(v); ok {
		g.put(at, program.HostFill, v, nil)
		return
	}
	at := g.somewhere(v, v.home())
	if g.shapes && !g.odd && g.oneIn(20) {
		g.launchByName(at, v)
	}
	switch {
	case v.onHost() || !g.oneIn(4):
		g.put(at, program.Fill, v, nil)
	case g.blocking(at):
		g.put(at, program.Memset, v, nil).Number = g.rand.IntN(256)
	default:
		g.put(at, program.MemsetAsync, v, nil).Number = g.rand.IntN(256)
	}
}

// verify checks a view's data, unless that has been done.
func (g *generator) verify(v *view) {
	if !v.defined || v.checked {
		return
	}
	v.checked = true
	if at, ok := g.onHost(v); ok {
		g.put(at, program.HostCheck, v, nil)
	} else {
		g.put(g.somewhere(v, v.home()), program.Check, v, nil)
	}
}

// derive computes or copies a view's data into another, or in place.
func (g *generator) derive(from *view) {
	to := pick(g, g.views...)
	across := where(g.views, func(v *view) bool { return v.onHost() != from.onHost() })
	if g.copying && len(across) > 0 {
		to = pick(g, across...)
	}
	hosts := to.onHost() && from.onHost()
	peers := !to.onHost() && !from.onHost() && to.device != from.device
	needsKernel := to == from || hosts && g.capture != nil
	if needsKernel && (from.pageable() || g.odd) || peers && (to.mapping != nil || from.mapping != nil) {
		g.write(from)
		return
	}
	if to != from && !g.oneIn(4) {
		g.verify(to)
	}
	device := pick(g, to.home(), from.home())
	if device == anyDevice {
		device = max(to.home(), from.home())
	}
	at := g.somewhere(from, device)
	switch addressable := !to.pageable() && !from.pageable() && !peers; {
	case needsKernel || addressable && !g.copying && !g.odd && g.oneIn(3):
		g.put(at, program.Transform, to, from)
	case hosts && g.hostFuncs:
		g.put(at, g.hostFunction(), to, from)
	case g.rows && addressable && !hosts && g.bytes%2 == 0 && g.oneIn(2):
		g.copyInRows(at, to, from)
	case !g.blocking(at):
		g.put(at, program.CopyAsync, to, from)
	default:
		g.put(at, program.Copy, to, from)
		if to.onHost() || from.made == program.MallocPinned {
			to.stream = nil
			from.stream = nil
		} else if from.pageable() {
			from.stream = nil
		}
	}
	to.defined = true
	to.checked = false
	g.last = to
}

// coldLaunch fills a view with a kernel from a module that has only just been loaded.
func (g *generator) coldLaunch(v *view) {
	at := g.somewhere(v, v.home())
	module := program.Module.Named(g.name("k"))
	g.emit(g.on(at.thread, at.stream.device), program.ModuleLoad, module)
	g.put(at, program.Fill, v, nil).Set(program.Module, module.Ref)
	v.defined = true
	v.checked = false
	g.syncStream(at)
	g.emit(at.thread, program.ModuleUnload, module)
}
