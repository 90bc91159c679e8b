package execute

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// A board is where a round's threads meet and pass things. With roles, it lies in memory that the processes share.
type board struct {
	// cells has an entry for each slot.
	cells []cell
	// holds has the time at which each step was queued that a query counts on to hold up work.
	holds []atomic.Int64
}

// A cell is a barrier's arrivals, a signal's count, or what a handle stands for.
type cell struct {
	count  counter
	handle hipc.IPCHandle
}

// A counter only rises, and can be waited for across processes.
type counter struct{ atomic.Uint32 }

const futexWait, futexWake = 0, 1

func (c *counter) wake() {
	_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(c)), futexWake, math.MaxInt32) // It cannot fail.
}

// await waits until the counter has reached a number, and reports whether it did before giveUp said so.
func (c *counter) await(number uint32, giveUp func() bool) bool {
	slice := unix.NsecToTimespec(int64(20 * time.Millisecond))
	for {
		seen := c.Load()
		if int32(seen-number) >= 0 {
			return true
		}
		// However the wait ends, the loop looks again.
		_, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(c)), futexWait, uintptr(seen),
			uintptr(unsafe.Pointer(&slice)), 0, 0)
		if errno == unix.ETIMEDOUT && int32(c.Load()-number) < 0 && giveUp() {
			return false
		}
	}
}

// meet uses the counter as a barrier for so many threads, which can be used again and again.
func (c *counter) meet(threads int, giveUp func() bool) bool {
	arrived := uint64(c.Add(1))
	all := (arrived + uint64(threads) - 1) / uint64(threads) * uint64(threads)
	if arrived == all {
		c.wake()
	}
	return c.await(uint32(all), giveUp)
}

func (t *thread) cell(role program.Role) *cell { return &t.board.cells[t.step.Slots[role]] }

func (t *thread) handle() *hipc.IPCHandle { return &t.cell(program.Handle).handle }

func (t *thread) meet(c *counter, threads int) {
	t.AtBarrier(func() { c.meet(threads, t.givesUp) })
}

func (t *thread) barrier() {
	t.meet(&t.cell(program.BarrierName).count, t.Barriers[t.step.Slots[program.BarrierName]])
}

func (t *thread) signal() {
	sent := &t.cell(program.SignalName).count
	sent.Add(1)
	sent.wake()
}

// await counts the signals that it has taken in the slot's value, which only this thread uses.
func (t *thread) await() {
	taken := t.value(program.SignalName)
	*taken++
	t.AtBarrier(func() { t.cell(program.SignalName).count.await(uint32(*taken), t.givesUp) })
}

// givesUp reports whether a wait for other threads has become pointless, and then stops the round.
func (r *round) givesUp() bool {
	if r.hasRoles() && r.peers.gone() {
		r.halt()
	}
	return r.stopped.Load()
}

// monotonicNow reads a clock that all processes share.
func monotonicNow() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Linux always has it.
	return time.Duration(now.Nano())
}
