package bench

import (
	"iter"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/worker"
	"hipstress/stress/workload"
)

// wholeIteration stands for the case in the sample of a workload that starts no clock of its own.
const wholeIteration = -1

// A sample is the work and the device time of so many runs of one case.
type sample struct {
	workload.Work
	runs int
	took time.Duration
}

func (s *sample) add(o sample) {
	s.Case = o.Case
	s.Ceiling = o.Ceiling
	s.runs += o.runs
	s.took += o.took
	s.Bytes += o.Bytes
	s.Items += o.Items
	s.Launches += o.Launches
	s.FLOP += o.FLOP
	s.Operations += o.Operations
}

func (s *sample) trial() report.Trial {
	seconds := max(s.took, time.Nanosecond).Seconds()
	t := report.Trial{Runs: s.runs, Seconds: seconds / float64(s.runs), Rates: []report.Metric{}}
	for _, r := range rates {
		if amount := r.of(&s.Work); amount > 0 {
			t.Rates = append(t.Rates, report.Metric{Name: r.name, Value: float64(amount) / seconds, Unit: r.unit})
		}
	}
	return t
}

// A stretch is a sample whose time is still to be read from its events.
type stretch struct {
	sample
	start, stop hipc.Event
}

// clock is a [workload.Clock] that times the stretches of one iteration at a time with device events.
type clock struct {
	// lane is the clock's own, on the stream that the timed lanes share.
	lane  *workload.Lane
	batch bool
	// flush is memory to write over, which leaves nothing else in the cache.
	flush      hipc.Ptr
	flushBytes uint64

	// stretches keeps its events from one iteration to the next. The first is the whole iteration.
	stretches []stretch
	used      int
	// pause is set while a lane of a batch runs. It hands the thread to the next lane.
	pause func(struct{}) bool
}

func newClock(l *workload.Lane, batch bool) *clock {
	// The runtime's figure leaves out AMD's Infinity Cache, of up to 256 MiB.
	const leastFlush, emulatedFlush = 512 << 20, 4096
	c := &clock{lane: l, batch: batch}
	if batch {
		c.flushBytes = min(max(leastFlush, 4*l.CacheBytes()), l.Device.MemoryBytes/8)
		if l.Emulated() {
			c.flushBytes = emulatedFlush
		}
		c.flush = l.DeviceBuffer(c.flushBytes)
	}
	return c
}

func (c *clock) open(s hipc.Stream) {
	if c.used == len(c.stretches) {
		c.stretches = append(
			c.stretches,
			stretch{start: c.lane.NewEvent(hipc.EventDefault), stop: c.lane.NewEvent(hipc.EventDefault)},
		)
	}
	c.used++
	c.current().sample = sample{}
	c.lane.EventRecord(c.current().start, s)
}

func (c *clock) current() *stretch { return &c.stretches[c.used-1] }

// Start begins a stretch, or waits for the rest of the batch to get there.
func (c *clock) Start(l *workload.Lane) {
	if c.pause != nil {
		c.pause(struct{}{})
	} else {
		c.open(l.Stream)
	}
}

// Stop ends a stretch in the same way.
func (c *clock) Stop(l *workload.Lane, w workload.Work) {
	c.current().add(sample{Work: w, runs: 1})
	if c.pause != nil {
		c.pause(struct{}{})
	} else {
		c.lane.EventRecord(c.current().stop, l.Stream)
	}
}

// begin starts an iteration.
func (c *clock) begin() {
	c.used = 0
	c.open(c.lane.Stream)
}

// submit calls each lane's Submit. Those of a batch run as coroutines, in step, so that the stream gets
// every lane's preparation for a stretch, then all their timed work back to back, then all their checks.
func (c *clock) submit(lanes []*worker.Lane) {
	if !c.batch {
		lanes[0].Submit()
		return
	}
	resumes := make([]func() (struct{}, bool), len(lanes))
	pauses := make([]func(struct{}) bool, len(lanes))
	for i, l := range lanes {
		resume, stop := iter.Pull(func(pause func(struct{}) bool) {
			c.pause = pause
			pauses[i] = pause
			l.Submit()
		})
		defer stop()
		resumes[i] = resume
	}
	step := func() (paused bool) {
		for i, resume := range resumes {
			c.pause = pauses[i]
			_, more := resume()
			paused = paused || more
		}
		c.pause = nil
		return paused
	}
	for step() {
		c.lane.MemsetAsync(c.flush, workload.Poison, c.flushBytes, c.lane.Stream)
		c.lane.Hold(len(lanes))
		c.open(c.lane.Stream)
		step()
		c.lane.EventRecord(c.current().stop, c.lane.Stream)
	}
}

// end finishes an iteration that did so much work, and sums its stretches by case.
func (c *clock) end(whole workload.Work) map[int]sample {
	timed := c.stretches[1:c.used]
	if len(timed) == 0 {
		timed = c.stretches[:1]
		timed[0].sample = sample{Work: whole, runs: 1}
		c.lane.EventRecord(timed[0].stop, c.lane.Stream)
	}
	samples := map[int]sample{}
	for _, s := range timed {
		c.lane.EventSync(s.stop)
		s.took = c.lane.EventElapsed(s.start, s.stop)
		sum := samples[s.Case]
		sum.add(s.sample)
		samples[s.Case] = sum
	}
	return samples
}
