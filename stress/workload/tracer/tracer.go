// Package tracer is the workload that exposes faults in tracers and profilers.
package tracer

import (
	"bytes"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// The cases, in the order in which they run. Each but the last has a kernel.
const (
	afterIdleCase = iota
	timedCase
	burstCase
	chainCase
	graphCase
	clusterCase
	newStreamsCase
	newThreadsCase
	resourcesCase
	registeredCase
	nullStreamCase
	copiesCase
)

var kernelNames = [copiesCase]string{
	"tracer_after_idle", "tracer_timed", "tracer_burst", "tracer_chain", "tracer_graph_node", "tracer_cluster",
	"tracer_new_stream", "tracer_new_thread", "tracer_resources", "tracer_registered", "tracer_null_stream",
}

const (
	// rowLength is the number of launches in a short row, and mostOtherLaunches bounds those of the small cases.
	rowLength, mostOtherLaunches = 3, 48
	// HIP does small copies with a kernel and larger ones with a copy engine, so there are some of each.
	smallCopy, largeCopy, copySizes = 64, 20 << 10, 16<<10 - smallCopy
	parcelBytes                     = largeCopy + 16<<10
)

// The durations of the timed kernels, and of the timed nodes of the graph. The shortest shows an offset in a tracer's
// durations best, and the longest an error in their rate.
var (
	durations = [...]time.Duration{
		20 * time.Microsecond,
		100 * time.Microsecond,
		time.Millisecond,
		5 * time.Millisecond,
	}
	nodeDurations = [...]time.Duration{20 * time.Microsecond, 500 * time.Microsecond}
)

// Workload describes tracer.
var Workload = &workload.Workload{
	Name:    "tracer",
	Summary: "Work that exposes tracers, in which each launch has its own geometry and each copy its own size",
	Cases: []string{
		"after-idle", "known-duration", "burst", "event-chain", "graph", "cluster",
		"short-lived-streams", "short-lived-threads", "resources", "registered", "null-stream", "copies",
	},
	Options: []workload.Option{
		workload.IntOption("burst", "launches that each thread queues without waiting", 8192, 1, 1<<24),
		workload.IntOption("idle-ms", "milliseconds of idleness before each iteration", 100, 0, 600_000),
		workload.IntOption("short-lived", "threads, and streams, that each thread starts and ends in an iteration", 4,
			1, 1024),
	},
	Scope:    workload.PerThread,
	Unit:     "launches",
	Launches: rowLength,
	Copies:   3,
	Need: func(s *workload.Setup, _ *hipc.Device) workload.Need {
		bytes := 8*slotCount(s) + 2*parcelBytes*uint64(s.Streams+1)
		return workload.Need{DevicePerLane: bytes, HostPerLane: bytes}
	},
	Tiny: map[string]string{"burst": "8", "idle-ms": "0", "short-lived": "1"},
	Open: open,
}

func slotCount(s *workload.Setup) uint64 {
	return uint64(s.Int("burst") + 2*s.Streams + 2*rowLength*s.Int("short-lived") + mostOtherLaunches)
}

// tracer gives each launch a slot, to which it adds a value that depends on the launch before it. So the
// run itself proves the order that a trace of it has to show.
type tracer struct {
	*workload.Lane
	kernels [copiesCase]*hipc.Kernel
	// timedNode is the kernel of the graph's timed nodes.
	timedNode *hipc.Kernel
	streams   []hipc.Stream
	// link ties two streams together, and clocks enclose the timed kernels.
	link   hipc.Event
	clocks [len(durations)][2]hipc.Event
	// unclustered says why launches cannot have clusters.
	unclustered string

	slots workload.Mirror
	// want and wantBytes are the same memory.
	want      []uint64
	wantBytes []byte
	// ends holds the number of slots that are in use after each case.
	ends [copiesCase]int
	used int
	// launched and copied count over all iterations, so that no geometry or size comes twice.
	launched [copiesCase]uint64
	copied   uint64

	// parcels has two buffers for each stream, and for the graph. sizes holds what each pair carries.
	parcels workload.Mirror
	sizes   []uint64
	graph   hipc.GraphExec
}

func open(l *workload.Lane) workload.Runner {
	k := &tracer{Lane: l, unclustered: l.Target.NoClusters(&l.Device), sizes: make([]uint64, l.Streams+1)}
	for c, name := range kernelNames {
		k.kernels[c] = l.Load("tracer", name)
	}
	k.timedNode = l.Load("tracer", "tracer_graph_timed")
	registered, whyNot := l.LoadRegistered("tracer", kernelNames[registeredCase])
	k.kernels[registeredCase] = registered[0]
	if whyNot != "" {
		l.Portable(registeredCase, whyNot)
	}
	k.slots = l.NewMirror(8 * slotCount(l.Setup))
	k.parcels = l.NewMirror(2 * parcelBytes * uint64(len(k.sizes)))
	k.wantBytes = make([]byte, k.slots.Bytes)
	k.want = workload.ViewAs[uint64](k.wantBytes)
	k.link = l.NewEvent(hipc.EventDisableTiming)
	for i := range k.clocks {
		k.clocks[i] = [2]hipc.Event{l.NewEvent(hipc.EventDefault), l.NewEvent(hipc.EventDefault)}
	}
	// A graph needs a second stream to fork onto.
	for range max(l.Streams, 2) {
		k.streams = append(k.streams, l.NewStream())
	}
	l.Stream = k.streams[0]
	return k
}

// plannedLaunch is one launch and its slot.
type plannedLaunch struct {
	hipc.Geometry
	kernel *hipc.Kernel
	// before is the slot that it reads, or -1.
	slot, before int
	key, extra   uint64
}

// plan gives the next launch of a case a slot and a geometry. The kernel gets that geometry again only after 262,144
// more launches, so a trace's record can be matched with its launch.
func (k *tracer) plan(c, before int) plannedLaunch {
	n := uint32(workload.Mix64(k.Seed) + k.launched[c]*uint64(k.Lanes) + uint64(k.Index))
	k.launched[c]++
	k.used++
	return plannedLaunch{
		Geometry: hipc.Geometry{
			Grid:  hipc.Dim{X: 1 + n&31, Y: 1 + n>>5&15},
			Block: hipc.Dim{X: 1 + n>>9&31, Y: 1 + n>>14&15},
		},
		kernel: k.kernels[c],
		slot:   k.used - 1,
		before: before,
		key:    k.Key(k.Origin, uint64(k.used)),
	}
}

func (k *tracer) launch(t *hipc.Thread, s hipc.Stream, p *plannedLaunch) {
	var before hipc.Ptr
	if p.before >= 0 {
		before = k.slots.Device + 8*uint64(p.before)
	}
	t.Launch(p.kernel, p.Geometry, s, k.slots.Device+8*uint64(p.slot), p.extra, before, p.key,
		uint64(p.Block.Y-1)<<32|uint64(p.Block.X-1))
}

// expect does on the host what a launch does.
func (k *tracer) expect(p *plannedLaunch) {
	value := p.key
	if p.before >= 0 {
		value += k.want[p.before]
	}
	blocks := p.Grid.Count()
	squaresOfBlocks := blocks * (blocks + 1) * (2*blocks + 1) / 6
	k.want[p.slot] += blocks*value + squaresOfBlocks
	if size := uint64(p.Cluster); size > 0 {
		k.want[p.slot] += blocks * (size + 1) / 2 // One for each block, and its rank.
	}
	k.Did(1)
}

// row queues launches of which each follows the one before, and returns the slot of the last.
func (k *tracer) row(t *hipc.Thread, s hipc.Stream, c, before, count int) int {
	for range count {
		p := k.plan(c, before)
		k.launch(t, s, &p)
		k.expect(&p)
		before = p.slot
	}
	return before
}

func (k *tracer) follow(t *hipc.Thread, waiter, leader hipc.Stream) {
	t.EventRecord(k.link, leader)
	t.StreamWait(waiter, k.link)
}

func (k *tracer) Submit() {
	k.used = 0
	hipc.Fill(k.wantBytes, workload.Poison)
	k.Clear(k.slots, workload.Poison)
	run := func(c int, submit func()) {
		submit()
		k.ends[c] = k.used
	}
	run(afterIdleCase, k.afterIdle)
	run(timedCase, k.timed)
	// The two ranges overlap without nesting, which only start-stop ranges can.
	stopFirst := k.StartRange("burst and chain")
	run(burstCase, k.burst)
	stopSecond := k.StartRange("chain and graph")
	run(chainCase, k.chain)
	stopFirst()
	run(graphCase, k.replayGraph)
	stopSecond()
	run(clusterCase, k.clusters)
	run(newStreamsCase, k.newStreams)
	run(newThreadsCase, k.newThreads)
	run(resourcesCase, k.resources)
	run(registeredCase, k.registered)
	run(nullStreamCase, k.nullStream)
	for i := range k.Streams {
		k.roundTrip(i, k.streams[i])
	}
}

// parcel returns the offsets of a pair of buffers.
func (k *tracer) parcel(i int) (out, back uint64) {
	return uint64(2*i) * parcelBytes, uint64(2*i+1) * parcelBytes
}

// tripShift is how far the copy on the device moves a parcel. The download brings the poison before it too, so a fault
// of the download cannot undo the same fault of the upload.
const tripShift = 17

// roundTrip sends data to the device, across it and back, in a size that no trip near this one has.
func (k *tracer) roundTrip(i int, s hipc.Stream) {
	if k.Err() != nil {
		return
	}
	size := [...]uint64{smallCopy, largeCopy}[k.copied%2] + (k.copied/2*uint64(k.Lanes)+uint64(k.Index))%copySizes
	k.copied++
	k.sizes[i] = size
	out, back := k.parcel(i)
	host := k.parcels.Host
	device := k.parcels.Device
	key := k.Key(k.Origin, uint64(i)<<32)
	for word, words := 0, hipc.View[uint64](host+out, (size+7)/8); word < len(words); word++ {
		words[word] = workload.Mix64(key + uint64(word))
	}
	hipc.Fill(hipc.View[byte](host+back, tripShift+size), ^workload.Poison)
	k.MemsetAsync(device+out, workload.Poison, parcelBytes+tripShift+size, s)
	k.CopyAsync(device+out, host+out, size, hipc.HostToDevice, s)
	k.CopyAsync(device+back+tripShift, device+out, size, hipc.DeviceToDevice, s)
	k.CopyAsync(host+back, device+back, tripShift+size, hipc.DeviceToHost, s)
}

func (k *tracer) Check() {
	for _, s := range k.streams {
		k.StreamSync(s)
	}
	k.GraphExecDestroy(k.graph)
	k.Fetch(k.slots)
	if !k.Sync() {
		return
	}
	// The slots that no launch used must still hold poison.
	k.ends[len(k.ends)-1] = len(k.want)
	first := 0
	for c, end := range k.ends {
		out := workload.Output{Case: c, Kernel: kernelNames[c], Width: 8, Device: k.slots.Device + 8*uint64(first)}
		k.Compare(&out, k.slots.View()[8*first:8*end], k.wantBytes[8*first:8*end])
		first = end
	}
	for i := range k.sizes {
		k.checkTrip(i)
	}
}

// checkTrip compares what came back with what was sent. If they differ, it asks the device which copy went wrong.
func (k *tracer) checkTrip(i int) {
	out, back := k.parcel(i)
	sent := k.parcels.View()[out:][:k.sizes[i]]
	got := k.parcels.View()[back:][:tripShift+len(sent)]
	want := slices.Concat(bytes.Repeat([]byte{workload.Poison}, tripShift), sent)
	culprit := "the copy to the host"
	if !bytes.Equal(got, want) {
		if !k.DeviceHolds(k.parcels.Device+out, sent) {
			culprit = "the copy from the host"
		} else if !k.DeviceHolds(k.parcels.Device+back, want) {
			culprit = "the copy within the device"
		}
	}
	k.Compare(&workload.Output{Case: copiesCase, Kernel: culprit, Width: 1}, got, want)
}
