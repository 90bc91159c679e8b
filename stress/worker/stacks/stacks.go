// Package stacks takes the native stack of every thread of a worker that hangs, with no debugger. The supervisor
// signals each thread, whose handler leaves its return addresses in shared memory, and then looks up their names.
package stacks

// #include "stacks.h"
import "C"

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"hipstress/stress/report"
)

// Area is the memory that a worker shares with its supervisor for stacks. It serves one [Area.Take].
type Area struct{ shared C.struct_stack_area }

// Install makes the threads of this process answer [Area.Take]. The area must not be in Go's heap.
func (a *Area) Install() { C.install_stack_handler(&a.shared) }

// patience bounds the wait for threads that do not answer, as one in an uninterruptible system call cannot.
const patience = 500 * time.Millisecond

// Take returns the stacks of a worker's threads, once for all threads that have the same. It leaves out the threads
// that only wait in Go's scheduler. The threads whose ids are in names go by those names, and come first.
func (a *Area) Take(pid int, names map[int]string) []report.Stack {
	if a.shared.installed == 0 {
		return nil
	}
	threads := namedFirst(listThreads(pid), names)
	symbols := readSymbols(pid)
	asked := 0
	for _, t := range threads {
		if !t.blocksSignal && unix.Tgkill(pid, t.id, unix.Signal(C.stack_signal())) == nil {
			asked++
		}
	}
	deadline := time.Now().Add(patience)
	for len(a.answers()) < min(asked, C.MAX_THREADS) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}

	answers := a.answers()
	var stacks []report.Stack
	for _, t := range threads {
		frames := symbols.describe(answers[t.id])
		if len(frames) > 0 && symbols.inGo(answers[t.id][0]) {
			continue
		}
		stacks = addThread(stacks, t, frames)
	}
	return stacks
}

// answers returns the return addresses of each thread that has left them.
func (a *Area) answers() map[int][]uint64 {
	answers := map[int][]uint64{}
	for i := range min(int(a.shared.taken), C.MAX_THREADS) {
		stack := &a.shared.stacks[i]
		id := atomic.LoadInt32((*int32)(unsafe.Pointer(&stack.thread)))
		if id == 0 {
			continue
		}
		addresses := []uint64{}
		for _, address := range stack.frames[:min(max(stack.depth, 0), C.MAX_FRAMES)] {
			addresses = append(addresses, uint64(address))
		}
		answers[int(id)] = addresses
	}
	return answers
}

func addThread(stacks []report.Stack, t thread, frames []string) []report.Stack {
	name := fmt.Sprintf("%s (%d)", t.name, t.id)
	i := slices.IndexFunc(stacks, func(s report.Stack) bool {
		return s.State == t.state && slices.Equal(s.Frames, frames)
	})
	if i < 0 {
		return append(stacks, report.Stack{Threads: []string{name}, State: t.state, Frames: frames})
	}
	stacks[i].Threads = append(stacks[i].Threads, name)
	return stacks
}

// thread is what the kernel says of one thread.
type thread struct {
	id   int
	name string
	// state is, for example, "disk sleep in dma_fence_wait".
	state        string
	blocksSignal bool
}

func listThreads(pid int) []thread {
	folders, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	var threads []thread
	for _, folder := range folders {
		if t, ok := readThread(folder); ok {
			threads = append(threads, t)
		}
	}
	slices.SortFunc(threads, func(a, b thread) int { return a.id - b.id })
	return threads
}

// readThread reads a thread's folder in /proc. It reports false if the thread has ended.
func readThread(folder string) (thread, bool) {
	status, err := os.ReadFile(filepath.Join(folder, "status"))
	if err != nil {
		return thread{}, false
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	id, _ := strconv.Atoi(filepath.Base(folder))
	blocked, _ := strconv.ParseUint(fields["SigBlk"], 16, 64)
	_, state, _ := strings.Cut(fields["State"], " ") // The line reads "S (sleeping)".
	t := thread{
		id:           id,
		name:         fields["Name"],
		state:        strings.Trim(state, "()"),
		blocksSignal: blocked&(1<<(C.stack_signal()-1)) != 0,
	}
	if function, _ := os.ReadFile(filepath.Join(folder, "wchan")); len(function) > 1 { // It is "0" if unknown.
		t.state += " in " + string(function)
	}
	return t, true
}

func namedFirst(threads []thread, names map[int]string) []thread {
	var named, others []thread
	for _, t := range threads {
		if name, ok := names[t.id]; ok {
			t.name = name
			named = append(named, t)
		} else {
			others = append(others, t)
		}
	}
	return slices.Concat(named, others)
}
