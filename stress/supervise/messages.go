package supervise

import (
	"cmp"
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/worker"
)

// receive records one message of a worker.
func (s *supervisor) receive(w *workerProcess, m *worker.Message) {
	switch {
	case m.Loading:
		w.loadedRuntime = true
	case m.Opened != nil:
		s.recordDevices(m.Opened)
	case m.Usage != "":
		s.usageErr = UsageError(m.Usage)
	case m.Fault != nil:
		s.recordFault(w, *m.Fault)
	case m.Held != nil:
		held := m.Held.Fault
		held.LastSeconds = (time.Since(s.record.Started) - m.Held.LastAge).Seconds()
		s.recordFaultAt(w, held, time.Now().Add(-m.Held.FirstAge))
	case m.Finding != nil:
		w.abandoned = w.abandoned || m.Finding.Cause == report.CauseCollective
		if m.Finding.Device == report.Nowhere && m.Finding.Severity == report.SeverityUntested {
			m.Finding.Device = w.device()
		}
		s.record.Add(*m.Finding)
	case m.Print != "" && s.options.Print != nil:
		s.options.Print(m.Print)
	case m.Planted != "":
		s.record.Injection.Fired = true
		s.record.Injection.Detail = m.Planted
	case m.Latency != nil:
		s.latency.Merge(m.Latency)
		s.latencyChanged = true
	case m.Result != nil:
		s.job.Fold(s.record, Result{Process: w.order.Process, Value: m.Result})
	case m.Done:
		w.done = true
		s.stopMonitorAfterWork()
	}
}

// stopMonitorAfterWork has the last readings taken while the workers exit, so that they add nothing to a short run.
func (s *supervisor) stopMonitorAfterWork() {
	atWork := func(w *workerProcess) bool { return !w.done || w.order.Probe }
	if s.monitor != nil && !slices.ContainsFunc(s.running(), atWork) {
		s.monitor.Stop(s.record.Report)
	}
}

func (s *supervisor) recordDevices(opened *worker.Opened) {
	r := s.record
	s.opened = opened
	r.Backend = opened.System.Backend
	r.Library = opened.System.Library
	r.RuntimeVersion = opened.System.RuntimeVersion
	r.DriverVersion = opened.System.DriverVersion
	r.Working = opened.Selected
	for _, d := range opened.Selected {
		r.Devices = append(r.Devices, report.Device{Device: d, Verdict: report.Incomplete})
	}
	// A burn-in has only probed so far, so nothing of its own is on the devices yet.
	if s.monitor != nil && s.plan.BurnIn {
		s.refresh()
		s.monitor.Admit(r.Report, s.drop)
	} else if s.monitor != nil {
		s.monitor.Observe(r.Report, s.drop)
	}
	s.stopIfFailingFast()
}

// recordFault records a fault that has just come.
func (s *supervisor) recordFault(w *workerProcess, f report.Fault) { s.recordFaultAt(w, f, time.Now()) }

// recordFaultAt adds what the supervisor knows of a fault's place and time, and records it.
func (s *supervisor) recordFaultAt(w *workerProcess, f report.Fault, at time.Time) {
	r := s.record
	if f.Device == report.Nowhere && f.Cause != report.CauseCollective {
		f.Device = w.device()
	}
	if f.Device == report.Nowhere && len(r.Devices) == 1 && f.Kind == report.KindCrash {
		f.Device = r.Devices[0].Index
	}
	if d := r.Device(f.Device); d != nil && f.Phase == "" {
		f.Phase = d.Phase
	}
	f.Seconds = at.Sub(r.Started).Seconds()
	f.Replay = cmp.Or(f.Replay, r.Replay)
	s.job.Fold(r, Result{Process: w.order.Process, Fault: &f})
	if report.FindRule(f.Cause) == nil {
		r.AddFault(f)
	} else if r.Flag(f) != plan.LevelFail {
		return
	}

	// Only a burn-in's workers are of any use without each other.
	workerLost := f.Kind == report.KindHang || f.Kind == report.KindCrash
	if s.plan.FailFast || workerLost && !s.plan.BurnIn {
		s.stop()
	}
}
