package instruction

import (
	"cmp"
	"math/bits"
	"math/rand/v2"

	"hipstress/kernels/instruction/softfloat"
	"hipstress/kernels/scatter"
)

// A Step is many repetitions of one instruction, each on new operands. It is Step in kernels/instructions.h.
//
// The kernel makes the operands from the key and the number of a stream, with no state from earlier steps. So the
// host can make them too, and any step can be run again by itself.
type Step struct {
	Opcode, Repeats uint32
	Rounding        softfloat.Rounding
	// Depth is the number of slots of storage that the step cycles through.
	Depth  uint32
	Key    uint64
	_      uint64
	Shapes [3]Shape
}

// Room is how many slots of storage a block has in each cache.
type Room struct{ L1, L2 int }

// MostDepth is the most slots of storage that a step can use. It is 0 for other instructions.
func (i *Instruction) MostDepth(room Room) int {
	if i.depth == nil {
		return 0
	}
	_, most := i.depth(i.Layout, room)
	return most
}

// NewStep returns a step that depends only on its arguments. A step on storage has at least enough repeats to read
// every slot back.
func (i *Instruction) NewStep(key uint64, repeats int, room Room) Step {
	r := rand.New(rand.NewPCG(key, 0))
	step := Step{Opcode: i.Opcode, Repeats: uint32(repeats), Rounding: i.rounding, Key: key}
	if i.depth != nil {
		least, most := i.depth(i.Layout, room)
		step.Depth = uint32(between(r, least, most))
		step.Repeats = max(step.Repeats, 2*step.Depth)
	}
	s := drawStyle(r)
	slotBits := 32 * i.wordsPerResult()
	var exponents [3]int
	for slot := 0; slot < 64; slot += slotBits {
		// Odd words draw their own exponents, except in a matrix, where they meet the even ones in one sum.
		if i.exponents != nil && (slot == 0 || i.matrix == nil) {
			exponents = i.exponents(r)
		}
		for operand := range i.operands {
			t := &i.operands[operand]
			for at := slot; t.bits > 0 && at < slot+slotBits; at += t.elementBits() {
				shape := t.shape(r, s, exponents[operand])
				if i.positive && s == related {
					shape.Keep &^= t.format.SignBit()
				}
				step.Shapes[operand].Keep |= shape.Keep << at
				step.Shapes[operand].Set |= shape.Set << at
			}
		}
	}
	return step
}

// Salt is the half of the key that a launch also passes as a parameter. The steps of a [Kernel.Uniform] must share it.
func (s *Step) Salt() uint32 { return uint32(s.Key >> 32) }

// These are the generators and the digest of kernels/instructions.h.

var multipliers = [3]uint32{0x2c9277b5, 0x915f77f5, 0xadb4a92d}

func (s *Step) increment() uint32 { return uint32(s.Key>>32) | 1 }

// seed is the state of an operand's generator before the first repetition.
func (s *Step) seed(stream, lane, operand int) uint32 {
	ofLane := scatter.Mix(uint32(s.Key)+uint32(stream*64+lane)) ^ uint32(s.Key>>32)
	return scatter.Mix(ofLane + uint32(operand))
}

// FoldMultiplier is the odd number by which [Fold] spreads a digest's low bits upwards.
const FoldMultiplier = 0x9e3779b1

const foldRotation = 13

// Fold adds a word to a digest. It is a bijection of each, so one wrong word always changes the digest.
func Fold(digest, word uint32) uint32 {
	return bits.RotateLeft32(digest*FoldMultiplier+word, foldRotation)
}

// FoldResults adds the results of one repetition to a digest, at one instruction for each. Every result ends up at
// another rotation, so the same wrong bit in several of them does not cancel, and neither does a swap.
func FoldResults(digest uint32, results []uint32) uint32 {
	for _, word := range results {
		digest = bits.RotateLeft32(digest, foldRotation) + word
	}
	return digest * FoldMultiplier
}

// Refold returns what a digest would be if its last word had been greater by so much.
func Refold(digest, by uint32) uint32 {
	return bits.RotateLeft32(bits.RotateLeft32(digest, -foldRotation)+by, foldRotation)
}

// Receipt adds a step to a warp's proof of work. That holds where one of its generators ended, which shows that the
// warp had the right key and made every repetition.
func (s *Step) Receipt(receipt uint32, stream int) uint32 {
	state := s.seed(stream, 0, 0)
	multiplier := multipliers[0]
	increment := s.increment()
	for n := s.Repeats; n > 0; n /= 2 {
		if n%2 == 1 {
			state = state*multiplier + increment
		}
		increment *= multiplier + 1
		multiplier *= multiplier
	}
	return Fold(Fold(receipt, s.Opcode), state)
}

// A Run is the operands that one warp has in a step. The zero value is ready for [Run.Make], which reuses its memory.
type Run struct {
	*Instruction
	Step  *Step
	Lanes int
	// words holds a, b and c, each by repetition, then lane, then word. Results are in the same order.
	words [3][]uint32
}

// Make works out the operands of a stream.
func (r *Run) Make(i *Instruction, step *Step, stream, lanes int) {
	r.Instruction = i
	r.Step = step
	r.Lanes = lanes
	increment := step.increment()
	for operand, count := range i.Layout.Operands {
		size := int(step.Repeats) * lanes * count
		if cap(r.words[operand]) < size {
			r.words[operand] = make([]uint32, size)
		}
		if i.Class.Kernel.Uniform {
			r.makeUniform(operand)
			continue
		}
		keep := [2]uint32{uint32(step.Shapes[operand].Keep), uint32(step.Shapes[operand].Keep >> 32)}
		set := [2]uint32{uint32(step.Shapes[operand].Set), uint32(step.Shapes[operand].Set >> 32)}
		for lane := range lanes {
			state := step.seed(stream, lane, operand)
			if operand < 2 {
				state = step.seed(stream, lane%i.Layout.MatrixLanes, operand)
			}
			var words [mostWords]uint32
			for w := range count {
				words[w] = scatter.Mix(state+uint32(w+1)*0x9e3779b9)&keep[w%2] ^ set[w%2]
			}
			for repetition := range int(step.Repeats) {
				state = state*multipliers[operand] + increment
				out := r.operand(operand, repetition*lanes+lane)
				for w := range out {
					words[w] ^= state & keep[w&1]
					out[w] = words[w]
				}
			}
		}
	}
}

// makeUniform follows EACH_UNIFORM in kernels/instructions_warp.h. The table's code applies the limits.
func (r *Run) makeUniform(operand int) {
	limit := uint32(cmp.Or(r.operands[operand].limit, 1<<32-1))
	for turn := range int(r.Step.Repeats) * r.Lanes {
		words := r.operand(operand, turn)
		for w := range words {
			words[w] = scatter.Mix(r.Step.Salt()+uint32(turn/r.Lanes*32+operand*8+w)) & limit
		}
	}
}

// ResultWords is the number of words that the run gives.
func (r *Run) ResultWords() int { return int(r.Step.Repeats) * r.Lanes * r.Layout.Results }

// operand returns a lane's words of a, b or c. Here and below, a turn is repetition * lanes + lane.
func (r *Run) operand(operand, turn int) []uint32 {
	count := r.Layout.Operands[operand]
	return r.words[operand][turn*count : (turn+1)*count]
}

// Correct replaces each result that the instruction cannot have given with the right one. It leaves results that are
// within the documented error, or that the vendor does not specify.
func (r *Run) Correct(results []uint32) { r.correctRun(r, results) }
