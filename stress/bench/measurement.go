package bench

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress"
	"hipstress/stress/display"
	"hipstress/stress/hostmem"
	"hipstress/stress/inject"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// A measurement is a series on one device. It is the [workload.Host] of its lanes.
type measurement struct {
	*stress.Worker
	*clock
	order    *order
	series   *series
	workload *workload.Workload
	device   hipc.Device

	thread  *stress.Thread
	setup   *workload.Setup
	lanes   []*workload.Lane
	runners []workload.Runner
	// samples has the trials of each case, or those of whole iterations.
	samples map[int][]sample
	// spoilt is set if there was a fault or an error, so that no time counts.
	spoilt bool
}

func (m *measurement) measure() []report.Benchmark {
	if m.Stopping() {
		return nil
	}
	m.setup = m.order.setup(m.workload, m.series, &m.device)
	m.samples = map[int][]sample{}
	m.setup.Seed = m.Plan.Seed
	m.setup.Devices = m.Selected
	target := inject.Target{
		Victim: true, VictimDevice: true, Launches: m.workload.Launches, Copies: m.workload.Copies,
		Unchecked: append([]string{workload.HoldKernel}, m.workload.Unchecked...),
	}
	m.blame(m.OnDevice(0, m.device.Index, target, m.run))
	o := m.outcome()
	m.Emit(o)
	return o.Benchmarks
}

func (m *measurement) blame(err error) {
	m.spoilt = m.spoilt || err != nil
	if hipc.CodeOf(err) == hipc.CodeOutOfMemory {
		err = fmt.Errorf(
			"too little memory is free for %s; stop what else uses it, or lower --elements (%w)",
			m.workload.Name,
			err,
		)
	}
	m.Blame(err, func(f report.Fault) report.Fault {
		f.Device = m.device.Index
		f.Thread = 0
		f.Workload = m.workload.Name
		return f
	})
}

func (m *measurement) run(t *stress.Thread) {
	m.thread = t
	t.Note("timing " + m.workload.Name)
	// Each lane of a batch counts as a thread, since the lanes of one thread share buffers by taking turns.
	m.setup.Threads = m.countLanes()
	m.setup.Lanes = m.setup.Threads
	if m.workload.Scope == workload.PerDevice {
		m.setup.Lanes = len(m.Selected)
	}
	var shared workload.Shared
	if m.workload.Prepare != nil && t.Err() == nil {
		var err error
		if shared, err = m.workload.Prepare(m.setup); err == nil {
			defer shared.Close()
		}
		t.Fail(err)
	}
	stream := t.StreamCreate(hipc.StreamNonBlocking, 0)
	if t.Err() != nil {
		return
	}
	own := m.newLane(stream, 0)
	m.clock = newClock(own, m.workload.Bench.Batch)
	for i := 0; i < m.setup.Threads && m.sound(); i++ {
		l := m.newLane(stream, i)
		l.Shared = shared
		if m.workload.Scope == workload.PerThread {
			l.Stream = hipc.NullStream
			l.StreamIndex = report.Nowhere
		}
		m.lanes = append(m.lanes, l)
		m.runners = append(m.runners, nil)
		if l.Err() == nil {
			m.runners[i] = m.workload.Open(l)
		}
		// A run refuses to do nothing, where a benchmark shows the reason and goes on.
		if _, fromRuntime := errors.AsType[*hipc.Error](l.Err()); !fromRuntime && m.allSkipped() {
			_ = l.TakeErr()
		}
	}
	m.repeat()
	for _, l := range append(slices.Clone(m.lanes), own) {
		failed := l.TakeErr() != nil
		l.Close()
		if !failed { // Its one fault is enough.
			m.blame(l.TakeErr())
		}
	}
	t.StreamSync(stream)
	if m.spoilt { // Pools give memory back here.
		_ = t.TakeErr()
	}
	t.StreamDestroy(stream)
}

// countLanes gives a batch enough lanes to hide the start and the end of its timing, where memory allows.
// It fails the thread if even one would not fit.
func (m *measurement) countLanes() int {
	const enough, emulatedLanes = 3 << 29, 2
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
				"too little memory: %s needs %s on the device and %s on the host, which have %s and %s free; lower --elements",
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
	return int(max(1, min(most, min(enough, free/2)/max(need.DevicePerLane, 1))))
}

func (m *measurement) newLane(stream hipc.Stream, index int) *workload.Lane {
	l := workload.NewLane(m.workload, m.setup, m.device, m.thread.Doer)
	l.Host = m
	l.Stream = stream
	l.ThreadIndex = index
	l.Index = index
	if m.workload.Scope == workload.PerDevice {
		l.Index = slices.IndexFunc(m.Selected, func(d hipc.Device) bool { return d.Index == m.device.Index })
	}
	return l
}

// sound reports whether the series can go on, and records the first error of a lane.
func (m *measurement) sound() bool {
	for _, l := range append(slices.Clip(m.lanes), m.lane) {
		if !m.spoilt {
			m.blame(l.Err())
		}
	}
	return !m.spoilt && !m.Stopping()
}

// repeat warms up, and then runs an iteration for each trial.
func (m *measurement) repeat() {
	const leastWarmUp = 20 * time.Millisecond
	warmUp := 1 + m.workload.Bench.WarmUp
	began := time.Now()
	for done, trials := 0, 0; trials < m.order.Trials && m.sound() && !m.allSkipped(); done++ {
		warm := done >= warmUp && (emulated(&m.device) || time.Since(began) >= leastWarmUp)
		samples := m.iterate()
		if !m.sound() {
			return
		}
		if warm {
			trials++
			for c, s := range samples {
				m.samples[c] = append(m.samples[c], s)
			}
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
func (m *measurement) iterate() map[int]sample {
	before := m.lanes[0].Tally.Amount
	m.begin()
	m.submit(m.runners)
	for i, l := range m.lanes {
		if l.Err() == nil {
			m.runners[i].Check()
		}
		if l.Err() == nil {
			l.Iteration++
			l.Tally.Iterations++
		}
	}
	return m.end(workOf(m.lanes[0].Tally.Amount-before, m.workload.Unit))
}

func workOf(amount float64, unit string) workload.Work {
	w := workload.Work{Case: wholeIteration}
	if field := map[string]*uint64{"B": &w.Bytes, "FLOP": &w.FLOP, "OP": &w.Operations, "launches": &w.Launches}[unit]; field != nil {
		*field = uint64(amount)
	}
	return w
}

// Fault records a fault, which ends the series.
func (m *measurement) Fault(f report.Fault) {
	m.spoilt = true
	m.Worker.Fault(f)
}

// Print drops a workload's own lines, which would repeat for every trial.
func (m *measurement) Print(string) {}

// Pace is a pause between the pieces of an iteration.
func (m *measurement) Pace() bool {
	m.thread.Beat()
	return !m.Stopping()
}

// Spawn runs f on a new OS thread with the same device, and waits for that thread to end.
func (m *measurement) Spawn(f func(*hipc.Thread)) (err error) {
	m.thread.Idle(
		func() { err = m.OnDevice(0, m.device.Index, inject.Target{}, func(t *stress.Thread) { f(t.Thread) }) },
	)
	return err
}
