package inject

// #include <stdlib.h>
import "C"

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"hipstress/hipc"
)

// A runtimeBug misbehaves whenever a call meets its condition, as a faulty runtime does. It gets every call
// with the means to make further ones, and reports whether it has dealt with the call.
type runtimeBug func(b *bugSite, c *hipc.Call) (dealt bool)

// bugSite is one thread. Calls through its Thread bypass the bug.
type bugSite struct {
	*Site
	*hipc.Thread
	*shared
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

// shared is what a bug remembers across threads.
type shared struct {
	sync.Mutex
	random *rand.Rand
	// sizes holds the live pool allocations, and spare those that pool-reuse has kept back.
	sizes map[hipc.Ptr]uint64
	spare map[spareKey]hipc.Ptr
	// marked holds the events that the bug has taken note of.
	marked map[hipc.Event]bool
	leaked atomic.Uint64
}

// registerBug adds a kind that only the emulator may run.
func registerBug(name, summary string, bug runtimeBug) *Kind {
	return register(&Kind{
		Name: name, Summary: summary, Runtime: true, EmulatorOnly: true,
		Start: func(p *Planter) {
			p.State = &shared{
				random: rand.New(rand.NewPCG(p.Seed, 0)),
				sizes:  map[hipc.Ptr]uint64{}, spare: map[spareKey]hipc.Ptr{}, marked: map[hipc.Event]bool{},
			}
		},
		Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
			b := &bugSite{Site: s, Thread: hipc.NewThread(next), shared: s.State.(*shared), next: next}
			return hipc.DoerFunc(func(c *hipc.Call) error { return b.do(bug, c) })
		},
	})
}

func (b *bugSite) do(bug runtimeBug, c *hipc.Call) error {
	if !bug(b, c) {
		b.pass(c)
	}
	switch c.Op {
	case hipc.OpCaptureBegin, hipc.OpCaptureEnd:
		b.capturing = c.Op == hipc.OpCaptureBegin && b.Err() == nil
	case hipc.OpSetDevice:
		b.device = c.Device
	default:
	}
	b.last = *c
	return b.TakeErr()
}

// pass makes the call as it stands.
func (b *bugSite) pass(c *hipc.Call) { b.Fail(b.next.Do(c)) }

// strike records that the bug has struck, and returns true.
func (b *bugSite) strike(c *hipc.Call, what string) bool {
	if !b.Fired() {
		b.FireAt(c, what)
	}
	return true
}

// order makes one stream wait for what is now on another.
func (b *bugSite) order(first, then hipc.Stream) {
	e := b.EventCreate(hipc.EventDisableTiming)
	b.EventRecord(e, first)
	b.StreamWait(then, e)
	b.EventDestroy(e)
}

// aside makes a call on a new stream, which follows the call's own stream or starts at once.
func (b *bugSite) aside(c *hipc.Call, follow bool) hipc.Stream {
	moved := *c
	moved.Stream = b.StreamCreate(hipc.StreamNonBlocking, 0)
	if follow {
		b.order(c.Stream, moved.Stream)
	}
	b.pass(&moved)
	return moved.Stream
}

var _ = onGPUsToo(registerBug("skip-wait", "Ignore event waits; on a GPU, only where none guards a free",
	func(b *bugSite, c *hipc.Call) bool {
		return c.Op == hipc.OpStreamWait && !b.capturing && (b.Emulated || b.SpareWaits) && b.strike(c, "ignored")
	}))

func onGPUsToo(k *Kind) *Kind {
	k.EmulatorOnly = false
	return k
}

var _ = registerBug("rare-skip-wait", "Ignore 1 event wait in 100", func(b *bugSite, c *hipc.Call) bool {
	b.Lock()
	defer b.Unlock()
	return c.Op == hipc.OpStreamWait && !b.capturing && b.random.IntN(100) == 0 && b.strike(c, "ignored")
})

var _ = registerBug("early-sync", "Return from a stream sync without waiting", func(b *bugSite, c *hipc.Call) bool {
	return c.Op == hipc.OpStreamSync && !b.StreamQuery(c.Stream) && b.strike(c, "returned early")
})

var _ = registerBug(
	"early-query",
	"Say that an event has been reached before it has",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op != hipc.OpEventQuery {
			return false
		}
		b.pass(c)
		if !c.Done {
			c.Done = b.strike(c, "said yes too soon")
		}
		return true
	},
)

var _ = registerBug(
	"stale-event",
	"Keep an event's earlier record when it is recorded again",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op != hipc.OpEventRecord {
			return false
		}
		b.Lock()
		defer b.Unlock()
		again := b.marked[c.Event] && !b.capturing
		b.marked[c.Event] = !b.capturing
		return again && b.strike(c, "ignored")
	},
)

var _ = registerBug(
	"null-unordered",
	"Let blocking streams and the null stream ignore each other",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op == hipc.OpStreamCreate && c.Flags == hipc.StreamBlocking && b.strike(c, "made non-blocking") {
			c.Flags = hipc.StreamNonBlocking
		}
		return false
	},
)

var _ = registerBug(
	"copy-overtakes",
	"Start a copy without waiting for the kernel before it",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op != hipc.OpCopyAsync || b.capturing || b.last.Op != hipc.OpLaunch || b.last.Stream != c.Stream {
			return false
		}
		side := b.aside(c, false)
		b.order(side, c.Stream)
		b.StreamDestroy(side)
		return b.strike(c, "started at once")
	},
)

var _ = registerBug(
	"loose-host-func",
	"Let a stream go on while its host function runs",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op != hipc.OpHostFunc || b.capturing {
			return false
		}
		b.StreamDestroy(b.aside(c, true))
		return b.strike(c, "does not hold up its stream")
	},
)

var _ = registerBug(
	"drop-edge",
	"Drop the edges that leave the first kernel of each graph",
	func(b *bugSite, c *hipc.Call) bool {
		switch {
		case c.Op == hipc.OpLaunch && b.capturing && b.branch == nil:
			b.branch = new(b.aside(c, true))
			return b.strike(c, "nothing in the graph waits for it")
		case c.Op == hipc.OpCaptureEnd && b.branch != nil:
			b.order(*b.branch, c.Stream)
			b.pass(c)
			b.StreamDestroy(*b.branch)
			b.branch = nil
			return true
		default:
			return false
		}
	},
)

type spareKey struct {
	device int
	bytes  uint64
}

var _ = registerBug(
	"pool-reuse",
	"Hand out freed pool memory before the free is reached",
	func(b *bugSite, c *hipc.Call) bool {
		b.Lock()
		defer b.Unlock()
		switch c.Op {
		case hipc.OpMallocAsync:
			key := spareKey{b.device, c.Bytes}
			c.Dst = b.spare[key]
			if c.Dst == 0 {
				b.pass(c)
			} else {
				b.strike(c, "reused memory that may be in flight")
			}
			delete(b.spare, key)
			b.sizes[c.Dst] = c.Bytes
			return true
		case hipc.OpFreeAsync:
			key := spareKey{b.device, b.sizes[c.Dst]}
			delete(b.sizes, c.Dst)
			if b.spare[key] != 0 {
				return false
			}
			b.spare[key] = c.Dst
			return true
		default:
			return false
		}
	},
)

var _ = registerBug(
	"lost-wakeup",
	"Never wake a thread that sleeps on a blocking-sync event",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op == hipc.OpEventCreate {
			b.pass(c)
		}
		b.Lock()
		if c.Op == hipc.OpEventCreate {
			b.marked[c.Event] = c.Flags&hipc.EventBlockingSync != 0
		}
		sleeps := c.Op == hipc.OpEventSync && b.marked[c.Event]
		b.Unlock()
		if sleeps && !b.EventQuery(c.Event) && b.Err() == nil && b.strike(c, "never woken") {
			hang()
		}
		return c.Op == hipc.OpEventCreate
	},
)

var _ = registerBug(
	"busy-destroy",
	"Abort on destroying a stream that still has work",
	func(b *bugSite, c *hipc.Call) bool {
		if c.Op == hipc.OpStreamDestroy && !b.StreamQuery(c.Stream) && b.Err() == nil && b.strike(c, "aborted") {
			C.abort()
		}
		return false
	},
)

var _ = registerBug("refuse-relaunch", "Refuse to launch a graph twice in a row", func(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpGraphLaunch || b.last.Op != c.Op || b.last.Exec != c.Exec {
		return false
	}
	b.Fail(&hipc.Error{Call: c.Op.String(), Code: hipc.CodeIllegalState, Text: "hipErrorIllegalState (planted)"})
	return b.strike(c, "refused")
})

var _ = registerBug(
	"leak-record",
	"Leak host memory at each event record, once a thread has made 50",
	func(b *bugSite, c *hipc.Call) bool {
		// The bounds keep the host from running out of memory.
		const spared, each, mostOfThread, most = 50, 256 << 10, 256, 2 << 30
		if c.Op != hipc.OpEventRecord {
			return false
		}
		b.records++
		if b.records > spared && b.records <= spared+mostOfThread && b.leaked.Add(each) <= most &&
			b.strike(c, "leaked") {
			p, err := hipc.MapHost(each)
			b.Fail(err)
			if err == nil {
				hipc.Fill(hipc.View[byte](p, each), 1)
			}
		}
		return false
	},
)
