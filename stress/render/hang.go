package render

import (
	"fmt"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// hangFields words the evidence of a hang or a crash. The JSON report has what these bounds leave out.
func hangFields(f *report.Fault) []display.Field {
	const mostStreams, mostStacks, mostLogLines = 16, 12, 20
	var pending []string
	for _, w := range f.Pending[:min(len(f.Pending), mostStreams)] {
		pending = append(pending, describePending(w))
	}
	if more := len(f.Pending) - mostStreams; more > 0 {
		pending = append(pending, "and "+display.Plural(more, "more stream"))
	}
	fields := []display.Field{{Label: "pending", Value: strings.Join(pending, "\n")}}
	for _, s := range f.Stacks[:min(len(f.Stacks), mostStacks)] {
		fields = append(fields, display.Field{Label: "stack", Value: describeStack(s)})
	}
	if more := len(f.Stacks) - mostStacks; more > 0 {
		fields = append(fields, display.Field{Label: "stack", Value: "and " + display.Count(more) + " more"})
	}
	log := f.Log[max(len(f.Log)-mostLogLines, 0):]
	return append(fields, display.Field{Label: "log ends", Value: strings.Join(log, "\n")})
}

func describePending(w report.PendingWork) string {
	work := w.Latest
	if w.Calls > 1 && w.Oldest != "" {
		work = fmt.Sprintf("%s, from %s to %s", display.Plural(w.Calls, "call"), w.Oldest, w.Latest)
	} else if w.Calls > 1 {
		work = fmt.Sprintf("%s, up to %s", display.Plural(w.Calls, "call"), w.Latest)
	}
	return fmt.Sprintf("device %d, thread %d, stream %d: %s", w.Device, w.Thread, w.Stream, work)
}

func describeStack(s report.Stack) string {
	const mostNamed = 3
	heading := strings.Join(s.Threads[:min(len(s.Threads), mostNamed)], ", ")
	if more := len(s.Threads) - mostNamed; more > 0 {
		heading += " and " + display.Count(more) + " more"
	}
	return strings.Join(append([]string{heading + ": " + s.State}, s.Frames...), "\n  ")
}
