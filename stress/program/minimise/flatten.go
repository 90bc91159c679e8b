package minimise

import (
	"fmt"
	"iter"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// These passes keep a program's work, and take away the threads, devices and graphs that it is spread over.

// oneThread runs all the threads' operations on one, in an order that their barriers allow: with the first
// thread ahead of the others, and then with the last.
func oneThread(m *minimiser) iter.Seq[*program.Program] {
	return m.edits(func() int { return 2 }, func(p *program.Program, n int) bool {
		if len(p.Threads) == 1 || slices.ContainsFunc(p.Threads, func(t program.Thread) bool { return t.Copies > 1 }) {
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
		devices := make([]int, len(p.Threads))
		current := 0
		for moved := true; moved; moved = passBarrier(p.Threads) {
			for i := range p.Threads {
				for t := &p.Threads[i]; len(t.Ops) > 0 && t.Ops[0].Kind != program.Barrier; t.Ops = t.Ops[1:] {
					op := t.Ops[0]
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
		if len(t.Ops) == 0 {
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
		remove(p, func(op *program.Op) bool { return op.Kind == program.SetDevice || op.Kind == program.EnablePeer })
		return true
	})
}

// withoutGraphs does a captured stream's work at once, on the stream that the next launch is on.
func withoutGraphs(m *minimiser) iter.Seq[*program.Program] {
	return m.opEdits(func(p *program.Program, begin *program.Op) bool {
		if begin.Kind != program.CaptureBegin {
			return false
		}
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
		remove(p, func(op *program.Op) bool { return op == begin || op == rest[end] })
		return true
	})
}

// unrolled returns a copy of a program with its first short repeat written out, if it has one.
func unrolled(p *program.Program) *program.Program {
	const short = 3
	p = p.Clone()
	for op := range p.All() {
		if op.Kind == program.Repeat && op.Number <= short {
			splice(p, op, slices.Repeat(op.Body, op.Number)...)
			break
		}
	}
	return p.Clone() // The turns must not share the bodies of inner repeats.
}
