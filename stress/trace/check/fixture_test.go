package check

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

// fixture is a sound trace with its ledger.
type fixture struct {
	name      string
	processes []*ledger.Process
	trace     *trace.Trace
	// hasTwins says that nothing tells some neighbouring records apart, so that a finding may name the wrong one.
	hasTwins bool
}

func load(t *testing.T, name string) *fixture {
	paths, _ := filepath.Glob("testdata/" + name + ".[cjs]*.gz")
	traces, _, err := trace.Read(paths...)
	must(t, err)
	return &fixture{name, readLedger(t, "testdata/"+name+".ledger.gz"), traces[0], false}
}

func fixtures(t *testing.T) []*fixture {
	nodes := load(t, "nsys-tracer-nodes")
	plain := load(t, "nsys-default")
	// Kineto has no record of the calls that would tell its equal copies apart.
	inHost := load(t, "kineto-reference")
	inHost.hasTwins = true
	all := []*fixture{
		nodes,
		plain,
		load(t, "nsys-tracer"),
		load(t, "nsys-calls"),
		load(t, "ncu-tracer"),
		load(t, "ncu-default"),
		load(t, "ncu-counters"),
		load(t, "kineto-tracer"),
		inHost,
		load(t, "nsys-timed-nodes"),
	}
	for _, f := range []*fixture{nodes, plain} {
		for _, style := range []string{"json", "csv", "csv-without-calls", "csv-2024", "ranges-without-calls"} {
			all = append(all, f.asRocprof(t, style))
		}
	}
	return append(all, nodes.asRocprof(t, "counters"),
		nodes.asKinetoOnROCm(t), nodes.asRocprof1(t), nodes.asRocprof2(t), nodes.asLeastOpenFormat(t))
}

func clone(t *trace.Trace) *trace.Trace {
	c := &trace.Trace{
		Traits:    t.Traits,
		Files:     t.Files,
		PID:       t.PID,
		Began:     t.Began,
		Whole:     t.Whole,
		Covers:    t.Covers,
		Addresses: t.Addresses,
		Rounding:  t.Rounding,
		Records:   slices.Clone(t.Records),
		Tables:    t.Tables,
		Counters:  slices.Clone(t.Counters),
	}
	for _, s := range t.Shapes {
		c.Intern(s)
	}
	return c
}

// checker checks the trace, which must pass, and returns the working.
func (f *fixture) checker(t *testing.T) *checker {
	own := clone(f.trace)
	c := &checker{
		Outcome:    newOutcome(own),
		trace:      own,
		process:    summarise(f.processes[0]),
		tolerances: DefaultTolerances,
	}
	must(t, c.check())
	if r := (&Result{Traces: []*Outcome{c.Outcome}}); r.Findings() > 0 {
		t.Fatalf("%s has false findings:\n%s", f.name, findings(r))
	}
	return c
}

// rocprofTraits returns the traits that the reader of rocprofv3's CSV declares.
func rocprofTraits(t *testing.T) trace.Traits {
	path := filepath.Join(t.TempDir(), "hip_api_trace.csv")
	const header = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
	must(t, os.WriteFile(path, []byte(header), 0o600))
	traces, _, err := trace.Read(path)
	must(t, err)
	return traces[0].Traits
}

// asRocprof recasts a trace of Nsight Systems as rocprofv3 would show the same run: on the system's clock,
// with grids in work-items, with memsets and small copies as the runtime's kernels, and with fewer fields.
func (f *fixture) asRocprof(t *testing.T, style string) *fixture {
	const (
		kernels, copies, host = 0, 1, 2
		common                = trace.HasThread | trace.HasCorrelation | trace.HasTime
		resources             = trace.HasShared | trace.HasScratch | trace.HasDispatch
		cpu, gpu              = 0, 2
	)
	to := &trace.Trace{Traits: rocprofTraits(t), Files: f.trace.Files, Tables: []trace.Table{
		kernels: {Where: "kernels", Fields: common | trace.HasStream | trace.HasGeometry | trace.HasAxes | resources},
		copies:  {Where: "copies", Fields: common | trace.HasStream | trace.HasSize},
		host:    {Where: "host", Fields: common},
	}, Addresses: map[int32]string{cpu: "", gpu: f.trace.Addresses[0]}}
	if style != "json" {
		to.Tables[copies].Fields &^= trace.HasThread | trace.HasSize
	}
	if style == "csv-2024" {
		to.Tables[kernels].Fields &^= trace.HasStream | trace.HasDispatch
		to.Tables[copies].Fields &^= trace.HasStream | trace.HasCorrelation
	}
	if style == "counters" {
		to.CannotShow = load(t, "ncu-tracer").trace.CannotShow
		to.Tables[kernels].Fields = common | trace.HasGeometry
	}
	sound := f.checker(t)
	dispatches := uint32(0)
	for o, from := range sound.paired {
		r := *from
		s := f.trace.Shapes[from.Shape]
		shift := sound.process.BootNanos + o.start - sound.clock.at(o.start, 0)
		r.Start += shift
		r.End += shift
		r.Row = int64(len(to.Records))
		r.Thread = int64(sound.process.Threads[o.thread].TID)
		r.Stream = int64(o.stream)
		r.Device = gpu
		switch {
		case s.Kind == trace.Kernel:
			r.Table = kernels
			s.Grid[0] *= s.Block[0]
			s.Grid[1] *= s.Block[1]
		case s.Kind == trace.Memset:
			r.Table = kernels
			s = trace.Shape{
				Name:  "__amd_rocclr_fillBufferAligned",
				Grid:  [3]uint32{256, 1, 1},
				Block: [3]uint32{256, 1, 1},
			}
		case s.Kind == trace.Copy && (s.Bytes <= 16<<10 || s.Name == "device-to-device"):
			r.Table = kernels
			s = trace.Shape{Name: "__amd_rocclr_copyBuffer", Grid: [3]uint32{512, 1, 1}, Block: [3]uint32{512, 1, 1}}
		case s.Kind == trace.Copy:
			r.Table = copies
		case style == "csv-without-calls", style == "csv-2024", style == "ranges-without-calls" && s.Kind == trace.Call:
			continue
		default:
			r.Table = host
			r.Stream = 0
			r.Device = trace.NoDevice
		}
		if r.Table == kernels && to.Has(&r, trace.HasDispatch) {
			dispatches++
			r.Dispatch = dispatches
		}
		if o.kind == trace.Kernel {
			// A ledger of NVIDIA's has no scratch sizes, so each kernel is given one.
			facts := sound.launches[o.launch].facts
			facts.ScratchBytes = new(uint32(4 * len(s.Name)))
			r.ScratchBytes = *facts.ScratchBytes
			r.SharedBytes = (r.SharedBytes + 511) / 512 * 512
		}
		if style == "ranges-without-calls" {
			r.Correlation = innermostRange(sound, o)
		}
		if style == "counters" {
			if r.Table != kernels {
				continue
			}
			grid := s.Grid[0] * s.Grid[1]
			block := s.Block[0] * s.Block[1]
			s.Grid = [3]uint32{grid, 1, 1}
			s.Block = [3]uint32{block, 1, 1}
			if o.kind == trace.Kernel {
				waves := float64(grid/block) * math.Ceil(float64(block)/32)
				counter := trace.Counter{Name: "SQ_WAVES", Value: waves, Record: int32(r.Row), Quantity: trace.Waves}
				to.Counters = append(to.Counters, counter)
			}
		}
		if !to.Has(&r, trace.HasThread) {
			r.Thread = 0
		}
		if !to.Has(&r, trace.HasStream) {
			r.Stream = 0
		}
		if !to.Has(&r, trace.HasCorrelation) {
			r.Correlation = 0
		}
		if !to.Has(&r, trace.HasSize) {
			s.Bytes = 0
		}
		r.Shape = to.Intern(s)
		to.Covers[s.Kind] = true
		to.Records = append(to.Records, r)
	}
	return &fixture{f.name + "-as-" + style, f.processes, to, true}
}

// innermostRange returns the id that rocprofv3 would give a range, or work that is submitted within it.
func innermostRange(sound *checker, e *expected) (id int64) {
	for i := range sound.expected {
		r := &sound.expected[i]
		if r == e && e.kind == trace.Marker {
			return int64(i)
		}
		if e.kind != trace.Marker && r.kind == trace.Marker && r.thread == e.thread && r.start <= e.start &&
			e.start <= r.end {
			id = int64(i)
		}
	}
	// Outside any range, work gets an id of its own.
	return cmp.Or(id, int64(len(sound.expected))+int64(e.record))
}
