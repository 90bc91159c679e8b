package check

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/trace"
)

// This file writes a real trace again as other tools would have written the same run, and reads that. It stands in
// for the tools that need an AMD GPU.

// event is a record of a sound trace, in the terms that the writers need.
type event struct {
	trace.Shape
	// start and end are by CLOCK_BOOTTIME.
	start, end, correlation int64
	pid, tid                int
	// stream is the ledger's number, and handleStream is the same for all streams that had one handle. Both are zero
	// for the null stream.
	stream, handleStream int
	isNode               bool
}

func (f *fixture) events(t *testing.T) (events []event) {
	sound := f.checker(t)
	handleStream := map[int]int{}
	for c := range sound.process.Calls() {
		if !c.Builtin {
			handleStream[c.Stream] = c.FirstOfHandle
		}
	}
	for e, r := range sound.paired {
		shift := sound.process.BootNanos + e.start - sound.clock.at(e.start, 0)
		shape := sound.shapeOfRecord(e.record)
		events = append(events, event{
			Shape:        shape,
			start:        r.Start + shift,
			end:          r.End + shift,
			correlation:  r.Correlation,
			pid:          sound.process.PID,
			tid:          sound.process.Threads[e.thread].TID,
			stream:       int(e.stream),
			handleStream: handleStream[int(e.stream)],
			isNode:       e.is(anyStream),
		})
	}
	return events
}

// object is a JSON object.
type object map[string]any

// recast writes the objects that a function makes of each event, between a head and a tail, and reads the file.
func (f *fixture) recast(t *testing.T, name, head, between, tail string, write func(e event) object) *fixture {
	var parts []string
	for _, e := range f.events(t) {
		if o := write(e); o != nil {
			text, err := json.Marshal(o)
			must(t, err)
			parts = append(parts, string(text))
		}
	}
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(head+strings.Join(parts, between)+tail), 0o600))
	traces, _, err := trace.Read(path)
	must(t, err)
	return &fixture{f.name + "-as-" + name, f.processes, traces[0], true}
}

func microseconds(nanos int64) json.Number {
	return json.Number(fmt.Sprintf("%d.%03d", nanos/1000, nanos%1000))
}

// hipDirection gives a copy the direction that HIP does, which takes a small one from pinned memory for the device's.
func hipDirection(e event) string {
	if e.Name == hipc.HostToDevice.String() && e.Bytes < 16<<10 {
		return hipc.DeviceToDevice.String()
	}
	return e.Name
}

var (
	kinetoCopyNames = strings.NewReplacer("host", "H", "device", "D", "-", "")
	hipCopyNames    = strings.NewReplacer("host", "Host", "device", "Device", "-to-", "To")
)

func (f *fixture) asKinetoOnROCm(t *testing.T) *fixture {
	p := f.processes[0]
	head := fmt.Sprintf(
		`{"deviceProperties": [], "hip_runtime_version": 1, "baseTimeNanoseconds": %d, "traceEvents": [`,
		p.Started.UnixNano()-p.BootNanos,
	)
	return f.recast(t, "kineto-rocm", head, ",\n", "]}", func(e event) object {
		args := object{"device": 2, "stream": e.handleStream, "correlation": e.correlation}
		o := object{
			"ph":   "X",
			"name": e.Name,
			"ts":   microseconds(e.start),
			"dur":  microseconds(e.end - e.start),
			"args": args,
		}
		if !e.isNode {
			args["grid"] = e.Grid
			args["block"] = e.Block
			args["bytes"] = e.Bytes
		}
		switch e.Kind {
		case trace.Kernel:
			o["cat"] = "kernel"
		case trace.Copy:
			o["cat"] = "gpu_memcpy"
			o["name"] = "Memcpy " + kinetoCopyNames.Replace(hipDirection(e)) + " (Device -> Device)"
		case trace.Memset:
			o["cat"] = "gpu_memset"
			delete(args, "bytes")
		case trace.Call:
			o["cat"] = "cuda_runtime"
			o["pid"] = e.pid
			o["tid"] = e.tid
		case trace.Graph, trace.Marker, trace.NumKinds:
			return nil
		}
		return o
	})
}

// commandName is the name that HIP gives its command for a piece of work.
func commandName(e event) string {
	if e.Kind == trace.Copy {
		return "Copy" + hipCopyNames.Replace(hipDirection(e))
	}
	if e.Kind == trace.Memset {
		return "FillBuffer"
	}
	return e.Name
}

func (f *fixture) asRocprof1(t *testing.T) *fixture {
	sections := [trace.NumKinds]int{trace.Marker: 0, trace.Copy: 1, trace.Memset: 1, trace.Call: 2, trace.Kernel: 8}
	return f.recast(t, "rocprof1", `{ "traceEvents":[{},`, "\n,", "]}", func(e event) object {
		args := object{"BeginNs": fmt.Sprint(e.start), "EndNs": fmt.Sprint(e.end), "pid": e.pid, "tid": e.tid}
		if e.Kind.OnDevice() {
			args["dev-id"] = "2"
			args["stream-id"] = fmt.Sprint(e.handleStream)
		} else if e.Kind == trace.Call && e.stream != 0 {
			args["args"] = fmt.Sprintf("( stream(%d))", e.handleStream)
		}
		return object{"ph": "X", "name": commandName(e), "pid": sections[e.Kind], "args": args}
	})
}

func (f *fixture) asRocprof2(t *testing.T) *fixture {
	categories := [trace.NumKinds]string{
		trace.Kernel: "GPU", trace.Copy: "COPY", trace.Memset: "HIPBLITKERNELS", trace.Call: "CPU", trace.Marker: "CPU",
	}
	return f.recast(t, "rocprof2", `{"traceEvents":[`, ",", "]}", func(e event) object {
		tid := 1
		if !e.Kind.OnDevice() {
			tid = e.tid
		}
		return object{
			"ph":   "X",
			"cat":  categories[e.Kind],
			"name": commandName(e),
			"tid":  tid,
			"args": object{"cid": e.correlation},
			"ts":   fmt.Sprint(e.start / 1000),
			"dur":  fmt.Sprint(max(e.end/1000-e.start/1000, 1)),
		}
	})
}

// asLeastOpenFormat is what the simplest of tracers could give: its kernels, by the wall clock, with no ids.
func (f *fixture) asLeastOpenFormat(t *testing.T) *fixture {
	const header = `{"format": "hipstress-trace", "version": 1, ` +
		`"clock": "realtime", "grid": "blocks", "covers": ["kernel"]}`
	p := f.processes[0]
	toWall := p.Started.UnixNano() - p.BootNanos
	return f.recast(t, "least-open", header+"\n", "\n", "\n", func(e event) object {
		if e.Kind != trace.Kernel {
			return nil
		}
		return object{
			"kind": "kernel", "name": e.Name, "start": e.start + toWall, "end": e.end + toWall,
			"stream": e.stream, "grid": e.Grid, "block": e.Block,
		}
	})
}
