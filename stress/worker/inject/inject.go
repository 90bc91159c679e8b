// Package inject plants faults between a workload and the runtime, to prove that they are found.
// Each kind is a wrapper of one thread's calls.
package inject

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"hipstress/hipc"
	"hipstress/stress/internal/suggest"
)

// Kind is one way to go wrong.
type Kind struct {
	Name, Summary string
	// EmulatorOnly is set for a kind that could harm a real GPU.
	EmulatorOnly bool
	// Runtime is set for a bug in how a runtime orders work, which strikes again and again. It takes a
	// stream program to show it.
	Runtime bool
	// AtExit is set for a kind that strikes as the process exits, which only another process can see.
	AtExit bool
	// Wrap, if set, is called on each thread of the worker, and returns next where it leaves one alone.
	Wrap func(site *Site, next hipc.Doer) hipc.Doer
	// Start, if set, is called before the runtime is loaded.
	Start func(p *Planter)
}

var registry []*Kind

// register returns a value only so that a declaration can call it.
//
//nolint:unparam // See above.
func register(kinds ...*Kind) struct{} {
	registry = append(registry, kinds...)
	return struct{}{}
}

// All returns the kinds by name.
func All() []*Kind {
	return slices.SortedFunc(slices.Values(registry), func(a, b *Kind) int { return strings.Compare(a.Name, b.Name) })
}

// Find returns the kind of that name. Commas join several runtime bugs into one kind.
func Find(name string) (*Kind, error) {
	if strings.Contains(name, ",") {
		return combine(strings.Split(name, ","))
	}
	var names []string
	for _, k := range All() {
		if k.Name == name {
			return k, nil
		}
		names = append(names, k.Name)
	}
	return nil, suggest.Unknown("kind", name, names)
}

// Planter is what the threads of one worker share.
type Planter struct {
	Seed uint64
	// Emulated is set, by the time of Wrap, if the back end is the emulator.
	Emulated bool
	// Announce tells the supervisor where a fault struck, and returns once that is sent.
	Announce func(detail string)
	// State is the kind's own, for what its wrappers share. Start can set it.
	State any
	fired atomic.Bool
}

// Fire reports whether the fault is still to be planted, and if so records that it now is. A kind that
// strikes again and again ignores the result.
func (p *Planter) Fire(detail string) bool {
	first := !p.fired.Swap(true)
	if first {
		p.Announce(detail)
	}
	return first
}

// Fired reports whether the fault has been planted.
func (p *Planter) Fired() bool { return p.fired.Load() }

// Site is one thread.
type Site struct {
	*Planter
	Thread, Device int
	Target
}

// Target says where on a thread a single fault may strike.
type Target struct {
	// Victim is set on the one thread that is to take it.
	Victim bool
	// VictimDevice is set on every thread of the victim's device, for a kind that only some workloads can take.
	VictimDevice bool
	// SpareWaits is set if no event wait of the thread guards a free, so that a real GPU may lose them.
	SpareWaits bool
	// Launches and Copies are the fewest of each that the thread is sure to make, if more than one.
	Launches, Copies int
	// Unchecked names kernels whose results nothing checks.
	Unchecked []string
}

// Strike returns a wrapper that calls strike in place of one call of the victim thread: the seed picks
// one of the first `among` that are eligible.
func (s *Site) Strike(
	next hipc.Doer,
	among int,
	eligible func(*hipc.Call) bool,
	strike func(*hipc.Call) error,
) hipc.Doer {
	if !s.Victim {
		return next
	}
	skip := s.Random(1) % uint64(max(among, 1))
	return hipc.DoerFunc(func(c *hipc.Call) error {
		if s.Fired() || !eligible(c) {
			return next.Do(c)
		}
		if skip > 0 {
			skip--
			return next.Do(c)
		}
		return strike(c)
	})
}

// FireAt is [Planter.Fire] with the thread, the call and what was done to it as the detail.
func (s *Site) FireAt(c *hipc.Call, what string) bool {
	call := c.Op.String()
	if c.Op == hipc.OpLaunch {
		call = c.Kernel.Name
	}
	return s.Fire(fmt.Sprintf("device %d, thread %d, %s: %s", s.Device, s.Thread, call, what))
}

// Random returns a number that depends on the seed and the salt alone.
func (p *Planter) Random(salt uint64) uint64 {
	return rand.New(rand.NewPCG(p.Seed, salt)).Uint64()
}
