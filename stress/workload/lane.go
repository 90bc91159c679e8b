package workload

import (
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
	"hipstress/kernels/target"
	"hipstress/stress/report"
)

// Host is what a lane needs of the runner.
type Host interface {
	// Kernel finds a kernel for the thread's current device, and loads its module if need be.
	Kernel(t *hipc.Thread, device *hipc.Device, module, name string) *hipc.Kernel
	// Fault records a fault. The runner adds the phase, and the lane its own place.
	Fault(f report.Fault)
	// Warn and Note add a line to the report, once however often they are called with it.
	Warn(text string)
	// Shortfall is a warning that breaks a rule, whose level the user can set.
	Shortfall(rule *report.Rule, text string)
	Note(text string)
	// Print writes a line to the run's standard output.
	Print(line string)
	// Pace is for use between the pieces of a long iteration. It publishes the lane's tally, blocks while
	// the load is to be off, and returns false when the iteration should end early.
	Pace() bool
	// Spawn runs f on a new OS thread that has the lane's device, and returns that thread's error.
	Spawn(f func(*hipc.Thread)) error
}

// Lane is one workload's place on one thread. Only that thread uses it.
//
// Its runtime calls have a sticky error, so a workload need not check them; it stops with Fail for
// reasons of its own. An error of the runtime's is a fault, unless it means a lack of memory or of a
// feature. Any other error means that the run could not test.
type Lane struct {
	*hipc.Thread
	*Setup
	Host
	Workload *Workload
	Shared   Shared
	Device   hipc.Device
	Target   target.Target
	// Arena, if set, is shared with the other lanes of the thread.
	Arena *Arena
	// Stream is the null stream for a [PerThread] workload.
	Stream hipc.Stream
	// ThreadIndex and StreamIndex place faults. A workload with streams of its own may change the second.
	ThreadIndex, StreamIndex int
	// Origin is what the lane's data derives from, together with the seed.
	Origin
	// Tally holds what the lane has done since the runner last collected it.
	Tally Tally

	deferred []func()
	// finally is set by [Lane.Finally].
	finally func()
	// lastWait is how long [Lane.SyncAsleep] took, and wakeUp the event on which it sleeps.
	lastWait time.Duration
	wakeUp   hipc.Event
	// digester is nil until [Lane.DeviceHolds] needs it.
	digester *Digester
	// peer is set by [Lane.UsePeer].
	peer *int
}

// Origin identifies one iteration on one lane.
type Origin struct {
	// Index runs from 0 to [Setup.Lanes], over all devices.
	Index     int
	Iteration uint64
}

// NewLane returns a lane whose calls go to d. The caller fills in its place.
func NewLane(w *Workload, s *Setup, device hipc.Device, d hipc.Doer) *Lane {
	l := &Lane{Workload: w, Setup: s, Device: device}
	l.Thread = hipc.NewThread(hipc.DoerFunc(func(c *hipc.Call) error {
		if c.Op == hipc.OpLaunch {
			l.Tally.Launches++
		}
		if c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync {
			l.Tally.BytesCopied += c.Bytes
		}
		return d.Do(c)
	}))
	var err error
	l.Target, err = target.For(device.Arch)
	l.Fail(err)
	for i, name := range w.Cases {
		l.Tally.Cases = append(l.Tally.Cases, report.Case{Name: name, Mode: report.Native})
		if l.Emulated() {
			l.Portable(i, report.EmulatedCase)
		}
	}
	return l
}

// Emulated reports whether the device is the emulator.
func (l *Lane) Emulated() bool { return l.Target == target.Host }

// CacheBytes is the size of the device's last cache, which data must outgrow to reach its memory.
func (l *Lane) CacheBytes() uint64 {
	const instinctCache = 256 << 20 // This is for a container that does not show the driver's list of caches.
	cache := max(l.Device.L2Bytes, sysfs.InfinityCache(l.Device.PCI))
	if l.Device.Arch == "gfx942" || l.Device.Arch == "gfx950" {
		return max(cache, instinctCache)
	}
	return cache
}

// Load finds a kernel in a module.
func (l *Lane) Load(module, name string) *hipc.Kernel {
	return l.Kernel(l.Thread, &l.Device, module, name)
}

// Run launches a kernel on the lane's stream.
func (l *Lane) Run(k *hipc.Kernel, g hipc.Geometry, args ...uint64) {
	l.Launch(k, g, l.Stream, args...)
}

// Upload copies from the host on the lane's stream.
func (l *Lane) Upload(dst, src hipc.Ptr, bytes uint64) {
	l.CopyAsync(dst, src, bytes, hipc.HostToDevice, l.Stream)
}

// Download copies to the host on the lane's stream.
func (l *Lane) Download(dst, src hipc.Ptr, bytes uint64) {
	l.CopyAsync(dst, src, bytes, hipc.DeviceToHost, l.Stream)
}

// Sync waits for the lane's stream, and reports whether the lane is still sound.
func (l *Lane) Sync() bool {
	l.StreamSync(l.Stream)
	return l.Err() == nil
}

// SyncAsleep is [Lane.Sync] for a wait that may be long. A runtime keeps a core busy while it waits for a stream, so
// the thread sleeps on an event if the last wait was much longer than waking up takes.
func (l *Lane) SyncAsleep() bool {
	const worthSleeping = 300 * time.Microsecond
	if l.Emulated() {
		return l.Sync() // The emulator's own waits sleep.
	}
	start := time.Now()
	if l.lastWait > worthSleeping {
		if l.wakeUp == 0 {
			l.wakeUp = l.NewEvent(hipc.EventBlockingSync | hipc.EventDisableTiming)
		}
		l.EventRecord(l.wakeUp, l.Stream)
		l.EventSync(l.wakeUp)
	}
	sound := l.Sync()
	// A stream that was ready at once says little, as the thread may just have waited for another.
	l.lastWait = max(time.Since(start), l.lastWait/2)
	return sound
}

// Defer adds a step to the lane's teardown, unless the lane has failed. Steps run in reverse, after the
// lane's stream has drained.
func (l *Lane) Defer(step func()) {
	if l.Err() == nil {
		l.deferred = append(l.deferred, step)
	}
}

// Close tears the lane down. If its stream cannot be drained, what it may still use is left allocated.
func (l *Lane) Close() {
	if l.finally != nil {
		l.finally()
	}
	if l.Workload.Scope != PerThread && !l.Sync() {
		return
	}
	for _, step := range slices.Backward(l.deferred) {
		step()
	}
}

// Key returns a number that depends on the seed, an origin and a salt, to derive data from.
func (s *Setup) Key(o Origin, salt uint64) uint64 {
	return Mix64(Mix64(Mix64(Mix64(s.Seed)+uint64(o.Index))+o.Iteration) + salt)
}

// Mix64 is a bijection that scatters nearby numbers: one step of the SplitMix64 generator.
func Mix64(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
