package display

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Line makes text safe to show on one line: it cannot move the cursor, reorder the line, or pose as another.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, s)
}

// Clip shortens text to at most limit characters.
func Clip(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(limit-3, 0)]) + "..."
}

// Labelled puts a label before a value, and is empty for an empty value.
func Labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// Join joins the parts that are not empty.
func Join(sep string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), sep)
}

// Tone is how good or bad a piece of news is.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Strong  Tone = "strong"
	Good    Tone = "good"
	Bad     Tone = "bad"
	Caution Tone = "caution"
)

// ToneOf returns the tone of a verdict or a status, and Plain for any other text.
func ToneOf(word string) Tone {
	switch word {
	case "pass":
		return Good
	case "fail", "stuck":
		return Bad
	case "error", "interrupted", "incomplete", "not-run", "skip", "missing", "untested", "unreadable":
		return Caution
	}
	return Plain
}

// IsTerminal reports whether f is a terminal that understands escape sequences.
func IsTerminal(f *os.File) bool {
	return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// Printer writes lines and tables, in colour on a terminal and with no escapes elsewhere.
// Its first error is kept for [Printer.Flush].
type Printer struct {
	w      *bufio.Writer
	colour bool
	// width is the terminal's, or 0 where lines must stay whole for whatever searches them.
	width int
}

// NewPrinter returns a Printer that writes to w.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{w: bufio.NewWriter(w)}
	if f, ok := w.(*os.File); ok && IsTerminal(f) {
		p.colour = os.Getenv("NO_COLOR") == ""
		p.width, _, _ = term.GetSize(int(f.Fd()))
	}
	return p
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.w.Flush() }

// Blank writes an empty line.
func (p *Printer) Blank() { p.emit("") }

// Linef writes one line.
func (p *Printer) Linef(tone Tone, format string, args ...any) {
	p.emit(p.paint(tone, Line(fmt.Sprintf(format, args...))))
}

// Paragraph writes prose after a label, with further lines indented as far. On a terminal, lines are
// broken between words.
func (p *Printer) Paragraph(label, text string) {
	room := p.width - len(label)
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		for line != "" {
			end := len(line)
			if room > 0 && end > room {
				if space := strings.LastIndexByte(line[:room], ' '); space > 0 {
					end = space + 1
				}
			}
			p.Linef(Plain, "%s%s", label, line[:end])
			line = line[end:]
			label = strings.Repeat(" ", len(label))
		}
	}
}

// Field is a labelled value.
type Field struct{ Label, Value string }

// Fields writes the fields that have a value, aligned. A value may have several lines.
func (p *Printer) Fields(indent string, fields []Field) {
	width := 0
	for _, f := range fields {
		if f.Value != "" {
			width = max(width, len(f.Label))
		}
	}
	for _, f := range fields {
		for line := range strings.Lines(f.Value) {
			p.Linef(Plain, "%s%-*s  %s", indent, width, f.Label, line)
			f.Label = ""
		}
	}
}

// Table writes a table after an empty line, unless it has neither rows nor notes.
func (p *Printer) Table(t Table) {
	if len(t.Rows)+len(t.Notes) == 0 {
		return
	}
	p.Blank()
	p.Linef(Strong, "%s", t.Title)
	p.Rows("  ", t)
}

// Rows writes a table without its title.
func (p *Printer) Rows(indent string, t Table) {
	if columns := t.Shown(); len(columns) > 0 {
		p.row(indent, columns, func(c Column) string { return c.Heading })
		for _, row := range t.Rows {
			p.row(indent, columns, func(c Column) string { return c.Cell(row) })
		}
	}
	for _, note := range t.Notes {
		p.Linef(Plain, "%s%s", indent, note)
	}
}

func (p *Printer) row(indent string, columns []Column, text func(Column) string) {
	cells := make([]string, len(columns))
	for i, c := range columns {
		cell := text(c)
		pad := strings.Repeat(" ", c.width-utf8.RuneCountInString(cell))
		cell = p.paint(ToneOf(cell), cell)
		if c.Numeric {
			cells[i] = pad + cell
		} else {
			cells[i] = cell + pad
		}
	}
	p.emit(indent + strings.Join(cells, "  "))
}

func (p *Printer) emit(line string) {
	_, _ = p.w.WriteString(strings.TrimRight(line, " ") + "\n")
}

func (p *Printer) paint(tone Tone, s string) string {
	if !p.colour {
		return s
	}
	var code string
	switch tone {
	case Plain:
		return s
	case Strong:
		code = "1"
	case Good:
		code = "32"
	case Bad:
		code = "1;31"
	case Caution:
		code = "33"
	}
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}
