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
	Repeat

	NumKinds
)

// A trait is a property that several kinds share.
type trait uint16

const (
	// call marks an operation that goes to the runtime.
	call trait = 1 << iota
	// async marks a call that should return without waiting for the device.
	async
	// launches marks a call that launches a kernel.
	launches
	// creates and destroys say what becomes of the object that is the first argument.
	creates
	destroys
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
}

func define(name string, traits trait, args ...*param) syntax {
	return syntax{name: name, traits: traits, args: args}
}

func (s syntax) with(options ...*param) syntax {
	s.options = options
	return s
}

// syntaxes has a row for each kind. docs/extending.md lists the other tables that a new kind needs a row in.
var syntaxes = [NumKinds]syntax{
	SetDevice:  define("set-device", call, pDevice),
	EnablePeer: define("enable-peer", call, pDevice),
	DeviceSync: define("device-sync", call),

	StreamCreate:  define("stream-create", call|creates, pStream).with(pNonBlocking, pPriority),
	StreamDestroy: define("stream-destroy", call|destroys, pStream),
	StreamSync:    define("stream-sync", call, pStream),
	StreamPoll:    define("stream-poll", call, pStream),
	StreamQuery:   define("stream-query", queued, pStream),

	EventCreate:  define("event-create", call|creates, pEvent).with(pBlockingSync, pNoTiming),
	EventDestroy: define("event-destroy", call|destroys, pEvent),
	Record:       define("record", queued, pEvent, pStream),
	Wait:         define("wait", queued, pStream, pEvent),
	EventSync:    define("event-sync", call, pEvent),
	EventPoll:    define("event-poll", call, pEvent),
	EventQuery:   define("event-query", queued, pEvent),
	EventElapsed: define("event-elapsed", call, pSince, pEvent),

	Malloc:         define("malloc", call|creates, pBuffer, pSize),
	MallocPinned:   define("malloc-pinned", call|creates, pBuffer, pSize),
	MallocPageable: define("malloc-pageable", creates, pBuffer, pSize),
	Free:           define("free", call|destroys, pBuffer),
	MallocAsync:    define("malloc-async", call|creates|usesPools, pBuffer, pSize, pStream).with(pFromPool),
	FreeAsync:      define("free-async", call|destroys|usesPools, pBuffer, pStream),
	Register:       define("register", call, pBuffer),
	Unregister:     define("unregister", call, pBuffer),
	PoolCreate:     define("pool-create", call|creates|usesPools, pPool),
	PoolDestroy:    define("pool-destroy", call|destroys|usesPools, pPool),
	PoolThreshold:  define("pool-threshold", call|usesPools, pBound).with(pFromPool),

	Copy:        define("copy", call, pDst, pSrc).with(pBytes),
	CopyAsync:   define("copy-async", queued, pDst, pSrc, pStream).with(pBytes),
	Memset:      define("memset", call, pRange, pByte).with(pBytes),
	MemsetAsync: define("memset-async", queued, pRange, pByte, pStream).with(pBytes),

	ModuleLoad:   define("module-load", call|creates, pModule),
	ModuleUnload: define("module-unload", call|destroys, pModule),
	Fill:         define("fill", kernel, pRange, pStream).with(pBytes, pDelay, pInModule),
	Transform:    define("transform", kernel, pDst, pSrc, pStream).with(pBytes, pDelay, pInModule),
	Check:        define("check", kernel, pRange, pStream).with(pBytes, pDelay, pInModule),
	Spin:         define("spin", kernel, pStream, pTime).with(pInModule),
	FlagWait:     define("flag-wait", kernel, pFlag, pStream, pTime).with(pInModule),
	HostFunc:     define("host-func", queued, pStream).with(pTo, pFrom, pBytes, pDelay),

	CaptureMode:      define("capture-mode", call, pMode),
	CaptureBegin:     define("capture-begin", call, pStream, pMode),
	CaptureEnd:       define("capture-end", call|creates, pGraph, pStream),
	GraphInstantiate: define("graph-instantiate", call|creates, pExec, pGraph),
	GraphDestroy:     define("graph-destroy", call|destroys, pGraph),
	GraphLaunch:      define("graph-launch", call, pExec, pStream),
	ExecDestroy:      define("exec-destroy", call|destroys, pExec),

	HostFill:    define("host-fill", 0, pRange).with(pBytes),
	HostCheck:   define("host-check", 0, pRange).with(pBytes),
	FlagSet:     define("flag-set", 0, pFlag),
	FlagClear:   define("flag-clear", 0, pFlag),
	Stamp:       define("stamp", 0),
	Sleep:       define("sleep", 0, pTime),
	MemoryMark:  define("memory-mark", 0, pSide),
	MemoryCheck: define("memory-check", 0, pSide, pBound),
	Barrier:     define("barrier", 0, pBarrier),
	Repeat:      define("repeat", 0, pCount),
}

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

// Kernel reports whether the operation launches a kernel.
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

// Creates returns the role of the object that the operation makes, if it makes one.
func (k Kind) Creates() (Role, bool) { return k.subject(creates) }

// Destroys returns the role of the object that the operation releases, if it releases one.
func (k Kind) Destroys() (Role, bool) { return k.subject(destroys) }

// subject returns the role of the first argument, if the kind has a trait.
func (k Kind) subject(t trait) (Role, bool) {
	if !k.has(t) {
		return 0, false
	}
	return syntaxes[k].args[0].role, true
}
