package execute

import (
	"fmt"
	"strconv"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/worker"
)

// thread is one OS thread of a round.
type thread struct {
	*round
	*worker.Thread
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
func (t *thread) to() hipc.Ptr                    { return *t.value(program.Buffer) + t.op.Ref(program.Buffer).Offset }
func (t *thread) from() hipc.Ptr                  { return *t.value(program.Source) + t.op.Ref(program.Source).Offset }
func (t *thread) flag() *flag                     { return &hipc.View[flag](*t.value(program.Flag), 1)[0] }

// keep gives a name to what a call made, unless it failed.
func keep[H ~uintptr | ~uint64](t *thread, role program.Role, handle H) {
	if t.Err() == nil {
		*t.value(role) = uint64(handle)
	}
}

func (t *thread) perform() {
	action := actions[t.op.Kind]
	if action == nil {
		t.Fail(fmt.Errorf("nothing executes %s, which is hipstress's own bug", t.op.Kind))
		return
	}
	action(t)
}

func (t *thread) mallocPageable() {
	start, err := t.pageable.allocate(t.op.Bytes)
	t.Fail(err)
	keep(t, program.Buffer, start)
}

func (t *thread) mallocAsync() {
	keep(t, program.Buffer, t.MallocFromPool(t.pool(), t.op.Bytes, t.stream()))
}

func (t *thread) hostFunc() {
	tasks := t.hostTasks()[t.step.Cell:]
	tasks[0] = hipc.HostTask{Delay: t.op.Delay, Dst: t.to(), Src: t.from(), Bytes: t.step.Bytes, Counter: t.tasks.start}
	t.HostFunc(hipc.Address(tasks), t.stream())
}

// current is the device that the thread is on.
func (t *thread) current() *hipc.Device { return t.device(int(t.step.Device)) }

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
func (t *thread) enablePeer() {
	device := t.current().Index
	peer := t.device(t.op.Number).Index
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
	case oracle.DeviceMemory, oracle.PoolMemory:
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
		kernels = t.kernels[t.current().Index]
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
	//exhaustive:ignore // Only kernels come here, and any other kind fails.
	switch t.op.Kind {
	case program.Fill:
		t.Launch(kernels.fill, geometry, t.stream(), t.to(), words, base, slope, delay)
	case program.Transform:
		t.Launch(kernels.transform, geometry, t.stream(), t.to(), t.from(), words, uint64(step.Addend), delay)
	case program.Check:
		cell := hipc.Address(t.results()[step.Cell:])
		t.Launch(kernels.check, geometry, t.stream(), cell, t.to(), words, base, slope, delay)
	case program.Spin, program.FlagWait:
		t.Launch(kernels.wait, geometry, t.stream(), *t.value(program.Flag), delay)
	default:
		t.Fail(fmt.Errorf("no kernel does %s, which is hipstress's own bug", t.op.Kind))
	}
	t.counts.Launches++
}
