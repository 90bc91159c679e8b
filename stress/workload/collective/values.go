package collective

import (
	"math"

	"hipstress/hipc"
	"hipstress/kernels"
)

// content is what a buffer holds: parts from one rank after another, one rank's input to a sum, or that sum.
type content uint32

const (
	parts content = iota
	addend
	sum
)

// mostAddends is MOST_ADDENDS.
const mostAddends = 16

// values describes a buffer's words. It is Values in collective.cpp, which says how they are chosen.
type values struct {
	key     uint64
	element hipc.ElementType
	content content
	// rank is the sender of the first part, or the rank whose addend it is.
	rank, ranks uint32
	// first is where the buffer, or each of its parts, starts among the words that were sent.
	first, partWords uint32
}

// arguments fills VALUES_PARAMETERS.
func (v *values) arguments() []uint64 {
	pair := func(low, high uint32) uint64 { return uint64(high)<<32 | uint64(low) }
	return []uint64{
		v.key,
		pair(uint32(v.element), uint32(v.content)),
		pair(v.rank, v.ranks),
		pair(v.first, v.partWords),
	}
}

func (v *values) scatter(i uint32) uint32 { return kernels.Mix(i + uint32(v.key)) }

func (v *values) level(scattered, step uint32) uint32 {
	return kernels.Mix((scattered + step*0x9e3779b9) ^ uint32(v.key>>32))
}

// sender is the rank that a word of parts comes from.
func (v *values) sender(i uint32) uint32 { return v.rank + i/v.partWords }

func (v *values) word(i uint32) uint32 {
	if v.content == parts {
		return v.level(v.scatter(v.first+i%v.partWords), v.sender(i))
	}
	i += v.first
	format, isFloat := floatFormats[v.element]
	switch {
	case !isFloat:
		return v.integers(i)
	case v.element == hipc.ElementFloat32:
		return v.float(i, format)
	}
	return v.float(2*i, format) | v.float(2*i+1, format)<<16
}

func (v *values) integers(i uint32) uint32 {
	from := v.level(v.scatter(i), 0)
	to := v.level(v.scatter(i), v.ranks)
	if v.content == addend {
		from = v.level(v.scatter(i), v.rank)
		to = v.level(v.scatter(i), v.rank+1)
	}
	if v.element == hipc.ElementInt32 {
		return to - from
	}
	var word uint32
	for shift := 0; shift < 32; shift += 8 {
		word |= uint32(uint8(to>>shift)-uint8(from>>shift)) << shift
	}
	return word
}

func (v *values) float(element uint32, format floatFormat) uint32 {
	scattered := v.scatter(element)
	addends := min(v.ranks, mostAddends)
	from := uint32(0)
	to := addends
	if v.content == addend {
		start := uint32(uint64(scattered<<3) * uint64(v.ranks) >> 32)
		from = (v.rank + v.ranks - start) % v.ranks
		to = from + 1
		if from >= addends {
			return 0
		}
	}
	// Eight differences that are not neighbours add up to the most, which takes three bits more than one.
	mask := uint32(1)<<(format.mantissaBits-3) - 1
	difference := float64(v.level(scattered, to)&mask) - float64(v.level(scattered, from)&mask)
	return format.encode(math.Ldexp(difference, int(scattered>>29)-4))
}

// floatFormat is a binary floating-point format.
type floatFormat struct{ exponentBits, mantissaBits int }

//exhaustive:ignore // The other types are integers.
var floatFormats = map[hipc.ElementType]floatFormat{
	hipc.ElementFloat32:  {8, 23},
	hipc.ElementFloat16:  {5, 10},
	hipc.ElementBFloat16: {8, 7},
}

func (f floatFormat) bias() int { return 1<<(f.exponentBits-1) - 1 }

// encode takes zero or a normal number, and cuts off the digits that the format has no room for.
func (f floatFormat) encode(value float64) uint32 {
	if value == 0 {
		return 0
	}
	fraction, exponent := math.Frexp(math.Abs(value))
	bits := uint32(exponent-1+f.bias())<<f.mantissaBits | uint32(math.Ldexp(2*fraction-1, f.mantissaBits))
	if value < 0 {
		bits |= 1 << (f.exponentBits + f.mantissaBits)
	}
	return bits
}

// decode takes every pattern but zero for a normal number, so that no wrong bit goes unnoticed.
func (f floatFormat) decode(bits uint32) float64 {
	if bits == 0 {
		return 0
	}
	mantissa := bits&(1<<f.mantissaBits-1) | 1<<f.mantissaBits
	exponent := int(bits >> f.mantissaBits & (1<<f.exponentBits - 1))
	value := math.Ldexp(float64(mantissa), exponent-f.bias()-f.mantissaBits)
	if bits>>(f.exponentBits+f.mantissaBits)&1 == 1 {
		return -value
	}
	return value
}
