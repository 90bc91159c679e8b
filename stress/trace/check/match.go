package check

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"hipstress/stress/trace"
)

// match pairs ops with records. Each round pairs what agrees in two traits, starting with the surest,
// so a record with one wrong field is left for a round that does not look at that field.
func (c *checker) match() {
	work, calls, markers := c.pools()
	c.mapThreads(work, calls, markers)
	calls.findStrays(trace.HasThread, func(r *trace.Record) int64 { return r.Thread })
	c.setClock(calls)
	c.matchOnHost(calls)
	c.matchOnHost(markers)
	c.correlate(work)
	c.matchOnDevice(work)
}

func (c *checker) pools() (work, calls, markers *pool) {
	work = &pool{checker: c}
	calls = &pool{checker: c}
	markers = &pool{checker: c}
	of := [trace.NumKinds]*pool{work, work, work, work, calls, markers}
	for i := range c.ops {
		if kind := c.ops[i].kind; kind != join && c.covers[kind] {
			of[kind].freeOps = append(of[kind].freeOps, int32(i))
		}
	}
	t := c.trace
	canonical := make([]int32, len(t.Shapes))
	for i := range canonical {
		switch shape, concerns := c.canonical(t.Shapes[i]); {
		case !concerns:
			canonical[i] = none
		case shape == t.Shapes[i]:
			canonical[i] = int32(i)
		default:
			canonical[i] = t.Intern(shape)
		}
	}
	c.seen = make([]seen, len(t.Records))
	for i := range t.Records {
		shape := canonical[t.Records[i].Shape]
		c.seen[i] = (seen{shape: shape, thread: none, call: none, op: none, copyOf: none})
		if shape != none {
			p := of[t.Shapes[shape].Kind]
			p.freeRecords = append(p.freeRecords, int32(i))
		}
	}
	for _, p := range []*pool{work, calls, markers} {
		p.sortRecords()
	}
	return work, calls, markers
}

// traits are the things by which ops and records are classed. The outline of a copy or memset is only
// its kind, since HIP may do it with a kernel of its own. That of anything else is its shape.
type traits struct{ anything, shape, kind, outline, thread, call, stream trait }

func (c *checker) traits() traits {
	kindOf := func(i int32) trace.Kind { return c.trace.Shapes[c.seen[i].shape].Kind }
	outline := func(shape int32) int32 {
		if kind := c.trace.Shapes[shape].Kind; kind == trace.Copy || kind == trace.Memset {
			return int32(kind)
		}
		return int32(trace.NumKinds) + shape
	}
	return traits{
		anything: trait{func(*op) int32 { return 0 }, func(int32) int32 { return 0 }},
		shape:    trait{func(o *op) int32 { return o.shape }, func(i int32) int32 { return c.seen[i].shape }},
		kind:     trait{func(o *op) int32 { return int32(o.kind) }, func(i int32) int32 { return int32(kindOf(i)) }},
		outline: trait{
			func(o *op) int32 { return outline(o.shape) },
			func(i int32) int32 { return outline(c.seen[i].shape) },
		},
		thread: trait{func(o *op) int32 { return o.thread }, func(i int32) int32 { return c.seen[i].thread }},
		call:   trait{func(o *op) int32 { return o.call }, func(i int32) int32 { return c.seen[i].call }},
		stream: trait{func(o *op) int32 { return o.stream }, func(i int32) int32 {
			if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasStream) {
				return c.streams.ours(r.Stream)
			}
			return none
		}},
	}
}

// matchOnHost pairs calls or markers, each of which lies within the times of the ledger's entry.
func (c *checker) matchOnHost(p *pool) {
	t := c.traits()
	all := c.trace.Records
	slices.SortStableFunc(p.freeOps, func(i, j int32) int { return cmp.Compare(c.ops[i].start, c.ops[j].start) })
	slices.SortStableFunc(p.freeRecords, func(i, j int32) int { return cmp.Compare(all[i].Start, all[j].Start) })
	within := func(slack int64) func(o, record int32) int {
		return func(o, record int32) int {
			if !c.clock.known() {
				return 0
			}
			r := &all[record]
			return place(r.Start+(r.End-r.Start)/2, c.clock.at(c.ops[o].start, -slack), c.clock.at(c.ops[o].end, slack))
		}
	}
	roughly := within(int64(c.tolerances.Clock))
	misfits := func(ops, records []int32, compare func(o, record int32) int) (n int) {
		for i := range ops {
			if compare(ops[i], records[i]) != 0 {
				n++
			}
		}
		return n
	}
	p.strays = true
	p.round(t.thread, t.shape, func(ops, records []int32) {
		if len(ops) != len(records) {
			return
		}
		// A wrong time spoils the one order, and a wrong correlation id the other.
		byID := slices.SortedStableFunc(
			slices.Values(records),
			func(i, j int32) int { return cmp.Compare(all[i].Correlation, all[j].Correlation) },
		)
		if !slices.Equal(byID, records) && misfits(ops, byID, within(0)) < misfits(ops, records, within(0)) {
			records = byID
		}
		if misfits(ops, records, roughly) <= 1+len(ops)/100 {
			c.inOrder(ops, records)
		}
	})
	// Of two records that could be an op's, the one whose times are closer is.
	gap := func(o, record int32) int64 {
		if !c.clock.known() || c.ops[o].end == never {
			return 0
		}
		start := all[record].Start - c.clock.at(c.ops[o].start, 0)
		end := all[record].End - c.clock.at(c.ops[o].end, 0)
		return max(start, -start) + max(end, -end)
	}
	closest := func(compare func(o, record int32) int) rule {
		return func(ops, records []int32) {
			c.byPlace(func(o, record int32) int {
				for records[0] != record {
					records = records[1:]
				}
				at := compare(o, record)
				if at == 0 && len(records) > 1 && compare(o, records[1]) == 0 && gap(o, records[1]) < gap(o, record) {
					return -1
				}
				return at
			})(ops, records)
		}
	}
	p.round(t.thread, t.shape, closest(within(0)))
	p.round(t.thread, t.shape, closest(roughly))
	p.round(t.anything, t.shape, closest(roughly))  // A wrong thread.
	p.round(t.thread, t.shape, c.inOrder)           // A wrong time.
	p.round(t.thread, t.anything, closest(roughly)) // A wrong name.
}

// place compares a value with a range.
func place(v, low, high int64) int {
	switch {
	case v < low:
		return -1
	case v > high:
		return 1
	default:
		return 0
	}
}

// correlate finds the call of each record of work, and joins the pieces of one copy or memset.
func (c *checker) correlate(work *pool) {
	all := c.trace.Records
	c.calls = map[int64]int32{}
	for i := range c.seen {
		if o := c.seen[i].op; o != none && c.ops[o].kind == trace.Call {
			// Where two calls have one id, neither tells whose the work is.
			if _, repeated := c.calls[all[i].Correlation]; repeated {
				c.calls[all[i].Correlation] = none
			} else {
				c.calls[all[i].Correlation] = int32(i)
			}
		}
	}
	// Records that share an id are pieces only if there are more of their kind than were submitted.
	var surplus [trace.NumKinds]int
	for _, i := range work.freeRecords {
		surplus[c.trace.Shapes[c.seen[i].shape].Kind]++
	}
	for _, i := range work.freeOps {
		if c.ops[i].flags&optional == 0 {
			surplus[c.ops[i].kind]--
		}
	}
	for rest := work.freeRecords; len(rest) > 0; {
		r := &all[rest[0]]
		n := 1
		for n < len(rest) && all[rest[n]].Correlation == r.Correlation {
			n++
		}
		if c.trace.Has(r, trace.HasCorrelation) {
			if call, found := c.calls[r.Correlation]; found && call != none {
				for _, i := range rest[:n] {
					c.seen[i].call = c.seen[call].op
				}
			}
			if surplus[c.trace.Shapes[c.seen[rest[0]].shape].Kind] > 0 && r.Correlation != 0 {
				c.joinPieces(rest[:n])
			}
		}
		rest = rest[n:]
	}
	work.freeRecords = slices.DeleteFunc(work.freeRecords, func(i int32) bool { return c.seen[i].shape == none })
}

// joinPieces makes one record of those that share a call, where a runtime is known to split the work:
// HIP stages pageable memory in chunks and fills unaligned memory in parts, and both runtimes go through
// the host between devices that cannot reach each other.
func (c *checker) joinPieces(records []int32) {
	t := c.trace
	first := &c.seen[records[0]]
	staged := first.call != none && c.ops[first.call].flags&peer != 0
	if len(records) == 1 || !t.Format.AMD() && !staged ||
		first.call != none && t.Shapes[c.ops[first.call].shape].Name == graphLaunch {
		return
	}
	whole := t.Shapes[first.shape]
	r := &t.Records[records[0]]
	for _, i := range records {
		if kind := t.Shapes[c.seen[i].shape].Kind; kind != whole.Kind || kind == trace.Kernel ||
			t.Records[i].Stream != r.Stream && !staged {
			return
		}
	}
	for _, i := range records[1:] {
		piece := t.Shapes[c.seen[i].shape]
		whole.Bytes += piece.Bytes
		if piece.Name != whole.Name {
			whole.Name = byRuntime
		}
		r.End = max(r.End, t.Records[i].End)
		c.seen[i].shape = none
	}
	first.shape = t.Intern(whole)
	if whole.Bytes == 0 {
		c.Checks[testDoubled].cannot(
			"copies and memsets in several pieces: they have no sizes, so a piece too many does not show",
		)
	}
}

// matchOnDevice pairs kernels, copies, memsets and graphs.
func (c *checker) matchOnDevice(p *pool) {
	t := c.traits()
	lanes := c.streamLanes(p, t.outline)
	p.findStrays(trace.HasStream, func(r *trace.Record) int64 { return r.Stream })
	c.countCopies(p)
	likenesses := []trait{t.shape}
	if c.trace.Format.AMD() {
		// A direction without a size does not say whether a copy has its own record.
		likenesses = []trait{t.outline}
		if c.fields[trace.Copy]&trace.HasSize != 0 {
			likenesses = []trait{t.shape, t.outline}
		}
	}
	onlyOne := func(ops, records []int32) {
		if len(ops) == 1 {
			c.ifComplete(ops, records)
		}
	}

	for _, like := range likenesses {
		p.strays = true
		p.round(t.call, like, c.ifComplete)
		p.round(t.anything, like, onlyOne)
		p.strays = false
		p.round(t.thread, like, c.ifComplete)
	}
	c.mapStreams(lanes)
	for _, like := range likenesses {
		p.strays = false
		p.round(t.stream, like, c.ifComplete)
		// What is left has a record too few or too many, so the neighbours in its thread must show where.
		for _, p.strays = range []bool{false, true} {
			p.round(t.stream, like, c.between(t.thread))
			p.round(t.thread, like, c.between(t.thread))
		}
	}
	for _, like := range likenesses {
		p.round(t.stream, like, c.inOrder)
		p.round(t.thread, like, c.inOrder)
	}
	p.round(t.call, t.kind, c.inOrder)
	// Only a stream puts ops in an order that their records must share.
	oneStream := func(ops []int32) bool {
		return !slices.ContainsFunc(ops, func(o int32) bool { return c.ops[o].stream != c.ops[ops[0]].stream })
	}
	amongNeighbours := c.between(t.stream)
	p.round(t.anything, t.shape, func(ops, records []int32) {
		if len(ops) != len(records) && oneStream(ops) {
			amongNeighbours(ops, records)
		}
	})
	p.round(t.anything, t.shape, func(ops, records []int32) {
		if len(ops) > 1 && (len(ops) != len(records) || !oneStream(ops)) {
			for _, o := range ops {
				c.ops[o].flags |= unsure
			}
		}
		c.inOrder(ops, records)
	})
	p.round(t.stream, t.kind, c.between(t.stream))
	p.round(t.thread, t.kind, c.between(t.thread))
	p.round(t.anything, t.outline, func(ops, records []int32) {
		if c.trace.Format.AMD() {
			onlyOne(ops, records)
		}
	})
	p.round(t.anything, t.kind, func(ops, records []int32) {
		if c.ops[ops[0]].flags&anyStream != 0 {
			onlyOne(ops, records)
		}
	})
}

// countCopies pairs copies by number alone where their records have nothing to tell them apart by, as
// in the first releases of rocprofv3.
func (c *checker) countCopies(p *pool) {
	if c.fields[trace.Copy]&(trace.HasStream|trace.HasCorrelation) != 0 {
		return
	}
	t := c.traits()
	for _, like := range []trait{t.shape, t.outline} {
		p.round(t.anything, like, func(ops, records []int32) {
			for _, o := range ops {
				if c.ops[o].kind != trace.Copy {
					return
				}
				c.ops[o].flags |= unsure | counted
			}
			for _, t := range []test{testInvented, testName, testThread} {
				c.Checks[t].cannot("copies: they have no correlation id, so they are only counted")
			}
			c.inOrder(ops, records)
		})
	}
}

// between returns the rule that a record lies between those of its op's paired neighbours in a lane,
// and between the op's submission and its end.
func (c *checker) between(lane trait) rule {
	var low, high []int64
	compare := func(i, record int32) int {
		o := &c.ops[i]
		r := &c.trace.Records[record]
		if c.trace.Has(r, trace.HasCorrelation) || c.trace.Format == trace.Ncu {
			if p := place(r.Correlation, low[i], high[i]); p != 0 {
				return p
			}
		}
		if !c.clock.known() || !c.trace.Has(r, trace.HasTime) {
			return 0
		}
		slack := int64(c.tolerances.Clock)
		return place(r.Start, c.clock.at(o.start, -slack), c.clock.at(o.done, slack))
	}
	return func(ops, records []int32) {
		if low == nil {
			low = c.neighbours(lane, slices.All(c.ops), 1)
			high = c.neighbours(lane, slices.Backward(c.ops), -1)
		}
		c.byPlace(compare)(ops, records)
	}
}

// neighbours bounds each free op's correlation id by that of the last paired op before it in its lane. The
// bound lies a step further unless both are of one call.
func (c *checker) neighbours(lane trait, ops iter.Seq2[int, op], step int64) []int64 {
	type neighbour struct {
		id    int64
		order int32
	}
	bounds := make([]int64, len(c.ops))
	last := map[int32]neighbour{}
	for i, o := range ops {
		if !o.kind.OnDevice() || o.flags&counted != 0 {
			continue
		}
		key := lane.ofOp(&c.ops[i])
		switch n, found := last[key]; {
		case o.record != none:
			if r := &c.trace.Records[o.record]; !c.seen[o.record].stray &&
				(r.Correlation != 0 || c.trace.Format == trace.Ncu) {
				last[key] = neighbour{r.Correlation, o.order}
			}
		case !found:
			bounds[i] = -step * math.MaxInt64
		case n.order == o.order && c.trace.Format != trace.Ncu:
			bounds[i] = n.id
		default:
			bounds[i] = n.id + step
		}
	}
	return bounds
}
