package check

import (
	"math"

	"hipstress/hipc"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

const (
	// none is the index of no expected record, record or thread.
	none = -1
	// never is the time of what did not happen.
	never = math.MaxInt64
	// join is the kind of an entry that stands for no record, and only ties two others together.
	join = trace.NumKinds
)

// expected is a record that the trace should hold. Its times are the ledger's.
type expected struct {
	// start and end are those of the call, and done is when the host first knew the work to be finished.
	start, end, done int64
	// shape is an index into the trace's shapes, in as much detail as the trace has.
	shape int32
	// order is the ledger's number for the call, and call is the index of the call's own expected record.
	order, call int32
	// thread is an index into the process's threads. Where the system reused a thread id, it is the first with that id.
	thread, stream, device int32
	// after holds the entries that must end before this one starts. They come earlier in the list.
	after [2]int32
	// record is the trace's record for it.
	record int32
	// launch is a kernel's index into the checker's launches.
	launch int32
	kind   trace.Kind
	// direction is that of a copy, also where its shape leaves it out.
	direction hipc.CopyKind
	flags     flags
}

// is reports whether the entry has any of the flags.
func (e *expected) is(f flags) bool { return e.flags&f != 0 }

type flags uint16

const (
	// optional work need not show in a sound trace.
	optional flags = 1 << iota
	// anyStream work runs on a stream of the runtime's choosing.
	anyStream
	// mergedStream work is on a null or per-thread stream, which the tracer does not tell from the others like it.
	mergedStream
	// peer marks a copy between two devices, and its call.
	peer
	// ambiguous work cannot be told from other work like it, so its record may be another's.
	ambiguous
	// onlyCounted work was given any record of its kind, so only the number of such records is checked.
	onlyCounted
	// graphLaunch marks the call that launches a graph, and the graph's nodes.
	graphLaunch
	// onePiece marks a copy that no runtime splits, and its call.
	onePiece
	// paused work ran while the tracer was paused, and must have no record.
	paused
)

// launch is what is known of a kernel's launch beyond its shape. Launches that agree in it share one.
type launch struct {
	facts                  *ledger.KernelFacts
	blocks, blockSize      uint64
	cluster, dynamicShared uint32
}

// timing is what is known of a timed kernel's duration: what it was told, and what events around it measured.
type timing struct{ told, measured int64 }

// workList holds expected records in an order in which they could have run.
type workList struct {
	entries []expected
	timed   map[int32]timing
}

func (w *workList) add(e expected) int32 {
	e.record = none
	e.done = never
	w.entries = append(w.entries, e)
	return int32(len(w.entries) - 1)
}

// afterBoth returns an entry that comes after a and b.
func (w *workList) afterBoth(a, b int32) int32 {
	switch {
	case b == none || a == b:
		return a
	case a == none || w.entries[b].after[0] == a:
		return b
	default:
		return w.add(expected{kind: join, after: [2]int32{a, b}, call: none})
	}
}

// markDone notes that the host knew an entry to be finished at that time.
func (w *workList) markDone(entry int32, at int64) {
	if entry != none {
		w.entries[entry].done = min(w.entries[entry].done, at)
	}
}

// spreadDone marks all that comes before finished work as finished by then too.
func (w *workList) spreadDone() {
	for i := len(w.entries) - 1; i >= 0; i-- {
		for _, earlier := range w.entries[i].after {
			w.markDone(earlier, w.entries[i].done)
		}
	}
}
