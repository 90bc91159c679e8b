package trace

import (
	"regexp"
	"strconv"
	"strings"

	"hipstress/hipc"
)

// This file reads the Chrome trace JSON of rocprofv3's two forerunners: results.json of rocprof, and the json plug-in
// of rocprofv2. Both take HIP's own records of its commands, in which pinned memory counts as the device's.

var rocprof1Traits = Traits{
	Format: "rocprof JSON",
	Clock:  OwnClock,
	Grid:   GridInThreads,
	Options: [NumKinds]string{
		Kernel: "--hip-trace",
		Copy:   "--hip-trace",
		Memset: "--hip-trace",
		Call:   "--hip-trace",
		Marker: "--roctx-trace",
	},
	// It numbers streams by their handles.
	ReusesStreams:        true,
	MergesBuiltinStreams: true,
	UnsureDirections:     true,
}

var rocprof2Traits = Traits{
	Format: "rocprofv2 JSON",
	Clock:  OwnClock,
	Grid:   GridInThreads,
	// It writes the push and the pop of a range as two unrelated events.
	CannotShow: [NumKinds]bool{Marker: true},
	Options: [NumKinds]string{
		Kernel: "--hip-trace",
		Copy:   "--hip-trace",
		Memset: "--hip-trace",
		Call:   "--hip-trace",
	},
	TimeStep:         1000,
	UnsureDirections: true,
}

type rocprofArgs struct {
	// These are rocprof's. The event's own pid and tid only say where to draw it.
	Begin     looseNumber `json:"BeginNs"`
	End       looseNumber `json:"EndNs"`
	Process   looseNumber `json:"pid"`
	Thread    looseNumber `json:"tid"`
	Agent     looseNumber `json:"dev-id"`
	StreamID  looseNumber `json:"stream-id"`
	Arguments looseText   `json:"args"`
	// CallID is rocprofv2's correlation id.
	CallID looseNumber `json:"cid"`
}

// The pid of rocprof's events says which section of the picture they belong to.
const (
	rocprofMarkers  = 0
	rocprofCopies   = 1
	rocprofHIPCalls = 2
	// rocprofFirstGPU is that of the first device's kernels. The barriers of each device lie 512 further on.
	rocprofFirstGPU = 6
	rocprofBarriers = rocprofFirstGPU + 512
)

type rocprofChromeReader struct {
	all        processes
	where      string
	recognised bool
}

func newRocprofChromeReader(path string) rocprofChromeReader {
	return rocprofChromeReader{
		all:   processes{template: Trace{Files: []string{path}, Whole: true}},
		where: path + " event",
	}
}

func (c *rocprofChromeReader) add(e *chromeEvent, index int64) {
	if e.Args.Begin.present {
		c.recognised = true
		c.all.template.Traits = rocprof1Traits
		c.addVersion1(e, index)
	} else if e.Args.CallID.present {
		c.recognised = true
		c.all.template.Traits = rocprof2Traits
		c.addVersion2(e, index)
	}
}

// rocprofStream finds the stream among a call's arguments, where rocprof has put its own number for it.
var rocprofStream = regexp.MustCompile(` (?:stream|hStream)\((\d+)\)`)

func (c *rocprofChromeReader) addVersion1(e *chromeEvent, index int64) {
	args := &e.Args.rocprofArgs
	r := Record{Row: index, Start: args.Begin.whole, End: args.End.whole, Thread: args.Thread.whole, Device: NoDevice}
	fields := HasThread | HasTime
	shape := Shape{Name: string(e.Name)}
	switch section := e.PID.whole; {
	case section == rocprofMarkers:
		shape.Kind = Marker
	case section == rocprofHIPCalls:
		shape.Kind = Call
		if found := rocprofStream.FindStringSubmatch(string(args.Arguments)); found != nil {
			r.Stream, _ = strconv.ParseInt(found[1], 10, 64) // It is digits alone.
			fields |= HasStream
		}
	case !args.StreamID.present || section >= rocprofBarriers:
		return // The records of HSA, and barriers.
	default:
		shape = hipCommand(shape.Name, section != rocprofCopies)
		r.Stream = args.StreamID.whole
		r.Device = int32(args.Agent.whole)
		fields |= HasStream
	}
	t := c.all.of(int(args.Process.whole))
	r.Table = t.table(c.where, fields)
	t.add(shape, r)
}

func (c *rocprofChromeReader) addVersion2(e *chromeEvent, index int64) {
	r := e.record(index)
	r.Correlation = e.Args.CallID.whole
	fields := HasCorrelation | HasTime
	shape := Shape{Kind: Call, Name: string(e.Name)}
	switch {
	case e.Category == "CPU" && strings.HasPrefix(shape.Name, "hip"):
		r.Thread = e.TID.whole
		fields |= HasThread
	case e.Category == "GPU" || e.Category == "gpu":
		shape = hipCommand(shape.Name, true)
		r.Device = int32(e.TID.whole)
	case e.Category == "COPY" && e.TID.whole != 0, e.Category == "HIPBLITKERNELS" && shape.Name == hipFill:
		shape = hipCommand(shape.Name, false)
	default:
		return // The records of HSA, markers and barriers.
	}
	t := c.all.of(0)
	r.Table = t.table(c.where, fields)
	t.add(shape, r)
}

const hipFill = "FillBuffer"

var hipCopies = map[string]hipc.CopyKind{
	"CopyHostToDevice":   hipc.HostToDevice,
	"CopyDeviceToHost":   hipc.DeviceToHost,
	"CopyDeviceToDevice": hipc.DeviceToDevice,
}

// hipCommand makes the shape of a kernel, or of a command under the name that HIP gives it.
func hipCommand(name string, isKernel bool) Shape {
	direction, known := hipCopies[name]
	switch {
	case isKernel:
		return amdKernel(strings.TrimSuffix(name, " [clone .kd]"), [3]uint32{}, [3]uint32{})
	case name == hipFill:
		return Shape{Kind: Memset}
	case known:
		return Shape{Kind: Copy, Name: direction.String()}
	default:
		return Shape{Kind: Copy, Name: name}
	}
}

func (c *rocprofChromeReader) finish() []*Trace {
	traces := c.all.all()
	for _, t := range traces {
		// One switch turns on all of HIP's commands, so a kind that is absent beside the calls was lost.
		t.AlwaysCovers[Kernel] = t.Covers[Call]
		t.AlwaysCovers[Copy] = t.Covers[Call]
		t.AlwaysCovers[Memset] = t.Covers[Call]
	}
	return traces
}
