package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// maxExamples is how many of its findings a group keeps.
const maxExamples = 5

// Group is all findings of one cause about one kind of record. One mistake of a tracer tends to make one group,
// however many records it strikes.
type Group struct {
	Cause Cause  `json:"cause"`
	Check string `json:"check"`
	Title string `json:"title"`
	Count int    `json:"count"`
	// InCommon says what all the records share, which often points to the mistake.
	InCommon []string  `json:"in_common,omitempty"`
	Advice   string    `json:"advice,omitempty"`
	Examples []Finding `json:"examples"`

	check checkID
	kind  trace.Kind
	// names counts the findings by the name of their kernel, function or counter.
	names map[string]int
	// known counts those with an expected record. The rest sums those up: thread and stream are none if they differ.
	known, nodes   int
	thread, stream int32
	first, last    int64
}

var pluralOfKind = [trace.NumKinds]string{
	trace.Kernel: "kernels",
	trace.Copy:   "copies",
	trace.Memset: "memsets",
	trace.Graph:  "graph launches",
	trace.Call:   "API calls",
	trace.Marker: "markers",
}

// groupOf returns the group for a cause and a kind of record, and starts it if need be.
func (o *Outcome) groupOf(cause Cause, kind trace.Kind) *Group {
	for _, g := range o.Groups {
		if g.Cause == cause && g.kind == kind {
			return g
		}
	}
	info := causes[cause]
	g := &Group{
		Cause:  cause,
		Title:  strings.ReplaceAll(info.title, "KINDS", pluralOfKind[kind]),
		Advice: info.advice,
		check:  checkOf(kind, info.check),
		kind:   kind,
		names:  map[string]int{},
	}
	g.Check = checkNames[g.check]
	o.Groups = append(o.Groups, g)
	return g
}

// keepsNext reports whether the group's next finding will be kept, and so needs its text.
func (o *Outcome) keepsNext(g *Group) bool {
	return len(g.Examples) < maxExamples || len(o.Checks[g.check].Findings) < MaxFindings
}

// add counts a finding, and keeps it if there is room.
func (o *Outcome) add(g *Group, f Finding) {
	check := &o.Checks[g.check]
	check.Failed++
	check.Status = Failed
	g.Count++
	if len(check.Findings) < MaxFindings {
		check.Findings = append(check.Findings, f)
	}
	if len(g.Examples) < maxExamples {
		g.Examples = append(g.Examples, f)
	}
}

// addAboutRun adds a finding that is about no record.
func (o *Outcome) addAboutRun(f Finding) { o.add(o.groupOf(f.Cause, trace.Kernel), f) }

// include takes an expected record into the group's summary.
func (g *Group) include(e *expected) {
	if g.known == 0 {
		g.thread = e.thread
		g.stream = e.stream
		g.first = e.start
	}
	g.known++
	if e.kind.OnDevice() && e.is(anyStream) {
		g.nodes++
	}
	if e.thread != g.thread {
		g.thread = none
	}
	if e.stream != g.stream {
		g.stream = none
	}
	g.first = min(g.first, e.start)
	g.last = max(g.last, e.start)
}

// describeGroups says what each group's records have in common, and puts the groups in the order of their checks.
func (c *checker) describeGroups() {
	for _, g := range c.Groups {
		if g.Count > 1 {
			g.InCommon = c.inCommon(g)
		}
	}
	slices.SortStableFunc(c.Groups, func(a, b *Group) int { return cmp.Compare(a.check, b.check) })
}

func (c *checker) inCommon(g *Group) (facts []string) {
	if len(g.names) > 0 {
		facts = append(facts, commonestNames(g.names))
	}
	if g.known < g.Count {
		return facts
	}
	if g.nodes == g.Count {
		facts = append(facts, "all are nodes of graphs")
	}
	if g.thread != none {
		facts = append(facts, fmt.Sprintf("all are of thread %d", c.process.Threads[g.thread].TID))
	}
	if g.stream > 0 {
		facts = append(facts, fmt.Sprintf("all are on the ledger's stream %d", g.stream))
	}
	return append(facts, fmt.Sprintf("their calls lie from %s to %s into the run", span(g.first), span(g.last)))
}

func commonestNames(counts map[string]int) string {
	const shown = 3
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(shown, len(names))] {
		parts = append(parts, fmt.Sprintf("%s of %s", display.Count(counts[name]), display.Clip(name, 60)))
	}
	if len(names) > shown {
		parts = append(parts, "and "+display.Plural(len(names)-shown, "other name"))
	}
	return strings.Join(parts, ", ")
}
