package workload_test

import (
	"strings"
	"testing"
	"unsafe"

	"hipstress/hipc"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

// explainingLane is stream 1 of thread 1, in iteration 5, with an output whose values name their origin.
func explainingLane() (*workload.Lane, *workloadtest.Host, *workload.Output) {
	host := &workloadtest.Host{}
	l := workload.NewLane(&workload.Workload{Cases: []string{"only"}}, &workload.Setup{Streams: 2, Lanes: 8},
		hipc.Device{Arch: "cpu"}, nil)
	l.Host = host
	l.Origin = workload.Origin{Index: 3, Iteration: 5}
	return l, host, &workload.Output{
		Kernel: "k", Width: 4, First: 1 << 32,
		Value: func(o workload.Origin, element uint64) workload.Bits {
			return workload.Bits{Low: l.Key(o, element) >> 32}
		},
		Before: func(workload.Origin, uint64) workload.Bits { return workload.Bits{Low: 0x12345678} },
	}
}

func TestMismatchSaysWhatTheDataLooksLike(t *testing.T) {
	l, _, out := explainingLane()
	const element = 1<<32 + 9
	want := out.Value(l.Origin, element)
	earlier := workload.Origin{Index: 3, Iteration: 4}
	other := workload.Origin{Index: 6, Iteration: 6}
	for looks, got := range map[string]workload.Bits{
		"never written": {Low: 0xA5A5A5A5},
		"zeros":         {},

		"stale: never written since the step before": {Low: 0x12345678},
		"stale: this stream's data from iteration 4": out.Value(earlier, element),

		"another stream's data: thread 3, stream 0, iteration 6": out.Value(other, element),

		"flipped bits: 2":                {Low: want.Low ^ 0x101},
		"unrelated data: 32 bits differ": {Low: want.Low ^ 0xFFFFFFFF},
	} {
		m := l.Mismatch(out,
			workload.Wrong{Element: 9, Count: 2, Of: 10, Expected: want, Got: got, Again: &want}).Mismatch
		if m.Looks != looks || m.Element != element || !strings.HasPrefix(m.SecondRead, "disagrees") {
			t.Errorf("want %q, got %+v", looks, m)
		}
	}
}

// No bit of a device's record may be damaged without a fault, and a check that never ran leaves no pass.
func TestVerifyTrustsNothing(t *testing.T) {
	const words, digest = 5000, 77
	l, host, out := explainingLane()
	check := workload.NewCheck(words, 1).WithDigest(1)
	sound := workload.CheckRecord{Checked: words, Digest: digest, Finds: check.Finds()}
	if !l.Verify(out, &sound, check, digest) || l.Tally.BytesVerified != 4*words {
		t.Fatalf("a sound record gave %+v", host.Faults)
	}
	records := []workload.CheckRecord{{}, {Checked: words, Digest: digest}}
	for bit := range 8 * workload.CheckRecordBytes {
		damaged := sound
		unsafe.Slice((*byte)(unsafe.Pointer(&damaged)), workload.CheckRecordBytes)[bit/8] ^= 1 << (bit % 8)
		records = append(records, damaged)
	}
	for _, r := range records {
		if l.Verify(out, &r, check, digest) {
			t.Errorf("passed %+v", r)
		}
	}
	if len(host.Faults) != len(records) || l.Tally.BytesVerified != 4*words {
		t.Errorf(
			"%d faults for %d records, and %d bytes verified",
			len(host.Faults),
			len(records),
			l.Tally.BytesVerified,
		)
	}
}

// Large buffers are compared in pieces, by several goroutines.
func TestCompareMissesNoEdge(t *testing.T) {
	for _, size := range []int{4, 1028, 4<<20 + 4} {
		for _, at := range []int{0, size / 2, min(2<<20, size) - 1, size - 1} {
			l, host, out := explainingLane()
			got := make([]byte, size)
			got[at] = 1
			if l.Compare(out, got, make([]byte, size)) || host.Faults[0].Mismatch.Element != out.First+uint64(at/4) {
				t.Errorf("byte %d of %d: %+v", at, size, host.Faults)
			}
		}
	}
}
