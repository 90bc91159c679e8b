package instruction

import (
	"math"
	"math/rand/v2"

	"hipstress/kernels/instruction/softfloat"
)

// A matrixForm says where the elements of D = A * B + C lie in a warp's registers.
//
// One instruction gives fewer than a lane's result words, so a repetition has several sites. Site s takes the
// words of a and b from s times their count onwards, and wraps round. If c is shorter than the results, neighbouring
// sites share their part of it.
type matrixForm struct {
	// aWords, bWords and dWords count a lane's words in one instruction. If dWords is 0, it is that of a 16 x 16 tile.
	aWords, bWords, dWords int
	// a and b give the row of A or the column of B that a lane's n-th unit belongs to, and its place along that. A unit
	// is a word, or a double. d gives the place of a lane's n-th element.
	a, b, d func(f *matrixForm, lanes, lane, n int) (line, along int)
	// sparse is set if A has two elements in every four. Which two is the same throughout a step.
	sparse bool
	// fixedB is set if B is that of the step's first repetition, since it has to be staged in shared memory.
	fixedB bool
}

// sparseChoices holds the valid nibbles of sparsity metadata, each two ascending indexes of two bits.
var sparseChoices = [8]int{0x4, 0x8, 0xc, 0x9, 0xd, 0xe, 0x4, 0xe}

// The PTX ISA's "matrix fragments". Four lanes share a row of A, or a column of B.
func mmaA(_ *matrixForm, _, lane, n int) (row, along int)    { return lane/4 + n%2*8, lane%4 + n/2*4 }
func mmaB(_ *matrixForm, _, lane, n int) (column, along int) { return lane / 4, lane%4 + n*4 }
func mmaD(_ *matrixForm, _, lane, n int) (row, column int) {
	return lane/4 + n/2%2*8, lane%4*2 + n%2 + n/4*8
}

// For wgmma, two lanes stage each of B's 16 columns.
func stagedB(_ *matrixForm, _, lane, n int) (column, along int) { return lane / 2, lane%2*4 + n }

// On AMD a lane has part of row or column lane % 16. The sum does not depend on the order of its terms, so only
// that A and B are dealt alike matters.
func tileA(f *matrixForm, _, lane, n int) (row, along int)    { return lane % 16, lane/16*f.aWords + n }
func tileB(f *matrixForm, _, lane, n int) (column, along int) { return lane % 16, lane/16*f.bWords + n }
func tileD(_ *matrixForm, lanes, lane, n int) (row, column int) {
	return lane/16*(256/lanes) + n, lane % 16
}

// On gfx11 a lane has a whole row or column, and the rows of results alternate between the halves of a wave.
func wholeLine(_ *matrixForm, _, lane, n int) (line, along int)    { return lane % 16, n }
func alternatingD(_ *matrixForm, _, lane, n int) (row, column int) { return n*2 + lane/16, lane % 16 }

// AMD's doubles come one to a lane, and the rows of their results go round the quarters of a wave.
func doubleLine(_ *matrixForm, _, lane, _ int) (line, along int) { return lane % 16, lane / 16 }
func doubleD(_ *matrixForm, _, lane, n int) (row, column int)    { return n*4 + lane/16, lane % 16 }

func mma(sums, terms dataType, aWords, bWords, dWords int) operation {
	return matrix(sums, terms, &matrixForm{aWords: aWords, bWords: bWords, dWords: dWords, a: mmaA, b: mmaB, d: mmaD})
}

func wgmma(sums, terms dataType) operation {
	form := &matrixForm{aWords: 4, bWords: 4, dWords: sums.bits / 4, a: mmaA, b: stagedB, d: mmaD, fixedB: true}
	return matrix(sums, terms, form)
}

func tile(sums, terms dataType, words int) operation {
	return matrix(sums, terms, &matrixForm{aWords: words, bWords: words, a: tileA, b: tileB, d: tileD})
}

func gfx11Tile(sums, terms dataType, words int) operation {
	return matrix(sums, terms, &matrixForm{aWords: words, bWords: words, a: wholeLine, b: wholeLine, d: alternatingD})
}

func doubleTile() operation {
	return matrix(f64, f64, &matrixForm{aWords: 2, bWords: 2, dWords: 8, a: doubleLine, b: doubleLine, d: doubleD})
}

// sparse makes A sparse, so that B has twice as many words.
func sparse(op operation) operation {
	op.matrix.sparse = true
	op.matrix.bWords *= 2
	return op
}

// matrixWeight gives one accumulator of a lane about as many results as a float instruction has.
const matrixWeight = 12

func matrix(sums, terms dataType, form *matrixForm) operation {
	op := operation{result: sums, operands: [3]dataType{terms, terms, sums}, matrix: form, correctRun: correctMatrix}
	op.Weight = matrixWeight
	if form.dWords == 8 {
		op.Weight *= 2 // There are half as many sites.
	}
	if sums.format == nil {
		return op
	}
	op.exponents = func(r *rand.Rand) [3]int {
		reach := min(2*terms.format.Bias, sums.format.Bias-6)
		e := between(r, -reach, reach)
		a, b := factors(r, terms, e)
		return [3]int{a, b, e + between(r, -2, 6)}
	}
	return op
}

// A line is a row of A or a column of B.
type line [128]float64

// unpackLines reads one site's A or B from all lanes, and returns the length of a line.
func (r *Run) unpackLines(lines *[16]line, operand, firstTurn, site int) (length int) {
	f := r.matrix
	t := &r.operands[operand]
	count := [2]int{f.aWords, f.bWords}[operand]
	place := [2]func(*matrixForm, int, int, int) (int, int){f.a, f.b}[operand]
	unitWords := 1 + t.bits/64
	perUnit := 32 * unitWords / t.bits
	choice := sparseChoices[r.Step.Key%8]
	for lane := range r.Lanes {
		words := r.operand(operand, firstTurn+lane)
		for n := range count / unitWords {
			unit := take(words, (site*count+n*unitWords)%len(words), unitWords)
			index, along := place(f, r.Lanes, lane, n)
			for e := range perUnit {
				k := along*perUnit + e
				if f.sparse && operand == 0 {
					k = k/2*4 + choice>>(k%2*2)&3
				}
				lines[index][k] = t.number(unit >> (e * t.bits) & lowBits(t.bits))
				length = max(length, k+1)
			}
		}
	}
	return length
}

func (t *dataType) number(pattern uint64) float64 {
	if t.format == nil {
		return float64(t.integer(pattern))
	}
	return t.value(pattern).Float64()
}

func correctMatrix(r *Run, results []uint32) {
	f := r.matrix
	sums := &r.result
	dWords := f.dWords
	if dWords == 0 {
		dWords = 256 / r.Lanes
	}
	count := r.wordsPerResult()
	bound := newSumBound(r.result, r.operands[0])
	var rows, columns [16]line
	for first := 0; first < len(results)/mostWords; first += r.Lanes {
		for site := range mostWords / dWords {
			r.unpackLines(&rows, 0, first, site)
			firstOfC := site * r.Layout.Operands[2] / mostWords * dWords
			firstOfB := first
			if f.fixedB {
				firstOfB = 0
			}
			length := r.unpackLines(&columns, 1, firstOfB, site)
			for lane := range r.Lanes {
				out := results[(first+lane)*mostWords+site*dWords:]
				for n := range dWords * 32 / sums.bits {
					row, column := f.d(f, r.Lanes, lane, n)
					at := n * sums.bits / 32
					offset := n * sums.bits % 32
					mask := lowBits(sums.bits)
					c := take(r.operand(2, first+lane), firstOfC+at, count) >> offset & mask
					all := take(out, at, count)
					want := bound.correct(rows[row][:length], columns[column][:length], c, all>>offset&mask)
					put(out, at, count, all&^(mask<<offset)|want&mask<<offset)
				}
			}
		}
	}
}

// A sumBound judges one element of a matrix product. No vendor specifies the order or the rounding of the additions,
// so each term may be off by a few units in the last place of the sum of all the terms' sizes.
type sumBound struct {
	sums dataType
	// unit is the relative error that each addition may have.
	unit float64
	// leastTerm and leastSum are the least normal numbers. Smaller ones may be flushed to zero.
	leastTerm, leastSum, greatestSum float64
}

func newSumBound(sums, terms dataType) *sumBound {
	b := &sumBound{sums: sums}
	if sums.format == nil {
		return b
	}
	digits := sums.format.FractionBits
	if terms.bits == 8 {
		digits = min(digits, 13) // Hopper and Ada keep only so many digits when they add products of 8-bit floats.
	}
	b.unit = math.Exp2(float64(1 - digits))
	b.leastTerm = terms.format.Unpack(terms.format.LeastNormal()).Float64()
	b.leastSum = sums.format.Unpack(sums.format.LeastNormal()).Float64()
	b.greatestSum = sums.format.Unpack(sums.format.Greatest()).Float64()
	return b
}

func (b *sumBound) correct(row, column []float64, c, got uint64) uint64 {
	sum := b.sums.number(c)
	if b.sums.format == nil {
		for k, x := range row {
			sum += x * column[k]
		}
		return uint64(int64(sum))
	}
	size := math.Abs(sum)
	var flushed float64
	for k, x := range row {
		y := column[k]
		sum += x * y
		sizeX := math.Abs(x)
		sizeY := math.Abs(y)
		if sizeX < b.leastTerm || sizeY < b.leastTerm {
			// The hardware may flush such a term, or align the others to it as if it were normal.
			flushed += sizeX * sizeY
			size += (sizeX + b.leastTerm) * (sizeY + b.leastTerm)
		}
		size += sizeX * sizeY
	}
	// A size that is a NaN fails this test too.
	if !(size < b.greatestSum/2) {
		return got
	}
	tolerance := float64(len(row)+2)*(b.unit*size+b.leastSum) + flushed
	if math.Abs(b.sums.number(got)-sum) <= tolerance {
		return got
	}
	return b.sums.format.Round(softfloat.FromFloat64(sum), nearest)
}
