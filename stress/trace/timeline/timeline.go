// Package timeline draws ledgers, and whatever is to be seen beside them, as Chrome trace JSON, which Perfetto opens.
package timeline

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hipstress/stress/trace/ledger"
)

// header is how every timeline starts. It gives the version of this use of Chrome's format.
const header = `{"otherData":{"hipstress_timeline":1},"displayTimeUnit":"ns","traceEvents":[`

// Writer writes events as they come. Its first error sticks until Close.
type Writer struct {
	out  *bufio.Writer
	line []byte
	// origin is time zero.
	origin                         time.Time
	events, sections, rows, arrows int
}

// NewWriter starts a timeline whose time zero is the start of the earliest process.
func NewWriter(w io.Writer, processes []*ledger.Process) *Writer {
	out := &Writer{out: bufio.NewWriterSize(w, 64<<10)}
	for i, p := range processes {
		if i == 0 || p.Started.Before(out.origin) {
			out.origin = p.Started
		}
	}
	_, _ = out.out.WriteString(header)
	return out
}

// Close ends the timeline.
func (w *Writer) Close() error {
	_, _ = w.out.WriteString("\n]}\n")
	return w.out.Flush()
}

// Arg is a detail that a viewer shows when a slice is selected. Its value is a string or a whole number.
type Arg struct {
	Key   string
	Value any
}

// Spot is where a slice is drawn, for an arrow to start or end at.
type Spot struct {
	Start        int64
	section, row int32
}

// Section is a heading with tracks under it. Chrome's format calls it a process.
type Section struct {
	writer *Writer
	id     int32
	tracks map[string]*Track
}

// NewSection adds a section below the others.
func (w *Writer) NewSection(name string) *Section { return w.newSection(name, w.sections+1) }

// NewTopSection adds a section above the others.
func (w *Writer) NewTopSection(name string) *Section { return w.newSection(name, 0) }

func (w *Writer) newSection(name string, place int) *Section {
	w.sections++
	s := &Section{writer: w, id: int32(w.sections), tracks: map[string]*Track{}}
	w.metadata("process_name", Spot{section: s.id}, Arg{"name", name})
	w.metadata("process_sort_index", Spot{section: s.id}, Arg{"sort_index", place})
	return s
}

// Track returns the section's track of that name.
func (s *Section) Track(name string) *Track {
	t := s.tracks[name]
	if t == nil {
		t = &Track{section: s, name: name}
		s.tracks[name] = t
	}
	return t
}

// Track is a line of slices. A viewer drops a slice that overlaps another without nesting in it, so a track has as
// many rows as it takes to keep them apart. Chrome's format calls a row a thread.
type Track struct {
	section *Section
	name    string
	rows    []row
}

type row struct {
	id int32
	// end is when the row's latest slice ends.
	end int64
}

// maxRows bounds a track's rows, and with them the work for each slice, where a broken trace has all overlap.
const maxRows = 32

// Add draws a slice on the first row that is free at its start.
func (t *Track) Add(name string, start, duration int64, args ...Arg) Spot {
	start = max(start, 0)
	free := 0
	for free < min(len(t.rows), maxRows-1) && t.rows[free].end > start {
		free++
	}
	r := t.row(free)
	r.end = max(r.end, start+max(duration, 1))
	return t.section.writer.slice(Spot{start, t.section.id, r.id}, name, duration, args)
}

// Nest draws a slice on the first row. The caller knows that it nests with the others there.
func (t *Track) Nest(name string, start, duration int64, args ...Arg) Spot {
	return t.section.writer.slice(Spot{start, t.section.id, t.row(0).id}, name, duration, args)
}

func (t *Track) row(index int) *row {
	if index == len(t.rows) {
		w := t.section.writer
		w.rows++
		// A viewer takes a thread with the number of a process for its main thread, so rows start well above those.
		const firstRow = 1000
		t.rows = append(t.rows, row{id: int32(firstRow + w.rows)})
		w.metadata("thread_name", Spot{section: t.section.id, row: t.rows[index].id}, Arg{"name", t.name})
	}
	return &t.rows[index]
}

// Arrow joins two slices. It points from the earlier to the later, as viewers draw no other.
func (w *Writer) Arrow(name string, from, to Spot) {
	if to.Start < from.Start {
		from, to = to, from
	}
	w.arrows++
	w.begin("s", name, from)
	w.line = fmt.Appendf(w.line, `,"cat":%q,"id":%d`, name, w.arrows)
	w.end(nil)
	w.begin("f", name, to)
	w.line = fmt.Appendf(w.line, `,"cat":%q,"id":%d,"bp":"e"`, name, w.arrows)
	w.end(nil)
}

func (w *Writer) slice(at Spot, name string, duration int64, args []Arg) Spot {
	w.begin("X", name, at)
	w.line = append(w.line, `,"dur":`...)
	w.line = appendMicroseconds(w.line, max(duration, 1))
	w.end(args)
	return at
}

func (w *Writer) metadata(name string, at Spot, arg Arg) {
	w.begin("M", name, at)
	w.end([]Arg{arg})
}

// begin starts an event with what all events have.
func (w *Writer) begin(phase, name string, at Spot) {
	w.line = w.line[:0]
	if w.events > 0 {
		w.line = append(w.line, ',')
	}
	w.events++
	w.line = fmt.Appendf(w.line, "\n"+`{"ph":"%s","pid":%d,"tid":%d,"name":`, phase, at.section, at.row)
	w.line = appendString(w.line, name)
	w.line = append(w.line, `,"ts":`...)
	w.line = appendMicroseconds(w.line, at.Start)
}

func (w *Writer) end(args []Arg) {
	separator := `,"args":{`
	for _, arg := range args {
		w.line = append(w.line, separator...)
		w.line = append(appendString(w.line, arg.Key), ':')
		if text, isText := arg.Value.(string); isText {
			w.line = appendString(w.line, text)
		} else {
			w.line = fmt.Append(w.line, arg.Value)
		}
		separator = ","
	}
	if len(args) > 0 {
		w.line = append(w.line, '}')
	}
	w.line = append(w.line, '}')
	_, _ = w.out.Write(w.line) // Close reports the error.
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // It replaces what is not UTF-8, and says so with the error.
	return b
}

// appendMicroseconds writes nanoseconds in the format's unit, with no rounding.
func appendMicroseconds(b []byte, nanos int64) []byte {
	b = strconv.AppendInt(b, nanos/1000, 10)
	fraction := nanos % 1000
	return append(b, '.', byte('0'+fraction/100), byte('0'+fraction/10%10), byte('0'+fraction%10))
}
