package workload

// This file serves the workloads whose lanes wait for each other.

// A Waiter is a [Host] that watches its threads, and so has to know when one waits for another. [Lane] has most of
// its methods too, and says what they are for.
type Waiter interface {
	Idle(wait func())
	Stopped() bool
	// Abandon says that the other ranks of a collective are gone, so that a thread that is still inside the library
	// never leaves it, through no fault of its device. Any goroutine may call it.
	Abandon(reason string)
	IsFault(err error) bool
}

// Idle runs wait, which waits for other lanes or processes, without that counting as a hang of this one.
func (l *Lane) Idle(wait func()) {
	if waiter, ok := l.Host.(Waiter); ok {
		waiter.Idle(wait)
	} else {
		wait()
	}
}

// Finally sets the first step of the lane's teardown. Unlike those of [Lane.Defer] it runs whatever has failed, so it
// is the place to tell the other lanes not to wait for this one.
func (l *Lane) Finally(step func()) { l.finally = step }

// Stopped reports whether the lane is to end before its time: at a signal, or because its device is to be left alone.
func (l *Lane) Stopped() bool {
	waiter, ok := l.Host.(Waiter)
	return ok && waiter.Stopped()
}

// IsFault reports whether an error would count against the device, if the lane ended with it.
func (l *Lane) IsFault(err error) bool {
	waiter, ok := l.Host.(Waiter)
	return ok && waiter.IsFault(err)
}
