package trace

import (
	"fmt"
	"strings"
)

// This file holds what rocprofv3's three formats have in common.

// rocprofTraits returns the traits of one of rocprofv3's formats.
func rocprofTraits(format Format) Traits {
	return Traits{
		Format: format,
		Clock:  BootClock,
		Grid:   GridInThreads,
		Options: [NumKinds]string{
			Kernel: "--kernel-trace",
			Copy:   "--memory-copy-trace",
			Memset: "--kernel-trace",
			Call:   "--hip-runtime-trace",
			Marker: "--marker-trace",
		},
		RuntimeKernels:       true,
		SplitsCopies:         true,
		MergesBuiltinStreams: true,
		FilePerProcess:       true,
		InheritsRangeIDs:     true,
		Pauses:               true,
	}
}

// rocprofCounterTraits are those of the dispatches that come with counters in CSV or JSON, which are a trace of
// their own.
func rocprofCounterTraits() Traits {
	traits := rocprofTraits("rocprofv3 counters")
	traits.CannotShow = allButKernels
	return traits
}

const (
	hostFields   = HasThread | HasCorrelation | HasTime
	kernelFields = hostFields | HasStream | HasGeometry | HasAxes | HasShared | HasScratch | HasDispatch
	copyFields   = hostFields | HasStream | HasSize

	// amdSharedStep is the unit in which a CU hands out its shared memory. Some of the formats round sizes up to it.
	amdSharedStep = 512
)

// amdKernel makes the shape of a dispatch. Its name ends in ".kd" where rocprofv3 gives the raw symbol.
func amdKernel(name string, grid, block [3]uint32) Shape {
	return Shape{Kind: Kernel, Name: strings.TrimSuffix(name, ".kd"), Grid: grid, Block: block}
}

// amdCopy makes the shape of a copy such as MEMORY_COPY_HOST_TO_DEVICE, and picks its device from its two agents.
func amdCopy(operation string, bytes uint64, src, dst int32) (Shape, int32) {
	name := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(operation), "memory_copy_"), "_", "-")
	device := int32(NoDevice)
	switch {
	case name == "host-to-device", name == "device-to-device" && src == dst:
		device = dst
	case name == "device-to-host":
		device = src
	case name == "device-to-device":
		name = "peer-to-peer"
	}
	return Shape{Kind: Copy, Name: name, Bytes: bytes}, device
}

// amdDomain says what the records of a tracing domain are, if they are of any use.
func amdDomain(domain string) (kind Kind, useful bool) {
	domain = strings.ToUpper(domain)
	switch {
	case strings.HasPrefix(domain, "HIP_RUNTIME_API"):
		return Call, true
	case strings.HasPrefix(domain, "MARKER_CORE"):
		return Marker, true
	default:
		return 0, false
	}
}

// withCounters returns the traces of one process. A run that collected only counters has just the second.
func withCounters(traced, counted *Trace) []*Trace {
	counted.Traits = rocprofCounterTraits()
	counted.SharedStep = traced.SharedStep
	counted.Addresses = traced.Addresses
	switch {
	case !counted.Covers[Kernel]:
		return []*Trace{traced}
	case len(traced.Records) == 0:
		return []*Trace{counted}
	default:
		return []*Trace{traced, counted}
	}
}

// addAgent notes a GPU's address. A location is the bus, then five bits of device and three of function.
func (t *Trace) addAgent(agent int32, gpu bool, domain, location int64) {
	if t.Addresses == nil {
		t.Addresses = map[int32]string{}
	}
	t.Addresses[agent] = ""
	if gpu {
		t.Addresses[agent] = fmt.Sprintf("%04x:%02x:%02x", domain, location>>8&0xff, location>>3&0x1f)
	}
}
