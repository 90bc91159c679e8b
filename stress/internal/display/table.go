package display

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Table is rows of text under column headings. It is rendered alike in text and in HTML.
type Table struct {
	Title   string     `json:"title"`
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
	// Notes follow the rows.
	Notes []string `json:"notes,omitempty"`
}

// NewTable returns a table with no rows.
func NewTable(title string, columns ...string) Table {
	return Table{Title: title, Columns: columns, Rows: [][]string{}}
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Footnote returns the mark of a note, such as "[1]", and adds the note unless the table has it.
func (t *Table) Footnote(text string) string {
	for i := 0; ; i++ {
		mark := fmt.Sprintf("[%d]", i+1)
		if i == len(t.Notes) {
			t.Notes = append(t.Notes, mark+" "+text)
		}
		if t.Notes[i] == mark+" "+text {
			return mark
		}
	}
}

// Column is one column of a table that has something to show.
type Column struct {
	Index   int
	Heading string
	// Numeric is set if the cells are figures, which are aligned on the right.
	Numeric bool
	width   int
}

// Cell returns the column's cell in a row, which may be a short one.
func (c Column) Cell(row []string) string {
	if c.Index >= len(row) {
		return ""
	}
	return Line(row[c.Index])
}

// Shown returns the columns that have a cell in any row.
func (t Table) Shown() []Column {
	var shown []Column
	for i, heading := range t.Columns {
		c := Column{Index: i, Heading: Line(heading), Numeric: true}
		for _, row := range t.Rows {
			cell := c.Cell(row)
			c.width = max(c.width, utf8.RuneCountInString(cell))
			c.Numeric = c.Numeric && isFigure(cell)
		}
		if c.width > 0 {
			c.width = max(c.width, utf8.RuneCountInString(c.Heading))
			shown = append(shown, c)
		}
	}
	return shown
}

// isFigure accepts a number with at most a unit after it, "3 of 4", and an empty cell.
func isFigure(cell string) bool {
	cell = strings.Replace(cell, " of ", " ", 1)
	if cell == "" {
		return true
	}
	startsAsNumber := strings.ContainsRune("0123456789+-", rune(cell[0]))
	isAddressOrDate := strings.Contains(cell, ":") || strings.Contains(cell[1:], "-")
	return startsAsNumber && strings.Count(cell, " ") <= 1 && !isAddressOrDate
}

// Fold returns the table cut into as many parts, which stand side by side.
func (t Table) Fold(parts int) Table {
	folded := Table{Title: t.Title, Columns: slices.Repeat(t.Columns, parts), Notes: t.Notes}
	height := (len(t.Rows) + parts - 1) / parts
	folded.Rows = make([][]string, height)
	for i, row := range t.Rows {
		padded := make([]string, len(t.Columns))
		copy(padded, row)
		folded.Rows[i%height] = append(folded.Rows[i%height], padded...)
	}
	return folded
}

// Head returns the table with at most limit rows, and a note on what was left out.
func (t Table) Head(limit int, noun string) Table {
	if more := len(t.Rows) - limit; more > 0 {
		t.Rows = t.Rows[:limit]
		t.Notes = append(slices.Clip(t.Notes), "and "+Plural(more, "more "+noun)+"; the JSON report has all")
	}
	return t
}
