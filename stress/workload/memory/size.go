package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
	"hipstress/stress/internal/hostmem"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// memorySize is how much memory to test. The zero value takes nearly all that is free.
type memorySize quantity.Portion

func parseMemorySize(text string) (memorySize, error) {
	if strings.EqualFold(strings.TrimSpace(text), "auto") {
		return memorySize{}, nil
	}
	portion, err := quantity.ShareOrSize(text, pageBytes)
	if err != nil {
		return memorySize{}, fmt.Errorf("size: %w", err)
	}
	return memorySize(portion), nil
}

func checkMemorySize(text string) error {
	_, err := parseMemorySize(text)
	return err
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
	case s.Percent > 0:
		want = workload.RoundUp(max(uint64(s.Percent/100*float64(b.total)), 1), pageBytes)
		return want, want
	case s.Bytes > 0:
		want = workload.RoundUp(min(s.Bytes, 1<<62), pageBytes)
		return want, want
	case b.emulated:
		return emulatedMemory, emulatedMemory
	}
	// The rest is for the runtime, and for other workloads and workers.
	want = min(b.free-min(b.free/25, 1<<30), b.hostShare) &^ (pageBytes - 1)
	if b.integrated {
		return want, max(want/2, pageBytes)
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
	var chunks []chunk
	if got >= least {
		chunks, got = allocateChunks(l, want)
	}
	if l.Err() != nil {
		return chunks
	}
	if got < least {
		l.Fail(fmt.Errorf("%s ask for less with --memory", size.shortfall(b, least, got)))
		return chunks
	}
	l.SetMetric("memory tested", float64(got), "B")
	l.SetMetric("share of memory tested", 100*float64(got)/float64(b.total), "%")
	l.SetMetric("share of free memory tested", 100*float64(got)/float64(b.free), "%")
	cache := l.CacheBytes()
	if got < 4*cache && !l.Emulated() {
		l.Shortfall(report.RuleCacheOnly, fmt.Sprintf("%s of memory is so little that the test may reach only "+
			"the cache of %s; give --memory at least %s",
			display.Bytes(got), display.Bytes(cache), display.Bytes(4*cache)))
	}
	return chunks
}

// shortfall says why the memory that could be had is less than the least that will do.
func (s memorySize) shortfall(b memoryBudget, least, got uint64) string {
	switch {
	case s == memorySize{} && !b.integrated:
		return fmt.Sprintf("only %s of %s can be tested, under 80%%, because something else holds the rest; "+
			"stop that, or", display.Bytes(got), display.Bytes(b.total))
	case b.hostShare < b.free:
		return fmt.Sprintf("%s of memory was asked for, but more than %s would leave the host too little;",
			display.Bytes(least), display.Bytes(got))
	default:
		return fmt.Sprintf("%s of memory was asked for, but only %s of %s can be had;",
			display.Bytes(least), display.Bytes(got), display.Bytes(b.total))
	}
}

func budgetOf(l *workload.Lane) memoryBudget {
	b := memoryBudget{integrated: l.Device.Integrated, emulated: l.Emulated()}
	b.free, b.total = l.MemInfo()
	// HIP's free memory leaves out what programs that only draw are holding. Taking that would evict a desktop.
	if whole := sysfs.ReadAMDMemory(l.Device.PCI); whole.Own > 0 && !b.integrated {
		b.free = min(b.free, whole.Own-min(whole.Used, whole.Own))
	}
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
