package trace

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hipstress/hipc"
)

// Kineto is the library behind torch.profiler. It takes its records from CUPTI or from AMD's tracing libraries.

// Kineto's markers come from PyTorch's own calls. It does not listen to NVTX or ROCTx.
var kinetoCannotShow = [NumKinds]bool{Marker: true}

var kinetoCUDATraits = Traits{
	Format:       "PyTorch profiler (CUDA)",
	Clock:        OwnClock,
	Grid:         GridInBlocks,
	CannotShow:   kinetoCannotShow,
	AlwaysCovers: [NumKinds]bool{Kernel: true, Copy: true, Memset: true, Call: true},
	// Of the driver API, which hipstress calls, Kineto keeps little more than the launches.
	OnlyCalls:            []string{"cuLaunchKernel"},
	RuntimeDeviceNumbers: true,
}

var kinetoHIPTraits = Traits{
	Format:           "PyTorch profiler (ROCm)",
	Clock:            OwnClock,
	Grid:             GridInBlocks,
	CannotShow:       kinetoCannotShow,
	AlwaysCovers:     [NumKinds]bool{Kernel: true, Copy: true, Memset: true, Call: true},
	RuntimeKernels:   true,
	SplitsCopies:     true,
	RepeatsCopySize:  true,
	ReusesStreams:    true,
	UnsureDirections: true,
}

type kinetoArgs struct {
	Device      looseNumber `json:"device"`
	Stream      looseNumber `json:"stream"`
	Correlation looseNumber `json:"correlation"`
	Bytes       looseNumber `json:"bytes"`
	Shared      looseNumber `json:"shared memory"`
	Grid        looseExtent `json:"grid"`
	Block       looseExtent `json:"block"`
}

// kinetoReader gathers one trace: Kineto runs inside the process that it traces.
type kinetoReader struct {
	trace      *Trace
	recognised bool
	onHIP      bool
}

// Kineto's tables, one for each kind. Which fields they have depends on the vendor, which is known only at the end.
const (
	kinetoKernels = iota
	kinetoCopies
	kinetoMemsets
	kinetoCalls
)

func newKinetoReader(path string) kinetoReader {
	const onDevice = HasStream | HasCorrelation | HasTime
	where := path + " event"
	return kinetoReader{trace: &Trace{Files: []string{path}, Whole: true, Tables: []Table{
		kinetoKernels: {where, onDevice | HasGeometry | HasAxes | HasShared},
		kinetoCopies:  {where, onDevice | HasSize},
		kinetoMemsets: {where, onDevice | HasSize},
		kinetoCalls:   {where, hostFields},
	}}}
}

// readMetadata reads a value beside the events. It may come before or after them.
func (k *kinetoReader) readMetadata(key string, decoder *jsontext.Decoder) error {
	switch key {
	case "baseTimeNanoseconds":
		var base looseNumber
		err := json.UnmarshalDecode(decoder, &base)
		k.trace.Began = time.Unix(0, base.whole)
		return err
	case "deviceProperties":
		k.recognised = true
	case "hip_runtime_version":
		k.onHIP = true
	}
	return decoder.SkipValue()
}

// add makes a record of an event. It reports whether the event was one of Kineto's. The categories with a capital
// are those of PyTorch 1.
func (k *kinetoReader) add(e *chromeEvent, index int64) bool {
	r := e.record(index)
	r.Correlation = e.Args.Correlation.whole
	shape := Shape{Name: string(e.Name)}
	switch e.Category {
	case "kernel", "Kernel":
		r.Table = kinetoKernels
		r.SharedBytes = narrow(e.Args.Shared.whole)
		shape = Shape{Kind: Kernel, Name: shape.Name, Grid: e.Args.Grid, Block: e.Args.Block}
	case "gpu_memcpy", "Memcpy":
		r.Table = kinetoCopies
		shape = Shape{Kind: Copy, Name: kinetoDirection(shape.Name), Bytes: uint64(e.Args.Bytes.whole)}
	case "gpu_memset", "Memset":
		r.Table = kinetoMemsets
		shape = Shape{Kind: Memset, Bytes: uint64(e.Args.Bytes.whole)}
	case "cuda_runtime", "cuda_driver", "Runtime":
		r.Table = kinetoCalls
		r.Thread = e.TID.whole
		shape.Kind = Call
		k.trace.PID = int(e.PID.whole)
		k.onHIP = k.onHIP || strings.HasPrefix(shape.Name, "hip")
	default:
		return false
	}
	if shape.Kind.OnDevice() {
		r.Stream = e.Args.Stream.whole
		r.Device = int32(e.Args.Device.whole)
	}
	if shape.Kind == Copy && shape.Name == hipc.PeerToPeer.String() {
		r.Device = NoDevice
	}
	k.trace.add(shape, r)
	k.recognised = true
	return true
}

var kinetoDirections = map[string]hipc.CopyKind{
	"HtoH": hipc.HostToHost,
	"HtoD": hipc.HostToDevice,
	"DtoH": hipc.DeviceToHost,
	"DtoD": hipc.DeviceToDevice,
	"PtoP": hipc.PeerToPeer,
}

// kinetoDirection reads a name such as "Memcpy HtoD (Pinned -> Device)". One that it does not know stays as it is.
func kinetoDirection(name string) string {
	letters, _, _ := strings.Cut(strings.TrimPrefix(name, "Memcpy "), " ")
	if direction, known := kinetoDirections[letters]; known {
		return direction.String()
	}
	return name
}

func (k *kinetoReader) finish() []*Trace {
	t := k.trace
	t.Traits = kinetoCUDATraits
	if t.Began.IsZero() {
		t.Began = time.Unix(0, 0) // Before PyTorch 2.4, times were those of the wall clock.
	}
	if !k.onHIP {
		return []*Trace{t}
	}
	// On ROCm, Kineto copies a record's geometry or size from the arguments of its call. It does not do so for
	// memsets, and the nodes of a graph have no call of their own.
	t.Traits = kinetoHIPTraits
	t.Tables[kinetoKernels].Fields &^= HasShared
	t.Tables[kinetoMemsets].Fields &^= HasSize
	t.BareNodes = true
	return []*Trace{t}
}
