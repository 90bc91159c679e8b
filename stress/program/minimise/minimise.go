// Package minimise makes a program as small as it can while a predicate still holds. It knows no machine.
package minimise

import (
	"errors"
	"iter"
	"slices"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// Program returns the smallest variant of a valid program for which it finds that holds is true.
// It asks only about variants that the oracle accepts, and about each one once; holds may change a
// variant's delays. Operations keep their line numbers.
// It stops early once done, if given, reports true.
func Program(p *program.Program, holds func(*program.Program) bool, done func() bool) *program.Program {
	m := minimiser{best: p, holds: holds, seen: map[string]bool{p.String(): true}}
	small := m.run(done)
	// A failure between two turns of a loop seldom needs all of either.
	m.best = unrolled(small)
	if m.best.Len() > small.Len() && m.run(done).Len() < small.Len() {
		return m.best
	}
	return small
}

// run goes through the passes until none helps, and returns the best program.
func (m *minimiser) run(done func() bool) *program.Program {
	// Passes that remove much in one step go first. Short repeats are cut last, or a failure that builds
	// up would come to need every line of their bodies.
	const short = 128
	for _, floor := range []int{short, 2} {
		passes := []pass{
			fewerProcesses, fewerRepeats(floor), fewerThreads, oneThread, oneDevice, withoutObjects, withoutOps,
			withoutGraphs, mergedObjects, withoutHandOvers, mergedDelays, wholeBuffers, simplerOps,
		}
		for before := (*program.Program)(nil); before != m.best; {
			before = m.best
			for _, pass := range passes {
				for variant := range pass(m) {
					if done != nil && done() {
						return m.best
					}
					m.try(variant)
				}
			}
		}
	}
	return m.best
}

type minimiser struct {
	best  *program.Program
	holds func(*program.Program) bool
	seen  map[string]bool
}

// A pass yields variants, each made from the best program at that time.
type pass func(*minimiser) iter.Seq[*program.Program]

func (m *minimiser) try(p *program.Program) {
	if !repair(p) {
		return
	}
	if text := p.String(); !m.seen[text] {
		m.seen[text] = true
		if m.holds(p) {
			m.best = p
		}
	}
}

// repair removes the operations that a cut has made invalid or pointless, and reports whether a valid program
// remains.
func repair(p *program.Program) bool {
	const attempts = 24
	for range attempts {
		dropOrphans(p)
		if len(p.Threads) == 0 {
			return false
		}
		s, err := oracle.Predict(p)
		var culprit *program.Op
		if refusal, refused := errors.AsType[*oracle.Refusal](err); refused {
			culprit = refusal.Op
		} else {
			omissions := s.Omissions()
			if len(omissions) == 0 {
				return true
			}
			culprit = omissions[0].Op
		}
		if culprit == nil && err == nil {
			p.MaxLatency = 0
			continue
		}
		if culprit == nil {
			return false
		}
		remove(p, func(op *program.Op) bool { return op == culprit })
	}
	return false
}

// An object is a name, or a whole family of them.
type object struct {
	class program.Role
	name  string
}

// objects yields the objects that an operation names, each with its role.
func objects(op *program.Op) iter.Seq2[program.Role, object] {
	return func(yield func(program.Role, object) bool) {
		for _, operand := range op.Operands() {
			if !yield(operand.Role, object{operand.Role.Class(), operand.Name}) {
				return
			}
		}
	}
}

func names(op *program.Op, o object) bool {
	for _, named := range objects(op) {
		if named == o {
			return true
		}
	}
	return false
}

// allObjects lists a program's objects, in order of appearance.
func allObjects(p *program.Program) (all []object) {
	seen := map[object]bool{}
	for op := range p.All() {
		for _, o := range objects(op) {
			if !seen[o] {
				seen[o] = true
				all = append(all, o)
			}
		}
	}
	return all
}

// dropOrphans removes the operations on objects that nothing creates.
func dropOrphans(p *program.Program) {
	for before := -1; before != p.Len(); {
		before = p.Len()
		created := map[object]bool{}
		for op := range p.All() {
			if role, ok := op.Kind.Creates(); ok {
				created[object{role.Class(), op.Ref(role).Name}] = true
			}
		}
		remove(p, func(op *program.Op) bool {
			for role, o := range objects(op) {
				if op.Ref(role).Named() && !role.Implicit() && !created[o] {
					return true
				}
			}
			return false
		})
	}
}

// remove deletes operations from p, with the repeats and threads that this empties, and returns p.
// It asks about operations in the order of [program.Program.All].
func remove(p *program.Program, unwanted func(*program.Op) bool) *program.Program {
	var filter func(ops []program.Op) []program.Op
	filter = func(ops []program.Op) (kept []program.Op) {
		for i := range ops {
			drop := unwanted(&ops[i])
			body := filter(ops[i].Body)
			if !drop && (ops[i].Kind != program.Repeat || len(body) > 0) {
				kept = append(kept, ops[i])
				kept[len(kept)-1].Body = body
			}
		}
		return kept
	}
	for i := range p.Threads {
		p.Threads[i].Ops = filter(p.Threads[i].Ops)
	}
	p.Threads = slices.DeleteFunc(p.Threads, func(t program.Thread) bool { return len(t.Ops) == 0 })
	return p
}
