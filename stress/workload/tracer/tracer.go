// Package tracer is the workload that exposes faults in tracers and profilers.
package tracer

import (
	"time"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// The cases, in the order in which they run. Each but the last has a kernel.
const (
	tracerAfterIdle = iota
	tracerTimed
	tracerBurst
	tracerChain
	tracerGraph
	tracerCluster
	tracerNewStreams
	tracerNewThreads
	tracerNullStream
	tracerCopies
)

var tracerKernels = [tracerCopies]string{
	"tracer_after_idle", "tracer_timed", "tracer_burst", "tracer_chain", "tracer_graph_node", "tracer_cluster",
	"tracer_new_stream", "tracer_new_thread", "tracer_null_stream",
}

const (
	// tracerRow is the number of launches in a short row, and tracerOthers bounds those of the small cases.
	tracerRow, tracerOthers = 3, 48
	// HIP does small copies with a kernel and larger ones with a copy engine, so there are some of each.
	tracerSmall, tracerLarge, tracerSizes = 64, 20 << 10, 16<<10 - tracerSmall
	tracerParcel                          = tracerLarge + 16<<10
)

var tracerDurations = [...]time.Duration{100 * time.Microsecond, time.Millisecond, 5 * time.Millisecond}

// Workload describes tracer.
var Workload = &workload.Workload{
	Name:    "tracer",
	Summary: "Work that exposes tracers, in which each launch has its own geometry and each copy its own size",
	Cases: []string{
		"after-idle", "known-duration", "burst", "event-chain", "graph", "cluster",
		"short-lived-streams", "short-lived-threads", "null-stream", "copies",
	},
	Options: []workload.Option{
		workload.IntOption("burst", "launches that each thread queues without waiting", 8192, 1, 1<<24),
		workload.IntOption("idle-ms", "milliseconds of idleness before each iteration", 100, 0, 600_000),
		workload.IntOption(
			"short-lived",
			"threads, and streams, that each thread starts and ends in an iteration",
			4,
			1,
			1024,
		),
	},
	Scope:    workload.PerThread,
	Unit:     "launches",
	Launches: tracerRow,
	Copies:   3,
	Need: func(s *workload.Setup, _ *hipc.Device) workload.Need {
		bytes := 8*tracerSlots(s) + 2*tracerParcel*uint64(s.Streams+1)
		return workload.Need{DevicePerLane: bytes, HostPerLane: bytes}
	},
	Tiny: map[string]string{"burst": "8", "idle-ms": "0", "short-lived": "1"},
	Open: openTracer,
}

func tracerSlots(s *workload.Setup) uint64 {
	return uint64(s.Int("burst") + 2*s.Streams + 2*tracerRow*s.Int("short-lived") + tracerOthers)
}

// tracer gives each launch a slot, to which it adds a value that depends on the launch before it. So the
// run itself proves the order that a trace of it has to show.
type tracer struct {
	*workload.Lane
	kernels [tracerCopies]*hipc.Kernel
	streams []hipc.Stream
	// link ties two streams together, and clocks enclose the timed kernels.
	link   hipc.Event
	clocks [len(tracerDurations)][2]hipc.Event
	// unclustered says why launches cannot have clusters.
	unclustered string

	slots workload.Mirror
	// want and wantBytes are the same memory.
	want      []uint64
	wantBytes []byte
	// ends holds the number of slots that are in use after each case.
	ends [tracerCopies]int
	used int
	// launched and copied count over all iterations, so that no geometry or size comes twice.
	launched [tracerCopies]uint64
	copied   uint64

	// parcels has two buffers for each stream, and for the graph. sizes holds what each pair carries.
	parcels workload.Mirror
	sizes   []uint64
	graph   hipc.GraphExec
}

func openTracer(l *workload.Lane) workload.Runner {
	k := &tracer{Lane: l, unclustered: l.Target.NoClusters(&l.Device), sizes: make([]uint64, l.Streams+1)}
	for c, name := range tracerKernels {
		k.kernels[c] = l.Load("tracer", name)
	}
	k.slots = l.NewMirror(8 * tracerSlots(l.Setup))
	k.parcels = l.NewMirror(2 * tracerParcel * uint64(len(k.sizes)))
	k.wantBytes = make([]byte, k.slots.Bytes)
	k.want = workload.ViewAs[uint64](k.wantBytes)
	event := func(flags uint32) hipc.Event {
		e := l.EventCreate(flags)
		l.Defer(func() { l.EventDestroy(e) })
		return e
	}
	k.link = event(hipc.EventDisableTiming)
	for i := range k.clocks {
		k.clocks[i] = [2]hipc.Event{event(hipc.EventDefault), event(hipc.EventDefault)}
	}
	// A graph needs a second stream to fork onto.
	for range max(l.Streams, 2) {
		k.streams = append(k.streams, l.NewStream())
	}
	l.Stream = k.streams[0]
	return k
}

// tracerLaunch is one launch and its slot.
type tracerLaunch struct {
	hipc.Geometry
	kernel *hipc.Kernel
	// before is the slot that it reads, or -1.
	slot, before int
	key, extra   uint64
}

// plan gives the next launch of a case a slot, and a geometry that the kernel has in none of 262,144 launches around it.
func (k *tracer) plan(c, before int) tracerLaunch {
	n := uint32(workload.Mix64(k.Seed) + k.launched[c]*uint64(k.Lanes) + uint64(k.Index))
	k.launched[c]++
	k.used++
	return tracerLaunch{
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

func (k *tracer) launch(t *hipc.Thread, s hipc.Stream, p *tracerLaunch) {
	var before hipc.Ptr
	if p.before >= 0 {
		before = k.slots.Device + 8*uint64(p.before)
	}
	t.Launch(
		p.kernel,
		p.Geometry,
		s,
		k.slots.Device+8*uint64(p.slot),
		p.extra,
		before,
		p.key,
		uint64(p.Block.Y-1)<<32|uint64(p.Block.X-1),
	)
}

// expect does on the host what a launch does.
func (k *tracer) expect(p *tracerLaunch) {
	value := p.key
	if p.before >= 0 {
		value += k.want[p.before]
	}
	k.want[p.slot] += p.Grid.Count() * value
	if size := uint64(p.Cluster); size > 0 {
		k.want[p.slot] += p.Grid.Count() * (size + 1) / 2 // One for each block, and its rank.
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
	for c, submit := range [tracerCopies]func(){
		k.afterIdle, k.timed, k.burst, k.chain, k.replayGraph, k.clusters, k.newStreams, k.newThreads, k.nullStream,
	} {
		submit()
		k.ends[c] = k.used
	}
	for i := range k.Streams {
		k.roundTrip(i, k.streams[i])
	}
}

// afterIdle wakes by the wall clock, so that all threads are idle together.
func (k *tracer) afterIdle() {
	k.Sync()
	if idle := time.Duration(k.Int("idle-ms")) * time.Millisecond; idle > 0 {
		for wake := time.Now().Truncate(idle).Add(2 * idle); time.Now().Before(wake) && k.Err() == nil && k.Pace(); {
			time.Sleep(min(time.Until(wake), 50*time.Millisecond))
		}
	}
	k.row(k.Thread, k.Stream, tracerAfterIdle, -1, tracerRow)
	k.Sync()
}

// timed reads the time between events only for the ledger, where it bounds the kernel's duration.
func (k *tracer) timed() {
	for i, d := range tracerDurations {
		p := k.plan(tracerTimed, -1)
		p.extra = uint64(d)
		k.EventRecord(k.clocks[i][0], k.Stream)
		k.launch(k.Thread, k.Stream, &p)
		k.EventRecord(k.clocks[i][1], k.Stream)
		k.expect(&p)
	}
	for _, clock := range k.clocks {
		k.EventSync(clock[1])
		k.EventElapsed(clock[0], clock[1])
	}
}

func (k *tracer) burst() {
	first := k.used
	streams := k.streams[:k.Streams]
	for i := range k.Int("burst") {
		before := -1
		if i >= len(streams) {
			before = first + i - len(streams)
		}
		k.row(k.Thread, streams[i%len(streams)], tracerBurst, before, 1)
	}
}

// chain goes twice round the streams.
func (k *tracer) chain() {
	before := -1
	n := len(k.streams)
	for i := range 2 * n {
		before = k.row(k.Thread, k.streams[i%n], tracerChain, before, 1)
		k.follow(k.Thread, k.streams[(i+1)%n], k.streams[i%n])
	}
}

// replayGraph captures a fork and a join, with copies on one branch, and launches that twice.
func (k *tracer) replayGraph() {
	const replays = 2
	var nodes []tracerLaunch
	node := func(s hipc.Stream, before int) int {
		p := k.plan(tracerGraph, before)
		k.launch(k.Thread, s, &p)
		nodes = append(nodes, p)
		return p.slot
	}
	side := k.streams[1]
	k.CaptureBegin(k.Stream, hipc.CaptureThreadLocal)
	root := node(k.Stream, -1)
	k.follow(k.Thread, side, k.Stream)
	branch := node(side, node(side, root))
	node(k.Stream, root)
	k.roundTrip(k.Streams, k.Stream)
	k.follow(k.Thread, k.Stream, side)
	node(k.Stream, branch)

	// A capture that is left open would spoil the teardown.
	failure := k.TakeErr()
	graph := k.CaptureEnd(k.Stream)
	if failure != nil {
		_ = k.TakeErr()
		k.Fail(failure)
		return
	}
	k.graph = k.GraphInstantiate(graph)
	k.GraphDestroy(graph)
	for range replays {
		k.GraphLaunch(k.graph, k.Stream)
		for i := range nodes {
			k.expect(&nodes[i])
		}
	}
	k.Tally.Launches += uint64((replays - 1) * len(nodes))
	k.Tally.BytesCopied += (replays - 1) * 3 * k.sizes[k.Streams]
}

func (k *tracer) clusters() {
	for _, size := range []uint32{2, 4} {
		p := k.plan(tracerCluster, -1)
		p.Grid.X *= 4
		if k.unclustered == "" && k.Err() == nil {
			p.Cluster = size
			p.extra = 1
			k.launch(k.Thread, k.Stream, &p)
			if k.Iteration == 0 && workload.RefusesClusters(k.Err()) {
				k.unclustered = "the runtime refused the cluster launch: " + k.TakeErr().Error()
				k.Tally.Launches--
			}
		}
		if k.unclustered != "" {
			p.Cluster = 0
			p.extra = 0
			k.launch(k.Thread, k.Stream, &p)
			k.Portable(tracerCluster, k.unclustered)
		}
		k.expect(&p)
	}
}

// inNewStream destroys its stream with the work still queued.
func (k *tracer) inNewStream(t *hipc.Thread, c int) {
	s := t.StreamCreate(hipc.StreamNonBlocking, 0)
	k.row(t, s, c, -1, tracerRow)
	k.follow(t, k.Stream, s)
	t.StreamDestroy(s)
}

func (k *tracer) newStreams() {
	for range k.Int("short-lived") {
		k.inNewStream(k.Thread, tracerNewStreams)
	}
}

func (k *tracer) newThreads() {
	for i := 0; i < k.Int("short-lived") && k.Err() == nil; i++ {
		k.Fail(k.Spawn(func(t *hipc.Thread) { k.inNewStream(t, tracerNewThreads) }))
		k.Tally.Launches += tracerRow
	}
}

func (k *tracer) nullStream() {
	k.row(k.Thread, hipc.NullStream, tracerNullStream, -1, tracerRow)
	k.follow(k.Thread, k.Stream, hipc.NullStream)
}

// parcel returns the offsets of a pair of buffers.
func (k *tracer) parcel(i int) (out, back uint64) {
	return uint64(2*i) * tracerParcel, uint64(2*i+1) * tracerParcel
}

// roundTrip sends data to the device, across it and back, in a size that no trip near this one has.
func (k *tracer) roundTrip(i int, s hipc.Stream) {
	if k.Err() != nil {
		return
	}
	size := [...]uint64{tracerSmall, tracerLarge}[k.copied%2] + (k.copied/2*uint64(k.Lanes)+uint64(k.Index))%tracerSizes
	k.copied++
	k.sizes[i] = size
	out, back := k.parcel(i)
	host := k.parcels.Host
	device := k.parcels.Device
	key := k.Key(k.Origin, uint64(i)<<32)
	for word, words := 0, hipc.View[uint64](host+out, (size+7)/8); word < len(words); word++ {
		words[word] = workload.Mix64(key + uint64(word))
	}
	hipc.Fill(hipc.View[byte](host+back, size), workload.Poison)
	k.MemsetAsync(device+out, workload.Poison, tracerParcel+size, s)
	k.CopyAsync(device+out, host+out, size, hipc.HostToDevice, s)
	k.CopyAsync(device+back, device+out, size, hipc.DeviceToDevice, s)
	k.CopyAsync(host+back, device+back, size, hipc.DeviceToHost, s)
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
		out := workload.Output{Case: c, Kernel: tracerKernels[c], Width: 8, Device: k.slots.Device + 8*uint64(first)}
		k.Compare(&out, k.slots.View()[8*first:8*end], k.wantBytes[8*first:8*end])
		first = end
	}
	for i, size := range k.sizes {
		out, back := k.parcel(i)
		k.Compare(
			&workload.Output{Case: tracerCopies, Kernel: "a round trip of copies", Width: 1},
			k.parcels.View()[back:][:size],
			k.parcels.View()[out:][:size],
		)
	}
}
