// Package minimise makes a program as small as it can while a predicate still holds. It knows no machine.
package minimise

import (
	"crypto/sha256"
	"iter"

	"hipstress/stress/program"
	"hipstress/stress/program/edit"
	"hipstress/stress/program/oracle"
)

// Program returns the smallest variant of a valid program for which it finds that holds is true.
// It asks only about variants that the oracle accepts, and about each one once; holds may change a
// variant's delays. Operations keep their line numbers.
// It stops early once done, if given, reports true.
func Program(p *program.Program, holds func(*program.Program) bool, done func() bool) *program.Program {
	m := minimiser{best: p, holds: holds, seen: map[[sha256.Size]byte]bool{digest(p): true}}
	if s, err := oracle.Predict(p); err == nil {
		m.unsafe = s.Unsafe != ""
	}
	small := m.run(done)
	// A failure between two turns of a loop seldom needs all of either.
	m.best = unrolled(small)
	if m.best.Len() > small.Len() && m.run(done).Len() < small.Len() {
		return m.best
	}
	return small
}

// run goes through the passes until none helps, and returns the best program.
func (m *minimiser) run(done func() bool) *program.Program {
	// Passes that remove much in one step go first. Short repeats are cut last, or a failure that builds
	// up would come to need every line of their bodies.
	const short = 128
	for _, floor := range []int{short, 2} {
		passes := []pass{
			fewerProcesses,
			shorterEnd,
			fewerRepeats(floor),
			fewerThreads,
			oneThread,
			oneDevice,
			withoutObjects,
			withoutOps,
			withoutGraphs,
			withoutNodes,
			mergedObjects,
			oneMeeting,
			withoutHandOvers,
			mergedDelays,
			wholeBuffers,
			simplerOps,
		}
		for before := (*program.Program)(nil); before != m.best; {
			before = m.best
			for _, pass := range passes {
				for variant := range pass(m) {
					if done != nil && done() {
						return m.best
					}
					m.try(variant)
				}
			}
		}
	}
	return m.best
}

type minimiser struct {
	best  *program.Program
	holds func(*program.Program) bool
	seen  map[[sha256.Size]byte]bool
	// unsafe is set if the program came with a release that races with a use.
	unsafe bool
}

// A pass yields variants, each made from the best program at that time.
type pass func(*minimiser) iter.Seq[*program.Program]

func (m *minimiser) try(p *program.Program) {
	// A variant that frees what is in use would fail by its own fault, and could harm the device.
	if s := edit.Repair(p); s == nil || s.Unsafe != "" && !m.unsafe {
		return
	}
	if text := digest(p); !m.seen[text] {
		m.seen[text] = true
		if m.holds(p) {
			m.best = p
		}
	}
}

func digest(p *program.Program) [sha256.Size]byte { return sha256.Sum256([]byte(p.String())) }
