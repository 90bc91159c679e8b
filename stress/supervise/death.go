package supervise

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"hipstress/stress/display"
	"hipstress/stress/report"
	"hipstress/stress/watch"
)

// death is how a worker process ended. It is zero for a worker inside this process.
type death struct {
	state *os.ProcessState
	log   *crashLog
}

// signal names the signal that ended the process, whether or not Go caught it first.
func (d death) signal() string {
	if d.state == nil {
		return ""
	}
	if status, _ := d.state.Sys().(syscall.WaitStatus); status.Signaled() && d.log.signal == "" {
		return unix.SignalName(status.Signal())
	}
	return d.log.signal
}

// crashed reports whether the signal is the process's own doing. Code 0, SI_USER, marks one sent by kill(2).
func (d death) crashed() bool {
	return slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP"}, d.signal()) &&
		!slices.Contains(strings.Fields(d.log.where), "sigcode=0")
}

// excuse says why the death tells nothing about the device. It is empty if the runtime or the device is to blame.
func (d death) excuse() string {
	switch signal := d.signal(); {
	case d.state == nil:
		return "the worker's messages were cut off"
	case d.log.starved != "":
		return "the host refused the worker a thread or memory; lower --threads, or raise the limits of ulimit -u, ulimit -v or the container (" +
			d.log.starved + ")"
	case d.log.panicked != "":
		return "hipstress itself failed: " + d.log.panicked
	case signal == "" || d.crashed():
		return ""
	case signal == "SIGKILL":
		return "the worker was killed from outside, by SIGKILL; if nobody sent that, the host may have run out of memory"
	default:
		return "the worker was killed from outside, by " + signal
	}
}

func (d death) byInterrupt() bool {
	return slices.Contains([]string{"SIGINT", "SIGTERM", "SIGHUP"}, d.signal())
}

// mourn records what is wrong with the way that a worker ended, if anything is.
func (s *Supervisor) mourn(w *worker, d death) {
	w.clean = w.done && (d.state == nil || d.state.Success())
	if w.clean {
		return
	}
	if excuse := d.excuse(); excuse != "" {
		s.problem(w.device(), excuse)
		return
	}
	title := "crash with " + cmp.Or(d.signal(), fmt.Sprint("exit code ", d.state.ExitCode()))
	w.watchdog.Look(0)
	threads := w.watchdog.Picture()
	culprit, known := w.board.ThreadOf(d.log.goroutine)
	inCalls := slices.DeleteFunc(slices.Clone(threads), func(t report.ThreadState) bool {
		return !inRuntime(t) || known && t.Thread != culprit
	})
	f := report.NewFault(report.KindCrash, title, "the worker process died: "+title)
	if w.done {
		f.Title += " at exit"
	}
	if len(inCalls) == 1 && (known || len(threads) == 1) {
		f = at(f, inCalls[0])
		f.Message += ", in " + inCalls[0].Call
	}
	f.Threads = threads
	f.Details = d.log.recent
	if d.log.where != "" {
		f.Details = append(f.Details, d.log.where)
	}
	s.fault(w, f)
}

// inRuntime reports whether a thread is anywhere but in hipstress's own code.
func inRuntime(t report.ThreadState) bool {
	return t.Call != watch.Computing.String() && t.Call != watch.Idle.String()
}

func at(f report.Fault, t report.ThreadState) report.Fault {
	f.Device = t.Device
	f.Thread = t.Thread
	f.Stream = t.Stream
	return f
}

// hang records a worker that makes no progress. It is a fault only if the runtime is to blame.
func (s *Supervisor) hang(w *worker) {
	threads := w.watchdog.Picture()
	i := slices.IndexFunc(threads, func(t report.ThreadState) bool { return t.Stuck && inRuntime(t) })
	switch {
	case w.stopped():
		s.problem(w.device(), "the worker process was stopped from outside, and not continued within the timeout")
	case i < 0:
		s.problem(w.device(), "the worker stalled in hipstress's own code; if the host is very busy, raise --timeout")
	default:
		t := threads[i]
		f := at(report.NewFault(report.KindHang, "hang in "+t.Call, stillIn(t)), t)
		f.Threads = threads
		s.fault(w, f)
	}
}

func stillIn(t report.ThreadState) string {
	who := "the worker"
	if t.Thread != report.Nowhere {
		who = fmt.Sprint("thread ", t.Thread)
	}
	return fmt.Sprintf("%s has been in %s for %s", who, t.Call, display.Seconds(t.Seconds))
}

// warnOfStalls tells a user who gives up before the timeout what each worker was waiting for.
func (s *Supervisor) warnOfStalls() {
	const notable = 1 // second
	for _, w := range s.workers {
		if w.ended {
			continue
		}
		var longest report.ThreadState
		for _, t := range w.watchdog.Picture() {
			if inRuntime(t) && t.Seconds > longest.Seconds {
				longest = t
			}
		}
		if longest.Seconds >= notable {
			s.Report.Warnings = append(
				s.Report.Warnings,
				s.Report.DeviceLabel(
					longest.Device,
					": ",
				)+stillIn(
					longest,
				)+"; the run was ended before --timeout could show whether that is a hang",
			)
		}
	}
}

// stopped reports whether a signal or a debugger has stopped the process.
func (w *worker) stopped() bool {
	if w.process == nil {
		return false
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.process.Pid))
	return bytes.Contains(bytes.ToLower(status), []byte("\nstate:\tt"))
}

// device is the one device that the worker drives, if it has one to itself.
func (w *worker) device() int {
	if w.order.Own != nil {
		return *w.order.Own
	}
	return report.Nowhere
}

func (w *worker) drives(device int) bool { return w.order.Own == nil || *w.order.Own == device }
