package check

import (
	"slices"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/marker"
	"hipstress/stress/trace"
)

// This file knows what each tool can show, and what it calls things.

// survey finds out what the trace must hold, and what it tells of each kind.
func (c *checker) survey() {
	t := c.trace
	for kind := range c.fields {
		c.fields[kind] = ^trace.Fields(0)
	}
	for i := range t.Records {
		r := &t.Records[i]
		c.fields[t.Shapes[r.Shape].Kind] &= t.Tables[r.Table].Fields
	}
	for kind := range trace.NumKinds {
		// What the tracer was asked for and left out altogether is lost, not just unchecked.
		// One switch of Nsight Systems turns on all of CUDA's tracing.
		asked := c.run.requested(kind) || t.Format == trace.Nsys && kind != trace.Graph && kind != trace.Marker
		c.covers[kind] = t.Covers[kind] || asked && t.Whole && !t.Format.OnlyKernels()
		c.run.covered[kind] = c.run.covered[kind] || c.covers[kind] && !t.Format.OnlyKernels()
	}
	if t.Format.AMD() {
		// HIP fills memory with a kernel, and does whichever copies it likes with one.
		c.covers[trace.Memset], c.covers[trace.Copy] = c.covers[trace.Kernel], c.covers[trace.Kernel] &&
			c.covers[trace.Copy]
	}
}

// requested reports whether the run's environment showed that its tracer was to record that kind.
func (p *run) requested(kind trace.Kind) bool {
	name := [trace.NumKinds]string{trace.Kernel: marker.Kernels, trace.Copy: marker.Copies, trace.Call: marker.Calls}[kind]
	return slices.Contains(p.Requested, name) || kind == trace.Marker && p.Markers != ""
}

// runtimeOwn reports whether a shape is that of a kernel which HIP launches for itself.
func runtimeOwn(s trace.Shape) bool {
	return s.Kind == trace.Kernel && strings.HasPrefix(s.Name, "__amd_rocclr_")
}

// byRuntime is the name of a copy or memset that the runtime carried out in its own way, so that the
// trace has neither its size nor its direction.
const byRuntime = "by the runtime's own means"

// canonical returns the shape that the ledger would give a record, or false if the record is of no concern.
func (c *checker) canonical(s trace.Shape) (_ trace.Shape, concerns bool) {
	switch {
	case s.Kind == trace.Call:
		op := callNamed(s.Name)
		return trace.Shape{Kind: trace.Call, Name: op.String()}, op != hipc.OpNone
	case !runtimeOwn(s):
		return s, c.covers[s.Kind]
	case strings.Contains(s.Name, "copyBuffer"):
		return trace.Shape{Kind: trace.Copy, Name: byRuntime}, c.covers[trace.Copy]
	default:
		return trace.Shape{Kind: trace.Memset, Name: byRuntime}, strings.Contains(s.Name, "fillBuffer")
	}
}

// callNamed returns the operation that a function of HIP or CUDA stands for, if calls of it are checked.
// Tracers leave out queries and the like, and a binding makes calls of its own to set things up.
func callNamed(function string) hipc.Op {
	name, _, _ := strings.Cut(strings.TrimLeft(function, "abcdefghijklmnopqrstuvwxyz"), "_")
	switch {
	case strings.HasPrefix(name, "Memcpy"):
		return hipc.OpCopy
	case strings.HasPrefix(name, "Memset"):
		return hipc.OpMemset
	}
	switch name {
	case "LaunchKernel", "LaunchKernelEx", "ModuleLaunchKernel", "DrvLaunchKernelEx":
		return hipc.OpLaunch
	case "GraphLaunch":
		return hipc.OpGraphLaunch
	case "LaunchHostFunc", "StreamAddCallback":
		return hipc.OpHostFunc
	case "StreamCreate", "StreamCreateWithFlags", "StreamCreateWithPriority":
		return hipc.OpStreamCreate
	case "StreamDestroy":
		return hipc.OpStreamDestroy
	case "StreamSynchronize":
		return hipc.OpStreamSync
	case "StreamWaitEvent":
		return hipc.OpStreamWait
	case "EventRecord":
		return hipc.OpEventRecord
	case "EventSynchronize":
		return hipc.OpEventSync
	case "DeviceSynchronize", "CtxSynchronize":
		return hipc.OpDeviceSync
	case "Malloc", "MemAlloc":
		return hipc.OpMalloc
	case "Free", "MemFree":
		return hipc.OpFree
	case "MallocAsync", "MallocFromPoolAsync", "MemAllocAsync", "MemAllocFromPoolAsync":
		return hipc.OpMallocAsync
	case "FreeAsync", "MemFreeAsync":
		return hipc.OpFreeAsync
	default:
		return hipc.OpNone
	}
}

// workOf returns the kind of work that an operation gives a device.
func workOf(op hipc.Op) (kind trace.Kind, isWork bool) {
	switch op {
	case hipc.OpLaunch:
		return trace.Kernel, true
	case hipc.OpCopy, hipc.OpCopyAsync:
		return trace.Copy, true
	case hipc.OpMemset, hipc.OpMemsetAsync:
		return trace.Memset, true
	case hipc.OpGraphLaunch:
		return trace.Graph, true
	default:
		return 0, false
	}
}

// explain lists what the trace cannot show.
func (c *checker) explain() {
	var submitted [trace.NumKinds + 1]bool
	clusters := false
	for i := range c.ops {
		submitted[c.ops[i].kind] = true
		clusters = clusters || c.ops[i].cluster > 0
	}
	submitted[trace.Call] = true
	absent := func(kind trace.Kind, option string) string {
		switch {
		case c.trace.Covers[kind]:
			return "HIP does some with kernels, so they need --kernel-trace as well"
		case c.trace.Format.OnlyKernels():
			return "the format shows only kernels"
		case c.trace.Whole:
			return "the trace has none; add " + option
		default:
			return "their file was not given; rocprofv3 writes it with " + option
		}
	}
	for _, k := range []struct {
		kind           trace.Kind
		plural, option string
		tests          []test
	}{
		{trace.Kernel, "kernels", "--kernel-trace", []test{testMissing, testName, testGeometry, testDurations}},
		{trace.Copy, "copies", "--memory-copy-trace", []test{testMissing, testSize}},
		{trace.Memset, "memsets", "--kernel-trace", []test{testMissing}},
		{trace.Call, "API calls", "--hip-runtime-trace", []test{testMissing, testCorrelation}},
	} {
		if !submitted[k.kind] {
			continue
		}
		if !c.covers[k.kind] {
			for _, test := range k.tests {
				c.Checks[test].cannot("%s: %s", k.plural, absent(k.kind, k.option))
			}
			continue
		}
		lacks := func(f trace.Fields, what string, tests ...test) {
			for _, test := range tests {
				if c.fields[k.kind]&f == 0 {
					c.Checks[test].cannot("%s: the format has no %s for them", k.plural, what)
				}
			}
		}
		if k.kind.OnDevice() {
			lacks(trace.HasStream, "stream", testStream)
			lacks(trace.HasTime, "timestamps", testTimestamps)
			lacks(trace.HasCorrelation, "correlation id", testCorrelation)
			if !c.covers[trace.Call] {
				lacks(trace.HasThread, "thread", testThread)
			}
		}
		if k.kind == trace.Kernel {
			lacks(trace.HasAxes, "grid and block by dimension", testGeometry)
		}
		if k.kind == trace.Copy {
			lacks(trace.HasSize, "size", testSize)
		}
	}
	if clusters &&
		!slices.ContainsFunc(c.trace.Counters, func(n trace.Counter) bool { return n.Quantity == trace.ClusterSize }) {
		c.Checks[testGeometry].cannot("cluster sizes: the trace has none")
	}
	if c.trace.Format == trace.Ncu {
		c.Checks[testRun].cannot(
			"the format has no timestamps, so runs of the same work are told apart only by process id",
		)
	}
	if submitted[trace.Graph] {
		c.Checks[testMissing].cannot("the nodes of graphs: each launch is one record; add --cuda-graph-trace=node")
	}
	switch {
	case c.covers[trace.Marker]:
	case c.run.Markers == "" && !c.trace.Format.OnlyKernels():
		c.Checks[testMarkers].cannot(
			"the tracer took no markers; add --marker-trace for rocprofv3, or --trace cuda,nvtx for nsys",
		)
	default:
		c.Checks[testMarkers].cannot("%s", absent(trace.Marker, "--marker-trace"))
	}
	if len(c.trace.Counters) == 0 {
		c.Checks[testCounters].cannot("the trace has no count of waves, threads or blocks")
	}
	if len(c.timed) == 0 {
		c.Checks[testDurations].cannot(
			"true durations: no kernel of the run has a known one, as some in the tracer scenario do",
		)
	}
}
