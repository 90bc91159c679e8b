package instruction

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"hipstress/kernels/instruction/softfloat"
)

// An operation is what an instruction means, whatever its spelling.
type operation struct {
	result   dataType
	operands [3]dataType
	// rounding is the mode that AMD's MODE register is to have.
	rounding softfloat.Rounding
	// exponents, if set, draws exponents for the operands that put the result somewhere in its range.
	exponents func(r *rand.Rand) [3]int
	// positive keeps most operands above zero, for a function that gives a NaN below.
	positive bool
	// suffix tells apart two rows of a class that have the same mnemonic.
	suffix string
	// Weight is the instruction's share of the work, in steps for each iteration. Below 1 it shortens the step.
	Weight float64

	// correct is set for an operation on one a, b and c. It returns got if the instruction may give that, and
	// otherwise the right result.
	correct func(a, b, c, got uint64) uint64
	// correctRun does the same for all results of a run, in place.
	correctRun func(r *Run, results []uint32)
	// wholeLane is set if the code takes all of a lane's words at once.
	wholeLane bool
	// VoteOnly is set if the host accepts any result.
	VoteOnly bool
	matrix   *matrixForm
	// depth is set for storage, and gives the range of the number of slots in a step.
	depth depthFunc
}

type depthFunc func(l *Layout, room Room) (least, most int)

// scalar returns an operation on one a, b and c.
func scalar(result dataType, operands []dataType, correct func(a, b, c, got uint64) uint64) operation {
	op := operation{result: result, correct: correct, correctRun: correctEach, Weight: plainWeight}
	copy(op.operands[:], operands)
	return op
}

// The usual weights. Floats with varied results are where rare defects hide, so they get the most.
const (
	plainWeight  = 1.5
	variedWeight = 3
	// memoryWeight is for instructions that wait for memory, and take many times as long as the others.
	memoryWeight = 1.0 / 8
)

func (op operation) weighing(weight float64) operation {
	op.Weight = weight
	return op
}

// heavier is for an operation whose results repeat more than most, so that it still gives as many distinct ones.
func (op operation) heavier(times float64) operation { return op.weighing(times * op.Weight) }

func (op operation) named(suffix string) operation {
	op.suffix = suffix
	return op
}

// byVoteAlone is for an instruction whose results are repeatable, but which the host has no sure reference for.
func byVoteAlone(op operation) operation {
	op.correctRun = func(*Run, []uint32) {}
	op.VoteOnly = true
	return op
}

// wordsPerResult is 2 if any operand or the result has 64 bits. Each then has a pair of words.
func (op *operation) wordsPerResult() int {
	return 1 + max(op.result.bits, op.operands[0].bits, op.operands[1].bits, op.operands[2].bits)/64
}

// ResultsPerRepeat is the number of results that a lane gives in one repetition.
func (i *Instruction) ResultsPerRepeat() int { return i.Layout.Results / i.wordsPerResult() }

// RangeBits is the logarithm of the most distinct results that the instruction can give.
func (op *operation) RangeBits() int {
	return min(op.result.bits, op.operands[0].bits+op.operands[1].bits+op.operands[2].bits)
}

// take reads a value of one or two words.
func take(words []uint32, at, count int) uint64 {
	if count == 2 {
		return uint64(words[at+1])<<32 | uint64(words[at])
	}
	return uint64(words[at])
}

func put(words []uint32, at, count int, value uint64) {
	words[at] = uint32(value)
	if count == 2 {
		words[at+1] = uint32(value >> 32)
	}
}

// correctEach follows EACH in kernels/instructions.h.
func correctEach(r *Run, results []uint32) {
	count := r.wordsPerResult()
	maskA := lowBits(r.operands[0].bits)
	maskB := lowBits(r.operands[1].bits)
	maskC := lowBits(r.operands[2].bits)
	maskResult := lowBits(r.result.bits)
	perLane := r.Layout.Results
	for turn := range len(results) / perLane {
		a := r.operand(0, turn)
		b := r.operand(1, turn)
		c := r.operand(2, turn)
		out := results[turn*perLane : (turn+1)*perLane]
		for j := 0; j < perLane; j += count {
			got := take(out, j, count) & maskResult
			want := r.correct(take(a, j, count)&maskA, take(b, j%2, count)&maskB, take(c, j%2, count)&maskC, got)
			put(out, j, count, want&maskResult)
		}
	}
}

// A Result is one result of a run, with what a person needs to know of it.
type Result struct {
	Repetition, Lane int
	// Word is its place among the lane's results, and Bytes its size.
	Word, Bytes int
	// Operands says what the instruction worked on.
	Operands string
}

// ResultAt describes the result that a word of a run's results belongs to.
func (r *Run) ResultAt(index int) Result {
	count := r.wordsPerResult()
	turn := index / r.Layout.Results
	word := index % r.Layout.Results / count * count
	result := Result{Repetition: turn / r.Lanes, Lane: turn % r.Lanes, Word: word, Bytes: 4 * count}
	if r.depth != nil {
		result.Operands = r.describeSlot(result)
		return result
	}
	var operands []string
	for operand, t := range r.operands {
		words := r.operand(operand, turn)
		switch {
		case t.bits == 0:
		case r.correct == nil:
			operands = append(operands, fmt.Sprintf("%c = %08x", 'a'+operand, words))
		default:
			value := take(words, word%len(words), count) & lowBits(t.bits)
			operands = append(operands, fmt.Sprintf("0x%0*x", t.bits/4, value))
		}
	}
	result.Operands = strings.Join(operands, ", ")
	return result
}

// Value reads a result from a run's results.
func (r *Run) Value(results []uint32, at Result) uint64 {
	return take(results, (at.Repetition*r.Lanes+at.Lane)*r.Layout.Results+at.Word, at.Bytes/4)
}
