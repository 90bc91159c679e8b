package minimise

import (
	"cmp"
	"iter"

	"hipstress/stress/program"
)

// simplerOps replaces an operation with one that needs less around it. No change undoes another.
func simplerOps(m *minimiser) iter.Seq[*program.Program] {
	return m.opEdits(onlyWrite, onlyRead, withoutEvent, plainerKind, plainerOptions)
}

func moves(op *program.Op) bool {
	return op.Has(program.Source) && op.Has(program.Stream)
}

func onlyWrite(_ *program.Program, op *program.Op) bool {
	if !moves(op) {
		return false
	}
	op.Kind = program.Fill
	op.Set(program.Source, program.Ref{})
	return true
}

func onlyRead(_ *program.Program, op *program.Op) bool {
	if !moves(op) {
		return false
	}
	op.Kind = program.Check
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
	if _, creates := op.Kind.Creates(); !creates && !op.Kind.Kernel() || op.Kind == program.PoolCreate ||
		op.Kind == program.ModuleLoad {
		return false
	}
	op.Flags = 0
	op.Number = 0
	op.Set(program.Pool, program.Ref{})
	op.Set(program.Module, program.Ref{})
	return true
}
