package oracle

import "hipstress/stress/program"

// rules says what each kind of operation does to the model.
var rules = [program.NumKinds]func(*model){
	program.SetDevice:  (*model).setDevice,
	program.EnablePeer: (*model).enablePeer,
	program.DeviceSync: (*model).deviceSync,

	program.StreamCreate:  (*model).streamCreate,
	program.StreamDestroy: (*model).streamDestroy,
	program.StreamSync:    (*model).streamSync,
	program.StreamPoll:    (*model).streamSync,
	program.StreamQuery:   (*model).streamQuery,

	program.EventCreate:  (*model).eventCreate,
	program.EventDestroy: (*model).eventDestroy,
	program.Record:       (*model).record,
	program.Wait:         (*model).wait,
	program.EventSync:    (*model).eventSync,
	program.EventPoll:    (*model).eventSync,
	program.EventQuery:   (*model).eventQuery,
	program.EventElapsed: (*model).eventElapsed,

	program.Malloc:         (*model).malloc,
	program.MallocPinned:   (*model).mallocPinned,
	program.MallocPageable: (*model).mallocPageable,
	program.Free:           (*model).free,
	program.MallocAsync:    (*model).mallocAsync,
	program.FreeAsync:      (*model).freeAsync,
	program.Register:       (*model).register,
	program.Unregister:     (*model).register,
	program.PoolCreate:     (*model).poolCreate,
	program.PoolDestroy:    (*model).poolDestroy,
	program.PoolThreshold:  (*model).poolThreshold,

	program.Copy:        (*model).blockingCopy,
	program.CopyAsync:   (*model).asyncCopy,
	program.Memset:      (*model).memset,
	program.MemsetAsync: (*model).memset,

	program.ModuleLoad:   (*model).moduleLoad,
	program.ModuleUnload: (*model).moduleUnload,
	program.Fill:         (*model).kernel,
	program.Transform:    (*model).kernel,
	program.Check:        (*model).kernel,
	program.Spin:         (*model).kernel,
	program.FlagWait:     (*model).flagWait,
	program.HostFunc:     (*model).hostFunc,

	program.CaptureMode:      (*model).captureMode,
	program.CaptureBegin:     (*model).captureBegin,
	program.CaptureEnd:       (*model).captureEnd,
	program.GraphInstantiate: (*model).graphInstantiate,
	program.GraphDestroy:     (*model).graphDestroy,
	program.GraphLaunch:      (*model).graphLaunch,
	program.ExecDestroy:      (*model).execDestroy,

	program.HostFill:    (*model).hostWork,
	program.HostCheck:   (*model).hostWork,
	program.Stamp:       (*model).hostWork,
	program.FlagSet:     (*model).flagSet,
	program.FlagClear:   (*model).flagClear,
	program.Sleep:       (*model).noEffect,
	program.MemoryMark:  (*model).memoryMark,
	program.MemoryCheck: (*model).memoryCheck,
	program.Barrier:     (*model).barrier,
	program.Signal:      (*model).signal,
	program.Await:       (*model).await,
	program.IdleCheck:   (*model).idleCheck,

	program.StandIn:        (*model).kernel,
	program.Launch:         (*model).launch,
	program.StreamCallback: (*model).hostFunc,
	program.WriteValue:     (*model).writeValue,
	program.WaitValue:      (*model).waitValue,
	program.Copy2D:         (*model).copyRows,
	program.CopyBatch:      (*model).copyRows,

	program.GraphCreate:   (*model).graphCreate,
	program.NodeFill:      (*model).kernel,
	program.NodeTransform: (*model).kernel,
	program.NodeCheck:     (*model).kernel,
	program.NodeSpin:      (*model).kernel,
	program.NodeCopy:      (*model).asyncCopy,
	program.NodeMemset:    (*model).memset,
	program.NodeHost:      (*model).hostFunc,
	program.NodeEmpty:     (*model).nodeEmpty,
	program.NodeChild:     (*model).nodeChild,
	program.NodeMalloc:    (*model).nodeMalloc,
	program.NodeFree:      (*model).nodeFree,
	program.NodeEdge:      (*model).nodeEdge,
	program.NodeDisable:   (*model).nodeEnable,
	program.NodeEnable:    (*model).nodeEnable,
	program.ExecUpdate:    (*model).execUpdate,

	program.AddressReserve:  (*model).addressReserve,
	program.AddressFree:     (*model).addressFree,
	program.PhysicalCreate:  (*model).physicalCreate,
	program.PhysicalRelease: (*model).physicalRelease,
	program.Map:             (*model).mapMemory,
	program.Unmap:           (*model).unmap,
	program.SetAccess:       (*model).setAccess,

	program.PhysicalExport: (*model).physicalExport,
	program.PhysicalImport: (*model).physicalImport,
	program.IPCExport:      (*model).ipcExport,
	program.IPCOpen:        (*model).ipcOpen,
	program.IPCClose:       (*model).ipcClose,
	program.IPCExportEvent: (*model).ipcExportEvent,
	program.IPCOpenEvent:   (*model).ipcOpenEvent,
}

func (m *model) noEffect() {}

func (m *model) dispatch() {
	rule := rules[m.step.Op.Kind]
	if rule == nil {
		m.refuse("the oracle has no rule for this operation, which is hipstress's own bug")
	}
	rule(m)
}
