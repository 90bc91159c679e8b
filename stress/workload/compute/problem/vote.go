package problem

import "unsafe"

// Answer is what a team says of its work. It is Answer in kernels/compute.h.
type Answer struct {
	Digest, Passes uint64
	Trail, Threads uint32
	Unit, NotUnit  uint32
}

// AnswerBytes is the size of an [Answer].
const AnswerBytes = uint64(unsafe.Sizeof(Answer{}))

// Summary is the part of an answer that changes with any one wrong result, whether final or intermediate.
type Summary struct {
	Digest uint64
	Trail  uint32
}

// Summary returns the answer's summary.
func (a *Answer) Summary() Summary { return Summary{a.Digest, a.Trail} }

// namesUnit reports whether the unit's number has arrived intact. No number has its top bit set, which shows if it has
// traded places with its complement.
func (a *Answer) namesUnit() bool { return a.Unit == ^a.NotUnit && a.Unit>>31 == 0 }

// TakeOutDecoy undoes the error that one thread of the team has made on purpose. If the thread did not make it, or it
// did not reach the host, the answer is now wrong.
func (a *Answer) TakeOutDecoy() {
	a.Digest--
	a.Trail--
}

// Ruling is the judgement of a launch's answers.
type Ruling struct {
	// Silent holds the teams whose answers are missing or incomplete.
	Silent []int
	// Wrong holds the teams that differ from the reference, or from the majority.
	Wrong []int
	// Want is the accepted summary, and Right a team that gave it, or -1.
	Want  Summary
	Right int
	// Refuted is set if the host's reference alone shows that a team was wrong.
	Refuted bool
	// Split is set if a vote had no majority. Wrong may then hold the teams that were right.
	Split bool
}

// WholeAnswer returns the counts in the answer of a team of so many threads that has made every pass.
func (p *Problem) WholeAnswer(threads int, passes uint64) Answer {
	return Answer{Threads: uint32(threads), Passes: uint64(threads) * passes * uint64(p.loops)}
}

// Judge holds the answers of teams of so many threads to the reference, as far as there is one. The teams that agree
// with it vote on the rest.
func (p *Problem) Judge(answers []Answer, threads int, passes uint64) Ruling {
	counts := p.WholeAnswer(threads, passes)
	whole := func(a *Answer) bool {
		return a.Threads == counts.Threads && a.Passes == counts.Passes && a.namesUnit()
	}
	digest := p.Digest()
	votes := func(a *Answer) bool { return whole(a) && (p.Results == nil || a.Digest == digest) }
	ruling := Ruling{Right: -1, Want: leader(answers, votes)}
	if p.Results != nil {
		ruling.Want.Digest = digest
	}
	var voters, outvoted int
	for team := range answers {
		switch a := &answers[team]; {
		case !whole(a):
			ruling.Silent = append(ruling.Silent, team)
		case !votes(a):
			ruling.Wrong = append(ruling.Wrong, team)
			ruling.Refuted = true
		case a.Summary() != ruling.Want:
			ruling.Wrong = append(ruling.Wrong, team)
			voters++
			outvoted++
		default:
			ruling.Right = team
			voters++
		}
	}
	ruling.Split = outvoted > 0 && 2*outvoted >= voters
	return ruling
}

// leader returns the majority's summary if there is a majority, by Boyer and Moore's vote.
func leader(answers []Answer, counts func(*Answer) bool) (summary Summary) {
	lead := 0
	for i := range answers {
		switch a := &answers[i]; {
		case !counts(a):
		case lead == 0:
			summary = a.Summary()
			lead = 1
		case a.Summary() == summary:
			lead++
		default:
			lead--
		}
	}
	return summary
}
