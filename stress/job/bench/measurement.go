package bench

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/internal/hostmem"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/worker"
	"hipstress/stress/worker/inject"
	"hipstress/stress/workload"
)

// A measurement is a series on one device. Its lanes are driven as a phase's are, and timed by its clock.
type measurement struct {
	worker   *worker.Worker
	series   *plan.BenchSeries
	workload *workload.Workload
	device   hipc.Device
	setup    *workload.Setup

	thread *worker.Thread
	driver *worker.Driver
	lanes  []*worker.Lane
	// clock has a lane of its own, on the stream that the timed lanes share.
	clock     *clock
	clockLane *worker.Lane
	// samples has the trials of each case, or those of whole iterations.
	samples map[int][]sample
	// threadFailed is set if there was an error outside the lanes.
	threadFailed bool
}

// measure times a series, emits its outcome, and returns its benchmarks.
func measure(w *worker.Worker, device hipc.Device, timed *workload.Workload, s plan.BenchSeries) []report.Benchmark {
	if w.Stopping() {
		return nil
	}
	m := &measurement{
		worker:   w,
		series:   &s,
		workload: timed,
		device:   device,
		setup:    newSetup(w.Plan.Bench, timed, &s, &device),
		samples:  map[int][]sample{},
	}
	m.setup.Seed = w.Plan.Seed
	m.setup.Devices = w.Selected
	m.driver = &worker.Driver{
		Worker:  w,
		Device:  device,
		Pace:    func(*worker.Lane) bool { return !w.Stopping() },
		Explain: m.explainLane,
		Quiet:   true, // A workload's own lines would repeat for every trial.
	}
	target := inject.Target{
		Victim:       true,
		VictimDevice: true,
		Launches:     timed.Launches,
		Copies:       timed.Copies,
		Unchecked:    append([]string{workload.HoldKernel}, timed.Unchecked...),
	}
	if err := w.OnDevice(0, device.Index, target, m.run); err != nil {
		m.threadFailed = true
		w.Blame(m.explain(err), func(f report.Fault) report.Fault {
			f.Workload = timed.Name
			return m.driver.Place(f)
		})
	}
	ended := m.outcome()
	w.Emit(ended)
	return ended.Benchmarks
}

// failed reports whether there has been a fault or an error, so that no time counts.
func (m *measurement) failed() bool { return m.threadFailed || m.driver.Troubled }

func (m *measurement) canGoOn() bool { return !m.failed() && !m.worker.Stopping() }

func (m *measurement) explain(err error) error {
	if hipc.CodeOf(err) != hipc.CodeOutOfMemory {
		return err
	}
	return fmt.Errorf("too little memory is free for %s; stop what else uses it, or lower --elements (%w)",
		m.workload.Name, err)
}

// explainLane drops the error of a workload that has no case to run. A run refuses to do nothing, where a benchmark
// shows the reason and goes on. It also drops errors after the first, which the lanes' shared stream passes on.
func (m *measurement) explainLane(_ *worker.Lane, err error) error {
	_, fromRuntime := errors.AsType[*hipc.Error](err)
	if m.failed() || !fromRuntime && len(m.lanes) > 0 && m.allSkipped() {
		return nil
	}
	return m.explain(err)
}

func (m *measurement) run(t *worker.Thread) {
	m.thread = t
	m.driver.Thread = t
	t.Note("timing " + m.workload.Name)
	// Each lane of a batch counts as a thread, since the lanes of one thread share buffers by taking turns.
	m.setup.Threads = m.countLanes()
	m.setup.Lanes = m.setup.Threads
	if m.workload.Scope == workload.PerDevice {
		m.setup.Lanes = len(m.worker.Selected)
	}
	var shared workload.Shared
	if m.workload.Prepare != nil && t.Err() == nil {
		var err error
		shared, err = m.workload.Prepare(m.setup)
		if err != nil {
			t.Fail(err)
			return
		}
		defer shared.Close()
	}
	stream := t.StreamCreate(hipc.StreamNonBlocking, 0)
	if t.Err() != nil {
		return
	}

	m.openLanes(stream, shared)
	m.runTrials()

	for _, l := range m.lanes {
		l.Close()
	}
	m.clockLane.Close()
	t.StreamSync(stream) // Pools give memory back here.
	if m.failed() {
		_ = t.TakeErr() // The one fault is enough.
	}
	t.StreamDestroy(stream)
}

// timedHost is the host of a lane, with the clock that makes its work count as a benchmark's.
type timedHost struct {
	workload.Host
	*clock
}

func (m *measurement) openLanes(stream hipc.Stream, shared workload.Shared) {
	m.clockLane = m.newLane(stream, 0)
	m.clockLane.Turn(func() { m.clock = newClock(m.clockLane.Lane, m.workload.Bench.Batch) })
	for i := 0; i < m.setup.Threads && m.canGoOn(); i++ {
		l := m.newLane(stream, i)
		l.Host = timedHost{l.Host, m.clock}
		l.Shared = shared
		if m.workload.Scope == workload.PerThread {
			l.Stream = hipc.NullStream
			l.StreamIndex = report.Nowhere
		}
		m.lanes = append(m.lanes, l)
		l.Open()
	}
}

func (m *measurement) newLane(stream hipc.Stream, index int) *worker.Lane {
	l := m.driver.NewLane(m.workload, m.setup)
	l.Stream = stream
	l.ThreadIndex = index
	l.Index = index
	if m.workload.Scope == workload.PerDevice {
		l.Index = slices.IndexFunc(m.worker.Selected, func(d hipc.Device) bool { return d.Index == m.device.Index })
	}
	return l
}

// countLanes gives a batch enough lanes to hide the start and the end of its timing, where memory allows.
// It fails the thread if even one would not fit.
func (m *measurement) countLanes() int {
	const enough = 1536 << 20
	const emulatedLanes = 2
	var need workload.Need
	if m.workload.Need != nil {
		need = m.workload.Need(m.setup, &m.device)
	}
	free, _ := m.thread.MemInfo()
	host := need.HostPerLane + need.HostPerThread + need.HostShared
	hostFree := hostmem.Available()
	if m.device.Integrated {
		free = min(free, hostFree-min(host, hostFree))
	}
	if need.DevicePerLane > free || host > hostFree {
		m.thread.Fail(
			fmt.Errorf(
				"too little memory: %s needs %s on the device and %s on the host, "+
					"which have %s and %s free; lower --elements",
				m.workload.Name,
				display.Bytes(need.DevicePerLane),
				display.Bytes(host),
				display.Bytes(free),
				display.Bytes(hostFree),
			),
		)
	}
	most := uint64(workload.MostInBatch)
	if !m.workload.Bench.Batch {
		most = 1
	} else if emulated(&m.device) {
		most = emulatedLanes
	}
	most = min(most, hostFree/2/max(need.HostPerLane+need.HostPerThread, 1))
	most = min(most, min(enough, free/2)/max(need.DevicePerLane, 1))
	return int(max(most, 1))
}

// runTrials warms up, and then runs an iteration for each trial.
func (m *measurement) runTrials() {
	const leastWarmUp = 20 * time.Millisecond
	began := time.Now()
	trials := 0
	for done := 0; trials < m.worker.Plan.Bench.Trials && m.canGoOn() && !m.allSkipped(); done++ {
		warm := done > m.workload.Bench.WarmUp && (emulated(&m.device) || time.Since(began) >= leastWarmUp)
		samples := m.iterate()
		if !warm || !m.canGoOn() {
			continue
		}
		trials++
		for c, s := range samples {
			m.samples[c] = append(m.samples[c], s)
		}
	}
}

func (m *measurement) allSkipped() bool {
	return !slices.ContainsFunc(
		m.series.Cases,
		func(c int) bool { return m.lanes[0].Tally.Cases[c].Status != report.CaseSkipped },
	)
}

// iterate runs one checked iteration on every lane, and returns its times by case.
func (m *measurement) iterate() (samples map[int]sample) {
	before := m.lanes[0].Tally.Amount
	m.clockLane.Turn(func() {
		m.clock.begin()
		m.clock.submit(m.lanes)
		for _, l := range m.lanes {
			l.Check()
		}
		samples = m.clock.end(workOf(m.lanes[0].Tally.Amount-before, m.workload.Unit))
	})
	return samples
}

func workOf(amount float64, unit string) workload.Work {
	w := workload.Work{Case: wholeIteration}
	switch unit {
	case "B":
		w.Bytes = uint64(amount)
	case "FLOP":
		w.FLOP = uint64(amount)
	case "OP":
		w.Operations = uint64(amount)
	case "launches":
		w.Launches = uint64(amount)
	}
	return w
}
