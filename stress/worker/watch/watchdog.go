package watch

import (
	"cmp"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// Grace is added to the timeout for what is slow on a healthy machine whatever the work's size: starting
// and leaving the runtime, creating a context, loading code, and host code that waits for those.
const Grace = 3 * time.Second

// Watchdog finds stuck threads on a board.
//
// A thread is stuck when it has been in one call for the timeout, and nothing that was ahead of it on its
// device has finished in that time. Only finitely much is ahead of it, so a stream may wait its turn on a
// busy device, and yet one stuck thread is found among many that go on.
type Watchdog struct {
	// StartTime, if set, returns how much longer than usual this machine may take to start its runtime.
	StartTime func() time.Duration

	board   *Board
	timeout time.Duration
	threads []observed
	// quiet is how long no thread has made progress.
	quiet time.Duration
}

type observed struct {
	taken  bool
	beat   uint64
	device int32
	// oldest is when the thread began its oldest unfinished work or call.
	oldest time.Duration
	// still is the time without progress, and stalled the part of it in which nothing ahead finished.
	still, stalled time.Duration
	stuck          bool
}

// NewWatchdog returns a watchdog for a board.
func NewWatchdog(b *Board, timeout time.Duration) *Watchdog {
	return &Watchdog{board: b, timeout: timeout}
}

// Look reads the board, and reports whether the worker hangs. Elapsed is the time since the last look;
// the caller leaves out any for which the run was suspended.
func (w *Watchdog) Look(elapsed time.Duration) (hangs bool) {
	for used := min(int(w.board.used.Load()), maxSlots); len(w.threads) < used; {
		w.threads = append(w.threads, observed{})
	}
	// retired holds, for each device, the start of the oldest work that has finished since the last look.
	retired := map[int32]time.Duration{}
	w.quiet += elapsed
	for i := range w.threads {
		s := &w.board.slots[i]
		before := w.threads[i]
		t := observed{
			taken:  s.taken.Load(),
			beat:   s.beat.Load(),
			device: s.device.Load(),
			oldest: time.Duration(s.oldest.Load()),
		}
		if a, _, at := s.read(); t.oldest == 0 && !a.waitsForThreads() {
			t.oldest = at
		}
		if t.taken == before.taken && t.beat == before.beat {
			t.still = before.still + elapsed
			t.stalled = before.stalled + elapsed
		} else {
			w.quiet = 0
			if before.taken && before.oldest != 0 && (before.oldest != t.oldest || !t.taken) {
				retired[before.device] = min(cmp.Or(retired[before.device], before.oldest), before.oldest)
			}
		}
		w.threads[i] = t
	}
	for i := range w.threads {
		t := &w.threads[i]
		a, _, since := w.board.slots[i].read()
		if ahead, ok := retired[t.device]; ok && ahead < since {
			t.stalled = 0
		}
		if w.board.slots[i].cold.Load() && !a.waitsForThreads() {
			a = Starting
		}
		t.stuck = t.taken && !a.waitsForThreads() && t.stalled >= w.limit(a)
		hangs = hangs || t.stuck
	}
	return (hangs || w.quiet >= w.timeout+Grace) && !w.mayBeStarting()
}

// mayBeStarting reports whether the main thread is starting the runtime, and has not yet had its time for that.
func (w *Watchdog) mayBeStarting() bool {
	a, _, _ := w.board.slots[0].read()
	return a == Starting && w.StartTime != nil && w.threads[0].still < w.timeout+Grace+w.StartTime()
}

// limit is how long a thread may stay in an activity while nothing ahead of it finishes.
func (w *Watchdog) limit(a Activity) time.Duration {
	if a == Computing || a >= Idle {
		return w.timeout + Grace
	}
	if effect := hipc.Op(a).Effect(); effect == hipc.SelectsDevice || effect == hipc.LoadsCode {
		return w.timeout + Grace
	}
	return w.timeout
}

// Picture returns what each thread was doing at the last look: the stuck ones first, longest first, then
// the others in order. The main thread has no index, and is left out while it only waits for the others.
func (w *Watchdog) Picture() []report.ThreadState {
	var threads []report.ThreadState
	for i, t := range w.threads {
		s := &w.board.slots[i]
		a, stream, _ := s.read()
		if !t.taken || i == 0 && a == Idle {
			continue
		}
		state := report.ThreadState{
			Thread: int(s.thread.Load()), Device: int(t.device), Call: a.String(), Stream: stream,
			Seconds: t.still.Seconds(), LastKernel: s.finished.String(), Stuck: t.stuck, Note: s.note.String(),
			InRuntime: a != Computing && !a.waitsForThreads(),
		}
		if kernel := s.awaited.String(); a == Activity(hipc.OpStreamSync) && kernel != "" && state.Note == "" {
			state.Note = "waiting for " + kernel
		}
		threads = append(threads, state)
	}
	slices.SortStableFunc(threads, func(a, b report.ThreadState) int {
		if a.Stuck || b.Stuck {
			return cmp.Compare(stuckSeconds(b), stuckSeconds(a))
		}
		return cmp.Compare(a.Thread, b.Thread)
	})
	return threads
}

func stuckSeconds(t report.ThreadState) float64 {
	if t.Stuck {
		return t.Seconds
	}
	return -1
}
