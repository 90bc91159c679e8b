package fuzz

import (
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/display"
	"hipstress/stress/report"
)

func (c *campaign) pace() string {
	ops := c.covered.operations()
	if ops == 0 {
		return display.Plural(c.next, "program") + ", of which none passed"
	}
	return fmt.Sprintf(
		"%s, %s, %s operations a second",
		display.Plural(c.next, "program"),
		display.Plural(ops, "operation"),
		display.Count(uint64(float64(ops)/max(c.seconds, 1e-9))),
	)
}

// addFaults reports a group once for each device that had it, and returns the count over all. The shrunk
// program stands for them on the device where it ran, or else on the first.
func (c *campaign) addFaults(g *group) (total uint64) {
	const longestShown = 40
	main := max(slices.IndexFunc(g.sightings, func(f report.Fault) bool { return f.Device == g.Fault.Device }), 0)
	for i, seen := range g.sightings {
		f := report.NewFault(seen.Kind, seen.Title, "the same failure, in other programs")
		if i == main {
			f = g.Fault
			if g.Program.Len() <= longestShown || g.path == "" {
				f.Details = append(f.Details, strings.Split(strings.TrimSpace(g.Program.String()), "\n")...)
			}
		}
		f.Device = seen.Device
		f.Workload = seen.Workload
		f.Count = seen.Count
		f.Seconds = seen.Seconds
		f.Replay = c.report.Replay
		// A failure that needs the programs before it comes again only in the whole search.
		if i == main && g.path != "" && (g.Hits > 0 || g.Tries == 0) {
			f.Replay = c.Replay(g.path)
		}
		c.report.AddFault(f)
		total += f.Count
	}
	return total
}

// conclude finishes the report, with the verdicts.
func (c *campaign) conclude(interrupted bool) {
	r := c.report
	findings := display.NewTable(
		"Findings",
		"title",
		"count",
		"found after",
		"shrunk after",
		"size",
		"reproduction",
		"file",
	)
	for _, g := range c.groups {
		findings.Add(
			g.Fault.Heading(),
			display.Count(c.addFaults(g)),
			display.Seconds(g.first),
			display.Seconds(g.shrunk),
			g.Size(),
			g.Reproduction(),
			g.path,
		)
	}
	r.WallSeconds, r.Workloads = c.elapsed(), []report.Workload{workload(r, c.counts)}
	r.Tables = append([]display.Table{findings}, c.covered.tables()...)
	r.Notes = append(r.Notes, c.pace())
	if len(r.Faults)+len(r.Errors) == 0 && !interrupted {
		switch {
		case r.Injection != nil:
			r.Errors = append(r.Errors, r.Injection.Unnoticed().Error())
		case c.next < uint64(len(r.Devices)):
			r.Errors = append(r.Errors, "a device was left idle, as there were fewer programs than devices")
		}
	}
	r.Verdict = report.Judge(len(r.Faults) > 0, interrupted, len(r.Errors) > 0)
	for i := range r.Devices {
		// A fault may end the search before the device has had a turn, and one of no device may be this one's.
		d := &r.Devices[i]
		untested := len(r.Errors) > 0 || !c.passed[i] || len(r.DeviceFaults(report.Nowhere)) > 0
		d.Verdict = report.Judge(len(r.DeviceFaults(d.Index)) > 0, interrupted, untested)
	}
}
