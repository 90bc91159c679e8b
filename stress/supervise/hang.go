package supervise

import (
	"fmt"
	"os"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// recordHang records a worker that makes no progress. It is a fault only if the runtime is to blame.
func (s *supervisor) recordHang(w *workerProcess) {
	threads := w.watchdog.Picture()
	stuck := slices.IndexFunc(threads, func(t report.ThreadState) bool { return t.Stuck && t.InRuntime })
	hostTrouble := func(reason string) {
		s.record.Add(report.Untested(w.device(), report.CauseHost, "%s", reason))
	}
	switch {
	case w.suspended():
		hostTrouble("the worker process was stopped from outside, and not continued within the timeout")
	case stuck < 0 || !w.loadedRuntime:
		hostTrouble("the worker stalled in hipstress's own code; if the host is very busy, raise --timeout")
	default:
		t := threads[stuck]
		f := report.NewFault(report.KindHang, "hang in "+t.Call, stillIn(t))
		placeAt(&f, t)
		f.Threads = threads
		f.Pending = w.board.PendingWork()
		f.Log = w.log.tail()
		if w.process != nil {
			f.Stacks = w.board.Stacks.Take(w.process.Pid, w.board.ThreadNames())
		}
		s.recordFault(w, f)
	}
}

// hold leaves a worker that hangs as it is, for a debugger, until the user ends the run.
func (s *supervisor) hold(w *workerProcess) {
	w.held = true
	pid := os.Getpid()
	if w.process != nil {
		pid = w.process.Pid
	}
	if s.options.Stderr != nil {
		fmt.Fprintf(s.options.Stderr, "hipstress: process %[1]d hangs, and is held for a debugger: "+
			"gdb -p %[1]d (or rocgdb, or cuda-gdb). Ctrl-C ends it, and writes the report\n", pid)
	}
}

// releaseHeld kills the workers that are held for a debugger.
func (s *supervisor) releaseHeld() {
	for _, w := range s.running() {
		if w.held && !w.killed {
			w.kill(killWait)
		}
	}
}

func placeAt(f *report.Fault, t report.ThreadState) {
	f.Device = t.Device
	f.Thread = t.Thread
	f.Stream = t.Stream
}

func stillIn(t report.ThreadState) string {
	who := "the worker"
	if t.Thread != report.Nowhere {
		who = fmt.Sprint("thread ", t.Thread)
	}
	return fmt.Sprintf("%s has been in %s for %s", who, t.Call, display.Seconds(t.Seconds))
}

// warnOfStalls tells a user who gives up before the timeout what each worker was waiting for.
func (s *supervisor) warnOfStalls() {
	const notableSeconds = 1
	for _, w := range s.running() {
		var longest report.ThreadState
		for _, t := range w.watchdog.Picture() {
			if t.InRuntime && t.Seconds > longest.Seconds {
				longest = t
			}
		}
		if longest.Seconds >= notableSeconds {
			s.record.Add(report.Warning(longest.Device, report.CauseStuck,
				"%s; the run was ended before --timeout could show whether that is a hang", stillIn(longest)))
		}
	}
}
