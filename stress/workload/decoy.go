package workload

import (
	"fmt"
	"math/bits"

	"hipstress/kernels"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// partWords is how many words a block of a checking kernel takes at a time, with partThreads threads.
const partWords, partThreads = 4096, 256

// mostDecoys bounds the decoys of a launch, and so what they cost the device and the host.
const mostDecoys = 256

// Decoys are the known-wrong words that test a checking kernel as it runs. The kernel flips a bit of the words
// at seeded places, spread evenly over its threads, and has to report exactly those. It is kernels/decoy.h.
type Decoys struct {
	// Words is the length of the checked array, in 32-bit words.
	Words uint64
	Seed  uint32
}

// Finds sums up the words that a checking kernel found different, decoys included.
type Finds struct {
	Count uint64
	// Proof depends on the place of each, and on the bits that differed.
	Proof uint64
}

func (d Decoys) threads() uint64 { return DivideUp(d.Words, partWords) * partThreads }

// spacing is the logarithm of the number of threads that share one decoy.
func (d Decoys) spacing() int { return bits.Len64((d.threads() - 1) / mostDecoys) }

// Argument is the kernel's parameter `decoys`.
func (d Decoys) Argument() uint64 { return uint64(d.spacing())<<32 | uint64(d.Seed) }

// slotWeights tell a thread's sixteen words apart in the proof.
var slotWeights = func() (weights [16]uint32) {
	weight := uint32(1)
	for slot := range weights {
		weights[slot] = weight
		weight *= 0x9e3779b1
	}
	return weights
}()

// Finds returns what a sound checker finds in an array that is right.
func (d Decoys) Finds() (finds Finds) {
	spacing := d.spacing()
	for group := range DivideUp(d.threads(), 1<<spacing) {
		hash := uint64(kernels.Mix(uint32(group) + d.Seed))
		thread := group<<spacing | hash&(1<<spacing-1)
		slot := hash >> 23 & 15
		word := thread/partThreads*partWords + (slot/4*partThreads+thread%partThreads)*4 + slot%4
		if word < d.Words {
			finds.Count++
			weight := (kernels.Mix(uint32(thread)+d.Seed) | 1) * slotWeights[slot]
			finds.Proof += uint64(weight) << (hash >> 27)
		}
	}
	return finds
}

// BlindCheck describes a checker that did not find exactly its decoys. It checks the results of the kernel or copy
// of that name.
func (l *Lane) BlindCheck(name string, got, want Finds) report.Fault {
	w := Wrong{Count: 1, Of: 1, Expected: Bits{want.Proof, want.Count}, Got: Bits{got.Proof, got.Count}}
	f := l.Mismatch(&Output{Kernel: "the check of " + name, Width: 16}, w)
	f.Title = "the check of " + name + " failed its own test"
	f.Mismatch.Looks = "the check does not see every wrong word, or its record was damaged"
	found := fmt.Sprint(got.Count)
	if got.Count == want.Count {
		found = "other ones"
	}
	f.Message = fmt.Sprintf("the check of %s was given %s and reported %s, so it cannot be trusted",
		name, display.Plural(want.Count, "known-wrong word"), found)
	return f
}
