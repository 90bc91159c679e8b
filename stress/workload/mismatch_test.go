package workload

import (
	"strings"
	"testing"
	"unsafe"

	"hipstress/hipc"
	"hipstress/kernels"
)

// explainingLane is stream 1 of thread 1, in iteration 5, with an output whose values name their origin.
func explainingLane() (*Lane, *fakeHost, *Output) {
	host := &fakeHost{}
	l := NewLane(&Workload{Cases: []string{"only"}}, &Setup{Streams: 2, Lanes: 8}, hipc.Device{Arch: "cpu"}, nil)
	l.Host = host
	l.Origin = Origin{Index: 3, Iteration: 5}
	return l, host, &Output{
		Kernel: "k", Width: 4, First: 1 << 32,
		Value:  func(o Origin, element uint64) Bits { return Bits{Low: l.Key(o, element) >> 32} },
		Before: func(Origin, uint64) Bits { return Bits{Low: 0x12345678} },
	}
}

func TestMismatchSaysWhatTheDataLooksLike(t *testing.T) {
	l, _, out := explainingLane()
	const element = 1<<32 + 9
	want := out.Value(l.Origin, element)
	for looks, got := range map[string]Bits{
		"never written": {Low: 0xA5A5A5A5},
		"zeros":         {},
		"stale: never written since the step before":             {Low: 0x12345678},
		"stale: this stream's data from iteration 4":             out.Value(Origin{3, 4}, element),
		"another stream's data: thread 3, stream 0, iteration 6": out.Value(Origin{6, 6}, element),
		"flipped bits: 2":                {Low: want.Low ^ 0x101},
		"unrelated data: 32 bits differ": {Low: want.Low ^ 0xFFFFFFFF},
	} {
		m := l.Mismatch(out, Wrong{Element: 9, Count: 2, Of: 10, Expected: want, Got: got, Again: &want}).Mismatch
		if m.Looks != looks || m.Element != element || !strings.HasPrefix(m.SecondRead, "disagrees") {
			t.Errorf("want %q, got %+v", looks, m)
		}
	}
}

// No bit of a device's record may be damaged without a fault, and a check that never ran leaves no pass.
func TestVerifyTrustsNothing(t *testing.T) {
	const n, salt = 1000, 77
	l, host, out := explainingLane()
	sound := CheckRecord{Checked: n}
	for i := range sound.Samples {
		sound.Samples[i] = uint32(out.Value(l.Origin, out.First+uint64(kernels.Mix(salt+uint32(i)))%n).Low)
	}
	if !l.Verify(out, &sound, n, salt) || l.Tally.BytesVerified != 4*n {
		t.Fatalf("a sound record gave %+v", host.faults)
	}
	records := []CheckRecord{{}}
	for bit := range 8 * checkRecordBytes {
		damaged := []CheckRecord{sound}
		viewAsBytes(damaged)[bit/8] ^= 1 << (bit % 8)
		records = append(records, damaged...)
	}
	for _, r := range records {
		if l.Verify(out, &r, n, salt) {
			t.Errorf("passed %+v", r)
		}
	}
	if len(host.faults) != len(records) || l.Tally.BytesVerified != 4*n {
		t.Errorf(
			"%d faults for %d records, and %d bytes verified",
			len(host.faults),
			len(records),
			l.Tally.BytesVerified,
		)
	}
}

func viewAsBytes(r []CheckRecord) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&r[0])), checkRecordBytes)
}

// A stage that does not run leaves the stage before it, so the two may never agree.
func TestEveryVectorStageChangesEveryElement(t *testing.T) {
	check := func(b, c float32) {
		for _, step := range vectorSteps {
			v := step.value(b, c)
			if v-v != 0 || step.before != nil && v == step.before(b, c) {
				t.Fatalf("%s gives %v for %v and %v", step.name, v, b, c)
			}
		}
	}
	for position := range uint32(1 << 18) {
		b, c := vectorInputs(position * 16411)
		if min(b, c) < 4 || max(b, c) >= 1024 {
			t.Fatalf("inputs %v and %v are out of range", b, c)
		}
		check(b, c)
		check(4, c)
		check(b, b)
	}
}

// Large buffers are compared in pieces, by several goroutines.
func TestCompareMissesNoEdge(t *testing.T) {
	for _, size := range []int{4, 1028, small + 4} {
		for _, at := range []int{0, size / 2, min(2<<20, size) - 1, size - 1} {
			l, host, out := explainingLane()
			got := make([]byte, size)
			got[at] = 1
			if l.Compare(out, got, make([]byte, size)) || host.faults[0].Mismatch.Element != out.First+uint64(at/4) {
				t.Errorf("byte %d of %d: %+v", at, size, host.faults)
			}
		}
	}
}
