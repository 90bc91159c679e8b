package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/trace"
)

// unknownBytes is the size of an allocation, a copy or a memset whose size a trace does not show.
const unknownBytes = 64 << 10

// traceReader turns a trace into a recording. A trace shows little of a call but its name, so most of what the call
// did is read off the work that it put on the device.
type traceReader struct {
	Recording
	trace *trace.Trace
	// work holds the records of device work by correlation id, each list in the order of time.
	work    map[int64][]*trace.Record
	numbers threadNumbers
	threads []*tracedThread
	// waiting holds the waits whose stream is to be that of their thread's next work, by their index among the calls.
	waiting map[int32][]int
	// events counts the events that have been given a handle here.
	events uint64
	// freshEvents counts the events that have been created and not recorded.
	freshEvents int
	capture     tracedCapture
}

type tracedThread struct {
	device int16
	// stream is that of the thread's latest work, and event the one that it has recorded last.
	stream, event uint64
}

// FromTrace returns the calls of a traced process. Work that no traced call submitted counts as a call of its own.
func FromTrace(t *trace.Trace) *Recording {
	r := &traceReader{trace: t, work: map[int64][]*trace.Record{}, numbers: threadNumbers{}, waiting: map[int32][]int{}}
	if t.PID != 0 {
		r.Process = fmt.Sprint(t.PID)
	}
	r.streams = map[uint64]streamSettings{}
	for id, settings := range t.Arguments.Streams {
		known := streamSettings{priority: settings.Priority}
		if settings.NonBlocking {
			known.flags = hipc.StreamNonBlocking
		}
		r.streams[r.streamHandle(id)] = known
	}
	steps := r.steps()
	r.capture.graphs = r.graphsLaunched(steps)
	for _, record := range steps {
		r.Account.Calls++
		if shape := r.shape(record); shape.Kind == trace.Call {
			r.addCall(record, shape.Name)
		} else {
			r.addWork(record)
		}
	}
	return &r.Recording
}

func (r *traceReader) shape(record *trace.Record) *trace.Shape { return &r.trace.Shapes[record.Shape] }

// runtimeOf returns the runtime that a function belongs to, or nothing for one of another library, such as HSA.
func runtimeOf(function string) program.Runtime {
	function = strings.TrimLeft(function, "_")
	switch {
	case strings.HasPrefix(function, "hip"):
		return program.HIP
	case strings.HasPrefix(function, "cu"):
		return program.CUDA
	default:
		return ""
	}
}

// steps returns the runtime's calls and the work that belongs to none of them, in the order in which they began.
func (r *traceReader) steps() []*trace.Record {
	var steps, work []*trace.Record
	called := map[int64]bool{}
	for i := range r.trace.Records {
		record := &r.trace.Records[i]
		switch shape := r.shape(record); {
		case shape.Kind.OnDevice():
			work = append(work, record)
		case shape.Kind == trace.Call && runtimeOf(shape.Name) != "":
			r.Runtime = runtimeOf(shape.Name)
			steps = append(steps, record)
			called[record.Correlation] = r.trace.Has(record, trace.HasCorrelation)
		}
	}
	// A profiler that gives no times numbers the launches.
	inOrder := func(a, b *trace.Record) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Correlation, b.Correlation))
	}
	slices.SortStableFunc(work, inOrder)
	for _, record := range work {
		if called[record.Correlation] {
			r.work[record.Correlation] = append(r.work[record.Correlation], record)
		} else {
			steps = append(steps, record)
		}
	}
	slices.SortStableFunc(steps, inOrder)
	return steps
}

// streamHandle keeps the tool's numbers for streams apart from the handles of the streams that always exist.
func (r *traceReader) streamHandle(id int64) uint64 {
	if id == 0 || r.trace.Arguments.Streams[id].Null {
		return nullStream
	}
	return uint64(id) + perThreadStream
}

func (r *traceReader) newCall(record *trace.Record, kind program.Kind) (call, *tracedThread) {
	number := r.numbers.of(record.Thread)
	if int(number) == len(r.threads) {
		first := &tracedThread{}
		if len(r.calls) > 0 {
			first.device = r.calls[len(r.calls)-1].device
		}
		r.threads = append(r.threads, first)
	}
	t := r.threads[number]
	return call{kind: kind, thread: number, device: t.device, start: record.Start, end: record.End}, t
}

// addWork adds work whose call is not in the trace.
func (r *traceReader) addWork(record *trace.Record) {
	kinds := [trace.NumKinds]program.Kind{
		trace.Kernel: program.StandIn,
		trace.Copy:   program.CopyAsync,
		trace.Memset: program.MemsetAsync,
		trace.Graph:  program.GraphLaunch,
	}
	c, t := r.newCall(record, kinds[r.shape(record).Kind])
	c.end = c.start
	r.Account.guess("the call behind some work, and what waited for it, as the trace lacks that call")
	r.describeWork(&c, []*trace.Record{record})
	r.placeWork(&c, t, record)
	r.calls = append(r.calls, c)
}

func (r *traceReader) addCall(record *trace.Record, fullName string) {
	name, _ := bareName(fullName)
	f, known := functions[name]
	if !known || f.kind == program.EnablePeer || isAboutValue(f.kind) {
		r.Account.addUnknown(fullName)
		return
	}
	arguments := r.trace.Arguments.Calls[record.Correlation]
	if arguments.Result != 0 && arguments.Result != int64(hipc.CodeNotReady) {
		r.Account.drop(fmt.Sprintf("%s, which failed with error %d", fullName, arguments.Result))
		return
	}
	if f.kind == program.Copy2D {
		f.kind = program.CopyAsync // A trace has only the bytes in all.
	}
	c, t := r.newCall(record, f.kind)
	c.to = f.to
	c.from = f.from
	if name != "StreamCreate" && c.kind == program.StreamCreate {
		c.flags = hipc.StreamNonBlocking
	}
	if work := r.work[record.Correlation]; putsWork(c.kind) && work != nil {
		r.describeWork(&c, work)
		r.placeWork(&c, t, work[0])
	} else if !r.fillIn(&c, t, arguments) {
		r.Account.drop(c.kind.String() + " within a capture, whose streams the trace does not show")
		return
	}
	r.calls = append(r.calls, c)
	if name == waitsForItsCopy {
		r.calls = append(r.calls, c.thenWait())
	}
}

func putsWork(kind program.Kind) bool {
	return kind == program.StandIn || kind == program.GraphLaunch || movesBytes(kind)
}

// placeWork puts a call on the stream and the device of its work.
func (r *traceReader) placeWork(c *call, t *tracedThread, work *trace.Record) {
	if work.Device != trace.NoDevice {
		t.device = int16(work.Device)
	}
	c.device = t.device
	if placeRoles(c.kind)[streamPlace] == noRole {
		return
	}
	t.stream = r.streamHandle(work.Stream)
	if !r.trace.Has(work, trace.HasStream) {
		r.Account.guess("the stream of some work, as the trace has no streams")
	}
	c.handles[streamPlace] = t.stream
	for _, wait := range r.waiting[c.thread] {
		r.calls[wait].handles[streamPlace] = t.stream
	}
	delete(r.waiting, c.thread)
}

// describeWork gives a call the kernel, the size or the graph of its work. With none, it guesses.
func (r *traceReader) describeWork(c *call, work []*trace.Record) {
	switch {
	case c.kind == program.GraphLaunch:
		c.handles[firstPlace] = r.execHandle(work)
	case c.kind == program.StandIn && work == nil:
		c.number = r.kernels.add(kernel{}, 0)
	case c.kind == program.StandIn:
		c.number = r.kernels.add(r.kernelOf(work[0]), time.Duration(work[0].End-work[0].Start))
	default:
		r.describeBytes(c, work)
	}
}

func (r *traceReader) kernelOf(record *trace.Record) kernel {
	shape := r.shape(record)
	k := kernel{name: shape.Name}
	k.shape = program.Shape{Grid: shape.Grid, Block: shape.Block, SharedBytes: uint64(record.SharedBytes)}
	if r.trace.Grid == trace.GridInThreads {
		k.shape.Grid = blocksOf(k.shape.Grid, k.shape.Block)
	}
	return k
}

func (r *traceReader) describeBytes(c *call, work []*trace.Record) {
	for _, record := range work {
		shape := r.shape(record)
		if c.bytes == 0 || !r.trace.RepeatsCopySize {
			c.bytes += shape.Bytes
		}
		host := pinned
		if r.trace.Arguments.Calls[record.Correlation].Pageable {
			host = pageable
		}
		if shape.Name == hipc.HostToDevice.String() || shape.Name == hipc.HostToHost.String() {
			c.from = host
		}
		if shape.Name == hipc.DeviceToHost.String() || shape.Name == hipc.HostToHost.String() {
			c.to = host
		}
	}
	r.guessBytes(c)
}

func (r *traceReader) guessBytes(c *call) {
	if c.bytes == 0 {
		c.bytes = unknownBytes
		r.Account.guess("the size of an allocation, a copy or a memset: 64 KiB")
	}
}
