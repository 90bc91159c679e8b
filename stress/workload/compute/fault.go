package compute

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/compute/problem"
)

// judge records the outcome of a round.
func (c *compute) judge(r *round, p *problem.Problem, answers []problem.Answer) {
	answers[r.decoy/uint64(r.teamSize)].TakeOutDecoy()
	ruling := p.Judge(answers, r.teamSize, r.passes)
	if len(ruling.Silent) > 0 {
		c.Failed(r.index, c.silence(r, p, answers, ruling.Silent))
		if len(ruling.Wrong) == 0 {
			return
		}
	} else {
		for i := 0; i < len(answers) && !c.census.Complete(r.index); i++ {
			c.census.Count(r.index, answers[i].Unit)
		}
	}
	if len(ruling.Wrong) > 0 {
		c.Failed(r.index, c.explain(r, p, answers, ruling))
		return
	}
	c.Passed(r.index, uint64(r.teams*p.Count*p.WordBytes))
}

// explainDamagedBatch brings back a batch whose digest was wrong, to show the damage.
func (c *compute) explainDamagedBatch(q *queue, b *batch) {
	out := &workload.Output{Case: q.rounds[0].index, Kernel: "the copy of compute's problems", Width: 4}
	back := workload.Mirror{Device: b.input.Device, Host: q.copyBack, Bytes: b.input.Bytes}
	c.Fetch(back)
	if !c.Sync() {
		return
	}
	if !bytes.Equal(back.View(), b.input.View()) {
		out.Device = back.Device
		c.Compare(out, back.View(), b.input.View())
		return
	}
	out.Width = 8
	f := c.Mismatch(out, workload.Wrong{
		Count: 1, Of: 1, Expected: workload.Bits{Low: b.digest}, Got: workload.Bits{Low: q.digester.Result()},
	})
	f.Details = []string{
		"This is its digest on the device. A copy back to the host was right, and may have undone the fault.",
	}
	c.Failed(out.Case, f)
}

func (c *compute) silence(r *round, p *problem.Problem, answers []problem.Answer, teams []int) report.Fault {
	a := &answers[teams[0]]
	whole := p.WholeAnswer(r.teamSize, r.passes)
	want := uint64(whole.Threads)
	got := uint64(a.Threads)
	if got == want {
		want = whole.Passes
		got = a.Passes
	}
	if got == want {
		want = uint64(^a.Unit)
		got = uint64(a.NotUnit)
	}
	if got == want {
		// The unit's number and its complement have traded places.
		got = uint64(a.Unit)
	}
	f := c.Mismatch(&workload.Output{Kernel: r.kernel.Name, Width: 4}, workload.Wrong{
		Element:  uint64(teams[0]),
		Count:    uint64(len(teams)),
		Of:       uint64(r.teams),
		Expected: workload.Bits{Low: want},
		Got:      workload.Bits{Low: got},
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
	f := c.firstWrongResult(r, p, answers, team, ruling)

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
	noun := c.UnitNoun()
	judge := "the host's reference"
	if !ruling.Refuted {
		judge = "the majority"
	}
	where := c.UnitName(answers[team].Unit)
	f.Message = where + ": " + f.Message
	f.Details = []string{fmt.Sprintf("%d of %d teams of threads differ from %s, on %d of %s: %s",
		len(ruling.Wrong), r.teams, judge, len(guilty), display.Plural(len(all), noun), c.UnitList(guilty))}
	switch {
	case ruling.Split:
		f.Title = noun + "s disagree with no majority"
		f.Details = []string{"Either side may be the wrong one: " + c.UnitList(all)}
	case len(guilty) == 1:
		f.Title = "wrong results on " + where
	case len(guilty) < len(all):
		f.Title = "wrong results on several " + noun + "s"
	default:
		f.Title = "wrong results on every " + noun
		if !slices.ContainsFunc(
			ruling.Wrong,
			func(t int) bool { return answers[t].Summary() != answers[team].Summary() },
		) {
			f.Details = append(f.Details,
				"All gave the same wrong answer, which comparing the device with itself would miss.")
		}
	}
	if !c.Emulated() {
		f.Details = append(f.Details, fmt.Sprint("To put the same load on the device again, add ", c.mix))
	}
	return f
}

// firstWrongResult compares a team's results with the reference, and where that ends with those of a right team.
func (c *compute) firstWrongResult(
	r *round,
	p *problem.Problem,
	answers []problem.Answer,
	team int,
	ruling problem.Ruling,
) report.Fault {
	want := slices.Clone(p.Results)
	if ruling.Right >= 0 {
		if accepted := c.results(r, p, ruling.Right); accepted != nil {
			want = append(want, accepted[len(want):]...)
		}
	}
	out := &workload.Output{Kernel: r.kernel.Name, Width: p.WordBytes}
	w := workload.Wrong{Of: uint64(p.Count)}
	for i, got := range c.results(r, p, team) {
		if i < len(want) && got != want[i] {
			w.Add(uint64(i), workload.Bits{Low: want[i]}, workload.Bits{Low: got})
		}
	}
	if w.Count > 0 {
		w.Again = c.ReadAgain(r.results+uint64(team)*r.teamBytes+w.Element*uint64(p.WordBytes), uint64(p.WordBytes))
		f := c.Mismatch(out, w)
		if p.Float && isNaN(w.Got.Low, p.WordBytes) {
			workload.SetLooks(&f, "NaN")
		}
		return f
	}
	asBits := func(s problem.Summary) workload.Bits {
		return workload.Bits{Low: s.Digest, High: uint64(s.Trail)}
	}
	out.Width = 16
	w = workload.Wrong{Count: 1, Of: 1, Expected: asBits(ruling.Want), Got: asBits(answers[team].Summary())}
	f := c.Mismatch(out, w)
	f.Mismatch.Looks = "an intermediate result or the checksum was wrong, and the final results are right"
	f.Message = fmt.Sprintf("%s: the checksum is %s, expected %s; %s", out.Kernel, f.Mismatch.Got,
		f.Mismatch.Expected, f.Mismatch.Looks)
	return f
}

// results downloads a team's results. It returns nil if the lane fails.
func (c *compute) results(r *round, p *problem.Problem, team int) []uint64 {
	m := workload.Mirror{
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
		words = append(words, workload.BitsOf(word).Low)
	}
	return words
}

func isNaN(word uint64, bytes int) bool {
	if bytes == 4 {
		return math.IsNaN(float64(math.Float32frombits(uint32(word))))
	}
	return math.IsNaN(math.Float64frombits(word))
}
