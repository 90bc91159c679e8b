package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// Bits is the bit pattern of an element of up to 16 bytes.
type Bits struct{ Low, High uint64 }

// BitsOf reads an element.
func BitsOf(element []byte) Bits {
	var b [16]byte
	copy(b[:], element)
	return Bits{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
}

func (b Bits) hex(width int) string {
	if width > 8 {
		return fmt.Sprintf("0x%016x%016x", b.High, b.Low)
	}
	return fmt.Sprintf("0x%0*x", 2*width, b.Low)
}

// Output describes an array that is being checked, so that a mismatch in it can be explained.
type Output struct {
	Case int
	// Kernel is the kernel or copy that writes it.
	Kernel string
	// Width is the size of an element in bytes.
	Width int
	// First is the index, in the whole array, of the first element of the part that is being checked.
	First uint64
	// Device is where that part lies on the device, for a second read. Zero means that it is gone.
	Device hipc.Ptr
	// Input, if set with Device, is what was uploaded for the kernel. [Lane.Compare] then tells a fault of the upload
	// or of the download from one of the kernel.
	Input *Mirror
	// Value, if set, gives the right element of the whole array for any origin.
	Value func(o Origin, element uint64) Bits
	// Before, if set, gives what an element held before the kernel, where that was not poison.
	Before func(o Origin, element uint64) Bits
	// Repeat, if set, queues the work again on the lane's stream, and returns where the part's results go.
	// [Lane.Verify] uses it to locate a fault that only a digest has shown.
	Repeat func() hipc.Ptr
}

// Wrong is the first of Count wrong elements among Of.
type Wrong struct {
	// Element counts from the start of the part that was checked.
	Element, Count, Of uint64
	Expected, Got      Bits
	// Again is the result of a second read, if there was one.
	Again *Bits
}

// Add counts a wrong element, and keeps it if it is the first.
func (w *Wrong) Add(element uint64, expected, got Bits) {
	w.Count++
	if w.Count == 1 {
		w.Element = element
		w.Expected = expected
		w.Got = got
	}
}

// Compare checks downloaded data, records the outcome and reports whether it was right.
func (l *Lane) Compare(out *Output, got, want []byte) bool {
	if equal(got, want) {
		l.Passed(out.Case, uint64(len(got)))
		return true
	}
	w := Wrong{Of: uint64(len(got) / out.Width)}
	for at := 0; at < len(got); at += out.Width {
		gotElement := got[at : at+out.Width]
		wantElement := want[at : at+out.Width]
		if !bytes.Equal(gotElement, wantElement) {
			w.Add(uint64(at/out.Width), BitsOf(wantElement), BitsOf(gotElement))
		}
	}
	if out.Device != 0 {
		w.Again = l.ReadAgain(out.Device+w.Element*uint64(out.Width), uint64(out.Width))
	}
	culprit := *out
	if out.Input != nil {
		culprit.Kernel = l.culprit(out, want)
	}
	l.Failed(out.Case, l.Mismatch(&culprit, w))
	return false
}

// culprit names the step that spoilt an output. It asks a kernel what device memory holds, since another copy could
// have the same fault as the first.
func (l *Lane) culprit(out *Output, want []byte) string {
	uploaded := l.DeviceHolds(out.Input.Device, out.Input.View())
	computed := l.DeviceHolds(out.Device, want)
	switch {
	case computed:
		return "the download from " + out.Kernel
	case !uploaded && l.Err() == nil:
		return "the upload for " + out.Kernel
	default:
		return out.Kernel
	}
}

// ReadAgain reads an element of device memory once more, for [Wrong.Again]. It returns nil if that fails.
func (l *Lane) ReadAgain(p hipc.Ptr, width uint64) *Bits {
	element := l.read(p, width)
	if element == nil {
		return nil
	}
	return new(BitsOf(element))
}

// read returns a copy of device memory, or nil if that fails.
func (l *Lane) read(p hipc.Ptr, bytes uint64) []byte {
	scratch, err := hipc.MapHost(bytes)
	if err != nil {
		return nil
	}
	l.Download(scratch, p, bytes)
	if !l.Sync() {
		return nil // The copy may still be on its way, so the memory stays mapped.
	}
	data := slices.Clone(hipc.View[byte](scratch, bytes))
	_ = hipc.UnmapHost(scratch, bytes)
	return data
}

// Mismatch explains wrong data as a fault.
func (l *Lane) Mismatch(out *Output, w Wrong) report.Fault {
	xor := Bits{w.Expected.Low ^ w.Got.Low, w.Expected.High ^ w.Got.High}
	m := &report.Mismatch{
		Kernel: out.Kernel, Iteration: l.Iteration, Element: out.First + w.Element, Wrong: w.Count, Elements: w.Of,
		Expected: w.Expected.hex(out.Width), Got: w.Got.hex(out.Width), XOR: xor.hex(out.Width),
		Looks: l.looks(out, w, bits.OnesCount64(xor.Low)+bits.OnesCount64(xor.High)),
	}
	switch {
	case w.Again == nil:
		m.SecondRead = "could not be made"
	case *w.Again == w.Got:
		m.SecondRead = "agrees: the wrong value is in device memory"
	case *w.Again == w.Expected:
		m.SecondRead = "disagrees: it gave the right value, so the first read or copy was at fault"
	default:
		m.SecondRead = "disagrees: it gave a third value, " + w.Again.hex(out.Width)
	}
	f := report.NewFault(report.KindMismatch, "wrong result from "+out.Kernel,
		fmt.Sprintf("%s: element %d is %s, expected %s (xor %s); %d of %d wrong; %s",
			out.Kernel, m.Element, m.Got, m.Expected, m.XOR, m.Wrong, m.Elements, m.Looks))
	f.Mismatch = m
	return f
}

// looks names the likeliest cause of a wrong element, for [report.Mismatch.Looks].
func (l *Lane) looks(out *Output, w Wrong, flipped int) string {
	element := out.First + w.Element
	switch {
	case flipped == 1 && w.Count == 1:
		return "flipped bits: 1"
	case w.Got == BitsOf(bytes.Repeat([]byte{Poison}, out.Width)):
		return "never written"
	case w.Got == Bits{}:
		return "zeros"
	case out.Before != nil && w.Got == out.Before(l.Origin, element):
		return "stale: never written since the step before"
	}
	// In a narrower element, some other origin would match by chance.
	if out.Value != nil && out.Width >= 4 {
		o, found := l.findOrigin(out, element, w.Got)
		if found && o.Index == l.Index {
			return fmt.Sprintf("stale: this stream's data from iteration %d", o.Iteration)
		}
		if found {
			return fmt.Sprintf("another stream's data: %s, iteration %d", l.laneName(o.Index), o.Iteration)
		}
	}
	if flipped <= out.Width {
		return fmt.Sprintf("flipped bits: %d", flipped)
	}
	return fmt.Sprintf("unrelated data: %d bits differ", flipped)
}

// findOrigin searches the iterations near the current one, on this lane first.
func (l *Lane) findOrigin(out *Output, element uint64, got Bits) (Origin, bool) {
	const near, mostLanes = 4, 4096
	for step := range min(l.Lanes, mostLanes) {
		o := Origin{Index: (l.Index + step) % l.Lanes}
		for o.Iteration = l.Iteration - min(l.Iteration, near); o.Iteration <= l.Iteration+near; o.Iteration++ {
			if (step > 0 || o.Iteration < l.Iteration) && out.Value(o, element) == got {
				return o, true
			}
		}
	}
	return Origin{}, false
}

func (l *Lane) laneName(index int) string {
	switch l.Workload.Scope {
	case PerStream:
		return fmt.Sprintf("thread %d, stream %d", index/l.Streams, index%l.Streams)
	case PerThread:
		return fmt.Sprintf("thread %d", index)
	case PerDevice:
		return fmt.Sprintf("device %d", l.Devices[index].Index)
	}
	return fmt.Sprintf("lane %d", index)
}

// SetLooks replaces the likely cause that [Lane.Mismatch] gave with one that the workload knows better.
func SetLooks(f *report.Fault, looks string) {
	f.Message = strings.TrimSuffix(f.Message, f.Mismatch.Looks) + looks
	f.Mismatch.Looks = looks
}
