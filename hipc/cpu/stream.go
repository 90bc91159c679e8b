package cpu

import (
	"cmp"
	"sync/atomic"
	"time"

	"hipstress/hipc"
)

// A task is one operation on a stream.
type task struct {
	run func() error // Nil for a marker.
	// after holds tasks of other streams that must end first.
	after []*task
	next  *task
	done  chan struct{}
	ended time.Time
}

func (t *task) finished() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// A stream has a goroutine for as long as it has tasks.
type stream struct {
	device *device
	// blocking streams take turns with the null stream.
	blocking bool
	// last is the newest task, or nil when all have ended.
	last *task

	capture *capture
	// frontier holds the captured nodes that the next one follows.
	frontier []int
}

func (b *Backend) stream(t *thread, handle hipc.Stream) (*stream, error) {
	switch handle {
	case hipc.NullStream:
		return t.device.null, nil
	case hipc.PerThreadStream:
		own := &t.streams[t.device.Index]
		if *own == nil {
			*own = &stream{device: t.device, blocking: true}
		}
		return *own, nil
	default:
		return lookup[stream](b, handle)
	}
}

// implicit returns the tasks that new work on s follows because of the null stream.
func (s *stream) implicit() []*task {
	null := s.device.null
	if s.blocking && null.last != nil {
		return []*task{null.last}
	}
	var tasks []*task
	if s == null {
		for other := range s.device.busy {
			if other.blocking {
				tasks = append(tasks, other.last)
			}
		}
	}
	return tasks
}

// pending returns the tasks that a synchronisation of s waits for.
func (s *stream) pending() []*task {
	var tasks []*task
	if s == s.device.null {
		tasks = s.implicit()
	}
	if s.last != nil {
		tasks = append(tasks, s.last)
	}
	return tasks
}

// submit queues work, or records it if the stream is being captured, in which case it returns nil.
func (b *Backend) submit(s *stream, run func() error, after ...*task) *task {
	if s.capture != nil {
		s.capture.record(s, node{run: run})
		return nil
	}
	t := &task{run: run, after: append(s.implicit(), after...), done: make(chan struct{})}
	if s.last == nil {
		s.device.busy[s] = struct{}{}
		go b.drain(s, t)
	} else {
		s.last.next = t
	}
	s.last = t
	return t
}

func (b *Backend) drain(s *stream, t *task) {
	for t != nil {
		for _, other := range t.after {
			<-other.done
		}
		var err error
		if t.run != nil {
			err = t.run()
		}
		t.ended = time.Now()

		b.mu.Lock()
		if err != nil && s.device.failure == nil {
			s.device.failure = refuse(cmp.Or(hipc.CodeOf(err), hipc.CodeLaunchFailure), err.Error())
		}
		next := t.next
		if next == nil {
			s.last = nil
			delete(s.device.busy, s)
		}
		t.run = nil
		t.after = nil
		t.next = nil // An event that keeps the task must not keep the chain.
		close(t.done)
		b.mu.Unlock()
		t = next
	}
}

// wait blocks until the tasks have ended. It gives up the lock meanwhile.
func (b *Backend) wait(d *device, tasks ...*task) error {
	b.mu.Unlock()
	for _, t := range tasks {
		<-t.done
	}
	b.mu.Lock()
	for _, p := range d.pools {
		b.trim(p, p.threshold)
	}
	return d.failure
}

// pending returns the last task of each stream that has any.
func (d *device) pending() (tasks []*task) {
	for s := range d.busy {
		tasks = append(tasks, s.last)
	}
	return tasks
}

func (b *Backend) syncDevice(d *device) error { return b.wait(d, d.pending()...) }

// streamValue queues the write of a word, or a wait until the word has reached a value.
func (b *Backend) streamValue(s *stream, c *hipc.Call) error {
	if c.Dst%4 != 0 || b.regions.find(c.Dst, 4) == nil {
		return errBadPointer
	}
	word := &hipc.View[uint32](c.Dst, 1)[0]
	value := c.Value
	if c.Op == hipc.OpWriteValue {
		b.submit(s, func() error { atomic.StoreUint32(word, value); return nil })
		return nil
	}
	b.submit(s, func() error { return pollUntil(func() bool { return atomic.LoadUint32(word) >= value }) })
	return nil
}

// pollUntil waits for a change in memory, which nothing announces.
func pollUntil(done func() bool) error {
	for !done() {
		time.Sleep(50 * time.Microsecond)
	}
	return nil
}

func hostWork(task hipc.Ptr) func() error {
	return func() error { return runHostTask(&hipc.View[hipc.HostTask](task, 1)[0]) }
}

func runHostTask(h *hipc.HostTask) error {
	if h.Counter != 0 {
		atomic.StoreUint64(&h.Began, atomic.LoadUint64(&hipc.View[uint64](h.Counter, 1)[0]))
	}
	time.Sleep(h.Delay)
	copy(hipc.View[byte](h.Dst, h.Bytes), hipc.View[byte](h.Src, h.Bytes))
	if h.Counter != 0 {
		atomic.StoreUint64(&h.Stamp, atomic.AddUint64(&hipc.View[uint64](h.Counter, 1)[0], 1))
	}
	return nil
}
