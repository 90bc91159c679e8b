package check

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"hipstress/stress/trace"
	"hipstress/stress/trace/timeline"
)

// drawing is what is kept of a check for the timeline.
type drawing struct {
	trace   *trace.Trace
	process *process
	clock   clock
	// calls gives, for each record, the order and the start of the ledger's call that it stands for.
	calls []drawnCall
	marks []mark
}

type drawnCall struct {
	order int32
	start int64
}

// mark is a finding in a few bytes, so that all of them can be kept.
type mark struct {
	group *Group
	// finding is its place among the kept findings of its check, or none.
	finding int32
	// order is the ledger's call, or zero, and at is its time.
	order, record int32
	at            int64
}

func (c *checker) keepDrawing() {
	calls := make([]drawnCall, len(c.trace.Records))
	for e := range c.paired {
		calls[e.record] = drawnCall{e.order, e.start}
	}
	c.drawing = &drawing{c.trace, c.process, c.clock, calls, c.marks}
}

// WriteTimeline writes the ledger, each trace beside it on the ledger's clock, and a mark for each finding.
func WriteTimeline(w io.Writer, r *Result) error {
	out := timeline.NewWriter(w, r.ledger)
	for _, p := range r.ledger {
		drawn := out.AddLedger(p)
		for _, o := range r.Traces {
			if o.drawing != nil && o.drawing.process.Process == p {
				records := o.drawRecords(out, drawn.Shift)
				o.drawFindings(out, drawn, records)
			}
		}
	}
	return out.Close()
}

// startOf returns a record's start by the ledger's clock. A record without a usable time is put at its call.
func (d *drawing) startOf(record int32) (start, duration int64) {
	r := &d.trace.Records[record]
	if !d.trace.Has(r, trace.HasTime) {
		return d.calls[record].start, r.End - r.Start
	}
	if !d.clock.known() || malformed(r) != "" {
		return d.calls[record].start, 0
	}
	return d.clock.toLedger(r.Start), r.End - r.Start
}

// drawRecords gives each thread and stream of the trace a track, and returns where each record is drawn.
func (o *Outcome) drawRecords(out *timeline.Writer, shift int64) []timeline.Spot {
	d := o.drawing
	starts := make([]int64, len(d.trace.Records))
	inOrder := make([]int32, len(starts))
	for i := range inOrder {
		inOrder[i] = int32(i)
		starts[i], _ = d.startOf(int32(i))
	}
	slices.SortFunc(inOrder, func(i, j int32) int { return cmp.Compare(starts[i], starts[j]) })
	section := out.NewSection("Trace: " + o.title())
	spots := make([]timeline.Spot, len(starts))
	for _, i := range inOrder {
		r := &d.trace.Records[i]
		shape := d.trace.Shapes[r.Shape]
		start, duration := d.startOf(i)
		args := []timeline.Arg{{Key: "record", Value: d.trace.Locate(r)}, {Key: "what", Value: describeShape(shape)}}
		if order := d.calls[i].order; order != 0 {
			args = append(args, timeline.Arg{Key: "call", Value: order})
		}
		name := cmp.Or(shape.Name, shape.Kind.String())
		spots[i] = section.Track(trackName(d.trace, r)).Add(name, shift+start, duration, args...)
	}
	return spots
}

func trackName(t *trace.Trace, r *trace.Record) string {
	kind := t.Shapes[r.Shape].Kind
	name := "device"
	switch {
	case kind == trace.Marker:
		return fmt.Sprintf("thread %d, ranges", r.Thread)
	case kind == trace.Call:
		return fmt.Sprintf("thread %d", r.Thread)
	case r.Device != trace.NoDevice:
		name = fmt.Sprintf("device %d", r.Device)
	}
	if t.Has(r, trace.HasStream) {
		name += fmt.Sprintf(", stream %d", r.Stream)
	}
	return name
}

// drawFindings gives each group a track, with arrows from each finding to its call and its record.
func (o *Outcome) drawFindings(out *timeline.Writer, ledger timeline.Ledger, records []timeline.Spot) {
	if len(o.drawing.marks) == 0 {
		return
	}
	marks := slices.Clone(o.drawing.marks)
	for i := range marks {
		marks[i].at += ledger.Shift
		if marks[i].record != none {
			marks[i].at = records[marks[i].record].Start
		}
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.at, b.at) })
	section := out.NewTopSection("Findings: " + o.title())
	for _, m := range marks {
		var args []timeline.Arg
		if m.finding != none {
			args = append(
				args,
				timeline.Arg{Key: "finding", Value: o.Checks[m.group.check].Findings[m.finding].String()},
			)
		}
		spot := section.Track(m.group.Title).Add(string(m.group.Cause), m.at, 0, args...)
		if m.record != none {
			out.Arrow("finding", spot, records[m.record])
		}
		if m.order != 0 {
			out.Arrow("finding", ledger.Calls[m.order-1], spot)
		}
	}
}
