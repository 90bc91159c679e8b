package report

import (
	"maps"
	"slices"

	"hipstress/hipc"
)

// Merge adds the report of one step to that of the whole run. It takes over no verdict, and leaves the step's
// report as it is.
//
// A step with a name, such as a cell of a matrix, has that name put on its work, faults and findings. The runtimes
// of its single threads are left out, since a matrix may have a million of them.
func Merge(whole, step *Report, name string) {
	m := merger{
		whole:   whole,
		step:    step,
		name:    name,
		offset:  step.Started.Sub(whole.Started).Seconds(),
		indexes: map[int]int{},
	}
	whole.WallSeconds = max(whole.WallSeconds, m.offset+step.WallSeconds)
	m.mergeSetting()
	for i := range step.Devices {
		m.mergeDevice(&step.Devices[i])
	}
	m.mergeFindings()
	m.mergeFaults()
	for i := range step.Workloads {
		m.mergeWorkload(&step.Workloads[i])
	}
	m.mergeLatency()
	for _, route := range step.Routes {
		route.Phase = m.phase(route.Phase)
		route.From = m.index(route.From)
		route.To = m.index(route.To)
		whole.Routes = append(whole.Routes, route)
	}
	for _, t := range step.Tables {
		t.Title = m.named(t.Title)
		whole.Tables = append(whole.Tables, t)
	}
	whole.Benchmarks = append(whole.Benchmarks, step.Benchmarks...)
	if name == "" {
		whole.Threads = append(whole.Threads, step.Threads...)
	}
}

type merger struct {
	whole, step *Report
	name        string
	// offset is the time at which the step began, in seconds since the whole run did.
	offset float64
	// indexes gives, for the index of each of the step's devices, the index that it has in the whole.
	indexes map[int]int
}

func (m *merger) named(text string) string {
	if m.name == "" {
		return text
	}
	return m.name + ": " + text
}

// phase is the name that one of the step's phases has in the whole. An only phase takes the step's name.
func (m *merger) phase(name string) string {
	if m.name != "" && (name == "" || m.step.phaseCount < 2) {
		return m.name
	}
	return m.named(name)
}

// index is the index that one of the step's devices has in the whole.
func (m *merger) index(device int) int {
	if known, ok := m.indexes[device]; ok {
		return known
	}
	return device
}

func (m *merger) peer(device *int) *int {
	if device == nil {
		return nil
	}
	return new(m.index(*device))
}

// mergeSetting takes the runtime from the first step that had one, and keeps the variables that all steps share.
func (m *merger) mergeSetting() {
	whole := m.whole
	step := m.step
	switch {
	case step.Backend == "":
	case whole.Backend == "":
		whole.Backend = step.Backend
		whole.Library = step.Library
		whole.Node = step.Node
		whole.RuntimeVersion = step.RuntimeVersion
		whole.DriverVersion = step.DriverVersion
		whole.Environment = maps.Clone(step.Environment)
	case whole.Backend != step.Backend:
		// With --backend any, a step that hides the GPUs would otherwise pass on the emulator.
		whole.Add(Untested(Nowhere, CauseSetup, "%s", m.named(
			"it ran on the "+step.Backend+" back end and others on "+whole.Backend+"; choose one with --backend")))
	}
	maps.DeleteFunc(whole.Environment, func(name, value string) bool { return step.Environment[name] != value })
	if step.Injection != nil && (whole.Injection == nil || !whole.Injection.Fired) {
		whole.Injection = new(*step.Injection)
	}
}

// SameDevice reports whether two steps mean the same device. A variable such as HIP_VISIBLE_DEVICES can give one
// index to different devices in different steps.
func SameDevice(a, b *hipc.Device) bool { return a.UUID == b.UUID && a.PCI == b.PCI }

// element returns the first element of a list that matches, after appending fresh if none does.
func element[T any](list *[]T, matches func(T) bool, fresh T) *T {
	i := slices.IndexFunc(*list, matches)
	if i < 0 {
		i = len(*list)
		*list = append(*list, fresh)
	}
	return &(*list)[i]
}

func (m *merger) mergeDevice(d *Device) {
	fresh := Device{Device: d.Device, Verdict: Incomplete}
	for m.whole.Device(fresh.Index) != nil {
		fresh.Index++
	}
	into := element(&m.whole.Devices, func(known Device) bool { return SameDevice(&known.Device, &d.Device) }, fresh)
	m.indexes[d.Index] = into.Index
	if into.Index != d.Index {
		m.whole.Add(Note("The cells number the devices differently; go by PCI address or UUID."))
	}
	for _, mark := range d.Phases {
		mark.Name = m.phase(mark.Name)
		mark.Seconds += m.offset
		into.Begin(mark)
	}
	into.Phase = m.phase(d.Phase)
	for _, w := range d.Work {
		w.Phase = m.phase(w.Phase)
		into.Work = append(into.Work, w)
	}
	for _, s := range d.Series {
		for i, value := range s.Values {
			into.Sample(s.Name, s.Unit, m.offset+s.Seconds[i], value)
		}
	}
	if d.Health != nil {
		into.Health = mergeHealth(into.Health, *d.Health)
	}
}

func mergeHealth(earlier *Health, latest Health) *Health {
	if earlier == nil {
		return &latest
	}
	// Readings sum up one step, and so say nothing of the whole. The series remain.
	latest.Readings = nil
	latest.PCIe, latest.Link = worseLink(earlier, &latest)
	latest.Errors = slices.Clone(latest.Errors)
	for _, before := range earlier.Errors {
		fresh := BlockErrors{Block: before.Block, Correctable: before.Correctable, Uncorrectable: before.Uncorrectable}
		block := element(&latest.Errors, func(b BlockErrors) bool { return b.Block == before.Block }, fresh)
		block.NewCorrectable += before.NewCorrectable
		block.NewUncorrectable += before.NewUncorrectable
	}
	latest.Shared = latest.Shared || earlier.Shared
	unavailable := slices.Clone(earlier.Unavailable)
	for _, name := range latest.Unavailable {
		if !slices.Contains(unavailable, name) {
			unavailable = append(unavailable, name)
		}
	}
	latest.Unavailable = unavailable
	return &latest
}

// worseLink returns the figures and the wording of the link that carried less, of those that were not idle.
func worseLink(earlier, latest *Health) (*PCIeLink, string) {
	known := func(l *PCIeLink) bool { return l != nil && !l.Idle }
	before := earlier.PCIe
	if known(before) && (!known(latest.PCIe) || before.Width*before.Speed < latest.PCIe.Width*latest.PCIe.Speed) {
		return before, earlier.Link
	}
	return latest.PCIe, latest.Link
}

func (m *merger) mergeFindings() {
	for _, f := range m.step.Findings {
		f.Device = m.index(f.Device)
		f.Peer = m.peer(f.Peer)
		if f.Severity != SeverityNote { // Most steps have the same notes, and one copy is enough.
			f.Step = m.name
		}
		m.whole.Add(f)
	}
}

func (m *merger) mergeFaults() {
	for _, f := range m.step.Faults {
		f.Device = m.index(f.Device)
		f.Peer = m.peer(f.Peer)
		f.Phase = m.phase(f.Phase)
		f.Repeats = slices.Clone(f.Repeats)
		f.OtherPhases = slices.Clone(f.OtherPhases)
		for i := range f.OtherPhases {
			f.OtherPhases[i].Phase = m.phase(f.OtherPhases[i].Phase)
		}
		f.Seconds += m.offset
		if f.LastSeconds > 0 {
			f.LastSeconds += m.offset
		}
		if f.Kind == KindHealth && f.Cause != "" { // Each step sees the same state of the hardware.
			m.whole.updateFault(f)
		} else {
			m.whole.AddFault(f)
		}
	}
}

// statusOrder has the statuses in the order in which one replaces another where steps disagree.
var statusOrder = []Status{CaseSkipped, CaseNotRun, CasePassed, CaseFailed}

func (m *merger) mergeWorkload(w *Workload) {
	into := element(
		&m.whole.Workloads,
		func(known Workload) bool { return known.Name == w.Name },
		Workload{Name: w.Name},
	)
	into.Add(w.Counts)
	for _, c := range w.Cases {
		fresh := Case{Name: c.Name, Status: c.Status, Mode: c.Mode, Reason: c.Reason}
		total := element(&into.Cases, func(known Case) bool { return known.Name == c.Name }, fresh)
		if c.Status != CaseSkipped && (total.Status == CaseSkipped || c.Mode == Portable) {
			total.Mode = c.Mode
			total.Reason = c.Reason
		}
		if slices.Index(statusOrder, c.Status) > slices.Index(statusOrder, total.Status) {
			total.Status = c.Status
		}
		total.Checks += c.Checks
		total.Failures += c.Failures
	}
}

// mergeLatency keeps each call's worst figures, since percentiles cannot be added.
func (m *merger) mergeLatency() {
	for _, l := range m.step.Latency {
		into := element(
			&m.whole.Latency,
			func(known Latency) bool { return known.Call == l.Call },
			Latency{Call: l.Call},
		)
		if into.Count > 0 && m.name != "" {
			m.whole.Add(Note("Each latency percentile is that of the cell where it was highest."))
		}
		into.Count += l.Count
		into.P50Seconds = max(into.P50Seconds, l.P50Seconds)
		into.P99Seconds = max(into.P99Seconds, l.P99Seconds)
		into.MaxSeconds = max(into.MaxSeconds, l.MaxSeconds)
	}
}
