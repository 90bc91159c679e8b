package fuzz

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"hipstress/hipc"
	"hipstress/stress"
	"hipstress/stress/inject"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/execute"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// searchJob runs generated programs in one process, up to the first that fails.
const searchJob = plan.JobSearch

var _ = stress.RegisterJob(searchJob, stress.Job{Run: runSearch})

type search plan.Search

// news is what the search job emits. One field is set.
type news struct {
	// Options comes first. With the seed, it lets the supervisor make any of the programs again.
	Options *generate.Options `json:",omitempty"`
	// Begins is the number of the program that is about to run.
	Begins *uint64 `json:",omitempty"`
	// Ran is what that program has added, once it has passed.
	Ran *ran `json:",omitempty"`
}

type ran struct {
	Coverage coverage
	Counts   report.Counts
	Seconds  float64
}

func (s *search) program(seed, number uint64, o generate.Options) *program.Program {
	p := generate.Program(seed, number, o)
	p.MaxLatency = s.MaxLatency
	return p
}

// predict starts to make a program's schedule, so that the device need not wait for that.
func (s *search) predict(seed, number uint64, o generate.Options) (await func() (*oracle.Schedule, error)) {
	await = sync.OnceValues(func() (*oracle.Schedule, error) { return oracle.Predict(s.program(seed, number, o)) })
	go await() //nolint:errcheck // The caller gets the same result.
	return await
}

func runSearch(w *stress.Worker) error {
	s := search(*w.Plan.Search)
	if err := w.Open(); err != nil {
		return err
	}
	options, err := s.options(w)
	if err != nil {
		w.Blame(err, func(f report.Fault) report.Fault { return f })
		return nil
	}
	w.Emit(news{Options: &options})
	m := execute.New(w)
	began := time.Now()
	next := s.predict(w.Plan.Seed, s.First, options)
	for number := s.First; number < s.End && !w.Stopping(); number++ {
		if s.Duration > 0 && time.Since(began) >= s.Duration && number-s.First >= uint64(len(w.Selected)) {
			break
		}
		started := time.Now()
		schedule, err := next()
		if err != nil {
			return fmt.Errorf("program %d is not valid, which is hipstress's own bug: %w", number, err)
		}
		next = s.predict(w.Plan.Seed, number+1, options)
		w.Emit(news{Begins: &number})
		if runRounds(w, m.Start(schedule, shiftOf(number, len(w.Selected))), 0, func(int) {}) != nil {
			break
		}
		w.Emit(news{Ran: &ran{cover(schedule), m.Counts, time.Since(started).Seconds()}})
		m.Counts = report.Counts{}
	}
	return nil
}

// shiftOf deals the programs to the devices in turn.
func shiftOf(number uint64, devices int) int { return int(number % uint64(max(devices, 1))) }

// options fits the programs to the system. It also starts the runtime on every device, which is slow, so
// that the short hang timeout does not have to allow for that.
func (s *search) options(w *stress.Worker) (generate.Options, error) {
	// On a GPU, long programs spread the cost of creating things. The emulator's kernels wake up late.
	o := generate.Options{Ops: 400, Delay: 60 * time.Microsecond, MaxBytes: 1 << 20, Tidy: w.Plan.Inject == "skip-wait"}
	if w.Backend.Name() == "cpu" {
		o = generate.Options{Ops: 60, Delay: 200 * time.Microsecond, MaxBytes: 20 << 10}
	}
	if !s.KnownBugs {
		if note := avoidKnownBugs(w.Backend.Name(), &o); note != "" {
			w.Note(note)
		}
	}
	if s.Ops > 0 {
		o.Ops = s.Ops
	}
	o.Devices = len(w.Selected)
	o.Peers = true
	o.Pools = !slices.ContainsFunc(w.Selected, func(d hipc.Device) bool { return d.NoPools != "" })
	err := w.OnDevice(0, w.Selected[0].Index, inject.Target{}, func(t *stress.Thread) {
		for _, d := range w.Selected {
			t.SetDevice(d.Index)
			for _, peer := range w.Selected {
				o.Peers = o.Peers && (peer.Index == d.Index || t.CanAccessPeer(d.Index, peer.Index))
			}
		}
	})
	return o, err
}
