package fuzz

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// paired lists the operations whose pairs are counted: those that put work on a stream, or wait for it.
var paired = [...]program.Kind{
	program.Fill,
	program.Transform,
	program.Check,
	program.Spin,
	program.FlagWait,
	program.CopyAsync,
	program.MemsetAsync,
	program.HostFunc,
	program.GraphLaunch,
	program.MallocAsync,
	program.FreeAsync,
	program.Record,
	program.Wait,
	program.StreamSync,
	program.StreamPoll,
}

// coverage is what programs have done.
type coverage struct {
	// Ops counts the executions of each operation.
	Ops [program.NumKinds]uint64
	// Pairs has, for each of paired, a bit for each that a thread has put right after it on one stream.
	Pairs [len(paired)]uint16
}

func cover(s *oracle.Schedule) (c coverage) {
	type queue struct {
		slot   oracle.Slot
		device uint8
	}
	for _, t := range s.Threads {
		last := map[queue]int{}
		for i := range t.Steps {
			step := &t.Steps[i]
			c.Ops[step.Op.Kind] += uint64(max(s.Program.Rounds, 1))
			q := queue{slot: step.Slots[program.Stream]}
			second := slices.Index(paired[:], step.Op.Kind)
			if q.slot <= oracle.PerThreadSlot {
				q.device = step.Device
			}
			if first, ok := last[q]; ok && second >= 0 {
				c.Pairs[first] |= 1 << second
			}
			if second >= 0 {
				last[q] = second
			} else if step.Op.Has(program.Stream) {
				delete(last, q)
			}
		}
	}
	return c
}

func (c *coverage) add(d *coverage) {
	for kind, n := range d.Ops {
		c.Ops[kind] += n
	}
	for first, seconds := range d.Pairs {
		c.Pairs[first] |= seconds
	}
}

func (c *coverage) operations() (total uint64) {
	for _, n := range c.Ops {
		total += n
	}
	return total
}

func (c *coverage) tables() []display.Table {
	if c.operations() == 0 {
		return nil
	}
	ops := display.NewTable("", "operation", "runs")
	covered := 0
	kinds := 0
	for kind := range program.Steps() {
		ops.Add(kind.String(), display.Count(c.Ops[kind]))
		covered += int(min(c.Ops[kind], 1))
		kinds++
	}
	ops.Title = fmt.Sprintf("Operations covered: %d of %d", covered, kinds)

	pairs := display.NewTable("", "first", "count", "followed by")
	covered = 0
	for first, seconds := range c.Pairs {
		covered += bits.OnesCount16(seconds)
		if seconds != 0 {
			pairs.Add(paired[first].String(), fmt.Sprint(bits.OnesCount16(seconds)), followers(seconds))
		}
	}
	const title = "Pairs covered, one right after the other on a stream: %d of %d"
	pairs.Title = fmt.Sprintf(title, covered, len(paired)*len(paired))
	return []display.Table{ops.Fold(3), pairs}
}

// followers names a set of paired operations, or those that it lacks if they are fewer.
func followers(set uint16) string {
	var in, out []string
	for i, kind := range paired {
		if set&(1<<i) != 0 {
			in = append(in, kind.String())
		} else {
			out = append(out, kind.String())
		}
	}
	switch {
	case len(out) == 0:
		return "all"
	case len(out) < len(in):
		return "all but " + strings.Join(out, " ")
	default:
		return strings.Join(in, " ")
	}
}
