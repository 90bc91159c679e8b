package minimise

import (
	"cmp"
	"iter"
	"time"

	"hipstress/stress/program"
	"hipstress/stress/program/edit"
)

// simplerOps replaces an operation with one that needs less around it. No change undoes another.
func simplerOps(m *minimiser) iter.Seq[*program.Program] {
	every := func(*program.Op) bool { return true }
	return m.opEdits(every, onlyWrite, onlyRead, withoutEvent, withoutValue, plainerKind, plainerOptions, shorterDelay)
}

func moves(op *program.Op) bool {
	return op.Has(program.Source) && op.Has(program.Stream) && op.Detail().Rows.Count == 0
}

func onlyWrite(_ *program.Program, op *program.Op) bool {
	if !moves(op) {
		return false
	}
	op.Kind = program.Fill
	op.Flags = 0
	op.Set(program.Source, program.Ref{})
	return true
}

func onlyRead(_ *program.Program, op *program.Op) bool {
	if !moves(op) {
		return false
	}
	op.Kind = program.Check
	op.Flags = 0
	op.Set(program.Buffer, op.Ref(program.Source))
	op.Set(program.Source, program.Ref{})
	return true
}

func withoutEvent(p *program.Program, op *program.Op) bool {
	if op.Kind != program.EventSync && op.Kind != program.EventPoll {
		return false
	}
	op.Kind = program.StreamSync
	op.Set(program.Stream, recordedOn(p, op))
	op.Set(program.Event, program.Ref{})
	return op.Has(program.Stream)
}

// withoutValue keeps the work that followed a wait for a value on the stream that wrote it.
func withoutValue(p *program.Program, wait *program.Op) bool {
	if wait.Kind != program.WaitValue {
		return false
	}
	var writer program.Ref
	waiter := wait.Ref(program.Stream)
	for op := range p.All() {
		if op.Kind == program.WriteValue && op.Ref(program.Flag) == wait.Ref(program.Flag) {
			writer = op.Ref(program.Stream)
		}
		if writer.Name != "" && op.Ref(program.Stream) == waiter {
			op.Set(program.Stream, writer)
		}
	}
	return edit.Splice(p, wait)
}

// shorterDelay spares each later trial the time of an application's long kernels.
func shorterDelay(_ *program.Program, op *program.Op) bool {
	const enough = 5 * time.Millisecond
	if op.Kind != program.StandIn || op.Delay <= enough {
		return false
	}
	op.Delay = enough
	return true
}

var nullStream = program.Ref{Name: program.NullStream}

func plainerKind(_ *program.Program, op *program.Op) bool {
	//exhaustive:ignore // The other kinds have no plainer form.
	switch op.Kind {
	case program.MemsetAsync, program.Memset:
		op.Kind = program.Fill
		op.Number = 0
		op.Set(program.Stream, cmp.Or(op.Ref(program.Stream), nullStream))
	case program.Copy:
		op.Kind = program.CopyAsync
		op.Set(program.Stream, nullStream)
	case program.MallocAsync:
		op.Kind = program.Malloc
		op.Set(program.Stream, program.Ref{})
		op.Set(program.Pool, program.Ref{})
	case program.Copy2D, program.CopyBatch:
		rows := op.Detail().Rows
		op.Kind = program.CopyAsync
		op.Bytes += (rows.Count - 1) * max(min(rows.ToPitch, rows.FromPitch), op.Bytes)
		op.Edit().Rows = program.Rows{}
	case program.StreamCallback:
		op.Kind = program.HostFunc
	case program.Map:
		*op = program.NewOp(program.Malloc, program.Operand{Role: program.Buffer, Ref: op.Ref(program.Buffer)})
		op.Bytes = 4 << 20
	case program.MallocPageable:
		op.Kind = program.MallocPinned
	case program.Free, program.EventSync, program.EventPoll:
		// These may be there only because they wait, and a device sync waits without needing any object.
		*op = program.Op{Kind: program.DeviceSync, Line: op.Line}
	default:
		return false
	}
	return true
}

func plainerOptions(_ *program.Program, op *program.Op) bool {
	hasOptions := op.Kind == program.StreamCreate || op.Kind == program.EventCreate || op.Kind == program.MallocAsync
	if !hasOptions && !op.Kind.Kernel() {
		return false
	}
	op.Edit().Shape = program.Shape{}
	op.Flags = 0
	op.Number = 0
	op.Set(program.Pool, program.Ref{})
	op.Set(program.Module, program.Ref{})
	return true
}
