package inject

import (
	"fmt"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/workload/compute/problem"
	"hipstress/stress/workload/pattern"
)

// These are the faults that burn-in is for: wrong data, with no error and no sign in any counter. They are
// planted through a kernel's parameters or through copies, so they are safe on a real GPU.

var _ = register(&Kind{
	Name: "low-bit", Summary: "compute: flip the lowest bit of one accumulator, once, before the loop",
	Wrap: once(1, "flipped bit 0", "compute_"),
})

var _ = register(&Kind{
	Name: "nan", Summary: "compute: make one accumulator a NaN, once",
	Wrap: once(0x7ff80000<<32, "planted a NaN", "compute_fp", "compute_bf"),
})

var _ = register(&Kind{
	Name: "same-wrong", Summary: "compute: make every unit get the same wrong value, every time",
	Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
		return always(s, next, func(c *hipc.Call) error {
			s.FireAt(c, "flipped bit 2 in every team, here and in all later launches")
			return next.Do(planted(c, 4, problem.Every, problem.Every))
		})
	},
})

var _ = register(
	&Kind{Name: "bad-unit", Summary: "compute: make one SM or CU get a bit wrong, every time", Wrap: wrapBadUnit},
)

var _ = register(&Kind{Name: "drop-write", Summary: "memory: lose one 16-byte write", Wrap: wrapDropWrite})

var _ = register(
	&Kind{Name: "alias", Summary: "memory: make a write to one address land on another too", Wrap: wrapAlias},
)

func launchOf(prefixes ...string) func(*hipc.Call) bool {
	return func(c *hipc.Call) bool {
		for _, prefix := range prefixes {
			if c.Op == hipc.OpLaunch && strings.HasPrefix(c.Kernel.Name, prefix) {
				return true
			}
		}
		return false
	}
}

// strikeDevice is [Site.Strike] on whichever thread of the victim's device makes such calls.
func (s *Site) strikeDevice(
	next hipc.Doer,
	among int,
	eligible func(*hipc.Call) bool,
	strike func(*hipc.Call) error,
) hipc.Doer {
	s.Victim = s.VictimDevice
	return s.Strike(next, among, eligible, strike)
}

// planted returns a launch of a compute kernel with the last three parameters set: Plant in kernels/compute.h.
func planted(c *hipc.Call, bits, team, unit uint64) *hipc.Call {
	launch := *c
	copy(launch.Args[c.NumArgs-3:], []uint64{bits, team, unit})
	return &launch
}

// once strikes a team in one of the first launches, among which are both kinds of matrix problem.
func once(bits uint64, what string, kernels ...string) func(*Site, hipc.Doer) hipc.Doer {
	return func(s *Site, next hipc.Doer) hipc.Doer {
		return s.strikeDevice(next, 4, launchOf(kernels...), func(c *hipc.Call) error {
			team := s.Random(2) % c.Grid.Count()
			s.FireAt(c, fmt.Sprintf("%s in team %d", what, team))
			return next.Do(planted(c, bits, team, problem.Every))
		})
	}
}

func always(s *Site, next hipc.Doer, strike hipc.DoerFunc) hipc.Doer {
	if !s.VictimDevice || s.Fired() { // It lasts for one phase.
		return next
	}
	eligible := launchOf("compute_")
	return hipc.DoerFunc(func(c *hipc.Call) error {
		if eligible(c) {
			return strike(c)
		}
		return next.Do(c)
	})
}

// wrapBadUnit lets the first launch run clean, and takes a unit from its answers, as ids have gaps.
func wrapBadUnit(s *Site, next hipc.Doer) hipc.Doer {
	var unit uint64
	return always(s, next, func(c *hipc.Call) error {
		if s.Fired() {
			return next.Do(planted(c, 4, problem.Every, unit))
		}
		if err := next.Do(c); err != nil {
			return err
		}
		t := hipc.NewThread(next)
		answer := peek(t, c.Stream, c.Args[0]+s.Random(2)%c.Grid.Count()*problem.AnswerBytes, problem.AnswerBytes)
		if t.Err() != nil {
			return t.Err()
		}
		unit = uint64(hipc.View[problem.Answer](answer, 1)[0].Unit)
		s.FireAt(c, fmt.Sprintf("from now on the unit with id %d flips bit 2", unit))
		return nil
	})
}

// Parameters of the kernels in kernels/memory.cpp that write, and the size of one of their stores.
const (
	sweepStart, sweepBytes, sweepAfter = 0, 3, 7
	storeBytes                         = 16
)

func wrapDropWrite(s *Site, next hipc.Doer) hipc.Doer {
	return s.strikeDevice(next, 1, launchOf("memory_check_write"), func(c *hipc.Call) error {
		at := c.Args[sweepStart] + s.Random(2)%(c.Args[sweepBytes]/storeBytes)*storeBytes
		t := hipc.NewThread(next)
		old := peek(t, c.Stream, at, storeBytes)
		t.Fail(next.Do(c))
		s.FireAt(c, fmt.Sprintf("dropped the write to %#x", at))
		t.CopyAsync(at, old, storeBytes, hipc.HostToDevice, c.Stream)
		return t.Err()
	})
}

// wrapAlias leaves what a broken address line would: a cache line with the data of the address that differs
// from it in one bit.
func wrapAlias(s *Site, next hipc.Doer) hipc.Doer {
	const line = 128
	eligible := func(c *hipc.Call) bool {
		return launchOf("memory_write")(c) && c.Args[sweepAfter] == pattern.Pattern{Kind: pattern.Address}.Code()
	}
	return s.strikeDevice(next, 1, eligible, func(c *hipc.Call) error {
		start := c.Args[sweepStart]
		bytes := c.Args[sweepBytes]
		at := start + s.Random(2)%(bytes/line)*line
		bit := uint64(line) << (s.Random(3) % 24)
		for (at^bit)-start >= bytes && bit > line {
			bit /= 2
		}
		t := hipc.NewThread(next)
		t.Fail(next.Do(c))
		s.FireAt(c, fmt.Sprintf("the write to %#x landed on %#x too", at^bit, at))
		t.CopyAsync(at, at^bit, line, hipc.DeviceToDevice, c.Stream)
		return t.Err()
	})
}
