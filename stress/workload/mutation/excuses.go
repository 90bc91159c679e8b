package main

import (
	"fmt"
	"path"
	"slices"
	"unsafe"

	"hipstress/kernels/mutate"
	"hipstress/stress/workload/compute/problem"
)

// An exemption names changes that are no result of a workload, so that no check has to see them.
type exemption struct {
	workload string
	// writer is a pattern for the kernel's name, or for the kind of copy.
	writer string
	// arguments, if set, limits it to the allocations that these arguments of the kernel point into.
	arguments []int
	// startsAt, if set, limits it to changes whose first byte has an offset that it accepts.
	startsAt func(offset int) bool
	// keepsTotal limits it to changes that leave the 64-bit words with the right sum.
	keepsTotal bool
	// onlyBlanks limits it to changes of words that nothing had written since they were cleared.
	onlyBlanks bool
	// functions, if set, limits it to faults that struck in one of these functions of the source.
	functions []string
	// shared further limits it to those that struck there in two places or more: in the work and in its check.
	shared bool
	// reaches, if set, limits it to faults that reach so far.
	reaches []mutate.Reach
	reason  string
}

var exemptions = []exemption{
	{
		workload: "collective", writer: "collective_*", functions: []string{"operator()"}, shared: true,
		reason: "the fill and the check made the same unusual data, outside the host's sample",
	},
	{
		workload: "compute", writer: "digest_bytes", keepsTotal: true,
		reason: "the blocks' parts of a digest changed, and their sum, which is all that the host uses, did not",
	},
	{
		workload: "instructions", writer: "instructions_*", arguments: []int{2, 3},
		reason: "the tickets only deal out the work, and the trail only explains a wrong digest",
	},
	{
		workload: "instructions", writer: "instructions_*", arguments: []int{5},
		reason: "the scratch memory changed where no instruction read it, or all their results would have",
	},
	{
		workload: "instructions", writer: "instructions_*",
		functions: []string{"take_ticket", "ticket_index", "scheduler_id"},
		reason:    "a block took other work, or spread it over other lanes, and said so",
	},
	{
		workload:  "instructions",
		writer:    "instructions_*",
		arguments: []int{0, 4},
		reaches:   []mutate.Reach{mutate.OtherThreads, mutate.SomeValues, mutate.Everywhere},
		functions: []string{"Generator", "execute", "fused", "f16", "operator float"},
		reason:    "every unit erred alike, outside the host's sample or within an allowed error: see docs/checks.md",
	},
	{
		workload: "instructions", writer: "device-to-host", onlyBlanks: true,
		reason: "the trace has room for the longest step, and the damage lay in room that no step had used",
	},
	{
		workload: "links", writer: "links_*", functions: []string{"word"}, shared: true,
		reason: "the fill and the check made the same unusual data, so the links were tested all the same",
	},
	{
		workload: "compute", writer: "compute_*", arguments: []int{1},
		functions: []string{"Member", "result", "place", "end", "end_pass"},
		reason:    "the host reads the stored results only to explain a wrong answer, and the answer was right",
	},
	{
		workload: "compute", writer: "compute_*", arguments: []int{0}, startsAt: isUnitOfAnswer,
		functions: []string{"finish"},
		reason:    "a team gave another unit's number with its answer, and the answer was right",
	},
	{
		workload: "compute", writer: "compute_*", arguments: []int{0, 1},
		reaches: []mutate.Reach{mutate.OtherThreads, mutate.SomeValues, mutate.Everywhere},
		reason:  "every unit erred alike, and only in work that a vote judges: docs/checks.md lists this as a limit",
	},
	{
		workload: "memory", writer: "memory_*", functions: []string{"make"}, shared: true,
		reason: "the write and the check made the same unusual word, so the memory was tested all the same",
	},
	{
		workload: "memory", writer: "memory_check*", arguments: []int{2},
		reason: "the log only explains wrong words, and the tally showed that there were none",
	},
	{workload: "memory", writer: "memory_*write", arguments: []int{1}, keepsTotal: true, reason: otherCounter},
	{workload: "memory", writer: "memory_check", arguments: []int{0}, keepsTotal: true, reason: otherCounter},
	{
		workload: "memory", writer: "device-to-host", keepsTotal: true,
		reason: "the tally's counters traded places on their way to the host, which uses only their sum",
	},
	{workload: "reference", writer: "*addition_kernel*", reason: neverRead},
	{workload: "reference", writer: "*subtract_kernel*", reason: neverRead},
	{workload: "reference", writer: "*divide_kernel*", reason: neverRead},
	{
		workload: "transfer", writer: "transfer_fill", arguments: []int{0},
		reason: "the blank in the destination was wrong only where the copy then replaced it",
	},
	{
		workload: "transfer", writer: "transfer_fill", arguments: []int{1},
		reason: "the source was wrong only in its margins, which no sound copy reads",
	},
	{
		workload: "transfer", writer: "transfer_check", functions: []string{"parcel_words"}, shared: true,
		reason: "the fill and the check made the same unusual data, so the copies were tested all the same",
	},
}

const (
	otherCounter = "a block added its words to another of the tally's counters, and the host uses only their sum"
	neverRead    = "the program that reference stands in for never reads this result, and no call may be added"
)

// isUnitOfAnswer reports whether a byte of compute's answers is among the last of one, which only name the unit.
func isUnitOfAnswer(offset int) bool {
	return uint64(offset)%problem.AnswerBytes >= uint64(unsafe.Offsetof(problem.Answer{}.Unit))
}

// excuse judges a mutant that changed something and was not caught.
func excuse(workloadName string, reach mutate.Reach, struck []*mutate.Site, changes []change) verdict {
	var reason string
	for _, c := range changes {
		covers := func(e exemption) bool {
			inReach := e.reaches == nil || slices.Contains(e.reaches, reach)
			return e.workload == workloadName && inReach && e.covers(struck, c)
		}
		index := slices.IndexFunc(exemptions, covers)
		if index < 0 {
			return verdict{survived, fmt.Sprintf("%s changed byte %d of argument %d", c.writer, c.offset, c.argument)}
		}
		reason = exemptions[index].reason
	}
	return verdict{excused, reason}
}

func (e *exemption) covers(struck []*mutate.Site, c change) bool {
	if matches, _ := path.Match(e.writer, c.writer); !matches {
		return false
	}
	if e.arguments != nil && !slices.Contains(e.arguments, c.argument) {
		return false
	}
	if e.startsAt != nil && !e.startsAt(c.offset) {
		return false
	}
	if e.keepsTotal && !c.keepsTotal {
		return false
	}
	if e.onlyBlanks && !c.onlyBlanks {
		return false
	}
	isNamed := func(l mutate.Location) bool { return slices.Contains(e.functions, l.Function) }
	places := 0
	for _, site := range struck {
		if slices.ContainsFunc(site.Source, isNamed) {
			places++
		}
	}
	return e.functions == nil || places >= 2 || places == 1 && !e.shared
}
