package cpu

import (
	"cmp"
	"slices"

	"hipstress/hipc"
)

// A nodeHandle is what a [hipc.Node] stands for.
type nodeHandle struct {
	graph *graph
	index int
}

var errBadNode = refuse(hipc.CodeInvalidValue, "the node is not one of that graph")

func (b *Backend) nodeIndex(g *graph, handle hipc.Node) (int, error) {
	n, err := lookup[nodeHandle](b, handle)
	if err != nil || n.graph != g {
		return 0, errBadNode
	}
	return n.index, nil
}

func (b *Backend) addNode(d *device, c *hipc.Call) error {
	g, err := lookup[graph](b, c.Graph)
	if err != nil {
		return err
	}
	var after []int
	if c.After != 0 {
		index, err := b.nodeIndex(g, c.After)
		if err != nil {
			return err
		}
		after = []int{index}
	}
	n, err := b.newNode(d, c)
	if err != nil {
		return err
	}
	n.after = after
	c.Node = register[hipc.Node](b, &nodeHandle{g, len(g.nodes)})
	g.nodes = append(g.nodes, n)
	g.handles = append(g.handles, c.Node)
	return nil
}

func (b *Backend) newNode(d *device, c *hipc.Call) (n node, err error) {
	//exhaustive:ignore // Only the calls that make a node come here, and any other fails.
	switch c.Op {
	case hipc.OpAddKernelNode:
		n.run, err = b.kernelWork(d, c)
	case hipc.OpAddCopyNode:
		n.run, _, err = b.copyWork(c)
	case hipc.OpAddMemsetNode:
		n.run, err = b.memsetWork(c)
	case hipc.OpAddHostNode:
		n.run = hostWork(c.Dst)
	case hipc.OpAddEmptyNode:
	case hipc.OpAddChildNode:
		n.run, err = b.childWork(c.Child)
	case hipc.OpAddMallocNode, hipc.OpMallocAsync:
		n.allocates = &region{kind: deviceMemory, device: d, size: c.Bytes, graph: &graphMemory{owners: 1}}
		c.Dst, err = b.allocate(n.allocates)
	case hipc.OpAddFreeNode, hipc.OpFreeAsync:
		n.frees = b.regions.find(c.Dst, 1)
		if n.frees == nil || n.frees.graph == nil {
			return n, refuse(hipc.CodeInvalidValue, "a graph can free only what a graph allocates")
		}
		n.frees.graph.owners++
	default:
		err = unknownOp(c.Op)
	}
	return n, err
}

func (b *Backend) childWork(handle hipc.Graph) (func() error, error) {
	child, err := lookup[graph](b, handle)
	if err != nil {
		return nil, err
	}
	if ownsMemory(child.nodes) || hasCycle(child.nodes) {
		return nil, refuse(hipc.CodeInvalidValue, "a child graph can have neither memory nodes nor a cycle")
	}
	clone := graphExec{nodes: slices.Clone(child.nodes), disabled: make([]bool, len(child.nodes))}
	return clone.run, nil
}

func (b *Backend) addEdge(c *hipc.Call) error {
	g, err := lookup[graph](b, c.Graph)
	if err != nil {
		return err
	}
	first, err := b.nodeIndex(g, c.After)
	if err != nil {
		return err
	}
	second, err := b.nodeIndex(g, c.Node)
	if err != nil {
		return err
	}
	n := &g.nodes[second]
	if first == second || slices.Contains(n.after, first) {
		return refuse(hipc.CodeInvalidValue, "the edge exists already")
	}
	n.after = append(slices.Clip(n.after), first) // Instances share the old list.
	return nil
}

func hasCycle(nodes []node) bool {
	const unseen, onPath, finished = 0, 1, 2
	states := make([]uint8, len(nodes))
	var returnsToPath func(i int) bool
	returnsToPath = func(i int) bool {
		if states[i] != unseen {
			return states[i] == onPath
		}
		states[i] = onPath
		found := slices.ContainsFunc(nodes[i].after, returnsToPath)
		states[i] = finished
		return found
	}
	for i := range nodes {
		if returnsToPath(i) {
			return true
		}
	}
	return false
}

func (b *Backend) setNodeEnabled(c *hipc.Call) error {
	x, err := lookup[graphExec](b, c.Exec)
	if err != nil {
		return err
	}
	index, err := b.nodeIndex(x.source, c.Node)
	if err != nil || index >= len(x.nodes) {
		return errBadNode
	}
	x.disabled = slices.Clone(x.disabled)
	x.disabled[index] = c.Value == 0
	return nil
}

func (b *Backend) updateExec(c *hipc.Call) error {
	x, err := lookup[graphExec](b, c.Exec)
	if err != nil {
		return err
	}
	g, err := lookup[graph](b, c.Graph)
	if err != nil {
		return err
	}
	sameEdges := func(a, b node) bool { return slices.Equal(a.after, b.after) }
	if !slices.EqualFunc(x.nodes, g.nodes, sameEdges) || ownsMemory(x.nodes) || ownsMemory(g.nodes) {
		return refuse(hipc.CodeGraphUpdateFailure, "the graphs differ in shape, or have memory nodes")
	}
	x.nodes = slices.Clone(g.nodes)
	return nil
}

// graphMemory is the state of a region that a graph allocates. The region keeps its address for as long as it is
// allocated or any graph or instance has a node for it.
type graphMemory struct {
	allocated bool
	owners    int
}

func (n node) memory() *region { return cmp.Or(n.allocates, n.frees) }

func ownsMemory(nodes []node) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return n.memory() != nil })
}

func (b *Backend) captureMemoryNode(s *stream, c *hipc.Call) error {
	n, err := b.newNode(s.device, c)
	if err == nil {
		s.capture.record(s, n)
	}
	return err
}

func allocateGraphMemory(nodes []node) error {
	for _, n := range nodes {
		if n.allocates == nil {
			continue
		}
		if n.allocates.graph.allocated {
			return refuse(hipc.CodeInvalidValue, "the memory of the graph's last launch has not been freed")
		}
		n.allocates.graph.allocated = true
	}
	return nil
}

func (b *Backend) freeGraphMemory(r *region) {
	r.graph.allocated = false
	if r.graph.owners == 0 {
		b.release(r)
	}
}

// countOwners notes that a graph or an instance with these nodes has come (1) or gone (-1).
func (b *Backend) countOwners(nodes []node, change int) {
	for _, n := range nodes {
		r := n.memory()
		if r == nil {
			continue
		}
		r.graph.owners += change
		if r.graph.owners == 0 && !r.graph.allocated {
			b.release(r)
		}
	}
}
