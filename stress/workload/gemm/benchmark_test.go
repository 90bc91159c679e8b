package gemm

import (
	"runtime"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/hipc/gpu"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

// openOnGPU opens one case on the first GPU, or skips.
func openOnGPU(b *testing.B, caseName string) *gemm {
	runtime.LockOSThread()
	backend, err := gpu.OpenCUDA()
	if err != nil {
		backend, err = gpu.OpenHIP()
	}
	if err != nil {
		b.Skip(err)
	}
	system, err := backend.System()
	if err != nil {
		b.Skip(err)
	}
	setup := Workload.NewSetup(map[string]string{workload.CasesOption: caseName})
	l := workload.NewLane(Workload, setup, system.Devices[0], backend)
	host := &workloadtest.Host{}
	l.Host = host
	l.Stream = l.StreamCreate(hipc.StreamNonBlocking, 0)
	g := open(l).(*gemm)
	if err := l.TakeErr(); err != nil {
		l.Close()
		b.Skip(err)
	}
	b.Cleanup(func() {
		l.Close()
		if l.Err() != nil || len(host.Faults) > 0 {
			b.Errorf("error %v, faults %+v", l.Err(), host.Faults)
		}
	})
	return g
}

// BenchmarkCheckedAgainstBare takes turns between gemm's iterations and the same products with nothing else. The bare
// ones repeat the operands that the iteration left, as a GPU at its power limit is faster on some data than on others.
func BenchmarkCheckedAgainstBare(b *testing.B) {
	// A turn is long enough for the power regulator to settle, and for each choice of magnitudes.
	const turn = 6
	for _, k := range kinds {
		b.Run(k.name, func(b *testing.B) {
			g := openOnGPU(b, k.name)
			c := g.runs[0]
			var checked, bare time.Duration
			for b.Loop() {
				start := time.Now()
				for range turn {
					g.Submit()
					g.Check()
					g.Iteration++
				}
				checked += time.Since(start)

				start = time.Now()
				for range turn * c.products {
					g.Gemm(&c.call, g.Stream)
				}
				g.Sync()
				bare += time.Since(start)
			}
			b.ReportMetric(g.Tally.Amount/checked.Seconds()/1e12, "checked-TOP/s")
			b.ReportMetric(g.Tally.Amount/bare.Seconds()/1e12, "bare-TOP/s")
			b.ReportMetric(bare.Seconds()/checked.Seconds(), "x-bare")
		})
	}
}
