package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"hipstress/hipc"
	"hipstress/stress/display"
	"hipstress/stress/hostmem"
	"hipstress/stress/workload"
)

// memorySize is how much memory to test. The zero value takes nearly all that is free.
type memorySize struct {
	percent float64
	bytes   uint64
}

func parseMemorySize(text string) (memorySize, error) {
	bad := func(why string) (memorySize, error) {
		return memorySize{}, fmt.Errorf(
			"size is %q, which %s; it can be a share such as 90%%, an amount such as 40GiB, or auto",
			text,
			why,
		)
	}
	word := strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(word, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(word, unit), 64)
	unit = strings.TrimSpace(unit)
	switch {
	case word == "auto":
		return memorySize{}, nil
	case strings.Contains(word, ","):
		return bad("has a comma")
	case err != nil:
		return bad("does not start with a number")
	case unit == "":
		return bad("has no unit")
	case unit == "%" && (number == 0 || number > 100):
		return bad("is not above 0% and up to 100%")
	case unit == "%":
		return memorySize{percent: number}, nil
	case len(unit) == 1 && unit != "b":
		word += "ib" // As in Slurm and ulimit, 40G is binary.
	}
	bytes, err := humanize.ParseBytes(word)
	switch {
	case err != nil:
		return bad("has an unknown unit or is too large")
	case bytes < memoryPage:
		return bad("is under 4KiB")
	}
	return memorySize{bytes: bytes}, nil
}

// memoryBudget is what the choice of a size depends on.
type memoryBudget struct {
	free, total uint64
	// hostShare is the most that the device may take from the host. It is `free` for a device with memory of its own.
	hostShare            uint64
	integrated, emulated bool
}

// choose returns how much to ask for, and the least that will do.
func (s memorySize) choose(b memoryBudget) (want, least uint64) {
	switch {
	case s.percent > 0:
		want = workload.RoundUp(max(uint64(s.percent/100*float64(b.total)), 1), memoryPage)
		return want, want
	case s.bytes > 0:
		want = workload.RoundUp(min(s.bytes, 1<<62), memoryPage)
		return want, want
	case b.emulated:
		return emulatedMemory, emulatedMemory
	}
	// The rest is for the runtime, and for other workloads and workers.
	want = min(b.free-min(b.free/25, 1<<30), b.hostShare) &^ (memoryPage - 1)
	if b.integrated {
		return want, max(want/2, memoryPage)
	}
	return want, b.total / 5 * 4
}

const emulatedMemory = 8 << 20

// A chunk is one allocation, at an offset into all the tested memory.
type chunk struct {
	start         hipc.Ptr
	offset, bytes uint64
}

// claimMemory allocates the memory to test, in order of address. Getting too little fails the lane.
func claimMemory(l *workload.Lane) []chunk {
	size, _ := parseMemorySize(l.Option("size")) // It has been checked.
	b := budgetOf(l)
	want, least := size.choose(b)
	got := min(want, b.free, b.hostShare)
	chunks := []chunk(nil)
	if got >= least {
		chunks, got = allocateChunks(l, want)
	}
	switch {
	case l.Err() != nil:
	case got < least && size == memorySize{} && !b.integrated:
		l.Fail(
			fmt.Errorf(
				"only %s of %s can be tested, under 80%%, because something else holds the rest; stop that, or ask for less with --memory",
				display.Bytes(got),
				display.Bytes(b.total),
			),
		)
	case got < least && b.hostShare < b.free:
		l.Fail(
			fmt.Errorf(
				"%s of memory was asked for, but more than %s would leave the host too little; ask for less with --memory",
				display.Bytes(least),
				display.Bytes(got),
			),
		)
	case got < least:
		l.Fail(fmt.Errorf("%s of memory was asked for, but only %s of %s can be had; ask for less with --memory",
			display.Bytes(least), display.Bytes(got), display.Bytes(b.total)))
	default:
		l.SetMetric("memory tested", float64(got), "B")
		l.SetMetric("share of memory tested", 100*float64(got)/float64(b.total), "%")
		l.SetMetric("share of free memory tested", 100*float64(got)/float64(b.free), "%")
		if got < 4*l.Device.L2Bytes && !l.Emulated() {
			l.Warn(
				fmt.Sprintf(
					"device %d: %s of memory is so little that the test may reach only the cache",
					l.Device.Index,
					display.Bytes(got),
				),
			)
		}
	}
	return chunks
}

func budgetOf(l *workload.Lane) memoryBudget {
	b := memoryBudget{integrated: l.Device.Integrated, emulated: l.Emulated()}
	b.free, b.total = l.MemInfo()
	b.hostShare = b.free
	if b.integrated {
		var sharers uint64
		for _, d := range l.Devices {
			if d.Integrated {
				sharers++
			}
		}
		b.hostShare = min(b.free, hostmem.Available()/4*3/max(sharers, 1))
	}
	return b
}

// allocateChunks gets as much as it can of `want`. When the device refuses a chunk it tries smaller ones,
// since free memory may be scattered.
func allocateChunks(l *workload.Lane, want uint64) (chunks []chunk, got uint64) {
	const smallest = 2 << 20
	step := min(workload.RoundUp(want/4, smallest), 1<<30)
	if l.Emulated() {
		step = min(step, 64<<20)
	}
	for got < want && step >= smallest && l.Err() == nil {
		bytes := min(step, want-got)
		start := l.DeviceBuffer(bytes)
		if l.TakeOutOfMemory() {
			step = (bytes / 2) &^ (smallest - 1)
			continue
		}
		chunks = append(chunks, chunk{start: start, bytes: bytes})
		got += bytes
	}
	slices.SortFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(chunks); i++ {
		chunks[i].offset = chunks[i-1].offset + chunks[i-1].bytes
	}
	return chunks, got
}
