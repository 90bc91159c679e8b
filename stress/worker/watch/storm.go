package watch

import (
	"time"

	"hipstress/hipc"
)

// Timing a launch costs 4% of the launch, so a long row of quick ones is timed in strides.
const (
	stormLength = 64
	stormStride = 16
	quickLaunch = 20 * time.Microsecond
)

// A storm is launches of one kernel on one stream, with nothing between them.
type storm struct {
	kernel *hipc.Kernel
	stream hipc.Stream
	// beat is what the slot holds as long as the thread does nothing else.
	beat uint64
	// untimed counts the launches since the last timed one, of which there may be maxUntimed.
	untimed, maxUntimed int
	// length counts the timed launches.
	length int
	// took and ended are the duration and the end of the last timed launch.
	took, ended time.Duration
}

func (s *storm) continues(c *hipc.Call, slot *Slot) bool {
	return c.Op == hipc.OpLaunch && c.Kernel == s.kernel && c.Stream == s.stream && slot.beat.Load() == s.beat
}

// note records a call that was timed. It ends the storm unless the call continues it.
func (s *storm) note(c *hipc.Call, continues bool, start, end time.Duration, slot *Slot) {
	if !continues {
		*s = storm{}
	}
	if c.Op != hipc.OpLaunch {
		return
	}
	*s = storm{
		kernel: c.Kernel,
		stream: c.Stream,
		beat:   slot.beat.Load(),
		length: s.length + 1,
		took:   end - start,
		ended:  end,
	}
	if s.length >= stormLength && s.took < quickLaunch {
		s.maxUntimed = stormStride - 1
	}
}

// settle adds up to two samples for the untimed launches. They count as being like the last timed one, except
// that one takes what time is left over, so that a stall shows. That is unknown if the thread has waited since.
func (s *storm) settle(samples []Bucket, at time.Duration, slot *Slot) []Bucket {
	alike := int64(s.untimed)
	over := at - s.ended - time.Duration(alike)*s.took
	if alike > 0 && over > quickLaunch && slot.beat.Load() == s.beat {
		samples = append(samples, Bucket{hipc.OpLaunch, s.took + over, 1})
		alike--
	}
	s.untimed = 0
	if alike > 0 {
		samples = append(samples, Bucket{hipc.OpLaunch, s.took, alike})
	}
	return samples
}
