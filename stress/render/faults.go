package render

import (
	"cmp"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// This file lays out faults.

// threadStates lists the threads at a hang or a crash, the stuck ones first.
func threadStates(f *report.Fault) display.Table {
	t := display.NewTable("",
		"thread", "device", "stream", "state", "no progress for", "current call", "last kernel finished", "note")
	add := func(stuck bool, state string) {
		for _, s := range f.Threads {
			if s.Stuck == stuck {
				thread := cmp.Or(index(s.Thread), "main")
				t.Add(
					thread,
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
	add(true, "stuck")
	add(false, "")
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
	type class struct {
		device int
		kind   report.Kind
		title  string
	}
	chosen := make([]bool, len(r.Faults))
	limit := maxFaultsInFull
	for _, classOf := range []func(*report.Fault) class{
		func(f *report.Fault) class { return class{kind: f.Kind} },
		func(f *report.Fault) class { return class{device: f.Device} },
		func(f *report.Fault) class { return class{f.Device, f.Kind, f.Title} },
	} {
		seen := map[class]bool{}
		for i := range r.Faults {
			key := classOf(&r.Faults[i])
			if !seen[key] && !chosen[i] && limit > 0 {
				chosen[i] = true
				limit--
			}
			seen[key] = true
		}
	}
	rest = display.NewTable("Further faults", "device", "thread", "stream", "workload", "case", "times", "fault")
	for i := range r.Faults {
		f := &r.Faults[i]
		if chosen[i] {
			full = append(full, f)
			continue
		}
		times := display.Count(f.Occurrences())
		rest.Add(index(f.Device), index(f.Thread), index(f.Stream), f.Workload, f.Case, times, f.Heading())
	}
	return full, rest
}
