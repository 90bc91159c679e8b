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
	return op.Refs[program.Source].Name != "" && op.Refs[program.Stream].Name != ""
}

func onlyWrite(_ *program.Program, op *program.Op) bool {
	if !moves(op) {
		return false
	}
	op.Kind = program.Fill
	op.Refs[program.Source] = program.Ref{}
	return true
}

func onlyRead(_ *program.Program, op *program.Op) bool {
	if !moves(op) {
		return false
	}
	op.Kind, op.Refs[program.Buffer], op.Refs[program.Source] = program.Check, op.Refs[program.Source], program.Ref{}
	return true
}

func withoutEvent(p *program.Program, op *program.Op) bool {
	if op.Kind != program.EventSync && op.Kind != program.EventPoll {
		return false
	}
	op.Kind, op.Refs[program.Stream], op.Refs[program.Event] = program.StreamSync, recordedOn(p, op), program.Ref{}
	return op.Refs[program.Stream].Name != ""
}

func plainerKind(_ *program.Program, op *program.Op) bool {
	switch op.Kind {
	case program.MemsetAsync, program.Memset:
		op.Kind = program.Fill
		op.Number = 0
		op.Refs[program.Stream].Name = cmp.Or(op.Refs[program.Stream].Name, program.NullStream)
	case program.Copy:
		op.Kind = program.CopyAsync
		op.Refs[program.Stream].Name = program.NullStream
	case program.MallocAsync:
		op.Kind, op.Refs[program.Stream], op.Refs[program.Pool] = program.Malloc, program.Ref{}, program.Ref{}
	case program.MallocPageable:
		op.Kind = program.MallocPinned
	case program.Free, program.EventSync, program.EventPoll:
		// They may be there only for their wait, which this one gives with nothing before it.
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
	op.Flags, op.Number, op.Refs[program.Pool], op.Refs[program.Module] = 0, 0, program.Ref{}, program.Ref{}
	return true
}
