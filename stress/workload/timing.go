package workload

import (
	"time"

	"hipstress/hipc"
)

// Bench says how a benchmark runs a workload. It runs ordinary, checked iterations, and times what the
// workload puts between [Lane.StartClock] and [Lane.StopClock]. A workload with a "cases" option is run
// for one case at a time.
type Bench struct {
	// Batch suits short launches. Many lanes then share a stream, and the clock runs once for the same
	// stretch of each one's Submit, with the cache flushed first. Every lane has to time the same stretches.
	Batch bool
	// Elements is the default size on a GPU, for a workload whose work follows [Setup.Elements].
	Elements uint64
	// Options replace the options' defaults on a GPU.
	Options map[string]string
	// Variants, if set, are timed in place of the plain workload. The others are compared with the last.
	Variants []Variant
	// WarmUp is how many more iterations the workload needs than most to reach its pace.
	WarmUp int
}

// MostInBatch bounds the lanes of a [Bench.Batch].
const MostInBatch = 32

// LaunchSeries is how many launches the ceilings of launching time at once, and the launch workload's default.
const LaunchSeries = 1024

// Variant is a workload with some options set.
type Variant struct {
	Name    string
	Options map[string]string
}

// Ceiling names the most that a device can do of one thing.
type Ceiling string

// The ceilings of memory, the link and launches. Those of arithmetic are named as compute's cases are.
const (
	WriteCeiling    Ceiling = "write"
	ReadCeiling     Ceiling = "read"
	CopyCeiling     Ceiling = "copy"
	UploadCeiling   Ceiling = "upload"
	DownloadCeiling Ceiling = "download"
	DuplexCeiling   Ceiling = "duplex"
	// QueuedCeiling is for launches that are all waiting when the clock starts, and DirectCeiling for
	// those that the host makes while it runs.
	QueuedCeiling Ceiling = "queued-launch"
	DirectCeiling Ceiling = "direct-launch"
	GraphCeiling  Ceiling = "graph-launch"
)

// Work is what a case did while the clock ran. Amounts that mean nothing for it are zero.
type Work struct {
	Case int
	// Ceiling, if set, is what bounds the case.
	Ceiling Ceiling
	// Operations are those of arithmetic that is not all floating point.
	Bytes, Items, FLOP, Operations, Launches uint64
}

// A Clock is a [Host] that times work.
type Clock interface {
	Start(l *Lane)
	Stop(l *Lane, w Work)
}

// StartClock starts a benchmark's clock, in the order of the lane's stream. Outside a benchmark it does nothing.
func (l *Lane) StartClock() {
	if c, ok := l.Host.(Clock); ok {
		c.Start(l)
	}
}

// StopClock stops it in the same way. The work has to be on the lane's stream, joined to it, or finished.
func (l *Lane) StopClock(w Work) {
	if c, ok := l.Host.(Clock); ok {
		c.Stop(l, w)
	}
}

// HoldKernel is the kernel that [Lane.Hold] launches. It has no result.
const HoldKernel = "launch_hold"

// Hold keeps the lane's stream busy for as long as the host may take to queue so many launches behind it.
// It does not count in the lane's tally.
func (l *Lane) Hold(launches int) {
	const perLaunch = 15 * time.Microsecond
	counts := l.Tally.Counts
	l.Run(l.Load("launch", HoldKernel), hipc.Linear(1, 1), uint64(launches+2)*uint64(perLaunch))
	l.Tally.Counts = counts
}
