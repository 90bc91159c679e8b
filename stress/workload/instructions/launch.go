package instructions

import (
	"math/rand/v2"
	"unsafe"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/instruction"
	"hipstress/stress/workload"
)

// The layouts here are those of kernels/instructions.h.

const (
	stepBytes   = uint64(unsafe.Sizeof(instruction.Step{}))
	recordBytes = int(unsafe.Sizeof(record{}))
	ticketBytes = 4 * 8192
	// mostStreams is how many streams a full load has, with warps of 32.
	mostStreams = 8
)

type modeKind uint32

const (
	voting modeKind = iota
	sampling
	watching
)

type mode struct {
	kind        modeKind
	sampledWarp uint32
}

// allows reports whether a warp's record may have that value of traced.
func (m mode) allows(warp int, traced uint8) bool {
	if m.kind == watching {
		return traced <= 1
	}
	if m.kind == sampling && warp%instruction.Schedulers == int(m.sampledWarp) {
		return traced == 1
	}
	return traced == 0
}

// A record is what a warp says of itself.
type record struct {
	unit                    uint32
	scheduler, flip, stream uint8
	// traced is 1 if the warp has written out its results.
	traced        uint8
	receipt, seal uint32
}

// sealed reports whether the record is as that warp wrote it.
func (r *record) sealed(warp int) bool {
	bytes := uint32(r.scheduler) | uint32(r.flip)<<8 | uint32(r.stream)<<16 | uint32(r.traced)<<24
	seal := uint32(warp)
	for _, word := range [...]uint32{r.unit, bytes, r.receipt} {
		seal = instruction.Fold(seal, word)
	}
	return r.seal == kernels.Mix(seal)
}

// A launch is one run of a kernel, with the buffers that it alone uses.
type launch struct {
	group *group
	// program holds the steps, and instructions says what each of them runs.
	program      workload.Mirror
	instructions []*instruction.Instruction

	blocks, threads, lanes int
	works, firstWork       int
	mostRepeats            int
	mode                   mode
	watched                [2]uint32
	decoys                 decoys

	// buffer has room for the answers of the most blocks that the launch can have.
	buffer workload.Mirror
	trace  workload.Mirror
	trail  hipc.Ptr
	done   hipc.Event
}

func (r *runner) newLaunch(g *group, program workload.Mirror, blocks int) *launch {
	l := &launch{
		group:        g,
		program:      program,
		instructions: make([]*instruction.Instruction, program.Bytes/stepBytes),
		blocks:       blocks,
		threads:      instruction.Threads,
		lanes:        r.Device.WarpSize,
		works:        1,
		mostRepeats:  mostRepeats,
		done:         r.NewEvent(hipc.EventDisableTiming),
	}
	l.buffer = r.NewMirror(l.answers().Bytes)
	return l
}

func (l *launch) steps() []instruction.Step {
	return workload.ViewAs[instruction.Step](l.program.View())
}

func (l *launch) layout() *instruction.Layout { return l.group.instructions[0].Layout }

func (l *launch) warpsPerBlock() int { return l.threads / l.lanes }
func (l *launch) warps() int         { return l.blocks * l.warpsPerBlock() }

// streamsPerBlock is for a full block. A smaller one leaves its later streams out.
func (l *launch) streamsPerBlock() int { return instruction.Threads / l.lanes / instruction.Schedulers }

// stepsPerBlock is how many steps each block runs.
func (l *launch) stepsPerBlock() int {
	if l.mode.kind == sampling {
		return 1
	}
	return len(l.instructions)
}

// stepAt is the index of the step that a warp runs after so many others.
func (l *launch) stepAt(warp, stream, done int) int {
	if l.mode.kind == sampling {
		return warp / l.warpsPerBlock()
	}
	count := len(l.instructions)
	return (stream*count/mostStreams + done) % count
}

// answers is the part of the buffer that the launch writes: a digest for each thread, then a record for each warp.
func (l *launch) answers() workload.Mirror {
	m := l.buffer
	m.Bytes = uint64(l.warps() * (4*l.lanes + recordBytes))
	return m
}

func (l *launch) digests(warp int) []uint32 {
	return hipc.View[uint32](l.buffer.Host+uint64(4*warp*l.lanes), uint64(l.lanes))
}

func (l *launch) records() []record {
	return hipc.View[record](l.buffer.Host+uint64(4*l.warps()*l.lanes), uint64(l.warps()))
}

// traceBytes is the room that the results of so many warps take.
func (l *launch) traceBytes(parts int) uint64 {
	return uint64(parts * l.mostRepeats * l.lanes * l.layout().Results * 4)
}

// traced returns the results in one part of the trace.
func (l *launch) traced(part int, run *instruction.Run) []uint32 {
	return hipc.View[uint32](l.trace.Host+l.traceBytes(part), uint64(run.ResultWords()))
}

// decoys are threads whose digests the kernel makes wrong on purpose. A judge that misses one is broken.
type decoys struct{ first, stride, bits uint32 }

// drawDecoys spreads up to eight over the blocks. An odd stride puts each in a lane of its own, so that none of them
// can win a vote.
func (l *launch) drawDecoys(random *rand.Rand) {
	stride := uint32(l.blocks*l.threads)/8 | 1
	l.decoys = decoys{first: random.Uint32N(stride), stride: stride, bits: 1 << random.IntN(32)}
}

func (d decoys) has(thread int) bool {
	return uint32(thread) >= d.first && (uint32(thread)-d.first)%d.stride == 0
}

// among is the number of decoys among so many threads.
func (d decoys) among(threads int) int { return int((uint32(threads)-1-d.first)/d.stride) + 1 }

// applied returns what a right digest becomes in a decoy, which folds in its bits where other threads fold in zero.
func (d decoys) applied(digest uint32) uint32 { return instruction.Refold(digest, d.bits) }

// queue runs a launch, and downloads what the host is sure to need of it.
func (r *runner) queue(l *launch) {
	pack := func(low, high uint32) uint64 { return uint64(high)<<32 | uint64(low) }
	job := pack(uint32(l.stepsPerBlock()|l.mostRepeats<<16), uint32(l.works|l.firstWork<<8|l.group.slots<<16))
	geometry := hipc.Linear(uint32(l.blocks), uint32(l.threads))
	geometry.Cluster = l.group.Cluster
	r.Clear(l.answers(), workload.Poison)
	r.Run(l.group.handle, geometry,
		l.buffer.Device, l.program.Device, r.tickets, l.trail, l.trace.Device, r.scratch,
		job,
		pack(uint32(l.mode.kind), l.mode.sampledWarp),
		pack(l.watched[0], l.watched[1]),
		pack(l.decoys.first, l.decoys.stride),
		pack(l.decoys.bits, l.steps()[0].Salt()),
		0 /* Only --inject plants a fault. */)
	r.Fetch(l.answers())
	if l.mode.kind == sampling {
		r.Fetch(l.trace)
	}
	r.EventRecord(l.done, r.Stream)
}
