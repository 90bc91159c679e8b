// Package watch shows the supervisor what each thread of a worker is doing. Threads write to a board in
// shared memory, which costs them no system call and outlives their crash.
package watch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/stress/worker/stacks"
)

const (
	// maxSlots bounds the threads of one worker that are alive at once.
	maxSlots = 4096
	// MaxDevices bounds device indexes.
	MaxDevices = 1024
)

// Board is the memory that a worker and its supervisor share.
type Board struct {
	stop    atomic.Bool
	dropped [MaxDevices]atomic.Bool
	// used is one more than the highest slot ever taken.
	used  atomic.Int32
	slots [maxSlots]Slot
	streamTable
	// Stacks is where the threads of a worker that hangs leave their native stacks.
	Stacks stacks.Area
}

// Activity is what a thread is doing: a [hipc.Op], or one of the values below.
type Activity uint32

// What a thread does outside runtime calls.
const (
	// Computing is hipstress's own code between calls.
	Computing = Activity(hipc.OpNone)
	// Idle is waiting for another thread, which is never a hang of this one.
	Idle = Activity(hipc.NumOps) + iota
	// AtBarrier is the same at a barrier that a program has asked for.
	AtBarrier
	Starting
	Exiting
)

// waitsForThreads reports whether the activity is a wait for other threads of the worker.
func (a Activity) waitsForThreads() bool { return a == Idle || a == AtBarrier }

func (a Activity) String() string {
	switch a {
	case Computing:
		return "host code"
	case Idle:
		return "idle"
	case AtBarrier:
		return "barrier"
	case Starting:
		return "start-up"
	case Exiting:
		return "exit"
	}
	if a < Idle {
		return hipc.Op(a).String()
	}
	return "unknown" // A crashing worker can write anything.
}

// Slot is one thread's entry. Only that thread writes to it.
type Slot struct {
	// beat holds the time at which the activity began, then the stream plus one, then the activity, so that
	// one store publishes all three.
	beat atomic.Uint64
	// oldest is when the thread queued the oldest work that it has not seen finish, or 0 if there is none.
	oldest atomic.Int64
	// cold is set until the thread's first call has returned. Any call, as the first, may create the context.
	taken, cold    atomic.Bool
	thread, device atomic.Int32
	// id is the thread's id in the operating system.
	id atomic.Int64
	// goroutine is the number that Go's stack trace gives the thread after a crash.
	goroutine atomic.Uint64
	// finished is the last kernel known to have ended, and awaited the last on the stream being waited for.
	finished, awaited, note label
	_                       [16]byte // Pads the slot to whole cache lines.
}

const (
	activityBits = 7
	streamBits   = 12
	// A beat's time counts microseconds, which in the remaining 45 bits is over a year.
	timeShift = activityBits + streamBits
	beatTick  = 1 << timeShift
)

// This stops compiling when there are more operations than a beat has room for.
const _ = uint(1<<activityBits - 1 - Exiting)

func (s *Slot) publish(a Activity, stream int, at time.Duration) {
	micros := uint64(at / time.Microsecond)
	streamField := uint64(stream+1) % (1 << streamBits)
	s.set(micros<<timeShift | streamField<<activityBits | uint64(a))
}

// set stores the beat as a plain word. The fence of an atomic store would wait for the runtime's writes to the
// device, and slow every launch.
func (s *Slot) set(beat uint64) { *(*uint64)(unsafe.Pointer(&s.beat)) = beat }

func (s *Slot) read() (a Activity, stream int, at time.Duration) {
	beat := s.beat.Load()
	a = Activity(beat % (1 << activityBits))
	stream = int(beat>>activityBits%(1<<streamBits)) - 1
	at = time.Duration(beat>>timeShift) * time.Microsecond
	return a, stream, at
}

// Times on a board count from the start of the worker. The supervisor only compares them with each other.
var began = time.Now()

func now() time.Duration { return time.Since(began) + time.Microsecond }

// Doing marks progress, and says what the thread does from now on.
func (s *Slot) Doing(a Activity) { s.publish(a, -1, now()) }

// Note sets a line that reports of hangs and crashes show with the thread.
func (s *Slot) Note(text string) { s.note.set(text) }

// Release gives the slot back.
func (s *Slot) Release() { s.taken.Store(false) }

// label is a short text. Longer ones are cut.
type label [8]atomic.Uint64

func (l *label) set(text string) {
	var b [unsafe.Sizeof(*l)]byte
	copy(b[:], text)
	for i := range l {
		if word := binary.LittleEndian.Uint64(b[8*i:]); word != l[i].Load() {
			l[i].Store(word)
		}
	}
}

func (l *label) String() string {
	var b []byte
	for i := range l {
		b = binary.LittleEndian.AppendUint64(b, l[i].Load())
	}
	return textOf(b)
}

// textOf returns text that has zeros after it, and that may have been cut in the middle of a character.
func textOf(padded []byte) string {
	return string(bytes.ToValidUTF8(bytes.TrimRight(padded, "\x00"), nil))
}

// New returns a board, and the file by which a worker maps it. Slot 0 is the worker's main thread.
func New() (*Board, *os.File, error) {
	fd, err := unix.MemfdCreate("hipstress-board", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("creating shared memory: %w", err)
	}
	f := os.NewFile(uintptr(fd), "board")
	var b *Board
	if err = f.Truncate(int64(unsafe.Sizeof(Board{}))); err == nil {
		b, err = Map(f)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("creating shared memory: %w", err)
	}
	b.Take(-1, -1).publish(Starting, -1, 0)
	return b, f, nil
}

// Map returns the board in a file from [New].
func Map(f *os.File) (*Board, error) {
	p, err := unix.MmapPtr(int(f.Fd()), 0, nil, unsafe.Sizeof(Board{}), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*Board)(p), err
}

// Unmap releases this process's view of the board.
func (b *Board) Unmap() { _ = unix.MunmapPtr(unsafe.Pointer(b), unsafe.Sizeof(*b)) }

// Main returns the slot of the worker's main thread.
func (b *Board) Main() *Slot { return &b.slots[0] }

// Take returns a free slot, or nil if there is none.
func (b *Board) Take(thread, device int) *Slot {
	for i := range b.slots {
		s := &b.slots[i]
		if s.taken.Load() || !s.taken.CompareAndSwap(false, true) {
			continue
		}
		s.thread.Store(int32(thread))
		s.device.Store(int32(device))
		s.goroutine.Store(goroutineNumber())
		s.id.Store(int64(unix.Gettid()))
		s.oldest.Store(0)
		for _, l := range []*label{&s.finished, &s.awaited, &s.note} {
			l.set("")
		}
		s.Doing(Computing)
		for used := b.used.Load(); used <= int32(i) && !b.used.CompareAndSwap(used, int32(i)+1); {
			used = b.used.Load()
		}
		return s
	}
	return nil
}

func goroutineNumber() (n uint64) {
	var header [32]byte
	_, _ = fmt.Sscanf(string(header[:runtime.Stack(header[:], false)]), "goroutine %d", &n)
	return n
}

// ThreadOf returns the index of the thread that a goroutine of the worker is, if it is one.
func (b *Board) ThreadOf(goroutine uint64) (thread int, found bool) {
	for i := 1; i < min(int(b.used.Load()), maxSlots); i++ {
		if s := &b.slots[i]; s.taken.Load() && s.goroutine.Load() == goroutine {
			return int(s.thread.Load()), true
		}
	}
	return 0, false
}

// ThreadNames returns the name that reports give each locked thread, by its id in the operating system.
func (b *Board) ThreadNames() map[int]string {
	names := map[int]string{}
	for i := 1; i < min(int(b.used.Load()), maxSlots); i++ {
		if s := &b.slots[i]; s.taken.Load() {
			names[int(s.id.Load())] = fmt.Sprint("thread ", s.thread.Load())
		}
	}
	return names
}

// Stop asks the worker to finish what it has queued, and end.
func (b *Board) Stop() { b.stop.Store(true) }

// Drop asks the same for one device.
func (b *Board) Drop(device int) { b.dropped[device%MaxDevices].Store(true) }

// Stopping reports whether work on a device is to end. A negative device asks about the whole worker.
func (b *Board) Stopping(device int) bool {
	return b.stop.Load() || device >= 0 && b.dropped[device%MaxDevices].Load()
}
