package conformance

import "hipstress/hipc"

func nodeChecks() []Check {
	return []Check{
		{"graph/built-from-nodes", builtFromNodes},
		{"graph/disabled-node", disabledNode},
		{"graph/update", updatedGraph},
		{"graph/own-memory", graphMemory},
	}
}

func (p *probe) newGraph() hipc.Position {
	return hipc.Position{Graph: own(p, p.GraphCreate(), p.GraphDestroy)}
}

func (p *probe) instance(g hipc.Position) hipc.GraphExec {
	return own(p, p.GraphInstantiate(g.Graph), p.GraphExecDestroy)
}

// addStep is like a [stepper], for a node.
func (p *probe) addStep(at hipc.Position, out, in hipc.Ptr, key uint32) hipc.Node {
	return p.AddKernelNode(at, p.kernel("step"), hipc.Linear(words/threads+1, threads), out, in, words, uint64(key))
}

func builtFromNodes(p *probe) {
	s := p.stream()
	memory := p.buffer(pattern(1))
	task, middle, result := p.hostCopy()

	child := p.newGraph()
	p.addStep(child, memory, memory, 2)
	g := p.newGraph()
	g.After = p.AddMemsetNode(g, memory, 0, bytes)
	g.After = p.addStep(g, memory, memory, 1)
	g.After = p.AddEmptyNode(g)
	g.After = p.AddChildNode(g, child.Graph)
	download := p.AddCopyNode(hipc.Position{Graph: g.Graph}, middle, memory, bytes, hipc.DeviceToHost)
	p.AddEdge(g, download)
	g.After = download
	p.AddHostNode(g, hipc.Address(task))
	p.GraphLaunch(p.instance(g), s)
	p.StreamSync(s)
	p.expectHost("a chain of every kind of node", result, stepped(make([]uint32, words), 1, 2))
}

func disabledNode(p *probe) {
	s := p.stream()
	memory := p.buffer(pattern(1))
	g := p.newGraph()
	g.After = p.addStep(g, memory, memory, 1)
	last := p.addStep(g, memory, memory, 2)
	exec := p.instance(g)
	p.NodeSetEnabled(exec, last, false)
	p.GraphLaunch(exec, s)
	p.expect("a graph without its last node", memory, s, stepped(pattern(1), 1))
	p.NodeSetEnabled(exec, last, true)
	p.GraphLaunch(exec, s)
	p.expect("a graph with that node again", memory, s, stepped(pattern(1), 1, 1, 2))
}

func updatedGraph(p *probe) {
	s := p.stream()
	memory := p.buffer(pattern(1))
	first := p.newGraph()
	second := p.newGraph()
	p.addStep(first, memory, memory, 1)
	p.addStep(second, memory, memory, 2)
	exec := p.instance(first)
	p.GraphLaunch(exec, s)
	p.StreamSync(s)
	p.GraphExecUpdate(exec, second.Graph)
	p.GraphLaunch(exec, s)
	p.expect("a launch before an update and one after", memory, s, stepped(pattern(1), 1, 2))
}

func graphMemory(p *probe) {
	p.skipFor(p.Device.NoPools)
	s := p.stream()
	memory := p.buffer(pattern(1))
	g := p.newGraph()
	var scratch hipc.Ptr
	g.After, scratch = p.AddMallocNode(g, p.Device.Index, bytes)
	g.After = p.addStep(g, scratch, memory, 1)
	g.After = p.addStep(g, memory, scratch, 2)
	p.AddFreeNode(g, scratch)
	p.GraphLaunch(p.instance(g), s)
	p.expect("two steps through the graph's own memory", memory, s, stepped(pattern(1), 1, 2))
}
