package execute

import (
	"sync/atomic"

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

	program.Malloc:         func(t *thread) { keep(t, program.Buffer, t.Malloc(t.op.Bytes)) },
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
	program.Fill:         (*thread).launch,
	program.Transform:    (*thread).launch,
	program.Check:        (*thread).launch,
	program.Spin:         (*thread).launch,
	program.FlagWait:     (*thread).launch,
	program.HostFunc:     (*thread).hostFunc,

	program.CaptureMode:      func(t *thread) { t.CaptureMode(t.op.Flags) },
	program.CaptureBegin:     func(t *thread) { t.CaptureBegin(t.stream(), t.op.Flags) },
	program.CaptureEnd:       func(t *thread) { keep(t, program.Graph, t.CaptureEnd(t.stream())) },
	program.GraphInstantiate: func(t *thread) { keep(t, program.Exec, t.GraphInstantiate(t.graph())) },
	program.GraphDestroy:     func(t *thread) { t.GraphDestroy(t.graph()) },
	program.GraphLaunch:      func(t *thread) { t.GraphLaunch(t.exec(), t.stream()) },
	program.ExecDestroy:      func(t *thread) { t.GraphExecDestroy(t.exec()) },

	program.HostFill:    (*thread).hostFill,
	program.HostCheck:   (*thread).hostCheck,
	program.FlagSet:     func(t *thread) { atomic.StoreUint32(&t.flag().set, 1) },
	program.FlagClear:   func(t *thread) { atomic.StoreUint32(&t.flag().set, 0) },
	program.Stamp:       func(t *thread) { t.hostTasks()[t.step.Cell].Stamp = atomic.AddUint64(t.counter(), 1) },
	program.Sleep:       func(t *thread) { t.sleep(t.op.Delay) },
	program.MemoryMark:  func(t *thread) { t.marks[t.op.Flags] = t.memoryInUse() },
	program.MemoryCheck: func(t *thread) { t.checkGrowth(t.marks[t.op.Flags], t.memoryInUse()) },
	program.Barrier:     func(t *thread) { t.meet(t.barriers[t.step.Slots[program.BarrierName]]) },
}

func (t *thread) streamDone() bool { return t.StreamQuery(t.stream()) }
func (t *thread) eventDone() bool  { return t.EventQuery(t.event()) }
