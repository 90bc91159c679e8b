package oracle

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

type graph struct {
	device device
	// nodes starts with an empty root, which all others follow.
	nodes []node
	// instances counts those that exist.
	instances int
}

func (m *model) newGraph() graph { return graph{device: m.t.device, nodes: make([]node, 1)} }

// A node is work, a child graph, an allocation or a free. With none of those it only joins branches.
type node struct {
	work
	child            *instance
	allocates, frees *buffer
	// after is replaced and never changed, so that instances can share it.
	after []int
}

func (g *graph) add(n node, after ...int) int {
	n.after = after
	g.nodes = append(g.nodes, n)
	return len(g.nodes) - 1
}

func (g *graph) ownsMemory() bool {
	return slices.ContainsFunc(g.nodes, func(n node) bool { return n.allocates != nil || n.frees != nil })
}

// A nodeName is what the name of a node stands for.
type nodeName struct {
	graph *graph
	index int
}

// An instance is a graph as it was when it was instantiated, or made a child.
type instance struct {
	source *graph
	nodes  []node
	// order lists the nodes in an order that their edges allow.
	order    []int
	disabled []bool
	// last is the end of the latest launch.
	last clock
}

func (m *model) graphCreate() {
	m.unsafeCall()
	m.create(program.Graph, new(m.newGraph()))
}

// localGraph returns the graph that has a role, which no other thread may use meanwhile.
func (m *model) localGraph(role program.Role) *graph {
	m.unsafeCall()
	g := change[graph](m, role)
	m.local(role, g.device)
	return g
}

func (m *model) nodeOf(g *graph, role program.Role) int {
	n := use[nodeName](m, role)
	if n.graph != g {
		m.refuse("%s belongs to another graph", m.handle(role))
	}
	return n.index
}

// addNode adds to the step's graph the node that build returns.
func (m *model) addNode(build func(*graph) node) {
	g := m.localGraph(program.Graph)
	after := 0
	if m.step.Op.Has(program.After) {
		after = m.nodeOf(g, program.After)
	}
	n := build(g)
	m.create(program.Node, &nodeName{g, len(g.nodes)})
	g.add(n, after)
}

func (m *model) nodeEmpty() { m.addNode(func(*graph) node { return node{} }) }

func (m *model) nodeChild() {
	child := m.localGraph(program.Child)
	m.addNode(func(g *graph) node {
		if child == g || child.ownsMemory() {
			m.refuse("a child is another graph, which neither allocates nor frees")
		}
		return node{child: m.instantiate(child)}
	})
}

func (m *model) nodeMalloc() {
	m.addNode(func(g *graph) node { return node{allocates: m.graphAllocation(g)} })
}

func (m *model) nodeFree() {
	m.addNode(func(g *graph) node { return node{frees: m.graphFree(g, change[buffer](m, program.Buffer))} })
}

func (m *model) nodeEdge() {
	g := m.localGraph(program.Graph)
	first := m.nodeOf(g, program.After)
	second := m.nodeOf(g, program.Node)
	n := &g.nodes[second]
	if first == second || slices.Contains(n.after, first) {
		m.refuse("the node follows that one already")
	}
	n.after = append(slices.Clip(n.after), first)
}

// graphMemory is the state of a buffer that a graph allocates at each launch.
type graphMemory struct {
	owner *graph
	slot  Slot
	// freedBy is the step that made the graph free it too.
	freedBy *Step
}

// dormant reports whether the buffer is a graph's, and has no memory now.
func (b *buffer) dormant() bool { return b.graph != nil && b.ended != nil }

func (m *model) graphAllocation(g *graph) *buffer {
	if op := m.step.Op; op.Bytes >= impossible || op.Bytes == 0 && !op.Relative() {
		m.refuse("the model does not cover a graph that allocates nothing, or more than any device has")
	}
	b := m.newAllocation(PoolMemory)
	b.graph = &graphMemory{owner: g, slot: m.step.Slots[program.Buffer]}
	b.ended = m.step
	return b
}

func (m *model) graphFree(g *graph, b *buffer) *buffer {
	if b.graph == nil || b.graph.owner != g {
		m.refuse("the model covers a graph's free only of what the same graph allocates")
	}
	b.graph.freedBy = m.step
	m.forget(program.Buffer)
	return b
}

func (m *model) instantiate(g *graph) *instance {
	m.spend(mapEffort * len(g.nodes))
	x := &instance{source: g, nodes: slices.Clone(g.nodes), disabled: make([]bool, len(g.nodes))}
	const unseen, onPath, placed = 0, 1, 2
	states := make([]uint8, len(g.nodes))
	var place func(i int)
	place = func(i int) {
		if states[i] == onPath {
			m.refuse("the graph's edges form a cycle")
		}
		if states[i] == unseen {
			states[i] = onPath
			for _, earlier := range g.nodes[i].after {
				place(earlier)
			}
			states[i] = placed
			x.order = append(x.order, i)
		}
	}
	for i := range g.nodes {
		place(i)
	}
	return x
}

func (m *model) graphInstantiate() {
	g := m.localGraph(program.Graph)
	if g.instances > 0 && g.ownsMemory() {
		m.refuse("a graph that allocates or frees can have only one instance at a time")
	}
	m.create(program.Exec, m.instantiate(g))
	g.instances++
}

func (m *model) graphDestroy() {
	m.unsafeCall()
	destroy[graph](m, program.Graph).nodes = nil
}

func (m *model) execDestroy() {
	m.unsafeCall()
	destroy[instance](m, program.Exec).source.instances--
}

func (m *model) localInstance() *instance {
	x := change[instance](m, program.Exec)
	m.local(program.Exec, x.source.device)
	return x
}

func (m *model) nodeEnable() {
	m.unsafeCall()
	x := m.localInstance()
	if x.source.nodes == nil {
		m.refuse("the node has gone with its graph")
	}
	i := m.nodeOf(x.source, program.Node)
	if i >= len(x.nodes) || x.nodes[i].step == nil || x.nodes[i].step.Op.Kind == program.NodeHost {
		m.refuse("only a kernel, copy or memset that the instance has can be turned off and on")
	}
	x.disabled[i] = m.step.Op.Kind == program.NodeDisable
}

func (m *model) execUpdate() {
	x := m.localInstance()
	g := m.localGraph(program.Graph)
	m.spend(mapEffort * len(g.nodes))
	if g.ownsMemory() || !alike(x.nodes, g.nodes) {
		if countWork(x.nodes) != countWork(g.nodes) {
			m.fails(hipc.CodeGraphUpdateFailure, "the graphs have different numbers of nodes")
		}
		m.refuse("the model covers an update only from a graph that was built alike, and that owns no memory")
	}
	x.nodes = slices.Clone(g.nodes)
}

func countWork(nodes []node) (count int) {
	for _, n := range nodes {
		if n.step != nil {
			count++
		}
	}
	return count
}

// alike reports whether both runtimes are sure to update one list of nodes from another.
func alike(these, those []node) bool {
	return slices.EqualFunc(these, those, func(a, b node) bool {
		switch {
		case !slices.Equal(a.after, b.after) || a.child != nil || b.child != nil || a.allocates != b.allocates:
			return false
		case a.step == nil || b.step == nil:
			return a.step == b.step
		case a.step.Op.Kind != b.step.Op.Kind:
			return false
		default:
			return a.step.Op.Kind.Kernel() ||
				a.step.Bytes == b.step.Bytes && a.to.sameType(b.to) && a.from.sameType(b.from)
		}
	})
}

func (s span) sameType(other span) bool {
	if s.buffer == nil || other.buffer == nil {
		return s.buffer == other.buffer
	}
	return s.memory == other.memory && s.device == other.device
}

// graphLaunch runs a graph's nodes. Only CUDA promises that launches of one graph follow each other.
func (m *model) graphLaunch() {
	x := m.localInstance()
	s := m.localStream()
	m.notCaptured(s, "a graph launch")
	var after clock
	if x.hasWork() { // A runtime may queue nothing for an empty graph.
		after = m.ahead(s)
		if m.Program.Runtime == program.CUDA {
			after = m.join(after, x.last)
		}
	}
	end := m.runNodes(x, m.mark(s, after))
	m.extend(s, end)
	x.last = end.clock
}

func (x *instance) hasWork() bool {
	for i, n := range x.nodes {
		if n.step != nil && !x.disabled[i] || n.child != nil && n.child.hasWork() {
			return true
		}
	}
	return false
}

// runNodes returns an action that follows all the nodes.
func (m *model) runNodes(x *instance, start action) (end action) {
	m.spend(2 * mapEffort * len(x.nodes))
	done := make([]action, len(x.nodes))
	done[0] = start
	end = start
	for _, i := range x.order[1:] {
		n := &x.nodes[i]
		a := done[n.after[0]]
		for _, earlier := range n.after[1:] {
			a.clock = m.join(a.clock, done[earlier].clock)
		}
		if !x.disabled[i] {
			a = m.runNode(n, a)
		}
		done[i] = a
		end = action{a.moment, m.join(a.clock, end.clock)}
	}
	return end
}

func (m *model) runNode(n *node, a action) action {
	switch {
	case n.child != nil:
		return m.runNodes(n.child, a)
	case n.allocates != nil:
		a = m.advance(n.allocates.made, a.clock, a.lane)
		m.revive(n.allocates, a)
	case n.frees != nil:
		a = m.advance(n.frees.graph.freedBy, a.clock, a.lane)
		m.needBuffer(n.frees, a)
		m.endBuffer(n.frees, a)
	case n.step != nil:
		a = m.advance(n.step, a.clock, a.lane)
		m.perform(n.work, a)
	}
	return a
}

// revive gives a graph's buffer new memory.
func (m *model) revive(b *buffer, a action) {
	if !b.dormant() {
		m.refuse("the graph's last launch allocated %s, which has not been freed", b)
	}
	if b.graph.freedBy == nil && m.handles[b.graph.slot].value != b {
		m.refuse("the graph allocates %s, whose name now stands for other memory", b)
	}
	m.write(&b.life, a, &b.resource)
	b.ended = nil
	b.extents = []extent{{end: b.bytes}}
	m.countAllocation(b)
}
