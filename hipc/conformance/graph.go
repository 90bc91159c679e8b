package conformance

import "hipstress/hipc"

func graphChecks() []Check {
	return []Check{
		{"graph/replays", replays},
		{"graph/fork-and-join", forkAndJoin},
		{"graph/relaxed-thread", relaxedThread},
	}
}

// capture records work on a stream. The graph is gone by the time that its instance is used.
func (p *probe) capture(s hipc.Stream, work func()) hipc.GraphExec {
	p.CaptureBegin(s, hipc.CaptureThreadLocal)
	p.stopIfFailed()
	work()
	failure := p.TakeErr() // The stream has to leave capture whatever happened.
	graph := p.CaptureEnd(s)
	if failure != nil {
		_ = p.TakeErr()
		p.Fail(failure)
	}
	exec := own(p, p.GraphInstantiate(graph), p.GraphExecDestroy)
	p.GraphDestroy(graph)
	return exec
}

func replays(p *probe) {
	step := p.stepper()
	s := p.stream()
	memory := p.buffer(pattern(1))
	exec := p.capture(s, func() {
		step(memory, memory, 1, s)
		step(memory, memory, 2, s)
	})
	p.expect("work that was only captured", memory, s, pattern(1))
	p.GraphLaunch(exec, s)
	step(memory, memory, 3, s)
	p.GraphLaunch(exec, s)
	p.expect("two replays around a kernel", memory, s, stepped(pattern(1), 1, 2, 3, 1, 2))
}

func forkAndJoin(p *probe) {
	step := p.stepper()
	trunk := p.stream()
	branch := p.stream()
	fork := p.event(hipc.EventDisableTiming)
	join := p.event(hipc.EventDisableTiming)
	a := p.buffer(pattern(1))
	b := p.buffer(pattern(2))
	source := p.pinned(bytes)
	result := p.pinned(bytes)
	exec := p.capture(trunk, func() {
		p.CopyAsync(a, source, bytes, hipc.HostToDevice, trunk)
		p.EventRecord(fork, trunk)
		p.StreamWait(branch, fork)
		step(b, a, 1, branch)
		p.EventRecord(join, branch)
		p.StreamWait(trunk, join)
		step(a, b, 2, trunk)
		p.CopyAsync(result, a, bytes, hipc.DeviceToHost, trunk)
	})
	for seed := uint32(3); seed < 5; seed++ { // Each replay reads its source afresh.
		copy(hipc.View[uint32](source, words), pattern(seed))
		p.GraphLaunch(exec, branch)
		p.StreamSync(branch)
		p.expectHost("a graph across two streams", result, stepped(pattern(seed), 1, 2))
	}
}

// relaxedThread allocates in the midst of a capture, which only a relaxed thread may do.
func relaxedThread(p *probe) {
	step := p.stepper()
	s := p.stream()
	memory := p.buffer(pattern(1))
	p.CaptureMode(hipc.CaptureRelaxed)
	p.stopIfFailed()
	var scratch hipc.Ptr
	exec := p.capture(s, func() {
		scratch = p.Malloc(bytes)
		step(scratch, memory, 1, s)
	})
	own(p, scratch, p.Free)
	p.GraphLaunch(exec, s)
	p.expect("memory that was allocated during a capture", scratch, s, stepped(pattern(1), 1))
}
