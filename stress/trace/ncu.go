package trace

import (
	"math"
	"strconv"
	"strings"
)

var ncuTraits = Traits{
	Format:               "Nsight Compute CSV",
	Clock:                LaunchOrder,
	Grid:                 GridInBlocks,
	CannotShow:           allButKernels,
	Pauses:               true,
	RuntimeDeviceNumbers: true,
}

func isNcu(s *sheet) bool { return s.has("id", "process_id", "kernel_name", "stream") }

// readNcu reads `ncu --csv`. Its details page has a row for each metric of each launch. Its raw page has
// a row of units, then a row for each launch with a column for each metric.
func readNcu(s *sheet) ([]*Trace, error) {
	id := s.column("id")
	process := s.column("process_id")
	name := s.column("kernel_name")
	stream := s.column("stream")
	device := s.optional("device")
	grid := s.optional("grid_size")
	block := s.optional("block_size")
	section := s.optional("section_name")
	metric := s.optional("metric_name")
	unit := s.optional("metric_unit")
	value := -1
	var units []string
	if metric >= 0 {
		value = s.column("metric_value")
	} else {
		s.minCells = len(s.header)
		if s.next() {
			units = append(units, s.row...)
		}
	}
	all := processes{template: Trace{Traits: ncuTraits, Files: []string{s.path}, Whole: true}}
	all.template.Covers[Kernel] = true
	fields := (HasStream | HasGeometry | HasAxes).without(HasGeometry|HasAxes, min(grid, block))
	where := s.path + " line"
	launches := map[*Trace]launchRows{}
	for s.next() {
		if metric >= 0 && s.text(metric) == "" {
			continue // A rule's advice.
		}
		t := all.of(int(s.integer(process)))
		if launches[t] == nil {
			launches[t] = launchRows{}
		}
		r := Record{
			Table:       t.table(where, fields),
			Row:         s.line,
			Correlation: s.integer(id),
			Stream:      s.integer(stream),
			Device:      NoDevice,
		}
		if device >= 0 {
			r.Device = int32(s.integer(device))
		}
		shape := Shape{Kind: Kernel, Name: s.text(name)}
		if fields&HasGeometry != 0 {
			shape.Grid = s.triple(grid)
			shape.Block = s.triple(block)
		}
		i := launches[t].record(t, r.Correlation, s.text(section)+s.text(metric), shape, r)
		if metric >= 0 {
			t.addMetric(i, s, s.text(metric), s.text(unit), value)
		}
		for column, unit := range units[:min(len(units), len(s.header))] {
			if column != grid && column != block {
				t.addMetric(i, s, s.header[column], unit, column)
			}
		}
	}
	return all.all(), s.finish()
}

var ncuPrefixes = map[string]float64{"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}

func (t *Trace) addMetric(record int32, s *sheet, name, unit string, column int) {
	switch {
	case strings.EqualFold(s.text(column), "n/a"):
	case quantityOf(name) != "":
		// With a prefix, as in Kbyte or Minst, a figure has two decimals.
		if factor, scaled := ncuPrefixes[unit[:min(1, len(unit))]]; scaled {
			t.addCounter(record, name, s.float(column)*factor, 0.005*factor)
		} else {
			t.addCounter(record, name, s.count(column), 0)
		}
	case strings.EqualFold(name, "gpu__time_duration.sum"), strings.EqualFold(name, "Duration"):
		var nanos float64
		switch strings.ToLower(unit) {
		case "ns", "nsecond":
			nanos = s.count(column)
		case "us", "usecond":
			nanos = s.float(column) * 1e3
		case "ms", "msecond":
			nanos = s.float(column) * 1e6
		case "s", "second":
			nanos = s.float(column) * 1e9
		default:
			s.failCell(column, "in the unknown unit "+strconv.Quote(unit))
		}
		// Larger units come with two decimals, and at least one digit before them.
		if !strings.HasPrefix(strings.ToLower(unit), "n") {
			t.Rounding = 0.005
		}
		t.Records[record].End = int64(math.Round(nanos))
	}
}

// count reads a figure that ncu writes whole. A spreadsheet with decimal commas turns 81,920 into 81,92.
func (s *sheet) count(column int) float64 {
	v := s.float(column)
	if v != math.Trunc(v) {
		s.failCell(column, "not a whole number: a spreadsheet has misread it; give the file as ncu wrote it")
	}
	return v
}

// triple reads "(64, 1, 1)".
func (s *sheet) triple(column int) [3]uint32 {
	var v [3]int64
	rest := strings.Trim(s.text(column), "()")
	for i := range v {
		var part string
		var err error
		part, rest, _ = strings.Cut(rest, ",")
		if v[i], err = strconv.ParseInt(strings.TrimSpace(part), 10, 64); err != nil {
			s.failCell(column, "not three numbers")
		}
	}
	return extent(v[0], v[1], v[2])
}
