package timeline

import (
	"fmt"
	"io"

	"hipstress/hipc"
	"hipstress/stress/trace/ledger"
)

// Write draws a ledger alone.
func Write(w io.Writer, processes []*ledger.Process) error {
	out := NewWriter(w, processes)
	for _, p := range processes {
		out.AddLedger(p)
	}
	return out.Close()
}

// Ledger says where a process has been drawn.
type Ledger struct {
	// Shift turns the process's times into the timeline's.
	Shift int64
	// Calls holds the spot of each call on its thread, in order.
	Calls []Spot
}

// AddLedger draws each call on its thread, and again on its stream if it has one, with an arrow to each wait from
// the record of the event that it waits for. A ledger knows when work was submitted, and not when it ran.
func (w *Writer) AddLedger(p *ledger.Process) Ledger {
	drawn := Ledger{Shift: int64(p.Started.Sub(w.origin))}
	threadSection := w.NewSection(fmt.Sprintf("Ledger: threads of process %d", p.PID))
	streamSection := w.NewSection(fmt.Sprintf("Ledger: streams of process %d, by time of submission", p.PID))
	var threads []*Track
	for _, t := range p.Threads {
		// A track of its own, even where the system has given an earlier thread the same number.
		threads = append(threads, &Track{section: threadSection, name: fmt.Sprintf("%s (%d)", t.Name, t.TID)})
	}
	streams := map[int]*Track{}
	eventRecords := map[int]Spot{} // By the order of the call.
	var last int64
	for c := range p.Calls() {
		last = max(last, c.Start, c.End)
		start := drawn.Shift + c.Start
		args := argsOf(c)
		spot := threads[c.Thread.Index].Nest(c.Op.String(), start, c.End-c.Start, args...)
		drawn.Calls = append(drawn.Calls, spot)
		if c.Stream != 0 {
			if streams[c.Stream] == nil {
				streams[c.Stream] = streamSection.Track(fmt.Sprintf("device %d, stream %d", c.Device, c.Stream))
			}
			spot = streams[c.Stream].Add(workName(c), start, c.End-c.Start, args...)
		}
		if c.Op == hipc.OpEventRecord {
			eventRecords[c.Order] = spot
		}
		if record, found := eventRecords[c.After]; found && c.Op != hipc.OpEventElapsed {
			w.Arrow("wait", record, spot)
		}
	}
	for i, t := range p.Threads {
		drawRanges(t, threads[i], drawn.Shift, last)
	}
	return drawn
}

// drawRanges draws a thread's ranges and pauses. One that was never closed lasts until the process's last call.
func drawRanges(t *ledger.Thread, track *Track, shift, last int64) {
	duration := func(r ledger.Range) int64 {
		if r.End == 0 {
			return last + 1 - r.Start
		}
		return r.End - r.Start
	}
	overlapping := &Track{section: track.section, name: track.name + ", start-stop ranges"}
	for _, r := range t.Ranges {
		if r.Overlaps {
			overlapping.Add(r.Name, shift+r.Start, duration(r))
		} else {
			track.Nest(r.Name, shift+r.Start, duration(r))
		}
	}
	for _, r := range t.Pauses {
		track.Nest("tracer paused", shift+r.Start, duration(r))
	}
}

// workName names a call by what it puts on its stream.
func workName(c *ledger.Call) string {
	switch {
	case c.Kernel != "":
		return c.Kernel
	case c.IsCopy():
		return c.Kind.String()
	default:
		return c.Op.String()
	}
}

func argsOf(c *ledger.Call) []Arg {
	args := []Arg{{"call", c.Order}}
	if c.Kernel != "" {
		args = append(
			args,
			Arg{"kernel", c.Kernel},
			Arg{"grid", extent(c.GridExtent())},
			Arg{"block", extent(c.BlockExtent())},
		)
	}
	for _, number := range []struct {
		key   string
		value int64
	}{
		{"stream", int64(c.Stream)},
		{"event", int64(c.Event)},
		{"graph", int64(c.Graph)},
		{"bytes", int64(c.Bytes)},
		{"error", int64(c.Code)},
	} {
		if number.value != 0 {
			args = append(args, Arg{number.key, number.value})
		}
	}
	if c.End == 0 {
		args = append(args, Arg{"note", "the process died in this call"})
	}
	return args
}

func extent(v [3]uint32) string { return fmt.Sprintf("%dx%dx%d", v[0], v[1], v[2]) }
