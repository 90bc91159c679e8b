package display

import (
	"math"
	"strings"
	"testing"
)

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{Quantity(2.779e12, "B/s"), "2.78 TB/s"},
		{Quantity(608.2e12, "FLOP/s"), "608 TFLOP/s"},
		{Quantity(595_300, "launches/s"), "595k launches/s"},
		{Quantity(2779.4, "GB/s"), "2779 GB/s"},
		{Quantity(12.34, "launches/s"), "12.3 launches/s"},
		{Quantity(3<<29, "B"), "1.5 GiB"},
		{Quantity(96.54, "%"), "96.5%"},
		{Quantity(1980, "MHz"), "1980 MHz"},
		{Quantity(0.001234, ""), "0.00123"},
		{Seconds(4.213e-6), "4.21 us"},
		{Seconds(0.25), "250 ms"},
		{Seconds(119.6), "2m00s"},
		{Seconds(50405), "14h00m05s"},
		{Count(uint64(math.MaxUint64)), "18446744073709551615"},
		{Count(-1234), "-1,234"},
		{Plural(1, "launch"), "1 launch"},
		{Plural(1200, "launch"), "1,200 launches"},
		{Clip("überlang", 7), "über..."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTable(t *testing.T) {
	table := NewTable("Title", "name", "unused", "rate")
	table.Add("é\x1b[2J", "", "5 GB/s")
	table.Add("b", "", "10.5 GB/s", "beyond the columns")
	table.Add("c")
	table.Add("d")
	var out strings.Builder
	p := NewPrinter(&out)
	p.Table(table.Head(3, "row").Fold(2))
	p.Table(NewTable("Empty", "column"))
	want := `
Title
  name        rate  name
  é [2J     5 GB/s  c
  b      10.5 GB/s
  and 1 more row; the JSON report has all
`
	if err := p.Flush(); err != nil || out.String() != want {
		t.Errorf("got%swant%s", &out, want)
	}
}

func TestOnlyATerminalGetsParagraphsBroken(t *testing.T) {
	for width, want := range map[int]string{
		0:  "note: one two three four\n      unbreakable-by-any-means five\n",
		20: "note: one two three\n      four\n      unbreakable-by-any-means five\n",
	} {
		var out strings.Builder
		p := NewPrinter(&out)
		p.width = width
		p.Paragraph("note: ", "one two three four\nunbreakable-by-any-means five\n")
		if err := p.Flush(); err != nil || out.String() != want {
			t.Errorf("width %d: got %q", width, &out)
		}
	}
}
