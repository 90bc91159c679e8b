// Package interconnect knows how a node's devices are connected, and judges the routes that were measured between them.
package interconnect

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// Topology is where a node's devices sit, as far as the kernel shows it.
type Topology struct {
	places map[int]*place
	// virtual is set in a virtual machine, whose PCI tree need not be the real one.
	virtual bool
}

// place is the position of one device.
type place struct {
	hipc.Device
	// chain holds the root complex, then each bridge down to the device. It is nil if sysfs lacks the device.
	chain []string
	// numaNode is -1 if it is unknown.
	numaNode int
	// slot is the narrowest and slowest that the links on the way to the device can do.
	slot string
	// kfdNode is the number of an AMD device's folder in the compute driver, and xgmi describes its links by the
	// numbers of their other ends.
	kfdNode uint64
	xgmi    map[uint64]string
}

// ReadTopology finds the places of devices.
func ReadTopology(devices []hipc.Device) *Topology {
	sys := sysfs.Path("/sys")
	t := &Topology{places: map[int]*place{}}
	t.virtual = strings.Contains(sysfs.Text(sysfs.Path("/proc/cpuinfo")), " hypervisor")
	kfdDirs := map[string]string{}
	for _, node := range sysfs.KFDNodes(sys) {
		kfdDirs[node.Address] = node.Dir
	}
	for _, d := range devices {
		p := &place{Device: d, numaNode: -1}
		if dir, err := sysfs.PCIDevice(sys, d.PCI); err == nil {
			p.readPCI(dir)
		}
		if dir, listed := kfdDirs[d.PCI]; listed {
			p.readKFD(dir)
		}
		t.places[d.Index] = p
	}
	return t
}

var pciFolder = regexp.MustCompile(`^(pci)?[0-9a-f]+:[0-9a-f]{2}(:[0-9a-f]{2}\.\d)?$`)

func (p *place) readPCI(dir string) {
	if node, ok := sysfs.Number(dir, "numa_node"); ok {
		p.numaNode = int(node)
	}
	var width, speed float64
	for ; pciFolder.MatchString(filepath.Base(dir)); dir = filepath.Dir(dir) {
		p.chain = append([]string{filepath.Base(dir)}, p.chain...)
		width = leastKnown(width, dir, "max_link_width")
		speed = leastKnown(speed, dir, "max_link_speed")
	}
	if width > 0 && speed > 0 {
		p.slot = fmt.Sprintf("%g GT/s x%g", speed, width)
	}
}

// leastKnown returns the lesser of a number and the one in a file, where 0 stands for none.
func leastKnown(least float64, dir, file string) float64 {
	if value, _ := sysfs.Number(dir, file); value > 0 && (least == 0 || value < least) {
		return value
	}
	return least
}

// kfdLinkXGMI is CRAT_IOLINK_TYPE_XGMI, in the kernel's kfd_crat.h.
const kfdLinkXGMI = 11

func (p *place) readKFD(dir string) {
	p.kfdNode, _ = strconv.ParseUint(filepath.Base(dir), 10, 64)
	p.xgmi = map[uint64]string{}
	for _, file := range sysfs.Glob(dir, "*_links/*/properties") {
		// The weight grows with the hops, and the bandwidth with the links that join the two, as on MI250.
		if link := sysfs.Pairs(file); link["type"] == kfdLinkXGMI {
			p.xgmi[link["node_to"]] = fmt.Sprintf("weight %d, %d MB/s", link["weight"], link["max_bandwidth"])
		}
	}
}

// NUMANode returns the NUMA node that a device hangs on, or -1.
func (t *Topology) NUMANode(device int) int { return t.places[device].numaNode }

// HostRoute describes the routes between a device and the host. Local says whether the host's buffers are known to be
// on the device's own NUMA node.
func (t *Topology) HostRoute(device int, local bool) report.Route {
	p := t.places[device]
	return report.Route{
		Path:   report.PathHost,
		Class:  display.Join(", ", "host", p.model(), p.slot, display.Plural(max(len(p.chain)-2, 0), "bridge")),
		Direct: true,
		Firm:   local && p.chain != nil && !t.virtual,
	}
}

// PeerRoute describes the route from one device to another. Link is nil if they cannot address each other.
func (t *Topology) PeerRoute(from, to int, link *hipc.PeerLink) report.Route {
	a := t.places[from]
	b := t.places[to]
	route := report.Route{Direct: link != nil, Firm: true}
	var detail string
	xgmi, onXGMI := a.xgmi[b.kfdNode]
	switch {
	case a.PCI == "":
		route.Path = report.PathEmulated
		route.Firm = false
	case sysfs.Card(a.PCI) == sysfs.Card(b.PCI):
		route.Path = report.PathPackage
		route.Firm = false // Partitions are nearer to some of each other than to others, and nothing says to which.
	case onXGMI:
		route.Path = report.PathXGMI
		detail = xgmi
	case link != nil && link.Atomics && strings.HasPrefix(a.Arch, "sm_"):
		route.Path = report.PathNVLink
		detail = fmt.Sprint("rank ", link.Rank)
	case t.virtual || len(a.chain) <= 2 || len(b.chain) <= 2:
		route.Path = report.PathPCIe
		route.Firm = false
	default:
		route.Path, detail = pciePath(a, b)
	}
	if link == nil {
		detail = display.Join(", ", detail, "through the host")
		route.Firm = false // The host's own memory and processors set the pace.
	}
	route.Class = display.Join(", ", string(route.Path), detail, between(a.model(), b.model()))
	return route
}

func pciePath(a, b *place) (report.Path, string) {
	shared := 0
	for shared < min(len(a.chain), len(b.chain)) && a.chain[shared] == b.chain[shared] {
		shared++
	}
	bridges := len(a.chain) + len(b.chain) - 2*max(shared, 1) - 2
	detail := display.Join(", ", display.Plural(bridges, "bridge"), between(a.slot, b.slot))
	switch {
	case shared > 1:
		return report.PathSwitch, detail
	case shared == 1:
		return report.PathProcessor, detail
	case a.numaNode == b.numaNode:
		return report.PathProcessor, detail + ", two root complexes"
	}
	return report.PathNUMA, detail + ", distance " + numaDistance(a.numaNode, b.numaNode)
}

// numaDistance tells the quarters of one processor from another processor.
func numaDistance(from, to int) string {
	distances := strings.Fields(sysfs.Text(numaDir(from), "distance"))
	if to < 0 || to >= len(distances) {
		return "unknown"
	}
	return distances[to]
}

func numaDir(node int) string { return sysfs.Path(fmt.Sprint("/sys/devices/system/node/node", node)) }

func (p *place) model() string { return fmt.Sprintf("%s of %d units", p.Name, p.Units) }

// between words something that each end of a route has.
func between(from, to string) string {
	if from == to {
		return from
	}
	return from + " to " + to
}
