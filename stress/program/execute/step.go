package execute

import (
	"strconv"
	"sync/atomic"
	"time"

	"hipstress/hipc"
	"hipstress/stress"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// thread is one OS thread of a round.
type thread struct {
	*round
	*stress.Thread
	index int
	// step is the one that is running, and op its operation.
	step   *oracle.Step
	op     *program.Op
	counts report.Counts
	// marks holds the memory in use at the last memory-mark, on the host and on the device.
	marks [2]uint64
}

func (t *thread) run(steps []oracle.Step) {
	for i := 0; i < len(steps) && t.Err() == nil && !t.stopped.Load(); i++ {
		t.step = &steps[i]
		t.op = steps[i].Op
		t.Note(lineName(t.op.Line))
		var began time.Time
		if t.Program.MaxLatency > 0 && t.step.Prompt() {
			began = time.Now()
		}
		t.perform()
		if !began.IsZero() {
			t.checkLatency(time.Since(began))
		}
		if t.op.Expect != 0 {
			t.checkRefusal(t.TakeErr())
		}
	}
}

const linePrefix = "line "

func lineName(line int) string {
	if line == oracle.AfterEnd {
		return "after the program's end"
	}
	return linePrefix + strconv.Itoa(line)
}

func (t *thread) value(role program.Role) *uint64 { return &t.values[t.step.Slots[role]] }
func (t *thread) stream() hipc.Stream             { return hipc.Stream(*t.value(program.Stream)) }
func (t *thread) event() hipc.Event               { return hipc.Event(*t.value(program.Event)) }
func (t *thread) pool() hipc.Pool                 { return hipc.Pool(*t.value(program.Pool)) }
func (t *thread) graph() hipc.Graph               { return hipc.Graph(*t.value(program.Graph)) }
func (t *thread) exec() hipc.GraphExec            { return hipc.GraphExec(*t.value(program.Exec)) }
func (t *thread) to() hipc.Ptr                    { return *t.value(program.Buffer) + t.op.Refs[program.Buffer].Offset }
func (t *thread) from() hipc.Ptr                  { return *t.value(program.Source) + t.op.Refs[program.Source].Offset }
func (t *thread) flag() *flag                     { return &hipc.View[flag](*t.value(program.Flag), 1)[0] }

// keep gives a name to what a call made, unless it failed.
func keep[H ~uintptr | ~uint64](t *thread, role program.Role, handle H) {
	if t.Err() == nil {
		*t.value(role) = uint64(handle)
	}
}

//nolint:gocyclo,cyclop,funlen // One flat case for each operation is the clearest form.
func (t *thread) perform() {
	op := t.op
	step := t.step
	switch op.Kind {
	case program.SetDevice:
		t.SetDevice(t.device(op.Number).Index)
	case program.EnablePeer:
		t.enablePeer(t.device(int(step.Device)).Index, t.device(op.Number).Index)
	case program.DeviceSync:
		t.DeviceSync()

	case program.StreamCreate:
		keep(t, program.Stream, t.StreamCreate(op.Flags, op.Number))
	case program.StreamDestroy:
		t.StreamDestroy(t.stream())
	case program.StreamSync:
		t.StreamSync(t.stream())
	case program.StreamPoll:
		t.poll(hipc.OpStreamQuery, func() bool { return t.StreamQuery(t.stream()) })
	case program.StreamQuery:
		t.checkQuery(t.StreamQuery(t.stream()))

	case program.EventCreate:
		keep(t, program.Event, t.EventCreate(op.Flags))
	case program.EventDestroy:
		t.EventDestroy(t.event())
	case program.Record:
		t.EventRecord(t.event(), t.stream())
	case program.Wait:
		t.StreamWait(t.stream(), t.event())
	case program.EventSync:
		t.EventSync(t.event())
	case program.EventPoll:
		t.poll(hipc.OpEventQuery, func() bool { return t.EventQuery(t.event()) })
	case program.EventQuery:
		t.checkQuery(t.EventQuery(t.event()))
	case program.EventElapsed:
		t.EventElapsed(hipc.Event(*t.value(program.Since)), t.event())

	case program.Malloc:
		keep(t, program.Buffer, t.Malloc(op.Bytes))
	case program.MallocPinned:
		keep(t, program.Buffer, t.HostAlloc(op.Bytes))
	case program.MallocPageable:
		start, err := t.pageable.allocate(op.Bytes)
		t.Fail(err)
		keep(t, program.Buffer, start)
	case program.Free:
		t.free()
	case program.MallocAsync:
		keep(t, program.Buffer, t.MallocFromPool(t.pool(), op.Bytes, t.stream()))
	case program.FreeAsync:
		t.FreeAsync(t.to(), t.stream())
	case program.Register:
		t.HostRegister(t.to(), step.Bytes)
	case program.Unregister:
		t.HostUnregister(t.to())
	case program.PoolCreate:
		keep(t, program.Pool, t.PoolCreate(t.device(int(step.Device)).Index))
	case program.PoolDestroy:
		t.PoolDestroy(t.pool())
	case program.PoolThreshold:
		t.PoolThreshold(t.pool(), op.Bytes)

	case program.Copy, program.CopyAsync:
		t.copy()
	case program.Memset:
		t.Memset(t.to(), byte(op.Number), step.Bytes)
	case program.MemsetAsync:
		t.MemsetAsync(t.to(), byte(op.Number), step.Bytes, t.stream())
	case program.ModuleLoad:
		t.loadModule(step.Slots[program.Module], t.device(int(step.Device)))
	case program.ModuleUnload:
		t.ModuleUnload(hipc.Module(*t.value(program.Module)))
	case program.Fill, program.Transform, program.Check, program.Spin, program.FlagWait:
		t.launch()
	case program.HostFunc:
		tasks := t.hostTasks()[step.Cell:]
		tasks[0] = hipc.HostTask{Delay: op.Delay, Dst: t.to(), Src: t.from(), Bytes: step.Bytes, Counter: t.tasks.start}
		t.HostFunc(hipc.Address(tasks), t.stream())

	case program.CaptureMode:
		t.CaptureMode(op.Flags)
	case program.CaptureBegin:
		t.CaptureBegin(t.stream(), op.Flags)
	case program.CaptureEnd:
		keep(t, program.Graph, t.CaptureEnd(t.stream()))
	case program.GraphInstantiate:
		keep(t, program.Exec, t.GraphInstantiate(t.graph()))
	case program.GraphDestroy:
		t.GraphDestroy(t.graph())
	case program.GraphLaunch:
		t.GraphLaunch(t.exec(), t.stream())
	case program.ExecDestroy:
		t.GraphExecDestroy(t.exec())

	case program.HostFill:
		t.hostFill()
	case program.HostCheck:
		t.hostCheck()
	case program.FlagSet:
		atomic.StoreUint32(&t.flag().set, 1)
	case program.FlagClear:
		atomic.StoreUint32(&t.flag().set, 0)
	case program.Stamp:
		t.hostTasks()[step.Cell].Stamp = atomic.AddUint64(t.counter(), 1)
	case program.Sleep:
		t.sleep(op.Delay)
	case program.MemoryMark:
		t.marks[op.Flags] = t.memoryInUse()
	case program.MemoryCheck:
		t.checkGrowth(t.marks[op.Flags], t.memoryInUse())
	case program.Barrier:
		t.meet(t.barriers[step.Slots[program.Meeting]])
	case program.Repeat, program.NumKinds:
		panic("a schedule holds no repeats")
	}
}

func (r *round) counter() *uint64 { return &hipc.View[uint64](r.tasks.start, 1)[0] }

// sleep stays visible to the watchdog however long it lasts.
func (t *thread) sleep(d time.Duration) {
	const slice = 100 * time.Millisecond
	for ; d > 0; d -= slice {
		time.Sleep(min(d, slice))
		t.Beat()
	}
}

// enablePeer tells devices that cannot reach each other from a runtime that fails.
func (t *thread) enablePeer(device, peer int) {
	t.EnablePeer(peer)
	err := t.TakeErr()
	if err != nil && !t.CanAccessPeer(device, peer) && t.Err() == nil {
		err = &hipc.Error{
			Call: hipc.OpEnablePeer.String(),
			Code: hipc.CodeNotSupported,
			Text: "the program cannot run here: the devices have no peer access",
		}
	}
	t.Fail(err)
}

func (t *thread) free() {
	switch t.step.Memory {
	case oracle.PinnedMemory:
		t.HostFree(t.to())
	case oracle.PageableMemory:
		t.Fail(t.pageable.free(t.to(), t.step.Bytes))
	default:
		t.Free(t.to())
	}
}

func (t *thread) copy() {
	step := t.step
	async := t.op.Kind == program.CopyAsync
	to := t.device(int(step.To)).Index
	from := t.device(int(step.From)).Index
	switch peers := step.Direction == hipc.PeerToPeer; {
	case peers && async:
		t.CopyPeerAsync(t.to(), to, t.from(), from, step.Bytes, t.stream())
	case peers:
		t.CopyPeer(t.to(), to, t.from(), from, step.Bytes)
	case async:
		t.CopyAsync(t.to(), t.from(), step.Bytes, step.Direction, t.stream())
	default:
		t.Copy(t.to(), t.from(), step.Bytes, step.Direction)
	}
	t.counts.BytesCopied += step.Bytes
}

// data returns what a step writes or must find in this round.
func (r *round) data(step *oracle.Step) oracle.Content {
	return oracle.Content{Base: step.Data.Base + step.Data.Slope*r.salt, Slope: step.Data.Slope}
}

func (t *thread) launch() {
	step := t.step
	kernels := t.modules[t.step.Slots[program.Module]]
	if kernels == nil {
		kernels = t.kernels[t.device(int(step.Device)).Index]
	}
	geometry := step.Geometry()
	if t.emulated {
		// Emulated threads run in turn, so each would serve the delay anew.
		geometry = hipc.Linear(1, 1)
	}
	data := t.data(step)
	words := step.Bytes / program.WordBytes
	delay := uint64(t.op.Delay)
	base := uint64(data.Base)
	slope := uint64(data.Slope)
	switch t.op.Kind {
	case program.Fill:
		t.Launch(kernels.fill, geometry, t.stream(), t.to(), words, base, slope, delay)
	case program.Transform:
		t.Launch(kernels.transform, geometry, t.stream(), t.to(), t.from(), words, uint64(step.Addend), delay)
	case program.Check:
		t.Launch(
			kernels.check,
			geometry,
			t.stream(),
			hipc.Address(t.results()[step.Cell:]),
			t.to(),
			words,
			base,
			slope,
			delay,
		)
	default:
		t.Launch(kernels.wait, geometry, t.stream(), *t.value(program.Flag), delay)
	}
	t.counts.Launches++
}
