package edit

import (
	"slices"
	"strings"

	"hipstress/stress/program"
)

// Shape is what tells a shrunk program from those of other bugs: its traits, the most telling first. A trait is a
// kind of operation that few programs need, or one of the uses below.
type Shape []string

// The traits that are no kind of operation.
const (
	repeatedRecord = "repeated-record"
	nullStream     = "null-stream"
	nullArgument   = "null-argument"
	oddSize        = "odd-size"
	launchShape    = "launch-shape"
	pendingQuery   = "pending-query"
)

// scaffolding holds the kinds that are in a shrunk program only to make, check or hold up work, or because a more
// telling kind needs them.
var scaffolding = []program.Kind{
	program.StreamCreate, program.EventCreate, program.Record, program.Malloc, program.MallocPinned, program.Fill,
	program.Check, program.Spin, program.HostFill, program.HostCheck, program.Stamp, program.Sleep, program.Barrier,
	program.Signal, program.Await, program.Repeat, program.FlagSet, program.FlagClear, program.MemoryMark,
	program.MemoryCheck, program.GraphInstantiate, program.CaptureEnd, program.NodeFill, program.NodeCheck,
	program.NodeSpin, program.AddressReserve, program.PhysicalCreate, program.SetAccess, program.PhysicalExport,
	program.IPCExport, program.IPCExportEvent, program.WriteValue, program.Transform, program.NodeTransform,
	program.StandIn,
}

// commonTraits are what many failures need besides their cause, the most common first. Any other tells more.
var commonTraits = []string{
	program.DeviceSync.String(), nullStream, program.StreamSync.String(), program.EventSync.String(),
	program.Wait.String(), program.StreamPoll.String(), program.EventPoll.String(), program.Free.String(),
	program.SetDevice.String(), program.MallocPageable.String(), program.Copy.String(), program.Memset.String(),
	program.MemsetAsync.String(), program.CopyAsync.String(), program.FlagWait.String(), program.HostFunc.String(),
	program.GraphLaunch.String(), program.GraphCreate.String(), program.CaptureBegin.String(),
	program.MallocAsync.String(), program.Map.String(), program.IPCOpen.String(), oddSize, launchShape, repeatedRecord,
}

// eachTrait calls visit with every operation, and each trait that it has.
func eachTrait(p *program.Program, visit func(op *program.Op, trait string)) {
	recorded := map[program.Ref]bool{}
	for op := range p.All() {
		if !slices.Contains(scaffolding, op.Kind) {
			visit(op, op.Kind.String())
		}
		if event := op.Ref(program.Event); op.Kind == program.Record {
			if recorded[event] {
				visit(op, repeatedRecord)
			}
			recorded[event] = true
		}
		for _, operand := range op.Operands() {
			if operand.Name == program.NullStream && operand.Role == program.Stream {
				visit(op, nullStream)
			} else if operand.Name == program.NullStream {
				visit(op, nullArgument)
			}
			if operand.Role.Class() == program.Buffer && (operand.Offset|op.Bytes)%program.WordBytes != 0 {
				visit(op, oddSize)
			}
		}
		if op.Kind == program.Copy || op.Kind == program.Memset {
			visit(op, nullStream)
		}
		if op.Detail().Shape != (program.Shape{}) {
			visit(op, launchShape)
		}
		if op.Expect == program.Pending {
			visit(op, pendingQuery)
		}
	}
}

// ShapeOf returns a program's shape.
func ShapeOf(p *program.Program) Shape { return shapeOf(p, func(*program.Op) bool { return true }) }

// ShapeAt returns the part of a program's shape that one of its lines has.
func ShapeAt(p *program.Program, line int) Shape {
	return shapeOf(p, func(op *program.Op) bool { return op.Line == line })
}

func shapeOf(p *program.Program, counts func(*program.Op) bool) Shape {
	var shape Shape
	eachTrait(p, func(op *program.Op, trait string) {
		if counts(op) && !slices.Contains(shape, trait) {
			shape = append(shape, trait)
		}
	})
	rank := func(trait string) int {
		if position := slices.Index(commonTraits, trait); position >= 0 {
			return position
		}
		return len(commonTraits)
	}
	// Of two rare traits, the later in the program is the nearer to the failure.
	slices.Reverse(shape)
	slices.SortStableFunc(shape, func(a, b string) int { return rank(b) - rank(a) })
	return shape
}

// Key is the most telling trait. It is empty for a program that has none.
func (s Shape) Key() string {
	if len(s) == 0 {
		return ""
	}
	return s[0]
}

func (s Shape) String() string {
	if len(s) == 0 {
		return "plain work"
	}
	return strings.Join(s, ", ")
}

// Within reports whether another shape has all that this one has. The shape of plain work is only within itself.
func (s Shape) Within(other Shape) bool {
	lacks := func(trait string) bool { return !slices.Contains(other, trait) }
	return !slices.ContainsFunc(s, lacks) && (len(s) > 0 || len(other) == 0)
}

// substitutes holds, for some ways of waiting, another that orders the same work.
var substitutes = map[string][]program.Kind{
	program.Wait.String():       {program.EventSync, program.EventPoll},
	program.EventSync.String():  {program.EventPoll},
	program.EventPoll.String():  {program.EventSync},
	program.StreamSync.String(): {program.StreamPoll},
	program.StreamPoll.String(): {program.StreamSync},
}

// Without takes some traits out of a program, along with whatever cannot do without them. It reports whether a
// valid program remains.
func Without(p *program.Program, traits []string) bool {
	if len(traits) == 0 {
		return true
	}
	unwanted := map[*program.Op]bool{}
	eachTrait(p, func(op *program.Op, trait string) {
		if !slices.Contains(traits, trait) {
			return
		}
		if trait == launchShape {
			op.Edit().Shape = program.Shape{}
			return
		}
		for _, kind := range substitutes[trait] {
			if !slices.Contains(traits, kind.String()) {
				if op.Kind == program.Wait {
					op.Set(program.Stream, program.Ref{})
				}
				op.Kind = kind
				return
			}
		}
		unwanted[op] = true
	})
	Remove(p, func(op *program.Op) bool { return unwanted[op] })
	return Repair(p) != nil
}

// Traits lists all that a shape can have.
func Traits() []string {
	traits := []string{repeatedRecord, nullStream, nullArgument, oddSize, launchShape, pendingQuery}
	for kind := range program.NumKinds {
		if !slices.Contains(scaffolding, kind) {
			traits = append(traits, kind.String())
		}
	}
	return traits
}
