package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/internal/display"
)

// This file names the GPUs that escape the comparison, so that none passes it only for want of a standard.

// findOddGroups warns of GPUs that an unusual set-up keeps apart from most of their kind.
func (f *Fleet) findOddGroups() {
	largest := map[[2]string]*Group{}
	for _, g := range f.Groups {
		product := [2]string{g.Scenario, g.members[0].device.Name}
		usual := cmp.Or(largest[product], g)
		largest[product] = usual
		g.oddity = g.difference(usual, "most have")
		// Two sizeable sets of power limits or partitions are likely to be meant.
		if g != usual && (g.Model == usual.Model || 3*g.Size <= usual.Size) {
			f.addUncompared(g, Warning, func(*member) string { return g.oddity })
		}
	}
}

// difference gives the first way in which g differs from another group of its scenario, or "".
func (g *Group) difference(other *Group, theyHave string) string {
	differs := func(name, own, theirs string) string {
		return fmt.Sprintf("%s is %q, where %s %q", name, own, theyHave, theirs)
	}
	if g.Model != other.Model {
		return differs("the set-up", g.Model, other.Model)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(g.Settings)), maps.Keys(other.Settings))
	slices.Sort(names)
	for _, name := range names {
		if g.Settings[name] != other.Settings[name] {
			return differs(name, g.Settings[name], other.Settings[name])
		}
	}
	if g.Version != other.Version {
		return differs("the version of hipstress", g.Version, other.Version)
	}
	return ""
}

// findUnmatched lists the GPUs of a group for which the baseline had no rate.
func (f *Fleet) findUnmatched(g *Group, baseline *Fleet) {
	message := "the baseline has no rate for this model, scenario and load"
	alike := slices.IndexFunc(
		baseline.Groups,
		func(b *Group) bool { return b.Scenario == g.Scenario && b.Model == g.Model },
	)
	if alike >= 0 && baseline.match(g) == nil {
		message = g.difference(baseline.Groups[alike], "the baseline has")
	}
	f.addUncompared(g, Gap, func(gpu *member) string {
		switch {
		case gpu.inBaseline:
			return ""
		case gpu.device.Shared():
			return "another process used it, so it cannot be held to the baseline"
		}
		return message
	})
}

// addUncompared adds what why has to say of each GPU, unless the GPU has been set apart already. Neighbours in one
// run share a finding.
func (f *Fleet) addUncompared(g *Group, severity Severity, why func(*member) string) {
	var members []*member
	for _, gpu := range g.members {
		if why(gpu) != "" && !f.setApart[gpu.id] {
			f.setApart[gpu.id] = true
			members = append(members, gpu)
		}
	}
	for len(members) > 0 {
		gpu := members[0]
		message := why(gpu)
		n := 1
		for n < len(members) && members[n].run.Report == gpu.run.Report && why(members[n]) == message {
			n++
		}
		members = members[n:]
		if n == 1 {
			f.add(gpu.run.finding(Uncompared, severity, gpu.device, message))
		} else {
			f.add(gpu.run.finding(Uncompared, severity, nil, display.Plural(n, "GPU")+": "+message))
		}
	}
}

// findSlowMajority looks for a sizeable minority that is well ahead of the median in a firm rate. No fault
// makes a GPU faster, so the median itself is then in doubt, and only a baseline can settle it.
func (f *Fleet) findSlowMajority(g *Group, limits Limits) {
	for _, m := range g.Measures {
		// How workloads share a GPU varies, so only one that ran alone will do.
		ranAlone := slices.ContainsFunc(m.samples, func(s sample) bool { return s.firm() && len(s.mix) == 1 })
		if m.Baseline > 0 || 2*m.Outliers >= m.Count || !ranAlone {
			continue
		}
		nearMedian := func(rate float64) bool { return m.Median >= rate*(1-limits.SlowPercent/100) }
		ahead := slices.DeleteFunc(slices.Clone(m.votes), nearMedian)
		if 8*len(ahead) <= m.Count {
			continue
		}
		best := slices.MaxFunc(m.samples, func(a, b sample) int { return cmp.Compare(a.value, b.value) })
		median := display.Quantity(m.Median, m.Unit)
		reached := display.Quantity(slices.Min(ahead), m.Unit)
		message := fmt.Sprintf("most GPUs may be slow: %s has a median of %s, but %d of %d reach %s or more, "+
			"such as GPU %d of %s; give --baseline with a good node's report",
			m.Name, median, len(ahead), m.Count, reached, best.device.Index, best.run.Host)
		f.add(nodeFinding(Uncompared, "", message))
		return
	}
}
