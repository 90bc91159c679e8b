package vectorops

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// Reference stands in for the vector-ops program that rocprofiler's tests trace. Those tests
// count calls and kernels, so an iteration makes exactly that program's calls, in its order, and no others.
var Reference = &workload.Workload{
	Name:      "reference",
	Summary:   "The calls of rocprofiler's vector-ops test program; checks only the product that it downloads",
	Cases:     []string{"product"},
	Scope:     workload.PerThread,
	Unit:      "B",
	Copies:    3,
	Unchecked: []string{"addition_kernel", "subtract_kernel", "divide_kernel"},
	Need: func(s *workload.Setup, _ *hipc.Device) workload.Need {
		perThread := uint64(s.Streams) * 3 * 4 * s.Elements
		return workload.Need{
			DevicePerLane: perThread,
			HostPerLane:   perThread,
			HostShared:    3 * vectorDataBytes(s.Elements),
		}
	},
	Prepare: func(s *workload.Setup) (workload.Shared, error) {
		noStaging := *s
		noStaging.Threads = 0
		return prepareVectorData(&noStaging)
	},
	NeedsPools: true,
	Open:       openReference,
}

// referenceGeometry lays n elements out in rows of 4096, or in longer ones if a grid has too few rows.
func referenceGeometry(n uint64) (g hipc.Geometry, row uint64) {
	const threads, usualRow, mostRows = 64, 4096, 65535
	row = min(usualRow, workload.RoundUp(n, threads))
	for workload.DivideUp(n, row) > mostRows {
		row *= 2
	}
	g.Grid = hipc.Dim{X: uint32(row / threads), Y: uint32(workload.DivideUp(n, row))}
	g.Block = hipc.Dim{X: threads, Y: 1}
	return g, row
}

type reference struct {
	*workload.Lane
	stages  []*hipc.Kernel
	streams []referenceStream
	started time.Time
}

// referenceStream is one of a thread's streams. It has a lane of its own, so that its data differs from
// every other stream's, and a mismatch can say whose data it found.
type referenceStream struct {
	vectorOps
	host [3]hipc.Ptr
}

func openReference(l *workload.Lane) workload.Runner {
	r := &reference{Lane: l, streams: make([]referenceStream, l.Streams)}
	if l.Device.NoPools != "" {
		l.Fail(errors.New("reference needs stream-ordered allocation: " + l.Device.NoPools))
	}
	l.Note("reference checks only the product that it downloads: " +
		"the results of add, subtract and divide are never read")
	r.stages = loadOriginalKernels(l)

	data, _ := l.Shared.(*vectorData)
	perStream := *l.Workload
	setup := *l.Setup
	perStream.Scope = workload.PerStream
	setup.Lanes = l.Lanes * l.Streams
	for i := range r.streams {
		lane := *l
		lane.Workload = &perStream
		lane.Setup = &setup
		lane.StreamIndex = i
		lane.Index = l.Index*l.Streams + i
		lane.Tally = workload.Tally{Cases: slices.Clone(l.Tally.Cases)}
		r.streams[i].vectorOps = vectorOps{Lane: &lane, data: data, chunks: workload.DivideUp(l.Elements, vectorChunk)}
	}
	return r
}

// loadOriginalKernels loads the stages under the original's symbols, to be launched with the original's call.
func loadOriginalKernels(l *workload.Lane) (stages []*hipc.Kernel) {
	steps := vectorSteps[vectorUploads:]
	var symbols []string
	for _, step := range steps {
		// This is (anonymous namespace)::NAME<float>(float*, float const*, float const*, int, int).
		symbols = append(symbols, fmt.Sprintf("_ZN12_GLOBAL__N_1%d%sIfEEvPT_PKS1_S4_ii", len(step.name), step.name))
	}
	loaded, whyNot := l.LoadRegistered("reference", symbols...)
	if whyNot != "" && !l.Emulated() {
		l.Note("reference launches from a module, and not through the runtime API as the original does: " + whyNot)
	}
	for i, kernel := range loaded {
		// Reports and the ledger give the short name.
		stages = append(stages, &hipc.Kernel{Name: steps[i].name, Handle: kernel.Handle, Registered: kernel.Registered})
	}
	return stages
}

// each runs a step on every stream in turn. If a call fails, the lane is left pointing at its stream.
func (r *reference) each(step func(*referenceStream)) {
	for i := 0; i < len(r.streams) && r.Err() == nil; i++ {
		r.StreamIndex = i
		step(&r.streams[i])
	}
}

func (r *reference) Submit() {
	r.started = time.Now()
	geometry, row := referenceGeometry(r.Elements)
	sync := func(s *referenceStream) { s.Sync() }

	r.each(func(s *referenceStream) {
		s.Iteration = r.Iteration
		s.upload()
	})
	r.each(sync)
	r.each(func(s *referenceStream) {
		for i, step := range vectorSteps[vectorUploads:] {
			s.Run(r.stages[i], geometry, s.vectors[step.out], s.vectors[step.x], s.vectors[step.y], row, r.Elements)
		}
	})
	r.each(sync)
}

func (r *reference) Check() {
	r.each(func(s *referenceStream) {
		s.download()
		r.Tally.Take(&s.Tally)
	})
	if r.Err() == nil {
		r.Print(fmt.Sprintf("[vector-ops] Runtime of vector-ops is %.6g sec", time.Since(r.started).Seconds()))
	}
}

// upload creates the stream and its six buffers, and queues its inputs.
func (s *referenceStream) upload() {
	bytes := 4 * s.Elements
	s.Stream = s.StreamCreate(hipc.StreamNonBlocking, 0)
	for i := range s.host {
		s.host[i] = s.HostAlloc(bytes)
	}
	if s.Err() != nil {
		return
	}
	for chunk := range s.chunks {
		first, n := s.span(chunk)
		window := s.window(s.Origin, chunk)
		workload.FillPoison(hipc.View[byte](s.host[vectorA]+4*first, 4*n))
		copy(hipc.View[uint32](s.host[vectorB]+4*first, n), hipc.View[uint32](s.data.b+4*window, n))
		copy(hipc.View[uint32](s.host[vectorC]+4*first, n), hipc.View[uint32](s.data.c+4*window, n))
	}
	s.allocate()
	s.Upload(s.vectors[vectorB], s.host[vectorB], bytes)
	s.Upload(s.vectors[vectorC], s.host[vectorC], bytes)
}

// download checks the product, and releases the stream and its buffers.
func (s *referenceStream) download() {
	s.Download(s.host[vectorA], s.vectors[vectorA], 4*s.Elements)
	if !s.Sync() {
		return
	}
	for chunk := range s.chunks {
		first, n := s.span(chunk)
		window := s.window(s.Origin, chunk)
		if chunk < s.chunks-1 {
			s.compare(first, n, window)
		} else {
			s.compare(first, n-1, window)
			s.compare(first+n-1, 1, window+n-1)
		}
		s.Did(4 * 3 * 4 * n)
	}
	for _, p := range s.vectors {
		s.Free(p)
	}
	for _, p := range s.host {
		s.HostFree(p)
	}
	s.StreamDestroy(s.Stream)
}

// compare checks the products of n elements, whose inputs start at a window of the shared data. The kernel stores each
// product one place further on, and the last at the start.
func (s *referenceStream) compare(first, n, window uint64) {
	if n == 0 {
		return
	}
	place := func(element uint64) uint64 { return (element + 1) % s.Elements }
	difference := s.elementOf(vectorSubtract)
	out := workload.Output{
		Kernel: "multiply_kernel", Width: 4, First: first, Device: s.vectors[vectorA] + 4*place(first),
		Value:  s.elementOf(vectorMultiply),
		Before: func(o workload.Origin, element uint64) workload.Bits { return difference(o, place(element)) },
	}
	// The quotient has replaced b by now, so only the upload of c can still be examined.
	out.Input = &workload.Mirror{Device: s.vectors[vectorC], Host: s.host[vectorC], Bytes: 4 * s.Elements}
	s.Compare(&out, hipc.View[byte](s.host[vectorA]+4*place(first), 4*n), hipc.View[byte](s.data.product+4*window, 4*n))
}
