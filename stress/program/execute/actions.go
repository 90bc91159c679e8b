package execute

import (
	"hipstress/hipc"
	"hipstress/stress/program"
)

// actions says how a thread carries out each kind of operation.
var actions = [program.NumKinds]func(*thread){
	program.SetDevice:  func(t *thread) { t.SetDevice(t.device(t.op.Number).Index) },
	program.EnablePeer: (*thread).enablePeer,
	program.DeviceSync: func(t *thread) { t.DeviceSync() },

	program.StreamCreate:  func(t *thread) { keep(t, program.Stream, t.StreamCreate(t.op.Flags, t.op.Number)) },
	program.StreamDestroy: func(t *thread) { t.StreamDestroy(t.stream()) },
	program.StreamSync:    func(t *thread) { t.StreamSync(t.stream()) },
	program.StreamPoll:    func(t *thread) { t.poll(hipc.OpStreamQuery, t.streamDone) },
	program.StreamQuery:   func(t *thread) { t.checkQuery(t.streamDone()) },

	program.EventCreate:  func(t *thread) { keep(t, program.Event, t.EventCreate(t.op.Flags)) },
	program.EventDestroy: func(t *thread) { t.EventDestroy(t.event()) },
	program.Record:       func(t *thread) { t.EventRecord(t.event(), t.stream()) },
	program.Wait:         func(t *thread) { t.StreamWait(t.stream(), t.event()) },
	program.EventSync:    func(t *thread) { t.EventSync(t.event()) },
	program.EventPoll:    func(t *thread) { t.poll(hipc.OpEventQuery, t.eventDone) },
	program.EventQuery:   func(t *thread) { t.checkQuery(t.eventDone()) },
	program.EventElapsed: func(t *thread) { t.EventElapsed(hipc.Event(*t.value(program.Since)), t.event()) },

	program.Malloc:         func(t *thread) { keep(t, program.Buffer, t.Malloc(t.size())) },
	program.MallocPinned:   func(t *thread) { keep(t, program.Buffer, t.HostAlloc(t.op.Bytes)) },
	program.MallocPageable: (*thread).mallocPageable,
	program.Free:           (*thread).free,
	program.MallocAsync:    (*thread).mallocAsync,
	program.FreeAsync:      func(t *thread) { t.FreeAsync(t.to(), t.stream()) },
	program.Register:       func(t *thread) { t.HostRegister(t.to(), t.step.Bytes) },
	program.Unregister:     func(t *thread) { t.HostUnregister(t.to()) },
	program.PoolCreate:     func(t *thread) { keep(t, program.Pool, t.PoolCreate(t.current().Index)) },
	program.PoolDestroy:    func(t *thread) { t.PoolDestroy(t.pool()) },
	program.PoolThreshold:  func(t *thread) { t.PoolThreshold(t.pool(), t.op.Bytes) },

	program.Copy:        (*thread).copy,
	program.CopyAsync:   (*thread).copy,
	program.Memset:      func(t *thread) { t.Memset(t.to(), byte(t.op.Number), t.step.Bytes) },
	program.MemsetAsync: func(t *thread) { t.MemsetAsync(t.to(), byte(t.op.Number), t.step.Bytes, t.stream()) },

	program.ModuleLoad:   (*thread).loadModule,
	program.ModuleUnload: func(t *thread) { t.ModuleUnload(hipc.Module(*t.value(program.Module))) },
	program.Fill:         (*thread).fill,
	program.Transform:    (*thread).transform,
	program.Check:        (*thread).check,
	program.Spin:         (*thread).spin,
	program.FlagWait:     (*thread).spin,
	program.HostFunc:     func(t *thread) { t.HostFunc(t.hostTask(), t.stream()) },

	program.CaptureMode:      func(t *thread) { t.CaptureMode(t.op.Flags) },
	program.CaptureBegin:     func(t *thread) { t.CaptureBegin(t.stream(), t.op.Flags) },
	program.CaptureEnd:       func(t *thread) { keep(t, program.Graph, t.CaptureEnd(t.stream())) },
	program.GraphInstantiate: func(t *thread) { keep(t, program.Exec, t.GraphInstantiate(t.graph())) },
	program.GraphDestroy:     func(t *thread) { t.GraphDestroy(t.graph()) },
	program.GraphLaunch:      func(t *thread) { t.GraphLaunch(t.exec(), t.stream()) },
	program.ExecDestroy:      func(t *thread) { t.GraphExecDestroy(t.exec()) },

	program.HostFill:    (*thread).hostFill,
	program.HostCheck:   (*thread).hostCheck,
	program.FlagSet:     (*thread).flagSet,
	program.FlagClear:   (*thread).flagClear,
	program.Stamp:       (*thread).stamp,
	program.Sleep:       func(t *thread) { t.sleep(t.op.Delay) },
	program.MemoryMark:  func(t *thread) { t.marks[t.op.Flags] = t.memoryInUse() },
	program.MemoryCheck: func(t *thread) { t.checkGrowth(t.marks[t.op.Flags], t.memoryInUse()) },
	program.Barrier:     (*thread).barrier,
	program.Signal:      (*thread).signal,
	program.Await:       (*thread).await,
	program.IdleCheck:   (*thread).idleCheck,

	program.StandIn:        (*thread).standIn,
	program.Launch:         (*thread).launchByName,
	program.StreamCallback: func(t *thread) { t.StreamCallback(t.hostTask(), t.stream()) },
	program.WriteValue:     func(t *thread) { t.WriteValue(*t.value(program.Flag), t.op.Value(), t.stream()) },
	program.WaitValue:      (*thread).waitValue,
	program.Copy2D:         (*thread).copyRows,
	program.CopyBatch:      (*thread).copyRows,

	program.GraphCreate:   func(t *thread) { keep(t, program.Graph, t.GraphCreate()) },
	program.NodeFill:      (*thread).fill,
	program.NodeTransform: (*thread).transform,
	program.NodeCheck:     (*thread).check,
	program.NodeSpin:      (*thread).spin,
	program.NodeCopy:      (*thread).nodeCopy,
	program.NodeMemset:    (*thread).nodeMemset,
	program.NodeHost:      func(t *thread) { t.keepNode(t.AddHostNode(t.position(), t.hostTask())) },
	program.NodeEmpty:     func(t *thread) { t.keepNode(t.AddEmptyNode(t.position())) },
	program.NodeChild:     (*thread).nodeChild,
	program.NodeMalloc:    (*thread).nodeMalloc,
	program.NodeFree:      func(t *thread) { t.keepNode(t.AddFreeNode(t.position(), t.to())) },
	program.NodeEdge:      func(t *thread) { t.AddEdge(t.position(), t.node()) },
	program.NodeDisable:   func(t *thread) { t.NodeSetEnabled(t.exec(), t.node(), false) },
	program.NodeEnable:    func(t *thread) { t.NodeSetEnabled(t.exec(), t.node(), true) },
	program.ExecUpdate:    func(t *thread) { t.GraphExecUpdate(t.exec(), t.graph()) },

	program.AddressReserve:  func(t *thread) { keep(t, program.Addresses, t.AddressReserve(t.op.Bytes)) },
	program.AddressFree:     func(t *thread) { t.AddressFree(*t.value(program.Addresses), t.step.Bytes) },
	program.PhysicalCreate:  (*thread).physicalCreate,
	program.PhysicalRelease: func(t *thread) { t.MemRelease(t.physical()) },
	program.Map:             (*thread).mapMemory,
	program.Unmap:           func(t *thread) { t.MemUnmap(t.to(), t.step.Bytes) },
	program.SetAccess:       func(t *thread) { t.MemSetAccess(t.to(), t.step.Bytes, t.current().Index, t.op.Flags) },

	program.PhysicalExport: (*thread).physicalExport,
	program.PhysicalImport: (*thread).physicalImport,
	program.IPCExport:      func(t *thread) { *t.handle() = t.IPCMemGet(t.to()) },
	program.IPCOpen:        func(t *thread) { keep(t, program.Buffer, t.IPCMemOpen(*t.handle())) },
	program.IPCClose:       func(t *thread) { t.IPCMemClose(t.to()) },
	program.IPCExportEvent: func(t *thread) { *t.handle() = t.IPCEventGet(t.event()) },
	program.IPCOpenEvent:   func(t *thread) { keep(t, program.Event, t.IPCEventOpen(*t.handle())) },
}

func (t *thread) streamDone() bool { return t.StreamQuery(t.stream()) }
func (t *thread) eventDone() bool  { return t.EventQuery(t.event()) }
