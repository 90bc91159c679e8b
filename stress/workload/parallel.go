package workload

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"

	"hipstress/hipc"
)

// InParallel calls f on pieces that cover [0, size). One core cannot keep up with a PCIe link.
func InParallel(size uint64, f func(from, to uint64)) {
	const piece, mostWorkers = 2 << 20, 4
	var next atomic.Uint64
	work := func() {
		for from := next.Add(piece) - piece; from < size; from = next.Add(piece) - piece {
			f(from, min(from+piece, size))
		}
	}
	var helpers sync.WaitGroup
	for range max(min(size/piece, mostWorkers, uint64(runtime.GOMAXPROCS(0))), 1) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// Below smallBytes, work is not worth sharing out among goroutines, and is done without allocating.
const smallBytes = 4 << 20

// FillPoison fills host memory with [Poison].
func FillPoison(b []byte) {
	if len(b) < smallBytes {
		hipc.Fill(b, Poison)
		return
	}
	InParallel(uint64(len(b)), func(from, to uint64) { hipc.Fill(b[from:to], Poison) })
}

func equal(a, b []byte) bool {
	if len(a) < smallBytes || len(a) != len(b) {
		return bytes.Equal(a, b)
	}
	var differ atomic.Bool
	InParallel(uint64(len(a)), func(from, to uint64) {
		if !bytes.Equal(a[from:to], b[from:to]) {
			differ.Store(true)
		}
	})
	return !differ.Load()
}
