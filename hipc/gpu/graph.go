package gpu

import "hipstress/hipc"

// addNode calls a function that takes a graph, a list of nodes to follow, and then args.
func (b *backend) addNode(f function, c *hipc.Call, args ...uint64) (err error) {
	var p pins
	defer p.Unpin()
	all := []uint64{uint64(c.Graph), 0, 0}
	if c.After != 0 {
		all = []uint64{uint64(c.Graph), pin(&p, new(c.After)), 1}
	}
	c.Node, err = get[hipc.Node](b, f, append(all, args...)...)
	return err
}

func (b *backend) addKernelNode(c *hipc.Call) error {
	var p pins
	defer p.Unpin()
	args := new(c.Args)
	addresses := new([hipc.MaxArgs]uint64)
	for i := range args {
		addresses[i] = pin(&p, &args[i])
	}
	params := pin(&p, addresses)
	grid := [3]uint32{c.Grid.X, c.Grid.Y, max(c.GridZ, 1)}
	block := [3]uint32{c.Block.X, c.Block.Y, max(c.BlockZ, 1)}
	kernel := c.Kernel.Handle
	if b.contexts {
		node := cudaKernelNode{Kernel: kernel, Grid: grid, Block: block, SharedBytes: c.SharedBytes, Params: params}
		return b.addNode(fnAddKernelNode, c, pin(&p, &node))
	}
	node := hipKernelNode{Kernel: kernel, Grid: grid, Block: block, SharedBytes: c.SharedBytes, Params: params}
	return b.addNode(fnAddKernelNode, c, pin(&p, &node))
}

func (b *backend) addCopyNode(c *hipc.Call) error {
	if !b.contexts {
		return b.addNode(fnAddCopyNode, c, c.Dst, c.Src, c.Bytes, uint64(c.Kind))
	}
	context, err := get[uint64](b, fnGetContext)
	if err != nil {
		return err
	}
	var p pins
	defer p.Unpin()
	node := cudaCopy3D{
		Src:    cudaSide3D{MemoryType: cudaUnifiedMemory, Address: c.Src},
		Dst:    cudaSide3D{MemoryType: cudaUnifiedMemory, Address: c.Dst},
		Width:  c.Bytes,
		Height: 1,
		Depth:  1,
	}
	return b.addNode(fnAddCopyNode, c, pin(&p, &node), context)
}

func (b *backend) addMemsetNode(c *hipc.Call) error {
	var p pins
	defer p.Unpin()
	if !b.contexts {
		node := hipMemsetNode{Address: c.Dst, Value: uint32(c.Byte), ElementSize: 1, Width: c.Bytes, Height: 1}
		return b.addNode(fnAddMemsetNode, c, pin(&p, &node), 0)
	}
	context, err := get[uint64](b, fnGetContext)
	if err != nil {
		return err
	}
	node := cudaMemsetNode{Address: c.Dst, Value: uint32(c.Byte), ElementSize: 1, Width: c.Bytes, Height: 1}
	return b.addNode(fnAddMemsetNode, c, pin(&p, &node), context)
}

func (b *backend) addHostNode(c *hipc.Call) error {
	var p pins
	defer p.Unpin()
	return b.addNode(fnAddHostNode, c, pin(&p, &hostNode{Function: hostTaskFunction(), Data: c.Dst}))
}

func (b *backend) addMallocNode(c *hipc.Call) error {
	var p pins
	defer p.Unpin()
	pool := poolProperties{AllocationType: allocationPinned, LocationType: locationDevice, Device: int32(c.Device)}
	node := &mallocNode{Pool: pool, Bytes: c.Bytes}
	err := b.addNode(fnAddMallocNode, c, pin(&p, node))
	c.Dst = node.Address
	return err
}

func (b *backend) addEdge(c *hipc.Call) error {
	var p pins
	defer p.Unpin()
	return b.run(fnAddEdge, uint64(c.Graph), pin(&p, new(c.After)), pin(&p, new(c.Node)), 1)
}
