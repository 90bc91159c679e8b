package trace

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// maxPreamble bounds what may precede a header, such as the output of the program under ncu.
const maxPreamble = 16 << 20

// sheet is a CSV file, as a tool wrote it or as a spreadsheet saved it. Its first error sticks.
type sheet struct {
	path   string
	reader *csv.Reader
	ends   lineEnds
	// header holds the columns' names as written, and names holds them in lower case with underscores.
	header, names []string
	// resaved is set if a spreadsheet has saved the file: the tools quote the header and separate it with commas.
	resaved bool
	// headerLine is the number of the header's line.
	headerLine int
	// minCells is the number of cells that a row must have.
	minCells int

	row  []string
	line int64
	err  error

	timestamps timestamps
}

// openSheet looks for the first line that known takes for a header, with any usual separator.
func openSheet(text *bufio.Reader, path string, known func(*sheet) bool) (*sheet, error) {
	head, _ := text.Peek(text.Size()) // An error shows again at the next read.
	s := &sheet{path: path, ends: lineEnds{from: text, returns: !bytes.ContainsRune(head, '\n')}}
	preamble := &io.LimitedReader{R: &s.ends, N: maxPreamble}
	lines := bufio.NewReader(preamble)
	why := "no line is a header that hipstress knows; " + formats
	quotedNcu := false
	for {
		line, err := lines.ReadString('\n')
		s.headerLine++
		if !quotedNcu && (strings.HasPrefix(line, "==ERROR==") || strings.HasPrefix(line, "==WARNING== No kernels")) {
			why = fmt.Sprintf("ncu wrote no table, and said %q", strings.TrimSpace(line))
			quotedNcu = true
		}
		for _, comma := range ",;\t|" {
			if strings.Count(line, string(comma)) < 2 {
				continue
			}
			r := csv.NewReader(strings.NewReader(line))
			r.Comma = comma
			r.TrimLeadingSpace = comma != '\t'
			s.header, _ = r.Read() // What is not CSV is no header.
			s.names = s.names[:0]
			for _, name := range s.header {
				s.names = append(s.names, strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_"))
			}
			if !known(s) {
				continue
			}
			if !strings.HasSuffix(line, "\n") && line[0] == '"' && !strings.HasSuffix(line, `"`) {
				return nil, errCutOff
			}
			preamble.N = math.MaxInt64
			s.reader = csv.NewReader(lines)
			s.reader.Comma = r.Comma
			s.reader.TrimLeadingSpace = r.TrimLeadingSpace
			s.reader.FieldsPerRecord = -1
			s.reader.ReuseRecord = true
			s.reader.Comment = '='
			s.resaved = line[0] != '"' || comma != ','
			return s, nil
		}
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: %s", errNoTrace, why)
		} else if err != nil {
			return nil, err
		}
	}
}

// has reports whether the sheet has all those columns, named in lower case with underscores.
func (s *sheet) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(s.names, name) })
}

// optional returns a column's index, or -1 if there is none. The cells of column -1 are empty, and count as zero.
func (s *sheet) optional(name string) int {
	i := slices.Index(s.names, name)
	s.minCells = max(s.minCells, i+1)
	return i
}

// column returns the index of a column that must be there.
func (s *sheet) column(name string) int {
	i := s.optional(name)
	if i < 0 && s.err == nil {
		s.err = fmt.Errorf("line %d: the header has no column %s", s.headerLine, name)
	}
	return i
}

// next moves to the next row that holds anything.
func (s *sheet) next() bool {
	for s.err == nil {
		row, err := s.reader.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			s.line = int64(s.headerLine + parse.StartLine)
			s.failRow(parse.Err)
			return false
		} else if err != nil {
			if !errors.Is(err, io.EOF) {
				s.err = err
			}
			return false
		}
		if !slices.ContainsFunc(row, func(cell string) bool { return strings.TrimSpace(cell) != "" }) ||
			slices.Equal(row, s.header) {
			continue
		}
		line, _ := s.reader.FieldPos(0)
		s.row = row
		s.line = int64(s.headerLine + line)
		if len(row) >= s.minCells {
			return true
		}
		s.failRow(fmt.Errorf("the row has %d of the header's %d cells", len(row), len(s.header)))
	}
	return false
}

// endsInMidLine reports whether the current row is the last, and has no line ending. It ends the reading.
func (s *sheet) endsInMidLine() bool {
	_, err := s.reader.Read()
	return errors.Is(err, io.EOF) && s.ends.last != '\n'
}

func (s *sheet) failRow(err error) {
	if s.err == nil {
		if s.endsInMidLine() {
			err = errCutOff
		}
		s.err = fmt.Errorf("line %d: %w", s.line, err)
	}
}

func (s *sheet) failCell(column int, problem string) {
	err := fmt.Errorf("%s is %q, %s", s.header[column], s.text(column), problem)
	if s.text(column) == "" {
		s.failRow(err)
	} else if s.err == nil {
		s.err = fmt.Errorf("line %d: %w", s.line, err)
	}
}

func (s *sheet) text(column int) string {
	if column < 0 || column >= len(s.row) {
		return ""
	}
	return strings.TrimSpace(s.row[column])
}

// lineEnds remembers the last byte that was read through it.
type lineEnds struct {
	from io.Reader
	last byte
	// returns says that lines end in a bare carriage return, as in Excel's CSV for the Macintosh.
	returns bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	if l.returns {
		copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	}
	if n > 0 {
		l.last = p[n-1]
	}
	return n, err
}
