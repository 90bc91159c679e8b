package compute

import (
	"fmt"
	"slices"
	"time"

	"hipstress/stress/workload"
)

// A mix is the part of compute's load that decides how much power a chip draws. The best one differs from chip to chip.
type mix struct {
	// occupancy is the number of blocks for each unit in the main queue's long launches.
	occupancy int
	// lead names the matrix case that gets most of the time, if any.
	lead string
	// ballast is how many turns of fp32 arithmetic go with each pass of the matrix cores.
	ballast int
}

// String gives the flags that fix the mix.
func (m mix) String() string {
	return fmt.Sprintf("--option compute.occupancy=%d --option compute.lead=%s --option compute.ballast=%d",
		m.occupancy, m.lead, m.ballast)
}

var (
	// Three blocks leave room on an SM for the other cases, and four fill it. Twelve are more than any unit holds, so
	// the hardware hands out the work, which evens the load on a chip whose parts have unequal numbers of units.
	occupancies = []int{4, 3, 12}
	// Ballast is for chips whose matrix cores leave both time and power to spare.
	ballasts = []int{2, 8}
)

// choices holds the values that a search may give each part of a mix. It starts from the first of each.
type choices struct {
	occupancies []int
	leads       []string
	ballasts    []int
}

func (c choices) first() mix { return mix{c.occupancies[0], c.leads[0], c.ballasts[0]} }

const (
	// A power reading lags the load, so the first part of a trial does not count.
	settling  = 130 * time.Millisecond
	measuring = 190 * time.Millisecond
	// asHot is the share of the highest power, or of the limit, at which a mix counts as just as hot.
	asHot = 0.99
	// asFast is the share of the highest rate at which a mix counts as just as fast.
	asFast = 0.98
)

// A trial is what one mix was seen to do.
type trial struct {
	mix
	// joules is zero where the power cannot be read.
	operations, joules float64
	measured           time.Duration
}

func (t trial) rate() float64  { return t.operations / t.measured.Seconds() }
func (t trial) watts() float64 { return t.joules / t.measured.Seconds() }

// A search finds the hottest mix, one part at a time. It always tries every occupancy, so that it knows the chip's
// plain rate. It goes on to the leads and then the ballasts only while the power is under the limit.
type search struct {
	// open holds the choices of the stages that have not begun.
	open choices
	// pending are the mixes of this stage that are still to be tried. The first is running.
	pending []mix
	running trial
	age     time.Duration
	limit   float64

	// stage holds the finished trials of this stage, after the choice of the stage before.
	stage  []trial
	chosen trial
	// plainRate is the best of the first stage, and zero until that ends.
	plainRate float64
}

// newSearch returns nil if there is only one mix to choose from.
func newSearch(open choices) *search {
	if len(open.occupancies)*len(open.leads)*len(open.ballasts) == 1 {
		return nil
	}
	s := &search{open: choices{leads: open.leads[1:], ballasts: open.ballasts[1:]}}
	for _, occupancy := range open.occupancies {
		s.pending = append(s.pending, mix{occupancy, open.leads[0], open.ballasts[0]})
	}
	return s
}

func (s *search) done() bool { return len(s.pending) == 0 }

// add counts an iteration of the running mix, and returns the mix for the next one.
func (s *search) add(operations float64, took time.Duration, power workload.Power) mix {
	s.limit = power.Limit
	if s.age >= settling {
		s.running.operations += operations
		s.running.joules += power.Watts * took.Seconds()
		s.running.measured += took
	}
	s.age += took
	if s.running.measured >= measuring {
		s.endTrial()
	}
	if s.done() {
		return s.chosen.mix
	}
	return s.pending[0]
}

func (s *search) endTrial() {
	s.running.mix = s.pending[0]
	s.stage = append(s.stage, s.running)
	s.running = trial{}
	s.age = 0
	s.pending = s.pending[1:]
	if len(s.pending) > 0 {
		return
	}
	// Among near equals the first wins, so that noise does not make like devices choose differently.
	hottest := nearBest(s.stage, s.heat, asHot)
	if s.plainRate == 0 {
		s.plainRate = nearBest(s.stage, trial.rate, 1)[0].rate()
		hottest = nearBest(hottest, trial.rate, asFast)
		// Over seconds, fewer blocks hold about 1% more power on Hopper, which a trial is too short to show.
		slices.SortFunc(hottest, func(a, b trial) int { return a.occupancy - b.occupancy })
	}
	s.chosen = hottest[0]
	s.stage = []trial{s.chosen}
	if s.limit == 0 || s.chosen.watts() < asHot*s.limit {
		s.beginStage()
	}
}

// heat is a trial's power. A reading above the limit is one that the regulator has not yet caught up with.
func (s *search) heat(t trial) float64 {
	if s.limit > 0 {
		return min(t.watts(), s.limit)
	}
	return t.watts()
}

func (s *search) beginStage() {
	from := s.chosen.mix
	for _, lead := range s.open.leads {
		s.pending = append(s.pending, mix{from.occupancy, lead, from.ballast})
	}
	s.open.leads = nil
	if len(s.pending) > 0 {
		return
	}
	for _, ballast := range s.open.ballasts {
		s.pending = append(s.pending, mix{from.occupancy, from.lead, ballast})
	}
	s.open.ballasts = nil
}

// nearBest keeps the trials whose figure is at least a share of the highest.
func nearBest(trials []trial, figure func(trial) float64, share float64) []trial {
	highest := 0.0
	for _, t := range trials {
		highest = max(highest, figure(t))
	}
	return slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return figure(t) < share*highest })
}

// speed is the chosen mix's rate as a share of the chip's plain rate.
func (s *search) speed() float64 { return s.chosen.rate() / s.plainRate }
