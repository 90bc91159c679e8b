package fuzz

import (
	"fmt"
	"math"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/report"
)

// A budget is how long a variant is tried before it counts as not failing.
type budget struct {
	// rounds is how many the program is given to fail in, and attempts the number of processes.
	rounds, attempts int
	// limit, if set, ends an attempt when it has had as long as those that the hit rate was measured with.
	limit time.Duration
	// firstRound is set if the program failed at once, every time.
	firstRound bool
	// repetition is how often the measured program runs each of its lines in a round, on average.
	repetition float64
}

// A sample is the runs of one length that measure how readily a program fails.
type sample struct {
	rate
	// rounds estimates the rounds before the failure, summed over the hits.
	rounds int
}

// calibrate finds out how readily the program fails, and from that the budget of its variants.
func (s *shrinker) calibrate() error {
	failure := &NotReproducedError{Effort: s.effort}
	lengths := s.lengths()
	var seen sample
	var length plan.Program
	for i := range lengths {
		length = lengths[i]
		isLongest := i == len(lengths)-1
		seen = s.sample(length, isLongest, failure)
		if seen.Hits == seen.Tries || failure.Reason != "" {
			break
		}
	}
	// Other processes share the device's memory, and a runtime may grow a cache at any time.
	if s.Fault.Kind == report.KindLeak && seen.Hits > 0 && 2*seen.Hits <= seen.Tries {
		failure.Reason = fmt.Sprintf(
			"memory grew in only %d of %d runs, which is no sign of a leak",
			seen.Hits,
			seen.Tries,
		)
	}
	if seen.Hits == 0 || failure.Reason != "" {
		if !s.stopped() {
			s.rate = seen.rate
		}
		return failure
	}
	s.budget = s.budgetFor(seen, length.Duration)
	return nil
}

// sample runs the program until it has failed a few times. Unless it is to be patient, it stops at the first miss.
// It notes in failure what else it saw.
func (s *shrinker) sample(length plan.Program, patient bool, failure *NotReproducedError) (seen sample) {
	const enoughHits = 3
	for seen.Hits < enoughHits && seen.Tries < s.effort.Tries && !s.stopped() {
		o, hit := s.run(trial{task: length})
		switch {
		case hit:
			seen.Hits++
			// Rounds are announced at powers of two, so the true number is half as much again, on average.
			seen.rounds += o.at.Round * 3 / 2
		case o.fault("") != nil:
			failure.Other = o.fault("")
		case !o.began && o.Verdict == report.Error:
			failure.Reason = o.Reason()
			return seen
		}
		seen.Tries++
		if !hit && !patient {
			break
		}
	}
	return seen
}

func (s *shrinker) budgetFor(seen sample, limit time.Duration) budget {
	const acceptedMisses = 0.05
	b := budget{
		// Five times the mean wait for a failure misses about 1 in 100.
		rounds:     min(5*seen.rounds/seen.Hits+2, program.MaxRounds),
		attempts:   1,
		limit:      limit,
		firstRound: seen.rounds == 0 && seen.Hits == seen.Tries,
		repetition: repetition(s.Program),
	}
	if checksGrowth(s.Program) {
		b.rounds = s.writtenRounds
	}
	if seen.Hits < seen.Tries {
		missRate := 1 - float64(seen.Hits)/float64(seen.Tries)
		needed := int(math.Ceil(math.Log(acceptedMisses) / math.Log(missRate)))
		b.attempts = min(needed, 2*s.effort.Tries)
	}
	return b
}

// lengths lists how long to run the program, shortest first. A failure at exit comes after however many
// rounds there are, so more are tried only once fewer have missed.
func (s *shrinker) lengths() []plan.Program {
	written := plan.Program{Program: withRounds(s.Program, s.writtenRounds)}
	if checksGrowth(s.Program) {
		return []plan.Program{written} // Growth has to show in every round, so more would not help.
	}
	lengths := []plan.Program{{Program: withRounds(s.Program, 1)}}
	if s.writtenRounds > 1 {
		lengths = append(lengths, written)
	}
	return append(lengths, plan.Program{Program: withRounds(s.Program, program.MaxRounds), Duration: s.effort.Patience})
}

func repetition(p *program.Program) float64 { return float64(p.Steps()) / float64(p.Len()) }
