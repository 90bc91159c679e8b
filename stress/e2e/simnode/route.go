package simnode

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"hipstress/hipc"
)

// This file carries data between the GPUs, and between them and the host.

// Host stands for the host at one end of a [RouteTrouble].
const Host = -1

// A RouteTrouble is something wrong with the way from one GPU to another. The ends are places in [Node.GPUs].
type RouteTrouble struct {
	From, To int
	// Speed, unless it is 0, is the share of its usual rate that the route has.
	Speed    float64
	Corrupts bool
}

// Break gives the routes in both directions between two GPUs the same trouble, and returns the node.
func (n *Node) Break(a, b int, trouble RouteTrouble) *Node {
	for _, ends := range [][2]int{{a, b}, {b, a}} {
		trouble.From = ends[0]
		trouble.To = ends[1]
		n.Routes = append(n.Routes, trouble)
	}
	return n
}

// traffic is the state of the links in one process.
var traffic = struct {
	sync.Mutex
	// allocations is in order of address.
	allocations []allocation
	// enabled holds, for each device, the peers that it can address.
	enabled map[int]map[int]bool
	streams map[hipc.Stream]streamState
	events  map[hipc.Event]streamState
	// crossing holds the streams that have data under way from one socket to the other, which share one link.
	crossing map[hipc.Stream]bool
}{
	enabled:  map[int]map[int]bool{},
	streams:  map[hipc.Stream]streamState{},
	events:   map[hipc.Event]streamState{},
	crossing: map[hipc.Stream]bool{},
}

type allocation struct {
	start, bytes uint64
	device       int
}

// streamState counts a stream's work, and holds the time of the latest if that went over a link. The emulator's own
// times follow the load on the machine that runs the test.
type streamState struct {
	stream hipc.Stream
	work   int
	latest time.Duration
}

func allocationAfter(p hipc.Ptr) int {
	at, _ := slices.BinarySearchFunc(traffic.allocations, p, func(a allocation, p hipc.Ptr) int {
		if a.start+a.bytes <= p {
			return -1
		}
		return 1
	})
	return at
}

// owner returns the device whose memory an address is in, or [Host].
func owner(p hipc.Ptr) (device int, found bool) {
	if at := allocationAfter(p); at < len(traffic.allocations) && traffic.allocations[at].start <= p {
		return traffic.allocations[at].device, true
	}
	return Host, false
}

// endsOf returns the devices between which a call moves data. A kernel writes through its first argument.
func endsOf(c *hipc.Call, here int) (from, to int) {
	if c.Op != hipc.OpLaunch {
		from, _ = owner(c.Src)
		to, _ = owner(c.Dst)
		return from, to
	}
	for i, arg := range c.Args[:c.NumArgs] {
		if device, found := owner(arg); found && device != here && i == 0 {
			return here, device
		} else if found && device != here {
			return device, here
		}
	}
	return here, here
}

// admit returns the status of a call that the links refuse, or 0.
func (r *runtime) admit(c *hipc.Call) uint64 {
	const notEnabled, unsupported = 705, 217
	here := r.device()
	traffic.Lock()
	defer traffic.Unlock()
	if traffic.enabled[here] == nil {
		traffic.enabled[here] = map[int]bool{}
	}
	enabled := traffic.enabled[here]
	//exhaustive:ignore // The other calls involve no peer.
	switch c.Op {
	case hipc.OpEnablePeer:
		g := r.devices[here].gpu()
		if !r.canAccess(here, c.Device) {
			return unsupported
		}
		if installed.now().NVIDIA && !g.Fabric.Switched && !enabled[c.Device] && len(enabled) == 8 {
			return uint64(hipc.CodeTooManyPeers)
		}
		enabled[c.Device] = true
	case hipc.OpDisablePeer:
		if !enabled[c.Device] {
			return notEnabled
		}
		delete(enabled, c.Device)
	case hipc.OpLaunch:
		from, to := endsOf(c, here)
		if other := from + to - here; other != here && other != Host && !enabled[other] {
			return uint64(hipc.CodeIllegalAddress)
		}
	}
	return 0
}

// carry follows a call that has succeeded, and gives it the time and the trouble of any link that it uses.
func (r *runtime) carry(c *hipc.Call) {
	if damaged := r.follow(c); damaged != 0 {
		check(r.emulator.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream}))
		*at[byte](damaged) ^= 0x10
	}
}

// follow returns the address of a byte that the call's link corrupts, or 0.
func (r *runtime) follow(c *hipc.Call) (damaged hipc.Ptr) {
	here := r.device()
	traffic.Lock()
	defer traffic.Unlock()
	//exhaustive:ignore // The other calls move no data.
	switch c.Op {
	case hipc.OpMalloc, hipc.OpHostAlloc:
		if c.Op == hipc.OpHostAlloc {
			here = Host
		}
		traffic.allocations = slices.Insert(
			traffic.allocations,
			allocationAfter(c.Dst),
			allocation{c.Dst, c.Bytes, here},
		)
	case hipc.OpFree, hipc.OpHostFree:
		traffic.allocations = slices.DeleteFunc(
			traffic.allocations,
			func(a allocation) bool { return a.start == c.Dst },
		)
	case hipc.OpEventRecord:
		traffic.events[c.Event] = streamState{
			c.Stream,
			traffic.streams[c.Stream].work,
			traffic.streams[c.Stream].latest,
		}
	case hipc.OpEventElapsed:
		start := traffic.events[c.Event]
		if end := traffic.events[c.EndEvent]; end.stream == start.stream && end.work == start.work+1 && end.latest > 0 {
			c.Elapsed = end.latest
		}
	case hipc.OpStreamSync:
		delete(traffic.crossing, c.Stream)
	case hipc.OpCopy, hipc.OpCopyAsync, hipc.OpLaunch, hipc.OpGraphLaunch:
		state := streamState{work: traffic.streams[c.Stream].work + 1}
		if from, to := endsOf(c, here); from != to {
			state.latest, damaged = r.cross(c, from, to)
		}
		traffic.streams[c.Stream] = state
	}
	return damaged
}

// cross returns the time that a call takes on the route between two devices, and a byte that it corrupts.
func (r *runtime) cross(c *hipc.Call, from, to int) (elapsed time.Duration, damaged hipc.Ptr) {
	gigabytesPerSecond := 50.0
	if from != Host && to != Host {
		a := r.devices[from].gpu()
		b := r.devices[to].gpu()
		switch {
		case a == b:
			gigabytesPerSecond = 2000
		case !r.canAccess(from, to):
			gigabytesPerSecond = 20
		case a.joinedTo(b):
			gigabytesPerSecond = 370
		case a.Socket != b.Socket:
			traffic.crossing[c.Stream] = true
			gigabytesPerSecond = 25 / float64(len(traffic.crossing))
		}
	}
	bytes := c.Bytes
	destination := c.Dst
	if c.Op == hipc.OpLaunch {
		bytes = 64 << 10 // Nothing says how much a kernel moves.
		destination = c.Args[0]
	}
	for _, trouble := range installed.now().Routes {
		if trouble.From != r.place(from) || trouble.To != r.place(to) {
			continue
		}
		if trouble.Speed > 0 {
			gigabytesPerSecond *= trouble.Speed
		}
		if trouble.Corrupts && bytes >= 1024 {
			damaged = destination
		}
	}
	return time.Duration(1 + float64(bytes)/gigabytesPerSecond), damaged
}

func (r *runtime) place(device int) int {
	if device == Host {
		return Host
	}
	return r.devices[device].place
}

// canAccess follows the runtimes: a GeForce has no peer access over PCIe, and no other GPU has between sockets unless
// the processors pass such traffic on.
func (r *runtime) canAccess(from, to int) bool {
	a := r.devices[from].gpu()
	b := r.devices[to].gpu()
	node := installed.now()
	switch {
	case from == to || a.NoPeerAccess || b.NoPeerAccess || a.Name != b.Name:
		return false
	case a == b:
		return !node.NVIDIA // MIG instances cannot address each other.
	case a.joinedTo(b):
		return true
	}
	return !a.Consumer && (a.Socket == b.Socket || node.PeersAcrossSockets)
}

func canAccessPeer(a *args) uint64 { return give(a, 0, oneIf(started().canAccess(a.int(1), a.int(2)))) }

// peerAttribute makes the function that describes a link. Atomics is the vendor's number for that attribute, and the
// only other that it knows is the rank.
func peerAttribute(atomics int) function {
	return func(a *args) uint64 {
		r := started()
		from := r.devices[a.int(2)].gpu()
		to := r.devices[a.int(3)].gpu()
		return give(a, 0, oneIf(a.int(1) == atomics && (from == to || from.joinedTo(to))))
	}
}

func disablePeer(peer int) uint64 { return do(&hipc.Call{Op: hipc.OpDisablePeer, Device: peer}) }

// CUDA's compute modes.
const (
	ModeProhibited       = 2
	ModeExclusiveProcess = 3
)

// refusesContext returns the status with which a GPU's compute mode refuses this process a context, or 0.
func (g *GPU) refusesContext() uint64 {
	const deviceUnavailable, unknownError = 46, 999
	otherProcess := func(pid int) bool { return pid != os.Getpid() }
	switch {
	case g.ComputeMode == ModeProhibited:
		return unknownError
	case g.ComputeMode == ModeExclusiveProcess && slices.ContainsFunc(g.computeProcesses(), otherProcess):
		return deviceUnavailable
	}
	return 0
}

// addSockets adds the NUMA nodes. All have every processor, since the machine that runs the test may have few.
func (t tree) addSockets(n *Node) {
	for _, g := range n.GPUs {
		dir := filepath.Join("sys/devices/system/node", "node"+strconv.Itoa(g.Socket))
		t.set(dir+"/cpulist", "0-1023")
		t.set(dir+"/distance", []string{"10 32", "32 10"}[g.Socket])
	}
}
