package workload

import (
	"fmt"
	"unsafe"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// CheckRecord is what check_words in kernels/check.h leaves. It starts zeroed.
type CheckRecord struct {
	// Checked counts the words that were compared, and Digest is of those in [Check.DigestFrom, Check.DigestTo).
	Checked, Digest uint64
	Finds           Finds
	// Wrong counts the wrong words that are no decoys.
	Wrong uint64
	// First and Again hold the complement of the first wrong word's index, then its value.
	First, Again uint64
}

// CheckRecordBytes is the size of a [CheckRecord].
const CheckRecordBytes = uint64(unsafe.Sizeof(CheckRecord{}))

// A Check is one launch of a kernel that calls check_words. Its seed should be new each time.
type Check struct {
	Decoys
	// DigestFrom and DigestTo bound the words of which the host recomputes the [Digest]. The device works out what to
	// expect for itself, so only this shows a fault that strikes the work and the check alike.
	DigestFrom, DigestTo uint64
}

// NewCheck returns a check of so many words, with no digest.
func NewCheck(words, seed uint64) Check {
	return Check{Decoys: Decoys{Words: words, Seed: uint32(seed)}}
}

// WithDigest returns the check with a digest of at least one word in so many, in a row at a seeded place.
func (c Check) WithDigest(oneIn uint64) Check {
	parts := DivideUp(c.Words, partWords)
	digested := DivideUp(parts, oneIn)
	c.DigestFrom = Mix64(uint64(c.Seed)) % (parts - digested + 1) * partWords
	c.DigestTo = min(c.DigestFrom+digested*partWords, c.Words)
	return c
}

// LaunchCheck queues a check of the words at data. The kernel gets args after CHECK_PARAMETERS.
func (l *Lane) LaunchCheck(k *hipc.Kernel, stream hipc.Stream, record, data hipc.Ptr, c Check, args ...uint64) {
	digested := DivideUp(c.DigestTo, partWords)<<32 | c.DigestFrom/partWords
	all := make([]uint64, 0, hipc.MaxArgs)
	all = append(all, record, data, c.Words, c.Argument(), digested)
	geometry := hipc.Linear(uint32(DivideUp(c.Words, partWords)), partThreads)
	l.Launch(k, geometry, stream, append(all, args...)...)
}

// Verify judges a check that ran on the device, records the outcome and reports whether all was right. It takes
// nothing on trust: the record must count every word, show exactly the decoys, and have the digest that the host has
// worked out. The output needs its Value.
func (l *Lane) Verify(out *Output, r *CheckRecord, c Check, digest uint64) bool {
	element := uint64(^uint32(r.First >> 32))
	clean := r.Wrong == 0 && r.First == 0 && r.Again == 0
	switch {
	case r.Checked != c.Words || !clean && (r.Wrong == 0 || r.Wrong > c.Words || element >= c.Words):
		l.Failed(out.Case, l.BrokenCheck(out.Kernel, r.Checked, c.Words))
	case !clean:
		l.Failed(out.Case, l.deviceMismatch(out, Wrong{
			Element: element, Count: r.Wrong, Of: c.Words, Expected: out.Value(l.Origin, out.First+element),
			Got: Bits{Low: uint64(uint32(r.First))}, Again: &Bits{Low: uint64(uint32(r.Again))},
		}))
	case r.Finds != c.Finds():
		l.Failed(out.Case, l.BlindCheck(out.Kernel, r.Finds, c.Finds()))
	case r.Digest != digest:
		l.Failed(out.Case, l.digestMismatch(out, c, r.Digest, digest))
	default:
		l.Passed(out.Case, 4*c.Words)
		return true
	}
	return false
}

func (l *Lane) deviceMismatch(out *Output, w Wrong) report.Fault {
	f := l.Mismatch(out, w)
	if w.Got == w.Expected {
		f.Title = "wrong reference in the check of " + out.Kernel
		f.Mismatch.Looks = "right: the device miscalculated the value that it expected"
		f.Message = fmt.Sprintf("the check of %s refused element %d, which the host finds right",
			out.Kernel, f.Mismatch.Element)
	}
	return f
}

// digestMismatch describes results that passed the device's comparison and not the host's digest. They may be gone by
// now, so it looks for the wrong ones in a repeat of the work.
func (l *Lane) digestMismatch(out *Output, c Check, got, want uint64) report.Fault {
	if w := l.wrongInRepeat(out, c); w.Count > 0 {
		f := l.Mismatch(out, w)
		f.Details = []string{
			"The device's own check went wrong in the same way, so the fault is not of one unit. " +
				"The host's digest showed it, and the kernel was run again to find these elements.",
		}
		return f
	}
	f := l.Mismatch(
		&Output{Kernel: out.Kernel, Width: 8},
		Wrong{Count: 1, Of: 1, Expected: Bits{Low: want}, Got: Bits{Low: got}},
	)
	f.Title = "wrong digest of the results of " + out.Kernel
	f.Mismatch.Looks = "some result was wrong in a way that the device's own check shares, or the digest itself was"
	f.Message = fmt.Sprintf("%s: the digest of elements %d to %d is %s, expected %s; %s", out.Kernel,
		out.First+c.DigestFrom, out.First+max(c.DigestTo, 1)-1, f.Mismatch.Got, f.Mismatch.Expected, f.Mismatch.Looks)
	return f
}

func (l *Lane) wrongInRepeat(out *Output, c Check) Wrong {
	w := Wrong{Of: c.DigestTo - c.DigestFrom}
	if out.Repeat == nil || w.Of == 0 {
		return w
	}
	results := out.Repeat()
	for i, word := range ViewAs[uint32](l.read(results+4*c.DigestFrom, 4*w.Of)) {
		element := c.DigestFrom + uint64(i)
		if want := out.Value(l.Origin, out.First+element); want.Low != uint64(word) {
			w.Add(element, want, Bits{Low: uint64(word)})
		}
	}
	if w.Count > 0 {
		w.Again = l.ReadAgain(results+4*w.Element, 4)
	}
	return w
}

// BrokenCheck describes a record that does not prove that so many words were checked, or that contradicts itself.
// They are the results of the kernel or copy of that name.
func (l *Lane) BrokenCheck(name string, checked, words uint64) report.Fault {
	w := Wrong{Count: 1, Of: 1, Expected: Bits{Low: words}, Got: Bits{Low: checked}}
	f := l.Mismatch(&Output{Kernel: "the check of " + name, Width: 8}, w)
	f.Title = "no proof of the check of " + name
	if checked == words {
		f.Mismatch.Looks = "the record contradicts itself"
	}
	f.Message = fmt.Sprintf(
		"the check of %s did not run in full, or its record was damaged: it counts %d of %d elements",
		name,
		checked,
		words,
	)
	return f
}
