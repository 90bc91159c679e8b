package instructions

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"hipstress/kernels/instruction"
	"hipstress/stress/workload"
)

const (
	// mostPerIteration bounds the faults that are narrowed down, since a broken device has thousands.
	mostPerIteration = 8
	// reruns is how often a suspect step is run again by itself. The emulator is slow, and its faults repeat.
	reruns         = 16
	emulatedReruns = 2
)

// A doctor narrows a wrong digest down to a result. Its memory is allocated with the rest, since another workload may
// take all that is left.
type doctor struct {
	rerun *launch
	// trails has room for the trails of two blocks.
	trails   workload.Mirror
	examiner examiner
	// left is how many more faults this iteration narrows down.
	left int
}

func (r *runner) newDoctor() *doctor {
	widest := slices.MaxFunc(r.groups, func(a, b *group) int {
		return a.instructions[0].Layout.Results - b.instructions[0].Layout.Results
	})
	blocks := r.Device.Units*r.fullLoad().works + 1
	l := r.newLaunch(widest, r.NewMirror(stepBytes), blocks)
	l.mode.kind = watching
	l.trail = r.DeviceBuffer(uint64(blocks * instruction.Threads))
	l.trace = r.NewMirror(l.traceBytes(2 * l.warpsPerBlock()))
	return &doctor{rerun: l, trails: r.NewMirror(2 * mostSteps * instruction.Threads)}
}

func (d *doctor) takesAnother() bool {
	d.left--
	return d.left >= 0
}

// A finding is what is known of a wrong result.
type finding struct {
	*instruction.Instruction
	step instruction.Step
	// at is the warp that was wrong, and lane the number of the lane's operands.
	at   record
	lane int
	// evidence is nil if the result itself was never seen.
	evidence *evidence
	// byHost is set if the host's reference shows that the result is wrong, and not just the vote.
	byHost bool
	// The step went wrong again in `recurred` of `runs` runs.
	recurred, runs int
	// units are all that went wrong with it.
	units map[uint32]bool
	// split is set if a vote had no majority, and unplaced if the digests differ but no step is to blame.
	split, unplaced bool
}

func (r *runner) findingAt(l *launch, warp, lane, done int) *finding {
	rec := l.records()[warp]
	index := l.stepAt(warp, int(rec.stream), done)
	return &finding{Instruction: l.instructions[index], step: l.steps()[index], at: rec, lane: lane}
}

// diagnoseDissents reports a fault for each unit that dissents.
func (r *runner) diagnoseDissents(l *launch, dissents []dissent) {
	firstOfUnit := map[uint32]dissent{}
	units := map[uint32]bool{}
	for _, d := range slices.Backward(dissents) {
		firstOfUnit[l.records()[d.warp].unit] = d
		units[l.records()[d.warp].unit] = true
	}
	suspects := slices.Sorted(maps.Keys(units))
	// When half of the units dissent, no single one is to blame, and one example is enough.
	if 2*len(suspects) >= r.Device.Units && len(suspects) > 1 {
		suspects = suspects[:1]
	}
	for _, unit := range suspects {
		if !r.doctor.takesAnother() {
			return
		}
		d := firstOfUnit[unit]
		f := r.diagnose(l, d)
		if r.Err() != nil {
			return
		}
		f.split = d.split && l.mode.kind != sampling
		f.units = units
		r.fail(caseOf(f.Instruction), r.describe(l, d, f))
	}
}

// diagnose finds the step at which a thread's digest left the witness's, and runs that step again.
func (r *runner) diagnose(l *launch, d dissent) *finding {
	done, placed := r.firstWrongStep(l, d)
	witness := l.records()[max(d.witness, 0)].unit
	f := r.findingAt(l, d.warp, d.lane, done)
	r.runAgain(l.group, f, witness)
	// A byte of the trail stays the same by chance once in 256 times, so the step before is a suspect too.
	if f.evidence == nil && done > 0 {
		earlier := r.findingAt(l, d.warp, d.lane, done-1)
		r.runAgain(l.group, earlier, witness)
		if earlier.evidence != nil {
			return earlier
		}
	}
	f.unplaced = !placed && f.evidence == nil
	return f
}

// firstWrongStep returns how many steps the thread got right. If its trail shows no wrong one, it gives the last.
func (r *runner) firstWrongStep(l *launch, d dissent) (done int, placed bool) {
	steps := l.stepsPerBlock()
	if d.witness < 0 {
		return steps - 1, false
	}
	size := uint64(steps * instruction.Threads)
	var trails [2][]byte
	for n, warp := range [2]int{d.warp, d.witness} {
		block := uint64(warp / l.warpsPerBlock())
		m := workload.Mirror{Device: l.trail + block*size, Host: r.doctor.trails.Host + uint64(n)*size, Bytes: size}
		r.Fetch(m)
		trails[n] = m.View()[warp%l.warpsPerBlock()*l.lanes+d.lane:]
	}
	if !r.Sync() {
		return 0, false
	}
	for done := range steps {
		if trails[0][done*instruction.Threads] != trails[1][done*instruction.Threads] {
			return done, true
		}
	}
	return steps - 1, false
}

// watch runs a finding's step alone on every unit, again and again, and shows each outcome to see. It leaves out runs
// that did not reach the finding's unit.
func (r *runner) watch(g *group, f *finding, witness uint32, see func(l *launch, b *ballot)) {
	l := r.doctor.rerun
	l.group = g
	l.instructions[0] = f.Instruction
	l.steps()[0] = f.step
	l.blocks = r.blocksFor(g, r.fullLoad().works)
	l.firstWork = int(f.at.stream) / l.streamsPerBlock()
	l.watched = [2]uint32{f.at.unit, witness}
	r.Send(l.program)
	runs := reruns
	if r.Emulated() {
		runs = emulatedReruns
	}
	for run := range runs {
		// The blocks that write out their results are the first on their units.
		r.MemsetAsync(r.tickets, 0, ticketBytes, r.Stream)
		l.drawDecoys(rand.New(rand.NewPCG(f.step.Key, uint64(run))))
		r.queue(l)
		if !r.Sync() {
			return
		}
		b := countVotes(l)
		if slices.ContainsFunc(l.records(), func(rec record) bool { return rec.unit == f.at.unit }) {
			f.runs++
			see(l, b)
		}
	}
}

// runAgain counts how often the unit dissents on a step, and catches it in the act if it can.
func (r *runner) runAgain(g *group, f *finding, witness uint32) {
	r.watch(g, f, witness, func(l *launch, b *ballot) {
		recurred := false
		for _, d := range b.dissents {
			rec := l.records()[d.warp]
			if rec.unit != f.at.unit || rec.stream != f.at.stream {
				continue
			}
			recurred = true
			if f.evidence == nil && rec.traced == 1 {
				r.readEvidence(l, d, f)
			}
		}
		if recurred {
			f.recurred++
		}
	})
}

// readEvidence compares the results of a warp that dissents with those of one that does not, and with the host's.
func (r *runner) readEvidence(l *launch, d dissent, f *finding) {
	r.Fetch(l.trace)
	if !r.Sync() {
		return
	}
	records := l.records()
	e := &r.doctor.examiner
	e.run.Make(f.Instruction, &f.step, int(f.at.stream), l.lanes)
	resultsOf := func(warp int) []uint32 {
		part := warp % l.warpsPerBlock()
		if records[warp].unit != l.watched[0] {
			part += l.warpsPerBlock()
		}
		return l.traced(part, &e.run)
	}
	got := resultsOf(d.warp)
	byHost := e.judge(got)
	f.evidence = byHost
	for warp, rec := range records {
		agrees := rec.traced == 1 && rec.stream == f.at.stream && l.digests(warp)[d.lane] == d.accepted
		if agrees && byHost == nil && f.evidence == nil {
			f.evidence = firstDifference(&e.run, got, resultsOf(warp))
		}
	}
	if f.evidence != nil {
		f.byHost = byHost != nil
		f.at = records[d.warp]
		f.lane = f.evidence.Lane
	}
}

// diagnoseSample reports a result that the host has found wrong, and finds out which units give it, and how often.
func (r *runner) diagnoseSample(l *launch, warp int, exam examination) {
	f := r.findingAt(l, warp, exam.wrong.Lane, 0)
	f.evidence = exam.wrong
	f.byHost = true
	f.units = map[uint32]bool{f.at.unit: true}
	r.watch(l.group, f, f.at.unit, func(l *launch, _ *ballot) {
		recurred := false
		for other, rec := range l.records() {
			if rec.stream == f.at.stream && l.digests(other)[f.lane] == exam.digests[f.lane] {
				f.units[rec.unit] = true
				recurred = recurred || rec.unit == f.at.unit
			}
		}
		if recurred {
			f.recurred++
		}
	})
	if r.Err() == nil {
		r.fail(caseOf(f.Instruction), r.describe(l, dissent{}, f))
	}
}

// replayCommand runs a finding's step alone on its device.
func (r *runner) replayCommand(f *finding) string {
	backend := "hip"
	if r.Emulated() {
		backend = "cpu"
	} else if r.Target.SM() > 0 {
		backend = "cuda"
	}
	options := fmt.Sprintf("--option %s.replay=%v", name, replay{f.ID(), f.step.Key})
	if r.Emulated() && r.Given("repeats") {
		options += fmt.Sprintf(" --option %s.repeats=%d", name, r.repeats)
	}
	return fmt.Sprintf("hipstress --backend %s --devices %d --workload %s %s --iterations 100",
		backend, r.Device.Index, name, options)
}
