package check

import (
	"cmp"
	"maps"
	"slices"

	"hipstress/stress/trace"
)

// idMap ties the trace's numbers for threads, streams or devices to the ledger's, one to one.
type idMap struct {
	toOurs   map[int64]int32
	toTheirs map[int32]int64
}

// tie links two numbers, unless either is taken.
func (m *idMap) tie(ours int32, theirs int64) bool {
	if _, taken := m.toTheirs[ours]; taken || m.ours(theirs) != none {
		return false
	}
	if m.toOurs == nil {
		m.toOurs = map[int64]int32{}
		m.toTheirs = map[int32]int64{}
	}
	m.toOurs[theirs] = ours
	m.toTheirs[ours] = theirs
	return true
}

func (m *idMap) ours(theirs int64) int32 {
	if ours, found := m.toOurs[theirs]; found {
		return ours
	}
	return none
}

type link struct {
	ours   int32
	theirs int64
}

// elect ties the numbers that go together most often.
func (m *idMap) elect(votes map[link]int) {
	for _, l := range slices.SortedFunc(maps.Keys(votes), func(a, b link) int {
		return cmp.Or(votes[b]-votes[a], int(a.ours-b.ours), cmp.Compare(a.theirs, b.theirs))
	}) {
		m.tie(l.ours, l.theirs)
	}
}

// lane sums up the content of a thread or stream.
type lane struct {
	id int64
	// sequence is a hash of the shapes in their order, and profile counts them roughly, by pairs of neighbours.
	sequence         uint64
	profile          [64]int32
	previous, length uint64
	// rank breaks ties: lanes that are alike are tied in order of it.
	rank, first int64
}

type lanes map[int64]*lane

func (all lanes) of(id, rank int64) *lane {
	l := all[id]
	if l == nil {
		l = &lane{id: id, rank: rank, first: never}
		all[id] = l
	}
	return l
}

func scatter(v uint64) uint64 { return (v ^ v>>29 + 1) * 0x9e3779b97f4a7c15 }

func (l *lane) count(item uint64) { l.profile[scatter(item)>>58]++ }

func (l *lane) extend(item uint64) {
	l.count(scatter(l.previous) + item)
	// Streams that take the same workloads in turn differ in which comes first.
	l.length++
	if l.length <= 32 {
		l.count(scatter(l.length/8) - item)
	}
	l.sequence = scatter(l.sequence + item)
	l.previous = item
}

func (l *lane) distance(other *lane) (d int) {
	for i, n := range l.profile {
		d += int(max(n-other.profile[i], other.profile[i]-n))
	}
	return d
}

// resemble ties the lanes that are still free by their content. It returns the ledger's numbers for them.
func (m *idMap) resemble(ours, theirs lanes) (tied []int32) {
	free := func() (a, b []*lane) {
		byRank := func(x, y *lane) int { return cmp.Or(cmp.Compare(x.rank, y.rank), cmp.Compare(x.id, y.id)) }
		maps.DeleteFunc(ours, func(id int64, _ *lane) bool { _, taken := m.toTheirs[int32(id)]; return taken })
		maps.DeleteFunc(theirs, func(id int64, _ *lane) bool { return m.ours(id) != none })
		return slices.SortedFunc(maps.Values(ours), byRank), slices.SortedFunc(maps.Values(theirs), byRank)
	}
	tie := func(a, b *lane) {
		if m.tie(int32(a.id), b.id) {
			tied = append(tied, int32(a.id))
		}
	}

	a, b := free()
	alike := map[lane][2][]*lane{}
	for side, all := range [2][]*lane{a, b} {
		for _, l := range all {
			content := lane{sequence: l.sequence, profile: l.profile}
			group := alike[content]
			group[side] = append(group[side], l)
			alike[content] = group
		}
	}
	apart := func(x, y *lane) int64 { return max(x.rank-y.rank, y.rank-x.rank) }
	for _, group := range alike {
		for a, b := group[0], group[1]; len(a) > 0 && len(b) > 0; a = a[1:] {
			// Where a lane of the trace is spoilt, one of the ledger's is left over.
			if len(a) <= len(b) || apart(a[0], b[0]) <= apart(a[1], b[0]) {
				tie(a[0], b[0])
				b = b[1:]
			}
		}
	}

	// Each of the rest is compared only with those of about its rank, to keep the work linear.
	const reach = 64
	type candidate struct {
		a, b     *lane
		distance int
	}
	var candidates []candidate
	a, b = free()
	for i, l := range b {
		for j := max(0, i-reach); j < min(len(a), i+reach); j++ {
			candidates = append(candidates, candidate{a[j], l, l.distance(a[j])})
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int {
		return cmp.Or(x.distance-y.distance, cmp.Compare(apart(x.a, x.b), apart(y.a, y.b)))
	})
	for _, c := range candidates {
		tie(c.a, c.b)
	}
	return tied
}

// mapThreads takes the trace's thread ids for the system's if most of them are, and else matches them by content.
func (c *checker) mapThreads(pools ...*pool) {
	system := map[int64]int32{}
	for _, t := range slices.Backward(c.run.Threads) {
		system[int64(t.TID)] = int32(t.Index)
	}
	// The time from a thread's first call to its last tells it from others that do the same.
	note := func(l *lane, shape int32, start int64) {
		l.count(uint64(shape))
		if c.trace.Shapes[shape].Kind == trace.Call {
			l.first = min(l.first, start)
			l.rank = start - l.first
		}
	}
	ours := lanes{}
	theirs := lanes{}
	known := 0
	all := 0
	for _, p := range pools {
		for place, i := range p.freeRecords {
			if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasThread) {
				note(theirs.of(r.Thread, int64(place)), c.seen[i].shape, r.Start)
				if _, found := system[r.Thread]; found {
					known++
				}
				all++
			}
		}
		for place, i := range p.freeOps {
			if o := &c.ops[i]; c.fields[o.kind]&trace.HasThread != 0 {
				note(ours.of(int64(o.thread), int64(place)), o.shape, o.start)
			}
		}
	}
	if 2*known <= all {
		c.threads.resemble(ours, theirs)
	} else {
		for id, thread := range system {
			c.threads.tie(thread, id)
		}
	}
	for i := range c.seen {
		if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasThread) {
			c.seen[i].thread = c.threads.ours(r.Thread)
		}
	}
}

// streamLanes sums up the ledger's streams and the trace's.
func (c *checker) streamLanes(p *pool, like trait) [2]lanes {
	// NVIDIA's tools number devices as the ledger does.
	item := func(shape, device int32) uint64 {
		if c.trace.Format.AMD() {
			device = 0
		}
		return uint64(shape)<<32 | uint64(uint32(device))
	}
	ours := lanes{}
	theirs := lanes{}
	for place, i := range p.freeRecords {
		if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasStream) {
			theirs.of(r.Stream, int64(place)).extend(item(like.ofRecord(i), r.Device))
		}
	}
	for place, i := range p.freeOps {
		if o := &c.ops[i]; o.flags&builtin == 0 {
			ours.of(int64(o.stream), int64(place)).extend(item(like.ofOp(o), o.device))
		}
	}
	return [2]lanes{ours, theirs}
}

// mapStreams goes by the pairs so far, and by content for the streams that have none.
func (c *checker) mapStreams(all [2]lanes) {
	votes := map[link]int{}
	paired := map[int64]bool{}
	for i := range c.ops {
		if o := &c.ops[i]; o.kind.OnDevice() && o.record != none && o.flags&(anyStream|builtin) == 0 {
			if r := &c.trace.Records[o.record]; c.trace.Has(r, trace.HasStream) {
				votes[link{o.stream, r.Stream}]++
				paired[int64(o.stream)] = true
			}
		}
	}
	c.streams.elect(votes)
	maps.DeleteFunc(all[0], func(id int64, _ *lane) bool { return paired[id] })
	if c.trace.Format.AMD() {
		delete(all[1], 0) // The null stream.
	}
	c.guessed = map[int32]bool{}
	for _, stream := range c.streams.resemble(all[0], all[1]) {
		c.guessed[stream] = true
	}
}
