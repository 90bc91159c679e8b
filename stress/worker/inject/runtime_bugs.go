package inject

// #include <stdlib.h>
import "C"

import "hipstress/hipc"

var _ = register(
	onGPUsToo(runtimeKind("skip-wait", "Ignore event waits; on a GPU, only where none guards a free", skipWait)),
	runtimeKind("rare-skip-wait", "Ignore 1 event wait in 100", rareSkipWait),
	runtimeKind("early-sync", "Return from a stream sync without waiting", earlySync),
	runtimeKind("early-query", "Say that an event has been reached before it has", earlyQuery),
	runtimeKind("stale-event", "Keep an event's earlier record when it is recorded again", staleEvent),
	runtimeKind("null-unordered", "Let blocking streams and the null stream ignore each other", nullUnordered),
	runtimeKind("copy-overtakes", "Start a copy without waiting for the kernel before it", copyOvertakes),
	runtimeKind("loose-host-func", "Let a stream go on while its host function runs", looseHostFunc),
	runtimeKind("drop-edge", "Drop the edges that leave the first kernel of each graph", dropEdge),
	runtimeKind("pool-reuse", "Hand out freed pool memory before the free is reached", poolReuse),
	runtimeKind("lost-wakeup", "Never wake a thread that sleeps on a blocking-sync event", lostWakeup),
	runtimeKind("busy-destroy", "Abort on destroying a stream that still has work", busyDestroy),
	runtimeKind("refuse-relaunch", "Refuse to launch a graph twice in a row", refuseRelaunch),
	runtimeKind("leak-record", "Leak host memory at each event record, once a thread has made 50", leakRecord),
)

func skipWait(b *bugSite, c *hipc.Call) bool {
	safe := b.Emulated || b.SpareWaits
	if c.Op != hipc.OpStreamWait || b.capturing || !safe {
		return false
	}
	b.announce(c, "ignored")
	return true
}

func rareSkipWait(b *bugSite, c *hipc.Call) bool {
	b.Lock()
	defer b.Unlock()
	if c.Op != hipc.OpStreamWait || b.capturing || b.random.IntN(100) != 0 {
		return false
	}
	b.announce(c, "ignored")
	return true
}

func earlySync(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpStreamSync || b.StreamQuery(c.Stream) {
		return false
	}
	b.announce(c, "returned early")
	return true
}

func earlyQuery(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpEventQuery {
		return false
	}
	b.pass(c)
	if !c.Done {
		b.announce(c, "said yes too soon")
		c.Done = true
	}
	return true
}

func staleEvent(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpEventRecord {
		return false
	}
	b.Lock()
	defer b.Unlock()
	recordedBefore := b.marked[c.Event] && !b.capturing
	b.marked[c.Event] = !b.capturing
	if recordedBefore {
		b.announce(c, "ignored")
	}
	return recordedBefore
}

func nullUnordered(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpStreamCreate && c.Flags == hipc.StreamBlocking {
		b.announce(c, "made non-blocking")
		c.Flags = hipc.StreamNonBlocking
	}
	return false
}

func copyOvertakes(b *bugSite, c *hipc.Call) bool {
	afterKernel := b.last.Op == hipc.OpLaunch && b.last.Stream == c.Stream
	if c.Op != hipc.OpCopyAsync || b.capturing || !afterKernel {
		return false
	}
	side := b.onNewStream(c, false)
	b.order(side, c.Stream)
	b.StreamDestroy(side)
	b.announce(c, "started at once")
	return true
}

func looseHostFunc(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpHostFunc || b.capturing {
		return false
	}
	b.StreamDestroy(b.onNewStream(c, true))
	b.announce(c, "does not hold up its stream")
	return true
}

func dropEdge(b *bugSite, c *hipc.Call) bool {
	switch {
	case c.Op == hipc.OpLaunch && b.capturing && b.branch == nil:
		b.branch = new(b.onNewStream(c, true))
		b.announce(c, "nothing in the graph waits for it")
		return true
	case c.Op == hipc.OpCaptureEnd && b.branch != nil:
		b.order(*b.branch, c.Stream)
		b.pass(c)
		b.StreamDestroy(*b.branch)
		b.branch = nil
		return true
	default:
		return false
	}
}

// poolReuse keeps one freed allocation of each size back, and gives it to the next call that asks for that size.
func poolReuse(b *bugSite, c *hipc.Call) bool {
	b.Lock()
	defer b.Unlock()
	if c.Op == hipc.OpMallocAsync {
		key := allocation{device: b.device, bytes: c.Bytes}
		c.Dst = b.keptBack[key]
		if c.Dst == 0 {
			b.pass(c)
		} else {
			b.announce(c, "reused memory that may be in flight")
		}
		delete(b.keptBack, key)
		b.sizes[c.Dst] = c.Bytes
		return true
	}
	if c.Op != hipc.OpFreeAsync {
		return false
	}
	key := allocation{device: b.device, bytes: b.sizes[c.Dst]}
	delete(b.sizes, c.Dst)
	if b.keptBack[key] != 0 {
		return false
	}
	b.keptBack[key] = c.Dst
	return true
}

func lostWakeup(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpEventCreate {
		b.pass(c)
		b.Lock()
		defer b.Unlock()
		b.marked[c.Event] = c.Flags&hipc.EventBlockingSync != 0
		return true
	}
	b.Lock()
	sleeps := c.Op == hipc.OpEventSync && b.marked[c.Event]
	b.Unlock()
	if sleeps && !b.EventQuery(c.Event) && b.Err() == nil {
		b.announce(c, "never woken")
		hang()
	}
	return false
}

func busyDestroy(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpStreamDestroy && !b.StreamQuery(c.Stream) && b.Err() == nil {
		b.announce(c, "aborted")
		C.abort()
	}
	return false
}

func refuseRelaunch(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpGraphLaunch || b.last.Op != c.Op || b.last.Exec != c.Exec {
		return false
	}
	b.Fail(&hipc.Error{Call: c.Op.String(), Code: hipc.CodeIllegalState, Text: "hipErrorIllegalState (planted)"})
	b.announce(c, "refused")
	return true
}

func leakRecord(b *bugSite, c *hipc.Call) bool {
	const (
		soundRecords = 50
		leakBytes    = 256 << 10
		// These two bounds keep the host from running out of memory.
		mostLeaksOfThread = 256
		mostBytes         = 2 << 30
	)
	if c.Op != hipc.OpEventRecord {
		return false
	}
	b.records++
	if b.records <= soundRecords || b.records > soundRecords+mostLeaksOfThread || b.leaked.Add(leakBytes) > mostBytes {
		return false
	}
	b.announce(c, "leaked")
	p, err := hipc.MapHost(leakBytes)
	b.Fail(err)
	if err == nil {
		hipc.Fill(hipc.View[byte](p, leakBytes), 1)
	}
	return false
}
