package minimise

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/program"
	"hipstress/stress/program/edit"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
)

// needsAWait stands for a runtime that ignores waits: it holds if the program races without them.
func needsAWait(p *program.Program) bool {
	_, err := oracle.Predict(edit.Remove(p.Clone(), func(op *program.Op) bool { return op.Kind == program.Wait }))
	return err != nil
}

func TestGeneratedProgramsShrinkToTheCore(t *testing.T) {
	o := generate.Options{Ops: 60, Devices: 2, Delay: time.Millisecond, MaxBytes: 4096, Pools: true}
	for number := range uint64(10) {
		p := generate.Program(1, number, o)
		if !needsAWait(p) {
			continue
		}
		before := p.String()
		small := Program(p, func(q *program.Program) bool {
			if _, err := oracle.Predict(q); err != nil {
				t.Fatalf("asked about an invalid program: %v", err)
			}
			return needsAWait(q)
		}, nil)
		if !needsAWait(small) || small.Len() > 12 || p.String() != before {
			t.Errorf("program %d of %d operations became\n%s", number, p.Len(), small)
		}
	}
}

func TestCountsShrinkNoFurtherThanTheFailureAllows(t *testing.T) {
	p, _ := program.Parse("processes 8\nthread t copies=16\nrepeat 1000\ndevice-sync\nstamp\nend")
	small := Program(p, func(q *program.Program) bool {
		s, _ := oracle.Predict(q)
		return len(s.Threads) >= 3 && s.Stamps >= 100*len(s.Threads)
	}, nil)
	if want := "thread t copies=4\n  repeat 125\n    stamp\n  end\n"; small.String() != want {
		t.Errorf("got\n%swant\n%s", small, want)
	}
}

func TestStopsWhenDone(t *testing.T) {
	p, _ := program.Parse("thread t\nstamp\nstamp\nstamp\nstamp")
	asked := 0
	small := Program(p, func(*program.Program) bool { asked++; return true }, func() bool { return asked > 0 })
	if asked != 1 || small.Len() != 2 {
		t.Errorf("asked %d times, and left %d operations", asked, small.Len())
	}
}

func TestThreadsWithStreamsOfTheirOwnBecomeOne(t *testing.T) {
	p, _ := program.Parse(`thread t
		malloc b 4
		event-create e
		fill b per-thread
		record e per-thread
		barrier m
	thread u
		barrier m
		wait per-thread e
		check b per-thread`)
	if small := Program(p, needsAWait, nil); len(small.Threads) != 1 {
		t.Errorf("got\n%s", small)
	}
}

func TestGraphsAndDevicesGoWhereTheFailureNeedsNone(t *testing.T) {
	for _, text := range []string{
		"stream-create s nonblocking; capture-begin s global; fill b s; capture-end g s; " +
			"graph-instantiate x g; graph-launch x null; record e null; wait s e; check b s",
		"fill b null; record e null; set-device 1; wait null e; check b null",
	} {
		p, _ := program.Parse(strings.ReplaceAll("thread t; malloc-pinned b 4; event-create e; "+text, ";", "\n"))
		if small := Program(p, needsAWait, nil); small.Len() > 7 || strings.Contains(small.String(), "set-device") {
			t.Errorf("got\n%s", small)
		}
	}
}

func TestAFailureBetweenTwoTurnsLosesItsLoop(t *testing.T) {
	p, _ := program.Parse("thread t\nrepeat 2\nstamp\ndevice-sync\nend")
	small := Program(p, func(q *program.Program) bool {
		s, _ := oracle.Predict(q)
		steps := s.Threads[0].Steps
		sync := slices.IndexFunc(steps, func(s oracle.Step) bool { return s.Op.Kind == program.DeviceSync })
		return sync >= 0 &&
			slices.ContainsFunc(steps[sync:], func(s oracle.Step) bool { return s.Op.Kind == program.Stamp })
	}, nil)
	if want := "thread t\n  device-sync\n  stamp\n"; small.String() != want {
		t.Errorf("got\n%swant\n%s", small, want)
	}
}

// The minimiser knows most kinds only by their traits, so this is what shows that it copes with a new one.
func TestEveryKindSurvivesShrinking(t *testing.T) {
	o := generate.Options{Ops: 20, Devices: 2, Delay: time.Millisecond, MaxBytes: 4096, Pools: true, Peers: true}
	o.Virtual = true
	o.Values = true
	o.Batches = true
	number := uint64(0)
	for kind := range program.NumKinds {
		if kind == program.IdleCheck {
			continue // It is never generated.
		}
		o.TwoProcesses = kind >= program.IPCExport && kind <= program.IPCOpenEvent
		hasKind := func(p *program.Program) bool {
			return slices.ContainsFunc(slices.Collect(p.All()), func(op *program.Op) bool { return op.Kind == kind })
		}
		p := generate.Program(1, number, o)
		for ; !hasKind(p); number++ {
			p = generate.Program(1, number, o)
		}
		small := Program(p, hasKind, nil)
		if _, err := program.Parse(small.String()); err != nil || !hasKind(small) || small.Len() > 15 {
			t.Errorf("%s: error %v, or it shrank to\n%s", kind, err, small)
		}
	}
}

func TestProcessesMeetNoMoreOftenThanTheyMust(t *testing.T) {
	p, _ := program.Parse(`process a
	thread t
		event-create e no-timing interprocess
		ipc-export-event event e
		barrier m
		barrier m
		ipc-open b memory
		fill b null
		record e null
		barrier m
	process b
	thread u
		barrier m
		ipc-open-event theirs event
		malloc view 4KiB
		ipc-export memory view
		barrier m
		barrier m
		wait null theirs
		check view null`)
	if small := Program(p, needsAWait, nil); strings.Count(small.String(), "barrier") > 2 {
		t.Errorf("got\n%s", small)
	}
}
