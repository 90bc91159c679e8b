package workload

import (
	"fmt"
	"unsafe"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/stress/report"
)

// CheckRecord is what check_words in kernels/check.h leaves. It starts zeroed.
type CheckRecord struct {
	Checked, Wrong uint64
	// First and Again hold the complement of the first wrong word's index, then its value.
	First, Again uint64
	Samples      [8]uint32
}

// CheckRecordBytes is the size of a [CheckRecord].
const CheckRecordBytes = uint64(unsafe.Sizeof(CheckRecord{}))

// CheckGeometry is the launch that check_words needs for n words.
func CheckGeometry(n uint64) hipc.Geometry {
	const threads, wordsPerBlock = 256, 4096
	return hipc.Linear(uint32(DivideUp(n, wordsPerBlock)), threads)
}

// Verify judges a check of n words that ran on the device, records the outcome and reports whether all
// was right. It takes nothing on trust: the record must count every word, and the host recomputes its
// samples from out.Value.
func (l *Lane) Verify(out *Output, r *CheckRecord, n uint64, salt uint32) bool {
	element := uint64(^uint32(r.First >> 32))
	clean := r.Wrong == 0 && r.First == 0 && r.Again == 0
	if r.Checked != n || !clean && (r.Wrong == 0 || r.Wrong > n || element >= n) {
		l.Failed(out.Case, l.BrokenCheck(out, r, n))
		return false
	}
	if !clean {
		l.Failed(out.Case, l.deviceMismatch(out, Wrong{
			Element: element, Count: r.Wrong, Of: n, Expected: out.Value(l.Origin, out.First+element),
			Got: Bits{Low: uint64(uint32(r.First))}, Again: &Bits{Low: uint64(uint32(r.Again))},
		}))
		return false
	}
	for i, sample := range r.Samples {
		element = uint64(kernels.Mix(salt+uint32(i))) % n
		want := out.Value(l.Origin, out.First+element)
		got := Bits{Low: uint64(sample)}
		if got != want {
			f := l.Mismatch(out, Wrong{Element: element, Count: 1, Of: n, Expected: want, Got: got})
			f.Details = []string{
				"The host found this in a sample, though the device's own check passed, so more may be wrong.",
			}
			l.Failed(out.Case, f)
			return false
		}
	}
	l.Passed(out.Case, 4*n)
	return true
}

func (l *Lane) deviceMismatch(out *Output, w Wrong) report.Fault {
	f := l.Mismatch(out, w)
	if w.Got == w.Expected {
		f.Title = "wrong reference in the check of " + out.Kernel
		f.Mismatch.Looks = "right: the device miscalculated the value that it expected"
		f.Message = fmt.Sprintf("the check of %s refused element %d, which the host finds right", out.Kernel,
			f.Mismatch.Element)
	}
	return f
}

// BrokenCheck describes a record that does not prove a check of n words.
func (l *Lane) BrokenCheck(out *Output, r *CheckRecord, n uint64) report.Fault {
	record := &Output{Kernel: "the check of " + out.Kernel, Width: 8}
	w := Wrong{Count: 1, Of: 1, Expected: Bits{Low: n}, Got: Bits{Low: r.Checked}}
	if r.Checked == n {
		w.Expected = Bits{}
		w.Got = Bits{Low: r.Wrong | r.First | r.Again}
	}
	f := l.Mismatch(record, w)
	f.Title = "no proof of the check of " + out.Kernel
	f.Message = fmt.Sprintf(
		"the check of %s did not run in full, or its record was damaged: it counts %d of %d elements",
		out.Kernel,
		r.Checked,
		n,
	)
	return f
}
