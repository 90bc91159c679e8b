package check

import (
	"cmp"
	"slices"
	"sort"

	"hipstress/stress/trace"
)

// seen is what has been worked out about a record.
type seen struct {
	// shape is the record's shape in the ledger's terms, or none if the record is of no concern.
	shape int32
	// thread is the ledger's thread for the record's, and call the op of the call that it is correlated with.
	thread, call int32
	// op is what the record stands for, and copyOf the record that it repeats exactly.
	op, copyOf int32
	// stray says that the record's time and its correlation id give it different places among its neighbours.
	stray bool
}

// pool holds ops and records that are still to be paired, each in order of submission.
type pool struct {
	*checker
	freeOps, freeRecords []int32
	// strays lets stray records take part.
	strays bool
}

// A trait is something that both an op and its record tell, as a number. It is none where they do not.
type trait struct {
	ofOp     func(o *op) int32
	ofRecord func(i int32) int32
}

// A rule pairs some of the ops and records that share two traits.
type rule func(ops, records []int32)

// round applies a rule to each class of ops and records.
func (p *pool) round(a, b trait, apply rule) {
	if len(p.freeOps) == 0 || len(p.freeRecords) == 0 {
		return
	}
	records := classes(p.freeRecords, func(i int32) (int32, int32) {
		if p.seen[i].stray && !p.strays {
			return none, none
		}
		return a.ofRecord(i), b.ofRecord(i)
	})
	if len(records.keys) == 0 {
		return
	}
	ops := classes(p.freeOps, func(i int32) (int32, int32) { return a.ofOp(&p.ops[i]), b.ofOp(&p.ops[i]) })
	for len(ops.keys) > 0 && len(records.keys) > 0 {
		key := min(ops.keys[0], records.keys[0])
		if o, r := ops.take(key), records.take(key); len(o) > 0 && len(r) > 0 {
			apply(o, r)
		}
	}
	p.freeOps = slices.DeleteFunc(p.freeOps, func(i int32) bool { return p.ops[i].record != none })
	p.freeRecords = slices.DeleteFunc(p.freeRecords, func(i int32) bool { return p.seen[i].op != none })
}

// classed is a list sorted by key, and otherwise in the order that it had.
type classed struct {
	keys  []uint64
	items []int32
}

func classes(items []int32, traits func(int32) (int32, int32)) classed {
	type entry struct {
		key   uint64
		place int32
	}
	var entries []entry
	for place, i := range items {
		if a, b := traits(i); a != none && b != none {
			if entries == nil {
				entries = make([]entry, 0, len(items)-place)
			}
			entries = append(entries, entry{uint64(a)<<32 | uint64(b), int32(place)})
		}
	}
	slices.SortFunc(entries, func(x, y entry) int {
		if x.key != y.key {
			return cmp.Compare(x.key, y.key)
		}
		return int(x.place - y.place)
	})
	c := classed{make([]uint64, len(entries)), make([]int32, len(entries))}
	for i, e := range entries {
		c.keys[i] = e.key
		c.items[i] = items[e.place]
	}
	return c
}

// take removes the leading items that have that key.
func (c *classed) take(key uint64) (items []int32) {
	n := 0
	for n < len(c.keys) && c.keys[n] == key {
		n++
	}
	items = c.items[:n]
	c.keys = c.keys[n:]
	c.items = c.items[n:]
	return items
}

func (c *checker) pair(o, record int32) {
	c.ops[o].record = record
	c.seen[record].op = o
}

// inOrder pairs as many as it can, first with first.
func (c *checker) inOrder(ops, records []int32) {
	for i := range min(len(ops), len(records)) {
		c.pair(ops[i], records[i])
	}
}

// ifComplete pairs in order, unless the numbers differ.
func (c *checker) ifComplete(ops, records []int32) {
	if len(ops) == len(records) {
		c.inOrder(ops, records)
	}
}

// byPlace pairs in order, and passes over what has no partner. The function says whether a record comes
// before an op's place, in it or after it.
func (c *checker) byPlace(compare func(o, record int32) int) rule {
	return func(ops, records []int32) {
		for len(ops) > 0 && len(records) > 0 {
			place := compare(ops[0], records[0])
			if place == 0 {
				c.pair(ops[0], records[0])
			}
			if place >= 0 {
				ops = ops[1:]
			}
			if place <= 0 {
				records = records[1:]
			}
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
		// Without times, the like nodes of one graph launch have like records.
		distinct := p.trace.Has(&all[i], trace.HasTime) || p.trace.Format == trace.Ncu
		if n := len(kept); n > 0 && distinct && compare(kept[n-1], i) == 0 {
			p.seen[i].copyOf = kept[n-1]
		} else {
			kept = append(kept, i)
		}
	}
	p.freeRecords = kept
}

// findStrays marks the fewest records that keep the others of each lane from being in order of time.
func (p *pool) findStrays(field trace.Fields, lane func(*trace.Record) int64) {
	all := p.trace.Records
	lanes := map[int64][]int32{}
	for _, i := range p.freeRecords {
		if r := &all[i]; p.trace.Has(r, field|trace.HasTime|trace.HasCorrelation) {
			lanes[lane(r)] = append(lanes[lane(r)], i)
		}
	}
	for _, records := range lanes {
		if slices.IsSortedFunc(records, func(i, j int32) int { return cmp.Compare(all[i].Start, all[j].Start) }) {
			continue
		}
		// The longest subsequence that never falls: ends[n] ends the best one of length n+1.
		var ends []int32
		previous := make([]int32, len(records))
		for at, i := range records {
			n := sort.Search(len(ends), func(n int) bool { return all[records[ends[n]]].Start > all[i].Start })
			previous[at] = none
			p.seen[i].stray = true
			if n > 0 {
				previous[at] = ends[n-1]
			}
			if n == len(ends) {
				ends = append(ends, 0)
			}
			ends[n] = int32(at)
		}
		for at := ends[len(ends)-1]; at != none; at = previous[at] {
			p.seen[records[at]].stray = false
		}
	}
}
