package generate

import (
	"time"

	"hipstress/stress/program"
)

// passValue orders two streams by a write of a value and a wait for it. The write is queued first, so that no
// sharing of hardware queues can put it behind the wait.
func (g *generator) passValue(from, to place) {
	flag := program.Flag.Named(g.name("v"))
	value := 1 + g.rand.IntN(1000)
	g.emit(g.on(from.thread, from.stream.device), program.WriteValue, flag, from.stream.ref()).Number = value
	g.handOver(from.thread, to.thread)
	g.emit(g.on(to.thread, to.stream.device), program.WaitValue, flag, to.stream.ref()).Number = pick(
		g,
		value,
		1+value/2,
	)
}

// copyInRows copies a view in two calls, of which one takes the even rows and the other the odd ones.
func (g *generator) copyInRows(at place, to, from *view) {
	rows := uint64(1)
	for _, count := range []uint64{2, 5, 8} {
		if g.bytes%(2*count) == 0 && (rows == 1 || g.oneIn(2)) {
			rows = count
		}
	}
	kind := program.Copy2D
	if g.Batches && g.capture == nil && at.stream.created() && g.oneIn(2) {
		kind = program.CopyBatch
	}
	even := g.put(at, kind, to, from)
	width := g.bytes / (2 * rows)
	even.Bytes = width
	even.Edit().Rows = program.Rows{Count: rows, ToPitch: 2 * width, FromPitch: 2 * width}
	odd := *even
	odd.Rewrite(func(operand program.Operand) program.Ref {
		if operand.Role.Class() == program.Buffer {
			operand.Offset += width
		}
		return operand.Ref
	})
	*g.emit(at.thread, kind) = odd
}

// shape picks the geometry of a kernel that works on data.
func (g *generator) shape() program.Shape {
	return program.Shape{
		Grid:        program.Extent{pick[uint32](g, 1, 2, 3, 7), 1, 1},
		Block:       program.Extent{pick[uint32](g, 1, 33, 64, 100, 256, 1024), 1, 1},
		SharedBytes: pick[uint64](g, 0, 0, 100, 16<<10),
	}
}

// standIn launches a kernel that looks whether those ahead of it have ended.
func (g *generator) standIn(at place) {
	op := g.emit(at.thread, program.StandIn, at.stream.ref())
	if g.oneIn(2) {
		op.Delay = g.delay()
	}
	shape := g.shape()
	shape.Grid[pick(g, 1, 2)] = 2
	shape.Block = pick(g, shape.Block, program.Extent{8, 4, 2})
	op.Edit().Shape = shape
}

// launchByName launches the built-in kernel that uses a stack, on a view that is about to be written.
func (g *generator) launchByName(at place, v *view) {
	g.bring(v, at)
	op := g.emit(g.on(at.thread, at.stream.device), program.Launch, at.stream.ref())
	op.AddArgument(v.as(program.Buffer).Ref)
	detail := op.Edit()
	detail.Text = "recurse"
	detail.Args = []program.Arg{{IsBuffer: true}, {Number: g.rand.Uint64N(8)}}
}

// nullCall makes a call with a null pointer or with no bytes.
func (g *generator) nullCall(t *thread) {
	null := program.Buffer.Named(program.NullStream)
	switch g.rand.IntN(4) {
	case 0:
		g.emit(t, program.Free, null)
	case 1:
		if g.Pools && !g.NoNullAsyncFree {
			g.emit(t, program.FreeAsync, null, g.streamOf(t, t.device).ref())
		}
	case 2:
		g.emit(t, program.EventSync, program.Event.Named(program.NullStream)).Expect = program.AnyError
	default:
		empty := program.Buffer.Named(g.name("b"))
		g.emit(t, program.Malloc, empty)
		g.emit(t, program.Free, empty)
	}
}

// askTooSoon queries a stream and an event while a kernel waits for the thread.
func (g *generator) askTooSoon(t *thread) {
	const deadline = time.Second
	s := g.streamOf(t, t.device)
	e := program.Event.Named(g.name("e"))
	flag := program.Flag.Named(g.name("f"))
	g.emit(t, program.EventCreate, e)
	g.emit(t, program.FlagWait, flag, s.ref()).Delay = deadline
	g.emit(t, program.Record, e, s.ref())
	g.emit(t, program.EventQuery, e).Expect = program.Pending
	g.emit(t, program.StreamQuery, s.ref()).Expect = program.Pending
	g.emit(t, program.FlagSet, flag)
	g.emit(t, program.EventDestroy, e)
}
