package watch

import (
	"slices"
	"time"

	"hipstress/hipc"
)

// Doer wraps one thread's calls. It keeps the thread's slot current, and times each call.
type Doer struct {
	next    hipc.Doer
	slot    *Slot
	latency *Latencies
	samples []Bucket
	// streams is indexed by the number that reports give a stream: the lowest that was free at its creation.
	streams []queue
	index   map[hipc.Stream]int
	recent  int
	storm   storm
	// shared shows the supervisor the work that is pending on each stream, and stormWork is the entry of the
	// stream that had the last launch.
	shared    *Streams
	stormWork *streamWork
}

// queue is what a thread knows of the work that it has put on a stream.
type queue struct {
	handle hipc.Stream
	live   bool
	// since is when the oldest unfinished work was queued, or 0 if there is none.
	since  time.Duration
	kernel string
	// work is the board's entry for the stream, for as long as that has this key and generation.
	work       *streamWork
	key        streamKey
	generation uint32
}

// Wrap returns a wrapper of next. Call Flush when the thread is done.
func Wrap(next hipc.Doer, slot *Slot, latency *Latencies, shared *Streams) *Doer {
	slot.cold.Store(true)
	return &Doer{
		next:    next,
		slot:    slot,
		latency: latency,
		shared:  shared,
		samples: make([]Bucket, 0, 256),
		index:   map[hipc.Stream]int{},
	}
}

// Do passes a call on.
func (d *Doer) Do(c *hipc.Call) error {
	s := &d.storm
	if s.untimed >= s.maxUntimed || !s.continues(c, d.slot) {
		return d.timed(c)
	}
	s.untimed++
	s.beat += beatTick // A launch takes at least this long.
	d.slot.set(s.beat | uint64(hipc.OpLaunch))
	err := d.next.Do(c)
	d.slot.set(s.beat)
	if err == nil && d.stormWork != nil && !d.stormWork.capturing {
		d.stormWork.queued++
	}
	return err
}

func (d *Doer) timed(c *hipc.Call) error {
	op := c.Op
	if op.Effect() == 0 {
		return &hipc.UnknownOpError{Op: op, Where: "the watchdog"}
	}
	stream := -1
	if op.OnStream() {
		stream = d.find(c.Stream)
	}
	if op.Effect() == hipc.SyncsStream {
		d.slot.awaited.set(d.streams[stream].kernel)
	}
	var work *streamWork
	var queuedBefore uint64
	if stream >= 0 {
		work = d.workOf(stream)
		queuedBefore = work.queued
	}
	start := now()
	continues := d.storm.continues(c, d.slot)
	d.samples = d.storm.settle(d.samples, start, d.slot)
	d.slot.publish(Activity(op), stream, start)
	err := d.next.Do(c)
	end := now()
	if d.slot.cold.Load() {
		d.slot.cold.Store(false)
	}
	if err == nil {
		d.follow(c, stream, start)
		d.showPending(c, work, queuedBefore)
	}
	d.slot.publish(Computing, stream, end)
	d.storm.note(c, continues, start, end, d.slot)

	d.samples = append(d.samples, Bucket{op, end - start, 1})
	if len(d.samples) > cap(d.samples)-3 || end-start > 10*time.Millisecond {
		d.Flush()
	}
	return err
}

// Flush hands over the latencies that the thread has measured.
func (d *Doer) Flush() {
	d.latency.Merge(d.storm.settle(d.samples, now(), d.slot))
	d.samples = d.samples[:0]
}

// find returns a stream's number, and gives one to a stream that another thread created.
func (d *Doer) find(handle hipc.Stream) int {
	if d.recent < len(d.streams) && d.streams[d.recent].handle == handle && d.streams[d.recent].live {
		return d.recent
	}
	i, known := d.index[handle]
	if !known {
		i = slices.IndexFunc(d.streams, func(q queue) bool { return !q.live })
		if i < 0 {
			i = len(d.streams)
			d.streams = append(d.streams, queue{})
		}
		d.index[handle] = i
		d.streams[i] = queue{handle: handle, live: true}
	}
	d.recent = i
	return i
}

// follow tracks what is pending after a call that succeeded.
func (d *Doer) follow(c *hipc.Call, stream int, start time.Duration) {
	switch c.Op.Effect() {
	case hipc.QueuesWork:
		q := &d.streams[stream]
		if c.Op == hipc.OpLaunch {
			q.kernel = c.Kernel.Name
		}
		if q.since == 0 {
			q.since = start
			if d.slot.oldest.Load() == 0 {
				d.slot.oldest.Store(int64(start))
			}
		}
	case hipc.SyncsStream:
		d.finish(d.streams[stream : stream+1])
	case hipc.QueriesStream:
		if c.Done {
			d.finish(d.streams[stream : stream+1])
		}
	case hipc.SyncsDevice:
		d.finish(d.streams)
	case hipc.CreatesStream:
		d.workOf(d.find(c.Stream))
	case hipc.DestroysStream:
		d.streams[stream].kernel = ""
		d.finish(d.streams[stream : stream+1])
		d.streams[stream].live = false
		delete(d.index, c.Stream)
	case hipc.SelectsDevice:
		d.slot.device.Store(int32(c.Device))
	case hipc.NoEffect, hipc.LoadsCode:
	}
}

// finish marks the work of those streams as done, and publishes when the oldest of the rest was queued.
func (d *Doer) finish(done []queue) {
	for i := range done {
		if q := &done[i]; q.kernel != "" {
			d.slot.finished.set(q.kernel)
		}
		done[i].since = 0
		done[i].kernel = ""
	}
	var oldest time.Duration
	for i := range d.streams {
		if since := d.streams[i].since; since != 0 && (oldest == 0 || since < oldest) {
			oldest = since
		}
	}
	d.slot.oldest.Store(int64(oldest))
}

// workOf returns the board's entry for the stream that has a number on this thread.
func (d *Doer) workOf(stream int) *streamWork {
	q := &d.streams[stream]
	key := keyOf(q.handle, d.slot)
	if q.work == nil || q.key != key || q.work.generation != q.generation {
		q.work = d.shared.entry(key, d.slot, stream)
		q.key = key
		q.generation = q.work.generation
	}
	return q.work
}

// showPending brings the board up to date after a call that succeeded. Work is the entry of the call's stream, if
// it has one, and queuedBefore the count that it had as the call began.
func (d *Doer) showPending(c *hipc.Call, work *streamWork, queuedBefore uint64) {
	if c.Op == hipc.OpCaptureBegin || c.Op == hipc.OpCaptureEnd {
		work.capturing = c.Op == hipc.OpCaptureBegin
	}
	switch c.Op.Effect() {
	case hipc.QueuesWork:
		work.add(c)
		d.stormWork = work
	case hipc.SyncsStream:
		work.finishUpTo(queuedBefore)
	case hipc.QueriesStream:
		if c.Done {
			work.finishUpTo(queuedBefore)
		}
	case hipc.SyncsDevice:
		d.shared.finishDevice(d.slot.device.Load())
	case hipc.DestroysStream:
		d.shared.forget(keyOf(c.Stream, d.slot))
	case hipc.NoEffect, hipc.LoadsCode, hipc.CreatesStream, hipc.SelectsDevice:
	}
}
