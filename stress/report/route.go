package report

// LinksWorkload is the name of the workload that measures routes.
const LinksWorkload = "links"

// HostEnd stands for the host's memory at one end of a [Route].
const HostEnd = -1

// Route is the way that data takes in one direction: from a device to another, or between a device and the host.
type Route struct {
	Phase string `json:"phase"`
	// From and To are the indexes of devices, or -1 for the host.
	From int  `json:"from"`
	To   int  `json:"to"`
	Path Path `json:"path"`
	// Class is equal for routes that should be equally fast.
	Class string `json:"class"`
	// Direct is set if kernels can address the other end. Otherwise copies go through the host.
	Direct bool `json:"direct"`
	// Crowded is set if other workloads ran meanwhile.
	Crowded bool `json:"crowded,omitempty"`
	// Firm is set if the path is known and nothing else ran, so that a low rate can fail the route.
	Firm bool `json:"firm"`
	// Figures holds the best that each method reached.
	Figures map[Method]Figure `json:"figures"`
}

// Path is the kind of connection that a route goes over.
type Path string

// The paths.
const (
	// PathPackage joins partitions of one GPU.
	PathPackage Path = "package"
	PathNVLink  Path = "nvlink"
	PathXGMI    Path = "xgmi"
	// PathSwitch stays below one PCIe switch, PathProcessor goes through the processor, and PathNUMA also from one
	// NUMA node to another. PathPCIe is one of those, where the machine does not show which.
	PathSwitch    Path = "pcie-switch"
	PathProcessor Path = "pcie-processor"
	PathNUMA      Path = "pcie-numa"
	PathPCIe      Path = "pcie"
	PathHost      Path = "host"
	PathEmulated  Path = "emulated"
)

// IsFabric reports whether the path is a link that is made for GPUs.
func (p Path) IsFabric() bool { return p == PathNVLink || p == PathXGMI }

// Method is a way of moving data over a route.
type Method string

// The methods.
const (
	// MethodCopy is a copy engine, and MethodBothWays the same while the opposite route is busy too.
	MethodCopy     Method = "copy"
	MethodBothWays Method = "both-ways"
	// MethodRead is a kernel at the receiving end, and MethodWrite one at the sending end.
	MethodRead  Method = "read"
	MethodWrite Method = "write"
	// MethodAtomic is additions from a kernel at the sending end.
	MethodAtomic Method = "atomic"
	// MethodLatency is one load after another, from a kernel at the receiving end.
	MethodLatency Method = "latency"
)

// Methods lists the methods.
func Methods() []Method {
	return []Method{MethodCopy, MethodBothWays, MethodRead, MethodWrite, MethodAtomic, MethodLatency}
}

// BandwidthMethods lists the methods whose figure is the bandwidth of a route that has the link to itself.
func BandwidthMethods() []Method { return []Method{MethodCopy, MethodRead, MethodWrite} }

// Unit is the unit of the method's figures.
func (m Method) Unit() string {
	switch m {
	case MethodAtomic:
		return "OP/s"
	case MethodLatency:
		return "s"
	case MethodCopy, MethodBothWays, MethodRead, MethodWrite:
	}
	return "B/s"
}

// Figure is the best of a route's measurements by one method.
type Figure struct {
	// Value is in bytes or atomic operations a second, or for a latency in seconds.
	Value float64 `json:"value"`
	// Alone counts the measurements that were made while all other routes were idle.
	Alone int `json:"alone,omitempty"`
}

// ToHost reports whether one end of the route is the host.
func (r *Route) ToHost() bool { return r.From == HostEnd || r.To == HostEnd }

// PathName is the path of a direct route between devices, and otherwise says what the host's part is.
func (r *Route) PathName() string {
	switch {
	case r.From == HostEnd:
		return "from-host"
	case r.To == HostEnd:
		return "to-host"
	case !r.Direct:
		return "through-host"
	}
	return string(r.Path)
}

// PathNames lists what [Route.PathName] can return.
func PathNames() []string {
	names := []string{"from-host", "to-host", "through-host"}
	for _, path := range []Path{PathNVLink, PathXGMI, PathSwitch, PathProcessor, PathNUMA, PathPCIe, PathEmulated} {
		names = append(names, string(path))
	}
	return names
}

// Subject is the device of a route to or from the host, or else its pair of devices.
func (r *Route) Subject() Subject {
	if r.ToHost() {
		return Subject{Device: max(r.From, r.To)}
	}
	return Subject{Device: r.From, Peer: new(r.To)}
}
