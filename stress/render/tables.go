package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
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
	title := "Wall-clock runtime: " + display.Seconds(r.WallSeconds) + " in total"
	t := display.NewTable(title, "thread", "device", "runtime")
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

func (r *view) deviceTable() display.Table {
	columns := []string{r.DeviceNoun(), "verdict", "faults", "next", "PCI address", "UUID", "name", "partition", "link"}
	t := display.NewTable("Devices", append(columns, "fabric")...)
	for _, d := range r.Devices {
		verdict := string(cmp.Or(d.Verdict, report.Incomplete))
		faults := unlessZero(report.Occurrences(r.faults[d.Index]))
		health := d.KnownHealth()
		next := ""
		if worst := gravest(r.faults[d.Index]); worst != nil {
			next = string(worst.Action)
		}
		t.Add(index(d.Index), verdict, faults, next, d.PCI, d.UUID, d.Name, health.Partition,
			linkLine(&health), health.Fabric.String())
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
	columns := slices.Concat([]string{"cell"}, settings, []string{"verdict", "runtime", "reason"})
	t := display.NewTable("Matrix", columns...)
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
		t.Add(l.Call, display.Count(l.Count),
			display.Seconds(l.P50Seconds), display.Seconds(l.P99Seconds), display.Seconds(l.MaxSeconds))
	}
	return t
}

func unlessZero(n uint64) string {
	if n == 0 {
		return ""
	}
	return display.Count(n)
}
