// Package pattern is the host's reference for the data that the memory and transfer workloads write, and
// explains data that came back wrong. It knows no device.
package pattern

// Kind is a family of patterns.
type Kind uint64

// The kinds, as kernels/memory.cpp numbers them.
const (
	// Address puts each word's address in its low 48 bits, and a hash of that above them. The hash tells
	// another word's data from a flipped bit.
	Address Kind = iota
	// Solid puts the key in every word.
	Solid
	// Walking sets one bit, which moves up by one from each word to the next.
	Walking
	// Random is a hash of the key and the address.
	Random
)

// A Pattern gives a value to every 8-byte word of device memory.
type Pattern struct {
	Kind     Kind
	Key      uint64
	Inverted bool
}

// Inverse is the pattern with every bit flipped.
func (p Pattern) Inverse() Pattern {
	p.Inverted = !p.Inverted
	return p
}

// Code is the kernel's argument for all but the key.
func (p Pattern) Code() uint64 {
	if p.Inverted {
		return uint64(p.Kind)<<1 | 1
	}
	return uint64(p.Kind) << 1
}

// At returns the word at an address, which is a multiple of 8.
func (p Pattern) At(address uint64) uint64 {
	v := p.Key
	switch p.Kind {
	case Address:
		v = address ^ uint64(uint32(address>>4^address>>32^p.Key)*0x9e3779b1>>16)<<48
	case Walking:
		v = 1 << ((address>>3 + p.Key) % 64)
	case Random:
		v = (address&^8 ^ p.Key) * 0x9e3779b97f4a7c15
		v = (v ^ v>>32) * 0xbf58476d1ce4e5b9
		v ^= v >> 32
		if address&8 != 0 {
			v *= 0x94d049bb133111eb
		}
	case Solid:
	}
	if p.Inverted {
		return ^v
	}
	return v
}

// Owner returns the other address that a value found at `address` was meant for, if the value says so.
// It accepts the inverse too, which a sweep may have written through the other address already.
func (p Pattern) Owner(value, address uint64) (owner uint64, ok bool) {
	if p.Kind != Address {
		return 0, false
	}
	p.Inverted = false
	for _, v := range []uint64{value, ^value} {
		// The two words of a vector share a hash, so between them a flipped bit is the likelier cause.
		owner = v & (1<<48 - 8)
		if p.At(owner) == v && owner>>4 != address>>4 {
			return owner, true
		}
	}
	return 0, false
}
