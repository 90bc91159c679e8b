// Package trace reads the output of GPU tracers and profilers into one form. It judges nothing.
package trace

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Format is a tool's way of writing a trace.
type Format string

// The formats.
const (
	RocprofCSV  Format = "rocprofv3 CSV"
	RocprofJSON Format = "rocprofv3 JSON"
	Rocpd       Format = "rocprofv3 rocpd"
	// RocprofCounters is the dispatches that come with counters in CSV or JSON. They are a trace of their own.
	RocprofCounters Format = "rocprofv3 counters"
	Nsys            Format = "Nsight Systems"
	Ncu             Format = "Nsight Compute CSV"
)

// AMD reports whether the format is rocprofv3's. Its grids count work-items and not blocks, and its
// times are those of CLOCK_BOOTTIME.
func (f Format) AMD() bool { return f != Nsys && f != Ncu }

// OnlyKernels reports whether the format can show nothing else.
func (f Format) OnlyKernels() bool { return f == Ncu || f == RocprofCounters }

// Kind is what a record stands for.
type Kind uint8

// The kinds. Those up to Graph are work on a device.
const (
	Kernel Kind = iota
	Copy
	Memset
	// Graph is one launch of a graph, in a trace that does not show the nodes.
	Graph
	// Call is a call of the runtime's API.
	Call
	Marker
	NumKinds
)

func (k Kind) String() string {
	return [...]string{"kernel", "copy", "memset", "graph", "API call", "marker"}[k]
}

// OnDevice reports whether the kind is work on a device.
func (k Kind) OnDevice() bool { return k <= Graph }

// Shape is what a record says was done, without when or where.
type Shape struct {
	// Name is that of a kernel, function or marker, or the direction of a copy as [hipc.CopyKind] spells it.
	Name        string
	Bytes       uint64
	Grid, Block [3]uint32
	Kind        Kind
}

// Fields is a set of things that a table tells about its records.
type Fields uint8

// The fields.
const (
	HasThread Fields = 1 << iota
	HasStream
	HasCorrelation
	// HasTime says that Start and End are moments. Without it, End - Start is a duration or zero.
	HasTime
	HasSize
	// HasGeometry without HasAxes gives only the totals of grid and block, as their first dimensions.
	HasGeometry
	HasAxes
)

// Table is a file, a table or an array that records came from.
type Table struct {
	// Where and a record's Row tell a person where to find it.
	Where  string
	Fields Fields
}

// NoDevice is the device of a record that does not name one device.
const NoDevice = math.MinInt32

// Record is one entry of a trace. Its numbers are the tracer's own.
type Record struct {
	Start, End int64
	// Correlation ties work to the call that submitted it, and rises from call to call.
	// Nsight Compute has no calls, so there it is the launch's ID.
	Correlation    int64
	Thread, Stream int64
	Row            int64
	Device         int32
	// Shape and Table are indexes into the trace's lists.
	Shape, Table int32
}

// Quantity is what a counter counts.
type Quantity uint8

// The quantities whose true values follow from a launch's geometry.
const (
	Waves Quantity = iota + 1
	Threads
	Blocks
	BlockSize
	ClusterSize
)

// quantityOf returns what a counter or metric counts, or zero if the ledger cannot predict it.
func quantityOf(counter string) Quantity {
	switch strings.ToLower(counter) {
	case "sq_waves", "sq_waves_sum", "wavefronts", "smsp__warps_launched.sum", "sm__warps_launched.sum":
		return Waves
	case "launch__thread_count", "threads", "smsp__threads_launched.sum", "sm__threads_launched.sum":
		return Threads
	case "launch__grid_size", "grid size", "sm__ctas_launched.sum":
		return Blocks
	case "launch__block_size", "block size":
		return BlockSize
	case "launch__cluster_size", "cluster size":
		return ClusterSize
	default:
		return 0
	}
}

// Counter is a value that was measured for the kernel in Records[Record].
type Counter struct {
	Name     string
	Value    float64
	Record   int32
	Quantity Quantity
}

// Trace is what a tool recorded of one process.
type Trace struct {
	Format Format
	Files  []string
	// PID is zero if the files do not say.
	PID int
	// Began is the wall-clock time at which the timestamps start, where they are relative and the file says.
	Began time.Time
	// Whole says that these are all the files that the tool wrote, so that what they lack was not recorded.
	Whole bool
	// Covers says which kinds the tool was evidently recording.
	Covers [NumKinds]bool
	// Addresses gives the PCI addresses of devices as "0000:1b:00", or "" for what is not a GPU.
	Addresses map[int32]string
	// Rounding is the most by which a duration may be off, as a fraction, for the way in which it is written.
	Rounding float64

	Records  []Record
	Shapes   []Shape
	Tables   []Table
	Counters []Counter

	shapeIndex map[Shape]int32
}

// Intern returns the index of a shape in Shapes, adding it if need be.
func (t *Trace) Intern(s Shape) int32 {
	i, known := t.shapeIndex[s]
	if !known {
		if t.shapeIndex == nil {
			t.shapeIndex = map[Shape]int32{}
		}
		// A name may be a slice of a whole line, so kernels of many shapes share one copy of it.
		if bare := (Shape{Kind: s.Kind, Name: s.Name}); s != bare {
			s.Name = t.Shapes[t.Intern(bare)].Name
		} else {
			s.Name = strings.Clone(s.Name)
		}
		i = int32(len(t.Shapes))
		t.shapeIndex[s] = i
		t.Shapes = append(t.Shapes, s)
	}
	return i
}

// Has reports whether the record's table has all those fields.
func (t *Trace) Has(r *Record, f Fields) bool { return t.Tables[r.Table].Fields&f == f }

// Locate tells a person where to find a record.
func (t *Trace) Locate(r *Record) string { return fmt.Sprintf("%s %d", t.Tables[r.Table].Where, r.Row) }

// table returns the index of a table, adding it if need be.
func (t *Trace) table(where string, fields Fields) int32 {
	if n := len(t.Tables); n == 0 || t.Tables[n-1] != (Table{where, fields}) {
		t.Tables = append(t.Tables, Table{where, fields})
	}
	return int32(len(t.Tables) - 1)
}

// add appends a record and returns its index.
func (t *Trace) add(s Shape, r Record) int32 {
	r.Shape = t.Intern(s)
	t.Covers[s.Kind] = true
	t.Records = append(t.Records, r)
	return int32(len(t.Records) - 1)
}

// count keeps a counter's value, if it is one that can be checked.
func (t *Trace) count(record int32, name string, value float64) {
	if q := quantityOf(name); q != 0 {
		if n := len(t.Counters); n > 0 && t.Counters[n-1].Name == name {
			name = t.Counters[n-1].Name
		} else {
			name = strings.Clone(name)
		}
		t.Counters = append(t.Counters, Counter{Name: name, Value: value, Record: record, Quantity: q})
	}
}

// extent narrows three dimensions. One that does not fit becomes one that no launch has.
func extent(x, y, z int64) [3]uint32 {
	narrow := func(v int64) uint32 { return uint32(min(uint64(v), math.MaxUint32)) }
	return [3]uint32{narrow(x), narrow(y), narrow(z)}
}

// processes sorts the records of a file that can hold several processes.
type processes struct {
	like   Trace
	traces []*Trace
	byPID  map[int]*Trace
}

func (p *processes) of(pid int) *Trace {
	t := p.byPID[pid]
	if t == nil {
		if p.byPID == nil {
			p.byPID = map[int]*Trace{}
		}
		t = new(p.like)
		t.PID, p.byPID[pid], p.traces = pid, t, append(p.traces, t)
	}
	return t
}

// all returns the traces, or one empty trace.
func (p *processes) all() []*Trace {
	if len(p.traces) == 0 {
		p.of(0)
	}
	return p.traces
}
