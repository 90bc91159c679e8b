package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/trace"
)

type chromeEvent struct {
	Ph, Name     string
	PID, TID, ID int
	TS, Dur      float64
}

func (e chromeEvent) start() int64 { return int64(math.Round(e.TS * 1000)) }
func (e chromeEvent) end() int64   { return e.start() + int64(math.Round(e.Dur*1000)) }

// readTimeline demands what a viewer does: that the slices of a row nest, and that each arrow starts and ends in one.
func readTimeline(t *testing.T, r *Result) (counts map[string]int) {
	var written bytes.Buffer
	must(t, WriteTimeline(&written, r))
	var file struct{ TraceEvents []chromeEvent }
	must(t, json.Unmarshal(written.Bytes(), &file))
	slices.SortStableFunc(file.TraceEvents, func(a, b chromeEvent) int {
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end()))
	})
	counts = map[string]int{}
	open := map[int][]chromeEvent{}
	for _, e := range file.TraceEvents {
		stack := slices.DeleteFunc(open[e.TID], func(outer chromeEvent) bool { return outer.end() <= e.start() })
		counts[e.Ph+" "+e.Name]++
		switch e.Ph {
		case "X":
			if n := len(stack); n > 0 && e.end() > stack[n-1].end() {
				t.Errorf("%+v overlaps %+v", e, stack[n-1])
			}
			stack = append(stack, e)
		case "s", "f":
			if len(stack) == 0 {
				t.Errorf("the arrow %+v touches no slice", e)
			}
		}
		open[e.TID] = stack
	}
	return counts
}

func TestTimeline(t *testing.T) {
	f := load(t, "nsys-tracer-nodes")
	r := f.checkChanged(t, func(t *trace.Trace) {
		for _, r := range named(t, "tracer_burst") {
			r.End += 50_000
		}
		drop(t, func(r *trace.Record) bool { return t.Shapes[r.Shape].Name == "tracer_null_stream" })
	})
	counts := readTimeline(t, r)
	for _, g := range r.Traces[0].Groups {
		counts["X "+string(g.Cause)] -= g.Count
	}
	for _, cause := range []Cause{NoRecord, OvertakesInStream} {
		if left, drawn := counts["X "+string(cause)]; !drawn || left != 0 {
			t.Errorf("the marks for %s are %d more than the findings; drawn: %v", cause, left, drawn)
		}
	}
	waits := 0
	bursts := 0
	for c := range f.processes[0].Calls() {
		if c.After != 0 && c.Op != hipc.OpEventElapsed {
			waits++
		}
		if c.Kernel == "tracer_burst" {
			bursts++
		}
	}
	// A kernel is on the ledger's stream and on the trace's.
	if waits == 0 || counts["s wait"] != waits || counts["f wait"] != waits || counts["X tracer_burst"] != 2*bursts {
		t.Errorf("for %d waits and %d kernels, the timeline has %v", waits, bursts, counts)
	}

	readTimeline(t, load(t, "ncu-tracer").checkChanged(t, func(*trace.Trace) {}))
	readTimeline(t, &Result{})
}

func TestATracesNamesStayText(t *testing.T) {
	const hostile = "<script>\"\xff\n"
	r := load(t, "nsys-tracer").checkChanged(t, func(t *trace.Trace) {
		record := named(t, "tracer_burst")[0]
		shape := t.Shapes[record.Shape]
		shape.Name = hostile
		record.Shape = t.Intern(shape)
	})
	var page strings.Builder
	must(t, WriteHTML(&page, r))
	if got := page.String(); strings.Contains(got, "<script>") || !strings.Contains(got, "kernels with a wrong name") {
		t.Error(got)
	}
	readTimeline(t, r)
}
