// Package programjob is the job that runs a scenario's stream program on each selected device.
package programjob

import (
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/health"
	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/program/execute"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// Job is one run of a program.
type Job struct {
	input    *plan.Program
	schedule *oracle.Schedule

	// Latest is where the program last said that it was. It is nil until the first round begins.
	Latest *Position
	// turns holds the work of each process in each turn that has ended.
	turns  map[turnKey]turn
	counts report.Counts
	faults uint64
}

// Position is how far a program has got. It is announced before rounds 0, 1, 2, 4, 8 and so on, and before
// each variant.
type Position struct {
	Round int
	// Shift is the position among the selected devices of the program's device 0.
	Shift int
	// Variant counts from 1 through the plan's variants, once the program's own rounds are over.
	Variant int
}

// turn is what one process did with the program's device 0 at one position.
type turn struct {
	Shift  int
	Counts report.Counts
	Took   time.Duration
}

type turnKey struct{ process, shift int }

// result is what the job emits. One field is set.
type result struct {
	At    *Position `json:",omitempty"`
	Ended *turn     `json:",omitempty"`
}

// New returns the job of a plan that has a program, and fits the plan to the program. An error is bad usage.
func New(p *plan.Plan) (*Job, error) {
	schedule, err := oracle.Predict(p.Program.Program)
	if err != nil {
		return nil, err
	}
	if p.SingleProcess && p.Processes() > 1 {
		return nil, fmt.Errorf(
			"the program has %d processes, which --single-process or a tracer rules out",
			p.Processes(),
		)
	}
	// After a fault a process is in no known state, and the others have nothing to add.
	p.FailFast = true
	p.Timeout = schedule.Patience(p.Timeout)
	return &Job{input: p.Program, schedule: schedule, turns: map[turnKey]turn{}}, nil
}

// shifts lists the positions that the program's device 0 takes among so many devices, one for each turn.
func (j *Job) shifts(devices int) []int {
	if j.input.Shift != nil {
		return []int{*j.input.Shift}
	}
	shifts := make([]int, devices)
	for i := range shifts {
		shifts[i] = i
	}
	return shifts
}

// turnLimit is each turn's share of the duration. It is zero, which means no limit, only if the plan has none.
func (j *Job) turnLimit(devices int) time.Duration {
	if j.input.Duration == 0 {
		return 0
	}
	return max(j.input.Duration/time.Duration(len(j.shifts(devices))), 1)
}

// Run gives the program a turn on each device, up to its first fault.
func (j *Job) Run(w *worker.Worker) error {
	if err := w.Open(); err != nil {
		return err
	}
	machine := execute.New(w)
	if err := machine.Fits(j.schedule); err != nil {
		return err
	}
	if err := machine.Join(len(j.schedule.Processes)); err != nil {
		return err
	}
	machine.NoteExpiry = true
	machine.Load = LoadReader(w)
	for _, note := range j.schedule.NotChecked() {
		w.Note(note)
	}
	for _, shift := range j.shifts(len(w.Selected)) {
		if w.Stopping() {
			break
		}
		began := time.Now()
		machine.Counts = report.Counts{}
		err := j.runTurn(w, machine, shift)
		w.Emit(result{Ended: &turn{Shift: shift, Counts: machine.Counts, Took: time.Since(began)}})
		if err != nil {
			break // The machine has recorded why.
		}
	}
	return nil
}

// LoadReader returns what [execute.Machine.Load] needs.
func LoadReader(w *worker.Worker) func(*hipc.Device) (float64, error) {
	return func(d *hipc.Device) (float64, error) { return health.Load(w.Backend.Name(), *d) }
}

// runTurn runs the program's rounds, and then each variant once. The only error is [execute.ErrStopped].
func (j *Job) runTurn(w *worker.Worker, machine *execute.Machine, shift int) error {
	announce := func(round int) {
		if isPowerOfTwo := round&(round-1) == 0; isPowerOfTwo {
			w.Emit(result{At: &Position{Round: round, Shift: shift}})
		}
	}
	if err := RunRounds(w, machine.Start(j.schedule, shift), j.turnLimit(len(w.Selected)), announce); err != nil {
		return err
	}
	for i, variant := range j.input.Variants {
		schedule, err := oracle.Predict(variant)
		if err != nil {
			continue // It has lost a delay that a query needs.
		}
		w.Emit(result{At: &Position{Shift: shift, Variant: i + 1}})
		if err := machine.Start(schedule, shift).Round(); err != nil {
			return err
		}
	}
	return nil
}

// RunRounds runs all of a program's rounds, or as many as fit in a time if one is given. It calls before
// ahead of each. The only error is [execute.ErrStopped].
func RunRounds(w *worker.Worker, run *execute.Run, limit time.Duration, before func(round int)) error {
	began := time.Now()
	for round := range max(run.Program.Rounds, 1) {
		if round > 0 && w.Stopping() {
			return nil
		}
		if timeIsLeft := limit == 0 || time.Since(began) < limit; round > 0 && !run.Agree(timeIsLeft) {
			break
		}
		before(round)
		if err := run.Round(); err != nil {
			return err
		}
	}
	return run.Finish()
}

// Fold counts the work of each turn, and the faults.
func (j *Job) Fold(record *supervise.Record, received supervise.Result) {
	var news result
	received.Decode(&news)
	switch {
	case received.Fault != nil:
		j.faults += received.Fault.Occurrences()
		execute.CiteLine(received.Fault)
		ExplainKnownBug(record.Backend, j.input.Program, received.Fault)
	case news.At != nil:
		j.Latest = news.At
	case news.Ended != nil:
		j.turns[turnKey{received.Process, news.Ended.Shift}] = *news.Ended
		counts := news.Ended.Counts
		if len(j.schedule.Processes) > 1 && received.Process > 0 {
			counts.Iterations = 0 // They are the same rounds as those of the first role.
		}
		j.counts.Add(counts)
	}
	record.Workloads = []report.Workload{Workload(record.Report, j.counts, j.faults)}
}

// Missing holds every process to the turn in which the device was the program's device 0.
func (j *Job) Missing(record *supervise.Record, device int) string {
	if omissions := j.schedule.Omissions(); len(omissions) > 0 {
		return omissions[0].Message
	}
	shift := slices.IndexFunc(record.Working, func(d hipc.Device) bool { return d.Index == device })
	if j.input.Shift != nil {
		shift = *j.input.Shift
	}
	for process := range max(j.input.Program.Processes, 1) {
		done := j.turnOfCopy(process, shift)
		rounds := done.Counts.Iterations
		asked := uint64(max(j.input.Program.Rounds, 1))
		limit := j.turnLimit(len(record.Working))
		if timeWasUp := rounds > 0 && limit > 0 && done.Took >= limit; rounds < asked && !timeWasUp {
			return fmt.Sprintf("the program ran %s of %s", display.Count(rounds), display.Plural(asked, "round"))
		}
		if missing := MissingWork(j.schedule.Due(), done.Counts); missing != "" {
			return missing
		}
	}
	return ""
}

// turnOfCopy returns what one copy of the program did in a turn. With roles there is one copy, which is all the
// processes together.
func (j *Job) turnOfCopy(nth, shift int) turn {
	sum := j.turns[turnKey{nth, shift}]
	for role := 1; role < len(j.schedule.Processes); role++ {
		part := j.turns[turnKey{role, shift}]
		rounds := min(sum.Counts.Iterations, part.Counts.Iterations)
		sum.Counts.Add(part.Counts)
		sum.Counts.Iterations = rounds
		sum.Took = max(sum.Took, part.Took)
	}
	return sum
}

// MissingWork says how the work of some rounds of a program falls short of what the oracle has predicted for them.
// It is empty if it does not.
func MissingWork(due oracle.Due, done report.Counts) string {
	for _, amount := range []struct {
		what      string
		done, due uint64
	}{
		{"kernels launched", done.Launches, due.Launches * done.Iterations},
		{"bytes copied", done.BytesCopied, due.BytesCopied * done.Iterations},
		{"bytes verified", done.BytesVerified, due.BytesVerified * done.Iterations},
	} {
		if amount.done < amount.due {
			return fmt.Sprintf("the program had %s of its %s %s",
				display.Count(amount.done), display.Count(amount.due), amount.what)
		}
	}
	return ""
}

// Workload sums up the work and the faults of programs as a report's one workload.
func Workload(r *report.Report, counts report.Counts, faults uint64) report.Workload {
	c := report.Case{
		Name:     "rounds",
		Status:   report.CasePassed,
		Mode:     report.Native,
		Checks:   counts.Iterations + faults,
		Failures: faults,
	}
	if r.Emulated() {
		c.Mode = report.Portable
		c.Reason = report.EmulatedCase
	}
	if faults > 0 {
		c.Status = report.CaseFailed
	} else if c.Checks == 0 {
		c.Status = report.CaseNotRun
	}
	return report.Workload{Name: execute.Workload, Counts: counts, Cases: []report.Case{c}}
}
