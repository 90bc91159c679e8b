package edit

import (
	"math/rand/v2"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// Mutate returns a valid program that is a few random edits away from one. It gives up on edits that would release
// what is in use, unless the original does so too: mayBeUnsafe says that it does.
func Mutate(original *program.Program, random *rand.Rand, mayBeUnsafe bool) *program.Program {
	const attempts, mostEdits = 8, 6
	for range attempts {
		p := original.Clone()
		p.Rounds = min(p.Rounds, 2)
		m := mutator{p, random}
		for range 1 + random.IntN(mostEdits) {
			if ops := slices.Collect(p.All()); len(ops) > 0 {
				mutations[random.IntN(len(mutations))](m, ops, random.IntN(len(ops)))
			}
		}
		if s := Repair(p); s != nil && (mayBeUnsafe || s.Unsafe == "") {
			return p
		}
	}
	return original.Clone()
}

type mutator struct {
	p      *program.Program
	random *rand.Rand
}

// Each mutation works at or near ops[at], and may change nothing.
var mutations = []func(m mutator, ops []*program.Op, at int){
	mutator.drop, mutator.repeat, mutator.swap, mutator.moveToOtherStream, mutator.retime, mutator.holdUp,
	mutator.changeFlags,
}

// next returns the first operation from a position on that matches, wrapping round, or nil.
func next(ops []*program.Op, at int, match func(*program.Op) bool) *program.Op {
	for i := range ops {
		if op := ops[(at+i)%len(ops)]; match(op) {
			return op
		}
	}
	return nil
}

func queuesWork(op *program.Op) bool { return op.Kind.Async() && op.Has(program.Stream) }

func (m mutator) drop(ops []*program.Op, at int) {
	run := ops[at:min(at+1+m.random.IntN(4), len(ops))]
	Remove(m.p, func(op *program.Op) bool { return slices.Contains(run, op) })
}

func (m mutator) repeat(ops []*program.Op, at int) {
	if op := ops[at]; op.Kind == program.Repeat {
		op.Number = 1 + m.random.IntN(op.Number)
	} else {
		Splice(m.p, op, slices.Repeat([]program.Op{*op}, 2+m.random.IntN(3))...)
	}
}

func (m mutator) swap(ops []*program.Op, at int) {
	if at+1 < len(ops) && ops[at].Kind != program.Repeat {
		first := *ops[at]
		*ops[at] = *ops[at+1]
		*ops[at+1] = first
	}
}

func (m mutator) moveToOtherStream(ops []*program.Op, at int) {
	if op := next(ops, at, queuesWork); op != nil {
		op.Set(program.Stream, next(ops, m.random.IntN(len(ops)), queuesWork).Ref(program.Stream))
	}
}

func (m mutator) delay() time.Duration { return 10 * time.Microsecond << m.random.IntN(9) }

func (m mutator) retime(ops []*program.Op, at int) {
	takesTime := func(op *program.Op) bool { return op.Kind.Delays() || op.Kind == program.StandIn }
	if op := next(ops, at, takesTime); op != nil {
		op.Delay = m.delay()
	}
}

func (m mutator) holdUp(ops []*program.Op, at int) {
	if op := next(ops, at, queuesWork); op != nil {
		slow := program.NewOp(program.StandIn, program.Operand{Role: program.Stream, Ref: op.Ref(program.Stream)})
		slow.Delay = m.delay()
		Splice(m.p, op, slow, *op)
	}
}

func (m mutator) changeFlags(ops []*program.Op, at int) {
	creates := func(op *program.Op) bool { return op.Kind == program.StreamCreate || op.Kind == program.EventCreate }
	switch op := next(ops, at, creates); {
	case op == nil:
	case op.Kind == program.EventCreate:
		op.Flags ^= hipc.EventBlockingSync
	case m.random.IntN(2) == 0:
		op.Flags ^= hipc.StreamNonBlocking
	default:
		op.Number = -m.random.IntN(3)
	}
}
