// Package trace reads the output of GPU tracers and profilers into one form. It judges nothing.
package trace

import (
	"fmt"
	"math"
	"time"
	"unique"
)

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
	Name  string
	Bytes uint64
	// Grid is in the unit that the trace's traits declare.
	Grid, Block [3]uint32
	Kind        Kind
	// ByRuntime marks a copy or memset that the runtime carried out with a kernel of its own or in stages, so that
	// the trace shows neither its size nor its direction. Readers leave it unset.
	ByRuntime bool
}

// Fields is a set of things that a table tells about its records.
type Fields uint16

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
	HasShared
	HasScratch
	HasDispatch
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
	// Where the clock is [LaunchOrder], it is the number of the launch.
	Correlation    int64
	Thread, Stream int64
	Row            int64
	Device         int32
	// Dispatch numbers the kernels of a process from 1, in the order in which they reached a queue.
	Dispatch uint32
	// SharedBytes is a kernel's shared memory for each block, and ScratchBytes its private memory for each thread.
	SharedBytes, ScratchBytes uint32
	// Shape and Table are indexes into the trace's lists.
	Shape, Table int32
}

// Trace is what a tool recorded of one process.
type Trace struct {
	Traits
	Files []string
	// PID is zero if the files do not say.
	PID int
	// Began is the wall-clock time at which the timestamps start, where they are relative and the file says.
	Began time.Time
	// Whole says that Files holds all that the tool wrote. A kind that they lack was then not recorded, and is not
	// just in a file that was left out.
	Whole bool
	// InFolder says that the files were not named, but found in a folder.
	InFolder bool
	// HasCounters says that the tool collected counters, whether or not they are of a kind that can be checked.
	HasCounters bool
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
	// Arguments is only filled in by [ReadWithArguments].
	Arguments Arguments

	shapeIndex map[Shape]int32
}

// Intern returns the index of a shape in Shapes, adding it if need be.
func (t *Trace) Intern(s Shape) int32 {
	if i, known := t.shapeIndex[s]; known {
		return i
	}
	if t.shapeIndex == nil {
		t.shapeIndex = map[Shape]int32{}
	}
	s.Name = shared(s.Name)
	i := int32(len(t.Shapes))
	t.shapeIndex[s] = i
	t.Shapes = append(t.Shapes, s)
	return i
}

// shared returns a copy of a name that other copies of it can share. A name may be a slice of a whole line of the
// file, which it would otherwise keep in memory.
func shared(name string) string { return unique.Make(name).Value() }

// Has reports whether the record's table has all those fields.
func (t *Trace) Has(r *Record, f Fields) bool { return t.Tables[r.Table].Fields&f == f }

// Locate tells a person where to find a record.
func (t *Trace) Locate(r *Record) string { return fmt.Sprintf("%s %d", t.Tables[r.Table].Where, r.Row) }

// table returns the index of a table, adding it if need be.
func (t *Trace) table(where string, fields Fields) int32 {
	// Records come from the latest table, or from the few that share its file.
	const recent = 8
	for i := len(t.Tables) - 1; i >= max(0, len(t.Tables)-recent); i-- {
		if t.Tables[i] == (Table{where, fields}) {
			return int32(i)
		}
	}
	t.Tables = append(t.Tables, Table{where, fields})
	return int32(len(t.Tables) - 1)
}

// add appends a record and returns its index.
func (t *Trace) add(s Shape, r Record) int32 {
	r.Shape = t.Intern(s)
	t.Covers[s.Kind] = true
	t.Records = append(t.Records, r)
	return int32(len(t.Records) - 1)
}

// narrow shortens a count to 32 bits. A value that does not fit becomes the largest, which no launch has.
func narrow(v int64) uint32 { return uint32(min(uint64(v), math.MaxUint32)) }

func extent(x, y, z int64) [3]uint32 { return [3]uint32{narrow(x), narrow(y), narrow(z)} }

// processes sorts the records of a file that can hold several processes.
type processes struct {
	// template is what each process's trace starts as.
	template Trace
	traces   []*Trace
	byPID    map[int]*Trace
}

func (p *processes) of(pid int) *Trace {
	t := p.byPID[pid]
	if t == nil {
		if p.byPID == nil {
			p.byPID = map[int]*Trace{}
		}
		t = new(p.template)
		t.PID = pid
		p.byPID[pid] = t
		p.traces = append(p.traces, t)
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
