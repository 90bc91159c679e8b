package problem

// Ruling is the judgement of a launch's answers.
type Ruling struct {
	// Silent holds the teams whose answers are missing or incomplete.
	Silent []int
	// Wrong holds the teams that differ from the reference, or from the majority.
	Wrong []int
	// Right is a team that gave the accepted answer, or -1.
	Right int
	// Split is set if a vote had no majority. Wrong may then hold the teams that were right.
	Split bool
}

// Judge compares the answers of teams of so many threads with the reference, or with each other if the
// problem has none.
func (p *Problem) Judge(answers []Answer, threads int, pairs uint64) Ruling {
	ruling := Ruling{Right: -1}
	whole := func(a *Answer) bool { return int(a.Threads) == threads && a.Unit == ^a.NotUnit }
	var want Summary
	if p.Results != nil {
		want = p.Summary(pairs)
	} else {
		want = leader(answers, whole)
	}
	for team := range answers {
		switch a := &answers[team]; {
		case !whole(a):
			ruling.Silent = append(ruling.Silent, team)
		case a.Summary != want:
			ruling.Wrong = append(ruling.Wrong, team)
		default:
			ruling.Right = team
		}
	}
	voters := len(answers) - len(ruling.Silent)
	ruling.Split = p.Results == nil && voters > 0 && 2*len(ruling.Wrong) >= voters
	return ruling
}

// leader returns the majority's summary if there is a majority, by Boyer and Moore's vote.
func leader(answers []Answer, counts func(*Answer) bool) (summary Summary) {
	lead := 0
	for i := range answers {
		switch a := &answers[i]; {
		case !counts(a):
		case lead == 0:
			summary = a.Summary
			lead = 1
		case a.Summary == summary:
			lead++
		default:
			lead--
		}
	}
	return summary
}
