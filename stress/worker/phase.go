package worker

import (
	"cmp"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/worker/inject"
	"hipstress/stress/workload"
)

// PhaseResult is what [RunPhases] emits. One field is set.
type PhaseResult struct {
	Began   *PhaseStart    `json:",omitempty"`
	Idled   *Idled         `json:",omitempty"`
	Tallies []Tally        `json:",omitempty"`
	Thread  *report.Thread `json:",omitempty"`
}

// PhaseStart says that devices begin the phase with an index.
type PhaseStart struct {
	Phase   int
	Devices []int
}

// TallyKey names the work of one workload on one device, in the phase with an index.
type TallyKey struct {
	Phase    int
	Device   int
	Workload string
}

// Tally is the work that has been done since the last tally with the same key.
type Tally struct {
	TallyKey
	workload.Tally
	// Seconds runs from the start of the load to the latest work counted.
	Seconds float64
	// Elapsed runs from the start of the load to the lanes' latest step of any kind, such as their teardown.
	Elapsed time.Duration
}

// RunPhases runs the plan's phases, one after another.
func RunPhases(w *Worker) error {
	// Starting the runtime is most of a short run, so the first phase's data is made meanwhile.
	stage := w.order.stage()
	shared := prepare(w.Plan, stage.First)
	if err := w.Open(); err != nil {
		return err
	}
	layouts, err := layOut(w.Plan, w.Selected)
	if err != nil {
		return err
	}
	w.reportIdleDevices(layouts)
	for i := stage.First; i < stage.End; i++ {
		layout := layouts[i]
		if i > stage.First {
			shared = prepare(w.Plan, i)
		}
		p := &phase{Layout: layout, worker: w, index: i, shared: shared, tallies: map[TallyKey]*Tally{}}
		if err := p.run(); err != nil || w.Stopping() {
			return err
		}
		// A run lasts as long as it was asked to, with or without its optional workloads.
		if next := i + 1; p.wasLeftOut() && next < len(layouts) && layouts[next].Duration > 0 {
			layouts[next].Duration += layout.Duration
		}
	}
	return nil
}

// reportIdleDevices says at once, and not at the end of a long run, that a device will get no work.
func (w *Worker) reportIdleDevices(layouts []*Layout) {
	for _, layout := range layouts {
		for _, d := range w.Selected {
			if layout.leavesIdle(d.Index) {
				w.Add(report.Untested(d.Index, report.CauseSetup,
					"left idle, as there are fewer threads than devices; use --threads %d, or choose with --devices",
					len(w.Selected)))
			}
		}
	}
}

// prepare starts the Prepare step of each workload of a phase, and returns a function that waits for them.
func prepare(p *plan.Plan, phase int) func() (map[string]workload.Shared, error) {
	await := sync.OnceValues(func() (shared map[string]workload.Shared, err error) {
		err = guarded(func() error {
			shared, err = prepareShared(p, phase)
			return err
		})
		return shared, err
	})
	go await() //nolint:errcheck // Each thread asks again.
	return await
}

func prepareShared(p *plan.Plan, phase int) (map[string]workload.Shared, error) {
	// The devices are not known yet, so the layout rests on a guess at their number.
	layout, err := NewLayout(p, phase, make([]hipc.Device, max(len(p.Devices), 1)))
	if err != nil {
		return nil, err
	}
	shared := map[string]workload.Shared{}
	for _, member := range layout.Mix {
		if member.Prepare == nil {
			continue
		}
		member.Setup.Devices = nil
		shared[member.Name], err = member.Prepare(member.Setup)
		if err != nil {
			return nil, err
		}
	}
	return shared, nil
}

// phase is one worker's run of one phase.
type phase struct {
	*Layout
	worker *Worker
	index  int
	// shared waits for what the workloads' Prepare steps make.
	shared func() (map[string]workload.Shared, error)

	// Threads meet at opened when all but their Last workloads are set up, and at ready when all are.
	opened, ready sync.WaitGroup
	clock         loadClock

	mu sync.Mutex
	// tallies holds the work that has not been published yet.
	tallies map[TallyKey]*Tally
}

func (p *phase) run() error {
	const publishEvery = 200 * time.Millisecond
	if p.Idle {
		p.idle()
		return nil
	}
	p.announce()
	var own []int
	for i, thread := range p.ThreadLayouts {
		if p.worker.order.Drives(thread.Device.Index) {
			own = append(own, i)
		}
	}
	p.opened.Add(len(own))
	p.ready.Add(len(own))
	stopPublishing := every(publishEvery, p.publish)
	defer stopPublishing()
	stopClock := every(clockTick, func() { p.clock.tick(time.Now()) })
	defer stopClock()

	// No thread returns an error: each records its own, so that one failure hides no other.
	var threads errgroup.Group
	for _, index := range own {
		threads.Go(func() error {
			p.runThread(index)
			return nil
		})
	}
	_ = threads.Wait()

	shared, err := p.shared()
	// After the last phase the process's exit frees the memory, and sooner.
	if isLast := p.index == p.worker.order.stage().End-1; !isLast {
		for _, s := range shared {
			s.Close()
		}
	}
	return err
}

// wasLeftOut reports whether the phase had only optional workloads, none of which could run.
func (p *phase) wasLeftOut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.tallies {
		if !t.LeftOut {
			return false
		}
	}
	return len(p.tallies) > 0
}

// announce tells the supervisor which devices begin the phase.
func (p *phase) announce() { p.worker.Emit(PhaseResult{Began: new(p.start())}) }

// start lists the worker's devices that are still to take part in the phase.
func (p *phase) start() PhaseStart {
	start := PhaseStart{Phase: p.index}
	for _, d := range p.worker.Selected {
		if p.worker.order.Drives(d.Index) && !p.worker.board.Stopping(d.Index) {
			start.Devices = append(start.Devices, d.Index)
		}
	}
	return start
}

func (p *phase) runThread(index int) {
	t := &phaseThread{
		phase:      p,
		own:        &p.ThreadLayouts[index],
		index:      index,
		markOpened: sync.OnceFunc(p.opened.Done),
		markReady:  sync.OnceFunc(p.ready.Done),
	}
	// The other threads must not wait for one that has ended early.
	defer t.markReady()
	defer t.markOpened()
	began := time.Now()
	device := t.own.Device.Index
	err := p.worker.Thread(index, device, p.injectionTarget(index), t.run)
	p.worker.CannotTest(device, err)
	p.worker.Emit(PhaseResult{Thread: &report.Thread{
		Phase:   p.Name,
		Index:   index,
		Device:  device,
		Streams: cmp.Or(t.own.Streams, p.Streams),
		Seconds: time.Since(began).Seconds(),
	}})
}

// injectionTarget says where a planted fault may strike on a thread.
func (p *phase) injectionTarget(thread int) inject.Target {
	victim := int(workload.Mix64(p.worker.Plan.Seed) % uint64(len(p.ThreadLayouts)))
	target := inject.Target{
		Victim:       thread == victim,
		VictimDevice: p.ThreadLayouts[thread].Device.Index == p.ThreadLayouts[victim].Device.Index,
	}
	for _, lane := range p.ThreadLayouts[thread].Lanes {
		if lane.Stream <= 0 {
			target.Launches += max(lane.Launches, 1)
			target.Copies += max(lane.Copies, 1)
			target.Unchecked = append(target.Unchecked, lane.Unchecked...)
		}
	}
	return target
}

// collect moves what a lane has done into its device's tally.
func (p *phase) collect(l *Lane, underLoad bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := TallyKey{Phase: p.index, Device: l.Device.Index, Workload: l.Workload.Name}
	t := p.tallies[key]
	if t == nil {
		t = &Tally{TallyKey: key}
		p.tallies[key] = t
	}
	t.Take(&l.Tally)
	t.Elapsed = p.clock.elapsed(time.Now())
	if underLoad {
		t.Seconds = t.Elapsed.Seconds()
	}
}

// publish sends the supervisor the work that has been collected since the last time.
func (p *phase) publish() {
	p.mu.Lock()
	var news []Tally
	for key, t := range p.tallies {
		moved := Tally{TallyKey: key, Seconds: t.Seconds, Elapsed: t.Elapsed}
		moved.Take(&t.Tally)
		news = append(news, moved)
	}
	p.mu.Unlock()
	if news != nil {
		p.worker.Emit(PhaseResult{Tallies: news})
	}
}
