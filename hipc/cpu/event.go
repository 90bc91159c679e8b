package cpu

import (
	"slices"

	"hipstress/hipc"
)

// An event stands for its latest record: a task, or a point in a capture.
type event struct {
	device *device
	timed  bool
	task   *task

	capture  *capture
	frontier []int
	// shared is set for an interprocess event.
	shared *sharedEvent
}

var errCapturedEvent = refuse(hipc.CodeCapturedEvent, "the event was last recorded in a capturing stream")

func (b *Backend) createEvent(d *device, flags uint32) (hipc.Event, error) {
	e := &event{device: d, timed: flags&hipc.EventDisableTiming == 0}
	if flags&hipc.EventInterprocess != 0 {
		if e.timed {
			return 0, refuse(hipc.CodeInvalidValue, "an interprocess event cannot be timed")
		}
		var err error
		if e.shared, err = newSharedEvent(); err != nil {
			return 0, err
		}
	}
	return register[hipc.Event](b, e), nil
}

func (b *Backend) destroyEvent(handle hipc.Event) error {
	e, err := unregister[event](b, handle)
	if err == nil && e.shared != nil {
		e.shared.close()
	}
	return err
}

func (b *Backend) recordEvent(s *stream, handle hipc.Event) error {
	e, err := lookup[event](b, handle)
	if err != nil {
		return err
	}
	if e.device != s.device {
		return refuse(hipc.CodeInvalidHandle, "the event and the stream belong to different devices")
	}
	e.task = nil
	e.capture = s.capture
	e.frontier = slices.Clone(s.frontier)
	switch {
	case s.capture != nil:
	case e.shared != nil:
		b.submit(s, e.shared.record())
	default:
		e.task = b.submit(s, nil)
	}
	return nil
}

func (b *Backend) waitEvent(s *stream, handle hipc.Event) error {
	e, err := lookup[event](b, handle)
	switch {
	case err != nil:
		return err
	case e.capture != nil:
		return e.capture.join(s, e.frontier)
	case e.shared != nil && s.capture == nil:
		b.submit(s, e.shared.latest().await)
	case e.task != nil && s.capture != nil:
		return s.capture.invalidate(hipc.CodeCaptureIsolation, "a dependency would cross the capture's boundary")
	case e.task != nil:
		b.submit(s, nil, e.task)
	}
	return nil
}

func (b *Backend) awaitEvent(c *hipc.Call) error {
	e, err := lookup[event](b, c.Event)
	if err != nil {
		return err
	}
	if e.capture != nil {
		e.capture.invalid = true
		return errCapturedEvent
	}
	if e.shared != nil {
		return b.awaitShared(e, c)
	}
	c.Done = e.task == nil || e.task.finished()
	if c.Op == hipc.OpEventSync && e.task != nil {
		return b.wait(e.device, e.task)
	}
	return e.device.failure
}

func (b *Backend) elapsed(c *hipc.Call) error {
	var tasks [2]*task
	for i, handle := range [2]hipc.Event{c.Event, c.EndEvent} {
		e, err := lookup[event](b, handle)
		switch {
		case err != nil:
			return err
		case e.task == nil || !e.timed:
			return refuse(hipc.CodeInvalidHandle, "the event has no time")
		case !e.task.finished():
			return refuse(hipc.CodeNotReady, "the event has not been reached")
		}
		tasks[i] = e.task
	}
	c.Elapsed = tasks[1].ended.Sub(tasks[0].ended)
	return nil
}
