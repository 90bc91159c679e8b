package supervise

import (
	"fmt"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/worker/watch"
)

// recordHang records a worker that makes no progress. It is a fault only if the runtime is to blame.
func (s *supervisor) recordHang(w *workerProcess) {
	threads := w.watchdog.Picture()
	stuck := slices.IndexFunc(threads, func(t report.ThreadState) bool { return t.Stuck && inRuntime(t) })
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
		s.recordFault(w, f)
	}
}

// inRuntime reports whether a thread is anywhere but in hipstress's own code.
func inRuntime(t report.ThreadState) bool {
	return t.Call != watch.Computing.String() && t.Call != watch.Idle.String()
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
			if inRuntime(t) && t.Seconds > longest.Seconds {
				longest = t
			}
		}
		if longest.Seconds >= notableSeconds {
			s.record.Add(report.Warning(longest.Device, report.CauseStuck,
				"%s; the run was ended before --timeout could show whether that is a hang", stillIn(longest)))
		}
	}
}
