// Package cluster is the workload that multicasts into the shared memory of a cluster's blocks.
package cluster

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// Workload describes cluster.
var Workload = &workload.Workload{
	Name:      "cluster",
	Summary:   "Multicast a tile into the shared memory of some blocks of a cluster",
	Cases:     caseNames(),
	Options:   []workload.Option{workload.FillOption(32)},
	Unit:      "launches",
	Bench:     workload.Bench{Batch: true, Options: map[string]string{"fill": "0"}},
	Launches:  len(shapes) * len(widths),
	Copies:    2,
	Unchecked: []string{workload.ReplicasKernel},
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		return workload.Need{DevicePerLane: replicaBytes(s, d)}
	},
	Open: open,
}

const (
	// tileElements is the number of elements in a tile, and of threads in a block.
	tileElements = 32
	// lateFlag is set in a block's rank when its load missed the deadline.
	lateFlag = 1 << 31
)

// broadcastShape is an index into shapes.
const broadcastShape = 1

type shape struct {
	name         string
	blocks, mask uint64
	// sentinel is the byte that shared memory starts with.
	sentinel byte
	// guards is 1 if a block also writes out a tile's worth of shared memory on each side.
	guards uint64
}

var (
	shapes = [...]shape{
		{name: "single", blocks: 1, mask: 0x1, sentinel: 0xFF},
		broadcastShape: {name: "broadcast", blocks: 2, mask: 0x3, sentinel: 0xFF},
		{name: "partial-mask", blocks: 4, mask: 0x5, sentinel: 0xFF},
		{name: "bounds", blocks: 1, mask: 0x1, sentinel: 0x00, guards: 1},
	}
	widths = [...]uint64{1, 4, 8, 16}
)

func caseNames() []string {
	var names []string
	for _, s := range shapes {
		for _, width := range widths {
			names = append(names, fmt.Sprintf("%s-%dB", s.name, width))
		}
	}
	return names
}

// A clusterCase is one launch, and where its data lies in the lane's buffers.
type clusterCase struct {
	shape
	index int
	// native is nil where the portable kernel has to stand in.
	native, portable *hipc.Kernel
	width            uint64
	in, ranks, out   uint64
}

func (c *clusterCase) tileBytes() uint64  { return tileElements * c.width }
func (c *clusterCase) blockBytes() uint64 { return (1 + 2*c.guards) * c.tileBytes() }

type cluster struct {
	*workload.Lane
	cases   []clusterCase
	in, out workload.Mirror
	want    []byte
	// refused is set once the runtime has refused a cluster launch.
	refused bool
	// replicas is nil if no launch fills the chip.
	replicas *workload.Replicas
}

func open(l *workload.Lane) workload.Runner {
	k := &cluster{Lane: l}
	unusable := l.Target.NoClusters(&l.Device)
	var in, out uint64
	for i := range l.Workload.Cases {
		c := clusterCase{
			shape: shapes[i/len(widths)],
			index: i,
			width: widths[i%len(widths)],
		}
		c.portable = l.Load("cluster", fmt.Sprint("cluster_portable_", c.width))
		if unusable == "" {
			c.native = l.Load("cluster", fmt.Sprint("cluster_load_", c.width))
		} else {
			l.Portable(i, unusable)
		}
		// The ranks end at the 16-byte boundary where the tiles start, and every byte of both is checked.
		c.in = in
		c.out = out + 16
		c.ranks = c.out - 4*c.blocks
		in += c.tileBytes()
		out = c.out + c.blocks*c.blockBytes()
		k.cases = append(k.cases, c)
	}
	k.in = l.NewMirror(in)
	k.out = l.NewMirror(out)
	k.replicas = l.NewReplicas(replicaBytes(l.Setup, &l.Device))
	return k
}

// tile fills a case's input. No byte of it is a sentinel or poison.
func (k *cluster) tile(c *clusterCase, o workload.Origin, tile []byte) {
	key := k.Key(o, uint64(c.index))
	for i := range tile {
		tile[i] = byte(workload.Mix64(key + uint64(i)))
		if tile[i] == 0x00 || tile[i] == 0xFF || tile[i] == workload.Poison {
			tile[i] ^= 0x3C
		}
	}
}

func (k *cluster) Submit() {
	for i := range k.cases {
		c := &k.cases[i]
		k.tile(c, k.Origin, k.in.View()[c.in:][:c.tileBytes()])
	}
	k.Send(k.in)
	k.Clear(k.out, workload.Poison)
	for i := range k.cases {
		k.StartClock()
		k.launch(&k.cases[i])
		k.StopClock(workload.Work{Case: i, Ceiling: workload.QueuedCeiling, Launches: 1})
	}
	k.Fetch(k.out)
	if k.replicas != nil {
		k.fill(k.fillingCase())
	}
}

func (k *cluster) launch(c *clusterCase) {
	g := hipc.Linear(uint32(c.blocks), tileElements)
	args := [...]uint64{
		k.out.Device + c.out,
		k.out.Device + c.ranks,
		k.in.Device + c.in,
		c.mask,
		uint64(c.sentinel),
		c.guards,
	}
	if c.native != nil && k.Err() == nil {
		clustered := g
		clustered.Cluster = uint32(c.blocks)
		k.Run(c.native, clustered, args[:]...)
		// Only a first launch can be unsupported. A later refusal is a fault.
		if k.Iteration > 0 || !workload.RefusesClusters(k.Err()) {
			return
		}
		k.Portable(c.index, "the runtime refused the cluster launch: "+k.TakeErr().Error())
		c.native = nil
		k.refused = true
		k.Tally.Launches--
	}
	k.Run(c.portable, g, args[:]...)
}

func (k *cluster) Check() {
	if !k.SyncAsleep() {
		return
	}
	for i := range k.cases {
		c := &k.cases[i]
		out := workload.Output{Case: i, Kernel: c.portable.Name, Width: int(c.width), Device: k.out.Device + c.out}
		if c.native != nil {
			out.Kernel = c.native.Name
		}
		k.Did(1)
		ranks := hipc.View[uint32](k.out.Host+c.ranks, c.blocks)
		if !k.checkRanks(c, out.Kernel, ranks) {
			continue
		}
		out.Input = &k.in
		out.Value = func(o workload.Origin, element uint64) workload.Bits {
			return workload.BitsOf(k.expect(c, o, ranks, nil)[element*c.width:][:c.width])
		}
		k.want = k.expect(c, k.Origin, ranks, k.want[:0])
		right := k.Compare(&out, k.out.View()[c.out:][:len(k.want)], k.want)
		if right && k.replicas != nil && c == k.fillingCase() {
			k.replicas.Verify(i, out.Kernel, k.want[:c.tileBytes()])
			k.Did(1)
		}
	}
}

// checkRanks demands each rank once. Which block has which is up to the hardware.
func (k *cluster) checkRanks(c *clusterCase, kernel string, ranks []uint32) bool {
	for block, rank := range ranks {
		if uint64(rank) < c.blocks && slices.Index(ranks, rank) == block {
			continue
		}
		var f report.Fault
		if uint64(rank^lateFlag) < c.blocks {
			f = report.NewFault(report.KindHang, "a cluster load never arrived in "+kernel,
				fmt.Sprintf("%s: the block of rank %d gave up waiting for its multicast", kernel, rank^lateFlag))
		} else {
			w := workload.Wrong{
				Element:  uint64(block),
				Of:       c.blocks,
				Expected: workload.Bits{Low: uint64(block)},
				Got:      workload.Bits{Low: uint64(rank)},
			}
			for b, r := range ranks {
				if r != uint32(b) {
					w.Count++
				}
			}
			w.Again = k.ReadAgain(k.out.Device+c.ranks+4*w.Element, 4)
			f = k.Mismatch(&workload.Output{Kernel: kernel, Width: 4}, w)
			f.Details = []string{"The elements are the blocks' ranks in the cluster."}
		}
		k.Failed(c.index, f)
		return false
	}
	return true
}

// expect returns a case's whole output: the tile in the blocks of the mask, and sentinels elsewhere. It reuses the
// storage of want.
func (k *cluster) expect(c *clusterCase, o workload.Origin, ranks []uint32, want []byte) []byte {
	size := int(c.blocks * c.blockBytes())
	want = slices.Grow(want, size)[:size]
	hipc.Fill(want, c.sentinel)
	for block, rank := range ranks {
		if c.mask>>rank&1 == 1 {
			k.tile(c, o, want[uint64(block)*c.blockBytes()+c.guards*c.tileBytes():][:c.tileBytes()])
		}
	}
	return want
}
