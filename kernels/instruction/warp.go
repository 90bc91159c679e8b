package instruction

import (
	"fmt"
	"math/bits"
)

// A warp is the operands of all lanes in one repetition.
type warp struct {
	run *Run
	// first is the turn of lane 0.
	first, lanes int
}

func (w warp) a(lane, j int) word { return w.run.operand(0, w.first+lane)[j] }
func (w warp) b(lane, j int) word { return w.run.operand(1, w.first+lane)[j%2] }
func (w warp) c(lane, j int) word { return w.run.operand(2, w.first+lane)[j%2] }

// acrossLanes returns an operation whose result j in a lane is f, of `count` operands of any lanes.
func acrossLanes(count int, f func(w warp, lane, j int) word) operation {
	op := operation{result: u32, Weight: 1}
	for operand := range count {
		op.operands[operand] = u32
	}
	op.correctRun = func(r *Run, results []uint32) {
		for index := range results {
			turn := index / r.Layout.Results
			lane := turn % r.Lanes
			results[index] = f(warp{r, turn - lane, r.Lanes}, lane, index%r.Layout.Results)
		}
	}
	return op
}

// fromLane gives each lane the a of another.
func fromLane(source func(lane int) int) operation {
	return acrossLanes(1, func(w warp, lane, j int) word { return w.a(source(lane), j) })
}

// shuffle gives each lane the a of a lane that depends on five bits of its b, or its own if there is no such lane.
func shuffle(source func(lane, b int) int) operation {
	op := acrossLanes(2, func(w warp, lane, j int) word {
		from := source(lane, int(w.b(lane, j)))
		if from < 0 || from >= w.lanes {
			from = lane
		}
		return w.a(from, j)
	})
	op.operands[1] = shiftType
	return op.weighing(6)
}

func chosenLane(lane, b int) int   { return lane&32 | b }
func laneBelow(lane, b int) int    { return lane - b }
func laneAbove(lane, b int) int    { return lane + b }
func laneOpposite(lane, b int) int { return lane ^ b }

func xorLane(mask int) operation { return fromLane(func(lane int) int { return lane ^ mask }) }

// rotatedInRow moves values up by n lanes, within each row of 16.
func rotatedInRow(n int) operation {
	return fromLane(func(lane int) int { return lane&^15 | (lane-n)&15 })
}

// lanesWhere returns the mask of the first 32 lanes that pass a test.
func lanesWhere(test func(lane int) bool) (mask word) {
	for lane := range 32 {
		if test(lane) {
			mask |= 1 << lane
		}
	}
	return mask
}

// negativeLanes is the ballot of the lanes whose a is negative, in the same half of a wavefront as the given one.
func negativeLanes(w warp, lane, j int) word {
	return lanesWhere(func(other int) bool { return int32(w.a(lane&32|other, j)) < 0 })
}

// vote gives a if the ballot passes a test, and otherwise b.
func vote(test func(ballot word) bool) operation {
	return acrossLanes(2, func(w warp, lane, j int) word {
		if test(negativeLanes(w, lane, j)) {
			return w.a(lane, j)
		}
		return w.b(lane, j)
	})
}

func firstOnItsSide(w warp, lane, j int) word {
	negative := negativeLanes(w, lane, j)
	if int32(w.a(lane, j)) < 0 {
		return w.a(int(trailingZeros(negative)), j) + 1
	}
	return w.a(int(trailingZeros(^negative)), j) * 3
}

func matchingLanes(w warp, lane, j int) word {
	return lanesWhere(func(other int) bool { return w.a(other, j)>>29 == w.a(lane, j)>>29 })
}

// bitsBelowLane adds to b the number of a's bits that are below the lane's own.
func bitsBelowLane(w warp, lane, j int) word {
	return ones(w.a(lane, j)&word(lowBits(min(lane, 32)))) + w.b(lane, j)
}

// reduction gives every lane the combination of all lanes' a.
func reduction[T integer](combine func(a, b T) T) operation {
	return acrossLanes(1, func(w warp, _, j int) word {
		total := T(w.a(0, j))
		for other := 1; other < w.lanes; other++ {
			total = combine(total, T(w.a(other, j)))
		}
		return word(total)
	})
}

// collision is an atomic operation in which all lanes combine their a into the words of eight. A word starts as b.
func collision(combine func(a, b word) word) operation {
	return acrossLanes(3, func(w warp, lane, j int) word {
		total := w.b(lane, j)
		for other := 0; other < w.lanes && lane < 8; other++ {
			if int(w.c(other, j)>>29) == lane {
				total = combine(total, w.a(other, j))
			}
		}
		return total
	}).weighing(memoryWeight / 4)
}

// atomic is an operation on a word of the lane's own, which starts as a.
func atomic(op operation) operation { return op.weighing(memoryWeight / 4) }

// moving returns an operation that takes all of a lane's a at once, and sends it through memory.
func moving(f func(w warp, lane, j int) word) operation {
	op := acrossLanes(1, f)
	op.wholeLane = true
	return op.weighing(memoryWeight)
}

// Copies hand a lane's words to the opposite lane, so that a copy which does nothing cannot pass.
func mirrored(w warp, lane, j int) word { return w.a(w.lanes-1-lane, j) }

func mirroredSum(w warp, lane, j int) word { return mirrored(w, lane, j) + ^w.a(lane, j)*3 }

// narrowLoad reads the top element of the opposite lane's word.
func narrowLoad(t dataType) operation {
	return moving(
		func(w warp, lane, j int) word { return word(t.integer(uint64(mirrored(w, lane, j) >> (32 - t.bits)))) },
	)
}

// narrowStore writes the elements of each word in reverse, to the opposite lane.
func narrowStore(elementBits int) operation {
	return moving(func(w warp, lane, j int) word {
		if elementBits == 8 {
			return bits.ReverseBytes32(mirrored(w, lane, j))
		}
		return bits.RotateLeft32(mirrored(w, lane, j), 16)
	})
}

// For ldmatrix and stmatrix, each lane's 16 bytes in shared memory are a row of one of four 8 x 8 matrices.
func loadedMatrix(w warp, lane, j int) word { return w.a(8*j+lane/4, lane%4) }
func storedMatrix(w warp, lane, j int) word { return w.a(lane%8*4+j, lane/8) }

// transposed returns the word that a lane holds of the transpose of a matrix of halves.
func transposed(matrix func(w warp, lane, j int) word) func(w warp, lane, j int) word {
	return func(w warp, lane, j int) word {
		column := lane / 4
		half := func(row int) word { return matrix(w, row*4+column/2, j) >> (column % 2 * 16) & 0xffff }
		return half(lane%4*2+1)<<16 | half(lane%4*2)
	}
}

// storage returns an operation that cycles through slots. Each repetition gives the four words that were written a
// whole cycle ago, then the four of half a cycle ago, and writes a. Slots that the step has not written give zero.
func storage(depth depthFunc) operation {
	op := operation{result: u32, operands: [3]dataType{u32}, wholeLane: true, depth: depth, Weight: 1}
	op.correctRun = func(r *Run, results []uint32) {
		for at := 0; at < len(results); at += 4 {
			written := at/8 - r.age(at%8)*r.Lanes
			if written < 0 {
				clear(results[at : at+4])
			} else {
				copy(results[at:at+4], r.operand(0, written))
			}
		}
	}
	return op
}

// age is how many repetitions ago a result of storage was written.
func (r *Run) age(word int) int { return int(r.Step.Depth) >> (word / 4) }

func (r *Run) describeSlot(at Result) string {
	depth := int(r.Step.Depth)
	slot := (at.Repetition - r.age(at.Word) + depth) % depth
	return fmt.Sprintf("word %d of slot %d of %d", at.Word%4, slot, depth)
}

func allSlots(l *Layout, _ Room) (least, most int) { return l.Slots, l.Slots }

// How much of a cache a kernel can use is not documented, so the depth varies up to its whole size.
func slotsInL1(_ *Layout, room Room) (least, most int) { return 2, room.L1 }
func slotsInL2(_ *Layout, room Room) (least, most int) { return room.L2 / 2, room.L2 }
