package cluster

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// The launch that fills the chip has clusters of so many blocks, which all receive the tile.
const fillClusterBlocks = 4

var widestTileBytes = tileElements * slices.Max(widths[:])

func fillBlocks(s *workload.Setup, d *hipc.Device) uint64 {
	return s.FillBlocks(d, widestTileBytes) / fillClusterBlocks * fillClusterBlocks
}

// replicaBytes is the most that this launch writes.
func replicaBytes(s *workload.Setup, d *hipc.Device) uint64 {
	return fillBlocks(s, d) * widestTileBytes
}

// fillingCase is the broadcast whose turn it is to fill the chip.
func (k *cluster) fillingCase() *clusterCase {
	return &k.cases[broadcastShape*len(widths)+(k.Index+int(k.Iteration))%len(widths)]
}

// fill repeats a case's load on the whole chip. The model is the tile that the case's own first block wrote.
func (k *cluster) fill(c *clusterCase) {
	const everyBlock, noRanks, noGuards = 1<<fillClusterBlocks - 1, 0, 0
	blocks := fillBlocks(k.Setup, &k.Device)
	geometry := hipc.Linear(uint32(blocks), tileElements)
	kernel := c.portable
	// The runtime may have refused clusters of this size, and not smaller ones.
	if c.native != nil && !k.refused {
		kernel = c.native
		geometry.Cluster = fillClusterBlocks
	}
	k.Run(kernel, geometry, k.replicas.Device, noRanks, k.in.Device+c.in, everyBlock, uint64(c.sentinel), noGuards)
	k.replicas.QueueCheck(blocks*c.tileBytes(), k.out.Device+c.out, c.tileBytes())
}
