// Package memory is the workload that writes and checks patterns over the device's memory.
package memory

import (
	"cmp"
	"slices"
	"time"
	"unsafe"

	"hipstress/hipc"
	"hipstress/stress/workload"
	"hipstress/stress/workload/pattern"
)

// The cases of memory.
const (
	ownAddress = iota
	movingInversions
	walkingBits
	randomWords
)

var caseNames = []string{"own-address", "moving-inversions", "walking-bits", "random"}

// Workload describes memory.
var Workload = &workload.Workload{
	Name:    "memory",
	Summary: "Write and check patterns over nearly all of the device's memory",
	Cases:   caseNames,
	Options: []workload.Option{
		workload.ChooseCases(caseNames),
		{
			Name:    "size",
			Help:    "how much to test: a share of the device's memory, such as 90%, or an amount, such as 40GiB",
			Default: "auto",
			Check:   checkMemorySize,
		},
		workload.IntOption("blocks",
			"most blocks for each SM or CU in a launch; 0 leaves room for compute, if that runs too", 0, 0, 1<<16),
	},
	Scope:       workload.PerDevice,
	Last:        true,
	Unit:        "B",
	DeviceBound: true,
	Bench:       workload.Bench{Options: map[string]string{"size": "2GiB"}},
	Launches:    2,
	Copies:      6,
	Tiny:        map[string]string{"size": "256KiB"},
	Open:        open,
}

const (
	pageBytes = 4096
	// A block of the sweep kernels takes stepBytes bytes at a time.
	blockThreads, stepBytes = 256, 4 * pageBytes
	tallyBytes              = uint64(unsafe.Sizeof(tally{}))
	logBytes                = uint64(unsafe.Sizeof(pattern.Log{}))
)

// sampleBytes is the most that the host reads of each batch.
const sampleBytes = 256 << 10

// A tally is what one launch did. It is Tally in kernels/memory.cpp.
type tally struct {
	// These count 8-byte words, and leave the decoys out.
	sweptParts [256]uint64
	wrong      uint64
	finds      workload.Finds
}

// swept adds up all parts, also those that no block uses, so that damage to any of them shows.
func (t *tally) swept() (words uint64) {
	for _, part := range &t.sweptParts {
		words += part
	}
	return words
}

// A stage is a pattern that memory holds between two sweeps.
type stage struct {
	pattern.Pattern
	index int // Of the case.
	// descending sets the direction of the sweep that checks the stage.
	descending bool
}

// A sweep checks one stage and writes the next, in one trip. The first has only an after, and the last only
// a before. Older is what came before both.
type sweep struct {
	older, before, after *stage
	// number counts the sweeps of an iteration.
	number uint64
}

// holds returns what the memory holds once the sweep has passed.
func (s sweep) holds() *stage { return cmp.Or(s.after, s.before) }

type memory struct {
	*workload.Lane
	cases                    []int
	write, checkWrite, check *hipc.Kernel
	chunks                   []chunk
	// batch counts the chunks between two waits, and mostBlocks bounds a launch.
	batch      int
	mostBlocks uint64

	tallies, logs, sample workload.Mirror
	begin, end            hipc.Event
	waiting               *workload.IdleMeter
	// damage is all that was found wrong, in so many sweeps.
	damage    pattern.Damage
	badSweeps int
}

func open(l *workload.Lane) workload.Runner {
	m := &memory{
		Lane:       l,
		cases:      l.ChosenCases(),
		batch:      16,
		mostBlocks: 1 << 30,
		write:      l.Load("memory", writeKernel),
		checkWrite: l.Load("memory", checkWriteKernel),
		check:      l.Load("memory", checkKernel),
	}
	if l.Device.Integrated {
		m.batch = 2
	}
	// A full grid would take each unit as soon as one of compute's launches left it, and starve the next.
	if perUnit := l.Int("blocks"); perUnit > 0 || l.BesideResident && !l.Emulated() {
		m.mostBlocks = uint64(l.Device.Units * cmp.Or(perUnit, l.Device.WarpSize/32))
	}
	m.tallies = l.NewMirror(uint64(m.batch) * tallyBytes)
	m.logs = l.NewMirror(uint64(m.batch) * logBytes)
	m.sample = l.NewMirror(sampleBytes)
	m.begin = l.NewEvent(hipc.EventDefault)
	m.end = l.NewEvent(hipc.EventDefault)
	m.waiting = l.NewIdleMeter()
	m.chunks = claimMemory(l)
	l.Defer(m.summarise)
	return m
}

// stages returns an iteration's patterns. Each is followed by its inverse, so that every bit is checked
// both ways, and a write that is dropped leaves a word that differs from the right one.
func (m *memory) stages() []stage {
	var stages []stage
	for _, c := range m.cases {
		p := pattern.Pattern{Key: m.Key(m.Origin, uint64(c))}
		switch c {
		case ownAddress:
			p.Kind = pattern.Address
		case movingInversions:
			p.Kind = pattern.Solid
			if m.Iteration%2 == 0 {
				p.Key = 0 // Zeros and ones take turns with a random word.
			}
		case walkingBits:
			p.Kind = pattern.Walking
			p.Key = m.Seed + m.Iteration
		case randomWords:
			p.Kind = pattern.Random
		}
		stages = append(stages, stage{p, c, false}, stage{p.Inverse(), c, c == movingInversions})
		if c == movingInversions {
			stages = append(stages, stage{p, c, false})
		}
	}
	return stages
}

// Submit leaves the work to Check, which has to wait between its pieces.
func (m *memory) Submit() {}

func (m *memory) Check() {
	stages := m.stages()
	var s sweep
	var elapsed time.Duration
	for i := range len(stages) + 1 {
		s = sweep{older: s.before, before: s.after, number: uint64(i)}
		if i < len(stages) {
			s.after = &stages[i]
		}
		took, finished := m.sweep(s)
		if !finished {
			return
		}
		elapsed += took
		if i == 1 && s.before.index == ownAddress {
			m.SetMetric("own-address time", elapsed.Seconds(), "s")
		}
	}
}

// sweep goes over all the chunks. It returns the time under load, and whether it reached the end.
func (m *memory) sweep(s sweep) (took time.Duration, finished bool) {
	chunks := m.chunks
	if s.before != nil && s.before.descending {
		chunks = slices.Clone(chunks)
		slices.Reverse(chunks)
	}
	var found findings
	defer m.record(s, &found)
	for batch := range slices.Chunk(chunks, m.batch) {
		if !m.Pace() {
			return took, false
		}
		start := time.Now()
		m.runBatch(s, batch, &found)
		if m.Err() != nil {
			return took, false
		}
		took += time.Since(start)
		m.waiting.Add(start, m.EventElapsed(m.begin, m.end))
	}
	return took, true
}

func (m *memory) runBatch(s sweep, batch []chunk, found *findings) {
	tallies := m.tallies
	logs := m.logs
	tallies.Bytes = uint64(len(batch)) * tallyBytes
	logs.Bytes = uint64(len(batch)) * logBytes
	m.EventRecord(m.begin, m.Stream)
	m.Clear(tallies, 0)
	m.Clear(logs, 0)
	work := workload.Work{Case: s.holds().index, Ceiling: workload.CopyCeiling}
	m.StartClock()
	for i, c := range batch {
		m.launch(s, c, tallies.Device+uint64(i)*tallyBytes, logs.Device+uint64(i)*logBytes)
		work.Bytes += c.bytes
	}
	if s.before != nil && s.after != nil {
		work.Bytes *= 2
	}
	m.StopClock(work)
	m.Did(work.Bytes)

	sample := m.chooseSample(s, batch)
	m.Fetch(sample)
	m.Fetch(tallies)
	m.EventRecord(m.end, m.Stream)
	if m.Sync() && m.checkTallies(s, batch, found) {
		m.checkSample(s, sample)
	}
}

func (m *memory) kernelOf(s sweep) *hipc.Kernel {
	switch {
	case s.before == nil:
		return m.write
	case s.after == nil:
		return m.check
	default:
		return m.checkWrite
	}
}

func (m *memory) decoys(s sweep, c chunk) workload.Decoys {
	return workload.Decoys{Words: c.bytes / 4, Seed: uint32(m.Key(m.Origin, c.offset+s.number))}
}

// launch queues the sweep of one chunk.
func (m *memory) launch(s sweep, c chunk, tally, log hipc.Ptr) {
	before := cmp.Or(s.before, &stage{})
	after := cmp.Or(s.after, &stage{})
	var descending uint64
	if before.descending {
		descending = 1
	}
	first := c.start
	second := tally
	if s.after == nil {
		first, second = second, first // A kernel's output comes first.
	}
	blocks := min(workload.DivideUp(c.bytes, stepBytes), m.mostBlocks)
	firstBlock := s.number % min(blocks, uint64(m.Device.Units))
	m.Run(m.kernelOf(s), hipc.Linear(uint32(blocks), blockThreads), first, second, log, c.bytes, descending,
		before.Code(), before.Key, after.Code(), after.Key, m.decoys(s, c).Argument(), firstBlock)
}

// chooseSample picks some pages for the host to check, since the device writes and checks with the same code. The host
// reads them with a copy, which does not share the units' way to the memory.
func (m *memory) chooseSample(s sweep, batch []chunk) workload.Mirror {
	random := m.Key(m.Origin, ^(batch[0].offset + s.number))
	c := batch[random%uint64(len(batch))]
	sample := m.sample
	sample.Bytes = min(sampleBytes, workload.RoundUp(c.bytes/16, pageBytes))
	sample.Device = c.start + workload.Mix64(random)%((c.bytes-sample.Bytes)/pageBytes+1)*pageBytes
	return sample
}
