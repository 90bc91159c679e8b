package tracer

import (
	"time"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/stress/workload"
)

// afterIdle wakes by the wall clock, so that all threads are idle together.
func (k *tracer) afterIdle() {
	k.Sync()
	if idle := time.Duration(k.Int("idle-ms")) * time.Millisecond; idle > 0 {
		for wake := time.Now().Truncate(idle).Add(2 * idle); time.Now().Before(wake) && k.Err() == nil && k.Pace(); {
			time.Sleep(min(time.Until(wake), 50*time.Millisecond))
		}
	}
	k.row(k.Thread, k.Stream, afterIdleCase, -1, rowLength)
	k.Sync()
}

// timed reads the time between events only for the ledger, where it bounds the kernel's duration.
func (k *tracer) timed() {
	for i, d := range durations {
		p := k.plan(timedCase, -1)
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
		k.row(k.Thread, streams[i%len(streams)], burstCase, before, 1)
	}
}

// chain goes twice round the streams.
func (k *tracer) chain() {
	before := -1
	n := len(k.streams)
	for i := range 2 * n {
		before = k.row(k.Thread, k.streams[i%n], chainCase, before, 1)
		k.follow(k.Thread, k.streams[(i+1)%n], k.streams[i%n])
	}
}

// replayGraph captures a fork and a join, with copies on one branch and timed kernels at the end, and launches that
// several times.
func (k *tracer) replayGraph() {
	// Each replay adds to the same slots, so an even number would cancel an error in the top bit.
	const replays = 3
	var nodes []plannedLaunch
	node := func(s hipc.Stream, before int) int {
		p := k.plan(graphCase, before)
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
	last := node(k.Stream, branch)
	for _, d := range nodeDurations {
		p := k.plan(graphCase, last)
		p.kernel = k.timedNode
		p.extra = uint64(d)
		k.launch(k.Thread, k.Stream, &p)
		nodes = append(nodes, p)
		last = p.slot
	}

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
	k.Tally.BytesCopied += (replays - 1) * (3*k.sizes[k.Streams] + tripShift)
}

func (k *tracer) clusters() {
	for _, size := range []uint32{2, 4} {
		p := k.plan(clusterCase, -1)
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
			k.Portable(clusterCase, k.unclustered)
		}
		k.expect(&p)
	}
}

// inNewStream destroys its stream with the work still queued.
func (k *tracer) inNewStream(t *hipc.Thread, c int) {
	s := t.StreamCreate(hipc.StreamNonBlocking, 0)
	k.row(t, s, c, -1, rowLength)
	k.follow(t, k.Stream, s)
	t.StreamDestroy(s)
}

func (k *tracer) newStreams() {
	for range k.Int("short-lived") {
		k.inNewStream(k.Thread, newStreamsCase)
	}
}

func (k *tracer) newThreads() {
	for i := 0; i < k.Int("short-lived") && k.Err() == nil; i++ {
		k.Fail(k.Spawn(func(t *hipc.Thread) { k.inNewStream(t, newThreadsCase) }))
		k.Tally.Launches += rowLength
	}
}

// resources launches the kernel that has shared and scratch memory.
func (k *tracer) resources() {
	p := k.plan(resourcesCase, -1)
	p.Grid.Y = 1
	p.Block.Y = 1
	p.extra = workload.Mix64(p.key)
	k.launch(k.Thread, k.Stream, &p)
	p.key += uint64(resourcesDigest(uint32(p.extra)))
	k.expect(&p)
}

// resourcesDigest does on the host what tracer_resources does with its two arrays.
func resourcesDigest(seed uint32) (digest uint32) {
	const sharedWords, ownWords = 750, 70
	var own [ownWords]uint32
	for i := range own {
		own[i] = uint32(i)
	}
	for i := range uint32(sharedWords) {
		word := kernels.Mix(seed + i)
		own[word%ownWords] = kernels.Mix(own[word%ownWords]+i) ^ word
	}
	for _, word := range own {
		digest = kernels.Mix(digest ^ word)
	}
	return digest
}

// registered launches through the runtime API, as most programs do.
func (k *tracer) registered() { k.row(k.Thread, k.Stream, registeredCase, -1, rowLength) }

func (k *tracer) nullStream() {
	k.row(k.Thread, hipc.NullStream, nullStreamCase, -1, rowLength)
	k.follow(k.Thread, k.Stream, hipc.NullStream)
}
