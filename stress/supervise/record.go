package supervise

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hipstress/stress"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/watch"
	"hipstress/stress/workload/catalog"
)

// record is what workers have told, in the form that the report is made from.
type record struct {
	opened  *stress.Opened
	layouts []*stress.Layout
	// tallies is in the order of phase, workload and device.
	tallies []stress.Tally
	latency watch.Latencies
	// untested holds the devices that have an error of their own.
	untested map[int]bool
	// changed is set when the report's sums are out of date.
	changed bool
}

func newReport(p *plan.Plan, o *Options) *report.Report {
	r := &report.Report{
		SchemaVersion: report.SchemaVersion,
		Verdict:       report.Incomplete,
		Version:       o.Version,
		Host:          report.HostName(),
		Scenario:      p.Scenario,
		Seed:          p.Seed,
		Replay:        o.Replay,
		Started:       time.Now(),
		Environment:   environment(os.Environ(), p.Env),
	}
	if p.Inject != "" {
		r.Injection = &report.Injection{Kind: p.Inject}
	}
	if !slices.ContainsFunc(p.Phases, func(p plan.Phase) bool { return p.Duration == 0 }) {
		for i := range p.Phases {
			r.PlannedSeconds += p.Phases[i].Duration.Seconds()
		}
	}
	return r
}

// environment picks the variables that steer a GPU runtime. Reports are passed around, so it leaves out
// all others, and any that may hold a credential.
func environment(process []string, added map[string]string) map[string]string {
	picked := map[string]string{}
	pick := func(name, value string) {
		has := func(test func(s, part string) bool, parts string) bool {
			return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return test(name, part) })
		}
		if has(
			strings.HasPrefix,
			"HIP_ HSA_ ROC_ ROCR_ ROCM_ AMD_ GPU_ DEBUG_CLR_ DEBUG_HIP_ CUDA_ NVIDIA_VISIBLE_DEVICES HIPSTRESS_",
		) &&
			!has(strings.Contains, "KEY TOKEN SECRET PASS CREDENTIAL AUTH") &&
			!strings.Contains(value, "://") {
			picked[name] = value
		}
	}
	for _, entry := range process {
		name, value, _ := strings.Cut(entry, "=")
		pick(name, value)
	}
	for name, value := range added {
		pick(name, value)
	}
	return picked
}

func (s *Supervisor) fold(w *worker, m *stress.Message) {
	r := s.Report
	switch {
	case m.Opened != nil:
		s.open(m.Opened)
	case m.Usage != "":
		s.usage = UsageError(m.Usage)
	case m.Fault != nil:
		s.fault(w, *m.Fault)
	case m.Problem != nil:
		if m.Problem.Device == report.Nowhere {
			m.Problem.Device = w.device()
		}
		s.problem(m.Problem.Device, m.Problem.Text)
	case m.Warning != "":
		r.Warnings = report.AppendNew(r.Warnings, m.Warning)
	case m.Note != "":
		r.Notes = report.AppendNew(r.Notes, m.Note)
	case m.Print != "" && s.options.Print != nil:
		s.options.Print(m.Print)
	case m.Phase != nil:
		for i := range r.Devices {
			if d := &r.Devices[i]; w.drives(d.Index) && !s.dropped[d.Index] {
				d.Phase = s.Plan.Phases[*m.Phase].Name
			}
		}
	case m.Planted != "":
		r.Injection.Fired = true
		r.Injection.Detail = m.Planted
	case m.Thread != nil:
		r.Threads = append(r.Threads, *m.Thread)
	case m.Result != nil && s.options.Result != nil:
		s.options.Result(w.order.Process, m.Result)
	}
	for i := range m.Tallies {
		s.tally(&m.Tallies[i])
	}
	s.latency.Merge(m.Latency)
	s.changed = s.changed || m.Tallies != nil || m.Latency != nil
}

func (s *Supervisor) open(o *stress.Opened) {
	r := s.Report
	s.opened = o
	r.Backend = o.System.Backend
	r.Library = o.System.Library
	r.RuntimeVersion = o.System.RuntimeVersion
	r.DriverVersion = o.System.DriverVersion
	for _, d := range o.Selected {
		r.Devices = append(r.Devices, report.Device{Device: d, Verdict: report.Incomplete})
	}
	if !s.workers[0].order.Probe {
		s.layOut()
	}
	s.notify(func(o *Observer) func(*Supervisor) { return o.Start })
}

// layOut works out what each device has to do, and says at once if one would be left idle.
func (s *Supervisor) layOut() {
	for i := range s.Plan.Phases {
		l, err := stress.NewLayout(s.Plan, i, s.opened.Selected)
		if err != nil {
			s.problem(report.Nowhere, err.Error())
			return
		}
		s.layouts = append(s.layouts, l)
		for _, d := range s.opened.Selected {
			idle := func(part *stress.Part) bool { lanes, _ := l.LanesOn(part, d.Index); return lanes == 0 }
			if !l.SpareDevices && slices.ContainsFunc(l.Mix, idle) {
				s.problem(
					d.Index,
					fmt.Sprintf(
						"left idle, as there are fewer threads than devices; use --threads %d, or choose with --devices",
						len(s.opened.Selected),
					),
				)
			}
		}
	}
}

func (s *Supervisor) fault(w *worker, f report.Fault) {
	r := s.Report
	if f.Device == report.Nowhere {
		f.Device = w.device()
	}
	if f.Device == report.Nowhere && len(r.Devices) == 1 && f.Kind == report.KindCrash {
		f.Device = r.Devices[0].Index
	}
	if d := r.Device(f.Device); d != nil && f.Phase == "" {
		f.Phase = d.Phase
	}
	f.Seconds = time.Since(r.Started).Seconds()
	f.Replay = cmp.Or(f.Replay, r.Replay)
	r.AddFault(f)
	if s.Plan.FailFast || !s.Plan.BurnIn && (f.Threads != nil) {
		s.stop()
	}
}

func (s *Supervisor) problem(device int, text string) {
	if s.untested == nil {
		s.untested = map[int]bool{}
	}
	s.untested[device] = true
	s.Report.Errors = report.AppendNew(s.Report.Errors, s.Report.DeviceLabel(device, ": ")+text)
}

func (s *Supervisor) find(phase int, name string, device int) (int, bool) {
	order := func(name string) int {
		return slices.IndexFunc(s.Plan.Phases[phase].Workloads, func(u plan.Use) bool { return u.Name == name })
	}
	return slices.BinarySearchFunc(s.tallies, 0, func(t stress.Tally, _ int) int {
		return cmp.Or(t.Phase-phase, order(t.Workload)-order(name), t.Device-device)
	})
}

func (s *Supervisor) tally(t *stress.Tally) {
	i, found := s.find(t.Phase, t.Workload, t.Device)
	if !found {
		s.tallies = slices.Insert(s.tallies, i, stress.Tally{})
	}
	w, err := catalog.Find(t.Workload)
	if before := &s.tallies[i]; err == nil && t.Seconds > before.Seconds {
		s.Report.Device(t.Device).Sample(t.Workload, w.Unit+"/s", time.Since(s.Report.Started).Seconds(),
			(t.Amount-before.Amount)/(t.Seconds-before.Seconds))
	}
	s.tallies[i] = *t
}
