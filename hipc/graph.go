package hipc

// Position is where a new node goes: into a graph, and after one of its nodes unless that is zero.
type Position struct {
	Graph Graph
	After Node
}

func (t *Thread) addNode(at Position, c Call) *Call {
	c.Graph = at.Graph
	c.After = at.After
	return t.do(c)
}

// GraphCreate makes a graph with no nodes.
func (t *Thread) GraphCreate() Graph { return t.do(Call{Op: OpGraphCreate}).Graph }

// AddKernelNode adds the launch of a kernel with at most [MaxArgs] arguments.
func (t *Thread) AddKernelNode(at Position, k *Kernel, g Geometry, args ...uint64) Node {
	c := Call{Op: OpAddKernelNode, Kernel: k, Geometry: g, NumArgs: len(args)}
	copy(c.Args[:len(args)], args)
	return t.addNode(at, c).Node
}

// AddCopyNode adds a copy within the current device, or between it and pinned memory.
func (t *Thread) AddCopyNode(at Position, dst, src Ptr, bytes uint64, kind CopyKind) Node {
	return t.addNode(at, Call{Op: OpAddCopyNode, Dst: dst, Src: src, Bytes: bytes, Kind: kind}).Node
}

// AddMemsetNode adds the filling of device memory with a byte.
func (t *Thread) AddMemsetNode(at Position, dst Ptr, v byte, bytes uint64) Node {
	return t.addNode(at, Call{Op: OpAddMemsetNode, Dst: dst, Byte: v, Bytes: bytes}).Node
}

// AddHostNode adds the [HostTask] at task.
func (t *Thread) AddHostNode(at Position, task Ptr) Node {
	return t.addNode(at, Call{Op: OpAddHostNode, Dst: task}).Node
}

// AddEmptyNode adds a node that only passes on its edges.
func (t *Thread) AddEmptyNode(at Position) Node { return t.addNode(at, Call{Op: OpAddEmptyNode}).Node }

// AddChildNode adds a copy of another graph as one node.
func (t *Thread) AddChildNode(at Position, child Graph) Node {
	return t.addNode(at, Call{Op: OpAddChildNode, Child: child}).Node
}

// AddMallocNode adds an allocation. Its address is fixed now, and each launch puts memory there, which lives
// until a node or a call frees it.
func (t *Thread) AddMallocNode(at Position, device int, bytes uint64) (Node, Ptr) {
	c := t.addNode(at, Call{Op: OpAddMallocNode, Device: device, Bytes: bytes})
	return c.Node, c.Dst
}

// AddFreeNode adds the freeing of what a node allocates.
func (t *Thread) AddFreeNode(at Position, p Ptr) Node {
	return t.addNode(at, Call{Op: OpAddFreeNode, Dst: p}).Node
}

// AddEdge puts a node that exists after one more node.
func (t *Thread) AddEdge(at Position, n Node) { t.addNode(at, Call{Op: OpAddEdge, Node: n}) }

// NodeSetEnabled turns a kernel, copy or memset of an instance on or off, for later launches. A node that is off
// keeps its edges.
func (t *Thread) NodeSetEnabled(x GraphExec, n Node, enabled bool) {
	c := Call{Op: OpNodeSetEnabled, Exec: x, Node: n}
	if enabled {
		c.Value = 1
	}
	t.do(c)
}

// GraphExecUpdate gives an instance the work of a graph of the same shape, for later launches.
func (t *Thread) GraphExecUpdate(x GraphExec, g Graph) {
	t.do(Call{Op: OpGraphExecUpdate, Exec: x, Graph: g})
}
