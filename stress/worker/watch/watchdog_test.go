package watch

import (
	"testing"
	"time"

	"hipstress/hipc"
)

// scene is a board whose clock the test drives.
type scene struct {
	*Watchdog
	clock time.Duration
}

func newScene(t testing.TB) *scene {
	board, file, err := New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { board.Unmap(); file.Close() })
	board.Main().Doing(Idle)
	return &scene{Watchdog: NewWatchdog(board, 10*time.Second), clock: time.Minute}
}

// waits puts a thread in a synchronisation, with work pending that it queued at `since`.
func (s *scene) waits(slot *Slot, since time.Duration) {
	slot.oldest.Store(int64(since))
	slot.publish(Activity(hipc.OpStreamSync), 3, s.clock)
}

// secondsToHang steps the clock until the watchdog barks, and returns 0 if it never does.
func (s *scene) secondsToHang(step func(second int)) int {
	s.Look(0)
	for second := 1; second <= 100; second++ {
		s.clock += time.Second
		step(second)
		if s.Look(time.Second) {
			return second
		}
	}
	return 0
}

func TestWatchdog(t *testing.T) {
	const queued = 30 * time.Second
	for name, c := range map[string]struct {
		otherDevice int
		// ahead is for how many seconds the other thread finishes work that it queued first.
		ahead, want int
	}{
		"others finish only later work":       {want: 10},
		"waits its turn, then hangs":          {ahead: 25, want: 35},
		"another device's queue is no excuse": {otherDevice: 1, ahead: 25, want: 10},
	} {
		s := newScene(t)
		victim := s.board.Take(7, 0)
		other := s.board.Take(8, c.otherDevice)
		s.waits(victim, s.clock)
		next := func(second int) {
			if second < c.ahead {
				s.waits(other, queued+time.Duration(second))
			} else {
				s.waits(other, s.clock)
			}
		}
		next(0)
		if got := s.secondsToHang(next); got != c.want {
			t.Errorf("%s: a hang after %d s, want %d", name, got, c.want)
		}
		if p := s.Picture(); len(p) != 2 || p[0].Thread != 7 || !p[0].Stuck || p[0].Stream != 3 ||
			p[0].Call != "hipStreamSynchronize" ||
			p[1].Stuck {
			t.Errorf("%s: picture %+v", name, p)
		}
	}
}

func TestIdleThreadsHangOnlyIfNothingMoves(t *testing.T) {
	s := newScene(t)
	s.board.Take(0, 0).publish(Idle, -1, s.clock)
	busy := s.board.Take(1, 0)
	got := s.secondsToHang(func(second int) {
		if second <= 40 {
			busy.publish(Idle, -1, s.clock)
		}
	})
	if got != 53 {
		t.Errorf("a hang after %d s, want 53", got)
	}
}

func TestDoerFollowsStreams(t *testing.T) {
	s := newScene(t)
	var latency Latencies
	var during string
	handles := hipc.Stream(100)
	d := Wrap(hipc.DoerFunc(func(c *hipc.Call) error {
		if c.Op == hipc.OpStreamCreate {
			handles++
			c.Stream = handles
		}
		s.Look(0)
		p := s.Picture()[0]
		during = p.Call + " " + string(rune('0'+p.Stream)) + " " + p.Note + "/" + p.LastKernel
		return nil
	}), s.board.Take(0, 0), &latency, NewStreams(new(Board)))
	th := hipc.NewThread(d)
	first := th.StreamCreate(0, 0)
	second := th.StreamCreate(0, 0)
	th.Launch(&hipc.Kernel{Name: "a"}, hipc.Linear(1, 1), first)
	th.Launch(&hipc.Kernel{Name: "b"}, hipc.Linear(1, 1), second)
	th.StreamSync(first)
	th.StreamSync(second)
	if during != "hipStreamSynchronize 1 waiting for b/a" {
		t.Errorf("the board showed %q", during)
	}

	d.Flush()
	var merged Latencies
	merged.Merge(latency.Drain())
	if lines := merged.Summary(); len(lines) != 3 || lines[0].Count != 2 || lines[0].P50Seconds > lines[0].MaxSeconds ||
		latency.Drain() != nil {
		t.Errorf("latencies %+v", lines)
	}
}

// BenchmarkDoer is what watching adds to each call.

func TestOnlyAThreadsFirstCallHasGrace(t *testing.T) {
	s := newScene(t)
	var limits []int
	thread := hipc.NewThread(Wrap(hipc.DoerFunc(func(*hipc.Call) error {
		limits = append(limits, s.secondsToHang(func(int) {}))
		return nil
	}), s.board.Take(0, 0), &Latencies{}, NewStreams(new(Board))))
	thread.Malloc(1)
	thread.Free(1)
	if limits[0] != 13 || limits[1] != 10 {
		t.Errorf("the two calls hung after %v s", limits)
	}
}
