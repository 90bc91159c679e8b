package importer

import (
	"encoding/binary"
	"slices"

	"hipstress/stress/program"
)

// symbol stands for one distinct operation, or one distinct loop.
type symbol int32

// alphabet holds what the symbols stand for.
type alphabet struct {
	entries []alphabetEntry
	// loops finds a loop's symbol by its count and its body.
	loops map[string]symbol
}

type alphabetEntry struct {
	op program.Op
	// body is set for a loop, and depth counts the loops that are nested in it, itself among them.
	body  []symbol
	depth int
}

func (a *alphabet) add(op program.Op) symbol {
	op.Line = len(a.entries) + 1 // It leads from an operation that the oracle refuses back to its symbol.
	a.entries = append(a.entries, alphabetEntry{op: op})
	return symbol(len(a.entries) - 1)
}

func (a *alphabet) depth(symbols []symbol) (deepest int) {
	for _, s := range symbols {
		deepest = max(deepest, a.entries[s].depth)
	}
	return deepest
}

func (a *alphabet) loop(count int, body []symbol) symbol {
	key, _ := binary.Append(binary.AppendUvarint(nil, uint64(count)), binary.LittleEndian, body)
	known, found := a.loops[string(key)]
	if !found {
		known = a.add(program.Op{Kind: program.Repeat, Number: count})
		a.entries[known].body = body
		a.entries[known].depth = a.depth(body) + 1
		if a.loops == nil {
			a.loops = map[string]symbol{}
		}
		a.loops[string(key)] = known
	}
	return known
}

// ops writes symbols out.
func (a *alphabet) ops(symbols []symbol) []program.Op {
	ops := make([]program.Op, len(symbols))
	for i, s := range symbols {
		ops[i] = a.entries[s].op
		if body := a.entries[s].body; body != nil {
			ops[i].Body = a.ops(body)
		}
	}
	return ops
}

// fold replaces each stretch that repeats with a loop, which may hold loops up to a depth. Folding can bring a
// longer repeat to light, so it goes on until nothing changes.
func (a *alphabet) fold(symbols []symbol, depth int) []symbol {
	for range depth {
		folded := a.foldOnce(symbols, depth)
		if len(folded) == len(symbols) {
			break
		}
		symbols = folded
	}
	return symbols
}

func (a *alphabet) foldOnce(symbols []symbol, depth int) []symbol {
	// A loop takes two lines of its own.
	const leastSaving = 3
	finder := newRepeatFinder(symbols)
	var folded []symbol
	for at := 0; at < len(symbols); {
		period, count := finder.longest(at)
		body := symbols[at : at+period]
		if period*(count-1) < leastSaving || a.depth(body) >= depth {
			folded = append(folded, symbols[at])
			at++
			continue
		}
		folded = append(folded, a.loop(count, a.fold(body, depth-1)))
		at += period * count
	}
	return folded
}

// repeatFinder finds what repeats at a position of a sequence, in time that does not depend on the repeat's period.
type repeatFinder struct {
	symbols []symbol
	// hashes holds the polynomial hash of each prefix, and powers the powers of its base.
	hashes, powers []uint64
	// next has, for each of some lengths and each position, the next position that starts with the same symbols.
	next [][]int32
}

// A period is looked for among the distances to the next few places that start with the same 1, 8, 64 or 512 symbols.
var (
	startLengths   = []int{1, 8, 64, 512}
	placesToLookAt = 4
)

func newRepeatFinder(symbols []symbol) *repeatFinder {
	const base = 0x9e3779b97f4a7c15
	f := &repeatFinder{symbols: symbols, hashes: make([]uint64, len(symbols)+1), powers: make([]uint64, len(symbols)+1)}
	f.powers[0] = 1
	for i, s := range symbols {
		f.hashes[i+1] = f.hashes[i]*base + uint64(s) + 1
		f.powers[i+1] = f.powers[i] * base
	}
	for _, length := range startLengths {
		if 2*length > len(symbols) {
			break
		}
		next := make([]int32, len(symbols))
		latest := map[uint64]int32{}
		for at := len(symbols) - length; at >= 0; at-- {
			hash := f.hash(at, length)
			next[at] = latest[hash]
			latest[hash] = int32(at)
		}
		f.next = append(f.next, next)
	}
	return f
}

func (f *repeatFinder) hash(at, length int) uint64 {
	return f.hashes[at+length] - f.hashes[at]*f.powers[length]
}

// longest returns the repeat at a position that saves the most. With none, the count is 1.
func (f *repeatFinder) longest(at int) (period, count int) {
	period = 1
	count = 1
	for _, next := range f.next {
		place := at
		for range placesToLookAt {
			place = int(next[place])
			if place == 0 {
				break
			}
			candidate := place - at
			if turns := f.turns(at, candidate); candidate*(turns-1) > period*(count-1) {
				period = candidate
				count = turns
			}
		}
	}
	// Equal hashes are no proof.
	if end := at + period*count; !slices.Equal(f.symbols[at:end-period], f.symbols[at+period:end]) {
		return 1, 1
	}
	return period, count
}

func (f *repeatFinder) turns(at, period int) int {
	turns := 1
	for at+(turns+1)*period <= len(f.symbols) && f.hash(at+turns*period, period) == f.hash(at, period) {
		turns++
	}
	return turns
}
