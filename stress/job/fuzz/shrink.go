package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/job/programjob"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/edit"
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
	budget
	// writtenRounds is the number that the program came with.
	writtenRounds int
	// witness is the line at which the failure last showed.
	witness int
	// knownBug names what a healthy device is known to get wrong, if the program came with that.
	knownBug string
	// said is when progress was last shown, and shown the size that it gave.
	said  time.Time
	shown int
}

// Shrink makes a finding's program smaller while it fails in the same way, or with no title yet, in the way
// that it first does. Whatever the error, the finding holds the best that was reached.
func (l *Lab) Shrink(ctx context.Context, f *Finding, e plan.Effort) error {
	f.Was = f.Program.Len()
	s := &shrinker{
		Lab:           l,
		Finding:       f,
		effort:        e,
		ctx:           ctx,
		writtenRounds: max(f.Program.Rounds, 1),
		said:          time.Now(),
		shown:         f.Was,
	}
	original := f.Program
	if err := s.calibrate(); err != nil {
		return cmp.Or(s.err, err)
	}
	s.knownBug = programjob.KnownBug(l.backend, original, &f.Fault)
	if s.racy() && !s.firstRound {
		s.makeCertain(s.suspects())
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
		s.makeCertain(timings(f.Program, coldDelay))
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
	if hit && len(s.Fault.Lines) > 0 {
		s.witness = s.Fault.Lines[0]
	}
	return o, hit
}

func checksGrowth(p *program.Program) bool {
	return edit.Has(
		p,
		func(op *program.Op) bool { return op.Kind == program.MemoryCheck || op.Kind == program.IdleCheck },
	)
}

// fails reports whether a variant shows the failure within the calibrated effort. One that has lost
// repeats gets rounds in their place, so that a rare failure has as many chances. If the variant fails only
// with its delays elsewhere, it is changed to have them there.
func (s *shrinker) fails(p *program.Program, timeout time.Duration) bool {
	t := trial{task: plan.Program{Program: withRounds(p, s.rounds), Duration: s.limit}, timeout: timeout}
	if s.racy() {
		t.task.Variants = timings(p, warmDelay)
	}
	if lost := s.repetition / repetition(p); lost >= 2 && !checksGrowth(p) {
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
	for keepWitness := true; !done(); keepWitness = false {
		before := s.Program
		s.Program = minimise.Program(before, func(p *program.Program) bool { return s.holds(p, keepWitness) }, done)
		unchanged := s.Program == before
		if unchanged && !keepWitness {
			return
		}
		if unchanged || s.Fault.Kind == report.KindHang && s.firstRound {
			continue // There is nothing new to learn, and each hang takes long.
		}
		if _, lost := errors.AsType[*NotReproducedError](s.calibrate()); lost && !s.stopped() {
			s.Program = before
		}
	}
}

// holds reports whether a variant can take the program's place.
func (s *shrinker) holds(p *program.Program, keepWitness bool) bool {
	// In a long program, the same failure mostly shows at many lines.
	const longestWithWitness = 1000
	isWitness := func(op *program.Op) bool { return op.Line == s.witness }
	if keepWitness && s.witness > 0 && p.Len() <= longestWithWitness && !edit.Has(p, isWitness) || !s.couldShow(p) {
		return false
	}
	// Two hits keep one lucky run from leading to a variant that hardly ever fails.
	if !s.fails(p, 0) || s.Fault.Kind != report.KindHang && !s.fails(p, 0) {
		return false
	}
	s.progress(p.Len())
	return true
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
	if s.knownBug == "" && s.Fault.Kind == report.KindMismatch && programjob.KnownBug(s.backend, p, &s.Fault) != "" {
		return false
	}
	if s.Fault.Kind == report.KindMismatch {
		return edit.Has(p, func(op *program.Op) bool { return op.Kind.Checks() })
	}
	return s.Fault.Kind != report.KindLeak || checksGrowth(p)
}

// finish gives the program enough rounds to fail every time, if more rounds help, and measures its hit rate.
func (s *shrinker) finish() {
	const more = 10
	rounds := s.rounds
	if !checksGrowth(s.Program) {
		rounds = min(2*rounds, program.MaxRounds)
	}
	s.Program = withRounds(s.Program.Clone(), rounds)
	s.Program.Number(s.firstLine())
	if s.err == nil {
		s.rate, s.err = s.measure(s.ctx, s.Finding, trial{}, s.effort.Tries)
	}
	if s.Hits == 0 {
		s.Fault.Details = append(s.Fault.Details, "the lines that this cites are those from before shrinking")
	}
	if s.stopped() || s.Hits == s.Tries || checksGrowth(s.Program) || rounds > program.MaxRounds/more {
		return
	}
	longer := *s.Finding
	longer.Program = withRounds(s.Program.Clone(), more*rounds)
	longer.Program.Number(s.firstLine())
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
