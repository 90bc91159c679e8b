package check

import (
	"cmp"
	"slices"
)

// matchOnHost pairs calls or markers, each of which lies within the times of the ledger's entry.
func (c *checker) matchOnHost(p *pool) {
	by := c.keys()
	all := c.trace.Records
	slices.SortStableFunc(p.freeExpected, func(i, j int32) int {
		return cmp.Compare(c.expected[i].start, c.expected[j].start)
	})
	slices.SortStableFunc(p.freeRecords, func(i, j int32) int { return cmp.Compare(all[i].Start, all[j].Start) })
	exactly := c.pairClosest(c.placeInCall(0))
	roughly := c.pairClosest(c.placeInCall(int64(c.tolerances.Clock)))

	p.withMisplaced = true
	p.round(by.thread, by.shape, c.pairIfTimesFit)
	p.round(by.thread, by.shape, exactly)
	p.round(by.thread, by.shape, roughly)
	p.round(by.anything, by.shape, roughly)     // A wrong thread.
	p.round(by.thread, by.shape, c.pairInOrder) // A wrong time.
	p.round(by.thread, by.anything, roughly)    // A wrong name.
}

// placeInCall places the middle of a record against the times of the ledger's call, widened by slack.
func (c *checker) placeInCall(slack int64) placer {
	return func(entry, record int32) int {
		if !c.clock.known() {
			return 0
		}
		e := &c.expected[entry]
		r := &c.trace.Records[record]
		return placeInRange(r.Start+(r.End-r.Start)/2, c.clock.at(e.start, -slack), c.clock.at(e.end, slack))
	}
}

// pairIfTimesFit pairs in order, if the numbers agree and nearly every record then lies within its call.
func (c *checker) pairIfTimesFit(entries, records []int32) {
	if len(entries) != len(records) {
		return
	}
	misfits := func(ordered []int32, slack int64) (n int) {
		place := c.placeInCall(slack)
		for i, entry := range entries {
			if place(entry, ordered[i]) != 0 {
				n++
			}
		}
		return n
	}
	// A wrong time upsets the order by time, and a wrong correlation id the order by id. The better one counts.
	byID := slices.SortedStableFunc(slices.Values(records), func(i, j int32) int {
		return cmp.Compare(c.trace.Records[i].Correlation, c.trace.Records[j].Correlation)
	})
	if !slices.Equal(byID, records) && misfits(byID, 0) < misfits(records, 0) {
		records = byID
	}
	if misfits(records, int64(c.tolerances.Clock)) <= 1+len(entries)/100 {
		c.pairInOrder(entries, records)
	}
}

// pairClosest pairs by place. Of two records in a row that fit a call, it takes the one whose times are closer.
func (c *checker) pairClosest(place placer) rule {
	return func(entries, records []int32) {
		rest := records
		c.pairByPlace(entries, records, func(entry, record int32) int {
			for rest[0] != record {
				rest = rest[1:]
			}
			at := place(entry, record)
			nextFits := at == 0 && len(rest) > 1 && place(entry, rest[1]) == 0
			if nextFits && c.timeGap(entry, rest[1]) < c.timeGap(entry, record) {
				return -1
			}
			return at
		})
	}
}

// timeGap is how far a record's two times are from those of a call.
func (c *checker) timeGap(entry, record int32) int64 {
	e := &c.expected[entry]
	r := &c.trace.Records[record]
	if !c.clock.known() || e.end == never {
		return 0
	}
	return abs(r.Start-c.clock.at(e.start, 0)) + abs(r.End-c.clock.at(e.end, 0))
}
