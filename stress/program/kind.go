package program

import "slices"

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
type trait uint8

const (
	call   trait = 1 << iota // goes to the runtime
	async                    // should return without waiting for the device
	kernel                   // launches a kernel
)

// A syntax is how a kind is written: its name, its arguments in order, and its options in any order.
type syntax struct {
	name    string
	traits  trait
	args    []param
	options []param
}

var syntaxes = [NumKinds]syntax{
	SetDevice:      {"set-device", call, []param{pDevice}, nil},
	EnablePeer:     {"enable-peer", call, []param{pDevice}, nil},
	DeviceSync:     {"device-sync", call, nil, nil},
	StreamCreate:   {"stream-create", call, []param{pStream}, []param{pNonBlocking, pPriority}},
	StreamDestroy:  {"stream-destroy", call, []param{pStream}, nil},
	StreamSync:     {"stream-sync", call, []param{pStream}, nil},
	StreamPoll:     {"stream-poll", call, []param{pStream}, nil},
	StreamQuery:    {"stream-query", call | async, []param{pStream}, nil},
	EventCreate:    {"event-create", call, []param{pEvent}, []param{pBlockingSync, pNoTiming}},
	EventDestroy:   {"event-destroy", call, []param{pEvent}, nil},
	Record:         {"record", call | async, []param{pEvent, pStream}, nil},
	Wait:           {"wait", call | async, []param{pStream, pEvent}, nil},
	EventSync:      {"event-sync", call, []param{pEvent}, nil},
	EventPoll:      {"event-poll", call, []param{pEvent}, nil},
	EventQuery:     {"event-query", call | async, []param{pEvent}, nil},
	EventElapsed:   {"event-elapsed", call, []param{pSince, pEvent}, nil},
	Malloc:         {"malloc", call, []param{pBuffer, pSize}, nil},
	MallocPinned:   {"malloc-pinned", call, []param{pBuffer, pSize}, nil},
	MallocPageable: {"malloc-pageable", 0, []param{pBuffer, pSize}, nil},
	Free:           {"free", call, []param{pBuffer}, nil},
	MallocAsync:    {"malloc-async", call, []param{pBuffer, pSize, pStream}, []param{pFromPool}},
	FreeAsync:      {"free-async", call, []param{pBuffer, pStream}, nil},
	Register:       {"register", call, []param{pBuffer}, nil},
	Unregister:     {"unregister", call, []param{pBuffer}, nil},
	PoolCreate:     {"pool-create", call, []param{pPool}, nil},
	PoolDestroy:    {"pool-destroy", call, []param{pPool}, nil},
	PoolThreshold:  {"pool-threshold", call, []param{pBound}, []param{pFromPool}},
	Copy:           {"copy", call, []param{pDst, pSrc}, []param{pBytes}},
	CopyAsync:      {"copy-async", call | async, []param{pDst, pSrc, pStream}, []param{pBytes}},
	Memset:         {"memset", call, []param{pRange, pByte}, []param{pBytes}},
	MemsetAsync:    {"memset-async", call | async, []param{pRange, pByte, pStream}, []param{pBytes}},
	ModuleLoad:     {"module-load", call, []param{pModule}, nil},
	ModuleUnload:   {"module-unload", call, []param{pModule}, nil},
	Fill:           {"fill", call | async | kernel, []param{pRange, pStream}, []param{pBytes, pDelay, pInModule}},
	Transform: {
		"transform",
		call | async | kernel,
		[]param{pDst, pSrc, pStream},
		[]param{pBytes, pDelay, pInModule},
	},
	Check:            {"check", call | async | kernel, []param{pRange, pStream}, []param{pBytes, pDelay, pInModule}},
	Spin:             {"spin", call | async | kernel, []param{pStream, pTime}, []param{pInModule}},
	FlagWait:         {"flag-wait", call | async | kernel, []param{pFlag, pStream, pTime}, []param{pInModule}},
	HostFunc:         {"host-func", call | async, []param{pStream}, []param{pTo, pFrom, pBytes, pDelay}},
	CaptureMode:      {"capture-mode", call, []param{pMode}, nil},
	CaptureBegin:     {"capture-begin", call, []param{pStream, pMode}, nil},
	CaptureEnd:       {"capture-end", call, []param{pGraph, pStream}, nil},
	GraphInstantiate: {"graph-instantiate", call, []param{pExec, pGraph}, nil},
	GraphDestroy:     {"graph-destroy", call, []param{pGraph}, nil},
	GraphLaunch:      {"graph-launch", call, []param{pExec, pStream}, nil},
	ExecDestroy:      {"exec-destroy", call, []param{pExec}, nil},
	HostFill:         {"host-fill", 0, []param{pRange}, []param{pBytes}},
	HostCheck:        {"host-check", 0, []param{pRange}, []param{pBytes}},
	FlagSet:          {"flag-set", 0, []param{pFlag}, nil},
	FlagClear:        {"flag-clear", 0, []param{pFlag}, nil},
	Stamp:            {"stamp", 0, nil, nil},
	Sleep:            {"sleep", 0, []param{pTime}, nil},
	MemoryMark:       {"memory-mark", 0, []param{pSide}, nil},
	MemoryCheck:      {"memory-check", 0, []param{pSide, pBound}, nil},
	Barrier:          {"barrier", 0, []param{pMeeting}, nil},
	Repeat:           {"repeat", 0, []param{pCount}, nil},
}

// String is the word that starts the kind's line.
func (k Kind) String() string { return syntaxes[k].name }

// Calls reports whether the operation is a call to the runtime.
func (k Kind) Calls() bool { return syntaxes[k].traits&call != 0 }

// Async reports whether the call should return without waiting for the device.
func (k Kind) Async() bool { return syntaxes[k].traits&async != 0 }

// Kernel reports whether the operation launches a kernel.
func (k Kind) Kernel() bool { return syntaxes[k].traits&kernel != 0 }

// Delays reports whether the operation can hold up its stream for [Op.Delay] before it does its work.
func (k Kind) Delays() bool { return slices.Contains(syntaxes[k].options, pDelay) }

// Usage shows how the operation is written, with its options in brackets.
func (k Kind) Usage() string {
	usage := k.String()
	for _, p := range syntaxes[k].args {
		usage += " " + params[p].hint
	}
	for _, p := range syntaxes[k].options {
		usage += " [" + params[p].option(params[p].hint) + "]"
	}
	return usage
}

// Creates returns the role of the object that the operation makes, if it makes one.
func (k Kind) Creates() (Role, bool) {
	switch k {
	case StreamCreate,
		EventCreate,
		Malloc,
		MallocPinned,
		MallocPageable,
		MallocAsync,
		PoolCreate,
		ModuleLoad,
		CaptureEnd,
		GraphInstantiate:
		return params[syntaxes[k].args[0]].role, true
	default:
		return 0, false
	}
}

// Destroys returns the role of the object that the operation releases, if it releases one.
func (k Kind) Destroys() (Role, bool) {
	switch k {
	case StreamDestroy, EventDestroy, Free, FreeAsync, PoolDestroy, ModuleUnload, GraphDestroy, ExecDestroy:
		return params[syntaxes[k].args[0]].role, true
	default:
		return 0, false
	}
}
