package generate

import (
	"slices"

	"hipstress/stress/program"
)

// A builder makes one graph node by node. Each node follows the last one on each of its views, and no other.
type builder struct {
	*generator
	thread *thread
	graph  program.Operand
	views  []*view
	// lastNode holds the name of the latest node on each view.
	lastNode map[*view]string
	// traps holds the nodes that spoil data unless they are turned off, and spare those that may be turned off and on.
	traps, spare []string
	// plain is set if the graph has to be one that an instance can be updated from.
	plain bool
}

// buildGraph builds work on a view and a few others node by node, and launches it.
func (g *generator) buildGraph(v *view) {
	at := g.somewhere(v, v.home())
	t := at.thread
	b := &builder{generator: g, thread: t, views: g.graphViews(v, at), lastNode: map[*view]string{}}
	b.graph = program.Graph.Named(g.name("g"))
	b.plain = g.oneIn(3)
	launches := pick(g, 1, 1, 2)
	for _, u := range b.views {
		u.defined = u.defined && launches == 1 && !b.plain
	}
	first := len(g.on(t, at.stream.device).ops)
	g.emit(t, program.GraphCreate, b.graph)
	b.work(v)
	for range 2 + g.rand.IntN(10) {
		b.work(pick(g, b.views...))
	}
	built := slices.Clone(t.ops[first:])

	exec := program.Exec.Named(g.name("x"))
	g.emit(t, program.GraphInstantiate, exec, b.graph)
	for _, node := range slices.Concat(b.traps, b.spare) {
		g.emit(t, program.NodeDisable, exec, program.Node.Named(node))
	}
	for _, node := range b.spare {
		g.emit(t, program.NodeEnable, exec, program.Node.Named(node))
	}
	for range launches {
		g.emit(t, program.GraphLaunch, exec, at.stream.ref())
	}
	if b.plain {
		b.update(exec, built)
		g.emit(t, program.GraphLaunch, exec, at.stream.ref())
	}
	if g.AwaitGraphs {
		g.syncStream(at)
	}
	g.emit(t, program.ExecDestroy, exec)
	g.emit(t, program.GraphDestroy, b.graph)
}

// update builds the graph again under other names, which gives its fills other data.
func (b *builder) update(exec program.Operand, built []program.Op) {
	const suffix = "_again"
	for _, op := range built {
		op.Rewrite(func(operand program.Operand) program.Ref {
			if class := operand.Role.Class(); class == program.Graph || class == program.Node {
				operand.Name += suffix
			}
			return operand.Ref
		})
		*b.emit(b.thread, op.Kind) = op
	}
	again := program.Graph.Named(b.graph.Name + suffix)
	b.emit(b.thread, program.ExecUpdate, exec, again)
	b.emit(b.thread, program.GraphDestroy, again)
}

// add adds a node that follows the earlier work on some views, and returns its name.
func (b *builder) add(op program.Op, views ...*view) string {
	name := b.name("n")
	var earlier []string
	for _, v := range views {
		if node := b.lastNode[v]; node != "" && !slices.Contains(earlier, node) {
			earlier = append(earlier, node)
		}
	}
	for _, v := range views {
		b.lastNode[v] = name
	}
	op.Set(program.Node, program.Ref{Name: name})
	op.Set(program.Graph, b.graph.Ref)
	if len(earlier) > 0 && !b.oneIn(4) {
		op.Set(program.After, program.Ref{Name: earlier[0]})
		earlier = earlier[1:]
	}
	*b.emit(b.thread, op.Kind) = op
	for _, node := range earlier {
		b.emit(b.thread, program.NodeEdge, b.graph, program.After.Named(node), program.Node.Named(name))
	}
	return name
}

// onViews returns a node's operation on one or two views, and often makes it slow.
func (b *builder) onViews(kind program.Kind, to, from *view) program.Op {
	op := program.NewOp(kind, to.as(program.Buffer))
	if from != nil {
		op.Set(program.Source, from.as(program.Source).Ref)
	}
	op.Bytes = b.bytes
	if kind.Delays() && b.Delay > 0 && b.oneIn(2) {
		op.Delay = b.delay()
	}
	return op
}

func (b *builder) work(v *view) {
	switch {
	case !v.defined || v.checked && b.oneIn(2):
		b.write(v)
	case b.oneIn(5):
		b.interpose(v)
	case v.checked || b.oneIn(3):
		b.derive(v)
	case !b.plain && b.oneIn(4):
		b.checkInChild(v)
	default:
		v.checked = true
		b.add(b.onViews(program.NodeCheck, v, nil), v)
	}
}

func (b *builder) memset(v *view) program.Op {
	op := b.onViews(program.NodeMemset, v, nil)
	op.Number = b.rand.IntN(256)
	return op
}

func (b *builder) write(v *view) {
	v.defined = true
	v.checked = false
	op := b.onViews(program.NodeFill, v, nil)
	if !v.onHost() && b.oneIn(4) {
		op = b.memset(v)
	}
	if node := b.add(op, v); b.oneIn(8) && (op.Kind != program.NodeMemset || !b.NoDisabledMemsets) {
		b.spare = append(b.spare, node)
	}
}

// interpose adds a node that leaves the data as it is, and that has to pass on its edges.
func (b *builder) interpose(v *view) {
	switch {
	case !v.onHost() && !b.plain && b.oneIn(2):
		trap := b.onViews(program.NodeFill, v, nil)
		if b.oneIn(2) && !b.NoDisabledMemsets {
			trap = b.memset(v)
		}
		b.traps = append(b.traps, b.add(trap, v))
	case b.Delay > 0 && b.oneIn(2):
		b.add(program.Op{Kind: program.NodeSpin, Delay: b.delay()}, v)
	default:
		b.add(program.Op{Kind: program.NodeEmpty}, v)
	}
}

func (b *builder) derive(from *view) {
	to := pick(b.generator, b.views...)
	switch {
	case b.Pools && !b.plain && !b.Tidy && !b.soaking && b.oneIn(8):
		b.throughOwnMemory(to, from)
	case !b.odd && (to == from || b.oneIn(3)):
		b.add(b.onViews(program.NodeTransform, to, from), to, from)
	case to == from:
		b.write(to)
	case to.onHost() && from.onHost():
		b.add(b.onViews(program.NodeHost, to, from), to, from)
	default:
		b.add(b.onViews(program.NodeCopy, to, from), to, from)
	}
	to.defined = true
	to.checked = false
}

// throughOwnMemory copies a view's data by way of memory that the graph allocates and frees.
func (b *builder) throughOwnMemory(to, from *view) {
	scratch := &view{buffer: &buffer{name: b.name("b"), made: program.NodeMalloc}}
	b.add(b.onViews(program.NodeMalloc, scratch, nil), scratch)
	b.add(b.onViews(program.NodeCopy, scratch, from), scratch, from)
	b.add(b.onViews(program.NodeCopy, to, scratch), to, scratch)
	b.add(program.NewOp(program.NodeFree, scratch.as(program.Buffer)), scratch)
}

func (b *builder) checkInChild(v *view) {
	name := b.name("g")
	child := &builder{
		generator: b.generator,
		thread:    b.thread,
		graph:     program.Graph.Named(name),
		lastNode:  map[*view]string{},
	}
	b.emit(b.thread, program.GraphCreate, child.graph)
	child.add(child.onViews(program.NodeCheck, v, nil), v)
	b.add(program.NewOp(program.NodeChild, program.Child.Named(name)), v)
	b.emit(b.thread, program.GraphDestroy, child.graph)
	v.checked = true
}
