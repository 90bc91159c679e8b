package check

import (
	"cmp"
	"slices"
	"sort"

	"hipstress/stress/trace"
)

// pool holds the indexes of expected records and of the trace's records that are still to be paired, each in order
// of submission.
type pool struct {
	*checker
	freeExpected, freeRecords []int32
	// withMisplaced lets misplaced records take part in a round.
	withMisplaced bool
}

// A rule pairs some of the expected records and records that share two keys.
type rule func(entries, records []int32)

// round groups what is free by two keys, and applies a rule to each group.
func (p *pool) round(a, b key, apply rule) {
	if len(p.freeExpected) == 0 || len(p.freeRecords) == 0 {
		return
	}
	records := groupBy(p.freeRecords, func(i int32) (int32, int32) {
		if p.states[i].misplaced && !p.withMisplaced {
			return none, none
		}
		return a.ofRecord(i), b.ofRecord(i)
	})
	if len(records.keys) == 0 {
		return
	}
	entries := groupBy(p.freeExpected, func(i int32) (int32, int32) {
		return a.ofExpected(&p.expected[i]), b.ofExpected(&p.expected[i])
	})
	for len(entries.keys) > 0 && len(records.keys) > 0 {
		next := min(entries.keys[0], records.keys[0])
		someEntries := entries.take(next)
		someRecords := records.take(next)
		if len(someEntries) > 0 && len(someRecords) > 0 {
			apply(someEntries, someRecords)
		}
	}
	p.freeExpected = slices.DeleteFunc(p.freeExpected, func(i int32) bool { return p.expected[i].record != none })
	p.freeRecords = slices.DeleteFunc(p.freeRecords, func(i int32) bool { return p.states[i].expected != none })
}

// grouped is a list sorted by key, and otherwise in the order that it had.
type grouped struct {
	keys  []uint64
	items []int32
}

// groupBy sorts items by two keys, and leaves out those for which either is none.
func groupBy(items []int32, keysOf func(int32) (int32, int32)) grouped {
	type keyed struct {
		key   uint64
		place int32
	}
	var sorted []keyed
	for place, i := range items {
		if a, b := keysOf(i); a != none && b != none {
			if sorted == nil {
				sorted = make([]keyed, 0, len(items)-place)
			}
			sorted = append(sorted, keyed{uint64(a)<<32 | uint64(b), int32(place)})
		}
	}
	slices.SortFunc(sorted, func(x, y keyed) int {
		if x.key != y.key {
			return cmp.Compare(x.key, y.key)
		}
		return int(x.place - y.place)
	})
	g := grouped{make([]uint64, len(sorted)), make([]int32, len(sorted))}
	for i, item := range sorted {
		g.keys[i] = item.key
		g.items[i] = items[item.place]
	}
	return g
}

// take removes the leading items that have that key.
func (g *grouped) take(key uint64) (items []int32) {
	n := 0
	for n < len(g.keys) && g.keys[n] == key {
		n++
	}
	items = g.items[:n]
	g.keys = g.keys[n:]
	g.items = g.items[n:]
	return items
}

func (c *checker) pair(entry, record int32) {
	c.expected[entry].record = record
	c.states[record].expected = entry
}

// pairInOrder pairs as many as it can, first with first.
func (c *checker) pairInOrder(entries, records []int32) {
	for i := range min(len(entries), len(records)) {
		c.pair(entries[i], records[i])
	}
}

// pairIfComplete pairs in order, unless the numbers differ.
func (c *checker) pairIfComplete(entries, records []int32) {
	if len(entries) == len(records) {
		c.pairInOrder(entries, records)
	}
}

// pairIfAlone pairs one with one.
func (c *checker) pairIfAlone(entries, records []int32) {
	if len(entries) == 1 {
		c.pairIfComplete(entries, records)
	}
}

// A placer says whether a record comes before an expected record's place (-1), in it (0) or after it (1).
type placer func(entry, record int32) int

func placeInRange(v, low, high int64) int {
	switch {
	case v < low:
		return -1
	case v > high:
		return 1
	default:
		return 0
	}
}

// pairByPlace pairs in order, and passes over what has no partner.
func (c *checker) pairByPlace(entries, records []int32, place placer) {
	for len(entries) > 0 && len(records) > 0 {
		at := place(entries[0], records[0])
		if at == 0 {
			c.pair(entries[0], records[0])
		}
		if at >= 0 {
			entries = entries[1:]
		}
		if at <= 0 {
			records = records[1:]
		}
	}
}

// sortRecords puts the free records in order of submission, and sets aside those that repeat another.
func (p *pool) sortRecords() {
	all := p.trace.Records
	compare := func(i, j int32) int {
		a := &all[i]
		b := &all[j]
		if a.Correlation != b.Correlation {
			return cmp.Compare(a.Correlation, b.Correlation)
		}
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Shape, b.Shape),
			cmp.Compare(a.Stream, b.Stream), cmp.Compare(a.Thread, b.Thread))
	}
	slices.SortFunc(p.freeRecords, func(i, j int32) int { return cmp.Or(compare(i, j), int(i-j)) })
	kept := p.freeRecords[:0]
	for _, i := range p.freeRecords {
		// Two nodes of one graph launch can have equal records, unless exact times or launch numbers set them apart.
		mustDiffer := p.trace.Has(&all[i], trace.HasTime) && p.trace.TimeStep <= 1 || p.serial()
		if n := len(kept); n > 0 && mustDiffer && compare(kept[n-1], i) == 0 {
			p.states[i].copyOf = kept[n-1]
		} else {
			kept = append(kept, i)
		}
	}
	p.freeRecords = kept
}

// findMisplaced looks at the records of each thread or stream in order of their ids, and marks the fewest that keep
// the others from being in order of time as well.
func (p *pool) findMisplaced(field trace.Fields, trackOf func(*trace.Record) int64) {
	all := p.trace.Records
	byTrack := map[int64][]int32{}
	for _, i := range p.freeRecords {
		if r := &all[i]; p.trace.Has(r, field|trace.HasTime|trace.HasCorrelation) {
			byTrack[trackOf(r)] = append(byTrack[trackOf(r)], i)
		}
	}
	for _, records := range byTrack {
		if !slices.IsSortedFunc(records, func(i, j int32) int { return cmp.Compare(all[i].Start, all[j].Start) }) {
			p.keepLongestInOrder(records)
		}
	}
}

// keepLongestInOrder marks as misplaced all but the longest subsequence whose starts never fall.
func (p *pool) keepLongestInOrder(records []int32) {
	all := p.trace.Records
	// ends[n] is the place of the last record of the best subsequence of length n+1.
	var ends []int32
	previous := make([]int32, len(records))
	for at, i := range records {
		n := sort.Search(len(ends), func(n int) bool { return all[records[ends[n]]].Start > all[i].Start })
		previous[at] = none
		p.states[i].misplaced = true
		if n > 0 {
			previous[at] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, 0)
		}
		ends[n] = int32(at)
	}
	for at := ends[len(ends)-1]; at != none; at = previous[at] {
		p.states[records[at]].misplaced = false
	}
}
