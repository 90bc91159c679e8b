package instruction

import (
	"math/rand/v2"
	"slices"
	"testing"

	"hipstress/kernels/instruction/softfloat"
	"hipstress/kernels/target"
)

var room = Room{L1: 4, L2: 4}

func lanesOf(t target.Target) int {
	if t[:2] == "gf" && t[3] == '9' {
		return 64
	}
	return 32
}

func find(t *testing.T, chip target.Target, id string) *Instruction {
	t.Helper()
	all := For(chip)
	index := slices.IndexFunc(all, func(i *Instruction) bool { return i.ID() == id })
	if index < 0 {
		t.Fatalf("%s has no %s", chip, id)
	}
	return all[index]
}

func TestIDsAreUnique(t *testing.T) {
	for _, chip := range append(target.All(), target.Host) {
		seen := map[string]bool{}
		for _, i := range For(chip) {
			if seen[i.ID()] || i.Name == "" {
				t.Errorf("%s has %q twice", chip, i.ID())
			}
			seen[i.ID()] = true
		}
	}
}

// rightResults returns what the host expects of a run, starting from results that no instruction gives throughout.
func rightResults(run *Run) []uint32 {
	results := slices.Repeat([]uint32{0x7f7f7f7f}, run.ResultWords())
	run.Correct(results)
	return results
}

func TestTheHostAcceptsItsOwnResultsAndRefusesOthers(t *testing.T) {
	done := map[uint32]bool{}
	for _, chip := range target.All() {
		for _, i := range For(chip) {
			if done[i.Opcode] {
				continue
			}
			done[i.Opcode] = true
			refused := 0
			all := 0
			for key := range uint64(8) {
				var run Run
				step := i.NewStep(key<<32|key, 1, room)
				run.Make(i, &step, 0, lanesOf(chip))
				right := rightResults(&run)
				again := slices.Clone(right)
				run.Correct(again)
				if !slices.Equal(right, again) {
					t.Fatalf("%s: the host refuses what it expects, with key %d", i.ID(), key)
				}
				// This bit is in the exponent of any float, and in any integer.
				for at := range again {
					again[at] ^= 1 << ((i.result.elementBits() - 3) % 32)
				}
				damaged := slices.Clone(again)
				run.Correct(again)
				for at := range again {
					all++
					if again[at] != damaged[at] {
						refused++
					}
				}
			}
			if 10*refused < all && !i.VoteOnly {
				t.Errorf("%s: the host refuses only %d of %d damaged words", i.ID(), refused, all)
			}
		}
	}
}

// With random bits as operands, most of these would nearly always give 0, 1, infinity or one of their operands.
func TestResultsCoverTheirRange(t *testing.T) {
	for id, leastExponents := range map[string]int{
		"float/fma.rn.f32": 250, "float/add.rn.f32": 250, "float/mul.rn.f32": 250, "float/div.rn.f32": 250,
		"special/ex2.approx.ftz.f32": 240, "special/rsqrt.approx.ftz.f32": 120, "convert/cvt.rn.f32.f64": 250,
	} {
		i := find(t, "sm_90a", id)
		exponents := map[uint32]bool{}
		distinct := map[uint32]bool{}
		results := 0
		for key := range uint64(300) {
			var run Run
			step := i.NewStep(key*0x9e3779b97f4a7c15, 1, room)
			run.Make(i, &step, 0, 4)
			right := rightResults(&run)
			for at := 0; at < len(right); at += i.wordsPerResult() {
				exponents[right[at]>>23&255] = true
				distinct[right[at]] = true
				results++
			}
		}
		if len(exponents) < leastExponents || 10*len(distinct) < 6*results {
			t.Errorf("%s: %d exponents, and %d distinct results of %d", id, len(exponents), len(distinct), results)
		}
	}
}

func TestOperandsIncludeEveryKindOfNumber(t *testing.T) {
	for _, id := range []string{"float/fma.rn.f32", "double/add.rn.f64", "half/add.rn.f16"} {
		i := find(t, "sm_90a", id)
		format := i.operands[0].format
		kinds := map[softfloat.Kind]bool{}
		subnormal := false
		for key := range uint64(500) {
			var run Run
			step := i.NewStep(key, 4, room)
			run.Make(i, &step, 0, 2)
			for at := 0; at < len(run.words[0]); at += 2 {
				operand := take(run.words[0], at, 2) & lowBits(i.operands[0].bits)
				kinds[format.Unpack(operand).Kind] = true
				subnormal = subnormal || format.Magnitude(operand)-1 < format.LeastNormal()-1
			}
		}
		if len(kinds) != 4 || !subnormal {
			t.Errorf("%s has the kinds %v, and subnormal numbers: %v", id, kinds, subnormal)
		}
	}
}

func TestNoSimpleFaultCancelsInADigest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	results := make([]uint32, 2*mostWords)
	for at := range results {
		results[at] = r.Uint32()
	}
	digest := func(words []uint32) uint32 { return FoldResults(FoldResults(0, words[:mostWords]), words[mostWords:]) }
	right := digest(results)
	for first := range results {
		for second := range first {
			swapped := slices.Clone(results)
			swapped[first], swapped[second] = swapped[second], swapped[first]
			if digest(swapped) == right {
				t.Errorf("words %d and %d can trade places", first, second)
			}
			for bit := range 32 {
				damaged := slices.Clone(results)
				damaged[first] ^= 1 << bit
				damaged[second] ^= 1 << bit
				if digest(damaged) == right {
					t.Errorf("bit %d cancels in words %d and %d", bit, first, second)
				}
			}
		}
	}
}
