package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// A site is one operation of the text, with all its executions.
type site struct {
	op *program.Op
	// counters are the variables that tell executions apart, outermost first.
	counters []counter
	// steps are in the order of the counters.
	steps  []*oracle.Step
	copies int
	// tables holds the declarations that the site's statement needs.
	tables []string
}

type counter struct {
	name  string
	count int
}

// thread writes the function that all copies of a thread run.
func (w *writer) thread(copies []oracle.Thread) {
	steps := map[*program.Op][]*oracle.Step{}
	for _, t := range copies {
		for i := range t.Steps {
			steps[t.Steps[i].Op] = append(steps[t.Steps[i].Op], &t.Steps[i])
		}
	}
	var block func(ops []program.Op, counters []counter)
	block = func(ops []program.Op, counters []counter) {
		for i := range ops {
			op := &ops[i]
			if op.Kind != program.Repeat {
				w.statement(&site{op: op, counters: counters, steps: steps[op], copies: len(copies)})
				continue
			}
			n := counter{fmt.Sprint("n", w.depth), op.Number}
			w.linef("for (int %s = 0; %[1]s < %d; %[1]s++) {", n.name, n.count)
			block(op.Body, append(slices.Clip(counters), n))
			w.linef("}")
		}
	}
	w.linef("")
	source := copies[0].Source
	if len(copies) > 1 {
		w.linef("static void body_%s(int i) {", source.Name)
		block(source.Ops, []counter{{"i", len(copies)}})
	} else {
		w.linef("static void body_%s() {", source.Name)
		block(source.Ops, nil)
	}
	w.linef("}")
}

// series returns an expression for a number that may differ between executions: a linear one in the
// counters if that fits, and otherwise a look-up in a table.
func (s *site) series(of func(*oracle.Step) uint32) string {
	first := of(s.steps[0])
	slopes := make([]uint32, len(s.counters))
	strides := make([]int, len(s.counters))
	text := literal(first)
	index := []string(nil)
	stride := len(s.steps)
	for i, c := range s.counters {
		stride /= c.count
		if c.count > 1 {
			slopes[i] = of(s.steps[stride]) - first
		}
		strides[i] = stride
		index = append(index, term(uint32(stride), c.name))
		if slopes[i] != 0 {
			text += " + " + term(slopes[i], c.name)
		}
	}
	for n, step := range s.steps {
		want := first
		for i, c := range s.counters {
			want += slopes[i] * uint32(n/strides[i]%c.count)
		}
		if of(step) != want {
			return s.table(of) + "[" + strings.Join(index, " + ") + "]"
		}
	}
	return strings.TrimPrefix(text, "0 + ")
}

// literal makes large numbers unsigned, so that sums of them wrap round as the data does.
func literal(n uint32) string {
	const small = 1 << 10
	if n < small {
		return strconv.Itoa(int(n))
	}
	return strconv.FormatUint(uint64(n), 10) + "u"
}

func term(factor uint32, name string) string {
	if factor == 1 {
		return name
	}
	return literal(factor) + " * " + name
}

func (s *site) table(of func(*oracle.Step) uint32) string {
	values := make([]string, len(s.steps))
	for i, step := range s.steps {
		values[i] = literal(of(step))
	}
	name := fmt.Sprint("table", len(s.tables))
	s.tables = append(s.tables, fmt.Sprintf("static const uint32_t %s[] = {%s};", name, strings.Join(values, ", ")))
	return name
}

// An orderRun stands for pairs of stamps whose numbers rise in equal steps.
type orderRun struct{ first, second, count, firstStep, secondStep int32 }

func orderRuns(order []oracle.Before) (runs []orderRun) {
	slices.SortStableFunc(order, func(a, b oracle.Before) int {
		return cmp.Or(
			a.First.Op.Line-b.First.Op.Line,
			a.Second.Op.Line-b.Second.Op.Line,
			int(a.Second.Cell-b.Second.Cell),
		)
	})
	for _, pair := range order {
		first := pair.First.Cell
		second := pair.Second.Cell
		if len(runs) > 0 {
			r := &runs[len(runs)-1]
			if r.count == 1 {
				r.firstStep = first - r.first
				r.secondStep = second - r.second
			}
			if first == r.first+r.count*r.firstStep && second == r.second+r.count*r.secondStep {
				r.count++
				continue
			}
		}
		runs = append(runs, orderRun{first: first, second: second, count: 1})
	}
	return runs
}
