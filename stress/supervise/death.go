package supervise

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// death is how a worker process ended. It is zero for a worker inside this process.
type death struct {
	state *os.ProcessState
	log   *crashLog
	// loadedRuntime is set if the worker got as far as loading a runtime.
	loadedRuntime bool
	// addressLimit is the limit on the process's address space, in bytes, or 0 if there is none that matters.
	addressLimit uint64
}

// tightAddressLimit returns the limit that workers inherit on their address space, if a runtime can reach it. A GPU
// runtime reserves addresses for all of the devices' memory and more.
func tightAddressLimit() uint64 {
	const ample = 16 << 40
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &limit); err != nil || limit.Cur >= ample {
		return 0
	}
	return limit.Cur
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

// how names the signal or else the exit code.
func (d death) how() string { return cmp.Or(d.signal(), fmt.Sprint("exit code ", d.state.ExitCode())) }

var (
	crashSignals     = []string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP"}
	interruptSignals = []string{"SIGINT", "SIGTERM", "SIGHUP"}
)

// fromOutside reports whether the process died of a signal that it did not bring on itself.
func (d death) fromOutside() bool {
	return d.signal() != "" && (!slices.Contains(crashSignals, d.signal()) || d.log.sentByKill)
}

func (d death) byInterrupt() bool { return slices.Contains(interruptSignals, d.signal()) }

// excuse says why the death tells nothing about the device. Its cause is empty if the runtime or the device is to
// blame, which takes a crash in code that is not Go's, after a runtime was loaded, on a host that was not starving it.
func (d death) excuse() (cause report.Cause, reason string) {
	switch {
	case d.state == nil:
		return report.CauseInternal, "the worker's messages were cut off"
	case d.log.starved != "":
		return report.CauseHost, "the host refused the worker a thread or memory; lower --threads, or raise the " +
			"limits of ulimit -u, ulimit -v or the container (" + d.log.starved + ")"
	case d.signal() == "SIGKILL":
		return report.CauseHost, "the worker was killed from outside, by SIGKILL; " +
			"if nobody sent that, the host may have run out of memory"
	case d.fromOutside():
		return report.CauseHost, "the worker was killed from outside, by " + d.signal()
	case d.addressLimit > 0:
		return report.CauseHost, fmt.Sprintf("the worker died (%s) with its address space limited to %s, which "+
			"may be the cause; lift ulimit -v and test again", d.how(), display.Bytes(d.addressLimit))
	case d.log.panicked != "":
		return report.CauseInternal, "hipstress itself failed: " + d.log.panicked
	case d.log.signal != "" && !d.log.inForeignCode:
		return report.CauseInternal, "hipstress itself failed: " + d.signal() + " in Go code, " + d.log.where
	case !d.loadedRuntime:
		return report.CauseHost, "the worker died (" + d.how() + ") before it had loaded a runtime"
	default:
		return "", ""
	}
}

// recordDeath records what is wrong with the way that a worker ended, if anything is.
func (s *supervisor) recordDeath(w *workerProcess, d death) {
	w.clean = w.done && (d.state == nil || d.state.Success())
	if w.clean {
		return
	}
	d.loadedRuntime = w.loadedRuntime
	d.addressLimit = tightAddressLimit()
	if cause, reason := d.excuse(); cause != "" {
		s.record.Add(report.Untested(w.device(), cause, "%s", reason))
		return
	}
	s.recordFault(w, crashFault(w, d))
}

// crashFault describes a crash, and places it at the thread and the call that it came from if those are known.
func crashFault(w *workerProcess, d death) report.Fault {
	title := "crash with " + d.how()
	f := report.NewFault(report.KindCrash, title, "the worker process died: "+title)
	if w.done {
		f.Title += " at exit"
	}
	w.watchdog.Look(0)
	f.Threads = w.watchdog.Picture()
	culprit, known := w.board.ThreadOf(d.log.goroutine)
	suspects := slices.DeleteFunc(slices.Clone(f.Threads), func(t report.ThreadState) bool {
		return !t.InRuntime || known && t.Thread != culprit
	})
	if len(suspects) == 1 && (known || len(f.Threads) == 1) {
		placeAt(&f, suspects[0])
		f.Message += ", in " + suspects[0].Call
	}
	f.Pending = w.board.PendingWork()
	f.Log = d.log.tail()
	if d.log.where != "" {
		f.Details = append(f.Details, d.log.where)
	}
	return f
}
