// Package generate makes random programs that are valid by construction.
//
// A program passes ranges of memory from stream to stream and thread to thread. Each hand-over uses one
// ordering and no more, and its producer is often slow, so a runtime that misses the ordering shows it
// as wrong data. Each program uses a random subset of the features, so that rare ones are dense somewhere.
package generate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"hipstress/stress/program"
)

// Options describes the programs to make and the system that is to run them.
type Options struct {
	// Ops is roughly the mean number of operations.
	Ops     int
	Devices int
	// Delay is the typical time for which a slow producer holds back.
	Delay time.Duration
	// MaxBytes bounds the size of a range.
	MaxBytes uint64
	// Pools and Peers say whether the system has stream-ordered allocation and peer access.
	Pools, Peers bool
	// Virtual, Values and Batches say whether it has virtual memory, waits for values, and batches of copies.
	Virtual, Values, Batches bool
	// TwoProcesses makes programs for two processes that share memory and events, and no others.
	TwoProcesses bool
	// NoNullAsyncFree frees no null pointer on a stream.
	NoNullAsyncFree bool
	// NoDisabledMemsets turns off no memset node.
	NoDisabledMemsets bool
	// ExplicitUploads is the size up to which an asynchronous copy from pinned memory follows its producer by
	// more than the null stream's rule.
	ExplicitUploads uint64
	// AwaitGraphs waits for a graph's launches to end before it destroys the instance.
	AwaitGraphs bool
	// DropSpoiled uses no stream again whose capture has failed.
	DropSpoiled bool
	// Tidy makes programs that free memory only after waiting for the whole device.
	Tidy bool
}

// Program returns the program with that number in the sequence of a seed.
func Program(seed, number uint64, o Options) *program.Program {
	g := &generator{Options: o, rand: rand.New(rand.NewPCG(seed, number)), counts: map[string]int{}}
	g.choose()
	p := &program.Program{}
	switch {
	case o.TwoProcesses:
		g.twoProcesses()
		p.Roles = []string{"a", "b"}
	case g.soaking:
		g.soak()
		p.Rounds = soakRounds
	default:
		g.setup()
		g.actions(1 + o.Ops/4 + g.rand.IntN(o.Ops))
		g.finish()
	}
	for _, t := range append([]*thread{g.first}, g.threads...) {
		if t != nil && len(t.ops) > 0 {
			p.Threads = append(p.Threads, program.Thread{Name: t.name, Copies: 1, Ops: t.ops})
		}
	}
	if o.TwoProcesses {
		p.Threads[1].Process = 1
	}
	p.Number(1)
	return p
}

type generator struct {
	Options
	features
	rand *rand.Rand
	// counts numbers the names that have each prefix.
	counts  map[string]int
	emitted int

	// first is the setup thread.
	first   *thread
	threads []*thread
	// shared holds the streams that every thread may use, and pools the pool of each device, if any.
	shared []*stream
	pools  map[int]string
	views  []*view
	// last is the view that was used last.
	last *view
	// capture is set while a graph is being captured, and looping inside a repeat.
	capture *capture
	looping bool
}

// features are what one program may use.
type features struct {
	devices, maxStreams, maxViews                                             int
	bytes                                                                     uint64
	null, perThread, pool, host, pageable, hostFuncs, graphs, ranges, polling bool
	priorities, churn, loops, flags, modules, errors, deviceSyncs, soaking    bool
	nodes, virtual, values, rows, shapes, nulls, signals                      bool
	// odd is set if sizes and offsets need not be whole words.
	odd bool
	// copying is set if most data moves between host and device, as it does in most reported bugs.
	copying bool
	// alone is set if the program has one thread.
	alone bool
}

type thread struct {
	name    string
	ops     []program.Op
	device  int
	streams []*stream
	events  []*event
}

type stream struct {
	name     string
	device   int
	blocking bool
	// owner is nil for a stream that threads share.
	owner *thread
}

func (s *stream) null() bool    { return s.name == program.NullStream }
func (s *stream) created() bool { return program.Ref{Name: s.name}.Named() }

type event struct {
	name   string
	device int
}

func (g *generator) oneIn(n int) bool { return g.rand.IntN(n) == 0 }

func pick[T any](g *generator, from ...T) T { return from[g.rand.IntN(len(from))] }

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func (g *generator) name(prefix string) string {
	g.counts[prefix]++
	return prefix + strconv.Itoa(g.counts[prefix])
}

func (g *generator) choose() {
	g.features = features{
		devices:    1,
		maxStreams: pick(g, 2, 2, 3, 4, 9),
		maxViews:   2 + g.rand.IntN(6),
		bytes:      min(pick[uint64](g, 4, 64, 1000, 4<<10, 4<<10, 20<<10, 68<<10, 1<<20), g.MaxBytes),
		null:       g.oneIn(2),
		perThread:  g.oneIn(4),
		pool:       g.Pools && !g.Tidy && g.oneIn(3),
		host:       !g.oneIn(3),
		pageable:   g.oneIn(3),
		hostFuncs:  g.oneIn(4),
		graphs:     g.oneIn(4),
		ranges:     g.oneIn(3),
		polling:    g.oneIn(3),
		priorities: g.oneIn(3),
		churn:      g.oneIn(3),
		loops:      !g.Tidy && g.oneIn(6),
		flags:      g.oneIn(8),
		modules:    !g.Tidy && g.oneIn(40),
		soaking:    !g.Tidy && g.oneIn(100),
		copying:    g.oneIn(4),
		nodes:      g.oneIn(5),
		virtual:    g.Virtual && g.oneIn(24),
		values:     g.Values && g.oneIn(6),
		rows:       g.oneIn(4),
		shapes:     g.oneIn(4),
		nulls:      g.oneIn(8),
		signals:    g.oneIn(2),
		odd:        g.oneIn(6),
	}
	if g.odd {
		g.bytes = min(pick[uint64](g, 1, 3, 7, 10, 1001, 4099), g.MaxBytes)
	}
	threads := pick(g, 1, 1, 2, 2, 3, 4)
	if g.soaking {
		threads = 1
		g.bytes = min(g.bytes, 4<<10)
		g.modules = false
		g.virtual = false
	} else if g.Devices > 1 && g.oneIn(3) {
		g.devices = 2 + g.rand.IntN(g.Devices-1)
	}
	// A wait for the whole device must not overlap another thread's capture.
	g.deviceSyncs = g.oneIn(3) && (threads == 1 || !g.graphs)
	g.alone = threads == 1
	g.errors = g.alone && g.graphs && g.oneIn(4)
	for range threads {
		t := &thread{name: g.name("t")}
		for device := 0; g.perThread && device < g.devices; device++ {
			own := &stream{name: program.PerThreadStream, device: device, blocking: true, owner: t}
			t.streams = append(t.streams, own)
		}
		g.threads = append(g.threads, t)
	}
	for device := 0; g.null && device < g.devices; device++ {
		g.shared = append(g.shared, &stream{name: program.NullStream, device: device})
	}
}

// emit appends an operation to a thread. The result is valid until the thread's next one.
func (g *generator) emit(t *thread, kind program.Kind, operands ...program.Operand) *program.Op {
	g.emitted++
	t.ops = append(t.ops, program.NewOp(kind, operands...))
	return &t.ops[len(t.ops)-1]
}

func (s *stream) ref() program.Operand { return program.Stream.Named(s.name) }
func (e *event) ref() program.Operand  { return program.Event.Named(e.name) }

// on makes a device the thread's current one.
func (g *generator) on(t *thread, device int) *thread {
	if t.device != device {
		g.emit(t, program.SetDevice).Number = device
		t.device = device
	}
	return t
}

func (g *generator) setup() {
	g.first = &thread{name: program.SetupThread}
	g.pools = map[int]string{}
	for device := range g.devices {
		for n := g.rand.IntN(3); n > 0 && len(g.threads) > 1; n-- {
			g.shared = append(g.shared, g.createStream(g.first, device, g.oneIn(2)))
			g.shared[len(g.shared)-1].owner = nil
		}
		if g.pool && g.oneIn(4) {
			g.pools[device] = g.name("p")
			g.emit(g.on(g.first, device), program.PoolCreate, program.Pool.Named(g.pools[device]))
		}
		if g.pool && g.oneIn(2) {
			op := g.emit(g.on(g.first, device), program.PoolThreshold, program.Pool.Named(g.pools[device]))
			op.Bytes = pick[uint64](g, 0, 64<<20, 64<<20)
		}
		if g.Peers && g.devices > 1 && g.oneIn(2) {
			g.emit(g.on(g.first, device), program.EnablePeer).Number = (device + 1) % g.devices
		}
	}
}

// finish checks and frees what is left, and waits for every device.
func (g *generator) finish() {
	main := g.threads[0]
	for _, v := range slices.Clone(g.views) {
		g.verify(v)
	}
	if !g.Tidy {
		g.retireAll()
	}
	for _, t := range g.threads {
		g.dismantle(t)
	}
	if len(g.threads) > 1 {
		g.meet(g.threads...)
	}
	for _, s := range where(g.shared, (*stream).created) {
		g.emit(main, program.StreamDestroy, s.ref())
	}
	for device := range g.devices {
		g.emit(g.on(main, device), program.DeviceSync)
		if g.pools[device] != "" {
			g.emit(main, program.PoolDestroy, program.Pool.Named(g.pools[device]))
		}
	}
	for _, v := range g.views {
		v.thread = main
		v.stream = nil
	}
	g.retireAll()
}

// dismantle destroys a thread's own streams and events, whatever work they still have.
func (g *generator) dismantle(t *thread) {
	for _, s := range where(t.streams, (*stream).created) {
		g.emit(t, program.StreamDestroy, s.ref())
	}
	for _, e := range t.events {
		g.emit(t, program.EventDestroy, e.ref())
	}
}

// loopBody returns operations that a thread can repeat, since they leave nothing behind.
func (g *generator) loopBody(t *thread, ops int) []program.Op {
	outer := *t
	threads := g.threads
	views := g.views
	last := g.last
	t.ops = nil
	t.events = nil
	t.streams = where(t.streams, func(s *stream) bool { return !s.created() })
	g.threads = []*thread{t}
	g.views = nil
	g.last = nil
	g.looping = true

	g.actions(ops)
	g.retireAll()
	g.dismantle(t)
	body := g.on(t, outer.device).ops

	*t = outer
	g.threads = threads
	g.views = views
	g.last = last
	g.looping = false
	return body
}

func (g *generator) repeat(t *thread, count int, body []program.Op) {
	op := g.emit(t, program.Repeat)
	op.Number = count
	op.Body = slices.Clone(body)
}

// Growth counts only if every round shows it, which leaves out a runtime's one-time reservations.
const soakRounds = 3

// soak makes a program that looks for leaks.
func (g *generator) soak() {
	const warmUp, measured, hostBound, deviceBound = 4, 100, 8 << 20, 64 << 20
	t := g.threads[0]
	g.Delay = 0
	body := g.loopBody(t, 10)
	// Waiting each time keeps the queues, which take memory too, short.
	body = append(body, program.Op{Kind: program.DeviceSync})
	g.repeat(t, warmUp, body)
	g.emit(t, program.MemoryMark)
	g.emit(t, program.MemoryMark).Flags = program.OfDevice
	g.repeat(t, measured, body)
	g.emit(t, program.MemoryCheck).Bytes = hostBound
	op := g.emit(t, program.MemoryCheck)
	op.Flags = program.OfDevice
	op.Bytes = deviceBound
}
