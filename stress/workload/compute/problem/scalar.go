package problem

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"hipstress/kernels"
)

// width counts the sums of a thread, and its operands of each side in a slice.
const width = 8

// chainDepth scales a matrix problem's depth to a chain's, whose slices cost the host far more.
func chainDepth(depth int) int { return max(depth/8, 1) }

// thread holds one value for each of a thread's sums.
type thread[T any] [width]T

// solve returns a problem whose passes each give so many results. pass writes those of one pass, given the bits with
// which it changes its operands.
func solve(input []byte, depth, results, wordBytes int, pass func(flips uint32, results []uint64)) Problem {
	p := Problem{
		Input:     input,
		Depth:     depth,
		Count:     (CheckedPasses + 1) * results,
		WordBytes: wordBytes,
		Results:   make([]uint64, CheckedPasses*results),
		loops:     1,
	}
	var passes keys
	for part := range slices.Chunk(p.Results, results) {
		pass(passes.next(), part)
	}
	return p
}

// chains lays out a problem for the kernel of that name, and solves it. A pass may change the bits of a that are set in
// fresh. start draws a thread's first sums and returns the source of its operands. turn applies one operation to each
// sum.
func chains[T uint32 | uint64](
	buf []byte,
	depth int,
	fresh T,
	start func(sums *thread[T]) func() (a, b T),
	turn func(sums, a *thread[T], b []T),
) Problem {
	depth = chainDepth(depth)
	input, buf := words[T](buf, (1+2*depth)*width*Threads)
	// Row 0 has the first sums, and each slice has a row of a and then one of b.
	at := func(row, i, t int) *T { return &input[(row*width+i)*Threads+t] }
	var sums, a thread[T]
	var b [2 * width]T
	for t := range Threads {
		operands := start(&sums)
		for i, v := range &sums {
			*at(0, i, t) = v
		}
		for i := range depth * width {
			*at(1+i/width*2, i%width, t), *at(2+i/width*2, i%width, t) = operands()
		}
	}
	p := solve(buf, depth, (width+1)*Threads, int(unsafe.Sizeof(fresh)), func(key uint32, results []uint64) {
		flips := T(uint64(key)*0x9e3779b97f4a7c15) & fresh
		for t := range Threads {
			for i := range sums {
				sums[i] = *at(0, i, t)
			}
			history := uint32(0)
			for slice := range depth {
				for i := range width {
					a[i] = *at(1+2*slice, i, t) ^ flips
					b[i] = *at(2+2*slice, i, t)
					b[i+width] = b[i]
				}
				for k := range width {
					for _, v := range &sums {
						history += uint32(v) + uint32(uint64(v)>>32)*3
					}
					history = stir(history)
					turn(&sums, &a, b[k:k+width])
				}
			}
			for i, v := range &sums {
				results[i*Threads+t] = uint64(v)
			}
			results[width*Threads+t] = uint64(history)
		}
	})
	p.Operations = uint64(2 * depth * width * width * Threads)
	return p
}

// floats draws a thread's numbers with full mantissas, in a format with so many bits of fraction and that
// bias. Its sums lie anywhere from subnormal to near overflow, and its operands anywhere that leads there.
func floats[T uint32 | uint64](r *rand.Rand, fraction, bias int) func(*thread[T]) func() (a, b T) {
	const spread = 7 // Three bits of each exponent are random.
	random := ^(^T(0) >> 1) | (T(spread+1)<<fraction - 1)
	draw := func(field int) T { return T(r.Uint64())&random + T(field)<<fraction }
	top := 2*bias - spread
	return func(sums *thread[T]) func() (a, b T) {
		// A sum of 2^14 products, each 2^(2*spread + 2) times the smallest, still does not overflow.
		product := between(r, -spread, top-2*spread-16)
		fieldA := between(r, max(0, product+bias-top), min(top, product+bias))
		for i := range sums {
			sums[i] = draw(max(product+spread, 0))
		}
		return func() (a, b T) { return draw(fieldA), draw(product + bias - fieldA) }
	}
}

// FP32 is a [Maker] of chains of single-precision fused multiply-adds.
func FP32(buf []byte, r *rand.Rand, depth int) Problem {
	p := chains(buf, depth, 0x807fffff, floats[uint32](r, 23, 127), func(sums, a *thread[uint32], b []uint32) {
		for i := range sums {
			sums[i] = math.Float32bits(
				fma32(math.Float32frombits(a[i]), math.Float32frombits(b[i]), math.Float32frombits(sums[i])),
			)
		}
	})
	p.Float = true
	return p
}

// fma32 rounds a*b + c once. Rounding to float64 first would sometimes change that, unless it rounds to odd.
func fma32(a, b, c float32) float32 {
	product := float64(a) * float64(b)
	addend := float64(c) // Both are exact.
	sum := product + addend
	part := sum - product
	if lost := (product - (sum - part)) + (addend - part); lost != 0 {
		word := math.Float64bits(sum)
		word -= (word ^ math.Float64bits(lost)) >> 63 // Toward zero.
		sum = math.Float64frombits(word | 1)
	}
	return float32(sum)
}

// FP64 is a [Maker] of chains of double-precision fused multiply-adds.
func FP64(buf []byte, r *rand.Rand, depth int) Problem {
	p := chains(buf, depth, 0x800fffffffffffff, floats[uint64](r, 52, 1023), func(sums, a *thread[uint64], b []uint64) {
		for i := range sums {
			sums[i] = math.Float64bits(
				math.FMA(math.Float64frombits(a[i]), math.Float64frombits(b[i]), math.Float64frombits(sums[i])),
			)
		}
	})
	p.Float = true
	return p
}

// Integer is a [Maker] of chains of divisions, by divisors of every length, and other integer operations.
func Integer(buf []byte, r *rand.Rand, depth int) Problem {
	operands := func() (a, b uint64) { return r.Uint64(), max(r.Uint64()>>between(r, 1, 63), 1) }
	start := func(sums *thread[uint64]) func() (a, b uint64) {
		for i := range sums {
			sums[i] = r.Uint64()
		}
		return operands
	}
	return chains(buf, depth, math.MaxUint64, start, func(s, a *thread[uint64], b []uint64) {
		short := func(b uint64) uint32 { return uint32(b)>>(b>>3&31) | 1 }
		s[0] += (s[0] ^ a[0]) / b[0]
		s[1] += (s[1] ^ a[1]) % b[1]
		s[2] += uint64(int64(s[2]^a[2]) / int64(b[2]))
		quotient, remainder := bits.Div32(0, uint32(s[3]^a[3]), short(b[3]))
		s[3] += uint64(quotient)<<32 | uint64(remainder)
		s[4] += uint64(int32(s[4]^a[4]) / int32(short(b[4])>>1|1))
		s[5] += (s[5] ^ a[5]) * b[5]
		high, _ := bits.Mul64(s[6]^a[6], a[6])
		s[6] += high
		n := s[7] ^ a[7]
		s[7] += bits.RotateLeft64(n, int(b[7]&63)) + uint64(bits.OnesCount64(n)+bits.LeadingZeros64(b[7]))
	})
}

// randomWords fills the start of buf with n words, and a few more to make whole vectors.
func randomWords(buf []byte, r *rand.Rand, n int) ([]uint32, []byte) {
	input, buf := words[uint32](buf, (n+3)&^3)
	for i := range input {
		input[i] = r.Uint32()
	}
	return input[:n], buf
}

const tableWords = 64 * Threads

// stir is the function of that name in kernels/compute.h.
func stir(x uint32) uint32 { return bits.RotateLeft32(x*0x9e3779b1, 15) }

// Shared is a [Maker] of tables that a block permutes again and again in shared memory.
func Shared(buf []byte, r *rand.Rand, depth int) Problem {
	const size = tableWords
	depth = max(depth/4, 1)
	input, buf := randomWords(buf, r, size+depth)
	p := solve(buf, depth, width*Threads, 4, func(flips uint32, results []uint64) {
		table := [size]uint32(input)
		next := [size]uint32{}
		for _, key := range input[size:] {
			key ^= flips
			for i := range next {
				place := (uint32(i)*(key|1) + key>>16) % size
				next[i] = stir(table[place] + key + place)
			}
			table = next
		}
		for i, v := range &table {
			folded := &results[i%len(results)]
			*folded = uint64(stir(uint32(*folded) + v))
		}
	})
	p.Operations = uint64(2 * depth * size)
	return p
}

// Atomics is a [Maker] of values that a block's threads add, XOR, maximise and count into the same bins, in
// shared memory and in device memory.
func Atomics(buf []byte, r *rand.Rand, depth int) Problem {
	const row = Threads / 4
	depth = max(depth/2, 1)
	input, buf := randomWords(buf, r, depth*Threads)
	p := solve(buf, depth, 2*Threads, 4, func(flips uint32, results []uint64) {
		var bins [Threads]uint32
		for _, v := range input {
			v = stir(v ^ flips)
			bins[v%row] += v
			bins[row+v>>6%row] ^= v
			bins[2*row+v>>12%row] = max(bins[2*row+v>>12%row], v)
			counter := v >> 18 % row
			bins[counter] += kernels.Mix(bins[3*row+counter]*row + counter)
			bins[3*row+counter]++
		}
		for i := range results {
			results[i] = uint64(bins[i%Threads])
		}
	})
	p.Operations = uint64(10 * len(input))
	return p
}
