// Package reporttest simulates the reports of burn-in runs, for tests and benchmarks of what reads them.
package reporttest

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// Node describes a run to simulate.
type Node struct {
	Host string
	GPUs int
	// Length is the run's length, and Interval the time between samples. Zero takes no samples.
	Length, Interval time.Duration
	// Noise is the relative standard deviation of each rate and reading.
	Noise float64
}

// load is a phase with the one workload in it.
type load struct {
	phase, workload, unit string
	rate, watts, celsius  float64
	deviceBound           bool
}

var loads = []load{
	{"matrix", "compute", "FLOP", 600e12, 695, 74, true},
	{"memory", "memory", "B", 2900e9, 530, 63, true},
	{"links", "transfer", "B", 52e9, 160, 41, false},
}

// Report returns the report of a run that passed. Its noise is seeded by the host's name.
func (n Node) Report() *report.Report {
	seed := uint64(crc32.ChecksumIEEE([]byte(n.Host)))
	r := &report.Report{
		SchemaVersion:  report.SchemaVersion,
		Verdict:        report.Pass,
		Version:        "0.0.0-simulated",
		Host:           n.Host,
		Scenario:       "burn-in",
		Backend:        "cuda",
		Library:        "libcuda.so.1",
		RuntimeVersion: "13.0",
		DriverVersion:  "580.65",
		Environment:    map[string]string{"CUDA_DEVICE_MAX_CONNECTIONS": "32"},
		Seed:           seed,
		Replay:         fmt.Sprint("hipstress run burn-in --seed ", seed),
		Started: time.Date(
			2026,
			3,
			1,
			12,
			0,
			0,
			0,
			time.UTC,
		),
		WallSeconds:    n.Length.Seconds(),
		PlannedSeconds: n.Length.Seconds(),
		Latency: []report.Latency{
			{Call: "LaunchKernel", Count: 1843200, P50Seconds: 3.9e-6, P99Seconds: 11.2e-6, MaxSeconds: 2.4e-3},
			{Call: "StreamSynchronize", Count: 46080, P50Seconds: 18e-3, P99Seconds: 41e-3, MaxSeconds: 0.21},
		},
	}
	r.Settings = map[string]string{}
	for _, l := range loads {
		r.Settings[l.phase+".workloads"] = l.workload
		r.Settings[l.phase+".threads-per-device"] = "1"
		r.Settings[l.phase+".streams"] = "2"
		r.Settings[l.phase+".duration"] = (n.Length / time.Duration(len(loads))).String()
		r.Settings[l.phase+".elements"] = fmt.Sprint(plan.DefaultElements)
		r.Workloads = append(r.Workloads, report.Workload{Name: l.workload, Cases: []report.Case{
			{Name: l.phase + "-a", Status: report.CasePassed, Mode: report.Native, Checks: 4000},
			{
				Name:   l.phase + "-b",
				Status: report.CasePassed,
				Mode:   report.Portable,
				Reason: "no such instruction",
				Checks: 4000,
			},
		}})
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := range n.GPUs {
		n.addDevice(r, i, func(v float64) float64 { return v * (1 + n.Noise*rng.NormFloat64()) })
	}
	return r
}

func (n Node) addDevice(r *report.Report, i int, noisy func(float64) float64) {
	d := report.Device{
		Device: hipc.Device{
			Index: i,
			Name:  "Simulated GPU 80GB",
			Arch:  "sm_90",
			PCI:   fmt.Sprintf("0000:%02x:00.0", 0x1b+16*i),
			UUID: fmt.Sprintf(
				"GPU-%08x-0000-4000-8000-%012x",
				r.Seed,
				i,
			),
			MemoryBytes: 80 << 30,
			Units:       132,
			WarpSize:    32,
		},
		Verdict:  report.Pass,
		Phase:    loads[len(loads)-1].phase,
		Progress: 1,
		Health: &report.Health{
			Source:          "nvml",
			PowerLimitWatts: 700,
			MaxTempCelsius:  87,
			Link:            "32 GT/s x16",
			PCIe: &report.PCIeLink{
				Width:     16,
				Speed:     32,
				BestWidth: 16,
				BestSpeed: 32,
				MaxWidth:  16,
				MaxSpeed:  32,
			},
			ECC: "on",
			Inventory: report.Inventory{
				Serial:     fmt.Sprintf("%010d%03d", r.Seed, i),
				PartNumber: "692-2G520-0200-000",
				VBIOS:      "96.00.99.00.01",
				Firmware:   "580.65",
				Module:     fmt.Sprint(i + 1),
				PCIID:      "10de:2330",
			},
			Readings: []report.Metric{
				{Name: report.ReadingLoadedTemperature, Value: noisy(68), Unit: "C"},
				{Name: report.ReadingLoadedPower, Value: noisy(610), Unit: "W"},
				{Name: "new correctable errors"},
				{Name: "peak temperature", Value: 76, Unit: "C"},
				{Name: "peak memory temperature", Value: 81, Unit: "C"},
				{Name: report.ReadingPhasePower, Value: 695, Unit: "W"},
			},
		},
	}
	length := n.Length.Seconds() / float64(len(loads))
	for k, l := range loads {
		counts := report.Counts{Iterations: 1000, Launches: 76800, BytesCopied: 1 << 30, BytesVerified: 3 << 40}
		rate := noisy(l.rate)
		r.Workloads[k].Add(counts)
		r.Threads = append(r.Threads, report.Thread{Phase: l.phase, Index: i, Device: i, Streams: 2, Seconds: length})
		d.Work = append(d.Work, report.Work{
			Phase:       l.phase,
			Workload:    l.workload,
			Counts:      counts,
			Seconds:     length,
			Amount:      rate * length,
			Unit:        l.unit,
			DeviceBound: l.deviceBound,
		})
		d.Begin(report.PhaseMark{Name: l.phase, Seconds: float64(k) * length})
		for t := 0.0; n.Interval > 0 && t < length; t += n.Interval.Seconds() {
			at := float64(k)*length + t
			d.Sample(l.workload, l.unit+"/s", at, noisy(rate))
			d.Sample(report.SeriesTemperature, "C", at, math.Round(noisy(l.celsius+float64(i)-15*math.Exp(-t/20))))
			d.Sample("memory temperature", "C", at, math.Round(noisy(l.celsius+6)))
			d.Sample(report.SeriesPower, "W", at, noisy(l.watts))
			d.Sample("clock", "MHz", at, math.Round(noisy(2100-l.watts)))
			d.Sample("memory clock", "MHz", at, 2619)
			d.Sample("slowdown", "%", at, 0)
			d.Sample("correctable errors", "", at, 0)
			d.Sample("link replays", "", at, 0)
		}
	}
	d.Work[0].Metrics = []report.Metric{{Name: "bf16 rate", Value: 1.1 * d.Work[0].Rate(), Unit: "FLOP/s"}}
	r.Devices = append(r.Devices, d)
}

// Mismatch returns a fault with every field of a mismatch set.
func Mismatch(device int) report.Fault {
	f := report.NewFault(
		report.KindMismatch,
		"wrong data from matrix_fp16",
		"element 4099 is 0x3f800001, expected 0x3f800000",
	)
	f.Device = device
	f.Thread = device
	f.Stream = 1
	f.Seconds = 12.5
	f.Phase = "matrix"
	f.Workload = "compute"
	f.Case = "matrix-a"
	f.Details = []string{"computed by SM 17"}
	f.Replay = "hipstress run burn-in --seed 7 --fail-fast"
	f.Mismatch = &report.Mismatch{
		Kernel: "matrix_fp16", Iteration: 31, Element: 4099, Wrong: 2, Elements: 8388608,
		Expected: "0x3f800000", Got: "0x3f800001", XOR: "0x00000001", Looks: "flipped bits", SecondRead: "agrees",
	}
	return f
}

// Hang returns a hang in which the second of two threads is stuck.
func Hang(device int) report.Fault {
	f := report.NewFault(report.KindHang, "no progress in StreamSynchronize", "thread 9 has made no progress for 60 s")
	f.Device = device
	f.Thread = 9
	f.Stream = 0
	f.Seconds = 371
	f.Phase = "memory"
	f.Workload = "memory"
	f.Threads = []report.ThreadState{
		{Thread: 1, Device: device, Call: "LaunchKernel", Stream: 1, Seconds: 0.002, LastKernel: "memory_fill"},
		{
			Thread:     9,
			Device:     device,
			Call:       "StreamSynchronize",
			Stream:     0,
			Seconds:    60.1,
			LastKernel: "memory_check",
			Stuck:      true,
		},
	}
	return f
}

// Fail adds the faults to r, and sets the verdicts that follow from them.
func Fail(r *report.Report, faults ...report.Fault) *report.Report {
	r.Verdict = report.Fail
	for _, f := range faults {
		r.AddFault(f)
		if d := r.Device(f.Device); d != nil {
			d.Verdict = report.Fail
		}
		for _, w := range r.Workloads {
			for i := range w.Cases {
				if c := &w.Cases[i]; w.Name == f.Workload && c.Name == f.Case {
					c.Status = report.CaseFailed
					c.Failures++
				}
			}
		}
	}
	return r
}
