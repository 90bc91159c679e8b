package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/stress/display"
	"hipstress/stress/report"
)

// This file lays the record out as tables, once for text and HTML. Renderers drop empty columns.

func workloadTable(w *report.Workload) display.Table {
	counts := []string{display.Plural(w.Iterations, "iteration"), display.Plural(w.Launches, "launch")}
	if w.BytesCopied > 0 {
		counts = append(counts, display.Bytes(w.BytesCopied)+" copied")
	}
	counts = append(counts, display.Bytes(w.BytesVerified)+" verified")
	t := display.NewTable(w.Name+": "+strings.Join(counts, ", "), "case", "status", "mode", "checks", "wrong")
	for _, c := range w.Cases {
		mode := string(c.Mode)
		if c.Status == report.CaseSkipped {
			mode = ""
		}
		if c.Reason != "" {
			mode = display.Join(" ", mode, t.Footnote(c.Reason))
		}
		t.Add(c.Name, string(c.Status), mode, display.Count(c.Checks), unlessZero(c.Failures))
	}
	return t
}

// threadTable sums each thread's time over the phases.
func (r *view) threadTable() display.Table {
	type key struct{ thread, device int }
	seconds := map[key]float64{}
	phases := map[string]bool{}
	for _, t := range r.Threads {
		seconds[key{t.Index, t.Device}] += t.Seconds
		phases[t.Phase] = true
	}
	t := display.NewTable(
		"Wall-clock runtime: "+display.Seconds(r.WallSeconds)+" in total",
		"thread",
		"device",
		"runtime",
	)
	if len(phases) > 1 {
		t.Title += fmt.Sprintf(", over %d phases", len(phases))
	}
	inOrder := func(a, b key) int { return cmp.Or(a.thread-b.thread, a.device-b.device) }
	for _, k := range slices.SortedFunc(maps.Keys(seconds), inOrder) {
		t.Add(index(k.thread), index(k.device), display.Seconds(seconds[k]))
	}
	if len(t.Rows) > 8 {
		return t.Fold(min((len(t.Rows)+7)/8, 4))
	}
	return t
}

// figure is one quantity as each device gave it.
type figure struct {
	labels  []string
	unit    string
	devices []int
	values  []float64
}

// figures gathers quantities in the order in which they first come.
type figures struct {
	list  []*figure
	byKey map[string]*figure
}

func (fs *figures) add(device int, value float64, unit string, labels ...string) {
	key := strings.Join(labels, "\x00") + "\x00" + unit
	f := fs.byKey[key]
	if f == nil {
		if fs.byKey == nil {
			fs.byKey = map[string]*figure{}
		}
		f = &figure{labels: labels, unit: unit}
		fs.byKey[key] = f
		fs.list = append(fs.list, f)
	}
	f.devices = append(f.devices, device)
	f.values = append(f.values, value)
}

// maxDeviceColumns is the most devices that get a column each in text.
const maxDeviceColumns = 4

// figureTable has a row for each figure. It has a column for each device if there are at most
// deviceColumns of them, and otherwise the range and the devices at its ends.
func (r *view) figureTable(title string, fs figures, deviceColumns int, labels ...string) display.Table {
	t := display.NewTable(title, labels...)
	if len(r.Devices) > deviceColumns {
		t.Columns = append(t.Columns, "lowest", "on", "highest", "on")
		for _, f := range fs.list {
			low := slices.Min(f.values)
			high := slices.Max(f.values)
			end := func(v float64) []string {
				if low == high && len(f.values) == len(r.Devices) {
					return []string{display.Quantity(v, f.unit), "all"}
				}
				return []string{
					display.Quantity(v, f.unit),
					r.DeviceNoun() + " " + index(f.devices[max(slices.Index(f.values, v), 0)]),
				}
			}
			t.Add(slices.Concat(f.labels, end(low), end(high))...)
		}
		return t
	}
	for _, d := range r.Devices {
		t.Columns = append(t.Columns, r.DeviceNoun()+" "+index(d.Index))
	}
	for _, f := range fs.list {
		row := slices.Clone(f.labels)
		for _, d := range r.Devices {
			cell := "-"
			if i := slices.Index(f.devices, d.Index); i >= 0 {
				cell = display.Quantity(f.values[i], f.unit)
			}
			row = append(row, cell)
		}
		t.Add(row...)
	}
	return t
}

// workTable gives each workload's rate and findings in each phase.
func (r *view) workTable(deviceColumns int) display.Table {
	var fs figures
	phases := map[string]bool{}
	for _, d := range r.Devices {
		for _, w := range d.Work {
			phases[w.Phase] = true
			if w.Rate() > 0 {
				fs.add(d.Index, w.Rate(), w.Unit+"/s", w.Phase, w.Workload, "")
			}
			for _, m := range w.Metrics {
				fs.add(d.Index, m.Value, m.Unit, w.Phase, w.Workload, m.Name)
			}
		}
	}
	// A finding that every phase repeats, such as the memory tested, is shown once.
	told := map[string]bool{}
	fs.list = slices.DeleteFunc(fs.list, func(f *figure) bool {
		key := fmt.Sprint(f.labels[1:], f.devices)
		for _, v := range f.values {
			key += " " + display.Quantity(v, f.unit)
		}
		repeated := told[key] && f.labels[2] != ""
		told[key] = true
		return repeated
	})
	if len(phases) == 1 {
		for _, f := range fs.list {
			f.labels[0] = ""
		}
	}
	return r.figureTable("Throughput", fs, deviceColumns, "phase", "workload", "figure")
}

func (r *view) healthTable(deviceColumns int) display.Table {
	var fs figures
	for _, d := range r.Devices {
		h := d.KnownHealth()
		for _, m := range h.Readings {
			fs.add(d.Index, m.Value, m.Unit, m.Name)
		}
		if h.PowerLimitWatts > 0 {
			fs.add(d.Index, h.PowerLimitWatts, "W", "power limit")
		}
		if h.MaxTempCelsius > 0 {
			fs.add(d.Index, h.MaxTempCelsius, "C", "temperature limit")
		}
	}
	return r.figureTable("Health", fs, deviceColumns, "reading")
}

func (r *view) deviceTable() display.Table {
	t := display.NewTable(
		"Devices",
		r.DeviceNoun(),
		"verdict",
		"faults",
		"PCI address",
		"UUID",
		"name",
		"partition",
		"link",
	)
	for _, d := range r.Devices {
		faults := report.Occurrences(r.faults[d.Index])
		t.Add(
			index(d.Index),
			string(cmp.Or(d.Verdict, report.Incomplete)),
			unlessZero(faults),
			d.PCI,
			d.UUID,
			d.Name,
			d.KnownHealth().Partition,
			d.KnownHealth().Link,
		)
	}
	return t
}

func (r *view) matrixTable() display.Table {
	var settings []string
	for _, c := range r.Matrix {
		settings = slices.AppendSeq(settings, maps.Keys(c.Settings))
	}
	slices.Sort(settings)
	settings = slices.Compact(settings)
	t := display.NewTable(
		"Matrix",
		slices.Concat([]string{"cell"}, settings, []string{"verdict", "runtime", "reason"})...)
	for i, c := range r.Matrix {
		row := []string{c.Name}
		if len(c.Settings) > 0 && strings.Contains(c.Name, "=") {
			row[0] = index(i + 1) // The name would only repeat the settings.
		}
		for _, name := range settings {
			row = append(row, c.Settings[name])
		}
		t.Add(append(row, string(cmp.Or(c.Verdict, report.Incomplete)), display.Seconds(c.WallSeconds), c.Reason)...)
	}
	return t
}

func (r *view) latencyTable() display.Table {
	t := display.NewTable("Latency of runtime calls", "call", "count", "p50", "p99", "max")
	for _, l := range r.Latency {
		t.Add(
			l.Call,
			display.Count(l.Count),
			display.Seconds(l.P50Seconds),
			display.Seconds(l.P99Seconds),
			display.Seconds(l.MaxSeconds),
		)
	}
	return t
}

// threadStates lists the threads at a hang or a crash, the stuck ones first.
func threadStates(f *report.Fault) display.Table {
	t := display.NewTable(
		"",
		"thread",
		"device",
		"stream",
		"state",
		"no progress for",
		"current call",
		"last kernel finished",
		"note",
	)
	for _, stuck := range []bool{true, false} {
		for _, s := range f.Threads {
			if s.Stuck == stuck {
				state := map[bool]string{true: "stuck"}[stuck]
				t.Add(
					cmp.Or(index(s.Thread), "main"),
					index(s.Device),
					index(s.Stream),
					state,
					display.Seconds(s.Seconds),
					s.Call,
					s.LastKernel,
					s.Note,
				)
			}
		}
	}
	return t
}

// Bounds on what text and the page show of a flood.
const (
	maxFaultsInFull  = 8
	maxFaultsInBrief = 15
)

// splitFaults picks the faults to show in full: the first of each kind, then of each device, then of each
// title on a device. It lists the rest in a table.
func (r *view) splitFaults() (full []*report.Fault, rest display.Table) {
	type sort struct {
		device int
		kind   report.Kind
		title  string
	}
	chosen := make([]bool, len(r.Faults))
	limit := maxFaultsInFull
	for _, sortOf := range []func(*report.Fault) sort{
		func(f *report.Fault) sort { return sort{kind: f.Kind} },
		func(f *report.Fault) sort { return sort{device: f.Device} },
		func(f *report.Fault) sort { return sort{f.Device, f.Kind, f.Title} },
	} {
		seen := map[sort]bool{}
		for i := range r.Faults {
			s := sortOf(&r.Faults[i])
			if !seen[s] && !chosen[i] && limit > 0 {
				chosen[i] = true
				limit--
			}
			seen[s] = true
		}
	}
	rest = display.NewTable("Further faults", "device", "thread", "stream", "workload", "case", "times", "fault")
	for i := range r.Faults {
		if f := &r.Faults[i]; chosen[i] {
			full = append(full, f)
		} else {
			rest.Add(
				index(f.Device),
				index(f.Thread),
				index(f.Stream),
				f.Workload,
				f.Case,
				display.Count(f.Occurrences()),
				f.Heading(),
			)
		}
	}
	return full, rest
}

func unlessZero(n uint64) string {
	if n == 0 {
		return ""
	}
	return display.Count(n)
}
