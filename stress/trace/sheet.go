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
	"strconv"
	"strings"
)

// maxPreamble bounds what may precede a header, such as the output of the program under ncu.
const maxPreamble = 16 << 20

// sheet is a CSV file, as a tool wrote it or as a spreadsheet saved it. Its first error sticks.
type sheet struct {
	path   string
	reader *csv.Reader
	tail   lineEnds
	// header is as written, and names the same in the form that column takes.
	header, names []string
	// resaved is set if the header is not quoted in the way that both tools do.
	resaved bool
	// before counts the lines up to the header.
	before int
	// fewest is the number of cells that a row must have.
	fewest int

	row  []string
	line int64
	err  error

	stamps stamps
}

// openSheet looks for the first line that known takes for a header, with any usual separator.
func openSheet(text *bufio.Reader, path string, known func(*sheet) bool) (*sheet, error) {
	head, _ := text.Peek(text.Size()) // An error shows again at the next read.
	s := &sheet{path: path, tail: lineEnds{from: text, returns: !bytes.ContainsRune(head, '\n')}}
	preamble := &io.LimitedReader{R: &s.tail, N: maxPreamble}
	lines := bufio.NewReader(preamble)
	why := "no line is a header that hipstress knows; " + formats
	for said := false; ; {
		line, err := lines.ReadString('\n')
		s.before++
		if !said && (strings.HasPrefix(line, "==ERROR==") || strings.HasPrefix(line, "==WARNING== No kernels")) {
			why = fmt.Sprintf("ncu wrote no table, and said %q", strings.TrimSpace(line))
			said = true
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

// optional returns a column's index, or -1, in which every cell is empty and counts as zero.
func (s *sheet) optional(name string) int {
	i := slices.Index(s.names, name)
	s.fewest = max(s.fewest, i+1)
	return i
}

// column returns the index of a column that must be there.
func (s *sheet) column(name string) int {
	i := s.optional(name)
	if i < 0 && s.err == nil {
		s.err = fmt.Errorf("line %d: the header has no column %s", s.before, name)
	}
	return i
}

// next moves to the next row that holds anything.
func (s *sheet) next() bool {
	for s.err == nil {
		row, err := s.reader.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			s.line = int64(s.before + parse.StartLine)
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
		s.line = int64(s.before + line)
		if len(row) >= s.fewest {
			return true
		}
		s.failRow(fmt.Errorf("the row has %d of the header's %d cells", len(row), len(s.header)))
	}
	return false
}

// endsInMidLine reports whether the current row is the last, and has no line ending. It ends the reading.
func (s *sheet) endsInMidLine() bool {
	_, err := s.reader.Read()
	return errors.Is(err, io.EOF) && s.tail.last != '\n'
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

const useOriginal = "a spreadsheet has rounded it; give the file as the tool wrote it"

func (s *sheet) integer(column int) int64 {
	if column < 0 {
		return 0
	}
	text := s.text(column)
	v, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return v
	}
	whole, fraction, _ := strings.Cut(s.plain(text), ".")
	if v, err = strconv.ParseInt(whole, 10, 64); err == nil && strings.Trim(fraction, "0") == "" {
		return v
	}
	// rocprofv3's numbers are unsigned, and a timestamp that has wrapped round is for the checker to find.
	if u, err := strconv.ParseUint(text, 10, 64); err == nil {
		return int64(u)
	}
	if _, err := strconv.ParseFloat(s.plain(text), 64); err == nil && strings.ContainsAny(text, "eE") {
		s.failCell(column, "so "+useOriginal)
	} else {
		s.failCell(column, "not a whole number")
	}
	return 0
}

func (s *sheet) float(column int) float64 {
	text := s.text(column)
	v, err := strconv.ParseFloat(s.plain(text), 64)
	if err != nil {
		s.failCell(column, "not a number")
	} else if strings.ContainsAny(text, "eE") && s.resaved {
		s.failCell(column, "so "+useOriginal)
	}
	return v
}

// plain rewrites a number without grouping, and with a point for its decimal mark. Neither tool writes
// three decimals, so a mark before the last three digits sets thousands apart, unless it is the only
// point in a file that commas separate.
func (s *sheet) plain(number string) string {
	digits := func(text string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(",.' \u00a0\u202f\u2019", r) {
				return -1
			}
			return r
		}, text)
	}
	mark := strings.LastIndexAny(number, ".,")
	if mark < 0 {
		return digits(number)
	}
	onlyPoint := number[mark] == '.' && strings.Count(number, ".") == 1 && s.reader.Comma == ','
	if len(number)-mark-1 == 3 && !onlyPoint {
		return digits(number)
	}
	return digits(number[:mark]) + "." + number[mark+1:]
}

// span reads a row's two timestamps.
func (s *sheet) span(startColumn, endColumn int) (start, end int64) {
	start = s.integer(startColumn)
	end = s.integer(endColumn)
	s.stamps.note(start)
	s.stamps.note(end)
	s.stamps.short = end < start/5 && endColumn == len(s.row)-1
	return start, end
}

// finish returns what was wrong with the sheet, once its rows have been read.
func (s *sheet) finish() error {
	switch t := s.stamps; {
	case s.err != nil:
		return s.err
	case t.short && s.tail.last != '\n':
		return fmt.Errorf("line %d: %w", s.line, errCutOff)
	case t.count >= 2 && (t.notThousands == 0 || s.resaved && t.precise == 0):
		return fmt.Errorf("every timestamp ends in zeros, such as %d, so %s", t.example, useOriginal)
	default:
		return nil
	}
}

// stamps watches for timestamps that have lost digits. Spreadsheets keep 15.
type stamps struct {
	count, notThousands, precise int
	example                      int64
	// short is set if the latest row ends in a timestamp with too few digits.
	short bool
}

func (t *stamps) note(v int64) {
	if v == 0 {
		return
	}
	t.count++
	t.example = v
	if v%1000 != 0 {
		t.notThousands++
	}
	if v < 1e15 || v%10 != 0 {
		t.precise++
	}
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
