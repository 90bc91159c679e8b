// Package counters is the workload whose kernels have exact counts of bytes and instructions, by which a profiler's
// counters can be checked. It also pauses the profiler.
package counters

import (
	"math"
	"time"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/workload"
)

const (
	writeCase = iota
	readCase
	arithmeticCase
	pauseCase
)

// Workload describes counters.
var Workload = &workload.Workload{
	Name:    "counters",
	Summary: "Kernels with exact counts of bytes and instructions, to check a profiler's counters by",
	Cases:   []string{"write", "read", "arithmetic", "pause"},
	Options: []workload.Option{
		workload.IntOption("kibibytes", "size of the array; 0 makes it many times that of the L2 cache", 0, 0, 8<<20),
	},
	Scope:    workload.PerDevice,
	Unit:     "B",
	Launches: 5,
	Tiny:     map[string]string{"kibibytes": "128"},
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		bytes := arrayBytes(s, d)
		results := bytes/ledger.CountedRead.BytesLoaded*4 + 2*blockBytes
		return workload.Need{DevicePerLane: bytes + results, HostPerLane: 2 * results}
	},
	Prepare: func(*workload.Setup) (workload.Shared, error) { return make(turn, 1), nil },
	Open:    open,
}

const (
	threads = 256
	// blockBytes is what one block writes or reads.
	blockBytes = 64 << 10
	// arithmeticBlocks is few enough for the host to recompute every thread's chain in each iteration.
	arithmeticBlocks = 16
)

// arrayBytes is so large by default that what the cache holds is a small part of the traffic.
func arrayBytes(s *workload.Setup, d *hipc.Device) uint64 {
	bytes := uint64(s.Int("kibibytes")) << 10
	if bytes == 0 && d.Arch == "cpu" {
		bytes = 1 << 20
	} else if bytes == 0 {
		bytes = min(max(512<<20, 8*d.L2Bytes), d.MemoryBytes/4)
	}
	return workload.RoundUp(bytes, blockBytes)
}

type runner struct {
	*workload.Lane
	write, read, arithmetic, paused, resumed *hipc.Kernel

	array  hipc.Ptr
	blocks uint32
	// window is the host's copy of one block of the array, which tells a wrong write from a wrong read.
	window hipc.Ptr
	// digests, chains and marks are the results of reading, of the arithmetic, and of the two kernels at the pause.
	digests, chains, marks workload.Mirror
}

func open(l *workload.Lane) workload.Runner {
	bytes := arrayBytes(l.Setup, &l.Device)
	blocks := bytes / blockBytes
	chainBlocks := uint64(arithmeticBlocks)
	if l.Emulated() {
		chainBlocks = 1
	}
	return &runner{
		Lane:       l,
		write:      l.Load("counters", "counted_write"),
		read:       l.Load("counters", "counted_read"),
		arithmetic: l.Load("counters", "counted_arithmetic"),
		paused:     l.Load("counters", "counters_paused"),
		resumed:    l.Load("counters", "counters_resumed"),
		array:      l.DeviceBuffer(bytes),
		blocks:     uint32(blocks),
		window:     l.PinnedBuffer(blockBytes),
		digests:    l.NewMirror(4 * threads * blocks),
		chains:     l.NewMirror(4 * threads * chainBlocks),
		marks:      l.NewMirror(2 * 4 * threads),
	}
}

// key is the number that a kernel's data derives from in this iteration.
func (r *runner) key(salt uint64) uint32 { return uint32(r.Key(r.Origin, salt)) }

// The salts beyond those of the cases.
const (
	resumedSalt = pauseCase + 1 + iota
	windowSalt
)

// windowStart is the offset of the block that is downloaded in this iteration.
func (r *runner) windowStart() uint64 { return uint64(r.key(windowSalt)%r.blocks) * blockBytes }

// The arithmetic's constants. A multiply-add reflects x about 1.5 and stretches it a little, so x stays between 0.5
// and 4, and an error is kept and not damped.
const (
	factor float32 = -1.0001
	term   float32 = 3.0003
	step   float32 = 0.000167
	scale  float32 = 0.9999
)

func floatPair(low, high float32) uint64 {
	return uint64(math.Float32bits(high))<<32 | uint64(math.Float32bits(low))
}

// turn lets one lane work at a time, so that its pause hides no kernel of another: rocprofv3 pauses for the whole
// process. A lane has the turn while its token is in the channel.
type turn chan struct{}

func (turn) Close() {}

// takeTurn waits for the other lanes. It gives up if the run is ending, as one of them may have hung.
func (r *runner) takeTurn() (release func()) {
	shared, _ := r.Shared.(turn)
	for shared != nil && r.Pace() {
		select {
		case shared <- struct{}{}:
			return func() { <-shared }
		case <-time.After(50 * time.Millisecond):
		}
	}
	return func() {}
}

func (r *runner) Submit() {
	defer r.takeTurn()()
	for _, result := range []workload.Mirror{r.digests, r.chains, r.marks} {
		r.Clear(result, workload.Poison)
	}
	whole := hipc.Linear(r.blocks, threads)
	r.Run(r.write, whole, r.array, uint64(r.key(writeCase)))
	r.Run(r.read, whole, r.digests.Device, r.array, uint64(r.key(readCase)))
	r.Run(r.arithmetic, hipc.Linear(uint32(r.chains.Bytes/4/threads), threads), r.chains.Device,
		uint64(r.key(arithmeticCase)), floatPair(factor, term), floatPair(step, scale))
	r.Sync()

	// The kernel starts and ends within the pause, so a tracer has no excuse for recording it.
	paused := r.WhileTracerPaused(func() {
		r.Run(r.paused, hipc.Linear(1, threads), r.marks.Device, uint64(r.key(pauseCase)))
		r.Sync()
	})
	if !paused {
		r.Portable(pauseCase, "no tracer that can be paused is attached")
	}
	r.Run(r.resumed, hipc.Linear(1, threads), r.marks.Device+4*threads, uint64(r.key(resumedSalt)))

	if r.Err() == nil {
		hipc.Fill(hipc.View[byte](r.window, blockBytes), workload.Poison)
	}
	r.Download(r.window, r.array+r.windowStart(), blockBytes)
	for _, result := range []workload.Mirror{r.digests, r.chains, r.marks} {
		r.Fetch(result)
	}
	r.Sync()
}

func (r *runner) Check() {
	firstWord := r.windowStart() / 4
	window := workload.Output{
		Case: writeCase, Kernel: r.write.Name, Width: 4, First: firstWord, Device: r.array + r.windowStart(),
	}
	r.compare(&window, hipc.View[byte](r.window, blockBytes), series(r.key(writeCase)+uint32(firstWord)))

	digests := workload.Output{
		Case: readCase, Kernel: r.read.Name + " of what " + r.write.Name + " wrote", Width: 4, Device: r.digests.Device,
	}
	writeKey := r.key(writeCase)
	readKey := r.key(readCase)
	r.compare(&digests, r.digests.View(), func(thread uint32) uint32 { return digest(thread, writeKey, readKey) })

	chains := workload.Output{Case: arithmeticCase, Kernel: r.arithmetic.Name, Width: 4, Device: r.chains.Device}
	chainKey := r.key(arithmeticCase)
	r.compare(&chains, r.chains.View(), func(thread uint32) uint32 { return chain(chainKey + thread) })

	const half = 4 * threads
	paused := workload.Output{Case: pauseCase, Kernel: r.paused.Name, Width: 4, Device: r.marks.Device}
	r.compare(&paused, r.marks.View()[:half], series(r.key(pauseCase)))
	resumed := workload.Output{Case: pauseCase, Kernel: r.resumed.Name, Width: 4, Device: r.marks.Device + half}
	r.compare(&resumed, r.marks.View()[half:], series(r.key(resumedSalt)))
	r.Did(2 * uint64(r.blocks) * blockBytes)
}

// compare recomputes every word of a result on the host.
func (r *runner) compare(out *workload.Output, got []byte, word func(index uint32) uint32) {
	want := make([]byte, len(got))
	words := workload.ViewAs[uint32](want)
	workload.InParallel(uint64(len(words)), func(from, to uint64) {
		for i := from; i < to; i++ {
			words[i] = word(uint32(i))
		}
	})
	r.Compare(out, got, want)
}

func series(start uint32) func(index uint32) uint32 {
	return func(index uint32) uint32 { return kernels.Mix(start + index) }
}

// digest is what a thread of counted_read makes of the words that counted_write should have left.
func digest(thread, writeKey, readKey uint32) uint32 {
	vectors := uint32(ledger.CountedRead.Loads)
	firstVector := thread/threads*threads*vectors + thread%threads
	result := readKey + thread
	for i := range vectors {
		for word := range uint32(4) {
			result = kernels.Mix(result ^ kernels.Mix(writeKey+4*(firstVector+i*threads)+word))
		}
	}
	return result
}

// chain does a thread's arithmetic, with as many operations of each kind as the ledger says that it has.
func chain(seed uint32) uint32 {
	work := ledger.CountedArithmetic
	x := math.Float32frombits(math.Float32bits(1) | kernels.Mix(seed)>>9)
	for range work.Multiplies {
		for range work.Adds / work.Multiplies {
			for range work.FMAs / work.Adds {
				// For x in its range this is exact in 64 bits, so it is rounded once, as a fused operation is.
				x = float32(float64(x)*float64(factor) + float64(term))
			}
			x += step
		}
		x = float32(x * scale) // The conversion forbids Go to fuse this with what follows.
	}
	return math.Float32bits(x)
}
