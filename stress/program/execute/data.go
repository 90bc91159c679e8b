package execute

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// eachPiece visits the step's range in host memory, and shows progress between pieces.
func (t *thread) eachPiece(visit func(piece []byte, offset uint64, data oracle.Content)) {
	const pieceBytes = 16 << 20
	offset := uint64(0)
	for piece := range slices.Chunk(hipc.View[byte](t.to(), t.step.Bytes), pieceBytes) {
		visit(piece, offset, t.data(t.step).At(offset))
		offset += pieceBytes
		t.Beat()
	}
}

func asWords(piece []byte) []uint32 {
	return hipc.View[uint32](hipc.Address(piece), uint64(len(piece))/program.WordBytes)
}

func (t *thread) hostFill() {
	t.eachPiece(func(piece []byte, _ uint64, data oracle.Content) {
		if !t.step.InWords() {
			for k := range piece {
				piece[k] = data.At(uint64(k)).Byte()
			}
			return
		}
		words := asWords(piece)
		for j := range words {
			words[j] = data.Base
			data.Base += data.Slope
		}
	})
}

// A wrongValue is a word, or in a range that does not consist of whole words a byte, that a check did not expect.
type wrongValue struct {
	index uint64
	got   uint32
}

func unitBytes(check *oracle.Step) uint64 {
	if check.InWords() {
		return program.WordBytes
	}
	return 1
}

// valueAt returns the word or byte of some data that a check finds at an index.
func valueAt(check *oracle.Step, data oracle.Content, index uint64) uint32 {
	if check.InWords() {
		return data.At(index * program.WordBytes).Base
	}
	return uint32(data.At(index).Byte())
}

func (t *thread) hostCheck() {
	step := t.step
	if step.Unchecked {
		return
	}
	var first wrongValue
	var count uint64
	wrong := func(index uint64, got uint32) {
		if count == 0 {
			first = wrongValue{index, got}
		}
		count++
	}
	t.eachPiece(func(piece []byte, offset uint64, data oracle.Content) {
		if !step.InWords() {
			for k, got := range piece {
				if got != data.At(uint64(k)).Byte() {
					wrong(offset+uint64(k), uint32(got))
				}
			}
			return
		}
		for j, got := range asWords(piece) {
			if got != data.Base {
				wrong(offset/program.WordBytes+uint64(j), got)
			}
			data.Base += data.Slope
		}
	})
	if count == 0 {
		t.counts.BytesVerified += step.Bytes
		return
	}
	f := t.mismatch(step, oracle.Expectation{Data: step.Data, Writer: step.Writer}, first)
	f.Mismatch.SecondRead = t.readAgain(first)
	f.Mismatch.Wrong = count
	t.record(f, step)
}

func (t *thread) readAgain(wrong wrongValue) string {
	const lateness = 10 * time.Millisecond
	time.Sleep(lateness)
	again := uint32(hipc.View[byte](t.to(), wrong.index+1)[wrong.index])
	if t.step.InWords() {
		again = atomic.LoadUint32(&hipc.View[uint32](t.to(), wrong.index+1)[wrong.index])
	}
	switch again {
	case wrong.got:
		return "agrees"
	case valueAt(t.step, t.data(t.step), wrong.index):
		return "disagrees: it gave the right value, so the data came late"
	default:
		return "disagrees: it gave a third value, " + hex(t.step, again)
	}
}

func hex(check *oracle.Step, value uint32) string {
	return fmt.Sprintf("0x%0*x", 2*unitBytes(check), value)
}

func (r *round) mismatch(check *oracle.Step, expected oracle.Expectation, wrong wrongValue) report.Fault {
	want := valueAt(check, r.salted(expected.Data), wrong.index)
	looks, source := r.looks(check, wrong, want)
	m := &report.Mismatch{
		Kernel:     expected.Writer.Op.Kind.String(),
		Iteration:  uint64(r.done),
		Element:    wrong.index,
		Elements:   check.Bytes / unitBytes(check),
		Expected:   hex(check, want),
		Got:        hex(check, wrong.got),
		XOR:        hex(check, want^wrong.got),
		Looks:      looks,
		SecondRead: "could not be made",
	}
	unit := "byte"
	if check.InWords() {
		unit = "word"
	}
	const format = "%s %d is %s, and should be %s from %s"
	message := fmt.Sprintf(format, unit, wrong.index, m.Got, m.Expected, r.Describe(expected.Writer))
	f := citing(expected.Writer, report.KindMismatch, "wrong data", message)
	if source != nil {
		f.Lines = append(f.Lines, source.Op.Line)
	}
	f.Mismatch = m
	return f
}

// looks says where a wrong word most likely came from. It first searches for a step that writes that value there.
func (r *round) looks(check *oracle.Step, wrong wrongValue, want uint32) (story string, source *oracle.Step) {
	if wrong.got == 0 {
		return "zeros", nil
	}
	if !check.InWords() {
		return "too short to tell", nil
	}
	at := check.Op.Ref(program.Buffer).Offset + wrong.index*program.WordBytes
	for step := range r.All() {
		offset := step.Op.Ref(program.Buffer).Offset
		if step.Op.Kind.Checks() || step.Runs == 0 || at-offset >= step.Bytes ||
			r.data(step).At(at-offset).Base != wrong.got {
			continue
		}
		if step.Slots[program.Buffer] == check.Slots[program.Buffer] {
			return "stale, or overwritten too soon: the data of " + r.Describe(step), step
		}
		source = cmp.Or(source, step)
	}
	switch {
	case bits.OnesCount32(want^wrong.got) == 1:
		return "flipped bits: 1", nil
	case source != nil:
		return "another buffer's data, from " + r.Describe(source), source
	default:
		return "never written, or data from before this round", nil
	}
}
