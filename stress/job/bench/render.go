package bench

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// A scale is a unit that is so many of a rate's own.
type scale struct {
	unit string
	by   float64
}

// rates are the amounts of a [workload.Work] in a second, with their units in tables and in Go's format.
var rates = []struct {
	name, unit   string
	table, stats scale
	of           func(*workload.Work) uint64
}{
	{"bytes", "B/s", scale{"GB/s", 1e9}, scale{"MB/s", 1e6}, func(w *workload.Work) uint64 { return w.Bytes }},
	{
		"items",
		"items/s",
		scale{"G items/s", 1e9},
		scale{"items/s", 1},
		func(w *workload.Work) uint64 { return w.Items },
	},
	{"flop", "FLOP/s", scale{"GFLOP/s", 1e9}, scale{"FLOP/s", 1}, func(w *workload.Work) uint64 { return w.FLOP }},
	{
		"operations",
		"OP/s",
		scale{"GOP/s", 1e9},
		scale{"OP/s", 1},
		func(w *workload.Work) uint64 { return w.Operations },
	},
	{
		"launches",
		"launches/s",
		scale{"k launches/s", 1e3},
		scale{"launches/s", 1},
		func(w *workload.Work) uint64 { return w.Launches },
	},
}

// tables returns one table for each workload that a device has run. The ceilings come first.
func tables(r *report.Report, device int) []display.Table {
	var names []string
	groups := map[string][]*report.Benchmark{}
	for i := range r.Benchmarks {
		if b := &r.Benchmarks[i]; b.Device == device {
			if groups[b.Workload] == nil {
				names = append(names, b.Workload)
			}
			groups[b.Workload] = append(groups[b.Workload], b)
		}
	}
	var all []display.Table
	for _, name := range names {
		t := table(groups[name], r.Emulated())
		if len(r.Devices) > 1 {
			t.Title = r.DeviceLabel(device, ": ") + t.Title
		}
		all = append(all, t)
		if name == catalog.Ceilings.Name {
			all = slices.Insert(all[:len(all)-1], 0, t)
		}
	}
	return all
}

func table(group []*report.Benchmark, emulated bool) display.Table {
	t := display.NewTable(group[0].Workload, "case", "status", "time", "spread")
	if size := group[0].Size; size > 0 {
		t.Title += ", " + display.Plural(size, "element")
	}
	for _, r := range rates {
		t.Columns = append(t.Columns, r.table.unit)
	}
	t.Columns = append(t.Columns, "share", "of ceiling", "speed-up", "against", "note")
	// A case's variants stand together.
	byCase := slices.Clone(group)
	first := func(b *report.Benchmark) int {
		return slices.IndexFunc(group, func(o *report.Benchmark) bool { return o.Case == b.Case })
	}
	slices.SortStableFunc(byCase, func(a, b *report.Benchmark) int { return first(a) - first(b) })

	for _, b := range byCase {
		row := []string{name("", b.Case, b.Variant), string(b.Status), "", ""}
		if row[0] == "" {
			row[0] = "all cases"
		}
		if b.Status == report.CasePassed {
			row[2] = display.Seconds(b.Seconds)
			row[3] = fmt.Sprintf("%.1f%%", 100*b.Spread)
		}
		for _, r := range rates {
			value := rateOf(b.Rates, r.name) / r.table.by
			row = append(row, when(value > 0, display.Quantity(value, "")))
		}
		// On the emulator every case is portable, as the report's head says.
		note := ""
		if skipped := b.Status == report.CaseSkipped; b.Reason != "" && (!emulated || skipped) {
			note = when(!skipped, string(b.Mode)+" ") + t.Footnote(b.Reason)
		}
		t.Add(append(row,
			when(b.Share > 0, fmt.Sprintf("%.1f%%", 100*b.Share)), when(b.Share > 0, b.Ceiling),
			when(b.Speedup > 0, fmt.Sprintf("%.2fx", b.Speedup)), b.Against, note,
		)...)
	}
	return t
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// WriteGo writes every trial in Go's benchmark format, which benchstat reads.
func WriteGo(w io.Writer, r *report.Report) error {
	out := bufio.NewWriter(w)
	line := func(format string, args ...any) { _, _ = fmt.Fprintln(out, display.Line(fmt.Sprintf(format, args...))) }
	// Benchstat compares only results whose "key: value" lines agree, so what a user would vary is in a comment.
	line("# %s", display.Join(
		", ",
		"hipstress "+r.Version,
		"backend "+r.Backend,
		when(
			r.RuntimeVersion != "",
			"runtime "+r.RuntimeVersion,
		),
		when(r.DriverVersion != "", "driver "+r.DriverVersion),
	))
	for _, rate := range rates {
		line("Unit %s better=higher", rate.stats.unit)
	}
	for _, d := range r.Devices {
		line("gpu: %s", d.Name)
		if len(r.Devices) > 1 {
			line("device: %d", d.Index)
		}
		for i := range r.Benchmarks {
			b := &r.Benchmarks[i]
			for _, t := range b.Trials {
				if b.Device == d.Index {
					line("%s %d %.1f ns/op%s", goName(b), t.Runs, t.Seconds*1e9, goRates(t.Rates))
				}
			}
		}
	}
	line("# %s", r.Summary())
	return out.Flush()
}

func goName(b *report.Benchmark) string {
	head := "Benchmark"
	for word := range strings.SplitSeq(b.Workload, "-") {
		head += strings.ToUpper(word[:1]) + word[1:]
	}
	return display.Join("/", head, b.Case, b.Variant, when(b.Size > 0, fmt.Sprint("size=", b.Size)))
}

func goRates(values []report.Metric) (text string) {
	for _, r := range rates {
		if value := rateOf(values, r.name); value > 0 {
			text += fmt.Sprintf(" %.2f %s", value/r.stats.by, r.stats.unit)
		}
	}
	return text
}
