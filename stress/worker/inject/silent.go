package inject

import (
	"fmt"
	"sync"

	"hipstress/hipc"
	"hipstress/stress/workload/compute"
	"hipstress/stress/workload/instructions"
	"hipstress/stress/workload/memory"
)

// These are the faults that burn-in is for: wrong data, with no error and no sign in any counter. They are
// planted through a kernel's parameters or through copies, so they are safe on a real GPU.

var _ = register(&Kind{
	Name: "low-bit", Summary: "compute: flip the lowest bit of one accumulator, once, before the loop",
	Wrap: plantOnce(1, "flipped bit 0", compute.IsLaunch),
})

var _ = register(&Kind{
	Name: "nan", Summary: "compute: make one accumulator a NaN, once",
	Wrap: plantOnce(0x7ff80000<<32, "planted a NaN", compute.IsFloatLaunch),
})

var _ = register(&Kind{
	Name: "same-wrong", Summary: "compute: make every unit get the same wrong value, every time",
	Start: startDefect, Wrap: wrapSameWrong,
})

var _ = register(&Kind{
	Name: "bad-unit", Summary: "compute: make one SM or CU get a bit wrong, every time",
	Start: startDefect, Wrap: wrapBadUnit,
})

var _ = register(&Kind{
	Name: "bad-lane", Summary: "instructions: make one lane of one SM or CU get its integer additions wrong",
	Start: startDefect, Wrap: wrapBadLane,
})

var _ = register(&Kind{
	Name: "drop-write", Summary: "memory: lose one 16-byte write",
	Wrap: wrapDropWrite,
})

var _ = register(&Kind{
	Name: "alias", Summary: "memory: make a write to one address land on another too",
	Wrap: wrapAlias,
})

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

// plantOnce strikes a team in one of compute's first four launches, among which are both kinds of matrix problem.
func plantOnce(bits uint64, what string, eligible func(*hipc.Call) bool) func(*Site, hipc.Doer) hipc.Doer {
	return func(s *Site, next hipc.Doer) hipc.Doer {
		return s.strikeDevice(next, 4, eligible, func(c *hipc.Call) error {
			team := s.Random(2) % c.Grid.Count()
			s.FireAt(c, fmt.Sprintf("%s in team %d", what, team))
			return next.Do(compute.Plant{Bits: bits, Team: team, Unit: compute.Every}.Into(c))
		})
	}
}

// A defect is what a fault that lasts for the whole run remembers from one phase to the next.
type defect struct {
	sync.Mutex
	// device is nil until the first eligible launch on the victim's device.
	device *int
	unit   uint64
}

func startDefect(p *Planter) { p.State = &defect{} }

// strikeEveryLaunch calls strike in place of each eligible launch on the defect's device.
func strikeEveryLaunch(
	s *Site, next hipc.Doer, eligible func(*hipc.Call) bool, strike func(*defect, *hipc.Call) error,
) hipc.Doer {
	d := s.State.(*defect)
	isStruck := func() bool {
		d.Lock()
		defer d.Unlock()
		if d.device == nil && s.VictimDevice {
			d.device = &s.Device
		}
		return d.device != nil && *d.device == s.Device
	}
	return hipc.DoerFunc(func(c *hipc.Call) error {
		if eligible(c) && isStruck() {
			return strike(d, c)
		}
		return next.Do(c)
	})
}

const bit2 = 1 << 2

func wrapSameWrong(s *Site, next hipc.Doer) hipc.Doer {
	return strikeEveryLaunch(s, next, compute.IsLaunch, func(_ *defect, c *hipc.Call) error {
		s.FireAt(c, "flipped bit 2 in every team, here and in all later launches")
		return next.Do(compute.Plant{Bits: bit2, Team: compute.Every, Unit: compute.Every}.Into(c))
	})
}

// wrapBadUnit lets the first launch run clean, and takes a unit's id from its answers. It cannot make one up, since
// disabled units leave gaps among the ids.
func wrapBadUnit(s *Site, next hipc.Doer) hipc.Doer {
	return strikeEveryLaunch(s, next, compute.IsLaunch, func(d *defect, c *hipc.Call) error {
		if s.Fired() {
			return next.Do(compute.Plant{Bits: bit2, Team: compute.Every, Unit: d.unit}.Into(c))
		}
		if err := d.learnUnit(next, c, compute.UnitAddress(c, s.Random(2)%c.Grid.Count())); err != nil {
			return err
		}
		s.FireAt(c, fmt.Sprintf("from now on the unit with id %d flips bit 2", d.unit))
		return nil
	})
}

// learnUnit runs a launch as it is, and reads the id that it leaves at an address.
func (d *defect) learnUnit(next hipc.Doer, c *hipc.Call, address hipc.Ptr) error {
	t := hipc.NewThread(next)
	t.Fail(next.Do(c))
	id := peek(t, c.Stream, address, 4)
	if t.Err() == nil {
		d.unit = uint64(hipc.View[uint32](id, 1)[0])
	}
	return t.Err()
}

// wrapBadLane lets a thread's first launch run clean, and takes a unit's id from its answers. If the run has
// additions, that launch is their sample. If it has none, the fault never strikes.
func wrapBadLane(s *Site, next hipc.Doer) hipc.Doer {
	const lane = 5
	isFirst := true
	return strikeEveryLaunch(s, next, instructions.IsLaunch, func(d *defect, c *hipc.Call) error {
		if s.Fired() {
			plant := instructions.Plant{Unit: uint32(d.unit), Opcode: instructions.Addition(), Lane: lane}
			return next.Do(plant.Into(c))
		}
		if !isFirst {
			return next.Do(c)
		}
		isFirst = false
		t := hipc.NewThread(next)
		address, bytes := instructions.StepsOfSample(c)
		steps := peek(t, c.Stream, address, bytes)
		if t.Err() != nil {
			return t.Err()
		}
		if !instructions.HasOpcode(steps, bytes, instructions.Addition()) {
			return next.Do(c)
		}
		if err := d.learnUnit(next, c, instructions.UnitAddress(c)); err != nil {
			return err
		}
		s.FireAt(c, fmt.Sprintf("from now on lane %d of the unit with id %d adds wrongly", lane, d.unit))
		return nil
	})
}

// wrapDropWrite lets a sweep run, and then puts back what one of its stores replaced.
func wrapDropWrite(s *Site, next hipc.Doer) hipc.Doer {
	const storeBytes = 16
	eligible := func(c *hipc.Call) bool {
		write, ok := memory.WriteOf(c)
		return ok && !write.First
	}
	return s.strikeDevice(next, 1, eligible, func(c *hipc.Call) error {
		write, _ := memory.WriteOf(c)
		at := write.Start + s.Random(2)%(write.Bytes/storeBytes)*storeBytes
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
	const lineBytes = 128
	eligible := func(c *hipc.Call) bool {
		write, ok := memory.WriteOf(c)
		return ok && write.First && write.OwnAddress
	}
	return s.strikeDevice(next, 1, eligible, func(c *hipc.Call) error {
		write, _ := memory.WriteOf(c)
		at := write.Start + s.Random(2)%(write.Bytes/lineBytes)*lineBytes
		bit := uint64(lineBytes) << (s.Random(3) % 24)
		for (at^bit)-write.Start >= write.Bytes && bit > lineBytes {
			bit /= 2
		}
		t := hipc.NewThread(next)
		t.Fail(next.Do(c))
		s.FireAt(c, fmt.Sprintf("the write to %#x landed on %#x too", at^bit, at))
		t.CopyAsync(at, at^bit, lineBytes, hipc.DeviceToDevice, c.Stream)
		return t.Err()
	})
}
