package inject

import (
	"fmt"
	"strings"
	"sync"

	"hipstress/hipc"
)

// These bugs are in the calls that only stream programs make: one or more for each family.
var _ = register(
	runtimeKind("drop-node-edge", "Ignore an edge that is added between two nodes", ignoring(hipc.OpAddEdge)),
	runtimeKind("stale-update", "Ignore the update of a graph's instance", ignoring(hipc.OpGraphExecUpdate)),
	runtimeKind("disabled-node-runs", "Run nodes that have been turned off", ignoring(hipc.OpNodeSetEnabled)),
	runtimeKind("skip-wait-value", "Ignore waits for values", ignoring(hipc.OpWaitValue)),
	runtimeKind("skip-child", "Add an empty node in the place of a child graph", skipChild),
	runtimeKind("alias-graph-memory", "Copy out of a graph's own memory from the wrong place", aliasGraphMemory),
	runtimeKind("stale-mapping", "Give new memory to the second mapping of a handle", staleMapping),
	runtimeKind("early-ipc-event", "Take another process's event for reached", earlyIPCEvent),
	runtimeKind("loose-callback", "Let a stream go on while its callback runs", looseCallback),
	runtimeKind("ignore-pitch", "Read the rows of a 2D copy as if there were no gaps", ignorePitch),
	runtimeKind("short-batch", "Leave out the last copy of a batch", shortBatch),
	runtimeKind("round-copy", "Round the size of an asynchronous copy down to whole words", roundCopy),
	runtimeKind("refuse-null-free", "Refuse to free a null pointer on a stream", refuseNullFree),
	runtimeKind("drop-shared-launch", "Drop a launch that asks for dynamic shared memory", dropSharedLaunch),
	runtimeKind("refuse-stack", "Fail the launch of a kernel with a dynamic stack", refuseStack),
	runtimeKind("false-oom", "Say that a pool is out of memory for sizes under 100 bytes", falseOutOfMemory),
)

func ignoring(op hipc.Op) runtimeBug {
	return func(b *bugSite, c *hipc.Call) bool {
		if c.Op == op {
			b.announce(c, "ignored")
		}
		return c.Op == op
	}
}

func (b *bugSite) refuse(c *hipc.Call, code hipc.Code) bool {
	b.announce(c, "refused")
	b.Fail(&hipc.Error{Call: c.Op.String(), Code: code, Text: "planted"})
	return true
}

// noted reports whether the bug has taken note of a handle or an address, and takes note of it if asked to.
func (b *bugSite) noted(handle uint64, note bool) bool {
	b.Lock()
	defer b.Unlock()
	_, known := b.sizes[handle]
	if note {
		b.sizes[handle] = 0
	}
	return known
}

func skipChild(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpAddChildNode {
		return false
	}
	b.announce(c, "added as an empty node")
	c.Node = b.AddEmptyNode(hipc.Position{Graph: c.Graph, After: c.After})
	return true
}

func aliasGraphMemory(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpAddMallocNode {
		b.pass(c)
		b.noted(c.Dst, true)
		return true
	}
	if c.Op == hipc.OpAddCopyNode && c.Bytes > 1 && b.noted(c.Src, false) {
		b.announce(c, "read from one byte further on")
		c.Src++
		c.Bytes--
	}
	return false
}

func staleMapping(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpMemMap || !b.noted(uint64(c.Physical), true) {
		return false
	}
	b.announce(c, "mapped new memory")
	fresh := b.MemCreate(b.device, c.Bytes, 0)
	b.MemMap(c.Dst, c.Bytes, fresh)
	b.MemRelease(fresh)
	return true
}

func earlyIPCEvent(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpIPCEventOpen {
		b.pass(c)
		b.noted(uint64(c.Event), true)
		return true
	}
	waits := c.Op == hipc.OpStreamWait || c.Op == hipc.OpEventSync || c.Op == hipc.OpEventQuery
	if !waits || !b.noted(uint64(c.Event), false) {
		return false
	}
	b.announce(c, "did not wait")
	c.Done = true
	return true
}

func looseCallback(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpStreamCallback {
		return false
	}
	b.announce(c, "does not hold up its stream")
	b.StreamDestroy(b.onNewStream(c, true))
	return true
}

func ignorePitch(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpCopy2D && c.Rows.Count > 1 && c.Rows.SrcPitch > c.Bytes {
		b.announce(c, "ignored the source's pitch")
		c.Rows.SrcPitch = c.Bytes
	}
	return false
}

func shortBatch(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpCopyBatch && c.Rows.Count > 1 {
		b.announce(c, "left out the last copy")
		c.Rows.Count--
	}
	return false
}

func roundCopy(b *bugSite, c *hipc.Call) bool {
	if c.Op == hipc.OpCopyAsync && c.Bytes%4 != 0 {
		b.announce(c, "left out the last bytes")
		c.Bytes -= c.Bytes % 4
	}
	return false
}

func refuseNullFree(b *bugSite, c *hipc.Call) bool {
	return c.Op == hipc.OpFreeAsync && c.Dst == 0 && b.refuse(c, hipc.CodeInvalidValue)
}

func dropSharedLaunch(b *bugSite, c *hipc.Call) bool {
	if c.Op != hipc.OpLaunch || c.SharedBytes == 0 {
		return false
	}
	b.announce(c, "dropped")
	return true
}

func refuseStack(b *bugSite, c *hipc.Call) bool {
	return c.Op == hipc.OpLaunch && c.Kernel.Name == "recurse" && b.refuse(c, hipc.CodeLaunchFailure)
}

func falseOutOfMemory(b *bugSite, c *hipc.Call) bool {
	return c.Op == hipc.OpMallocAsync && c.Bytes < 100 && b.refuse(c, hipc.CodeOutOfMemory)
}

// combine returns a kind that plants several runtime bugs at once, each with a state of its own.
func combine(names []string) (*Kind, error) {
	all := &Kind{Name: strings.Join(names, ","), Runtime: true}
	var parts []*Kind
	for _, name := range names {
		part, err := Find(name)
		if err != nil {
			return nil, err
		}
		if !part.Runtime {
			return nil, fmt.Errorf("%s strikes once, so it cannot be planted together with another", name)
		}
		all.EmulatorOnly = all.EmulatorOnly || part.EmulatorOnly
		parts = append(parts, part)
	}
	all.Start = func(whole *Planter) {
		// The back end is known only by the time of the first Wrap.
		whole.State = sync.OnceValue(func() (planters []*Planter) {
			for _, part := range parts {
				p := &Planter{
					Seed:     whole.Seed,
					Emulated: whole.Emulated,
					Announce: func(detail string) { whole.Fire(detail) },
				}
				part.Start(p)
				planters = append(planters, p)
			}
			return planters
		})
	}
	all.Wrap = func(site *Site, next hipc.Doer) hipc.Doer {
		for i, p := range site.State.(func() []*Planter)() {
			own := *site
			own.Planter = p
			next = parts[i].Wrap(&own, next)
		}
		return next
	}
	return all, nil
}
