package ledger

import (
	"container/heap"
	"iter"
	"time"

	"hipstress/hipc"
)

// Call is one runtime call. Runtimes reuse handles, so streams, events and graphs are numbered from 1
// in order of appearance, and zero stands for none.
type Call struct {
	// Order counts the process's calls from 1.
	Order  int
	Thread *Thread
	Op     hipc.Op
	// End is zero if the process died inside the call.
	Start, End int64
	// Code is the runtime's error number, or zero.
	Code hipc.Code

	// Device is the stream's device, or else the thread's.
	Device int
	Stream int
	// FirstOfHandle is the first stream that had the same handle, which the runtime reuses once a stream is destroyed.
	FirstOfHandle int
	// Builtin is set if the stream is a device's null stream or a thread's own, which no call creates.
	Builtin bool
	Event   int
	// Graph is the captured graph, also where the call names an instance of it.
	Graph int
	// After is the Order of the call that recorded the event which this call waits for or reads.
	// It is zero if there is none, or if another thread was recording the event at the time.
	// Until is the same for the second event of hipEventElapsedTime.
	After, Until int

	Kernel string
	// Facts is set for a launch.
	Facts *KernelFacts
	hipc.Geometry
	// Duration is how long a timed kernel was told to run, or the result of hipEventElapsedTime.
	Duration time.Duration
	Bytes    uint64
	Kind     hipc.CopyKind
	// DstDevice and SrcDevice are set for a copy between peers.
	DstDevice, SrcDevice int
}

// IsCopy reports whether the call is a plain copy.
func (c *Call) IsCopy() bool { return c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync }

// GridExtent returns a launch's grid in three dimensions.
func (c *Call) GridExtent() [3]uint32 { return [3]uint32{c.Grid.X, c.Grid.Y, max(c.GridZ, 1)} }

// BlockExtent returns a launch's block in three dimensions.
func (c *Call) BlockExtent() [3]uint32 { return [3]uint32{c.Block.X, c.Block.Y, max(c.BlockZ, 1)} }

// Calls yields the calls of all threads in one order, in which every handle is made before it is used.
// The Call is valid until the next one.
func (p *Process) Calls() iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		ops := opsNamed(p.Ops)
		var waiting cursors
		for _, t := range p.Threads {
			c := &cursor{decoder: decoder{rest: t.entries}, thread: t}
			if c.advance(ops) {
				waiting = append(waiting, c)
			}
		}
		heap.Init(&waiting)
		h := newHandles()
		var call Call
		for order := 1; len(waiting) > 0; order++ {
			c := waiting[0]
			call = c.call(order)
			h.resolve(&call, &c.decoder)
			if !yield(&call) {
				return
			}
			if c.advance(ops) {
				heap.Fix(&waiting, 0)
			} else {
				heap.Pop(&waiting)
			}
		}
	}
}

// cursor is a thread's next call.
type cursor struct {
	decoder
	thread *Thread
	device int
	op     hipc.Op
	// at places the call among those of other threads.
	at int64
}

// advance moves to the thread's next call, past its names and ranges. It reports whether there is one.
func (c *cursor) advance(ops []hipc.Op) bool {
	for c.next() {
		if c.tag >= tagKernel {
			continue
		}
		c.op = ops[c.tag]
		c.at = c.start
		// While this call ran, another thread may have released the handle that it returns, or recorded the event
		// that it reads. Such a call is placed by its end, so that it comes after the other thread's.
		if c.result != 0 || opRules[c.op].readsEvent {
			c.at = max(c.start, c.end)
		}
		return true
	}
	return false
}

func (c *cursor) call(order int) Call {
	f := &c.fields
	if c.op == hipc.OpSetDevice && c.code == 0 {
		c.device = int(f[fieldDevice])
	}
	call := Call{Order: order, Thread: c.thread, Op: c.op, Start: c.start, End: c.end, Code: c.code, Device: c.device}
	if c.op != hipc.OpLaunch {
		call.Bytes = f[fieldBytes]
		call.Kind = hipc.CopyKind(f[fieldKind])
		if call.Kind == hipc.PeerToPeer {
			call.DstDevice = int(f[fieldDevice])
			call.SrcDevice = int(f[fieldSrcDevice])
		}
		return call
	}
	call.Grid = hipc.Dim{X: uint32(f[fieldGridX]), Y: uint32(f[fieldGridY])}
	call.Block = hipc.Dim{X: uint32(f[fieldBlockX]), Y: uint32(f[fieldBlockY])}
	call.GridZ = uint32(f[fieldGridZ])
	call.BlockZ = uint32(f[fieldBlockZ])
	call.SharedBytes = uint32(f[fieldSharedBytes])
	call.Cluster = uint32(f[fieldCluster])
	call.Duration = time.Duration(f[fieldNanos])
	kernel := c.thread.kernels[f[fieldKernel]]
	call.Kernel = kernel.name
	call.Facts = kernel.facts
	return call
}

// cursors is a heap with the earliest call on top.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].at < h[j].at }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
