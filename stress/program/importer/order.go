package importer

import (
	"fmt"
	"slices"

	"hipstress/stress/program"
)

// This file keeps the order between threads. A recording does not show the locks and queues that ordered them, so
// the program orders two calls wherever they share an object, and leaves the others free to overlap.

// builtThread is one thread of the program that is being built.
type builtThread struct {
	number  int
	symbols []symbol
	// device is the current device, by the program's number.
	device   int
	lastCall lastCall
	// calls counts the thread's calls, and awaited holds how many of each other thread's it is known to follow.
	calls   int
	awaited map[*builtThread]int
}

// lastCall is a thread's latest call.
type lastCall struct {
	// position is where its operations start among the thread's symbols.
	position int
	end      int64
	// waits is set for a call that does nothing but wait.
	waits bool
}

// use is a thread's nth call, counting from 1.
type use struct {
	thread *builtThread
	nth    int
}

func (t *builtThread) name() string { return fmt.Sprint("t", t.number) }

func waits(kind program.Kind) bool {
	return slices.Contains([]program.Kind{
		program.DeviceSync, program.StreamSync, program.StreamPoll, program.EventSync, program.EventPoll,
	}, kind)
}

// threadOf returns a call's thread. A new thread starts where the recording has got to, and not at its beginning.
func (b *builder) threadOf(c *call) *builtThread {
	const mostThreads = program.MaxThreads - 1 // One is the setup.
	t := b.byNumber[c.thread]
	if t != nil {
		return t
	}
	if len(b.threads) == mostThreads {
		b.account.guess(fmt.Sprintf("a thread for the calls of one beyond the first %d", mostThreads))
		t = b.threads[int(c.thread)%mostThreads]
	} else {
		t = &builtThread{number: len(b.threads), awaited: map[*builtThread]int{}}
		b.threads = append(b.threads, t)
	}
	b.byNumber[c.thread] = t
	if b.latest != nil {
		b.follow(t, c, b.endedBefore(b.latest, c))
	}
	return t
}

// endedBefore returns a thread's last call that had returned when another call began.
func (b *builder) endedBefore(t *builtThread, c *call) use {
	if t.lastCall.end > c.start {
		return use{t, t.calls - 1}
	}
	return use{t, t.calls}
}

// orderAfterOthers makes a thread's next call follow the other threads' uses of its objects.
func (b *builder) orderAfterOthers(t *builtThread, c *call) {
	for _, id := range c.objects {
		if earlier := b.users[id]; earlier.thread != nil {
			b.follow(t, c, earlier)
		}
	}
	// These act on all that came before them.
	if c.kind == program.DeviceSync || c.kind == program.Free || c.kind == program.CaptureBegin ||
		c.kind == program.CaptureEnd {
		for _, other := range b.threads {
			b.follow(t, c, b.endedBefore(other, c))
		}
	}
}

func (b *builder) noteUses(t *builtThread, c *call) {
	t.calls++
	b.latest = t
	for _, id := range c.objects {
		if id != 0 && id != perThreadStreamID && !b.objects[id].standsIn {
			b.users[id] = use{t, t.calls}
		}
	}
}

// follow makes a thread's next call wait until another thread has made a call.
func (b *builder) follow(t *builtThread, c *call, earlier use) {
	other := earlier.thread
	if other == t || t.awaited[other] >= earlier.nth {
		return
	}
	// A call that was still in progress must not be waited for unless it has to be: it may be what hangs, or itself
	// be waiting for this thread's work.
	position := len(other.symbols)
	covered := other.calls
	inProgress := other.lastCall.end > c.start
	if inProgress && (earlier.nth < other.calls || other.lastCall.waits) {
		position = other.lastCall.position
		covered--
	}
	if t.awaited[other] >= covered {
		return
	}
	t.awaited[other] = covered
	name := program.Ref{Name: other.name() + "_to_" + t.name()}
	signal := b.symbolOf(opKey{kind: program.Signal, refs: [places]program.Ref{firstPlace: name}})
	other.symbols = slices.Insert(other.symbols, position, signal)
	if position == other.lastCall.position {
		other.lastCall.position++
	}
	b.emit(t, opKey{kind: program.Await, refs: [places]program.Ref{firstPlace: name}})
}
