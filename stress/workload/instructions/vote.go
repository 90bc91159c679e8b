package instructions

import (
	"fmt"

	"hipstress/kernels/instruction"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// A ballot is the outcome of comparing a launch's digests.
type ballot struct {
	// silent holds the warps whose records are missing or damaged, and short those that did not run every step.
	silent, short []int
	dissents      []dissent
	// decoysFound counts the decoys that were wrong by just what they should be.
	decoysFound int
}

// A dissent is a thread whose digest is not the accepted one.
type dissent struct {
	// lane is that of the operands. The thread that had them is at lane ^ flip.
	warp, lane int
	accepted   uint32
	// witness is a warp that gave the accepted digest, on another unit if there is one. It is -1 if there is none.
	witness int
	// split is set if the accepted digest had no majority.
	split bool
}

// admit returns the warps that have answered in full, by stream.
func (b *ballot) admit(l *launch) (voters [mostStreams][]int) {
	type work struct{ stream, firstStep int }
	receipts := map[work]uint32{}
	steps := l.steps()
	for warp, rec := range l.records() {
		stream := int(rec.stream)
		inBlock := warp % l.warpsPerBlock() / instruction.Schedulers
		which := stream/l.streamsPerBlock() - l.firstWork
		isItsStream := stream%l.streamsPerBlock() == inBlock && which >= 0 && which < l.works
		if !rec.sealed(warp) || !isItsStream || !l.mode.allows(warp, rec.traced) {
			b.silent = append(b.silent, warp)
			continue
		}
		w := work{stream, l.stepAt(warp, stream, 0)}
		receipt, known := receipts[w]
		if !known {
			for done := range l.stepsPerBlock() {
				receipt = steps[l.stepAt(warp, stream, done)].Receipt(receipt, stream)
			}
			receipts[w] = receipt
		}
		if rec.receipt != receipt {
			b.short = append(b.short, warp)
		}
		voters[stream] = append(voters[stream], warp)
	}
	return voters
}

// countVotes compares each thread with all others that had the same operands.
func countVotes(l *launch) *ballot {
	b := &ballot{}
	for _, warps := range b.admit(l) {
		if len(warps) > 0 {
			b.compare(l, warps, majority(l, warps))
		}
	}
	return b
}

// majority returns each lane's most common digest if more than half of the warps gave it, by Boyer and Moore's vote.
func majority(l *launch, warps []int) []uint32 {
	leaders := make([]uint32, l.lanes)
	leads := make([]int, l.lanes)
	for _, warp := range warps {
		for lane, digest := range l.digests(warp) {
			switch {
			case leads[lane] == 0:
				leaders[lane] = digest
				leads[lane] = 1
			case digest == leaders[lane]:
				leads[lane]++
			default:
				leads[lane]--
			}
		}
	}
	return leaders
}

// compare holds some warps to the accepted digests. A decoy that is wrong in any other way is a dissent too.
func (b *ballot) compare(l *launch, warps []int, accepted []uint32) {
	first := len(b.dissents)
	against := make([]int, l.lanes)
	for _, warp := range warps {
		for lane, digest := range l.digests(warp) {
			switch {
			case digest == accepted[lane]:
			case l.decoys.has(warp*l.lanes+lane) && digest == l.decoys.applied(accepted[lane]):
				b.decoysFound++
			default:
				b.dissents = append(b.dissents, dissent{warp: warp, lane: lane, accepted: accepted[lane], witness: -1})
				against[lane]++
			}
		}
	}
	for n := first; n < len(b.dissents); n++ {
		d := &b.dissents[n]
		d.split = 2*against[d.lane] >= len(warps)
		d.findWitness(l, warps)
	}
}

func (d *dissent) findWitness(l *launch, warps []int) {
	records := l.records()
	for _, warp := range warps {
		if l.digests(warp)[d.lane] != d.accepted {
			continue
		}
		d.witness = warp
		if records[warp].unit != records[d.warp].unit {
			return
		}
	}
}

// unitsOf returns the units that some warps ran on.
func unitsOf(l *launch, warps []int) map[uint32]bool {
	units := map[uint32]bool{}
	for _, warp := range warps {
		units[l.records()[warp].unit] = true
	}
	return units
}

// judgeVote records the outcome of a launch in which all units ran the same steps, and reports whether it was right.
func (r *runner) judgeVote(l *launch) bool {
	b := countVotes(l)
	whole := r.checkAttendance(l, b)
	r.diagnoseDissents(l, b.dissents)
	if !whole || len(b.dissents) > 0 {
		return false
	}
	r.coverage.count(l)
	results := make([]uint64, len(cases))
	threads := uint64(l.blocks * l.threads)
	for n, step := range l.steps() {
		i := l.instructions[n]
		results[caseOf(i)] += threads * uint64(step.Repeats) * uint64(i.ResultsPerRepeat())
	}
	for index, count := range results {
		if count > 0 {
			r.Passed(index, 4*count)
			r.Did(count)
		}
	}
	return true
}

// checkAttendance reports a fault unless every warp has answered, has done all its work, and was judged.
func (r *runner) checkAttendance(l *launch, b *ballot) bool {
	kernel := l.group.Name()
	decoys := l.decoys.among(l.blocks * l.threads)
	var f report.Fault
	switch {
	case len(b.silent) > 0:
		f = report.NewFault(report.KindMismatch, "no answer from "+kernel, fmt.Sprintf(
			"%s did not run in full, or its answers were damaged: %d of %d warps gave no whole answer",
			kernel, len(b.silent), l.warps()))
		if l.digests(b.silent[0])[0] == 0x01010101*uint32(workload.Poison) {
			f.Message += "; never written"
		}
	case len(b.short) > 0:
		f = report.NewFault(report.KindMismatch, "steps left out by "+kernel, fmt.Sprintf(
			"%s: %d of %d warps did not make the operands that they were given, on %s",
			kernel, len(b.short), l.warps(), r.UnitList(unitsOf(l, b.short))))
		f.Details = []string{"The integer arithmetic or the branches of the loop around the instructions are wrong."}
	case len(b.dissents) == 0 && b.decoysFound != decoys:
		f = report.NewFault(report.KindMismatch, "the check of "+kernel+" is broken", fmt.Sprintf(
			"%s made %d digests wrong on purpose, and %d of those arrived", kernel, decoys, b.decoysFound))
	default:
		return true
	}
	r.fail(caseOf(l.instructions[0]), f)
	return false
}
