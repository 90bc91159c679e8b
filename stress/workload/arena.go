package workload

import (
	"slices"

	"hipstress/hipc"
)

// An Arena packs the small buffers of one thread's lanes into a few allocations. A runtime takes a lock for each
// allocation and waits for the device at each free, and with a thousand streams that takes longer than their work.
// The zero value is empty.
type Arena struct {
	device, pinned []arenaBlock
	// buffers counts those that are in use. The lane that gives up the last one frees all the blocks.
	buffers int
	// returned holds, by size, the memory of each [Loan] that no lane has now.
	returned map[uint64][]hipc.Ptr
}

type arenaBlock struct {
	start       hipc.Ptr
	used, bytes uint64
	// free is called by the lane that gives up the last buffer, which may not be the one that made the block.
	free func(*Lane)
}

const (
	mostPackedBytes = 1 << 20
	// A new block has room, for each of the thread's streams, for so many buffers like the one that it is made for, and
	// for at least leastStreamBytes. The lanes that open next are about to ask for as much.
	deviceBuffersOfStream, pinnedBuffersOfStream = 5, 2
	leastStreamBytes                             = 32 << 10
	// packedAlignment is what the runtimes' own allocations have.
	packedAlignment = 256
)

// PackedBuffer is [Lane.DeviceBuffer] for memory that may share an allocation with other lanes'.
func (l *Lane) PackedBuffer(bytes uint64) hipc.Ptr {
	if l.Arena == nil || bytes > mostPackedBytes {
		return l.DeviceBuffer(bytes)
	}
	return l.pack(&l.Arena.device, bytes, l.roomFor(deviceBuffersOfStream*bytes), l.deviceBlock)
}

func (l *Lane) packedPinnedBuffer(bytes uint64) hipc.Ptr {
	if l.Arena == nil || bytes > mostPackedBytes {
		return l.PinnedBuffer(bytes)
	}
	return l.pack(&l.Arena.pinned, bytes, l.roomFor(pinnedBuffersOfStream*bytes), l.pinnedBlock)
}

// roomFor returns the size of a block that has so many bytes for each of the thread's streams.
func (l *Lane) roomFor(bytesOfStream uint64) uint64 {
	return uint64(l.Streams) * max(RoundUp(bytesOfStream, packedAlignment), leastStreamBytes)
}

func (l *Lane) deviceBlock(bytes uint64) arenaBlock {
	start := l.Malloc(bytes)
	return arenaBlock{start: start, bytes: bytes, free: func(last *Lane) { last.Free(start) }}
}

// pinnedBlock makes a large block of the host's own huge pages. Threads can fill those side by side, whereas the
// runtime allocates for one thread at a time.
func (l *Lane) pinnedBlock(bytes uint64) arenaBlock {
	const hugePage = 2 << 20
	if bytes < hugePage || l.Err() != nil {
		start := l.HostAlloc(bytes)
		return arenaBlock{start: start, bytes: bytes, free: func(last *Lane) { last.HostFree(start) }}
	}
	start, err := hipc.MapHost(bytes)
	if err != nil {
		l.Fail(err)
		return arenaBlock{}
	}
	hipc.Fill(hipc.View[byte](start, bytes), Poison)
	l.HostRegister(start, bytes)
	if l.Err() != nil {
		_ = hipc.UnmapHost(start, bytes) // The lane's error is the one to report.
	}
	free := func(last *Lane) {
		last.HostUnregister(start)
		if last.Err() == nil {
			last.Fail(hipc.UnmapHost(start, bytes))
		}
	}
	return arenaBlock{start: start, bytes: bytes, free: free}
}

func (l *Lane) pack(blocks *[]arenaBlock, bytes, blockBytes uint64, newBlock func(uint64) arenaBlock) hipc.Ptr {
	bytes = RoundUp(bytes, packedAlignment)
	index := slices.IndexFunc(*blocks, func(b arenaBlock) bool { return b.used+bytes <= b.bytes })
	if index < 0 {
		block := newBlock(blockBytes)
		if l.Err() == nil {
			index = len(*blocks)
			*blocks = append(*blocks, block)
		}
	}
	if l.Err() != nil {
		return 0
	}
	block := &(*blocks)[index]
	block.used += bytes
	l.Arena.buffers++
	l.Defer(l.releasePacked)
	return block.start + block.used - bytes
}

func (l *Lane) releasePacked() {
	a := l.Arena
	a.buffers--
	if a.buffers > 0 {
		return
	}
	for _, block := range slices.Concat(a.device, a.pinned) {
		block.free(l)
	}
	*a = Arena{}
}
