package fuzz

import (
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// A missed ordering shows only if the right operation is slow, and cutting a program often changes which
// one that is. So shrinking moves the delays about too.

const (
	// smallProgram is the most operations for which every place of a delay is tried.
	smallProgram = 24
	// warmDelay outlasts a few calls in a process that has made them before, and coldDelay in a fresh one.
	warmDelay, coldDelay = 2 * time.Millisecond, 5 * time.Millisecond
)

func canBeSlow(op *program.Op) bool { return op.Kind.Delays() || op.Kind == program.StandIn }

// delayed returns one round of a program, with its operation of that position slow. If alone is set, no
// other keeps a delay that it can do without.
func delayed(p *program.Program, position int, delay time.Duration, alone bool) *program.Program {
	p = withRounds(p.Clone(), 1)
	for i, op := range slices.Collect(p.All()) {
		if i == position {
			op.Delay = max(op.Delay, delay)
		} else if alone && canBeSlow(op) {
			op.Delay = 0
		}
	}
	return p
}

// timings returns a small program once for each operation that can be the slow one, first for those that are.
func timings(p *program.Program, delay time.Duration) []*program.Program {
	if p.Len() > smallProgram {
		return nil
	}
	var slow, others []*program.Program
	for i, op := range slices.Collect(p.All()) {
		if op.Delay > 0 && op.Kind != program.WaitValue {
			slow = append(slow, delayed(p, i, delay, true))
		} else if canBeSlow(op) {
			others = append(others, delayed(p, i, delay, true))
		}
	}
	// A variant is invalid if it has lost the delay that a query counts on.
	return slices.DeleteFunc(append(slow, others...), func(variant *program.Program) bool {
		_, err := oracle.Predict(variant)
		return err != nil
	})
}

// racy reports whether the failure is of a kind that timing brings out.
func (s *shrinker) racy() bool {
	return s.Fault.Kind == report.KindMismatch || s.Fault.Kind == report.KindOrder
}

// suspects returns the program once for each operation that the fault cites and that can be slow.
func (s *shrinker) suspects() (variants []*program.Program) {
	for i, op := range slices.Collect(s.Program.All()) {
		if canBeSlow(op) && slices.Contains(s.Fault.Lines, op.Line) {
			variants = append(variants, delayed(s.Program, i, coldDelay, false))
		}
	}
	return variants
}

// makeCertain takes the first variant that fails in its one round every time, if there is one.
func (s *shrinker) makeCertain(variants []*program.Program) {
	const proofs = 4
	for _, p := range variants {
		if s.failsEachTime(p, proofs) {
			s.Program = p
			s.rounds = 2
			s.attempts = 1
			s.firstRound = true
			return
		}
	}
}

func (s *shrinker) failsEachTime(p *program.Program, times int) bool {
	for range times {
		if _, hit := s.run(trial{task: plan.Program{Program: p}}); !hit {
			return false
		}
	}
	return true
}

// retime gives a variant the delays with which it has just failed, if it fails with them again at once.
// Otherwise that was a rare failure's luck, and a long delay would only slow each of its many rounds.
func (s *shrinker) retime(p, timing *program.Program) {
	if _, hit := s.run(trial{task: plan.Program{Program: withRounds(timing, 2)}}); hit {
		p.Threads = timing.Threads
	}
}
