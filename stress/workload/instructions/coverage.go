package instructions

import (
	"fmt"
	"math"
	"math/bits"

	"hipstress/kernels/instruction"
	"hipstress/stress/workload"
)

// coverage counts what each unit has been seen to get right, and so how rare a defect the run could have found.
type coverage struct {
	instructions []*instruction.Instruction
	// opcodes is one more than the greatest. The slices below are indexed by opcode.
	opcodes uint32
	units   map[uint32]*unitCoverage
	// sampled counts the results that the host has seen, and fresh those among them that were no repeats.
	sampled, fresh []float64
}

type unitCoverage struct {
	// results counts, for one lane number, the results on operands that it has not had before.
	results []uint64
	// schedulers has a bit for each that has voted.
	schedulers uint8
}

func newCoverage(groups []*group) *coverage {
	c := &coverage{units: map[uint32]*unitCoverage{}}
	for _, g := range groups {
		for _, i := range g.instructions {
			c.instructions = append(c.instructions, i)
			c.opcodes = max(c.opcodes, i.Opcode+1)
		}
	}
	c.sampled = make([]float64, c.opcodes)
	c.fresh = make([]float64, c.opcodes)
	return c
}

// count adds a vote that all units got right. A unit that ran a stream twice is credited once.
func (c *coverage) count(l *launch) {
	streams := map[*unitCoverage]uint8{}
	for _, rec := range l.records() {
		unit := c.units[rec.unit]
		if unit == nil {
			unit = &unitCoverage{results: make([]uint64, c.opcodes)}
			c.units[rec.unit] = unit
		}
		unit.schedulers |= 1 << rec.scheduler
		streams[unit] |= 1 << rec.stream
	}
	for unit, mask := range streams {
		if l.group.Uniform {
			mask = 1 // All streams have the same operands.
		}
		for n, step := range l.steps() {
			unit.results[step.Opcode] += uint64(
				bits.OnesCount8(mask) * int(step.Repeats) * l.instructions[n].ResultsPerRepeat(),
			)
		}
	}
}

func (c *coverage) noteVariety(i *instruction.Instruction, exam examination) {
	c.sampled[i.Opcode] += float64(exam.results)
	c.fresh[i.Opcode] += float64(exam.fresh)
}

// reach returns how many units have run an instruction, and the fewest results that a lane of those has given.
func (c *coverage) reach(i *instruction.Instruction) (units int, fewest uint64) {
	for _, unit := range c.units {
		results := unit.results[i.Opcode]
		if results == 0 {
			continue
		}
		if units == 0 || results < fewest {
			fewest = results
		}
		units++
	}
	return units, fewest
}

// leastReached returns the launch's instruction that has run on the fewest units, and their number.
func (c *coverage) leastReached(l *launch) (least *instruction.Instruction, fewest int) {
	for _, i := range l.instructions {
		if units, _ := c.reach(i); least == nil || units < fewest {
			least = i
			fewest = units
		}
	}
	return least, fewest
}

// publish sets two metrics for each class. Both are for the lanes that had the least work.
func (c *coverage) publish(l *workload.Lane) {
	distinct := make([]float64, len(cases))
	leastTried := make([]float64, len(cases))
	for _, i := range c.instructions {
		_, fewest := c.reach(i)
		results := float64(fewest)
		index := caseOf(i)
		// The host's samples show which share of results are repeats, such as the NaNs.
		share := c.fresh[i.Opcode] / max(c.sampled[i.Opcode], 1)
		distinct[index] += min(results*share, math.Exp2(float64(i.RangeBits())))
		if leastTried[index] == 0 || results < leastTried[index] {
			leastTried[index] = results
		}
	}
	for index, results := range leastTried {
		if results == 0 {
			continue
		}
		l.SetMetric(cases[index]+" distinct results", math.Round(distinct[index]), "a lane")
		// A defect that strikes three results on average shows at least once in 95% of runs.
		l.SetMetric(cases[index]+" finds 1 wrong in", math.Floor(results/3), "results")
	}
	schedulers := 0
	for _, unit := range c.units {
		schedulers += bits.OnesCount8(unit.schedulers)
	}
	l.SetMetric(l.UnitNoun()+"s exercised", float64(len(c.units)), fmt.Sprint("of ", l.Device.Units))
	l.SetMetric("schedulers exercised", float64(schedulers), fmt.Sprint("of ", instruction.Schedulers*l.Device.Units))
}
