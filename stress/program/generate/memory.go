package generate

import (
	"slices"

	"hipstress/stress/program"
)

type buffer struct {
	name string
	// made is the operation that allocated the buffer.
	made       program.Kind
	device     int
	registered bool
	// mapping is set for virtual memory.
	mapping *mapping
	// whole is set if the buffer is one view, so that operations need not give a size.
	whole bool
	views []*view
}

func (b *buffer) pageable() bool { return b.made == program.MallocPageable }
func (b *buffer) onHost() bool   { return b.made == program.MallocPinned || b.pageable() }

// home is the device on whose streams the buffer can be used.
func (b *buffer) home() int {
	if b.onHost() {
		return anyDevice
	}
	return b.device
}

// A view is a range of a buffer. All the views of a program have one size, so any can be copied to any other.
type view struct {
	*buffer
	offset uint64
	// place is where the view was last used. All earlier work on it is ordered before that.
	place
	// defined is set once the view has been written, and checked once that data has been checked.
	defined, checked bool
}

func (v *view) as(role program.Role) program.Operand {
	return program.Operand{Role: role, Ref: program.Ref{Name: v.name, Offset: v.offset}}
}

func (g *generator) memoryKind() program.Kind {
	switch {
	case g.copying && g.oneIn(2):
		return program.MallocPinned
	case g.virtual && g.oneIn(3):
		return program.Map
	case g.pool && g.oneIn(2):
		return program.MallocAsync
	case g.pageable && g.oneIn(4):
		return program.MallocPageable
	case g.host && g.oneIn(3):
		return program.MallocPinned
	default:
		return program.Malloc
	}
}

// allocate makes a buffer and returns its first view.
func (g *generator) allocate(t *thread, kind program.Kind, device int) *view {
	b := &buffer{name: g.name("b"), made: kind, device: device, whole: kind != program.Map && (!g.ranges || g.oneIn(2))}
	at := place{thread: t}
	views := 1
	gap := uint64(0)
	if !b.whole {
		views = 1 + g.rand.IntN(3)
		gap = pick[uint64](g, 0, 4, 12, 256)
		if g.odd {
			gap += g.rand.Uint64N(program.WordBytes)
		}
	}
	names := []program.Operand{program.Buffer.Named(b.name)}
	if kind == program.MallocAsync {
		at.stream = g.streamOf(t, device)
		names = append(names, at.stream.ref(), program.Pool.Named(g.pools[device]))
	}
	if bytes := uint64(views) * (gap + g.bytes); kind == program.Map {
		g.createMapping(g.on(t, device), b, bytes)
	} else {
		g.emit(g.on(t, device), kind, names...).Bytes = bytes
	}
	b.registered = b.pageable() && g.oneIn(8)
	if b.registered {
		g.emit(t, program.Register, names[0])
	}
	for i := range uint64(views) {
		b.views = append(b.views, &view{buffer: b, offset: i*(gap+g.bytes) + gap, place: at})
	}
	g.views = append(g.views, b.views...)
	return b.views[0]
}

// retire checks a buffer for the last time, and frees it.
func (g *generator) retire(b *buffer) {
	for _, v := range b.views {
		g.verify(v)
	}
	name := program.Buffer.Named(b.name)
	at := place{thread: b.views[0].thread}
	if b.made == program.MallocAsync && !g.oneIn(8) {
		at = g.somewhere(b.views[0], b.device)
	}
	for _, v := range b.views {
		g.bring(v, at)
	}
	if b.registered {
		g.emit(at.thread, program.Unregister, name)
	}
	switch {
	case b.mapping != nil:
		g.destroyMapping(at.thread, b)
	case at.stream != nil:
		g.emit(g.on(at.thread, b.device), program.FreeAsync, name, at.stream.ref())
	default:
		g.emit(at.thread, program.Free, name)
	}
	g.views = slices.DeleteFunc(g.views, func(v *view) bool { return v.buffer == b })
	g.last = nil
}

func (g *generator) retireAll() {
	for len(g.views) > 0 {
		g.retire(g.views[0].buffer)
	}
}

// recycle frees a buffer and at once writes a new one, which may well get the same memory.
func (g *generator) recycle(v *view) {
	t := v.thread
	if v.made == program.MallocAsync && v.defined {
		v.checked = false
	}
	g.retire(v.buffer)
	g.last = g.allocate(t, v.made, v.device)
	g.write(g.last)
}
