package check

import (
	"fmt"

	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// Finding is one difference between a trace and the ledger.
type Finding struct {
	Cause Cause `json:"cause"`
	// Record says where the record is, if there is one. Other is a second record that the difference involves.
	Record string `json:"record,omitempty"`
	Other  string `json:"other_record,omitempty"`
	// Call is the order of the ledger's call, if there is one.
	Call    int    `json:"call,omitempty"`
	Message string `json:"message"`
}

func newFinding(cause Cause, format string, args ...any) Finding {
	return Finding{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func (f Finding) String() string {
	if f.Record == "" {
		return f.Message
	}
	return f.Record + ": " + f.Message
}

// subject is what a finding is about: an expected record, a record of the trace, or both.
type subject struct {
	kind     trace.Kind
	expected *expected
	// record and other are indexes of the trace's records, or none.
	record, other int32
	// name, if set, is what to count the finding under in its group, in place of the record's name.
	name string
}

// about returns the subject for an expected record and the record that it is paired with.
func about(e *expected) subject {
	return subject{kind: e.kind, expected: e, record: e.record, other: none}
}

// aboutRecord returns the subject for a record that stands for nothing.
func (c *checker) aboutRecord(record int32) subject {
	return subject{kind: c.shapeOfRecord(record).Kind, record: record, other: none}
}

// aboutTrace returns the subject for what is wrong with no one record.
func aboutTrace() subject { return subject{kind: trace.Kernel, record: none, other: none} }

// and adds a second record.
func (s subject) and(other int32) subject {
	s.other = other
	return s
}

// checkOf returns the check that a comparison belongs to. All comparisons of markers go under one.
func checkOf(kind trace.Kind, id checkID) checkID {
	if kind == trace.Marker {
		return checkMarkers
	}
	return id
}

// count counts one comparison of a record of that kind. If it finds a difference, report follows.
func (c *checker) count(kind trace.Kind, id checkID) { c.Checks[checkOf(kind, id)].Checked++ }

// report adds a finding.
func (c *checker) report(cause Cause, s subject, format string, args ...any) {
	g := c.groupOf(cause, s.kind)
	m := mark{group: g, finding: none, record: s.record}
	if kept := len(c.Checks[g.check].Findings); kept < MaxFindings {
		m.finding = int32(kept)
	}
	if s.expected != nil {
		g.include(s.expected)
		m.order = s.expected.order
		m.at = s.expected.start
	}
	c.marks = append(c.marks, m)
	if name := c.nameOf(s); name != "" {
		g.names[name]++
	}
	var f Finding
	if c.keepsNext(g) {
		f = c.describeFinding(cause, s, format, args...)
	}
	c.add(g, f)
}

func (c *checker) nameOf(s subject) string {
	switch {
	case s.name != "":
		return s.name
	case s.expected != nil:
		return c.trace.Shapes[s.expected.shape].Name
	case s.record != none:
		return c.shapeOfRecord(s.record).Name
	default:
		return ""
	}
}

func (c *checker) describeFinding(cause Cause, s subject, format string, args ...any) Finding {
	f := newFinding(cause, format, args...)
	if s.expected != nil {
		f.Call = int(s.expected.order)
	}
	if s.record != none {
		f.Record = c.locate(s.record)
	}
	if s.other != none {
		f.Other = c.locate(s.other)
	}
	if s.expected != nil && s.record != none {
		f.Message += "; it stands for " + c.describe(s.expected)
	}
	return f
}

func (c *checker) notCheckable(id checkID, format string, args ...any) {
	c.Checks[id].addNotCheckable(fmt.Sprintf(format, args...))
}

func (c *checker) locate(record int32) string { return c.trace.Locate(&c.trace.Records[record]) }

func (c *checker) describe(e *expected) string {
	what := fmt.Sprintf("%s on thread %d", describeShape(c.trace.Shapes[e.shape]), c.process.Threads[e.thread].TID)
	switch {
	case e.kind == trace.Marker:
		return fmt.Sprintf("%s, %s into the run", what, span(e.start))
	case e.stream == 0:
		return fmt.Sprintf("call %d of the ledger: %s", e.order, what)
	default:
		return fmt.Sprintf("call %d of the ledger: %s, device %d, stream %d", e.order, what, e.device, e.stream)
	}
}

func describeShape(s trace.Shape) string {
	named := display.Join(" ", s.Kind.String(), s.Name)
	switch {
	case s.ByRuntime:
		return s.Kind.String() + " by the runtime's own means"
	case s.Kind == trace.Marker:
		return fmt.Sprintf("marker %q", s.Name)
	case s.Block != [3]uint32{}:
		return named + " with " + describeGeometry(s)
	case s.Bytes > 0:
		return named + " of " + display.Plural(s.Bytes, "byte")
	default:
		return named
	}
}

func describeGeometry(s trace.Shape) string {
	extent := func(v [3]uint32) string { return fmt.Sprintf("%dx%dx%d", v[0], v[1], v[2]) }
	return "grid " + extent(s.Grid) + " and block " + extent(s.Block)
}
