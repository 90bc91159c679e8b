package trace

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// rocprofCSVs gathers rocprofv3's CSV files. Those of one process share a folder and the start of their names.
type rocprofCSVs struct{ sets []*csvSet }

// csvSet is the files of one process.
type csvSet struct {
	Trace
	folder, prefix string
	counted        Trace
}

// rocprofTableOf returns the reader for a sheet, or nil if rocprofv3 did not write it.
func rocprofTableOf(s *sheet) func(*csvSet, *sheet) {
	switch {
	case s.has("counter_name", "timestamp"):
		return skipSheet // Counters that were sampled over time.
	case s.has("kernel_name", "counter_name", "counter_value"):
		return (*csvSet).readCounters
	case s.has("kernel_name", "agent_id", "queue_id"):
		return (*csvSet).readKernels
	case s.has("source_agent_id", "destination_agent_id"):
		return (*csvSet).readCopies
	case s.has("domain", "function", "thread_id"):
		return (*csvSet).readCalls
	case s.has("node_id", "agent_type"):
		return (*csvSet).readAgents
	case s.has("name", "calls", "totaldurationns"),
		s.has("kind", "operation", "agent_id"),
		s.has("sample_timestamp", "instruction"):
		return skipSheet // Summaries, allocations and samples have nothing to check.
	default:
		return nil
	}
}

func skipSheet(*csvSet, *sheet) {}

// read adds a file to its process's set. It reports whether the file is of a kind that has anything to check.
func (all *rocprofCSVs) read(s *sheet, inFolder bool) (used bool, err error) {
	set := all.setOf(s.path)
	set.Whole = set.Whole || inFolder
	set.InFolder = inFolder
	set.counted.InFolder = inFolder
	rocprofTableOf(s)(set, s)
	used = s.minCells > 0
	if used && s.has("counter_name") {
		set.counted.Files = append(set.counted.Files, s.path)
	} else if used {
		set.Files = append(set.Files, s.path)
	}
	return used, s.finish()
}

// rocprofTableNames are the ends of the names that rocprofv3 gives its CSV files.
var rocprofTableNames = []string{
	"kernel_trace", "memory_copy_trace", "hip_api_trace", "marker_api_trace", "counter_collection", "agent_info",
	"regions_trace",
}

// setOf returns the set that a file belongs to. A file that has been renamed has no prefix to go by: it joins the
// latest set, and a set of only such files takes in the next file that has one.
func (all *rocprofCSVs) setOf(path string) *csvSet {
	folder, name := filepath.Split(strings.ToLower(path))
	prefix := ""
	for _, table := range rocprofTableNames {
		if before, _, found := strings.Cut(name, table); found {
			prefix = before
		}
	}
	for _, set := range slices.Backward(all.sets) {
		if set.prefix == "" {
			set.folder = folder
			set.prefix = prefix
			return set
		}
		if prefix == "" || set.prefix == prefix && set.folder == folder {
			return set
		}
	}
	set := &csvSet{Trace: Trace{Traits: rocprofTraits("rocprofv3 CSV")}, folder: folder, prefix: prefix}
	set.SharedStep = amdSharedStep
	all.sets = append(all.sets, set)
	return set
}

func (all *rocprofCSVs) traces() (traces []*Trace) {
	for _, set := range all.sets {
		if len(set.Files)+len(set.counted.Files) > 0 {
			traces = append(traces, withCounters(&set.Trace, &set.counted)...)
		}
	}
	return traces
}

// without removes a field if its column is absent.
func (f Fields) without(field Fields, column int) Fields {
	if column < 0 {
		return f &^ field
	}
	return f
}

func (set *csvSet) readKernels(s *sheet) {
	name := s.column("kernel_name")
	agent := s.column("agent_id")
	thread := s.optional("thread_id")
	stream := s.optional("stream_id")
	correlation := s.column("correlation_id")
	start := s.column("start_timestamp")
	end := s.column("end_timestamp")
	grid := s.axes("grid_size_")
	block := s.axes("workgroup_size_")
	resources := s.kernelResources()
	fields := kernelFields.without(HasThread, thread).without(HasStream, stream) &^ resources.lacking
	table := set.table(s.path+" line", fields)
	set.Covers[Kernel] = true
	for s.next() {
		r := Record{
			Table: table, Row: s.line, Device: s.agent(agent),
			Thread: s.integer(thread), Stream: s.integer(stream), Correlation: s.integer(correlation),
		}
		r.Start, r.End = s.span(start, end)
		resources.read(s, &r)
		set.add(amdKernel(s.text(name), grid(), block()), r)
	}
}

// kernelResources holds the columns of a kernel's dispatch id and sizes, whose names have changed over the releases.
type kernelResources struct {
	dispatch, shared, scratch int
	lacking                   Fields
}

func (s *sheet) kernelResources() kernelResources {
	const all = HasDispatch | HasShared | HasScratch
	k := kernelResources{
		dispatch: s.optional("dispatch_id"),
		shared:   max(s.optional("lds_block_size"), s.optional("group_segment_size")),
		scratch:  max(s.optional("scratch_size"), s.optional("private_segment_size")),
	}
	k.lacking = all &^ all.without(HasDispatch, k.dispatch).without(HasShared, k.shared).without(HasScratch, k.scratch)
	return k
}

func (k kernelResources) read(s *sheet, r *Record) {
	r.Dispatch = narrow(s.integer(k.dispatch))
	r.SharedBytes = narrow(s.integer(k.shared))
	r.ScratchBytes = narrow(s.integer(k.scratch))
}

func (set *csvSet) readCopies(s *sheet) {
	direction := s.column("direction")
	src := s.column("source_agent_id")
	dst := s.column("destination_agent_id")
	stream := s.optional("stream_id")
	correlation := s.column("correlation_id")
	start := s.column("start_timestamp")
	end := s.column("end_timestamp")
	table := set.table(s.path+" line", (HasStream|HasTime).without(HasStream, stream))
	set.Covers[Copy] = true
	for s.next() {
		r := Record{Table: table, Row: s.line, Stream: s.integer(stream), Correlation: s.integer(correlation)}
		r.Start, r.End = s.span(start, end)
		// The first releases wrote zero in every row.
		if r.Correlation != 0 {
			set.Tables[table].Fields |= HasCorrelation
		}
		shape, device := amdCopy(s.text(direction), 0, s.agent(src), s.agent(dst))
		r.Device = device
		set.add(shape, r)
	}
}

// readCalls reads any of the API traces, which have the same columns. Markers are one of them.
func (set *csvSet) readCalls(s *sheet) {
	domain := s.column("domain")
	function := s.column("function")
	process := s.column("process_id")
	thread := s.column("thread_id")
	correlation := s.column("correlation_id")
	start := s.column("start_timestamp")
	end := s.column("end_timestamp")
	table := set.table(s.path+" line", hostFields)
	rows := 0
	for s.next() {
		rows++
		r := Record{
			Table:       table,
			Row:         s.line,
			Device:      NoDevice,
			Thread:      s.integer(thread),
			Correlation: s.integer(correlation),
		}
		r.Start, r.End = s.span(start, end)
		if kind, useful := amdDomain(s.text(domain)); useful {
			set.PID = int(s.integer(process))
			set.add(Shape{Kind: kind, Name: s.text(function)}, r)
			// `rocpd convert` writes the name of the ROCTx function in place of the message.
			set.UnnamedMarkers = set.UnnamedMarkers || kind == Marker && strings.HasPrefix(s.text(function), "roctx")
		}
	}
	// Only its name says what a file without rows was meant to hold.
	if rows == 0 {
		name := filepath.Base(s.path)
		set.Covers[Call] = set.Covers[Call] || strings.Contains(name, "hip_api")
		set.Covers[Marker] = set.Covers[Marker] || strings.Contains(name, "marker_api")
	}
}

// readCounters reads a row for each counter of each dispatch.
func (set *csvSet) readCounters(s *sheet) {
	name := s.column("kernel_name")
	agent := s.column("agent_id")
	dispatch := s.column("dispatch_id")
	process := s.column("process_id")
	thread := s.column("thread_id")
	correlation := s.column("correlation_id")
	grid := s.column("grid_size")
	block := s.column("workgroup_size")
	counter := s.column("counter_name")
	value := s.column("counter_value")
	start := s.optional("start_timestamp")
	end := s.optional("end_timestamp")
	t := &set.counted
	resources := s.kernelResources()
	table := t.table(s.path+" line", kernelFields.without(HasTime, end)&^(HasStream|HasAxes|resources.lacking))
	t.Covers[Kernel] = true
	launches := launchRows{}
	for s.next() {
		r := Record{
			Table:       table,
			Row:         s.line,
			Device:      s.agent(agent),
			Thread:      s.integer(thread),
			Correlation: s.integer(correlation),
		}
		r.Start, r.End = s.span(start, end)
		resources.read(s, &r)
		shape := amdKernel(s.text(name), extent(s.integer(grid), 1, 1), extent(s.integer(block), 1, 1))
		i := launches.record(t, s.integer(dispatch), s.text(counter), shape, r)
		t.PID = int(s.integer(process))
		t.HasCounters = true
		if quantityOf(s.text(counter)) != "" {
			t.addCounter(i, s.text(counter), s.float(value), s.rounding(value))
		}
	}
}

func (set *csvSet) readAgents(s *sheet) {
	node := s.column("node_id")
	logical := s.column("logical_node_id")
	kind := s.column("agent_type")
	domain := s.column("domain")
	location := s.column("location_id")
	ambiguous := false
	for s.next() {
		// The N of "Agent N" is the node or the logical node, as --agent-index says. The files do not record
		// that option, so the addresses are of use only where the two numbers agree.
		ambiguous = ambiguous || s.integer(node) != s.integer(logical)
		isGPU := strings.EqualFold(s.text(kind), "GPU")
		set.addAgent(int32(s.integer(node)), isGPU, s.integer(domain), s.integer(location))
	}
	if ambiguous {
		set.Addresses = nil
	}
}

// axes returns a reader of three columns whose names end in x, y and z.
func (s *sheet) axes(prefix string) func() [3]uint32 {
	x := s.column(prefix + "x")
	y := s.column(prefix + "y")
	z := s.column(prefix + "z")
	return func() [3]uint32 { return extent(s.integer(x), s.integer(y), s.integer(z)) }
}

// agent reads "Agent 4" or "4". "GPU 0" and "CPU 0" count agents of one type, so they get negative
// numbers, which no table of addresses has.
func (s *sheet) agent(column int) int32 {
	label, number, labelled := strings.Cut(s.text(column), " ")
	if !labelled {
		return int32(s.integer(column))
	}
	n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
	switch {
	case err != nil:
		s.failCell(column, "not an agent")
		return 0
	case strings.EqualFold(label, "GPU"):
		return -1 - 2*int32(n)
	case strings.EqualFold(label, "CPU"):
		return -2 - 2*int32(n)
	default:
		return int32(n)
	}
}

// launchRows folds the rows of a table that has one for each metric of each launch. Its keys are the launches' ids.
type launchRows map[int64]launchRow

type launchRow struct {
	record      int32
	firstMetric string
}

// record returns the record that a row belongs to. A row starts a new one if it is its launch's first,
// if it repeats that row's metric, or if it describes the launch differently.
func (l launchRows) record(t *Trace, launch int64, metric string, s Shape, r Record) int32 {
	known, seen := l[launch]
	if !seen || known.firstMetric == metric {
		record := t.add(s, r)
		l[launch] = launchRow{record, shared(metric)}
		return record
	}
	first := t.Records[known.record]
	if t.Shapes[first.Shape] == s && first.Stream == r.Stream && first.Thread == r.Thread && first.Device == r.Device {
		return known.record
	}
	return t.add(s, r)
}
