package hipc

import "time"

// Handles are the runtime's own and mean nothing outside it.
type (
	// Stream is an ordered queue of device work.
	Stream uintptr
	// Event marks a point in a stream.
	Event uintptr
	// Pool is a stream-ordered allocator. Zero is the current device's default pool.
	Pool uintptr
	// Module is loaded code. It belongs to the device that was current when it was loaded.
	Module uintptr
	// Graph is captured work.
	Graph uintptr
	// GraphExec is a graph that is ready to launch.
	GraphExec uintptr
	// Node is one piece of work in a graph.
	Node uintptr
	// Physical is device memory that has no address until it is mapped.
	Physical uintptr
)

// The two streams that always exist.
const (
	NullStream      Stream = 0
	PerThreadStream Stream = 2
)

// Kernel is a function in a loaded module.
type Kernel struct {
	Name   string
	Handle uintptr
	// Registered is set for a kernel of a registered binary, which is launched through the runtime API.
	Registered bool
}

// Dim is an extent in two dimensions. Both are at least 1.
type Dim struct{ X, Y uint32 }

// Count is the number of points in the extent.
func (d Dim) Count() uint64 { return uint64(d.X) * uint64(d.Y) }

// Geometry is the shape of a launch.
type Geometry struct {
	// Grid counts blocks, and Block the threads in each.
	Grid, Block Dim
	// Cluster is the number of blocks in a cluster, along X. Zero is a launch without clusters.
	Cluster uint32
	// GridZ and BlockZ are the third dimensions, where zero means one.
	GridZ, BlockZ uint32
	// SharedBytes is the dynamic shared memory of each block.
	SharedBytes uint32
}

// Linear is a one-dimensional geometry.
func Linear(blocks, threads uint32) Geometry {
	return Geometry{Grid: Dim{blocks, 1}, Block: Dim{threads, 1}}
}

// MaxArgs is the most parameters that a kernel takes. Each is a 64-bit word.
const MaxArgs = 12

// CopyKind is the direction of a copy. The first four have the values of hipMemcpyKind.
type CopyKind uint8

// The directions.
const (
	HostToHost CopyKind = iota
	HostToDevice
	DeviceToHost
	DeviceToDevice
	// PeerToPeer goes from [Call.SrcDevice] to [Call.Device].
	PeerToPeer
)

func (k CopyKind) String() string {
	return [...]string{"host-to-host", "host-to-device", "device-to-host", "device-to-device", "peer-to-peer"}[k]
}

// Rows repeats a copy at equal distances.
type Rows struct {
	Count uint64
	// DstPitch and SrcPitch are the distances in bytes from the start of one row to that of the next.
	DstPitch, SrcPitch uint64
}

// Flags of streams and events, and capture modes, with the values that HIP and CUDA share.
const (
	StreamBlocking    uint32 = 0
	StreamNonBlocking uint32 = 1

	EventDefault       uint32 = 0
	EventBlockingSync  uint32 = 1
	EventDisableTiming uint32 = 2
	// EventInterprocess goes with EventDisableTiming.
	EventInterprocess uint32 = 4

	CaptureGlobal      uint32 = 0
	CaptureThreadLocal uint32 = 1
	CaptureRelaxed     uint32 = 2
)

// HostTask is the work of a host function: it sleeps, copies Bytes from Src to Dst in host memory and,
// if Counter is set, increments that 64-bit word atomically and stores the new value in Stamp. It must
// lie outside the Go heap until it has run.
type HostTask struct {
	Delay    time.Duration
	Dst, Src Ptr
	Bytes    uint64
	Counter  Ptr
	Stamp    uint64
	// Began is what the counter held when the task started.
	Began uint64
}

// Call is one runtime call. Each [Op] lists the fields that it reads and, after an arrow, those it sets.
// A call has no reference into its caller's buffers, so a copy of it can be carried out later.
type Call struct {
	Op    Op
	Kind  CopyKind
	Byte  byte
	Done  bool
	Flags uint32
	Value uint32

	Priority, LowPriority int

	Device, SrcDevice int
	Stream            Stream
	Event, EndEvent   Event
	Pool              Pool
	Module            Module
	Graph, Child      Graph
	// After is the node that Node follows, or zero.
	Node, After Node
	Physical    Physical
	Exec        GraphExec

	Dst, Src     Ptr
	Bytes, Total uint64
	Elapsed      time.Duration
	Rows         Rows

	Image  *Image
	Gemm   *Gemm
	Kernel *Kernel
	Comm   *Comm
	Geometry
	NumArgs int
	Args    [MaxArgs]uint64
}
