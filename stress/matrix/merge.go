package matrix

import (
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/report"
)

// header starts the report of the whole from that of its first cell.
func header(first *report.Report, replay string) *report.Report {
	return &report.Report{
		SchemaVersion: first.SchemaVersion, Verdict: report.Pass, Version: first.Version, Host: first.Host,
		Scenario: first.Scenario, Seed: first.Seed, Replay: replay, Started: first.Started,
		Environment: maps.Clone(first.Environment),
	}
}

// add folds a cell's report into the sum. It leaves out the runtimes of single threads.
func add(sum, r *report.Report, c *Cell) {
	offset := r.Started.Sub(sum.Started).Seconds()
	sum.WallSeconds = max(sum.WallSeconds, offset+r.WallSeconds)
	if sum.Backend == "" {
		sum.Backend = r.Backend
		sum.Library = r.Library
		sum.RuntimeVersion = r.RuntimeVersion
		sum.DriverVersion = r.DriverVersion
	} else if r.Backend != "" && r.Backend != sum.Backend {
		// With --backend any, a cell that hides the GPUs would pass on the emulator.
		sum.Verdict = report.Worse(sum.Verdict, report.Error)
		sum.Errors = append(
			sum.Errors,
			fmt.Sprintf(
				"%s ran on the %s back end and others on %s; choose one with --backend",
				c.Name,
				r.Backend,
				sum.Backend,
			),
		)
	}
	maps.DeleteFunc(sum.Environment, func(name, value string) bool { return r.Environment[name] != value })
	if sum.Injection == nil || !sum.Injection.Fired && r.Injection != nil {
		sum.Injection = r.Injection
	}
	for _, line := range r.Errors {
		sum.Errors = report.AppendNew(sum.Errors, c.Name+": "+line)
	}
	for _, line := range r.Warnings {
		sum.Warnings = report.AppendNew(sum.Warnings, c.Name+": "+line)
	}
	sum.Notes = report.AppendNew(sum.Notes, r.Notes...)

	phase := func(name string) string {
		if name == "" || len(c.Plan.Phases) < 2 {
			return c.Name
		}
		return c.Name + ": " + name
	}
	index := map[int]int{report.Nowhere: report.Nowhere}
	for i := range r.Devices {
		index[r.Devices[i].Index] = addDevice(sum, &r.Devices[i], offset, phase)
	}
	for _, f := range r.Faults {
		if known, ok := index[f.Device]; ok {
			f.Device = known
		}
		f.Phase = phase(f.Phase)
		f.Seconds = offset + f.Seconds
		if f.LastSeconds > 0 {
			f.LastSeconds += offset
		}
		sum.AddFault(f)
	}
	for _, w := range r.Workloads {
		addWorkload(sum, w)
	}
	addLatency(sum, r.Latency)
	for _, t := range r.Tables {
		t.Title = c.Name + ": " + t.Title
		sum.Tables = append(sum.Tables, t)
	}
}

// element returns the first element that matches, after appending fresh if none does.
func element[T any](list *[]T, matches func(T) bool, fresh T) *T {
	i := slices.IndexFunc(*list, matches)
	if i < 0 {
		i = len(*list)
		*list = append(*list, fresh)
	}
	return &(*list)[i]
}

// addDevice returns the index that the device has in the sum. A variable such as HIP_VISIBLE_DEVICES can
// give one index to different devices in different cells, and a fault must stay with the right one.
func addDevice(sum *report.Report, d *report.Device, offset float64, phase func(string) string) int {
	fresh := report.Device{Device: d.Device, Verdict: report.Pass}
	for sum.Device(fresh.Index) != nil {
		fresh.Index++
	}
	into := element(&sum.Devices, func(o report.Device) bool { return o.UUID == d.UUID && o.PCI == d.PCI }, fresh)
	if into.Index != d.Index {
		sum.Notes = report.AppendNew(sum.Notes, "The cells number the devices differently; go by PCI address or UUID.")
	}
	into.Verdict = report.Worse(into.Verdict, d.Verdict)
	into.Phase = phase(d.Phase)
	into.Progress = d.Progress
	for _, w := range d.Work {
		w.Phase = phase(w.Phase)
		into.Work = append(into.Work, w)
	}
	for _, s := range d.Series {
		for i, value := range s.Values {
			into.Sample(s.Name, s.Unit, offset+s.Seconds[i], value)
		}
	}
	if d.Health != nil {
		health := *d.Health
		if into.Health != nil {
			// These sum up one cell, and so say nothing of the whole. The series remain.
			health.Readings = nil
			health.Unavailable = report.AppendNew(into.Health.Unavailable, health.Unavailable...)
		}
		into.Health = &health
	}
	return into.Index
}

func addWorkload(sum *report.Report, w report.Workload) {
	into := element(
		&sum.Workloads,
		func(o report.Workload) bool { return o.Name == w.Name },
		report.Workload{Name: w.Name},
	)
	into.Add(w.Counts)
	order := []report.Status{report.CaseSkipped, report.CaseNotRun, report.CasePassed, report.CaseFailed}
	for _, c := range w.Cases {
		fresh := report.Case{Name: c.Name, Status: c.Status, Mode: c.Mode, Reason: c.Reason}
		total := element(&into.Cases, func(o report.Case) bool { return o.Name == c.Name }, fresh)
		if c.Status != report.CaseSkipped && (total.Status == report.CaseSkipped || c.Mode == report.Portable) {
			total.Mode = c.Mode
			total.Reason = c.Reason
		}
		if slices.Index(order, c.Status) > slices.Index(order, total.Status) {
			total.Status = c.Status
		}
		total.Checks += c.Checks
		total.Failures += c.Failures
	}
}

// addLatency keeps each call's worst figures, since percentiles cannot be added.
func addLatency(sum *report.Report, calls []report.Latency) {
	for _, l := range calls {
		into := element(
			&sum.Latency,
			func(o report.Latency) bool { return o.Call == l.Call },
			report.Latency{Call: l.Call},
		)
		if into.Count > 0 {
			sum.Notes = report.AppendNew(sum.Notes, "Each latency percentile is that of the cell where it was highest.")
		}
		into.Count += l.Count
		into.P50Seconds = max(into.P50Seconds, l.P50Seconds)
		into.P99Seconds = max(into.P99Seconds, l.P99Seconds)
		into.MaxSeconds = max(into.MaxSeconds, l.MaxSeconds)
	}
}
