package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/job/programjob"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/execute"
	"hipstress/stress/program/minimise"
	"hipstress/stress/report"
)

// Finding is a program that fails.
type Finding struct {
	Program *program.Program
	// Fault is the latest that was seen of the failure. Its title says which failures are the same.
	Fault report.Fault
	// Was is the number of operations that the program had at first.
	Was int
	// rate is that of the program as it now is.
	rate
	// Cut is set if shrinking ended before it had run out of things to try.
	Cut bool

	// shift is where the program failed, once that is known.
	shift *int
	// timeout is a hang timeout that is as short as is safe, once that is known.
	timeout time.Duration
	// retitled is set once a campaign has taken the fault that fresh processes show in place of the first.
	retitled bool
}

// NotReproducedError says that a program did not fail as it was to.
type NotReproducedError struct {
	plan.Effort
	// Other is a different failure that it showed, and Reason why it could not run. Both may be empty.
	Other  *report.Fault
	Reason string
}

func (e *NotReproducedError) Error() string {
	if e.Reason != "" {
		return e.Reason
	}
	return fmt.Sprintf("the program did not fail in %s of up to %v each", display.Plural(e.Tries, "run"), e.Patience)
}

type shrinker struct {
	*Lab
	*Finding
	effort   plan.Effort
	ctx      context.Context //nolint:containedctx // It lives for one call of Shrink.
	deadline time.Time
	// err ends the work: bad usage, or a wedged device.
	err error
	// rounds is how many the program is given to fail in, and attempts the number of processes.
	rounds, attempts int
	// limit, if set, ends an attempt when it has had as long as those that the hit rate was measured with.
	limit time.Duration
	// least is the number of rounds that the program came with.
	least int
	// firstRound is set if the program failed at once, every time.
	firstRound bool
	// witness is the line at which the failure last showed.
	witness int
	// repetition is how often the calibrated program runs each of its lines in a round, on average.
	repetition float64
	// knownBug is set if the program came with what a healthy device is known to get wrong.
	knownBug bool
	// said is when progress was last shown, and shown the size that it gave.
	said  time.Time
	shown int
}

// Shrink makes a finding's program smaller while it fails in the same way, or with no title yet, in the way
// that it first does. Whatever the error, the finding holds the best that was reached.
func (l *Lab) Shrink(ctx context.Context, f *Finding, e plan.Effort) error {
	f.Was = f.Program.Len()
	s := &shrinker{
		Lab:     l,
		Finding: f,
		effort:  e,
		ctx:     ctx,
		least:   max(f.Program.Rounds, 1),
		said:    time.Now(),
		shown:   f.Was,
	}
	original := f.Program
	if err := s.calibrate(); err != nil {
		return cmp.Or(s.err, err)
	}
	s.knownBug = programjob.MeetsKnownBug(l.backend, original)
	if s.racy() && !s.firstRound {
		s.sharpen(s.suspects())
	}
	s.deadline = time.Now().Add(e.Time)
	s.minimise()
	// A short timeout may have taken something slow for a hang.
	if f.Fault.Kind == report.KindHang && !s.fails(f.Program, l.Plan.Timeout) && !s.stopped() {
		f.Program = original
		f.timeout = l.Plan.Timeout
		s.minimise()
	}
	if s.racy() || s.Fault.Kind != report.KindLeak && !s.firstRound {
		s.sharpen(timings(f.Program, coldDelay))
	}
	s.finish()
	programjob.ExplainKnownBug(l.backend, f.Program, &f.Fault)
	return s.err
}

func (s *shrinker) stopped() bool { return s.err != nil || s.ctx.Err() != nil }

func withRounds(p *program.Program, rounds int) *program.Program {
	q := *p
	q.Rounds = rounds
	return &q
}

// run returns the outcome of a trial, and whether it showed the failure.
func (s *shrinker) run(t trial) (o outcome, hit bool) {
	if s.stopped() {
		return outcome{Report: &report.Report{}}, false
	}
	o, hit, s.err = s.test(s.ctx, s.Finding, t)
	if hit {
		s.witness = execute.Line(&s.Fault)
	}
	return o, hit
}

// calibrate finds out how readily the program fails, and from that how long its variants are to be tried.
func (s *shrinker) calibrate() error {
	const enough, missed = 3, 0.05
	failure := &NotReproducedError{Effort: s.effort}
	hits := 0
	tries := 0
	rounds := 0
	lengths := s.lengths()
	for ; hits < enough && tries < s.effort.Tries && !s.stopped(); tries++ {
		o, hit := s.run(trial{task: lengths[0]})
		if !hit && len(lengths) > 1 {
			hits = 0
			tries = -1
			rounds = 0
			lengths = lengths[1:]
		}
		switch {
		case hit:
			hits++
			rounds = rounds + o.at.Round*3/2
		case o.fault("") != nil:
			failure.Other = o.fault("")
		case !o.began && o.Has(report.SeverityUntested):
			failure.Reason = o.Errors()[0]
			return failure
		}
	}
	// Other processes share the device's memory, and a runtime may grow a cache at any time.
	if s.Fault.Kind == report.KindLeak && hits > 0 && 2*hits <= tries {
		failure.Reason = fmt.Sprintf("memory grew in only %d of %d runs, which is no sign of a leak", hits, tries)
	}
	if hits == 0 || failure.Reason != "" {
		if !s.stopped() {
			s.rate = rate{Hits: hits, Tries: tries}
		}
		return failure
	}
	// Five times the mean wait for a failure misses about 1 in 100.
	s.rounds = min(5*rounds/hits+2, program.MaxRounds)
	s.firstRound = rounds == 0 && hits == tries
	if leaks(s.Program) {
		s.rounds = s.least
	}
	s.attempts = 1
	s.repetition = repetition(s.Program)
	s.limit = lengths[0].Duration
	if hits < tries {
		s.attempts = min(int(math.Ceil(math.Log(missed)/math.Log(1-float64(hits)/float64(tries)))), 2*s.effort.Tries)
	}
	return nil
}

// lengths lists how long to run the program, shortest first. A failure at exit comes after however many
// rounds there are, so more are tried only once fewer have missed.
func (s *shrinker) lengths() []plan.Program {
	written := plan.Program{Program: withRounds(s.Program, s.least)}
	if leaks(s.Program) {
		return []plan.Program{written} // Growth has to show in every round, so more would not help.
	}
	lengths := []plan.Program{{Program: withRounds(s.Program, 1)}}
	if s.least > 1 {
		lengths = append(lengths, written)
	}
	return append(lengths, plan.Program{Program: withRounds(s.Program, program.MaxRounds), Duration: s.effort.Patience})
}

func repetition(p *program.Program) float64 { return float64(p.Steps()) / float64(p.Len()) }

func leaks(p *program.Program) bool {
	return has(p, func(op *program.Op) bool { return op.Kind == program.MemoryCheck })
}

func has(p *program.Program, match func(*program.Op) bool) bool {
	return slices.ContainsFunc(slices.Collect(p.All()), match)
}

// fails reports whether a variant shows the failure within the calibrated effort. One that has lost
// repeats gets rounds in their place, so that a rare failure has as many chances. If the variant fails only
// with its delays elsewhere, it is changed to have them there.
func (s *shrinker) fails(p *program.Program, timeout time.Duration) bool {
	t := trial{task: plan.Program{Program: withRounds(p, s.rounds), Duration: s.limit}, timeout: timeout}
	if s.racy() {
		t.task.Variants = timings(p, warmDelay)
	}
	if lost := s.repetition / repetition(p); lost >= 2 && !leaks(p) {
		t.task.Program.Rounds = int(min(lost*float64(s.rounds), program.MaxRounds))
	}
	for range s.attempts {
		if o, hit := s.run(t); hit {
			if o.at.Variant > 0 {
				s.retime(p, timings(p, warmDelay)[o.at.Variant-1])
			}
			return true
		}
	}
	return false
}

// minimise goes through the minimiser until nothing changes. At first it keeps the line at which the
// failure shows, which saves running most variants.
func (s *shrinker) minimise() {
	done := func() bool {
		s.Cut = s.stopped() || time.Now().After(s.deadline)
		return s.Cut
	}
	for pinned := true; !done(); pinned = false {
		before := s.Program
		s.Program = minimise.Program(before, func(p *program.Program) bool {
			if pinned && s.witness > 0 && !has(p, func(op *program.Op) bool { return op.Line == s.witness }) ||
				!s.couldShow(p) {
				return false
			}
			// Two hits keep one lucky run from leading to a variant that hardly ever fails.
			holds := s.fails(p, 0) && (s.Fault.Kind == report.KindHang || s.fails(p, 0))
			if holds {
				s.progress(p.Len())
			}
			return holds
		}, done)
		if s.Program == before && !pinned {
			return
		}
		if s.Program == before || s.Fault.Kind == report.KindHang && s.firstRound {
			continue // There is nothing new to learn, and each hang takes long.
		}
		if _, lost := errors.AsType[*NotReproducedError](s.calibrate()); lost && !s.stopped() {
			s.Program = before
		}
	}
}

func (s *shrinker) progress(size int) {
	if size < s.shown && time.Since(s.said) > 5*time.Second {
		s.said = time.Now()
		s.shown = size
		s.Say("  down to %s", display.Plural(size, "operation"))
	}
}

// couldShow rules out the variants that have lost every means to observe the failure, and those in which a
// known bug could take its place.
func (s *shrinker) couldShow(p *program.Program) bool {
	switch s.Fault.Kind {
	case report.KindMismatch:
		return has(p, func(op *program.Op) bool { return op.Kind == program.Check || op.Kind == program.HostCheck }) &&
			(s.knownBug || !programjob.MeetsKnownBug(s.backend, p))
	case report.KindLeak:
		return leaks(p)
	default:
		return true
	}
}

// finish gives the program enough rounds to fail every time, if more rounds help, and measures its hit rate.
func (s *shrinker) finish() {
	const more = 10
	rounds := s.rounds
	if !leaks(s.Program) {
		rounds = min(2*rounds, program.MaxRounds)
	}
	s.Program = withRounds(s.Program, rounds)
	s.err = cmp.Or(s.err, s.renumber(s.Finding))
	if s.err != nil {
		return
	}
	s.rate, s.err = s.measure(s.ctx, s.Finding, trial{}, s.effort.Tries)
	if s.stopped() || s.Hits == s.Tries || leaks(s.Program) || rounds > program.MaxRounds/more {
		return
	}
	longer := *s.Finding
	longer.Program = withRounds(s.Program, more*rounds)
	longer.rate, s.err = s.measure(
		s.ctx,
		&longer,
		trial{task: plan.Program{Duration: s.effort.Patience}},
		s.effort.Tries,
	)
	if longer.Hits > s.Hits {
		*s.Finding = longer
	}
}
