package fuzz

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"hipstress/stress/job/programjob"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/edit"
	"hipstress/stress/program/execute"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// Search is the job that runs generated programs one after another, up to the first that fails.
type Search struct {
	input *plan.Search
	seed  uint64
	// nearIsUnsafe reports whether the program to mutate has a release that races with a use.
	nearIsUnsafe func() bool

	// options is what the worker makes programs with. It lets the supervisor make any of them again.
	options generate.Options
	// next is one more than the number of the last program that began.
	next   uint64
	passed uint64
	// onPass, if set, is told of each program that has passed.
	onPass func(number uint64, work *passedProgram)
}

// searchResult is what the search job emits. One field is set, and Options comes first.
type searchResult struct {
	Options *generate.Options `json:",omitempty"`
	// Begins is the number of the program that is about to run.
	Begins *uint64        `json:",omitempty"`
	Passed *passedProgram `json:",omitempty"`
}

// passedProgram is the work of one program that has passed.
type passedProgram struct {
	Coverage coverage
	Counts   report.Counts
	Seconds  float64
}

// NewSearch returns the job of a plan that has a search.
func NewSearch(p *plan.Plan) *Search {
	s := &Search{input: p.Search, seed: p.Seed, next: p.Search.First}
	s.nearIsUnsafe = sync.OnceValue(func() bool {
		schedule, err := oracle.Predict(s.input.Near)
		return err == nil && schedule.Unsafe != ""
	})
	return s
}

func (s *Search) program(number uint64, options generate.Options) *program.Program {
	var p *program.Program
	if s.input.Near != nil {
		p = edit.Mutate(s.input.Near, rand.New(rand.NewPCG(s.seed, number)), s.nearIsUnsafe())
	} else {
		p = generate.Program(s.seed, number, options)
	}
	roles := len(p.Roles)
	if !edit.Without(p, s.input.Avoid) || len(p.Roles) != roles {
		p = trivialProgram(roles)
	}
	p.MaxLatency = cmp.Or(s.input.MaxLatency, p.MaxLatency)
	p.Number(s.input.FirstLine)
	return p
}

// predict starts to make a program's schedule, so that the device need not wait for that.
func (s *Search) predict(number uint64, options generate.Options) (await func() (*oracle.Schedule, error)) {
	await = sync.OnceValues(func() (*oracle.Schedule, error) { return oracle.Predict(s.program(number, options)) })
	go await() //nolint:errcheck // The caller gets the same result.
	return await
}

// Run deals the programs to the devices in turn.
func (s *Search) Run(w *worker.Worker) error {
	if err := w.Open(); err != nil {
		return err
	}
	options, err := s.fitOptions(w)
	if err != nil {
		w.Blame(err, func(f report.Fault) report.Fault { return f })
		return nil
	}
	// With roles, all processes make the same programs, and the first speaks for them.
	role := 0
	emit := w.Emit
	if w.Process > 0 {
		role = w.Process
		emit = func(any) {}
	}
	emit(searchResult{Options: &options})
	machine := execute.New(w)
	machine.Load = programjob.LoadReader(w)
	if err := machine.Join(s.input.Roles); err != nil {
		return err
	}
	began := time.Now()
	awaitNext := s.predict(s.input.First, options)
	for number := s.input.First; number < s.input.End && !w.Stopping(); number++ {
		everyDeviceHadOne := number-s.input.First >= uint64(len(w.Selected))
		if !machine.Agree(!everyDeviceHadOne || !s.timeIsUp(time.Since(began))) {
			break
		}
		started := time.Now()
		schedule, err := awaitNext()
		if err != nil {
			return fmt.Errorf("program %d is not valid, which is hipstress's own bug: %w", number, err)
		}
		awaitNext = s.predict(number+1, options)
		if err := machine.Fits(schedule); err != nil {
			return err
		}
		emit(searchResult{Begins: &number})
		machine.Counts = report.Counts{}
		run := machine.Start(schedule, shiftOf(number, len(w.Selected)))
		if programjob.RunRounds(w, run, 0, func(int) {}) != nil {
			break // The machine has recorded why.
		}
		if missing := programjob.MissingWork(schedule.DueOf(role), machine.Counts); missing != "" {
			return fmt.Errorf("program %d did not run in full, which is hipstress's own bug: %s", number, missing)
		}
		emit(searchResult{Passed: &passedProgram{
			Coverage: cover(schedule),
			Counts:   machine.Counts,
			Seconds:  time.Since(started).Seconds(),
		}})
	}
	return nil
}

func (s *Search) timeIsUp(elapsed time.Duration) bool {
	return s.input.Duration > 0 && elapsed >= s.input.Duration
}

// Fold follows which program is running, and counts those that pass.
func (s *Search) Fold(_ *supervise.Record, received supervise.Result) {
	var news searchResult
	received.Decode(&news)
	switch {
	case news.Options != nil:
		s.options = *news.Options
	case news.Begins != nil:
		s.next = *news.Begins + 1
	case news.Passed != nil && news.Passed.Counts.Iterations > 0:
		s.passed++
		if s.onPass != nil {
			s.onPass(s.next-1, news.Passed)
		}
	}
}

// Missing demands all the programs, or else all the time. The campaign sees to it that each device had its share.
func (s *Search) Missing(record *supervise.Record, _ int) string {
	elapsed := time.Duration(record.WallSeconds * float64(time.Second))
	allBegunPassed := s.passed == s.next-s.input.First
	if allBegunPassed && (s.next == s.input.End || s.timeIsUp(elapsed)) {
		return ""
	}
	return fmt.Sprintf("the search ended early, after %d programs had passed", s.passed)
}

// shiftOf is the position among the selected devices of a program's device 0.
func shiftOf(number uint64, devices int) int { return int(number % uint64(max(devices, 1))) }
