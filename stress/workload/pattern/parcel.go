package pattern

import "hipstress/kernels"

// A Parcel is the content of a buffer that a copy reads or writes: Bytes of a seeded sequence at Offset,
// between margins that the copy must leave alone. It is Parcel in kernels/transfer.cpp.
type Parcel struct {
	Key, Offset, Bytes uint64
	// Margin is flipped in each byte of the sequence outside the parcel. It is not 0, and differs from one
	// buffer to the next, so that a copy that is short or long by one byte never goes unseen.
	Margin byte
}

// Blank is the buffer before the copy: margin throughout.
func (p Parcel) Blank() Parcel {
	p.Bytes = 0
	return p
}

// At returns the buffer's byte i.
func (p Parcel) At(i uint64) byte {
	at := int32(i - p.Offset)
	v := byte((kernels.Mix(uint32(at>>2)+uint32(p.Key)) ^ uint32(p.Key>>32)) >> (at & 3 * 8))
	if i-p.Offset >= p.Bytes {
		v ^= p.Margin
	}
	return v
}

// Word returns the buffer's 32-bit word i.
func (p Parcel) Word(i uint64) (word uint32) {
	for b := range uint64(4) {
		word |= uint32(p.At(i*4+b)) << (8 * b)
	}
	return word
}

// Write fills buffer[from:to].
func (p Parcel) Write(buffer []byte, from, to uint64) {
	for i := from; i < to; i++ {
		buffer[i] = p.At(i)
	}
}

// Compare counts the wrong bytes in buffer[from:to], and returns the place of the first.
func (p Parcel) Compare(buffer []byte, from, to uint64) (wrong, first uint64) {
	for i := from; i < to; i++ {
		if buffer[i] != p.At(i) {
			wrong++
			if wrong == 1 {
				first = i
			}
		}
	}
	return wrong, first
}
