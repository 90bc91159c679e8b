package fuzz

import (
	"fmt"
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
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

// delayed returns one round of a program, with its operation of that position slow. If alone is set, no
// other keeps a delay that it can do without.
func delayed(p *program.Program, position int, delay time.Duration, alone bool) *program.Program {
	p = withRounds(p.Clone(), 1)
	for i, op := range slices.Collect(p.All()) {
		if i == position {
			op.Delay = max(op.Delay, delay)
		} else if alone && op.Kind.Delays() {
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
		if op.Delay > 0 {
			slow = append(slow, delayed(p, i, delay, true))
		} else if op.Kind.Delays() {
			others = append(others, delayed(p, i, delay, true))
		}
	}
	return append(slow, others...)
}

// racy reports whether the failure is of a kind that timing brings out.
func (s *shrinker) racy() bool {
	return s.Fault.Kind == report.KindMismatch || s.Fault.Kind == report.KindOrder
}

// suspects returns the program once for each operation that the fault cites and that can be slow.
func (s *shrinker) suspects() (variants []*program.Program) {
	text := s.Fault.Message
	if s.Fault.Mismatch != nil {
		text += s.Fault.Mismatch.Looks
	}
	cited := lineCitation.FindAllString(text, -1)
	for i, op := range slices.Collect(s.Program.All()) {
		if op.Kind.Delays() && slices.Contains(cited, fmt.Sprint("line ", op.Line)) {
			variants = append(variants, delayed(s.Program, i, coldDelay, false))
		}
	}
	return variants
}

// sharpen takes the first variant that fails in its one round every time, if there is one.
func (s *shrinker) sharpen(variants []*program.Program) {
	const proofs = 4
	for _, p := range variants {
		hits := 0
		for hit := true; hit && hits < proofs; {
			_, hit = s.run(trial{task: plan.Program{Program: p}})
			if hit {
				hits++
			}
		}
		if hits == proofs {
			s.Program = p
			s.rounds = 2
			s.attempts = 1
			s.firstRound = true
			return
		}
	}
}

// retime gives a variant the delays with which it has just failed, if it fails with them again at once.
// Otherwise that was a rare failure's luck, and a long delay would only slow each of its many rounds.
func (s *shrinker) retime(p, timing *program.Program) {
	if _, hit := s.run(trial{task: plan.Program{Program: withRounds(timing, 2)}}); hit {
		p.Threads = timing.Threads
	}
}
