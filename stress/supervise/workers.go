package supervise

import (
	"context"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/expect"
	"hipstress/stress/health"
	"hipstress/stress/interconnect"
	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/worker"
	"hipstress/stress/worker/watch"
)

const (
	tick = 100 * time.Millisecond
	// longestTick is the most that one tick counts towards a hang. More means that the run was suspended.
	longestTick = 500 * time.Millisecond
	// killWait is how long a killed worker may take to die before the run goes on without it.
	killWait = time.Second
)

// supervisor is a [WorkerJob] in progress. All of it belongs to one goroutine.
type supervisor struct {
	plan    *plan.Plan
	record  *Record
	job     WorkerJob
	options Options
	// monitor watches the devices' health. It is nil if the plan has no limits for that.
	monitor *health.Monitor

	workers []*workerProcess
	events  chan event
	// over is closed when nothing reads events any more.
	over chan struct{}

	// opened is nil until a worker has found the devices.
	opened *worker.Opened
	// dropped holds the devices whose load has been taken off.
	dropped map[int]bool
	latency watch.Latencies
	// latencyChanged is set when the report's latencies are out of date.
	latencyChanged bool
	usageErr       error
	interrupted    bool
	setupChecked   bool
}

func runWorkers(ctx context.Context, p *plan.Plan, record *Record, job WorkerJob, options Options) (evidence, error) {
	s := &supervisor{
		plan:    p,
		record:  record,
		job:     job,
		options: options,
		events:  make(chan event, 64),
		over:    make(chan struct{}),
		dropped: map[int]bool{},
	}
	defer close(s.over)
	if p.Health != nil {
		s.monitor = health.NewMonitor(p)
	}

	s.start(&worker.Order{Plan: *p, Probe: p.NeedsProbe()})
	s.watch(ctx)
	if p.NeedsProbe() && s.opened != nil && !record.Stopped && s.workers[0].clean {
		s.runAfterProbe(ctx)
	}

	s.refresh()
	blameWorseEnd(record.Faults)
	if s.monitor != nil {
		s.monitor.Finish(record.Report)
		s.refresh() // The last readings may have waited for a reset.
	}
	// Only the finished readings say which devices another process has used.
	interconnect.Judge(record.Report)
	if p.Expect != nil {
		s.checkSetup()
		expect.CheckRun(p.Expect, record.Report, func(device int) bool { return s.missing(device) == "" })
	}
	facts := gather(record.Report, s.missing)
	facts.interrupted = s.interrupted
	return facts, s.usageErr
}

// checkSetup holds the devices to what the acceptance sheet says they must be, the first time that it is called.
func (s *supervisor) checkSetup() {
	if s.plan.Expect != nil && s.opened != nil && !s.setupChecked {
		s.setupChecked = true
		expect.CheckSetup(s.plan.Expect, s.record.Report, s.opened.System.Devices)
	}
}

// missing says what a device was to do and did not. A worker that did not end well proves nothing.
func (s *supervisor) missing(device int) string {
	served := false
	for _, w := range s.workers {
		if !w.order.Drives(device) {
			continue
		}
		if !w.clean {
			return "its worker did not finish"
		}
		served = served || !w.order.Probe
	}
	if !served {
		return "no work was done"
	}
	return s.job.Missing(s.record, device)
}

// runAfterProbe runs the workers that do the job, now that the devices are known.
func (s *supervisor) runAfterProbe(ctx context.Context) {
	// A device that has been dropped is not even a peer, since that would put a context on it.
	working := slices.DeleteFunc(
		slices.Clone(s.opened.Selected),
		func(d hipc.Device) bool { return s.dropped[d.Index] },
	)
	s.record.Working = working
	if len(working) == 0 {
		return
	}
	opened := &worker.Opened{System: s.opened.System, Selected: working}
	if s.plan.HasWorkerForEachDevice() {
		s.runStages(ctx, opened)
		return
	}
	for process := range s.plan.Processes() {
		s.start(&worker.Order{Plan: *s.plan, Opened: opened, Process: process})
	}
	s.watch(ctx)
}

// watch returns when every worker has ended or been given up.
func (s *supervisor) watch(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	interrupt := ctx.Done()
	abort := s.options.Abort
	lastTick := time.Now()
	s.observe()
	for len(s.running()) > 0 {
		select {
		case e := <-s.events:
			s.handle(ctx, e)
		case <-interrupt:
			interrupt = nil
			s.interrupted = true
			s.stop()
			s.releaseHeld()
		case <-abort:
			abort = nil
			s.interrupted = true
			s.warnOfStalls()
			s.killAll(0)
		case <-ticker.C:
			elapsed := min(time.Since(lastTick), longestTick)
			lastTick = time.Now()
			s.lookForHangs(elapsed)
			s.enforceDeadline()
			s.observe()
		}
	}
}

// running returns the workers that have not ended.
func (s *supervisor) running() []*workerProcess {
	return slices.DeleteFunc(slices.Clone(s.workers), func(w *workerProcess) bool { return w.ended })
}

func (s *supervisor) handle(ctx context.Context, e event) {
	switch w := e.worker; {
	case w.ended:
	case e.message != nil:
		s.receive(w, e.message)
	default:
		// A signal to the whole process group can reach a worker before it has learnt to ignore it.
		byUsersSignal := ctx.Err() != nil && e.death.byInterrupt()
		if !w.killed && !w.held && !byUsersSignal {
			s.recordDeath(w, e.death)
		}
		w.end()
	}
}

func (s *supervisor) lookForHangs(elapsed time.Duration) {
	for _, w := range s.running() {
		switch {
		case w.killed && time.Now().After(w.giveUp):
			if w.process != nil && !s.interrupted {
				s.record.Add(report.Warning(w.device(), report.CauseStuck,
					"worker process %d has not died of SIGKILL; the driver may be holding it", w.process.Pid))
			}
			w.end()
		case !w.killed && w.waitsInVain():
			w.kill(killWait)
		case !w.killed && !w.held && !w.log.heldUp() && w.watchdog.Look(elapsed):
			s.recordHang(w)
			if s.plan.HoldOnHang && !s.interrupted {
				s.hold(w)
			} else {
				w.kill(killWait)
			}
		}
	}
}

func (s *supervisor) enforceDeadline() {
	limit := s.plan.Deadline
	if limit == 0 || time.Since(s.record.Started) <= limit {
		return
	}
	if anyLeft := s.killAll(killWait); anyLeft {
		s.record.Add(report.Untested(report.Nowhere, report.CauseDeadline,
			"the run had not finished at its deadline of %s", display.Seconds(limit.Seconds())))
	}
}

// observe does what is due at each tick: it judges the latest health readings, and shows the run's progress.
func (s *supervisor) observe() {
	s.refresh()
	s.isolateFaultyDevices()
	if s.monitor != nil {
		s.monitor.Observe(s.record.Report, s.drop)
	}
	// Nobody should wait hours to hear of a GPU that is not what it should be.
	unread := func(d report.Device) bool { return d.Health == nil }
	if s.opened != nil && !slices.ContainsFunc(s.record.Devices, unread) {
		s.checkSetup()
	}
	s.stopIfFailingFast()
	if s.options.Progress != nil {
		s.options.Progress(s.record.Report)
	}
}

// refresh brings the report's clock and latencies up to date.
func (s *supervisor) refresh() {
	s.record.WallSeconds = time.Since(s.record.Started).Seconds()
	if s.latencyChanged {
		s.record.Latency = s.latency.Summary()
		s.latencyChanged = false
	}
}

func (s *supervisor) stopIfFailingFast() {
	if s.plan.FailFast && len(s.record.Faults) > 0 {
		s.stop()
	}
}

// stop lets every worker finish what it has queued, and end.
func (s *supervisor) stop() {
	s.record.Stopped = true
	for _, w := range s.running() {
		w.board.Stop()
	}
}

// killAll reports whether any worker was left to kill.
func (s *supervisor) killAll(wait time.Duration) (anyLeft bool) {
	s.record.Stopped = true
	for _, w := range s.running() {
		if !w.killed {
			w.kill(wait)
			anyLeft = true
		}
	}
	return anyLeft
}

// drop takes the load off a device for the rest of the run, or keeps it from starting. The device is then
// untested for the given reason, unless it has a fault.
func (s *supervisor) drop(device int, cause report.Cause, reason string) {
	s.dropped[device] = true
	s.record.Add(report.Untested(device, cause, "%s", reason))
	for _, w := range s.running() {
		w.board.Drop(device)
	}
}
