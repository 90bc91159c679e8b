package collective

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/workload/collective/team"
)

// message is what a rank offers to the others, and what they then all agree on. One field is set.
type message struct {
	Start   *start
	Vote    *vote
	Sweep   *sweepReport
	Operand *operand
}

// start is what the ranks need in common. The seed and the ID are rank 0's, and the size is the least of all.
type start struct {
	Seed    uint64
	ID      hipc.CommID
	Largest uint64
}

// vote decides on another sweep. Ranks reach the end of their time at different moments, so one that is done goes on
// for as long as any other wants to.
type vote struct {
	More bool
	// Stopped names a rank that must not go on, such as one that has had a signal.
	Stopped string
}

// sweepReport is what a rank found wrong in a sweep. The agreed one has no sightings, and says what they point to.
type sweepReport struct {
	Sightings []sighting
	// Account is empty if no rank found anything. Culprit is nil if that points to no one rank.
	Account string
	Culprit *team.Rank
}

// sighting is a wrong word that a rank has found.
type sighting struct {
	Pattern hipc.Pattern
	// InInput is set if it was in what the rank itself had to send.
	InInput bool
	// Sender is the rank that the word came from, or -1 for a sum.
	Sender int
}

// combine runs at the hub, and returns what each rank gets back for the offers of all.
func combine(ranks []team.Rank, offers []message) []message {
	var agreed message
	switch first := offers[0]; {
	case first.Start != nil:
		agreed.Start = new(*first.Start)
		for _, offer := range offers {
			agreed.Start.Largest = min(agreed.Start.Largest, offer.Start.Largest)
		}
	case first.Vote != nil:
		agreed.Vote = new(vote)
		for _, offer := range offers {
			agreed.Vote.More = agreed.Vote.More || offer.Vote.More
			agreed.Vote.Stopped = max(agreed.Vote.Stopped, offer.Vote.Stopped)
		}
	case first.Sweep != nil:
		var sightings [][]sighting
		for _, offer := range offers {
			sightings = append(sightings, offer.Sweep.Sightings)
		}
		agreed.Sweep = pointAt(ranks, sightings)
	default:
		var inputs [][]byte
		for _, offer := range offers {
			inputs = append(inputs, offer.Operand.Data)
		}
		var results []message
		for _, output := range collectiveOf(first.Operand.Operation, inputs) {
			results = append(results, message{Operand: &operand{Data: output}})
		}
		return results
	}
	return slices.Repeat([]message{agreed}, len(offers))
}

// pointAt finds the one rank that would explain what each rank saw. A wrong sum shows on all ranks and a ring passes a
// wrong word on, so the best evidence is a wrong input, and then all-to-all, whose data goes straight to its receiver.
func pointAt(ranks []team.Rank, sightings [][]sighting) *sweepReport {
	var witnesses, badInputs, senders []int
	// direct holds the sender and the receiver of each wrong word of all-to-all.
	var direct [][2]int
	for rank, seen := range sightings {
		for _, s := range seen {
			witnesses = append(witnesses, rank)
			switch {
			case s.InInput:
				badInputs = append(badInputs, rank)
			case s.Pattern == hipc.AllToAll && s.Sender >= 0:
				direct = append(direct, [2]int{s.Sender, rank})
			case s.Sender >= 0:
				senders = append(senders, s.Sender)
			}
		}
	}
	witnesses = slices.Compact(witnesses)
	if len(witnesses) == 0 {
		return new(sweepReport)
	}
	seenBy := fmt.Sprintf("%d of %d ranks found wrong data", len(witnesses), len(ranks))
	blame := func(rank int, why string) *sweepReport {
		return &sweepReport{
			Culprit: &ranks[rank],
			Account: fmt.Sprintf("%s, which points to %v: %s", seenBy, ranks[rank], why),
		}
	}
	var inAll []int
	if len(direct) > 0 {
		inAll = slices.Compact(slices.Clone(direct[0][:]))
		for _, ends := range direct {
			inAll = slices.DeleteFunc(inAll, func(rank int) bool { return !slices.Contains(ends[:], rank) })
		}
	}
	slices.Sort(senders)
	senders = slices.Compact(senders)
	switch {
	case len(slices.Compact(badInputs)) == 1:
		return blame(badInputs[0], "its own input was wrong")
	case len(witnesses) == 1 && len(inAll) != 1:
		return blame(witnesses[0], "no other rank found any, so it lies there or on the way there")
	case len(inAll) == 1:
		return blame(inAll[0], "it sent or received every wrong word of all-to-all")
	case len(inAll) == 2:
		return &sweepReport{Account: fmt.Sprintf("%s, which points to the way between %v and %v",
			seenBy, ranks[inAll[0]], ranks[inAll[1]])}
	case len(direct) == 0 && len(senders) == 1:
		return blame(senders[0], "it sent every wrong word that has one sender")
	}
	return &sweepReport{Account: seenBy + ", which points to no one rank; test the nodes in pairs"}
}
