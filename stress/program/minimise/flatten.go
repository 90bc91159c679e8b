package minimise

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/edit"
)

// These passes keep a program's work, and take away the threads, devices and graphs that it is spread over.

// oneThread runs all the threads' operations on one, in an order that their barriers allow: with the first
// thread ahead of the others, and then with the last.
func oneThread(m *minimiser) iter.Seq[*program.Program] {
	return m.edits(func() int { return 2 }, func(p *program.Program, n int) bool {
		hasCopies := func(t program.Thread) bool { return t.Copies > 1 }
		if len(p.Threads) == 1 || len(p.Roles) > 0 || slices.ContainsFunc(p.Threads, hasCopies) {
			return false
		}
		for i := 1; i < len(p.Threads); i++ {
			replaceStream(&p.Threads[i], fmt.Sprint("own", i), hipc.StreamBlocking, func(op *program.Op) bool {
				return op.Ref(program.Stream).Name == program.PerThreadStream
			})
		}
		if threads := p.Threads; n == 1 {
			if threads[0].Name == program.SetupThread {
				threads = threads[1:]
			}
			slices.Reverse(threads)
		}
		var merged []program.Op
		signals := map[program.Ref]int{}
		devices := make([]int, len(p.Threads))
		current := 0
		for moved := true; moved; moved = passBarrier(p.Threads) || moved {
			moved = false
			for i := range p.Threads {
				for t := &p.Threads[i]; len(t.Ops) > 0 && canPass(&t.Ops[0], signals); t.Ops = t.Ops[1:] {
					op := t.Ops[0]
					moved = true
					if op.Has(program.SignalName) {
						continue
					}
					if op.Kind == program.SetDevice {
						devices[i] = op.Number
						continue
					}
					if devices[i] != current {
						current = devices[i]
						merged = append(merged, program.Op{Kind: program.SetDevice, Number: current})
					}
					merged = append(merged, op)
				}
			}
		}
		p.Threads = []program.Thread{{Name: "main", Copies: 1, Ops: merged}}
		return true
	})
}

// canPass reports whether a thread can go past an operation by itself, and if so counts the signal that it sends
// or takes.
func canPass(op *program.Op, signals map[program.Ref]int) bool {
	name := op.Ref(program.SignalName)
	switch {
	case op.Kind == program.Signal:
		signals[name]++
	case op.Kind == program.Await && signals[name] > 0:
		signals[name]--
	case op.Kind == program.Await || op.Kind == program.Barrier:
		return false
	}
	return true
}

// withoutNodes removes a node. As an update needs two graphs that are alike, it also tries to remove the node at the
// same place in every graph.
func withoutNodes(m *minimiser) iter.Seq[*program.Program] {
	addsNode := func(op *program.Op) bool { return op.Kind.AddsNode() }
	fromEveryGraph := func(p *program.Program, node *program.Op) bool {
		graphs := map[program.Ref][]program.Ref{}
		for op := range p.All() {
			if addsNode(op) {
				graphs[op.Ref(program.Graph)] = append(graphs[op.Ref(program.Graph)], op.Ref(program.Node))
			}
		}
		place := slices.Index(graphs[node.Ref(program.Graph)], node.Ref(program.Node))
		for _, nodes := range graphs {
			if place < len(nodes) {
				bypassNode(p, nodes[place])
			}
		}
		return len(graphs) > 1
	}
	fromItsGraph := func(p *program.Program, node *program.Op) bool {
		bypassNode(p, node.Ref(program.Node))
		return true
	}
	return m.opEdits(addsNode, fromItsGraph, fromEveryGraph)
}

// bypassNode removes a node, and lets what followed it follow what it followed.
func bypassNode(p *program.Program, name program.Ref) {
	var earlier program.Ref
	leadsToNode := func(op *program.Op) bool {
		return (op.Kind.AddsNode() || op.Kind == program.NodeEdge) && op.Ref(program.Node) == name
	}
	for op := range p.All() {
		if leadsToNode(op) {
			earlier = cmp.Or(earlier, op.Ref(program.After))
		}
	}
	for op := range p.All() {
		if op.Ref(program.After) == name && (earlier.Name != "" || op.Kind != program.NodeEdge) {
			op.Set(program.After, earlier)
		}
	}
	edit.Remove(p, leadsToNode)
}

// oneMeeting lets one of two processes do all its work before the other begins, with a single barrier between.
func oneMeeting(m *minimiser) iter.Seq[*program.Program] {
	return m.edits(func() int { return 2 }, func(p *program.Program, n int) bool {
		isBarrier := ofKind(program.Barrier)
		if len(p.Roles) != 2 || len(p.Threads) != 2 || !edit.Has(p, isBarrier) {
			return false
		}
		edit.Remove(p, isBarrier)
		if len(p.Threads) != 2 {
			return false
		}
		first := &p.Threads[n]
		second := &p.Threads[1-n]
		takeOverMemory(first, second)
		barrier := program.NewOp(program.Barrier, program.BarrierName.Named("meeting"))
		first.Ops = append(first.Ops, barrier)
		second.Ops = slices.Insert(second.Ops, 0, barrier)
		return p.Len() < m.best.Len()
	})
}

// takeOverMemory makes a thread allocate and export the memory that it had opened, and the former owner open it.
func takeOverMemory(taker, owner *program.Thread) {
	find := func(t *program.Thread, kind program.Kind, role program.Role, ref program.Ref) int {
		return slices.IndexFunc(t.Ops, func(op program.Op) bool { return op.Kind == kind && op.Ref(role) == ref })
	}
	for _, export := range slices.Clone(owner.Ops) {
		if export.Kind != program.IPCExport {
			continue
		}
		opened := find(taker, program.IPCOpen, program.Handle, export.Ref(program.Handle))
		allocated := find(owner, program.Malloc, program.Buffer, export.Ref(program.Buffer))
		if opened < 0 || allocated < 0 {
			continue
		}
		open := taker.Ops[opened]
		malloc := owner.Ops[allocated]
		takersName := open.Ref(program.Buffer)
		open.Set(program.Buffer, export.Ref(program.Buffer))
		malloc.Set(program.Buffer, takersName)
		export.Set(program.Buffer, takersName)
		taker.Ops = slices.Replace(taker.Ops, opened, opened+1, malloc, export)
		owner.Ops[allocated] = open
		exported := find(owner, program.IPCExport, program.Handle, export.Ref(program.Handle))
		owner.Ops = slices.Delete(owner.Ops, exported, exported+1)
	}
}

// replaceStream creates a stream at a thread's start, if pick puts it in the place of any of the thread's own.
func replaceStream(t *program.Thread, name string, flags uint32, pick func(*program.Op) bool) {
	create := program.Op{Kind: program.StreamCreate, Flags: flags}
	for op := range (&program.Program{Threads: []program.Thread{*t}}).All() {
		if pick(op) {
			op.Set(program.Stream, program.Ref{Name: name})
			create.Set(program.Stream, program.Ref{Name: name})
		}
	}
	if create.Ref(program.Stream).Named() {
		t.Ops = slices.Insert(t.Ops, 0, create)
	}
}

// passBarrier takes away one barrier that is next in every thread that still has it.
func passBarrier(threads []program.Thread) bool {
	for _, t := range threads {
		if len(t.Ops) == 0 || t.Ops[0].Kind != program.Barrier {
			continue
		}
		same := func(op program.Op) bool { return op.Ref(program.BarrierName) == t.Ops[0].Ref(program.BarrierName) }
		if slices.ContainsFunc(threads, func(u program.Thread) bool { return slices.IndexFunc(u.Ops, same) > 0 }) {
			continue
		}
		for i := range threads {
			if u := &threads[i]; len(u.Ops) > 0 && same(u.Ops[0]) {
				u.Ops = u.Ops[1:]
			}
		}
		return true
	}
	return false
}

// oneDevice puts all work on device 0, where a new stream stands for the other devices' implicit ones.
func oneDevice(m *minimiser) iter.Seq[*program.Program] {
	return m.edits(once, func(p *program.Program, _ int) bool {
		for i := range p.Threads {
			device := 0
			replaceStream(&p.Threads[i], fmt.Sprint("far", i), hipc.StreamNonBlocking, func(op *program.Op) bool {
				if op.Kind == program.SetDevice {
					device = op.Number
				}
				return device != 0 && op.Has(program.Stream) && !op.Ref(program.Stream).Named()
			})
		}
		edit.Remove(p, func(op *program.Op) bool {
			return op.Kind == program.SetDevice || op.Kind == program.EnablePeer
		})
		return true
	})
}

// withoutGraphs does a captured stream's work at once, on the stream that the next launch is on.
func withoutGraphs(m *minimiser) iter.Seq[*program.Program] {
	return m.opEdits(ofKind(program.CaptureBegin), func(p *program.Program, begin *program.Op) bool {
		all := slices.Collect(p.All())
		rest := all[slices.Index(all, begin)+1:]
		end := slices.IndexFunc(rest, func(op *program.Op) bool { return op.Kind == program.CaptureEnd })
		launch := slices.IndexFunc(rest, func(op *program.Op) bool { return op.Kind == program.GraphLaunch })
		if end < 0 || launch < end {
			return false
		}
		for _, op := range rest[:end] {
			if op.Ref(program.Stream) == begin.Ref(program.Stream) {
				op.Set(program.Stream, rest[launch].Ref(program.Stream))
			}
		}
		edit.Remove(p, func(op *program.Op) bool { return op == begin || op == rest[end] })
		return true
	})
}

// unrolled returns a copy of a program with its first short repeat written out, if it has one.
func unrolled(p *program.Program) *program.Program {
	const short = 3
	p = p.Clone()
	for op := range p.All() {
		if op.Kind == program.Repeat && op.Number <= short {
			edit.Splice(p, op, slices.Repeat(op.Body, op.Number)...)
			break
		}
	}
	return p.Clone() // The turns must not share the bodies of inner repeats.
}
