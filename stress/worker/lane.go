package worker

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/health"
	"hipstress/stress/report"
	"hipstress/stress/worker/inject"
	"hipstress/stress/workload"
)

// Driver runs lanes on one thread, and records their faults and errors. Phases and benchmarks both use it.
type Driver struct {
	Worker *Worker
	Thread *Thread
	// Index is the thread's number.
	Index  int
	Device hipc.Device
	// Phase is the name of the phase, if there is one.
	Phase string
	// Pace is called between the pieces of a lane's long iteration. It returns false to end that early.
	Pace func(*Lane) bool
	// Explain adds to a lane's error what the user can do about it. It returns nil for an error that is expected.
	Explain func(*Lane, error) error
	// Quiet drops the lines that workloads print.
	Quiet bool
	// Troubled is set once a lane has had a fault or an error.
	Troubled bool
}

// Lane is a workload's lane, together with the steps that drive it. After an error, only Close has an effect.
type Lane struct {
	*workload.Lane
	driver *Driver
	// runner is nil until the lane is open.
	runner workload.Runner
	failed bool
	// meter is nil where the power cannot be read, and until soughtMeter is set.
	meter       *health.PowerMeter
	soughtMeter bool
}

// NewLane returns a lane that is not open yet. The caller gives it its stream, its index and its shared data.
func (d *Driver) NewLane(w *workload.Workload, setup *workload.Setup) *Lane {
	l := &Lane{Lane: workload.NewLane(w, setup, d.Device, d.Thread.Doer), driver: d}
	l.Host = laneHost{d.Worker, l}
	l.ThreadIndex = d.Index
	return l
}

// Place ties a fault to the driver's thread.
func (d *Driver) Place(f report.Fault) report.Fault {
	f.Device = d.Device.Index
	f.Thread = d.Index
	f.Phase = d.Phase
	return f
}

// Broken reports whether the lane has had an error.
func (l *Lane) Broken() bool { return l.failed }

// Open sets the lane up.
func (l *Lane) Open() {
	l.Turn(func() { l.runner = l.Workload.Open(l.Lane) })
}

// Submit queues an iteration's work.
func (l *Lane) Submit() {
	l.Turn(func() { l.runner.Submit() })
}

// Check waits for the work that was submitted, checks it, and counts the iteration.
func (l *Lane) Check() {
	l.Turn(func() { l.runner.Check() })
	if !l.failed {
		l.Tally.Iterations++
		l.Iteration++
	}
}

// Close tears the lane down. If it has failed before, that one fault is enough, and no other is recorded.
func (l *Lane) Close() {
	if l.failed {
		l.Lane.Close()
		return
	}
	l.Turn(l.Lane.Close)
}

// Turn runs a step of a lane that has not failed, and records the error if it then has.
func (l *Lane) Turn(step func()) {
	if l.failed {
		return
	}
	d := l.driver
	if l.Err() == nil {
		d.Thread.Begin(l.Workload.Name)
		step()
		d.Thread.End()
	}
	err := l.TakeErr()
	if err == nil {
		return
	}
	l.failed = true
	if l.Tally.LeftOut {
		d.Worker.Add(report.Note("%s was left out: %v", l.Workload.Name, err))
		return
	}
	if err := d.Explain(l, err); err != nil {
		d.Troubled = true
		d.Worker.Blame(err, func(f report.Fault) report.Fault { return l.Place(d.Place(f)) })
	}
	if l.StreamIndex >= 0 && l.Workload.Scope != workload.PerThread {
		// What the lane has queued must not run on under the next lane's turn.
		l.Sync()
		_ = l.TakeErr()
	}
}

// laneHost is the [workload.Host] of a lane.
type laneHost struct {
	*Worker
	lane *Lane
}

func (h laneHost) Fault(f report.Fault) {
	h.lane.driver.Troubled = true
	f.Phase = h.lane.driver.Phase
	h.Worker.Fault(f)
}

func (h laneHost) Warn(text string) {
	h.Add(report.Warning(h.lane.Device.Index, report.CauseCoverage, "%s", text))
}

func (h laneHost) Shortfall(rule *report.Rule, text string) {
	f := report.Warning(h.lane.Device.Index, rule.Name, "%s", text)
	f.Action = rule.Action
	h.Add(f)
}

func (h laneHost) Print(line string) {
	if !h.lane.driver.Quiet {
		h.Worker.Print(line)
	}
}

func (h laneHost) Pace() bool {
	h.lane.driver.Thread.Beat()
	return h.lane.driver.Pace(h.lane)
}

func (h laneHost) Spawn(f func(*hipc.Thread)) (err error) {
	d := h.lane.driver
	d.Thread.Idle(func() {
		err = h.OnDevice(d.Index, d.Device.Index, inject.Target{}, func(t *Thread) { f(t.Thread) })
	})
	return err
}

// Idle makes the host a [workload.Waiter].
func (h laneHost) Idle(wait func()) { h.lane.driver.Thread.Idle(wait) }

func (h laneHost) Stopped() bool { return h.board.Stopping(h.lane.Device.Index) }

func (h laneHost) Abandon(reason string) {
	h.Add(report.Untested(report.Nowhere, report.CauseCollective, "%s", reason))
}

func (laneHost) IsFault(err error) bool {
	code := hipc.CodeOf(err)
	return code != 0 && !isHostTrouble(code)
}

// Withdrawn makes the host a [workload.Roster].
func (h laneHost) Withdrawn(device int) bool {
	return slices.Contains(h.order.Without, device) || h.board.Stopping(device) && !h.Stopping()
}
