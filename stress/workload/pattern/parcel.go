package pattern

import "encoding/binary"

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

// sequence returns the parcel's j-th 8 bytes. The host makes them about as fast as it can read memory.
func (p Parcel) sequence(j int64) uint64 {
	x := (p.Key + uint64(j)) * 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xbf58476d1ce4e5b9
}

// At returns the buffer's byte i.
func (p Parcel) At(i uint64) byte {
	at := int64(i - p.Offset)
	v := byte(p.sequence(at>>3) >> (at & 7 * 8))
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
		if (i-p.Offset)%8 == 0 && i-p.Offset < p.Bytes {
			i += p.rightBytes(buffer[i:min(to-1, p.Offset+p.Bytes)], int64(i-p.Offset)/8)
		}
		if buffer[i] != p.At(i) {
			wrong++
			if wrong == 1 {
				first = i
			}
		}
	}
	return wrong, first
}

// rightBytes counts, in steps of 8, how many bytes at the start of data are the sequence from its j-th 8 bytes on.
func (p Parcel) rightBytes(data []byte, j int64) uint64 {
	rest := data
	// One branch for a whole cache line lets the processor fetch the next lines early.
	for ; len(rest) >= 64; rest = rest[64:] {
		line := (*[64]byte)(rest)
		differ := func(k int64) uint64 { return binary.LittleEndian.Uint64(line[8*k:]) ^ p.sequence(j+k) }
		if differ(0)|differ(1)|differ(2)|differ(3)|differ(4)|differ(5)|differ(6)|differ(7) != 0 {
			break
		}
		j += 8
	}
	for len(rest) >= 8 && binary.LittleEndian.Uint64(rest) == p.sequence(j) {
		rest = rest[8:]
		j++
	}
	return uint64(len(data) - len(rest))
}
