package program

import (
	"iter"
	"slices"
)

// Kind is the type of an operation.
type Kind uint8

// The kinds. [Kind.Usage] shows each one's arguments.
const (
	SetDevice Kind = iota
	EnablePeer
	DeviceSync
	StreamCreate
	StreamDestroy
	StreamSync
	StreamPoll
	StreamQuery
	EventCreate
	EventDestroy
	Record
	Wait
	EventSync
	EventPoll
	EventQuery
	EventElapsed
	Malloc
	MallocPinned
	MallocPageable
	Free
	MallocAsync
	FreeAsync
	Register
	Unregister
	PoolCreate
	PoolDestroy
	PoolThreshold
	Copy
	CopyAsync
	Memset
	MemsetAsync
	ModuleLoad
	ModuleUnload
	Fill
	Transform
	Check
	Spin
	FlagWait
	HostFunc
	CaptureMode
	CaptureBegin
	CaptureEnd
	GraphInstantiate
	GraphDestroy
	GraphLaunch
	ExecDestroy
	HostFill
	HostCheck
	FlagSet
	FlagClear
	Stamp
	Sleep
	MemoryMark
	MemoryCheck
	Barrier
	Signal
	Await
	IdleCheck
	StandIn
	Launch
	StreamCallback
	WriteValue
	WaitValue
	Copy2D
	CopyBatch
	GraphCreate
	NodeFill
	NodeTransform
	NodeCheck
	NodeSpin
	NodeCopy
	NodeMemset
	NodeHost
	NodeEmpty
	NodeChild
	NodeMalloc
	NodeFree
	NodeEdge
	NodeDisable
	NodeEnable
	ExecUpdate
	AddressReserve
	AddressFree
	PhysicalCreate
	PhysicalRelease
	Map
	Unmap
	SetAccess
	PhysicalExport
	PhysicalImport
	IPCExport
	IPCOpen
	IPCClose
	IPCExportEvent
	IPCOpenEvent
	Repeat

	NumKinds
)

// Steps yields every kind that a thread can execute, which is all but [Repeat].
func Steps() iter.Seq[Kind] {
	return func(yield func(Kind) bool) {
		for kind := range NumKinds {
			if kind != Repeat && !yield(kind) {
				return
			}
		}
	}
}

// String is the word that starts the kind's line.
func (k Kind) String() string { return syntaxes[k].name }

func (k Kind) has(t trait) bool { return syntaxes[k].traits&t != 0 }

// Calls reports whether the operation is a call to the runtime.
func (k Kind) Calls() bool { return k.has(call) }

// Async reports whether the call should return without waiting for the device.
func (k Kind) Async() bool { return k.has(async) }

// Kernel reports whether the operation launches a kernel, or adds one to a graph.
func (k Kind) Kernel() bool { return k.has(launches) }

// UsesPools reports whether the operation needs stream-ordered allocation.
func (k Kind) UsesPools() bool { return k.has(usesPools) }

// Delays reports whether the operation can hold up its stream for [Op.Delay] before it does its work.
func (k Kind) Delays() bool { return slices.Contains(syntaxes[k].options, pDelay) }

// Usage shows how the operation is written, with its options in brackets.
func (k Kind) Usage() string {
	usage := k.String()
	for _, p := range syntaxes[k].args {
		usage += " " + p.hint
	}
	for _, p := range syntaxes[k].options {
		usage += " [" + p.option(p.hint) + "]"
	}
	return usage
}

// Work returns the kind whose work the operation does: [Fill] for [NodeFill], say. For most kinds it is the kind.
func (k Kind) Work() Kind {
	if work := syntaxes[k].work; work != nil {
		return *work
	}
	return k
}

// AddsNode reports whether the operation adds a node to a graph.
func (k Kind) AddsNode() bool { return k.Creates(Node) }

// Copies reports whether the runtime copies memory for the operation.
func (k Kind) Copies() bool {
	return k == Copy || k.Work() == CopyAsync || k == Copy2D || k == CopyBatch
}

// Checks reports whether the operation compares data with the prediction.
func (k Kind) Checks() bool { return k.Work() == Check || k == HostCheck }

// Creates reports whether the operation makes the object that has a role in it.
func (k Kind) Creates(role Role) bool {
	return slices.ContainsFunc(syntaxes[k].args, func(p *param) bool { return p.made && p.role == role })
}

// Destroys reports whether the operation releases the object that has a role in it.
func (k Kind) Destroys(role Role) bool {
	return slices.ContainsFunc(syntaxes[k].args, func(p *param) bool { return p.ended && p.role == role })
}
