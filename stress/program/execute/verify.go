package execute

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// verify reads what kernels and host functions recorded. Wrong data goes first, as it says the most.
func (r *round) verify() {
	for _, part := range []func(){r.verifyChecks, r.verifyStandIns, r.verifyStamps, r.verifyExclusion, r.verifyFlags} {
		if !r.stopped.Load() {
			part()
		}
	}
}

func (r *round) verifyChecks() {
	var missing *oracle.Step
	for step := range r.ownSteps {
		if step.Op.Kind.Work() != program.Check || step.Unchecked {
			continue
		}
		found := &r.results()[step.Cell]
		if f, wrong := r.wrongData(step, found); wrong {
			r.record(f, step)
			return
		}
		runs := r.Replays[step]
		switch {
		case step.Runs == 0 && found.ran != 0 || runs != nil && int(found.ran) > len(runs):
			r.record(report.NewFault(report.KindOrder, "a kernel ran too often", "a graph ran it once more"), step)
			return
		case step.Runs > 0 && found.ran == 0 || int(found.ran) < len(runs):
			missing = cmp.Or(missing, step)
		default:
			r.Counts.BytesVerified += step.Bytes * uint64(step.Runs)
		}
	}
	if missing != nil {
		// The same word of the result proves that the check ran, and that it found its decoy.
		f := unfinished("kernel")
		f.Message += ", or it missed the known-wrong word that tests it"
		r.record(f, missing)
	}
}

func (r *round) wrongData(check *oracle.Step, found *result) (report.Fault, bool) {
	if check.Runs == 0 {
		found.ran |= found.wrong
		return report.Fault{}, false
	}
	expected := oracle.Expectation{Data: check.Data, Writer: check.Writer}
	runs := r.Replays[check]
	for launch, run := range runs[:min(len(runs), int(found.ran))] {
		want := r.salted(run.Data)
		switch got := r.logOf(check)[launch]; {
		case got.base != want.Base:
			return r.launchMismatch(check, launch, wrongValue{0, got.base}), true
		case got.slope != want.Slope && check.Bytes > program.WordBytes:
			return r.launchMismatch(check, launch, wrongValue{1, got.base + got.slope}), true
		}
	}
	// The decoy does not test the two stores that report a wrong word, so either is enough.
	if found.wrong == 0 && found.found == 0 {
		return report.Fault{}, false
	}
	wrong := wrongValue{found.found >> 8, uint32(found.found & 0xff)}
	if check.InWords() {
		wrong = wrongValue{found.found >> 32, uint32(found.found)}
	}
	f := r.mismatch(check, expected, wrong)
	if runs != nil {
		// The kernel's blocks cannot tell which launch they belong to.
		f.Message = fmt.Sprintf("word %d is %s at one of the launches, and does not go with the words before it",
			wrong.index, f.Mismatch.Got)
	}
	return f, true
}

func (r *round) launchMismatch(check *oracle.Step, launch int, wrong wrongValue) report.Fault {
	f := r.mismatch(check, r.Replays[check][launch], wrong)
	f.Message = fmt.Sprintf("at launch %d, %s", launch+1, f.Message)
	return f
}

func unfinished(what string) report.Fault {
	message := "the " + what + " had not run when all work should have ended"
	return report.NewFault(report.KindOrder, "work is unfinished after the wait for it", message)
}

// The marks that a stand-in kernel leaves. From markEarly on, they say which earlier kernel had not ended.
const (
	markEnded = 1
	markEarly = 2
)

func (r *round) verifyStandIns() {
	if r.StandIns == 0 {
		return
	}
	marks := r.standInMarks()
	for step := range r.ownSteps {
		if step.Op.Kind != program.StandIn || step.Runs == 0 || marks[step.Cell] == markEnded {
			continue
		}
		position := int(marks[step.Cell]) - markEarly
		if position < 0 || position >= len(step.Earlier) {
			r.record(unfinished("kernel"), step)
			return
		}
		earlier := step
		for other := range r.ownSteps {
			if other.Op.Kind == program.StandIn && other.Cell == step.Earlier[position] {
				earlier = other
			}
		}
		message := "it started before the end of " + r.Describe(earlier)
		r.record(citing(earlier, report.KindOrder, "a kernel is out of order", message), step)
		return
	}
}

func (r *round) taskOf(step *oracle.Step) *hipc.HostTask { return &r.hostTasks()[step.Cell] }

func (r *round) endOf(step *oracle.Step) uint64 { return atomic.LoadUint64(&r.taskOf(step).Stamp) }

// overlap reports whether the second host function began before the first had ended.
func (r *round) overlap(first, second *oracle.Step) bool {
	return atomic.LoadUint64(&r.taskOf(second).Began) < r.endOf(first)
}

func (r *round) verifyStamps() {
	for step := range r.ownSteps {
		if step.Op.Kind.Work() == program.HostFunc && step.Runs > 0 && r.endOf(step) == 0 {
			r.record(unfinished("host function"), step)
			return
		}
	}
	for _, pair := range r.Order {
		if r.ProcessOf(pair.Second) == r.role && r.overlap(pair.First, pair.Second) {
			message := "it came before the end of " + r.Describe(pair.First)
			r.record(citing(pair.First, report.KindOrder, "a host function is out of order", message), pair.Second)
			return
		}
	}
	taken := atomic.LoadUint64(r.counter())
	if due := r.process().StampsDue; taken != due {
		r.record(report.NewFault(report.KindOrder, "host functions ran too often or too seldom",
			fmt.Sprintf("%d host functions and stamps ran, and should be %d", taken, due)), nil)
	}
}

// verifyExclusion holds the host functions that are marked exclusive to running one at a time.
func (r *round) verifyExclusion() {
	var exclusive []*oracle.Step
	for step := range r.ownSteps {
		if step.Op.Kind.Work() == program.HostFunc && step.Op.Flags&program.Exclusive != 0 && step.Runs > 0 {
			exclusive = append(exclusive, step)
		}
	}
	slices.SortFunc(exclusive, func(a, b *oracle.Step) int { return cmp.Compare(r.endOf(a), r.endOf(b)) })
	for i := 1; i < len(exclusive); i++ {
		if first := exclusive[i-1]; r.overlap(first, exclusive[i]) {
			message := "it ran at the same time as " + r.Describe(first)
			r.record(citing(first, report.KindOrder, "host functions overlap", message), exclusive[i])
			return
		}
	}
}
