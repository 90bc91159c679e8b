package conformance

import (
	"time"

	"golang.org/x/sync/errgroup"

	"hipstress/hipc"
)

func streamChecks() []Check {
	return []Check{
		{"stream/in-order", func(p *probe) { inOrder(p, p.stream()) }},
		{"stream/per-thread", func(p *probe) { inOrder(p, hipc.PerThreadStream) }},
		{"stream/priorities", priorities},
		{"stream/queries", queries},
		{"stream/sync", func(p *probe) { waits(p, p.StreamSync) }},
		{"stream/device-sync", func(p *probe) { waits(p, func(hipc.Stream) { p.DeviceSync() }) }},
		{"stream/event-sync", func(p *probe) { eventWaits(p, hipc.EventDisableTiming) }},
		{"stream/blocking-event-sync", func(p *probe) { eventWaits(p, hipc.EventBlockingSync) }},
		{"stream/wait-for-event", waitForEvent},
		{"stream/null-orders-blocking", nullOrdersBlocking},
		{"stream/destroy-with-work-pending", destroyPending},
		{"stream/host-functions", hostFunctions},
		{"stream/shared-between-threads", sharedBetweenThreads},
	}
}

// inOrder alternates the engines that a stream must keep in step: copy, fill and compute.
func inOrder(p *probe, s hipc.Stream) {
	step := p.stepper()
	source := p.staged(pattern(1))
	a := p.buffer(pattern(2))
	b := p.buffer(pattern(3))
	want := pattern(1)
	p.CopyAsync(a, source, bytes, hipc.HostToDevice, s)
	for key := range uint32(4) {
		step(b, a, key, s)
		p.MemsetAsync(b+4*uint64(key), 0, 4, s)
		p.CopyAsync(a, b, bytes, hipc.DeviceToDevice, s)
		want = stepped(want, key)
		want[key] = 0
	}
	p.expect("a chain of kernels, fills and copies", a, s, want)
}

func priorities(p *probe) {
	lowest, highest := p.PriorityRange()
	p.require(highest <= 0 && 0 <= lowest, "priorities from %d to %d leave out the default", lowest, highest)
	for _, priority := range []int{highest, lowest + 100} {
		inOrder(p, own(p, p.StreamCreate(hipc.StreamNonBlocking, priority), p.StreamDestroy))
	}
}

func queries(p *probe) {
	g := p.gate()
	s := p.stream()
	e := p.event(hipc.EventDisableTiming)
	p.require(p.EventQuery(e), "an event that was never recorded is pending")
	p.hold(g, s, gateLimit)
	p.EventRecord(e, s)
	streamDone := p.StreamQuery(s)
	eventDone := p.EventQuery(e)
	if g.passed() {
		p.skipFor("the calls did not return while a kernel ran: a tool or a setting makes launches synchronous")
	}
	p.require(!streamDone, "a stream is done while its kernel runs")
	p.require(!eventDone, "an event is reached while the kernel ahead of it runs")
	g.open()
	p.StreamSync(s)
	p.require(p.StreamQuery(s), "a stream is pending after it was synchronised")
	p.require(p.EventQuery(e), "an event is pending after its stream was synchronised")
}

// waits requires that wait returns only when the stream's work is done and visible.
func waits(p *probe, wait func(hipc.Stream)) {
	g := p.gate()
	s := p.stream()
	source := p.buffer(pattern(1))
	result := p.pinned(bytes)
	p.hold(g, s, gateLimit)
	p.CopyAsync(result, source, bytes, hipc.DeviceToHost, s)
	p.openSoon(g)
	wait(s)
	p.require(g.passed(), "the wait ended while a kernel was still running")
	p.expectHost("a download that was waited for", result, pattern(1))
}

func eventWaits(p *probe, flags uint32) {
	e := p.event(flags)
	waits(p, func(s hipc.Stream) {
		p.EventRecord(e, s)
		p.EventSync(e)
	})
}

// ordered holds back a step on one stream and, after link, queues a step on another that must follow it.
func ordered(p *probe, first, second hipc.Stream, link func()) {
	g := p.gate()
	step := p.stepper()
	memory := p.buffer(pattern(1))
	p.hold(g, first, gateLimit)
	step(memory, memory, 1, first)
	p.openSoon(g)
	link()
	step(memory, memory, 2, second)
	p.DeviceSync()
	p.expect("a step that had to follow one on another stream", memory, second, stepped(pattern(1), 1, 2))
}

func waitForEvent(p *probe) {
	first := p.stream()
	second := p.stream()
	idle := p.stream()
	e := p.event(hipc.EventDisableTiming)
	ordered(p, first, second, func() {
		p.EventRecord(e, first)
		p.StreamWait(second, e)
		p.EventRecord(e, idle) // The wait is for the record before it.
	})
}

func nullOrdersBlocking(p *probe) {
	blocking := own(p, p.StreamCreate(hipc.StreamBlocking, 0), p.StreamDestroy)
	ordered(p, blocking, hipc.NullStream, func() {})
	ordered(p, hipc.NullStream, blocking, func() {})
}

func destroyPending(p *probe) {
	first := p.StreamCreate(hipc.StreamNonBlocking, 0)
	second := p.stream()
	e := p.EventCreate(hipc.EventDisableTiming)
	ordered(p, first, second, func() {
		p.EventRecord(e, first)
		p.StreamWait(second, e)
		p.EventDestroy(e)
		p.StreamDestroy(first)
	})
}

// hostFunctions puts slow host work between a download and an upload.
func hostFunctions(p *probe) {
	s := p.stream()
	from := p.buffer(pattern(1))
	to := p.buffer(pattern(2))
	down := p.pinned(bytes)
	up := p.pinned(bytes)
	counter := p.pinned(8)
	tasks := hipc.View[hipc.HostTask](p.pinned(4096), 2)
	tasks[0] = hipc.HostTask{Delay: time.Millisecond, Dst: up, Src: down, Bytes: bytes, Counter: counter}
	tasks[1] = hipc.HostTask{Counter: counter}
	p.CopyAsync(down, from, bytes, hipc.DeviceToHost, s)
	p.HostFunc(hipc.Address(tasks), s)
	p.CopyAsync(to, up, bytes, hipc.HostToDevice, s)
	p.HostFunc(hipc.Address(tasks[1:]), s)
	p.expect("data that a host function passed on", to, s, pattern(1))
	p.require(
		tasks[0].Stamp == 1 && tasks[1].Stamp == 2,
		"two host functions ran as numbers %d and %d",
		tasks[0].Stamp,
		tasks[1].Stamp,
	)
}

// sharedBetweenThreads has several threads use one stream, module and allocation at once.
func sharedBetweenThreads(p *probe) {
	const users = 4
	s := p.stream()
	k := p.kernel("step")
	memory := p.buffer(sequence(users*threads, 1))
	var group errgroup.Group
	for user := range uint64(users) {
		group.Go(func() error {
			return p.subject.onNewThread(func(t *hipc.Thread) {
				if p.Device.Index != 0 { // A thread starts on device 0.
					t.SetDevice(p.Device.Index)
				}
				part := memory + user*4*threads
				for key := range uint64(3) {
					t.Launch(k, hipc.Linear(1, threads), s, part, part, threads, key)
				}
			})
		})
	}
	p.Fail(group.Wait())
	p.expect("steps from several threads", memory, s, stepped(sequence(users*threads, 1), 0, 1, 2))
}
