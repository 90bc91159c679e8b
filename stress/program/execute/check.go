package execute

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// This file holds the checks that a thread makes as it runs.

// place ties a fault to a step, if there is one.
func (r *round) place(f report.Fault, step *oracle.Step) report.Fault {
	f.Workload = Workload
	f.Device = r.device(0).Index
	if step == nil {
		return f
	}
	f.Device = r.device(int(step.Device)).Index
	f.Thread = int(step.Thread)
	f.Case = lineName(step.Op.Line)
	f.Message = r.Describe(step) + ": " + f.Message
	if step.Op.Line != oracle.AfterEnd {
		f.Lines = append([]int{step.Op.Line}, f.Lines...)
	}
	return f
}

func (t *thread) placed(f report.Fault) report.Fault { return t.place(f, t.step) }

// record ends the round with a fault. After another thread's, what this one sees may be only a consequence.
func (r *round) record(f report.Fault, step *oracle.Step) {
	if !r.stopped.Load() {
		r.w.Fault(r.place(f, step))
	}
	r.halt()
}

// citing returns a fault whose message is about one more step.
func citing(other *oracle.Step, kind report.Kind, title, message string) report.Fault {
	f := report.NewFault(kind, title, message)
	f.Lines = []int{other.Op.Line}
	return f
}

func (t *thread) faultf(kind report.Kind, title, format string, args ...any) {
	t.record(report.NewFault(kind, title, fmt.Sprintf(format, args...)), t.step)
}

// timeBound is how long the step's call may take, or zero.
func (t *thread) timeBound() time.Duration {
	if within := t.op.Detail().Within; within > 0 || !t.step.Prompt() {
		return within
	}
	return t.Program.MaxLatency
}

func (t *thread) checkLatency(took, bound time.Duration) {
	if took <= bound {
		return
	}
	title := "an asynchronous call blocked"
	if t.op.Detail().Within > 0 {
		title = t.op.Kind.String() + " did not return in time"
	}
	t.faultf(report.KindLatency, title, "it took %s, and the bound is %v", display.Seconds(took.Seconds()), bound)
}

func (t *thread) checkRefusal(err error) {
	code := hipc.CodeOf(err)
	want := t.op.Expect
	switch {
	case err == nil:
		t.faultf(report.KindAPIError, t.op.Kind.String()+" succeeded where it must fail", "the call returned no error")
	case int(code) == want:
	case code == 0 || code == hipc.CodeNotSupported:
		t.Fail(err)
	case want != program.AnyError:
		t.faultf(report.KindAPIError, t.op.Kind.String()+" failed with the wrong error", "%v", err)
	}
}

func (t *thread) checkQuery(done bool) {
	if t.Err() != nil {
		return
	}
	if t.step.Done && !done {
		const title = "finished work is reported as pending"
		t.faultf(report.KindOrder, title, "the thread has waited for that work already")
	}
	hold := t.HeldBy[t.step]
	if hold == nil || !done {
		return
	}
	// The margin allows for a device whose clock runs fast.
	since := monotonicNow() - time.Duration(t.board.holds[t.Holds[hold]].Load())
	if hold.Op.Delay == 0 || since < hold.Op.Delay*3/4 {
		message := fmt.Sprintf("the work is behind %s, of %s ago", t.Describe(hold), display.Seconds(since.Seconds()))
		t.record(citing(hold, report.KindOrder, "pending work is reported as finished", message), t.step)
	} else if t.NoteExpiry {
		t.w.CannotTest(t.current().Index, fmt.Errorf("%s came too late to tell anything: make %s longer",
			t.Describe(t.step), t.Describe(hold)))
		t.halt()
	}
}

// poll has a deadline of its own, since to the watchdog each query is progress.
func (t *thread) poll(call hipc.Op, done func() bool) {
	const eager = time.Millisecond
	for began := time.Now(); !done() && t.Err() == nil && !t.stopped.Load(); {
		switch spent := time.Since(began); {
		case spent > t.w.Plan.Timeout:
			// The process may have been suspended since the last answer.
			time.Sleep(t.w.Plan.Timeout / 10)
			if !done() && t.Err() == nil {
				title := "hang while polling " + call.String()
				t.faultf(report.KindHang, title, "the work is still pending after %s", display.Seconds(spent.Seconds()))
			}
			return
		case t.emulated || spent > eager:
			time.Sleep(20 * time.Microsecond)
		}
	}
}

// idleCheck watches the device's load for a time. A sensor lags behind the work, so one low reading is enough.
func (t *thread) idleCheck() {
	const samples, usualBound = 8, 10
	bound := float64(cmp.Or(t.op.Number, usualBound))
	least := 100.0
	for range samples {
		load, err := t.loadAfter(t.op.Delay / samples)
		if err != nil {
			t.Fail(fmt.Errorf("the program cannot run here: line %d needs the device's load: %w", t.op.Line, err))
			return
		}
		least = min(least, load)
	}
	if least > bound {
		const format = "its load never fell below %.0f%% in %v, and the bound is %.0f%%; other programs count too"
		t.faultf(report.KindLeak, "the device is busy with no work", format, least, t.op.Delay, bound)
	}
}

// loadAfter sleeps, and returns the load in percent. The emulator's is the processor time that it took meanwhile.
func (t *thread) loadAfter(pause time.Duration) (float64, error) {
	before := processorTime()
	began := time.Now()
	t.sleep(pause)
	if t.emulated {
		return min(100*float64(processorTime()-before)/float64(time.Since(began)), 100), nil
	}
	return t.Load(t.current())
}

func processorTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // Linux always has it.
	return time.Duration(used.Nano())
}
