package execute

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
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
		if hold, counted := t.Holds[t.step]; counted {
			t.board.holds[hold].Store(int64(monotonicNow()))
		}
		bound := t.timeBound()
		var began time.Time
		if bound > 0 {
			began = time.Now()
		}
		t.perform()
		if bound > 0 {
			t.checkLatency(time.Since(began), bound)
		}
		if t.op.MustFail() {
			t.checkRefusal(t.TakeErr())
		} else if t.Err() != nil {
			t.explainError()
		}
		t.count()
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

func (t *thread) count() {
	if t.Err() != nil {
		return
	}
	if t.op.Kind.Kernel() {
		t.counts.Launches++
	}
	if t.op.Kind.Copies() {
		t.counts.BytesCopied += t.step.Bytes
	}
}

const linePrefix = "line "

func lineName(line int) string {
	if line == oracle.AfterEnd {
		return "after the program's end"
	}
	return linePrefix + strconv.Itoa(line)
}

// CiteLine gives a hang or a crash the line at which its thread was. The supervisor knows that only as the note which
// the thread had published.
func CiteLine(f *report.Fault) {
	for _, t := range f.Threads {
		line, err := strconv.Atoi(strings.TrimPrefix(t.Note, linePrefix))
		if t.Thread == f.Thread && err == nil && f.Lines == nil {
			f.Lines = []int{line}
		}
	}
}

func (t *thread) value(role program.Role) *uint64 { return &t.values[t.step.Slots[role]] }
func (t *thread) stream() hipc.Stream             { return hipc.Stream(*t.value(program.Stream)) }
func (t *thread) event() hipc.Event               { return hipc.Event(*t.value(program.Event)) }
func (t *thread) pool() hipc.Pool                 { return hipc.Pool(*t.value(program.Pool)) }
func (t *thread) graph() hipc.Graph               { return hipc.Graph(*t.value(program.Graph)) }
func (t *thread) exec() hipc.GraphExec            { return hipc.GraphExec(*t.value(program.Exec)) }
func (t *thread) node() hipc.Node                 { return hipc.Node(*t.value(program.Node)) }
func (t *thread) physical() hipc.Physical         { return hipc.Physical(*t.value(program.Physical)) }
func (t *thread) to() hipc.Ptr                    { return t.address(program.Buffer) }
func (t *thread) from() hipc.Ptr                  { return t.address(program.Source) }

func (t *thread) address(role program.Role) hipc.Ptr { return *t.value(role) + t.op.Ref(role).Offset }

// position is where the step's node goes.
func (t *thread) position() hipc.Position {
	return hipc.Position{Graph: t.graph(), After: hipc.Node(*t.value(program.After))}
}

// current is the device that the thread is on.
func (t *thread) current() *hipc.Device { return t.device(int(t.step.Device)) }

// keep gives a name to what a call made, unless it failed.
func keep[H ~uintptr | ~uint64](t *thread, role program.Role, handle H) {
	if t.Err() == nil && t.step.Slots[role] > oracle.PerThreadSlot {
		*t.value(role) = uint64(handle)
	}
}

func (t *thread) keepNode(n hipc.Node) { keep(t, program.Node, n) }

// hostTask prepares the step's host function.
func (t *thread) hostTask() hipc.Ptr {
	tasks := t.hostTasks()[t.step.Cell:]
	tasks[0] = hipc.HostTask{Delay: t.op.Delay, Dst: t.to(), Src: t.from(), Bytes: t.step.Bytes, Counter: t.tasks.start}
	return hipc.Address(tasks)
}

func (t *thread) stamp() {
	task := &t.hostTasks()[t.step.Cell]
	task.Stamp = atomic.AddUint64(t.counter(), 1)
	task.Began = task.Stamp - 1
}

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
	peer := t.device(t.op.Number).Index
	t.EnablePeer(peer)
	err := t.TakeErr()
	if err != nil && !t.CanAccessPeer(t.current().Index, peer) && t.Err() == nil {
		err = &hipc.Error{
			Call: hipc.OpEnablePeer.String(),
			Code: hipc.CodeNotSupported,
			Text: "the program cannot run here: the devices have no peer access",
		}
	}
	t.Fail(err)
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
}

func (t *thread) copyRows() {
	width := t.op.Bytes
	given := t.op.Detail().Rows
	rows := hipc.Rows{Count: given.Count, DstPitch: max(given.ToPitch, width), SrcPitch: max(given.FromPitch, width)}
	if t.op.Kind == program.CopyBatch {
		t.CopyBatch(t.to(), t.from(), width, rows, t.step.Direction, t.stream())
	} else {
		t.Copy2D(t.to(), t.from(), width, rows, t.step.Direction, t.stream())
	}
}

func (t *thread) nodeCopy() {
	t.keepNode(t.AddCopyNode(t.position(), t.to(), t.from(), t.step.Bytes, t.step.Direction))
}

func (t *thread) nodeMemset() {
	t.keepNode(t.AddMemsetNode(t.position(), t.to(), byte(t.op.Number), t.step.Bytes))
}

func (t *thread) nodeChild() {
	t.keepNode(t.AddChildNode(t.position(), hipc.Graph(*t.value(program.Child))))
}
