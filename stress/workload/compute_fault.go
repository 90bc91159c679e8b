package workload

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"hipstress/stress/display"
	"hipstress/stress/report"
	"hipstress/stress/workload/problem"
)

// judge records the outcome of a round.
func (c *compute) judge(r *round, p *problem.Problem, answers []problem.Answer) {
	ruling := p.Judge(answers, r.teamSize, r.pairs)
	if len(ruling.Silent) > 0 {
		c.Failed(r.index, c.silence(r, answers, ruling.Silent))
		if len(ruling.Wrong) == 0 {
			return
		}
	} else {
		c.census.count(r.index, answers, c.Device.Units)
	}
	if len(ruling.Wrong) > 0 {
		c.Failed(r.index, c.explain(r, p, answers, ruling))
		return
	}
	c.Passed(r.index, uint64(r.teams*p.Count*p.WordBytes))
}

func (c *compute) silence(r *round, answers []problem.Answer, teams []int) report.Fault {
	a := &answers[teams[0]]
	want := uint32(r.teamSize)
	got := a.Threads
	if got == want {
		want = ^a.Unit
		got = a.NotUnit
	}
	f := c.Mismatch(&Output{Kernel: r.kernel.Name, Width: 4}, Wrong{
		Element: uint64(
			teams[0],
		),
		Count:    uint64(len(teams)),
		Of:       uint64(r.teams),
		Expected: Bits{Low: uint64(want)},
		Got:      Bits{Low: uint64(got)},
	})
	if got == 0 {
		f.Mismatch.Looks = "never written"
	}
	f.Title = "no answer from " + r.kernel.Name
	f.Message = fmt.Sprintf(
		"%s did not run in full, or its answers were damaged: %d of %d teams of threads gave no whole answer",
		r.kernel.Name,
		len(teams),
		r.teams,
	)
	return f
}

// explain names the units that were wrong, and finds a wrong result in the first.
func (c *compute) explain(r *round, p *problem.Problem, answers []problem.Answer, ruling problem.Ruling) report.Fault {
	team := ruling.Wrong[0]
	f := c.firstWrongResult(r, p, answers, team, ruling.Right)

	guilty := map[uint32]bool{}
	all := map[uint32]bool{}
	for _, t := range ruling.Wrong {
		guilty[answers[t].Unit] = true
	}
	for t, a := range answers {
		if _, silent := slices.BinarySearch(ruling.Silent, t); !silent {
			all[a.Unit] = true
		}
	}
	noun := c.unitNoun()
	judge := "the host's reference"
	if p.Results == nil {
		judge = "the majority"
	}
	where := c.unitName(answers[team].Unit)
	f.Message = where + ": " + f.Message
	f.Details = []string{fmt.Sprintf("%d of %d teams of threads differ from %s, on %d of %s: %s",
		len(ruling.Wrong), r.teams, judge, len(guilty), display.Plural(len(all), noun), c.unitList(guilty))}
	switch {
	case ruling.Split:
		f.Title = noun + "s disagree with no majority"
		f.Details = []string{"Either side may be the wrong one: " + c.unitList(all)}
	case len(guilty) == 1:
		f.Title = "wrong results on " + where
	case len(guilty) < len(all):
		f.Title = "wrong results on several " + noun + "s"
	default:
		f.Title = "wrong results on every " + noun
		if !slices.ContainsFunc(ruling.Wrong, func(t int) bool { return answers[t].Summary != answers[team].Summary }) {
			f.Details = append(
				f.Details,
				"All gave the same wrong answer, which comparing the device with itself would miss.",
			)
		}
	}
	return f
}

// firstWrongResult compares a team's results with the reference, or else with those of a right team.
func (c *compute) firstWrongResult(
	r *round,
	p *problem.Problem,
	answers []problem.Answer,
	team, right int,
) report.Fault {
	want := p.Results
	if want == nil {
		want = c.results(r, p, right)
	}
	out := &Output{Kernel: r.kernel.Name, Width: p.WordBytes}
	w := Wrong{Of: uint64(p.Count)}
	for i, got := range c.results(r, p, team) {
		if want != nil && got != want[i] {
			w.add(uint64(i), Bits{Low: want[i]}, Bits{Low: got})
		}
	}
	if w.Count > 0 {
		w.Again = c.readAgain(r.results+uint64(team)*r.teamBytes+w.Element*uint64(p.WordBytes), uint64(p.WordBytes))
		f := c.Mismatch(out, w)
		if p.Float && isNaN(w.Got.Low, p.WordBytes) {
			relook(&f, "NaN")
		}
		return f
	}
	var summary problem.Summary
	if p.Results != nil {
		summary = p.Summary(r.pairs)
	} else {
		summary = answers[right].Summary
	}
	asBits := func(s problem.Summary) Bits {
		return Bits{Low: uint64(s.DigestHigh)<<32 | uint64(s.DigestLow), High: uint64(s.Trail)}
	}
	out.Width = 16
	w = Wrong{Count: 1, Of: 1, Expected: asBits(summary), Got: asBits(answers[team].Summary)}
	f := c.Mismatch(out, w)
	f.Mismatch.Looks = "an intermediate result or the checksum was wrong, and the final results are right"
	f.Message = fmt.Sprintf(
		"%s: the checksum is %s, expected %s; %s",
		out.Kernel,
		f.Mismatch.Got,
		f.Mismatch.Expected,
		f.Mismatch.Looks,
	)
	return f
}

// results downloads a team's results. It returns nil if the lane fails.
func (c *compute) results(r *round, p *problem.Problem, team int) []uint64 {
	m := Mirror{
		Device: r.results + uint64(team)*r.teamBytes,
		Host:   c.scratch.Host,
		Bytes:  uint64(p.Count * p.WordBytes),
	}
	c.Fetch(m)
	if !c.Sync() {
		return nil
	}
	var words []uint64
	for word := range slices.Chunk(m.View(), p.WordBytes) {
		words = append(words, BitsOf(word).Low)
	}
	return words
}

func isNaN(word uint64, bytes int) bool {
	if bytes == 4 {
		return math.IsNaN(float64(math.Float32frombits(uint32(word))))
	}
	return math.IsNaN(math.Float64frombits(word))
}

// unitNoun is the vendor's word for what [hipc.Device.Units] counts.
func (l *Lane) unitNoun() string {
	switch {
	case l.Emulated():
		return "unit"
	case l.Target.SM() > 0:
		return "SM"
	case strings.HasPrefix(string(l.Target), "gfx1"):
		return "WGP"
	}
	return "CU"
}

// unitName spells out an id from unit_id in kernels/portable_unit.h.
func (l *Lane) unitName(id uint32) string {
	if l.Emulated() || l.Target.SM() > 0 {
		return fmt.Sprint(l.unitNoun(), " ", id)
	}
	return fmt.Sprintf("XCC %d SE %d SA %d %s %d", id>>24, uint8(id>>16), uint8(id>>8), l.unitNoun(), uint8(id))
}

func (l *Lane) unitList(units map[uint32]bool) string {
	const shown = 16
	var names []string
	for _, id := range slices.Sorted(maps.Keys(units))[:min(len(units), shown)] {
		names = append(names, l.unitName(id))
	}
	if len(units) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(units)-shown))
	}
	return strings.Join(names, ", ")
}

// census holds, for each case, the units that have run it. The hardware alone decides where blocks go.
type census map[int]map[uint32]bool

func (s census) count(index int, answers []problem.Answer, units int) {
	if s[index] == nil {
		s[index] = map[uint32]bool{}
	}
	if len(s[index]) < units {
		for i := range answers {
			s[index][answers[i].Unit] = true
		}
	}
}

// fewest returns the number of units in the case that has reached the fewest.
func (s census) fewest() int {
	if len(s) == 0 {
		return 0
	}
	return len(
		slices.MinFunc(
			slices.Collect(maps.Values(s)),
			func(a, b map[uint32]bool) int { return cmp.Compare(len(a), len(b)) },
		),
	)
}

func (s census) publish(l *Lane) {
	l.SetMetric(l.unitNoun()+"s exercised", float64(s.fewest()), fmt.Sprint("of ", l.Device.Units))
}

func (c *compute) warnOfIdleUnits() {
	const fairChance = 50 // In iterations.
	if n := c.census.fewest(); n < c.Device.Units && c.Iteration >= fairChance {
		c.Warn(
			fmt.Sprintf(
				"device %d: compute ran all its cases on only %d of %s",
				c.Device.Index,
				n,
				display.Plural(c.Device.Units, c.unitNoun()),
			),
		)
	}
}
