package simnode

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A Fabric is a GPU's NVLinks or xGMI links.
type Fabric struct {
	// Group is equal for the GPUs that are joined, and 0 for one that is joined to none.
	Group int
	// Switched is set if the links lead to NVSwitches. State, Status and HealthMask are then NVML's.
	Switched           bool
	State              uint8
	Status, HealthMask uint32
	Links              []FabricLink
	// Width and Speed are AMD's, for all links.
	Width, Speed uint16
}

// A FabricLink is one link.
type FabricLink struct {
	Down, Asleep, HalfSpeed bool
	// Counters holds NVML's fields of errors by their numbers.
	Counters map[uint32]uint64
}

// Join connects the GPUs by NVLink or xGMI, in groups of a size, and returns the node. Eight or more of NVIDIA's are
// joined by switches. A GPU that is left over has its links down, as a card without a bridge has.
func (n *Node) Join(size int) *Node {
	links := 7
	if n.NVIDIA {
		links = 18
	}
	for i := range n.GPUs {
		fabric := Fabric{Group: 1 + i/size, Width: 16, Speed: 32}
		leftOver := i >= len(n.GPUs)/size*size
		fabric.Links = slices.Repeat([]FabricLink{{Down: leftOver}}, links)
		if leftOver {
			fabric.Group = 0
		}
		if n.NVIDIA && size >= 8 {
			fabric.Switched = true
			fabric.State = nvml.GPU_FABRIC_STATE_COMPLETED
			fabric.HealthMask = 0x1aa // No trouble, and the right configuration.
		}
		n.GPUs[i].Fabric = fabric
	}
	return n
}

// linkField is [GPU.field] for NVLink. Blackwell has other counters than the chips before it.
func (g *GPU) linkField(id, number uint32) (value uint64, supported bool) {
	if id == nvml.FI_DEV_NVLINK_LINK_COUNT {
		return uint64(len(g.Fabric.Links)), true
	}
	if int(number) >= len(g.Fabric.Links) {
		return 0, false
	}
	link := &g.Fabric.Links[number]
	major, _ := g.capability()
	switch {
	case id == nvml.FI_DEV_NVLINK_GET_STATE:
		return uint64(oneIf(!link.Down) + oneIf(link.Asleep)), true
	case id == nvml.FI_DEV_NVLINK_GET_SPEED:
		return 26562 >> oneIf(link.HalfSpeed), !link.Down
	case id >= nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY && id <= nvml.FI_DEV_NVLINK_ERROR_DL_CRC:
		return link.Counters[id], major < 10
	case id >= nvml.FI_DEV_NVLINK_COUNT_XMIT_PACKETS && id <= nvml.FI_DEV_NVLINK_COUNT_SYMBOL_BER:
		return link.Counters[id], major >= 10
	}
	return 0, false
}

func fabricInfo(g *GPU, a *args) uint64 {
	info := at[nvml.GpuFabricInfo_v2](a[1])
	if info.Version != uint32(unsafe.Sizeof(*info))|2<<24 {
		return uint64(nvml.ERROR_ARGUMENT_VERSION_MISMATCH)
	}
	info.State = g.Fabric.State
	info.Status = g.Fabric.Status
	info.HealthMask = g.Fabric.HealthMask
	return 0
}

// putXGMI fills in version 1.7 of gpu_metrics. The first of its eight links is disabled.
func (g *GPU) putXGMI(put func(offset int, value any)) {
	for i, link := range g.Fabric.Links {
		put(72, [2]uint16{g.Fabric.Width, g.Fabric.Speed})
		put(266+2*i, uint16(oneIf(!link.Down)))
	}
}

// TwoSockets hangs the second half of the GPUs on a second processor, and returns the node.
func (n *Node) TwoSockets() *Node {
	for i := len(n.GPUs) / 2; i < len(n.GPUs); i++ {
		n.GPUs[i].Socket = 1
	}
	return n
}

func (g *GPU) joinedTo(other *GPU) bool {
	return g.Fabric.Group != 0 && g.Fabric.Group == other.Fabric.Group
}

// addXGMI lists, in the folder of one of a GPU's nodes, the nodes that xGMI leads to.
func (t tree) addXGMI(n *Node, dir string, g *GPU) {
	number := 0
	for _, place := range n.listed() {
		other := &n.GPUs[place]
		for range other.Partitions {
			number++
			if other != g && g.joinedTo(other) {
				t.set(fmt.Sprintf("%s/io_links/%d/properties", dir, number),
					fmt.Sprintf("type 11\nnode_to %d\nweight 15\nmax_bandwidth 64000", number))
			}
		}
	}
}
