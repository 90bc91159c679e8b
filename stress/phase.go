package stress

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hipstress/hipc"
	"hipstress/stress/inject"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// runPhases is the main job.
func runPhases(w *Worker) error {
	// Starting the runtime is most of a short run, so the first phase's data is made meanwhile.
	first := prepare(w.Plan, 0)
	if err := w.Open(); err != nil {
		return err
	}
	layouts, err := layOut(w.Plan, w.Selected)
	if err != nil {
		return err
	}
	for i, layout := range layouts {
		p := &phase{Worker: w, Layout: layout, index: i, shared: first, tallies: map[tallyKey]*Tally{}}
		if i > 0 {
			p.shared = prepare(w.Plan, i)
		}
		if err := p.run(); err != nil || w.Stopping() {
			return err
		}
	}
	return nil
}

// prepare starts the Prepare step of each workload of a phase, and returns a function that waits for them.
func prepare(p *plan.Plan, phase int) func() (map[string]workload.Shared, error) {
	shared := sync.OnceValues(func() (map[string]workload.Shared, error) {
		layout, err := NewLayout(p, phase, make([]hipc.Device, max(len(p.Devices), 1)))
		if err != nil {
			return nil, err
		}
		all := map[string]workload.Shared{}
		return all, guarded(func() (err error) {
			for _, part := range layout.Mix {
				part.Setup.Devices = nil
				if part.Prepare != nil && err == nil {
					all[part.Name], err = part.Prepare(part.Setup)
				}
			}
			return err
		})
	})
	go shared() //nolint:errcheck // Each thread asks again.
	return shared
}

// phase is one worker's run of one phase.
type phase struct {
	*Worker
	*Layout
	index  int
	shared func() (map[string]workload.Shared, error)

	// Threads meet at opened when all but their Last workloads are set up, and at ready when all are.
	opened, ready sync.WaitGroup
	clock         loadClock

	mu      sync.Mutex
	tallies map[tallyKey]*Tally
}

type tallyKey struct {
	device   int
	workload string
}

func (p *phase) run() error {
	p.send(Message{Phase: &p.index})
	var own []int
	for i, seat := range p.Seats {
		if p.Owns(seat.Device.Index) {
			own = append(own, i)
		}
	}
	p.opened.Add(len(own))
	p.ready.Add(len(own))
	defer every(200*time.Millisecond, p.publish)()
	defer every(clockTick, func() { p.clock.tick(time.Now()) })()

	// No thread returns an error: each records its own, so that one failure hides no other.
	var threads errgroup.Group
	for _, index := range own {
		threads.Go(func() error {
			r := &runner{
				phase:  p,
				Seat:   &p.Seats[index],
				thread: index,
				opened: sync.OnceFunc(p.opened.Done),
				ready:  sync.OnceFunc(p.ready.Done),
			}
			defer r.ready()
			defer r.opened()
			began := time.Now()
			p.Problem(r.Device.Index, p.Thread(index, r.Device.Index, p.target(index), r.run))
			p.send(Message{Thread: &report.Thread{
				Phase: p.Name, Index: index, Device: r.Device.Index, Streams: cmp.Or(r.OwnStreams, p.Streams),
				Seconds: time.Since(began).Seconds(),
			}})
			return nil
		})
	}
	_ = threads.Wait()

	shared, err := p.shared()
	// After the last phase the process's exit frees the memory, and sooner.
	if err == nil && !p.last() {
		for _, s := range shared {
			s.Close()
		}
	}
	return err
}

func (p *phase) last() bool { return p.index == len(p.Plan.Phases)-1 }

// target says where a planted fault may strike on a thread.
func (p *phase) target(thread int) inject.Target {
	victim := int(workload.Mix64(p.Plan.Seed) % uint64(len(p.Seats)))
	t := inject.Target{
		Victim:       thread == victim,
		VictimDevice: p.Seats[thread].Device.Index == p.Seats[victim].Device.Index,
	}
	for _, place := range p.Seats[thread].Lanes {
		if place.Stream <= 0 {
			t.Launches += max(place.Launches, 1)
			t.Copies += max(place.Copies, 1)
			t.Unchecked = append(t.Unchecked, place.Unchecked...)
		}
	}
	return t
}

// collect moves what a lane has done into its device's tally.
func (p *phase) collect(l *workload.Lane, underLoad bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := tallyKey{l.Device.Index, l.Workload.Name}
	t := p.tallies[key]
	if t == nil {
		t = &Tally{Phase: p.index, Device: key.device, Workload: key.workload}
		p.tallies[key] = t
	}
	t.Take(&l.Tally)
	if underLoad {
		t.Seconds = p.clock.elapsed(time.Now()).Seconds()
	}
}

func (p *phase) publish() {
	p.mu.Lock()
	var all []Tally
	for _, t := range p.tallies {
		snapshot := *t
		snapshot.Cases = slices.Clone(t.Cases)
		snapshot.Metrics = slices.Clone(t.Metrics)
		all = append(all, snapshot)
	}
	p.mu.Unlock()
	if all != nil {
		p.send(Message{Tallies: all})
	}
}
