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
	program.FlagWait:     (*model).kernel,
	program.HostFunc:     (*model).hostFunc,

	program.CaptureMode:      (*model).captureMode,
	program.CaptureBegin:     (*model).captureBegin,
	program.CaptureEnd:       (*model).captureEnd,
	program.GraphInstantiate: (*model).graphInstantiate,
	program.GraphDestroy:     (*model).graphDestroy,
	program.GraphLaunch:      (*model).graphLaunch,
	program.ExecDestroy:      (*model).execDestroy,

	program.HostFill:  (*model).hostWork,
	program.HostCheck: (*model).hostWork,
	program.Stamp:     (*model).hostWork,
	// A flag orders nothing, because a wait for it may expire.
	program.FlagSet:     (*model).noEffect,
	program.FlagClear:   (*model).noEffect,
	program.Sleep:       (*model).noEffect,
	program.MemoryMark:  (*model).memoryMark,
	program.MemoryCheck: (*model).memoryCheck,
	program.Barrier:     (*model).barrier,
}

func (m *model) noEffect() {}

func (m *model) dispatch() {
	rule := rules[m.step.Op.Kind]
	if rule == nil {
		m.refuse("the oracle has no rule for this operation, which is hipstress's own bug")
	}
	rule(m)
}
