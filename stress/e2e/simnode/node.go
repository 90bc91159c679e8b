// Package simnode simulates a machine with GPUs, for tests that drive the real program.
//
// A test describes a [Node], and [Node.Install] returns the environment in which the program finds it: stand-ins
// for the HIP runtime, the CUDA driver and NVML, and a tree that stands for /sys, /proc and /dev. Kernels really
// run, on the emulator, so every check is made. The node knows nothing of those checks: it only behaves as the
// vendors' documentation and source say that such hardware does.
//
//	node := simnode.H100(8)
//	node.GPUs[3].PowerCap = 300
//	node.UnderLoad(func(n *simnode.Node) { n.GPUs[5].Xids = []uint64{79} })
//	command.Env = append(os.Environ(), node.Install(t)...)
//
// The program has to be the test's own binary, and to call [Attach] first. For a new kind of trouble, add a field
// to [GPU], and act on it in runtime.go, nvml.go or tree.go.
package simnode

import (
	"fmt"
	"time"
)

// A Node is the state of a machine at one time.
type Node struct {
	// NVIDIA is set for a node with CUDA and NVML. Any other has HIP and amdgpu.
	NVIDIA bool
	GPUs   []GPU
	// KernelLog is what /dev/kmsg holds. The node has been up for [Uptime].
	KernelLog []LogLine
	// Container hides the kernel log and other processes. Virtual hides the bridges above the GPUs.
	Container, Virtual bool

	// AMDBeside adds one GPU of AMD's to the lists of a node of NVIDIA's: an "APU" or a "card".
	AMDBeside string

	// StartError is what the runtime answers when it is started, and StartTime how long it takes to.
	StartError int
	StartTime  time.Duration
	// NoNVML takes the library away. NVMLError is what it answers when it is started.
	NoNVML    bool
	NVMLError int
	// Abort, unless it is empty, is printed by each process that then calls the runtime, before it aborts.
	Abort string

	// Routes holds what is wrong with the ways between the GPUs. PeersAcrossSockets is set for processors that pass
	// the traffic between GPUs on to each other.
	Routes             []RouteTrouble
	PeersAcrossSockets bool

	later []stage
}

// Uptime is how long every node has been up.
const Uptime = 72 * time.Hour

// A LogLine is a message of the kernel's.
type LogLine struct {
	Age  time.Duration
	Text string
}

// A GPU is one card or module. Temperatures are in °C, and power is in watts.
type GPU struct {
	Name, Arch string
	DeviceID   uint16
	// Bus gives the GPU its PCI address and its UUID.
	Bus int
	// Units is far below the real chip's, so that the emulator has little to do.
	Units int
	// Memory, Cache and SharedMemory are in bytes. Cache is the last level. SharedMemory is what an integrated GPU
	// may take from the host, beside Memory.
	Memory, Cache, SharedMemory uint64
	Integrated                  bool
	// Coherent is set for an NVIDIA GPU that is joined to its host by NVLink-C2C.
	Coherent bool
	// Partitions is the number of devices that the runtime makes of the GPU.
	Partitions int
	// Consumer is set for a GeForce or a Radeon, which has display connectors and no FRU data.
	Consumer bool
	VBIOS    string

	Temperature, MemoryTemperature, TemperatureLimit float64
	Power, PowerCap, DefaultPowerCap                 float64
	Throttle                                         Throttle
	// Clock is in MHz.
	Clock uint32
	// Idle is set for an NVIDIA GPU that is in a state that saves power.
	Idle bool
	// NoSensors fails every read of a sensor or a counter.
	NoSensors bool

	// Link is the state of the PCIe link, and Card and Slot are the best that its two ends can do.
	Link, Card, Slot Link
	Replays          uint64
	// LinkLevels is set for an AMD GPU whose firmware slows the link when it is idle.
	LinkLevels bool
	// AER counts the errors that the card's end of the link has reported, and SlotAER those of the other end.
	AER, SlotAER AER
	// MetricsVersion is the minor version of AMD's gpu_metrics table.
	MetricsVersion byte
	// OldBrakeTicks is how long an MI300 was held by a power brake that has since let go.
	OldBrakeTicks uint32

	ECC bool
	// Errors has AMD's blocks, such as "umc", or NVIDIA's "dram" and "sram".
	Errors map[string]Errors
	// Pages holds a letter for each bad page on AMD: R for retired, P for pending and F for failed.
	Pages string
	// These are NVIDIA's.
	RemappedRows                                        uint32
	RemapPending, RemapFailed, RepairPending            bool
	Unrepairable, SRAMThresholdExceeded, CorruptInfoROM bool
	RecoveryAction                                      uint64
	Xids                                                []uint64
	// KFDEvents are lines of AMD's compute driver, such as "3 1 RAS error". FatalEvents is its whole hive's count.
	KFDEvents   []string
	FatalEvents uint64

	// Job is the id of another process that computes on the GPU, and Desktop that of one that draws on it.
	Job, Desktop int
	UsedMemory   uint64
	Load         int

	// Driver is the kernel driver that has taken the device, if any. The runtime lists only its own driver's.
	Driver string
	// Withheld is set for a GPU that the container was not given, and OffBus for one that no longer answers.
	Withheld, OffBus bool
	// Unstarted is set for a GPU that the driver has taken, and then failed to start.
	Unstarted bool

	// Socket is the processor that the GPU hangs on: 0 or 1.
	Socket       int
	Fabric       Fabric
	NoPeerAccess bool
	ComputeMode  uint32

	// KernelTime is added to each launch.
	KernelTime time.Duration
	// LaunchError is what a launch answers.
	LaunchError int
	// Corrupts flips a bit in each large copy to the host.
	Corrupts bool
	// ReachableUnits, unless it is 0, keeps blocks off the other units, as a mask of compute units does.
	ReachableUnits int
}

// Throttle is what holds a GPU's clocks down.
type Throttle int

// The reasons.
const (
	PowerCapped Throttle = iota
	SoftwareThermal
	HardwareThermal
	PowerBrake
)

// A Link is a PCIe link's number of lanes, and its speed in GT/s.
type Link struct {
	Width int
	Speed float64
}

// AER holds the counts of PCIe's advanced error reporting.
type AER struct{ Correctable, NonFatal, Fatal uint64 }

// Errors are the ECC counts of one block.
type Errors struct {
	Correctable, Uncorrectable, Deferred uint64
	// Unreadable is set while the driver cannot query the block.
	Unreadable bool
}

// Address is the GPU's PCI address.
func (g *GPU) Address() string { return g.partitionAddress(0) }

func (g *GPU) partitionAddress(partition int) string {
	return fmt.Sprintf("0000:%02x:00.%d", g.Bus, partition)
}

// Serial is the board's serial number.
func (g *GPU) Serial() string { return fmt.Sprintf("69240000%04d", g.Bus) }

func (n *Node) driver() string {
	if n.NVIDIA {
		return "nvidia"
	}
	return "amdgpu"
}

// listed returns the places in GPUs of those that the driver's libraries show.
func (n *Node) listed() []int {
	var places []int
	for i := range n.GPUs {
		if n.GPUs[i].Driver == n.driver() && !n.GPUs[i].Withheld && !n.GPUs[i].Unstarted {
			places = append(places, i)
		}
	}
	return places
}

// Each changes every GPU, and returns the node.
func (n *Node) Each(change func(*GPU)) *Node {
	for i := range n.GPUs {
		change(&n.GPUs[i])
	}
	return n
}

// Log adds a line to the kernel log.
func (n *Node) Log(age time.Duration, format string, args ...any) {
	n.KernelLog = append(n.KernelLog, LogLine{Age: age, Text: fmt.Sprintf(format, args...)})
}
