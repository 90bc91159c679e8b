package check

import (
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
	"hipstress/stress/trace/marker"
)

// findCoverage finds out what the trace must hold, and what it tells of each kind.
func (c *checker) findCoverage() {
	t := c.trace
	for kind := range c.fields {
		c.fields[kind] = ^trace.Fields(0)
	}
	for i := range t.Records {
		r := &t.Records[i]
		c.fields[t.Shapes[r.Shape].Kind] &= t.Tables[r.Table].Fields
	}
	for kind := range trace.NumKinds {
		// What the tracer was asked for and left out altogether is lost, not just unchecked.
		asked := c.process.requested(kind) || t.AlwaysCovers[kind]
		c.covers[kind] = t.Covers[kind] || asked && t.Whole && !t.CannotShow[kind]
		if c.covers[kind] && !t.OnlyKernels() {
			c.process.covered[kind] = true
		}
	}
	c.process.counted = c.process.counted || t.HasCounters
	if t.RuntimeKernels {
		// HIP fills memory with a kernel, and does whichever copies it likes with one.
		c.covers[trace.Memset] = c.covers[trace.Kernel]
		c.covers[trace.Copy] = c.covers[trace.Copy] && c.covers[trace.Kernel]
	}
}

// requestNames holds what [marker.Tracer] calls the kinds that a tracer's environment can ask for.
var requestNames = [trace.NumKinds]string{
	trace.Kernel: marker.Kernels,
	trace.Copy:   marker.Copies,
	trace.Call:   marker.Calls,
}

// requested reports whether the run's environment showed that its tracer was to record that kind.
func (p *process) requested(kind trace.Kind) bool {
	if kind == trace.Marker {
		return p.Markers != ""
	}
	return slices.Contains(p.Requested, requestNames[kind])
}

// checksOfKind lists, for the kinds that have records of their own, the checks that need those records.
var checksOfKind = []struct {
	kind   trace.Kind
	checks []checkID
}{
	{trace.Kernel, []checkID{checkMissing, checkName, checkGeometry, checkDurations, checkResources, checkDispatch}},
	{trace.Copy, []checkID{checkMissing, checkSize}},
	{trace.Memset, []checkID{checkMissing}},
	{trace.Call, []checkID{checkMissing, checkCorrelation}},
}

// listNotCheckable says what the trace cannot show.
func (c *checker) listNotCheckable() {
	var submitted [join + 1]bool
	submitted[trace.Call] = true
	for i := range c.expected {
		submitted[c.expected[i].kind] = true
	}
	clusters := slices.ContainsFunc(c.launches, func(l launch) bool { return l.cluster > 0 })
	for _, k := range checksOfKind {
		switch {
		case !submitted[k.kind]:
		case c.covers[k.kind]:
			c.listLackingFields(k.kind)
		default:
			for _, id := range k.checks {
				c.notCheckable(id, "%s: %s", pluralOfKind[k.kind], c.whyAbsent(k.kind))
			}
		}
	}
	isClusterSize := func(n trace.Counter) bool { return n.Quantity == trace.ClusterSize }
	if clusters && !slices.ContainsFunc(c.trace.Counters, isClusterSize) {
		c.notCheckable(checkGeometry, "cluster sizes: the trace has none")
	}
	if c.serial() {
		c.notCheckable(checkSameRun,
			"the format has no timestamps, so runs of the same work are told apart only by process id")
	}
	if submitted[trace.Graph] {
		c.notCheckable(checkMissing, "the nodes of graphs: each launch is one record%s",
			addOption(c.trace.GraphNodesOption))
	}
	if !c.covers[trace.Marker] {
		c.notCheckable(checkMarkers, "%s", c.whyNoMarkers())
	}
	if len(c.trace.Counters) == 0 {
		c.notCheckable(checkCounters, "the trace has no counter whose true value is known")
	}
	if c.covers[trace.Call] && c.trace.OnlyCalls != nil {
		c.notCheckable(checkMissing, "API calls other than %s: the tool does not record them",
			strings.Join(c.trace.OnlyCalls, ", "))
	}
	if c.covers[trace.Marker] && c.trace.UnnamedMarkers {
		c.notCheckable(checkMarkers, "their names: the file has the function in place of the message, as "+
			"`rocpd convert` writes it; give the database itself")
	}
	if len(c.timed) == 0 {
		c.notCheckable(checkDurations,
			"true durations: no kernel of the run has a known one, as some in the tracer scenario do")
	}
}

func (c *checker) listLackingFields(kind trace.Kind) {
	need := func(field trace.Fields, what string, id checkID) {
		if c.fields[kind]&field == 0 {
			c.notCheckable(id, "%s: the format has no %s for them", pluralOfKind[kind], what)
		}
	}
	if kind.OnDevice() {
		need(trace.HasStream, "stream", checkStream)
		need(trace.HasTime, "timestamps", checkTimestamps)
		need(trace.HasCorrelation, "correlation id", checkCorrelation)
	}
	if kind.OnDevice() && !c.covers[trace.Call] {
		need(trace.HasThread, "thread", checkThread)
	}
	if kind == trace.Kernel {
		need(trace.HasAxes, "grid and block by dimension", checkGeometry)
		need(trace.HasShared, "size of shared memory", checkResources)
		need(trace.HasScratch, "size of scratch memory", checkResources)
		need(trace.HasDispatch, "dispatch id", checkDispatch)
	}
	if kind == trace.Copy {
		need(trace.HasSize, "size", checkSize)
	}
}

// whyAbsent says why a kind of record is not checked.
func (c *checker) whyAbsent(kind trace.Kind) string {
	switch {
	case c.trace.Covers[kind]:
		return display.Join(" ", "HIP does some with kernels, so they need", c.trace.Options[trace.Kernel], "as well")
	case c.trace.OnlyKernels():
		return "the format shows only kernels"
	case c.trace.CannotShow[kind]:
		return "the tool does not record them"
	case c.trace.Whole:
		return "the trace has none" + c.advise(kind)
	default:
		return "their file was not given, or not written" + c.advise(kind)
	}
}

func (c *checker) whyNoMarkers() string {
	if c.process.Markers == "" && !c.trace.CannotShow[trace.Marker] {
		return "the tracer took no markers" + c.advise(trace.Marker)
	}
	return c.whyAbsent(trace.Marker)
}

// advise names the tracer's option that records a kind, as the end of a sentence.
func (c *checker) advise(kind trace.Kind) string { return addOption(c.trace.Options[kind]) }

func addOption(option string) string {
	if option == "" {
		return ""
	}
	return "; add " + option
}
