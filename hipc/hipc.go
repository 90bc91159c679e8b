// Package hipc is a HIP-shaped Go API over interchangeable back ends.
//
// Every runtime call is a [Call] handed to a [Doer]. Back ends are Doers, and so are the wrappers
// that add a cross-cutting concern. [Thread] is the typed front that the rest of the program uses.
// The package knows no workload.
package hipc

// A Doer carries out one call. It writes results into the call and keeps no reference to it.
type Doer interface {
	Do(c *Call) error
}

// DoerFunc adapts a function to a [Doer].
type DoerFunc func(c *Call) error

// Do calls f.
func (f DoerFunc) Do(c *Call) error { return f(c) }

// A Backend is a loaded runtime. Loading makes no runtime call, so any call can be the process's
// first. Do is safe for concurrent use, from goroutines that are locked to their OS threads. A thread
// that has not selected a device uses device 0.
type Backend interface {
	Doer
	// Name is "hip", "cuda" or "cpu".
	Name() string
	// System starts the runtime and describes it. Having no device is an error.
	System() (System, error)
}

// System describes a runtime and its visible devices.
type System struct {
	Backend        string   `json:"backend"`
	Library        string   `json:"library,omitempty"`
	RuntimeVersion string   `json:"runtime_version,omitempty"`
	DriverVersion  string   `json:"driver_version,omitempty"`
	Devices        []Device `json:"devices"`
}

// Device describes one device.
type Device struct {
	Index int    `json:"index"`
	Name  string `json:"name"`
	// Arch is the code target without feature suffixes: "gfx942", "sm_90" or "cpu".
	Arch string `json:"arch"`
	UUID string `json:"uuid"`
	// PCI is the address as sysfs spells it: "0000:1b:00.0". The emulator has none.
	PCI         string `json:"pci"`
	MemoryBytes uint64 `json:"memory_bytes"`
	// Units counts SMs or CUs as the runtime does, which on RDNA is in pairs.
	Units    int    `json:"units"`
	WarpSize int    `json:"warp_size"`
	L2Bytes  uint64 `json:"l2_bytes"`
	// Integrated is set where device memory is the host's memory: on the emulator, and on an APU that has
	// little memory set aside for it.
	Integrated bool `json:"integrated"`
	// NoClusters says why cluster launches cannot be used. It is empty where they can.
	NoClusters string `json:"no_clusters,omitempty"`
	// NoPools says why stream-ordered allocation cannot be used. It is empty where it can.
	NoPools string `json:"no_pools,omitempty"`
}

// An Image is a module's code in the form that one device can load.
type Image struct {
	// Code is an AMD code object, or PTX ending in a zero byte. It must outlive the module.
	Code []byte
	// Target is the chip or family that Code is for, such as "gfx942" or "sm_90a".
	Target string
	// Registered names the kernels that [Thread.RegisteredKernel] may find.
	Registered []string
	// Host holds the kernels, by name, as compiled for the emulator.
	Host map[string]HostKernel
}

// A HostKernel is a kernel that runs on the host's processor.
type HostKernel struct {
	// Params is the number of 64-bit words that the kernel takes.
	Params int
	// MaxThreads is the largest block that it can run.
	MaxThreads uint64
	// Run executes blocks [first, last) of a launch, in whole clusters.
	Run func(l *HostLaunch, first, last uint64) error
}

// HostLaunch is what a [HostKernel] needs to know of its launch.
type HostLaunch struct {
	Geometry
	WarpSize int
	// Units is the number of compute units that blocks are dealt to.
	Units int
	Args  []uint64
}
