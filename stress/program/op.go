package program

import (
	"iter"
	"slices"
	"time"
)

// Op is one line of a program. Its [Kind] says which fields it uses. A copy of an Op shares nothing that can
// change, except its Body.
type Op struct {
	Kind Kind
	// Flags holds the runtime's flags for a stream or an event, a capture mode, or the operation's switches.
	Flags uint32
	// Line is where the operation stands in its source.
	Line int
	// Bytes is the size of an allocation, of a bound, or of a range, where zero reaches to the end.
	Bytes uint64
	// Number is a count of repeats, a device, a priority, a byte, a percentage or a flag's value.
	Number int
	Delay  time.Duration
	// Expect is what the call must give, if that is stated: the runtime's number of an error, [AnyError] or the like.
	Expect int
	// Body holds what a [Repeat] repeats.
	Body []Op

	// operands is replaced and never changed, so that copies of the operation can share it.
	operands []Operand
	detail   *Detail
}

// OfDevice is the [Op.Flags] of a [MemoryMark] or [MemoryCheck] that looks at device memory.
const OfDevice uint32 = 1

// Exclusive is the [Op.Flags] of a host function that must overlap no other that has it.
const Exclusive uint32 = 1

// Operand is an object that an operation names, with the part that it plays there.
type Operand struct {
	Ref
	Role Role
}

// NewOp returns an operation on some objects. It leaves out operands that have no name.
func NewOp(kind Kind, operands ...Operand) Op {
	op := Op{Kind: kind}
	for _, operand := range operands {
		op.Set(operand.Role, operand.Ref)
	}
	return op
}

// Operands lists the objects that the operation names. The caller must not change the list.
func (op *Op) Operands() []Operand { return op.operands }

// Ref returns the object that has a role in the operation, or the zero Ref.
func (op *Op) Ref(role Role) Ref {
	for i := range op.operands {
		if op.operands[i].Role == role {
			return op.operands[i].Ref
		}
	}
	return Ref{}
}

// Has reports whether any object has a role in the operation.
func (op *Op) Has(role Role) bool { return op.Ref(role).Name != "" }

// Set gives a role to an object, or with the zero Ref to none.
func (op *Op) Set(role Role, ref Ref) {
	operands := make([]Operand, 0, len(op.operands)+1)
	for _, operand := range op.operands {
		if operand.Role != role {
			operands = append(operands, operand)
		}
	}
	if ref.Name != "" {
		operands = append(operands, Operand{ref, role})
	}
	op.operands = operands
}

// AddArgument appends a buffer to those that a kernel is given.
func (op *Op) AddArgument(buffer Ref) {
	op.operands = append(slices.Clip(op.operands), Operand{buffer, Argument})
}

// Arguments yields a kernel's arguments, each with its buffer if it is one.
func (op *Op) Arguments() iter.Seq2[Arg, Ref] {
	return func(yield func(Arg, Ref) bool) {
		buffers := slices.DeleteFunc(slices.Clone(op.operands), func(o Operand) bool { return o.Role != Argument })
		for _, arg := range op.Detail().Args {
			var buffer Ref
			if arg.IsBuffer {
				buffer = buffers[0].Ref
				buffers = buffers[1:]
			}
			if !yield(arg, buffer) {
				return
			}
		}
	}
}

// Rewrite replaces each of the operation's objects with the one that change returns for it.
func (op *Op) Rewrite(change func(Operand) Ref) {
	op.operands = slices.Clone(op.operands)
	for i, operand := range op.operands {
		op.operands[i].Ref = change(operand)
	}
}

// Role is the part that a named object plays in an operation.
type Role uint8

// The roles.
const (
	Stream Role = iota
	Event
	// Since is the earlier of two events.
	Since
	// Buffer is the buffer that is written, checked, allocated or freed, and Source the one that is read.
	Buffer
	Source
	Pool
	Module
	Graph
	Exec
	Flag
	// BarrierName is the name at which threads meet.
	BarrierName
	SignalName
	// Argument is a buffer that a user's kernel is given. It is the one role that several objects can have.
	Argument
	Node
	// After is the node that another follows, and Child the graph that becomes a node.
	After
	Child
	// Addresses is a reserved range, into which Physical memory can be mapped.
	Addresses
	Physical
	// Handle is what one process exports and others open.
	Handle

	NumRoles
)

var roles = [NumRoles]struct {
	// class is the role that stands for the type of the object, and noun is that type's name.
	class Role
	noun  string
	// implicit is set for objects that exist as soon as a program names them.
	implicit bool
}{
	Stream:      {class: Stream, noun: "stream"},
	Event:       {class: Event, noun: "event"},
	Since:       {class: Event},
	Buffer:      {class: Buffer, noun: "buffer"},
	Source:      {class: Buffer},
	Pool:        {class: Pool, noun: "pool"},
	Module:      {class: Module, noun: "module"},
	Graph:       {class: Graph, noun: "graph"},
	Exec:        {class: Exec, noun: "exec"},
	Flag:        {class: Flag, noun: "flag", implicit: true},
	BarrierName: {class: BarrierName, noun: "barrier", implicit: true},
	SignalName:  {class: SignalName, noun: "signal", implicit: true},
	Argument:    {class: Buffer},
	Node:        {class: Node, noun: "node"},
	After:       {class: Node},
	Child:       {class: Graph},
	Addresses:   {class: Addresses, noun: "addresses"},
	Physical:    {class: Physical, noun: "physical"},
	Handle:      {class: Handle, noun: "handle"},
}

// Class is the role that stands for the type of the object. Each class has names of its own.
func (r Role) Class() Role { return roles[r].class }

// String names the role's class.
func (r Role) String() string { return roles[r.Class()].noun }

// Implicit reports whether objects of the role's class exist without an operation that creates them.
func (r Role) Implicit() bool { return roles[r.Class()].implicit }

// Named returns the operand in which the object of that name has the role.
func (r Role) Named(name string) Operand { return Operand{Ref{Name: name}, r} }

// The names of the streams that always exist. In the place of any other object, the first is a null pointer.
const (
	NullStream      = "null"
	PerThreadStream = "per-thread"
)

// Indexing says how a name picks one member of a family, such as s[3].
type Indexing uint8

// The ways to index.
const (
	Plain Indexing = iota
	// Fixed picks member [Ref.Index].
	Fixed
	// ByCopy adds the number of the thread's copy to [Ref.Index], and wraps round at the number of copies.
	ByCopy
)

// Ref names an object. The zero Ref names none.
type Ref struct {
	Name string
	// Offset is where a range starts in a buffer.
	Offset   uint64
	Index    int32
	Indexing Indexing
}

// Named reports whether the reference names an object that the program has to provide.
func (r Ref) Named() bool {
	return r.Name != "" && r.Name != NullStream && r.Name != PerThreadStream
}

// For resolves the reference for one of a thread's copies, and drops its offset.
func (r Ref) For(nth, copies int) Ref {
	if r.Indexing == ByCopy {
		r.Indexing = Fixed
		r.Index = (int32(nth) + r.Index) % int32(copies)
	}
	r.Offset = 0
	return r
}
