package inject

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"hipstress/hipc"
)

// A runtimeBug misbehaves whenever a call meets its condition, as a faulty runtime does. It sees every call, and
// reports whether it has handled it. A call that it has not handled goes on to the runtime.
type runtimeBug func(b *bugSite, c *hipc.Call) (handled bool)

// bugSite is one thread. Calls through its Thread bypass the bug.
type bugSite struct {
	*Site
	*hipc.Thread
	*bugState
	next hipc.Doer
	// capturing is set between the thread's begin and end of a capture.
	capturing bool
	device    int
	records   int
	// last is the thread's previous call.
	last hipc.Call
	// branch is the stream that holds the node whose edges drop-edge has cut, if there is one.
	branch *hipc.Stream
}

// allocation says which allocations could take each other's memory.
type allocation struct {
	device int
	bytes  uint64
}

// bugState is what a bug remembers across threads.
type bugState struct {
	sync.Mutex
	random *rand.Rand
	// sizes holds the live pool allocations, and keptBack the freed ones that pool-reuse has not passed on.
	sizes    map[hipc.Ptr]uint64
	keptBack map[allocation]hipc.Ptr
	// marked holds the events that the bug has taken note of.
	marked map[hipc.Event]bool
	leaked atomic.Uint64
}

// runtimeKind returns the kind for a bug, which only the emulator may run.
func runtimeKind(name, summary string, bug runtimeBug) *Kind {
	return &Kind{
		Name: name, Summary: summary, Runtime: true, EmulatorOnly: true,
		Start: func(p *Planter) {
			p.State = &bugState{
				random: rand.New(rand.NewPCG(p.Seed, 0)),
				sizes:  map[hipc.Ptr]uint64{}, keptBack: map[allocation]hipc.Ptr{}, marked: map[hipc.Event]bool{},
			}
		},
		Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
			b := &bugSite{Site: s, Thread: hipc.NewThread(next), bugState: s.State.(*bugState), next: next}
			return hipc.DoerFunc(func(c *hipc.Call) error { return b.do(bug, c) })
		},
	}
}

func onGPUsToo(k *Kind) *Kind {
	k.EmulatorOnly = false
	return k
}

func (b *bugSite) do(bug runtimeBug, c *hipc.Call) error {
	if !bug(b, c) {
		b.pass(c)
	}
	if c.Op == hipc.OpCaptureBegin || c.Op == hipc.OpCaptureEnd {
		b.capturing = c.Op == hipc.OpCaptureBegin && b.Err() == nil
	}
	if c.Op == hipc.OpSetDevice {
		b.device = c.Device
	}
	b.last = *c
	return b.TakeErr()
}

// pass makes the call as it stands.
func (b *bugSite) pass(c *hipc.Call) { b.Fail(b.next.Do(c)) }

// announce records that the bug has struck.
func (b *bugSite) announce(c *hipc.Call, what string) {
	if !b.Fired() {
		b.FireAt(c, what)
	}
}

// order makes one stream wait for what is now on another.
func (b *bugSite) order(first, then hipc.Stream) {
	e := b.EventCreate(hipc.EventDisableTiming)
	b.EventRecord(e, first)
	b.StreamWait(then, e)
	b.EventDestroy(e)
}

// onNewStream makes a call on a new stream, which follows the call's own stream or starts at once.
func (b *bugSite) onNewStream(c *hipc.Call, follow bool) hipc.Stream {
	moved := *c
	moved.Stream = b.StreamCreate(hipc.StreamNonBlocking, 0)
	if follow {
		b.order(c.Stream, moved.Stream)
	}
	b.pass(&moved)
	return moved.Stream
}
