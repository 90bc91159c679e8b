package workload

// This file serves the workloads whose lanes wait for each other.

// A Waiter is a [Host] that watches its threads, and so has to know when one waits for another.
type Waiter interface {
	Idle(wait func())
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
