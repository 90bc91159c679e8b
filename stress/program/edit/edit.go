// Package edit changes programs and keeps them valid. The shrinker, the mutator and the fuzzer's steering share it.
package edit

import (
	"errors"
	"slices"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// Repair removes the operations that an edit has made invalid or pointless. It returns the schedule of what
// remains, or nil if nothing valid does.
func Repair(p *program.Program) *oracle.Schedule {
	const attempts = 24
	for range attempts {
		dropOrphans(p)
		if len(p.Threads) == 0 {
			return nil
		}
		s, err := oracle.Predict(p)
		unwanted := map[*program.Op]bool{}
		refusals, _ := errors.AsType[oracle.Refusals](err)
		for _, r := range refusals {
			if !r.Consequent {
				unwanted[r.Op] = true
			}
		}
		if unwanted[nil] {
			return nil // The program is too large.
		}
		if err == nil {
			omissions := s.Omissions()
			if len(omissions) == 0 {
				return s
			}
			for _, o := range omissions {
				unwanted[o.Op] = true
			}
		}
		if unwanted[nil] {
			p.MaxLatency = 0
		}
		Remove(p, func(op *program.Op) bool { return unwanted[op] })
	}
	return nil
}

// An Object is a name, or a whole family of them.
type Object struct {
	Class program.Role
	Name  string
}

// ObjectOf returns the object that an operand names.
func ObjectOf(operand program.Operand) Object { return Object{operand.Role.Class(), operand.Name} }

// Objects lists a program's objects, in order of appearance.
func Objects(p *program.Program) (all []Object) {
	seen := map[Object]bool{}
	for op := range p.All() {
		for _, operand := range op.Operands() {
			if o := ObjectOf(operand); !seen[o] {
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
		created := map[Object]bool{}
		for op := range p.All() {
			for _, operand := range op.Operands() {
				if op.Kind.Creates(operand.Role) {
					created[ObjectOf(operand)] = true
				}
			}
		}
		isOrphan := func(o program.Operand) bool { return o.Named() && !o.Role.Implicit() && !created[ObjectOf(o)] }
		Remove(p, func(op *program.Op) bool { return slices.ContainsFunc(op.Operands(), isOrphan) })
	}
}

// Remove deletes operations from p, with the repeats, threads and processes that this empties, and returns p.
// It asks about operations in the order of [program.Program.All].
func Remove(p *program.Program, unwanted func(*program.Op) bool) *program.Program {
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
	dropEmptyRoles(p)
	return p
}

func dropEmptyRoles(p *program.Program) {
	if len(p.Roles) == 0 {
		return
	}
	var roles []string
	for i := range p.Threads {
		t := &p.Threads[i]
		if name := p.Roles[t.Process]; !slices.Contains(roles, name) {
			roles = append(roles, name)
		}
		t.Process = len(roles) - 1
	}
	p.Roles = nil
	if len(roles) > 1 {
		p.Roles = roles
	}
}

// Splice puts other operations in the place of one, and reports whether the program has that one.
func Splice(p *program.Program, op *program.Op, others ...program.Op) bool {
	var in func(list *[]program.Op) bool
	in = func(list *[]program.Op) bool {
		for i := range *list {
			if &(*list)[i] == op {
				*list = slices.Concat((*list)[:i], others, (*list)[i+1:])
				return true
			}
			if in(&(*list)[i].Body) {
				return true
			}
		}
		return false
	}
	for i := range p.Threads {
		if in(&p.Threads[i].Ops) {
			return true
		}
	}
	return false
}

// Has reports whether any operation of a program matches.
func Has(p *program.Program, match func(*program.Op) bool) bool {
	for op := range p.All() {
		if match(op) {
			return true
		}
	}
	return false
}
