package watch

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// maxStreams bounds the streams of one worker whose work is shown. Those beyond it run as usual.
const maxStreams = 8192

// streamWork is a board's entry for one stream: the work that is not known to have finished there.
//
// Its fields are plain, since the fence of an atomic store would slow every launch. Threads that queue work on one
// stream at the same moment may therefore lose a count.
type streamWork struct {
	live bool
	// capturing is set while calls go into a graph, and not onto the stream.
	capturing bool
	// generation changes when the entry is given to another stream.
	generation uint32
	// thread and number name the stream as the thread that first used it does.
	thread, number, device int32
	// queued counts all the calls that have put work on the stream, and finished those known to have ended.
	queued, finished uint64
	oldest, latest   queuedCall
}

// queuedCall is one call that has put work on a stream.
type queuedCall struct {
	op hipc.Op
	// kernel is the name that a launch has, with zeros after it.
	kernel [52]byte
}

func (q *queuedCall) set(c *hipc.Call) {
	q.op = c.Op
	if c.Op == hipc.OpLaunch {
		clear(q.kernel[copy(q.kernel[:], c.Kernel.Name):])
	}
}

func (q *queuedCall) String() string {
	if q.op == hipc.OpLaunch {
		return textOf(q.kernel[:])
	}
	return Activity(q.op).String()
}

func (w *streamWork) add(c *hipc.Call) {
	if w.capturing {
		return
	}
	if w.queued == w.finished {
		w.oldest.set(c)
	}
	w.latest.set(c)
	w.queued++
}

// finishUpTo records that the work of the stream's first calls has ended.
func (w *streamWork) finishUpTo(calls uint64) {
	if calls > w.finished && calls < w.queued {
		w.oldest = queuedCall{} // Another thread has queued more meanwhile, and its first call is not kept.
	}
	w.finished = max(w.finished, calls)
}

// Streams hands out a board's entries for streams. All threads of a worker share one, since one thread may wait for
// work that another has queued.
type Streams struct {
	board *Board

	mu      sync.Mutex
	entries map[streamKey]*streamWork
	free    []*streamWork
}

// streamKey tells streams apart. The null stream is another one on each device, and the per-thread stream also on
// each thread.
type streamKey struct {
	handle         hipc.Stream
	device, thread int32
}

// NewStreams returns the streams of a worker, of which none is known yet.
func NewStreams(board *Board) *Streams {
	return &Streams{board: board, entries: map[streamKey]*streamWork{}}
}

func keyOf(handle hipc.Stream, slot *Slot) streamKey {
	key := streamKey{handle: handle}
	if handle == hipc.NullStream || handle == hipc.PerThreadStream {
		key.device = slot.device.Load()
	}
	if handle == hipc.PerThreadStream {
		key.thread = slot.thread.Load()
	}
	return key
}

// entry returns the entry of a stream that a thread knows by a number, and makes one if need be.
func (s *Streams) entry(key streamKey, slot *Slot, number int) *streamWork {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.entries[key]; known != nil {
		return known
	}
	w := s.unused()
	*w = streamWork{
		live:       true,
		generation: w.generation + 1,
		thread:     slot.thread.Load(),
		number:     int32(number),
		device:     slot.device.Load(),
	}
	s.entries[key] = w
	return w
}

func (s *Streams) unused() *streamWork {
	if n := len(s.free); n > 0 {
		w := s.free[n-1]
		s.free = s.free[:n-1]
		return w
	}
	if used := s.board.streamsUsed.Load(); used < maxStreams {
		s.board.streamsUsed.Store(used + 1)
		return &s.board.streams[used]
	}
	return new(streamWork)
}

// forget frees the entry of a stream that has been destroyed.
func (s *Streams) forget(key streamKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.entries[key]; w != nil {
		w.live = false
		w.generation++
		delete(s.entries, key)
		s.free = append(s.free, w)
	}
}

// finishDevice records that all the work on a device has ended.
func (s *Streams) finishDevice(device int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.entries {
		if w.device == device {
			w.finishUpTo(w.queued)
		}
	}
}

// PendingWork returns, for each stream that has any, the work that no thread has seen finish.
func (b *Board) PendingWork() []report.PendingWork {
	var pending []report.PendingWork
	for _, w := range b.streams[:min(max(b.streamsUsed.Load(), 0), maxStreams)] {
		if !w.live || w.queued <= w.finished {
			continue
		}
		work := report.PendingWork{
			Device: int(w.device),
			Thread: int(w.thread),
			Stream: int(w.number),
			Calls:  w.queued - w.finished,
			Latest: w.latest.String(),
		}
		if w.oldest.op != hipc.OpNone {
			work.Oldest = w.oldest.String()
		}
		pending = append(pending, work)
	}
	slices.SortFunc(pending, func(a, b report.PendingWork) int {
		return cmp.Or(a.Device-b.Device, a.Thread-b.Thread, a.Stream-b.Stream)
	})
	return pending
}

// streamTable is the part of a board that shows pending work.
type streamTable struct {
	streamsUsed atomic.Int32
	streams     [maxStreams]streamWork
}
