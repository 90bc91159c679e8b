package workload

import (
	"slices"
	"testing"

	"hipstress/kernels"
)

func TestDecoysAreFewAndNeverNone(t *testing.T) {
	for _, words := range []uint64{4096, 4099, 1 << 16, 3<<20 + 1, 1 << 31} {
		proofs := map[uint64]bool{}
		for seed := range uint32(20) {
			finds := Decoys{Words: words, Seed: seed}.Finds()
			if finds.Count < mostDecoys/4 || finds.Count > mostDecoys {
				t.Errorf("%d words have %d decoys", words, finds.Count)
			}
			proofs[finds.Proof] = true
		}
		if len(proofs) < 20 {
			t.Errorf("%d words: two seeds have the same proof", words)
		}
	}
}

func TestNoSimpleFaultCancelsInADigest(t *testing.T) {
	words := make([]uint32, 1<<14)
	for i := range words {
		words[i] = kernels.Mix(uint32(i))
	}
	sound := Digest(0, words)
	if Digest(0, words[:100])+Digest(100, words[100:]) != sound {
		t.Error("the digests of the parts do not add up to that of the whole")
	}
	for distance := 1; distance < len(words); distance *= 2 {
		moved := make([]uint32, len(words))
		for i := range moved {
			moved[i] = words[i^distance]
		}
		if Digest(0, moved) == sound {
			t.Errorf("words that are %d apart can trade places", distance)
		}
		for bit := range 32 {
			pair := slices.Clone(words)
			pair[0] ^= 1 << bit
			pair[distance] ^= 1 << bit
			if Digest(0, pair) == sound {
				t.Errorf("bit %d can flip in two words that are %d apart", bit, distance)
			}
		}
	}
}

// The four words of a vector share one hash, so it is their errors that are likeliest to cancel. One bit that is
// inverted in all four adds some power of two to each word, or takes it away.
func TestNoSmallErrorsCancelWithinAVector(t *testing.T) {
	const middle, most = 1000, 4
	right := []uint32{middle, middle, middle, middle}
	const choices = 2*most + 1
	for position := uint32(0); position < 256; position += 4 {
		want := Digest(position, right)
		for combination := range uint32(choices * choices * choices * choices) {
			var words [4]uint32
			for k := range words {
				words[k] = middle - most + combination%choices
				combination /= choices
			}
			if !slices.Equal(words[:], right) && Digest(position, words[:]) == want {
				t.Fatalf("at position %d, %v has the digest of %v", position, words, right)
			}
		}
	}
}
