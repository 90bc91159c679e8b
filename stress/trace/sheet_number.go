package trace

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// This file reads a sheet's numbers, and notices those that a spreadsheet has rounded.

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
	whole, fraction, _ := strings.Cut(s.ungrouped(text), ".")
	if v, err = strconv.ParseInt(whole, 10, 64); err == nil && strings.Trim(fraction, "0") == "" {
		return v
	}
	// rocprofv3's numbers are unsigned, and a timestamp that has wrapped round is for the checker to find.
	if u, err := strconv.ParseUint(text, 10, 64); err == nil {
		return int64(u)
	}
	if _, err := strconv.ParseFloat(s.ungrouped(text), 64); err == nil && strings.ContainsAny(text, "eE") {
		s.failCell(column, "so "+useOriginal)
	} else {
		s.failCell(column, "not a whole number")
	}
	return 0
}

func (s *sheet) float(column int) float64 {
	text := s.text(column)
	v, err := strconv.ParseFloat(s.ungrouped(text), 64)
	if err != nil {
		s.failCell(column, "not a number")
	} else if strings.ContainsAny(text, "eE") && s.resaved {
		s.failCell(column, "so "+useOriginal)
	}
	return v
}

// rounding returns the most by which a cell's number is off for being written with an exponent, as rocprofv3
// writes large counts.
func (s *sheet) rounding(column int) float64 {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(s.text(column)), "e")
	power, err := strconv.Atoi(exponent)
	if !scientific || err != nil {
		return 0
	}
	_, decimals, _ := strings.Cut(mantissa, ".")
	return math.Pow10(power-len(decimals)) / 2
}

// ungrouped rewrites a number without grouping, and with a point for its decimal mark. Neither tool writes
// three decimals, so a mark before the last three digits sets thousands apart, unless it is the only
// point in a file that commas separate.
func (s *sheet) ungrouped(number string) string {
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
	s.timestamps.note(start)
	s.timestamps.note(end)
	s.timestamps.short = end < start/5 && endColumn == len(s.row)-1
	return start, end
}

// finish returns what was wrong with the sheet, once its rows have been read.
func (s *sheet) finish() error {
	switch t := s.timestamps; {
	case s.err != nil:
		return s.err
	case t.short && s.ends.last != '\n':
		return fmt.Errorf("line %d: %w", s.line, errCutOff)
	case t.count >= 2 && (t.notThousands == 0 || s.resaved && t.precise == 0):
		return fmt.Errorf("every timestamp ends in zeros, such as %d, so %s", t.example, useOriginal)
	default:
		return nil
	}
}

// timestamps watches for timestamps that have lost digits. Spreadsheets keep 15.
type timestamps struct {
	count, notThousands, precise int
	example                      int64
	// short is set if the latest row ends in a timestamp with too few digits.
	short bool
}

func (t *timestamps) note(v int64) {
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
