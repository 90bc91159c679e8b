// Package instructions is the workload that looks for defective silicon. Every unit runs every instruction of the
// table in kernels/instruction, on operands that it makes afresh. There are two judges: the units vote on digests of
// all results, and the host recomputes a sample.
package instructions

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"hipstress/hipc"
	"hipstress/kernels/instruction"
	"hipstress/stress/workload"
)

const name = "instructions"

var cases = caseNames()

func caseNames() (names []string) {
	for _, class := range instruction.Classes() {
		names = append(names, class.Name)
	}
	return names
}

func caseOf(i *instruction.Instruction) int { return slices.Index(cases, i.Class.Name) }

// Workload describes instructions.
var Workload = &workload.Workload{
	Name:    "instructions",
	Summary: "Run every kind of instruction on every unit with fresh operands, and name any that is wrong",
	Cases:   cases,
	Options: []workload.Option{
		workload.ChooseCases(cases),
		workload.IntOption(
			"repeats",
			"operands for each instruction in an iteration; 0 suits the device",
			0,
			0,
			mostRepeats,
		),
		{Name: "replay", Help: "run only the step that a fault's command names", Check: checkReplay},
	},
	Scope:     workload.PerDevice,
	Unit:      "OP",
	Launches:  2,
	Copies:    4,
	Unchecked: []string{workload.DigestKernel},
	Tiny:      map[string]string{"repeats": "1"},
	Open:      open,
}

type runner struct {
	*workload.Lane
	plan
	// tickets counts the blocks that have started on each unit.
	tickets  hipc.Ptr
	scratch  hipc.Ptr
	coverage *coverage
	doctor   *doctor
	// queued holds this iteration's launches, in order.
	queued []*launch
}

func open(l *workload.Lane) workload.Runner {
	r := &runner{Lane: l}
	r.makePlan()
	if len(r.groups) == 0 {
		l.Fail(errors.New("instructions has no case to run on this device"))
	}
	if l.Err() != nil {
		return r
	}
	r.doctor = r.newDoctor()
	r.tickets = l.DeviceBuffer(ticketBytes)
	l.MemsetAsync(r.tickets, 0, ticketBytes, l.Stream)
	r.scratch = l.DeviceBuffer(r.scratchBytes)
	// A sanitizer does not see what the copy engine writes there, and would take it as never written.
	r.MemsetAsync(r.scratch, workload.Poison, r.scratchBytes, l.Stream)
	r.coverage = newCoverage(r.groups)
	return r
}

func (r *runner) Submit() {
	random := rand.New(rand.NewPCG(r.Key(r.Origin, 0), 0))
	load := r.drawLoad(random)
	var votes []*launch
	r.queued = r.queued[:0]
	for _, g := range r.groups {
		if r.sitsOut(g) {
			continue
		}
		r.drawSteps(g, random)
		r.queued = append(r.queued, g.sample)
		for _, vote := range g.votes {
			r.setLoad(vote, load)
		}
		votes = append(votes, g.votes...)
	}
	// The samples come first, so that the host recomputes them while the device works on the rest.
	random.Shuffle(len(votes), func(i, j int) { votes[i], votes[j] = votes[j], votes[i] })
	r.queued = append(r.queued, votes...)
	r.Send(r.steps)
	for _, l := range r.queued {
		l.drawDecoys(random)
		r.queue(l)
	}
}

func (r *runner) Check() {
	r.doctor.left = mostPerIteration
	for _, l := range r.queued {
		r.EventSync(l.done)
		if r.Err() != nil {
			return
		}
		if l.mode.kind == sampling {
			r.judgeSample(l)
		} else if r.judgeVote(l) {
			r.reachEveryUnit(l)
		}
	}
	if r.Sync() {
		r.coverage.publish(r.Lane)
	}
}

// reachEveryUnit repeats a launch until each of its instructions has run on every unit at some time. The hardware
// alone decides where blocks go, and beside other work it may pass a unit over.
func (r *runner) reachEveryUnit(l *launch) {
	const tries = 64
	for try := 0; ; try++ {
		missed, units := r.coverage.leastReached(l)
		if units >= r.Device.Units {
			return
		}
		if try == tries {
			r.Fail(fmt.Errorf("instructions ran %s on only %d of %d %ss: something keeps this process off the others",
				missed.Name, units, r.Device.Units, r.UnitNoun()))
			return
		}
		r.setLoad(l, r.fullLoad())
		r.queue(l)
		if !r.Sync() || !r.judgeVote(l) {
			return
		}
	}
}
