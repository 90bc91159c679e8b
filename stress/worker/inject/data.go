package inject

import (
	"fmt"
	"slices"

	"hipstress/hipc"
)

var _ = register(&Kind{Name: "flip", Summary: "Flip one bit of a kernel's output, in device memory", Wrap: wrapFlip})

var _ = register(&Kind{
	Name: "drop-launch", Summary: "Accept one launch and never run it",
	Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
		return s.Strike(next, s.Launches, s.checkedLaunch, func(c *hipc.Call) error {
			s.FireAt(c, "dropped")
			return nil
		})
	},
})

var _ = register(&Kind{
	Name: "short-copy", Summary: "Copy only the first half of one transfer",
	Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
		return s.Strike(next, s.Copies, isCopy, func(c *hipc.Call) error {
			s.FireAt(c, fmt.Sprintf("copied %d of %d bytes, %s", c.Bytes/2, c.Bytes, c.Kind))
			short := *c
			short.Bytes /= 2
			return next.Do(&short)
		})
	},
})

var _ = register(&Kind{
	Name: "api-error", Summary: "Make one launch or copy return an error",
	Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
		return s.Strike(next, s.Launches+s.Copies, isWork, func(c *hipc.Call) error {
			s.FireAt(c, "refused")
			return &hipc.Error{
				Call: c.Op.String(),
				Code: hipc.CodeLaunchFailure,
				Text: "hipErrorLaunchFailure: unspecified launch failure (planted)",
			}
		})
	},
})

func isCopy(c *hipc.Call) bool {
	return (c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync) && c.Bytes > 0
}
func isWork(c *hipc.Call) bool { return c.Op == hipc.OpLaunch || isCopy(c) }

// checkedLaunch picks the launches whose results a workload checks. A library's product counts as one.
func (s *Site) checkedLaunch(c *hipc.Call) bool {
	return c.Op == hipc.OpGemm || c.Op == hipc.OpLaunch && !slices.Contains(s.Unchecked, c.Kernel.Name)
}

// outputOf returns where a launch writes, and how many bytes there are sure to be checked if they are allocated.
func outputOf(c *hipc.Call) (start hipc.Ptr, bytes uint64) {
	if c.Op == hipc.OpGemm {
		return c.Gemm.D, c.Gemm.Size * c.Gemm.Size
	}
	return c.Args[0], c.Grid.Count() * c.Block.Count()
}

// wrapFlip relies on a kernel's first argument being its output, with a checked byte for each thread or
// up to the end of its allocation.
func wrapFlip(s *Site, next hipc.Doer) hipc.Doer {
	sizes := map[hipc.Ptr]uint64{}
	capturing := false
	bytesLeft := func(p hipc.Ptr) uint64 {
		for start, size := range sizes {
			if p-start < size {
				return size - (p - start)
			}
		}
		return 0
	}
	tracked := hipc.DoerFunc(func(c *hipc.Call) error {
		err := next.Do(c)
		//exhaustive:ignore // Only allocations and captures matter here.
		switch c.Op {
		case hipc.OpMalloc, hipc.OpMallocAsync:
			if err == nil && !s.Fired() {
				sizes[c.Dst] = c.Bytes
			}
		case hipc.OpFree, hipc.OpFreeAsync:
			delete(sizes, c.Dst)
		case hipc.OpCaptureBegin, hipc.OpCaptureEnd:
			capturing = c.Op == hipc.OpCaptureBegin
		}
		return err
	})
	if !s.Victim {
		return next
	}
	eligible := func(c *hipc.Call) bool {
		output, _ := outputOf(c)
		return s.checkedLaunch(c) && !capturing && bytesLeft(output) > 0
	}
	return s.Strike(tracked, s.Launches, eligible, func(c *hipc.Call) error {
		if err := next.Do(c); err != nil {
			return err
		}
		output, checked := outputOf(c)
		offset := s.Random(2) % min(bytesLeft(output), checked)
		bit := s.Random(3) % 8
		s.FireAt(c, fmt.Sprintf("flipped bit %d of byte %d", bit, offset))
		return flipBit(next, c.Stream, output+offset, 1<<bit)
	})
}

// flipBit changes a byte of device memory by a mask, after the work that is on a stream.
func flipBit(d hipc.Doer, stream hipc.Stream, p hipc.Ptr, mask byte) error {
	t := hipc.NewThread(d)
	scratch := peek(t, stream, p, 1)
	if t.Err() != nil {
		return t.Err()
	}
	hipc.View[byte](scratch, 1)[0] ^= mask
	t.CopyAsync(p, scratch, 1, hipc.HostToDevice, stream)
	return t.Err()
}

// peek returns a copy of device memory as it is after the work on a stream. The copy is never freed, as that
// would wait for the whole device.
func peek(t *hipc.Thread, stream hipc.Stream, p hipc.Ptr, bytes uint64) hipc.Ptr {
	scratch := t.HostAlloc(bytes)
	t.CopyAsync(scratch, p, bytes, hipc.DeviceToHost, stream)
	t.StreamSync(stream)
	return scratch
}
