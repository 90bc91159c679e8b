package check

import (
	"cmp"
	"slices"
	"sort"

	"hipstress/stress/trace"
)

// pause is a stretch for which a thread had paused the tracer.
type pause struct {
	start, end int64
	thread     int32
}

// applyPauses marks the work that a tracer must leave out: what the pausing thread submitted and saw finished within
// its pause. Anything else that overlaps a pause may be recorded or not.
func (r *replay) applyPauses() {
	var pauses []pause
	for i, t := range r.process.Threads {
		for _, p := range t.Pauses {
			pauses = append(pauses, pause{p.Start, cmp.Or(p.End, never), r.threadOf[i]})
		}
	}
	switch {
	case len(pauses) == 0:
		r.notCheckable(checkPause, "the run did not pause its tracer, as the counters scenario does where it can")
		return
	case !r.trace.Pauses:
		r.notCheckable(checkPause, "the tool is not known to pause, so it must have recorded everything")
		return
	}
	// The workload pauses on one thread at a time, so the ends are in order too.
	slices.SortFunc(pauses, func(a, b pause) int { return cmp.Compare(a.start, b.start) })
	firstEndingAfter := func(at int64) int {
		return sort.Search(len(pauses), func(i int) bool { return pauses[i].end >= at })
	}
	overlaps := func(start, end int64) bool {
		i := firstEndingAfter(start)
		return i < len(pauses) && pauses[i].start <= end
	}
	for i := range r.work.entries {
		e := &r.work.entries[i]
		end := e.end
		if e.kind.OnDevice() {
			end = e.done
		}
		switch {
		case e.kind == trace.Marker:
			if overlaps(e.start, e.start) || overlaps(end, end) {
				e.flags |= optional
			}
		case e.kind != join && overlaps(e.start, end):
			e.flags |= optional
			if p := pauses[firstEndingAfter(e.start)]; p.thread == e.thread && p.start <= e.start && end <= p.end {
				e.flags |= paused
			}
		}
	}
}

// verifyPauses demands that nothing was recorded of what ran while the tracer was paused.
func (c *checker) verifyPauses() {
	for i := range c.expected {
		e := &c.expected[i]
		if !e.is(paused) || !c.covers[e.kind] {
			continue
		}
		c.count(e.kind, checkPause)
		if e.record != none {
			c.report(RecordedWhilePaused, about(e), "the record is of work that ran while the tracer was paused")
		}
	}
}
