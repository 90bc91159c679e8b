package minimise

import (
	"iter"
	"slices"

	"hipstress/stress/program"
	"hipstress/stress/program/edit"
)

// edits yields a copy of the best program for each number below count, after a change. A number
// whose copy became the best is tried again.
func (m *minimiser) edits(count func() int, change func(p *program.Program, n int) bool) iter.Seq[*program.Program] {
	return func(yield func(*program.Program) bool) {
		for n := 0; n < count(); n++ {
			p := m.best.Clone()
			if !change(p, n) {
				continue
			}
			if !yield(p) {
				return
			}
			if m.best == p {
				n--
			}
		}
	}
}

func once() int { return 1 }

// opEdits applies each of several changes to each operation that matches.
func (m *minimiser) opEdits(
	match func(*program.Op) bool,
	changes ...func(p *program.Program, op *program.Op) bool,
) iter.Seq[*program.Program] {
	matching := func(p *program.Program) []*program.Op {
		return slices.DeleteFunc(slices.Collect(p.All()), func(op *program.Op) bool { return !match(op) })
	}
	count := func() int { return len(matching(m.best)) * len(changes) }
	return m.edits(count, func(p *program.Program, n int) bool {
		return changes[n%len(changes)](p, matching(p)[n/len(changes)])
	})
}

func ofKind(kind program.Kind) func(*program.Op) bool {
	return func(op *program.Op) bool { return op.Kind == kind }
}

// long is the length from which a program is cut by halves before anything else is tried.
const long = 200

// shorterEnd searches for the first line of a long program that the failure does not need, as the rest seldom matters.
// It cuts each thread at the same share of its length, since threads mostly keep pace with each other.
func shorterEnd(m *minimiser) iter.Seq[*program.Program] {
	return func(yield func(*program.Program) bool) {
		for dropped := 0.5; m.best.Len() > long && dropped > 1.0/32; {
			p := m.best.Clone()
			for i := range p.Threads {
				if t := &p.Threads[i]; t.Name != program.SetupThread {
					t.Ops = t.Ops[:len(t.Ops)-int(dropped*float64(len(t.Ops)))]
				}
			}
			if !yield(p) {
				return
			}
			if m.best != p {
				dropped /= 2
			}
		}
	}
}

// lower sets a count to 1 if far is set, and otherwise halves it.
func lower(count *int, far bool) bool {
	if *count <= 1 {
		return false
	}
	*count /= 2
	if far {
		*count = 1
	}
	return true
}

func fewerProcesses(m *minimiser) iter.Seq[*program.Program] {
	return m.edits(func() int { return 2 }, func(p *program.Program, n int) bool { return lower(&p.Processes, n == 0) })
}

// fewerRepeats does away with repeats, or halves their counts while those are above a floor.
func fewerRepeats(floor int) pass {
	return func(m *minimiser) iter.Seq[*program.Program] {
		return m.opEdits(ofKind(program.Repeat),
			func(p *program.Program, op *program.Op) bool { return edit.Splice(p, op, op.Body...) },
			func(_ *program.Program, op *program.Op) bool { return op.Number > floor && lower(&op.Number, false) },
		)
	}
}

func fewerThreads(m *minimiser) iter.Seq[*program.Program] {
	return m.edits(func() int { return 3 * len(m.best.Threads) }, func(p *program.Program, n int) bool {
		if n%3 < 2 {
			return lower(&p.Threads[n/3].Copies, n%3 == 0)
		}
		p.Threads = slices.Delete(p.Threads, n/3, n/3+1)
		return true
	})
}

// chunks cuts runs of items out of the best program, from half of them down to one, and from the end
// first, since a failure seldom depends on what comes after it.
func (m *minimiser) chunks(count func() int, cut func(p *program.Program, from, to int)) iter.Seq[*program.Program] {
	return func(yield func(*program.Program) bool) {
		for size := (count() + 1) / 2; size > 0; size /= 2 {
			for to := count(); to > 0; to = min(to-size, count()) {
				p := m.best.Clone()
				cut(p, max(to-size, 0), to)
				if !yield(p) {
					return
				}
			}
		}
	}
}

func withoutObjects(m *minimiser) iter.Seq[*program.Program] {
	return m.chunks(func() int { return len(edit.Objects(m.best)) }, func(p *program.Program, from, to int) {
		unwanted := map[edit.Object]bool{}
		for _, o := range edit.Objects(p)[from:to] {
			unwanted[o] = true
		}
		isUnwanted := func(operand program.Operand) bool { return unwanted[edit.ObjectOf(operand)] }
		edit.Remove(p, func(op *program.Op) bool { return slices.ContainsFunc(op.Operands(), isUnwanted) })
	})
}

func withoutOps(m *minimiser) iter.Seq[*program.Program] {
	return m.chunks(func() int { return m.best.Len() }, func(p *program.Program, from, to int) {
		n := 0
		edit.Remove(p, func(op *program.Op) bool {
			n++
			return n > from && n <= to && op.Kind != program.Repeat
		})
	})
}

// mergedObjects lets one stream, event or buffer do the work of another too.
func mergedObjects(m *minimiser) iter.Seq[*program.Program] {
	// The pairs grow with the square of the objects, so this waits until the other passes have left few.
	const most = 16
	count := func() int {
		if n := len(edit.Objects(m.best)); n <= most {
			return n * n
		}
		return 0
	}
	return m.edits(count, func(p *program.Program, n int) bool {
		all := edit.Objects(p)
		gone := all[n/len(all)]
		kept := all[n%len(all)]
		if gone == kept || gone.Class != kept.Class || !(program.Ref{Name: gone.Name}).Named() {
			return false
		}
		for op := range p.All() {
			op.Rewrite(func(operand program.Operand) program.Ref {
				if gone == edit.ObjectOf(operand) {
					operand.Name = kept.Name
				}
				return operand.Ref
			})
		}
		// The first of the two creations stays, and neither release.
		created := !program.Ref{Name: kept.Name}.Named()
		edit.Remove(p, func(op *program.Op) bool {
			if op.Ref(kept.Class).Name != kept.Name {
				return false
			}
			if op.Kind.Creates(kept.Class) {
				again := created
				created = true
				return again
			}
			return op.Kind.Destroys(kept.Class)
		})
		return true
	})
}

// withoutHandOvers removes a wait, and keeps the work that followed it on the stream that it waited for.
// The two streams trade places from there on, so that what ran side by side still does.
func withoutHandOvers(m *minimiser) iter.Seq[*program.Program] {
	return m.opEdits(ofKind(program.Wait), func(p *program.Program, wait *program.Op) bool {
		all := slices.Collect(p.All())
		waiter := wait.Ref(program.Stream)
		waited := recordedOn(p, wait)
		for _, op := range all[slices.Index(all, wait):] {
			switch op.Ref(program.Stream) {
			case waiter:
				op.Set(program.Stream, waited)
			case waited:
				op.Set(program.Stream, waiter)
			}
		}
		return waited.Name != "" && edit.Splice(p, wait)
	})
}

// recordedOn returns the stream of the last record of an operation's event that stands above it, if any does.
func recordedOn(p *program.Program, user *program.Op) (stream program.Ref) {
	for op := range p.All() {
		if op == user {
			break
		}
		if op.Kind == program.Record && op.Ref(program.Event) == user.Ref(program.Event) {
			stream = op.Ref(program.Stream)
		}
	}
	return stream
}

// mergedDelays removes an operation that is there for its delay, and slows the stream's next kernel instead.
func mergedDelays(m *minimiser) iter.Seq[*program.Program] {
	slow := func(op *program.Op) bool { return op.Delay > 0 && op.Has(program.Stream) }
	return m.opEdits(slow, func(p *program.Program, op *program.Op) bool {
		all := slices.Collect(p.All())
		for _, next := range all[slices.Index(all, op)+1:] {
			if next.Kind.Delays() && next.Ref(program.Stream) == op.Ref(program.Stream) {
				next.Delay = min(next.Delay+op.Delay, program.MaxDelay)
				return edit.Splice(p, op)
			}
		}
		return false
	})
}

// wholeBuffers gives all buffers one size, and makes every operation work on all of each.
func wholeBuffers(m *minimiser) iter.Seq[*program.Program] {
	sizes := []uint64{4 << 10, 1 << 20}
	return m.edits(func() int { return len(sizes) }, func(p *program.Program, n int) (simpler bool) {
		for op := range p.All() {
			if !op.Has(program.Buffer) || op.MustFail() || op.Relative() || op.Kind == program.Map ||
				op.Kind == program.IPCOpen {
				continue
			}
			if op.Kind.Creates(program.Buffer) {
				simpler = simpler || op.Bytes > sizes[n] || op.Bytes%program.WordBytes != 0
				op.Bytes = sizes[n]
				continue
			}
			if op.Detail().Rows.Count > 0 {
				continue
			}
			simpler = simpler || op.Bytes != 0
			op.Bytes = 0
			op.Rewrite(func(operand program.Operand) program.Ref {
				operand.Offset = 0
				return operand.Ref
			})
		}
		return simpler
	})
}
