package conformance

import (
	"sync/atomic"
	"time"

	"hipstress/hipc"
)

func valueChecks() []Check {
	return []Check{
		{"stream/values", streamValues},
		{"stream/callback", streamCallback},
		{"memory/2d-copy", func(p *probe) { copyRows(p, p.Copy2D) }},
		{"memory/batched-copy", func(p *probe) { copyRows(p, p.CopyBatch) }},
	}
}

func streamValues(p *probe) {
	s := p.stream()
	awaited := p.pinned(8)
	written := awaited + 4
	values := hipc.View[uint32](awaited, 2)
	// Nothing but this ends the wait, so it must not depend on the calls below.
	var early atomic.Uint32
	released := make(chan struct{})
	time.AfterFunc(headStart, func() {
		early.Store(atomic.LoadUint32(&values[1]))
		atomic.StoreUint32(&values[0], 6)
		close(released)
	})
	p.WaitValue(awaited, 5, s)
	p.WriteValue(written, 7, s)
	<-released
	p.StreamSync(s)
	p.require(early.Load() == 0, "a write overtook the wait before it")
	p.expectHost("a write after a wait", written, []uint32{7})
}

func streamCallback(p *probe) {
	s := p.stream()
	memory := p.buffer(pattern(1))
	task, middle, result := p.hostCopy()
	p.CopyAsync(middle, memory, bytes, hipc.DeviceToHost, s)
	p.StreamCallback(hipc.Address(task), s)
	p.StreamSync(s)
	p.expectHost("a callback after a copy", result, pattern(1))
}

func copyRows(
	p *probe,
	copier func(dst, src hipc.Ptr, width uint64, rows hipc.Rows, kind hipc.CopyKind, s hipc.Stream),
) {
	const count, width, dstPitch, srcPitch = 5, 3, 7, 11 // In words.
	s := p.stream()
	to := p.buffer(pattern(1))
	from := p.buffer(pattern(2))
	want := pattern(1)
	for row := range count {
		copy(want[row*dstPitch:][:width], pattern(2)[row*srcPitch:])
	}
	copier(
		to,
		from,
		4*width,
		hipc.Rows{Count: count, DstPitch: 4 * dstPitch, SrcPitch: 4 * srcPitch},
		hipc.DeviceToDevice,
		s,
	)
	p.expect("rows with gaps between them", to, s, want)
}
