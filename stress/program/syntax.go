package program

import "slices"

// A trait is a property that several kinds share.
type trait uint16

const (
	// call marks an operation that goes to the runtime.
	call trait = 1 << iota
	// async marks a call that should return without waiting for the device.
	async
	// launches marks a call that launches a kernel.
	launches
	// usesPools marks a call that needs stream-ordered allocation.
	usesPools

	queued = call | async
	kernel = queued | launches
)

// A syntax is how a kind is written: its name, its arguments in order, and its options in any order.
type syntax struct {
	name    string
	traits  trait
	args    []*param
	options []*param
	// work is set for a kind that does what another does, by another call.
	work *Kind
}

func define(name string, traits trait, args ...*param) syntax {
	return syntax{name: name, traits: traits, args: args}
}

func (s syntax) with(options ...*param) syntax {
	s.options = slices.Concat(s.options, options)
	return s
}

func (s syntax) like(work Kind) syntax {
	s.work = &work
	return s
}

// node defines a kind that adds a node to a graph.
func node(name string, traits trait, args ...*param) syntax {
	return define(name, call|traits, append([]*param{made(pNode), pGraph}, args...)...).with(pAfter)
}

var (
	dataKernel   = []*param{pBytes, pDelay, pInModule, pGrid, pBlock, pShared}
	hostFunction = []*param{pTo, pFrom, pBytes, pDelay, pExclusive}
)

// syntaxes has a row for each kind. docs/extending.md lists the other tables that a new kind needs a row in.
var syntaxes = [NumKinds]syntax{
	SetDevice:  define("set-device", call, pDevice),
	EnablePeer: define("enable-peer", call, pDevice),
	DeviceSync: define("device-sync", call),

	StreamCreate:  define("stream-create", call, made(pStream)).with(pNonBlocking, pPriority),
	StreamDestroy: define("stream-destroy", call, ended(pStream)),
	StreamSync:    define("stream-sync", call, pStream),
	StreamPoll:    define("stream-poll", call, pStream),
	StreamQuery:   define("stream-query", queued, pStream),

	EventCreate:  define("event-create", call, made(pEvent)).with(pBlockingSync, pNoTiming, pInterprocess),
	EventDestroy: define("event-destroy", call, ended(pEvent)),
	Record:       define("record", queued, pEvent, pStream),
	Wait:         define("wait", queued, pStream, pEvent),
	EventSync:    define("event-sync", call, pEvent),
	EventPoll:    define("event-poll", call, pEvent),
	EventQuery:   define("event-query", queued, pEvent),
	EventElapsed: define("event-elapsed", call, pSince, pEvent),

	Malloc:         define("malloc", call, made(pBuffer), pRoom),
	MallocPinned:   define("malloc-pinned", call, made(pBuffer), pSize),
	MallocPageable: define("malloc-pageable", 0, made(pBuffer), pSize),
	Free:           define("free", call, ended(pBuffer)),
	MallocAsync:    define("malloc-async", call|usesPools, made(pBuffer), pRoom, pStream).with(pFromPool),
	FreeAsync:      define("free-async", call|usesPools, ended(pBuffer), pStream),
	Register:       define("register", call, pBuffer),
	Unregister:     define("unregister", call, pBuffer),
	PoolCreate:     define("pool-create", call|usesPools, made(pPool)),
	PoolDestroy:    define("pool-destroy", call|usesPools, ended(pPool)),
	PoolThreshold:  define("pool-threshold", call|usesPools, pSize).with(pFromPool),

	Copy:        define("copy", call, pDst, pSrc).with(pBytes),
	CopyAsync:   define("copy-async", queued, pDst, pSrc, pStream).with(pBytes),
	Memset:      define("memset", call, pRange, pByte).with(pBytes),
	MemsetAsync: define("memset-async", queued, pRange, pByte, pStream).with(pBytes),

	ModuleLoad:   define("module-load", call, made(pModule)).with(pFile),
	ModuleUnload: define("module-unload", call, ended(pModule)),
	Fill:         define("fill", kernel, pRange, pStream).with(dataKernel...),
	Transform:    define("transform", kernel, pDst, pSrc, pStream).with(dataKernel...),
	Check:        define("check", kernel, pRange, pStream).with(dataKernel...),
	Spin:         define("spin", kernel, pStream, pTime).with(pInModule),
	FlagWait:     define("flag-wait", kernel, pFlag, pStream, pTime).with(pInModule),
	HostFunc:     define("host-func", queued, pStream).with(hostFunction...),

	CaptureMode:      define("capture-mode", call, pMode),
	CaptureBegin:     define("capture-begin", call, pStream, pMode),
	CaptureEnd:       define("capture-end", call, made(pGraph), pStream),
	GraphInstantiate: define("graph-instantiate", call, made(pExec), pGraph),
	GraphDestroy:     define("graph-destroy", call, ended(pGraph)),
	GraphLaunch:      define("graph-launch", call, pExec, pStream),
	ExecDestroy:      define("exec-destroy", call, ended(pExec)),

	HostFill:    define("host-fill", 0, pRange).with(pBytes),
	HostCheck:   define("host-check", 0, pRange).with(pBytes),
	FlagSet:     define("flag-set", 0, pFlag).with(pValue),
	FlagClear:   define("flag-clear", 0, pFlag),
	Stamp:       define("stamp", 0),
	Sleep:       define("sleep", 0, pTime),
	MemoryMark:  define("memory-mark", 0, pSide),
	MemoryCheck: define("memory-check", 0, pSide, pSize),
	Barrier:     define("barrier", 0, pBarrier),
	Signal:      define("signal", 0, pSignal),
	Await:       define("await", 0, pSignal),
	IdleCheck:   define("idle-check", 0, pTime).with(pBusy),
	Repeat:      define("repeat", 0, pCount),

	StandIn:        define("kernel", kernel, pStream, pTime).with(pGrid, pBlock, pShared, pInModule),
	Launch:         define("launch", kernel, pKernel, pStream).with(pArgs, pGrid, pBlock, pShared, pInModule),
	StreamCallback: define("stream-callback", queued, pStream).with(hostFunction...).like(HostFunc),
	WriteValue:     define("write-value", queued, pFlag, pStream).with(pValue),
	WaitValue:      define("wait-value", queued, pFlag, pStream).with(pValue, pDeadline),
	Copy2D:         define("copy-2d", queued, pDst, pSrc, pStream, pWidth, pRows).with(pToPitch, pFromPitch),
	CopyBatch:      define("copy-batch", queued, pDst, pSrc, pStream, pWidth, pRows).with(pToPitch, pFromPitch),

	GraphCreate:   define("graph-create", call, made(pGraph)),
	NodeFill:      node("node-fill", launches, pRange).with(dataKernel...).like(Fill),
	NodeTransform: node("node-transform", launches, pDst, pSrc).with(dataKernel...).like(Transform),
	NodeCheck:     node("node-check", launches, pRange).with(dataKernel...).like(Check),
	NodeSpin:      node("node-spin", launches, pTime).with(pInModule).like(Spin),
	NodeCopy:      node("node-copy", 0, pDst, pSrc).with(pBytes).like(CopyAsync),
	NodeMemset:    node("node-memset", 0, pRange, pByte).with(pBytes).like(MemsetAsync),
	NodeHost:      node("node-host", 0).with(hostFunction...).like(HostFunc),
	NodeEmpty:     node("node-empty", 0),
	NodeChild:     node("node-child", 0, pChild),
	NodeMalloc:    node("node-malloc", usesPools, made(pBuffer), pRoom),
	NodeFree:      node("node-free", usesPools, ended(pBuffer)),
	NodeEdge:      define("node-edge", call, pGraph, pEarlier, pNode),
	NodeDisable:   define("node-disable", call, pExec, pNode),
	NodeEnable:    define("node-enable", call, pExec, pNode),
	ExecUpdate:    define("exec-update", call, pExec, pGraph),

	AddressReserve:  define("address-reserve", call, made(pAddresses), pSize),
	AddressFree:     define("address-free", call, ended(pAddresses)),
	PhysicalCreate:  define("physical-create", call, made(pPhysical), pSize).with(pShareable),
	PhysicalRelease: define("physical-release", call, ended(pPhysical)),
	Map:             define("map", call, made(pBuffer), pPlace, pPhysical),
	Unmap:           define("unmap", call, ended(pBuffer)),
	SetAccess:       define("set-access", call, pBuffer).with(pForHost),

	PhysicalExport: define("physical-export", call, made(pHandle), pPhysical),
	PhysicalImport: define("physical-import", call, made(pPhysical), pHandle),
	IPCExport:      define("ipc-export", call, made(pHandle), pBuffer),
	IPCOpen:        define("ipc-open", call, made(pBuffer), pHandle),
	IPCClose:       define("ipc-close", call, ended(pBuffer)),
	IPCExportEvent: define("ipc-export-event", call, made(pHandle), pEvent),
	IPCOpenEvent:   define("ipc-open-event", call, made(pEvent), pHandle),
}
