package check

import (
	"slices"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

// This file brings the ledger's calls and the trace's records to shapes that are equal where the two agree.

// shapeOf describes a call's work in the trace's terms.
func (r *replay) shapeOf(c *ledger.Call, e *expected) trace.Shape {
	s := trace.Shape{Kind: e.kind, Name: c.Kernel}
	fields := r.fields[e.kind]
	if e.kind == trace.Copy && !r.trace.UnsureDirections {
		s.Name = e.direction.String()
	}
	if fields&trace.HasSize != 0 {
		s.Bytes = c.Bytes
	}
	if e.kind != trace.Kernel || fields&trace.HasGeometry == 0 {
		return s
	}
	s.Grid = c.GridExtent()
	s.Block = c.BlockExtent()
	if r.trace.Grid == trace.GridInThreads {
		for axis := range s.Grid {
			s.Grid[axis] *= s.Block[axis]
		}
	}
	if fields&trace.HasAxes == 0 {
		s.Grid = [3]uint32{uint32(volume(s.Grid)), 1, 1}
		s.Block = [3]uint32{uint32(volume(s.Block)), 1, 1}
	}
	return s
}

func volume(extent [3]uint32) uint64 {
	return uint64(extent[0]) * uint64(extent[1]) * uint64(extent[2])
}

// bare returns a shape without its geometry and size.
func bare(s trace.Shape) trace.Shape {
	return trace.Shape{Kind: s.Kind, Name: s.Name, ByRuntime: s.ByRuntime}
}

func (c *checker) markerShape(name string) trace.Shape {
	if c.trace.UnnamedMarkers {
		name = ""
	}
	return trace.Shape{Kind: trace.Marker, Name: name}
}

// launchOf returns the index of a launch's facts. Its geometry matters only where there are counters.
func (r *replay) launchOf(c *ledger.Call) int32 {
	l := launch{facts: c.Facts, cluster: c.Cluster, dynamicShared: c.SharedBytes}
	if len(r.trace.Counters) > 0 {
		l.blocks = volume(c.GridExtent())
		l.blockSize = volume(c.BlockExtent())
	}
	index, known := r.launchIndex[l]
	if !known {
		index = int32(len(r.launches))
		r.launchIndex[l] = index
		r.launches = append(r.launches, l)
	}
	return index
}

// isRuntimeKernel reports whether a shape is that of a kernel which HIP launches for itself.
func isRuntimeKernel(s trace.Shape) bool {
	return s.Kind == trace.Kernel && strings.HasPrefix(s.Name, "__amd_rocclr_")
}

// canonical returns the shape that the ledger would give a record, and whether such records are checked at all.
func (c *checker) canonical(s trace.Shape) (_ trace.Shape, checked bool) {
	if isRuntimeKernel(s) {
		if strings.Contains(s.Name, "copyBuffer") {
			return trace.Shape{Kind: trace.Copy, ByRuntime: true}, c.covers[trace.Copy]
		}
		return trace.Shape{Kind: trace.Memset, ByRuntime: true}, strings.Contains(s.Name, "fillBuffer")
	}
	switch s.Kind {
	case trace.Call:
		op := callNamed(s.Name)
		return trace.Shape{Kind: trace.Call, Name: op.String()}, op != hipc.OpNone && c.recordsCall(op)
	case trace.Kernel:
		s.Name = c.process.ledgerName(s.Name)
	case trace.Marker:
		s = c.markerShape(s.Name)
	case trace.Copy:
		if c.trace.UnsureDirections {
			s.Name = ""
		}
	case trace.Memset, trace.Graph, trace.NumKinds:
	}
	if c.fields[s.Kind]&trace.HasSize == 0 {
		s.Bytes = 0
	}
	return s, c.covers[s.Kind]
}

// recordsCall reports whether the tool records the calls of an operation, if it records any.
func (c *checker) recordsCall(op hipc.Op) bool {
	isOp := func(function string) bool { return callNamed(function) == op }
	return c.trace.OnlyCalls == nil || slices.ContainsFunc(c.trace.OnlyCalls, isOp)
}
