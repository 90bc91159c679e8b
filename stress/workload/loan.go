package workload

import "hipstress/hipc"

// A Loan is pinned memory that a lane needs only from an iteration's start to its check. The lanes of a stream take
// turns, so a thread's lanes of one workload can share far fewer buffers than there are of them. Pinning memory is
// among the slowest things that a runtime does.
type Loan struct {
	lane  *Lane
	bytes uint64
	// start is 0 while the memory is with the thread.
	start hipc.Ptr
}

// NewLoan returns a loan of so many bytes, which has no memory yet.
func (l *Lane) NewLoan(bytes uint64) *Loan { return &Loan{lane: l, bytes: bytes} }

func (o *Loan) isShared() bool { return o.lane.Arena != nil && o.bytes <= mostPackedBytes }

// Take returns the memory, whose contents are another iteration's. It is 0 if the lane has failed.
func (o *Loan) Take() hipc.Ptr {
	l := o.lane
	switch {
	case o.start != 0:
	case !o.isShared():
		o.start = l.PinnedBuffer(o.bytes)
	case len(l.Arena.returned[o.bytes]) > 0:
		returned := l.Arena.returned[o.bytes]
		o.start = returned[0]
		l.Arena.returned[o.bytes] = returned[1:]
	default:
		// One more lane may start before the first of the others is checked.
		atOnce := DivideUp(uint64(l.Streams), uint64(max(len(l.Mix), 1))) + 1
		o.start = l.pack(&l.Arena.pinned, o.bytes, atOnce*RoundUp(o.bytes, packedAlignment), l.pinnedBlock)
	}
	return o.start
}

// Return lets other lanes have the memory. No queued work may still use it.
func (o *Loan) Return() {
	if !o.isShared() || o.start == 0 {
		return
	}
	arena := o.lane.Arena
	if arena.returned == nil {
		arena.returned = map[uint64][]hipc.Ptr{}
	}
	arena.returned[o.bytes] = append(arena.returned[o.bytes], o.start)
	o.start = 0
}
