package check

import (
	"cmp"
	"maps"
	"slices"

	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

// idMap ties the trace's numbers for threads, streams or devices to the ledger's, one to one.
type idMap struct {
	toLedger map[int64]int32
	toTrace  map[int32]int64
}

// tie links two numbers, unless either is taken.
func (m *idMap) tie(inLedger int32, inTrace int64) bool {
	if _, taken := m.toTrace[inLedger]; taken || m.inLedger(inTrace) != none {
		return false
	}
	if m.toLedger == nil {
		m.toLedger = map[int64]int32{}
		m.toTrace = map[int32]int64{}
	}
	m.toLedger[inTrace] = inLedger
	m.toTrace[inLedger] = inTrace
	return true
}

// inLedger returns the ledger's number for one of the trace's, or none.
func (m *idMap) inLedger(inTrace int64) int32 {
	if id, found := m.toLedger[inTrace]; found {
		return id
	}
	return none
}

type idPair struct {
	inLedger int32
	inTrace  int64
}

// tieByVotes ties the numbers that go together most often.
func (m *idMap) tieByVotes(votes map[idPair]int) {
	mostVotesFirst := func(a, b idPair) int {
		return cmp.Or(votes[b]-votes[a], cmp.Compare(a.inLedger, b.inLedger), cmp.Compare(a.inTrace, b.inTrace))
	}
	for _, pair := range slices.SortedFunc(maps.Keys(votes), mostVotesFirst) {
		m.tie(pair.inLedger, pair.inTrace)
	}
}

// chooseThreadIDs finds out what the trace's thread ids are: the system's numbers, or pthread_t values as CUPTI gives
// them by default. If most records have neither, the tracer has numbers of its own.
func (c *checker) chooseThreadIDs() {
	recordsOf := map[int64]int{}
	total := 0
	for i := range c.trace.Records {
		if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasThread) {
			recordsOf[r.Thread]++
			total++
		}
	}
	most := total / 2
	if c.process.InHost {
		most = 0 // The host program's threads may have made most of the calls.
	}
	for _, idOf := range []func(*ledger.Thread) int64{
		func(t *ledger.Thread) int64 { return int64(t.TID) },
		func(t *ledger.Thread) int64 { return int64(uint32(t.PosixID)) },
		// Kineto takes those 32 bits as signed, and drops the sign.
		func(t *ledger.Thread) int64 { return abs(int64(int32(t.PosixID))) },
	} {
		var ids []int64
		for _, t := range c.process.Threads {
			ids = append(ids, idOf(t))
		}
		explained := 0
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			if id != 0 {
				explained += recordsOf[id]
			}
		}
		if explained > most {
			most = explained
			c.threadIDs = ids
		}
	}
}

// mapThreads ties threads by their ids if those are known, and else by their content.
func (c *checker) mapThreads(pools ...*pool) {
	for thread, id := range c.threadIDs {
		c.threads.tie(int32(thread), id)
	}
	if c.threadIDs == nil {
		c.threads.tieByContent(c.threadTracks(pools))
	}
	for i := range c.states {
		if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasThread) {
			c.states[i].thread = c.threads.inLedger(r.Thread)
		}
	}
}

// threadTracks sums up the ledger's threads and the trace's.
func (c *checker) threadTracks(pools []*pool) bothTracks {
	// The time from a thread's first call to its last tells it from others that do the same.
	add := func(t *track, shape int32, start int64) {
		t.count(uint64(shape))
		if c.trace.Shapes[shape].Kind == trace.Call {
			t.firstCall = min(t.firstCall, start)
			t.rank = start - t.firstCall
		}
	}
	all := bothTracks{tracks{}, tracks{}}
	for _, p := range pools {
		for place, i := range p.freeRecords {
			if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasThread) {
				add(all.inTrace.of(r.Thread, place), c.states[i].shape, r.Start)
			}
		}
		for place, i := range p.freeExpected {
			if e := &c.expected[i]; c.fields[e.kind]&trace.HasThread != 0 {
				add(all.inLedger.of(int64(e.thread), place), e.shape, e.start)
			}
		}
	}
	return all
}

// streamTracks sums up the ledger's streams and the trace's.
func (c *checker) streamTracks(p *pool, likeness key) bothTracks {
	item := func(shape, device int32) uint64 {
		if !c.trace.RuntimeDeviceNumbers {
			device = 0
		}
		return uint64(shape)<<32 | uint64(uint32(device))
	}
	all := bothTracks{tracks{}, tracks{}}
	for place, i := range p.freeRecords {
		if r := &c.trace.Records[i]; c.trace.Has(r, trace.HasStream) {
			all.inTrace.of(r.Stream, place).extend(item(likeness.ofRecord(i), r.Device))
		}
	}
	for place, i := range p.freeExpected {
		if e := &c.expected[i]; !e.is(mergedStream) {
			all.inLedger.of(int64(e.stream), place).extend(item(likeness.ofExpected(e), e.device))
		}
	}
	return all
}

// mapStreams goes by the pairs so far, and by content for the streams that have none.
func (c *checker) mapStreams(all bothTracks) {
	votes := map[idPair]int{}
	for e, r := range c.paired {
		// Where calls show their streams, they vote too.
		if e.stream != 0 && !e.is(anyStream|mergedStream) && c.trace.Has(r, trace.HasStream) {
			votes[idPair{e.stream, r.Stream}]++
			delete(all.inLedger, int64(e.stream))
		}
	}
	c.streams.tieByVotes(votes)
	if c.trace.MergesBuiltinStreams {
		delete(all.inTrace, 0)
	}
	c.guessed = map[int32]bool{}
	for _, stream := range c.streams.tieByContent(all) {
		c.guessed[stream] = true
	}
}
