package importer

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

// makeGuessedObjects has the setup create each of a call's objects whose creation the recording does not show.
func (b *builder) makeGuessedObjects(c *call) {
	if c.kind == program.StandIn {
		b.countKernelGuesses(c)
	}
	for _, id := range c.objects {
		if o := &b.objects[id]; o.guessed && !b.names.has(id) {
			b.makeGuessed(o, b.names.of(id, o, guessedOwner))
		}
	}
}

func (b *builder) makeGuessed(o *object, name string) {
	t := &b.guessed
	b.selectDevice(t, o.device)
	named := program.Ref{Name: name}
	first := [places]program.Ref{firstPlace: named}
	//exhaustive:ignore // No other class of object is imported.
	switch o.class {
	case program.Stream:
		b.account.guess("the creation of a stream, as non-blocking")
		refs := [places]program.Ref{streamPlace: named}
		b.emit(t, opKey{kind: program.StreamCreate, flags: hipc.StreamNonBlocking, refs: refs})
	case program.Event:
		b.account.guess("the creation of an event")
		b.emit(t, opKey{kind: program.EventCreate, refs: first})
	case program.Pool:
		b.account.guess("the creation of a pool")
		b.emit(t, opKey{kind: program.PoolCreate, refs: first})
	case program.Buffer:
		kinds := [...]program.Kind{
			onDevice: program.Malloc,
			pinned:   program.MallocPinned,
			pageable: program.MallocPageable,
		}
		b.emit(t, opKey{kind: kinds[o.space], bytes: o.bytes, refs: first})
	case program.Graph:
		b.captureOneKernel(named)
	case program.Exec:
		graph := program.Ref{Name: name + "_graph"}
		b.captureOneKernel(graph)
		b.emit(
			t,
			opKey{kind: program.GraphInstantiate, refs: [places]program.Ref{firstPlace: named, secondPlace: graph}},
		)
	}
}

// captureOneKernel makes the graph that stands in for one whose nodes are not known.
func (b *builder) captureOneKernel(graph program.Ref) {
	b.account.guess("what a graph holds: one kernel")
	refs := [places]program.Ref{streamPlace: {Name: graph.Name + "_stream"}}
	b.emit(&b.guessed, opKey{kind: program.StreamCreate, flags: hipc.StreamNonBlocking, refs: refs})
	b.emit(&b.guessed, opKey{kind: program.CaptureBegin, refs: refs})
	b.emit(&b.guessed, opKey{kind: program.StandIn, number: guessedKernel, refs: refs})
	refs[firstPlace] = graph
	b.emit(&b.guessed, opKey{kind: program.CaptureEnd, refs: refs})
}
